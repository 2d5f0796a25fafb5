"""Where the table starts among the rows of a file or a sheet: titles and headers are not data."""

import re
from dataclasses import dataclass
from itertools import dropwhile

from oddsmith.columns.names import is_margin, unnamed
from oddsmith.errors import InputError
from oddsmith.readers.headers import NO_HEADER, header_names, positional_names, x_names
from oddsmith.readers.options import Request
from oddsmith.readers.rows import VALUE, Row, first_cells, holds_values, is_absent, usual_width

_MOST_HEADER_ROWS = 4
_WORD = re.compile(r"(?![<>≤≥~]? ?[-+]?[\d.,]+( \w+)?$).")  # but not <0.25 or 5 kg, which are data


@dataclass(frozen=True)
class Layout:
    names: list[str]
    skipped_lines: int  # titles and headers
    header: list[str]  # as it is typed, and empty if there is none
    padding: frozenset[str]  # unnamed columns that are empty, or hold only a few remarks
    notes: list[str]
    body: list[Row]  # the first rows of data


def find_layout(rows: list[Row], file: str, request: Request, comments: int = 0) -> Layout:
    """`rows` are the first that are not empty, of which `comments` are known not to be the table."""
    rows = rows[comments:]
    if not rows:
        raise InputError(f"{file} is empty. It needs a line for each row, below an optional header.")
    start, has_header = _find_start(rows, request)
    first, end = rows[start], start + (has_header and _count_header_rows(rows[start:]))
    headers, body = rows[start:end], rows[end:]
    notes = [f"Skipped {first.lines_before} line(s) above the table."] if start or comments else []
    if headers:
        names = header_names(headers, body, file, request, notes)
    else:
        names = _names_without_header(body, file, request)
        notes.append(f"{NO_HEADER[:-1]} (--header overrides this).")
    padding = frozenset(
        name
        for at, name in enumerate(names)
        if name == unnamed(at)
        and is_margin(sum(bool(row.cells[at]) for row in body if at < len(row.cells)), len(body))
    )
    skipped = headers[-1].lines_through if headers else first.lines_before
    return Layout(names, skipped, first.cells if headers else [], padding, notes, body)


def _find_start(rows: list[Row], request: Request) -> tuple[int, bool]:
    """The first row of the table, and whether it is a header."""
    header, start = request.options.header, _count_titles(rows)
    if header is False:
        return start, False
    renamed = (change.partition("=")[0] for change in request.options.rename)
    wanted = {name.lower() for name in (*request.named, *renamed) if not VALUE.fullmatch(name)}
    width, _ = usual_width(rows)
    matches = [
        len(wanted.intersection(map(str.lower, row.cells))) if len(row.cells) >= width - 1 else 0
        for row in rows[: start + 3]
    ]
    # The latest of the titles that holds the names wins, since a title can mention one.
    best = max(range(len(matches)), key=lambda at: (matches[at], at == start, -at))
    if matches[best] and (best == start or rows[best].is_words):
        # In a file without a header, "y" may as well be a label as the name of the last column.
        recurs = any(wanted.intersection(map(str.lower, row.cells)) for row in rows[best + 1 :])
        if not recurs or wanted != {"y"}:
            return best, True
    if header is None and request.types and request.layout.width:
        # Training had no header, so only a word where it had values can be one.
        names = x_names(len(rows[start].cells))
        names[-1] = "y" if "y" in request.types else names[-1]
        values = {name for name, known in request.types.items() if known.kind != "text"}
        cells = (cell for name, cell in zip(names, rows[start].cells, strict=True) if name in values)
        header = rows[start].is_words and any(not is_absent(cell) for cell in cells)
    return start, _looks_like_header(rows[start], rows[start + 1 :]) if header is None else header


def _count_titles(rows: list[Row]) -> int:
    width, _ = usual_width(rows)
    for at, row in enumerate(rows):
        is_short = len(row.cells) < width and row.filled <= 2
        is_labelled = row.cells[0].endswith(":") and row.filled < width  # as in Date: 1 May
        if is_short or 2 * row.filled <= width or row.cells[0].startswith("# ") or is_labelled:
            continue
        if row.is_words:
            return at
        break
    # Above data without a header, only a lone piece of text is a title.
    titles = (len(row.cells) == 1 < width and row.is_words for row in rows)
    return next((at for at, is_title in enumerate(titles) if not is_title), 0)


def _looks_like_header(first: Row, body: list[Row]) -> bool:
    cells, columns = first.cells, first_cells(body, len(first.cells))
    pairs = [(cell, column) for cell, column in zip(cells, columns, strict=True) if not is_absent(cell)]
    if first.is_words:
        recurring = sum(cell in column for cell, column in pairs)
        return 2 * recurring <= len(pairs) or any(holds_values(column) for _, column in pairs)
    if len(cells) > 2 and [cell for cell in cells if cell] == [str(at) for at in range(first.filled)]:
        # The names that pandas gives, unless the rows below could be just such a row.
        return first.filled > 4 or any(not cell.isdigit() for column in columns for cell in column)
    words = [(cell, column) for cell, column in pairs if not VALUE.fullmatch(cell)]
    names = [cell for cell, _ in pairs if VALUE.fullmatch(cell)]
    ascending = all(map(str.isdigit, names)) and names == sorted(set(names), key=lambda n: (len(n), n))
    if any(holds_values(column) and not cell[0].isdigit() for cell, column in words):
        return ascending or cells[-1] not in columns[-1]  # or else it is a labelled row with a typo
    # Numbers for names, such as years: then each word is also foreign to the few levels below it.
    foreign = all(cell not in column and 0 < 5 * len(set(column)) <= len(column) for cell, column in words)
    return bool(words) and foreign and ascending and len(names) > 1


def _count_header_rows(rows: list[Row]) -> int:
    """The header, and any rows of units, descriptions or further names below it."""
    count = 1
    while count < min(_MOST_HEADER_ROWS, len(rows) - 1) and rows[count].is_words:
        cells = rows[count].cells
        below = list(dropwhile(lambda row: row.is_words, rows[count + 1 :]))
        pairs = [
            pair for pair in zip(cells, first_cells(below, len(cells)), strict=True) if not is_absent(pair[0])
        ]
        words = sum(bool(_WORD.match(cell)) and holds_values(column) for cell, column in pairs)
        # One word alone may be a typo in the first row of data, whose other cells then recur below.
        is_enough = words > 1 or (words == 1 and len(cells) > 1 and len(below) >= 10)
        is_enough |= len(cells) > 1 and not "".join(cells).strip("-+")  # a rule, or no units at all
        if not is_enough or any(cell in column for cell, column in pairs):
            break
        count += 1
    return count


def _names_without_header(body: list[Row], file: str, request: Request) -> list[str]:
    width, _ = usual_width(body)
    padded = width > (request.layout.width or 1) and not any(row.cells[-1] for row in body)
    names = positional_names(width - padded, file, request)
    return [*names, unnamed(width - 1)] if padded else names
