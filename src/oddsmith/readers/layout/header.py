"""Where the table starts among the rows of a file or a sheet: titles and headers are not data."""

import re
from dataclasses import dataclass
from itertools import dropwhile

from oddsmith.columns.names import is_margin, unnamed
from oddsmith.errors import InputError
from oddsmith.readers.layout.names import NO_HEADER, header_names, names_without_header, x_names
from oddsmith.readers.layout.rows import Row, first_cells, holds_values, is_absent, is_value, usual_width
from oddsmith.readers.options import Request

_MOST_HEADER_ROWS = 4
# With fewer rows below it, one word among numbers is more likely a typo than a unit.
_FEWEST_ROWS_BELOW_A_UNIT = 10
_LIMIT_OR_AMOUNT = re.compile(r"[<>≤≥~]? ?[-+]?[\d.,]+( \w+)?")  # <0.25 and 5 kg are data


@dataclass(frozen=True)
class Layout:
    names: list[str]
    skipped_lines: int  # titles and headers
    header: list[str]  # as it is typed, and empty if there is none
    padding: frozenset[str]  # unnamed columns that are empty, or hold only a few remarks
    notes: list[str]
    body: list[Row]  # the first rows of data


def find_layout(rows: list[Row], file: str, request: Request) -> Layout:
    """`rows` are the first that are not empty."""
    if not rows:
        raise InputError(f"{file} is empty. It needs a line for each row, below an optional header.")
    start, has_header = _find_start(rows, request)
    first = rows[start]
    end = start + _count_header_rows(rows[start:]) if has_header else start
    headers, body = rows[start:end], rows[end:]
    notes = [f"Skipped {first.lines_before} line(s) above the table."] if first.lines_before else []
    if has_header:
        names = header_names(headers, body, file, request, notes)
        return Layout(names, headers[-1].lines_through, first.cells, _padding(names, body), notes, body)
    names = names_without_header(body, file, request)
    notes.append(f"{NO_HEADER} (--header overrides this).")
    return Layout(names, first.lines_before, [], _padding(names, body), notes, body)


def _padding(names: list[str], body: list[Row]) -> frozenset[str]:
    blank = {name: at for at, name in enumerate(names) if name == unnamed(at)}
    filled = {name: sum(any(row.cells[at : at + 1]) for row in body) for name, at in blank.items()}
    return frozenset(name for name, cells in filled.items() if is_margin(cells, len(body)))


def _find_start(rows: list[Row], request: Request) -> tuple[int, bool]:
    """The first row of the table, and whether it is a header."""
    start, header = _count_titles(rows), request.options.header
    if header is False:
        return start, False
    if (named := _row_of_wanted_names(rows, start, request)) is not None:
        return named, True
    if header:
        return start, True
    if request.types and request.layout.width:
        return start, _has_words_for_values(rows[start], request)
    return start, _looks_like_header(rows[start], rows[start + 1 :])


def _count_titles(rows: list[Row]) -> int:
    width = usual_width(rows)
    start = next((at for at, row in enumerate(rows) if not _may_be_title(row, width)), None)
    if start is not None and rows[start].is_words:
        return start
    # Above data without a header, only a lone piece of text is a title.
    titles = (len(row.cells) == 1 < width and row.is_words for row in rows)
    return next((at for at, is_title in enumerate(titles) if not is_title), 0)


def _may_be_title(row: Row, width: int) -> bool:
    is_short = len(row.cells) < width and row.filled <= 2
    is_labelled = row.cells[0].endswith(":") and row.filled < width  # as in Date: 1 May
    return is_short or is_labelled or 2 * row.filled <= width or row.cells[0].startswith("# ")


def _row_of_wanted_names(rows: list[Row], start: int, request: Request) -> int | None:
    """The row, up to just below the likely `start`, that has the most of the names that were asked for."""
    wanted = {name.lower() for name in (*request.named, *request.options.old_names) if not is_value(name)}
    width = usual_width(rows)

    def matches(row: Row) -> int:
        return len(wanted.intersection(map(str.lower, row.cells)))

    # A title can mention a name too, so the likely start wins a tie.
    whole = [at for at, row in enumerate(rows[: start + 3]) if len(row.cells) >= width - 1]
    best = max(whole, key=lambda at: (matches(rows[at]), at == start, -at), default=None)
    if best is None or not matches(rows[best]) or not (best == start or rows[best].is_words):
        return None
    # In a file without a header, "y" may as well be a label as the name of the last column.
    is_label = wanted == {"y"} and any(map(matches, rows[best + 1 :]))
    return None if is_label else best


def _has_words_for_values(first: Row, request: Request) -> bool:
    """Where training had no header, only a word in a column that held values can show one."""
    types, names = request.types or {}, x_names(len(first.cells))
    if "y" in types:
        names[-1] = "y"
    values = {name for name, known in types.items() if known.kind != "text"}
    cells = (cell for name, cell in zip(names, first.cells, strict=True) if name in values)
    return first.is_words and not all(map(is_absent, cells))


def _above_columns(row: Row, body: list[Row]) -> list[tuple[str, list[str]]]:
    """Each cell that is not missing, with the top of the column below it."""
    pairs = zip(row.cells, first_cells(body, len(row.cells)), strict=True)
    return [(cell, column) for cell, column in pairs if not is_absent(cell)]


def _looks_like_header(first: Row, body: list[Row]) -> bool:
    pairs = _above_columns(first, body)
    if first.is_words:
        recurring = sum(cell in column for cell, column in pairs)
        return 2 * recurring <= len(pairs) or any(holds_values(column) for _, column in pairs)
    if len(first.cells) > 2 and list(filter(None, first.cells)) == list(map(str, range(first.filled))):
        # The names that pandas gives, unless the rows below could be just such a row.
        return first.filled > 4 or any(not cell.isdigit() for _, column in pairs for cell in column)
    words = [(cell, column) for cell, column in pairs if not is_value(cell)]
    numbers = [cell for cell, _ in pairs if is_value(cell)]
    ascend = all(map(str.isdigit, numbers)) and numbers == sorted(set(numbers), key=lambda n: (len(n), n))
    if any(holds_values(column) and not cell[0].isdigit() for cell, column in words):
        # A word above numbers is a name, unless it is a typo in a row that ends with one of the labels.
        return ascend or first.cells[-1] not in first_cells(body, len(first.cells))[-1]
    # Numbers for names, such as years: then each word is also foreign to the few levels below it.
    foreign = all(cell not in column and 0 < 5 * len(set(column)) <= len(column) for cell, column in words)
    return bool(words) and foreign and ascend and len(numbers) > 1


def _count_header_rows(rows: list[Row]) -> int:
    """The header, and any rows of units, descriptions or further names below it."""
    count, most = 1, min(_MOST_HEADER_ROWS, len(rows) - 1)
    while count < most and _continues_header(rows[count], rows[count + 1 :]):
        count += 1
    return count


def _continues_header(row: Row, rest: list[Row]) -> bool:
    if row.is_rule:
        return len(rest[0].cells) > 1
    if not row.is_words:
        return False
    below = list(dropwhile(lambda other: other.is_words, rest))
    pairs = _above_columns(row, below)
    if any(cell in column for cell, column in pairs):
        return False
    words = sum(holds_values(column) and not _LIMIT_OR_AMOUNT.fullmatch(cell) for cell, column in pairs)
    return words > 1 or (words == 1 and len(row.cells) > 1 and len(below) >= _FEWEST_ROWS_BELOW_A_UNIT)
