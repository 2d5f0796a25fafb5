"""Find the separator, the header and the column names in the first lines of delimited text."""

import csv
import io
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import dropwhile, islice
from typing import TYPE_CHECKING

from oddsmith.columns.cells import MARKERS, PLACEHOLDERS
from oddsmith.columns.names import quoted, unnamed
from oddsmith.errors import InputError
from oddsmith.readers.options import Request

if TYPE_CHECKING:
    from _csv import Reader

# In order of preference: commas also occur inside the numbers of files that use the others.
SEPARATORS = "\t;|,"
_VALUE = re.compile(r"[-+−($€£]*[.,]?\d[-+\d.,:/ T']*([eE][-+]?\d+)?[%)€Z]?|(?i:true|false)")
_ABSENT = {"", *MARKERS, *PLACEHOLDERS}


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    skipped_lines: int  # titles and the header
    has_header: bool
    padding: frozenset[str]  # columns that only a separator at the end of each line makes
    notes: list[str]


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    lines_before: int
    lines_through: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def is_words(self) -> bool:
        return not any(map(_VALUE.fullmatch, self.cells))


def records(text: str, separator: str) -> "Reader":
    """The forgiving parser: it accepts spaces around quotes, and quotes inside a cell."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if separator == " ":
        text = re.sub(r"(?m)[ \t]+\r?$", "", text).replace("\t", " ")
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def find_layout(head: str, file: str, request: Request) -> Layout:
    if re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', head):
        raise InputError(f"{file} is JSON, not a table. Give the data as CSV, Parquet or xlsx.")
    declared = re.match(r'"?sep=(.)"?\r?\n', head)
    separator = request.options.separator or (declared[1] if declared else _find_separator(head, request))
    if not separator.isascii() or separator in '"\r':
        raise InputError(f"{file} declares the separator {quoted(separator)}. Choose one with --separator.")
    rows = _rows(head, separator)[bool(declared) :]
    count = len(rows)
    if separator == " ":  # comments, as Octave and NumPy write them
        rows = list(dropwhile(lambda row: row.cells[0] == "#", rows))
    if not rows:
        raise InputError(f"{file} is empty. It needs a line for each row, below an optional header.")
    start, has_header = _find_start(rows, request)
    first, body = rows[start], rows[start + has_header :]
    notes = [f"Skipped {first.lines_before} line(s) above the table."] if start or len(rows) < count else []
    if has_header:
        _refuse_second_header(body, file)
        names = _header_names(first, body, file)
    else:
        names = _positional_names(body, file, request)
        notes.append("There is no header, so the columns are x1, x2, ... and y (--header overrides this).")
    padding = frozenset(
        name
        for at, name in enumerate(names)
        if name == unnamed(at) and not any(row.cells[at] for row in body if at < len(row.cells))
    )
    skipped = first.lines_through if has_header else first.lines_before
    return Layout(separator, names, skipped, has_header, padding, notes)


def _rows(head: str, separator: str) -> list[_Row]:
    reader, rows, before, cell_count = records(head, separator), [], 0, 0
    for cells in islice(reader, 200):
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(_Row(stripped, before, reader.line_num))
        before, cell_count = reader.line_num, cell_count + len(cells)
        if cell_count > 20_000 and len(rows) > 10:
            break
    return rows


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def _find_separator(head: str, request: Request) -> str:
    wanted = {name.lower() for name in request.named}
    if request.types is not None and {head.partition("\n")[0].strip(' "\r').lower()} == wanted:
        # One column, whose commas can only be part of its numbers.
        return ";" if re.search(r'(?m)^[^"\n]*,', head) else ","
    best, best_score = None, (False, 0.0, False)
    for separator in (candidate for candidate in SEPARATORS if candidate in head):
        rows = _rows(head, separator)
        width, count = _usual_width(rows)
        names_found = any(
            len(r.cells) > 1 and wanted.intersection(map(str.lower, r.cells)) for r in rows[:20]
        )
        if width > 1 or names_found or (separator == "," and rows and len(rows[0].cells) > 1):
            # Splitting inside a quoted cell leaves quotes behind, and splitting at padding leaves separators.
            is_clean = not any('"' in cell or cell.endswith(tuple(SEPARATORS)) for cell in rows[-1].cells)
            score = (names_found, count / len(rows), is_clean)
            if score > best_score:
                best, best_score = separator, score
    if best is None:
        rows = [row for row in _rows(head, " ") if row.cells[0] != "#"]
        width, count = _usual_width(rows)
        if width > 1 and count > 0.8 * len(rows) and not rows[-1].is_words and ":" not in rows[-1].cells[-1]:
            return " "
    return best or ","


def _find_start(rows: list[_Row], request: Request) -> tuple[int, bool]:
    """The first row of the table, and whether it is a header."""
    header, start = request.options.header, _count_titles(rows)
    if header is False:
        return start, False
    wanted = {name.lower() for name in request.named if not _VALUE.fullmatch(name)}
    width, _ = _usual_width(rows)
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
    if header is None and request.types and any(known.width for known in request.types.values()):
        # Training had no header, so only a word where it had values can be one.
        names = _x_names(len(rows[start].cells))
        names[-1] = "y" if "y" in request.types else names[-1]
        values = {name for name, known in request.types.items() if known.kind != "text"}
        cells = (cell for name, cell in zip(names, rows[start].cells, strict=True) if name in values)
        header = rows[start].is_words and any(cell.lower() not in _ABSENT for cell in cells)
    return start, _looks_like_header(rows[start], rows[start + 1 :]) if header is None else header


def _count_titles(rows: list[_Row]) -> int:
    width, _ = _usual_width(rows)
    for at, row in enumerate(rows):
        is_short = len(row.cells) < width and row.filled <= 2
        if is_short or 2 * row.filled <= width or row.cells[0].startswith("# "):
            continue
        if row.is_words:
            return at
        break
    # Above data without a header, only a lone piece of text is a title.
    titles = (len(row.cells) == 1 < width and row.is_words for row in rows)
    return next((at for at, is_title in enumerate(titles) if not is_title), 0)


def _columns(body: list[_Row], width: int) -> list[list[str]]:
    rows = [row.cells for row in body[:50] if len(row.cells) >= width]
    return [[cells[at] for cells in rows if cells[at].lower() not in _ABSENT] for at in range(width)]


def _holds_values(column: list[str]) -> bool:
    return 2 * sum(bool(_VALUE.fullmatch(cell)) for cell in column) > len(column)


def _looks_like_header(first: _Row, body: list[_Row]) -> bool:
    cells, columns = first.cells, _columns(body, len(first.cells))
    pairs = [
        (cell, column) for cell, column in zip(cells, columns, strict=True) if cell.lower() not in _ABSENT
    ]
    if first.is_words:
        recurring = sum(cell in column for cell, column in pairs)
        return 2 * recurring <= len(pairs) or any(_holds_values(column) for _, column in pairs)
    if len(cells) > 2 and [cell for cell in cells if cell] == [str(at) for at in range(first.filled)]:
        # The names that pandas gives, unless the rows below could be just such a row.
        return first.filled > 4 or any(not cell.isdigit() for column in columns for cell in column)
    words = [(cell, column) for cell, column in pairs if not _VALUE.fullmatch(cell)]
    names = [cell for cell, _ in pairs if _VALUE.fullmatch(cell)]
    ascending = all(map(str.isdigit, names)) and names == sorted(set(names), key=lambda n: (len(n), n))
    if any(_holds_values(column) and not cell[0].isdigit() for cell, column in words):
        return ascending or cells[-1] not in columns[-1]  # or else it is a labelled row with a typo
    # Numbers for names, such as years: then each word is also foreign to the few levels below it.
    foreign = all(cell not in column and 0 < 5 * len(set(column)) <= len(column) for cell, column in words)
    return bool(words) and foreign and ascending and len(names) > 1


def _refuse_second_header(body: list[_Row], file: str) -> None:
    if len(body) < 3 or not body[0].is_words:
        return
    cells = body[0].cells
    above_values = [
        cell
        for cell, column in zip(cells, _columns(body[1:], len(cells)), strict=True)
        if cell.lower() not in _ABSENT and column and all(map(_VALUE.fullmatch, column))
    ]
    if len(above_values) > 1:
        raise InputError(
            f"{file}, line {body[0].lines_through}: {quoted(above_values[0])} stands above numbers, so this "
            "looks like a second header row or a row of units. Keep one header row, and delete the other."
        )


def _header_names(header: _Row, body: list[_Row], file: str) -> list[str]:
    cells = list(header.cells)
    width, _ = _usual_width(body or [header])
    while len(cells) > width and not cells[-1]:
        cells.pop()
    if body and all(len(row.cells) == len(cells) + 1 and not row.cells[-1] for row in body):
        cells.append("")
    names = [unicodedata.normalize("NFC", cell) or unnamed(at) for at, cell in enumerate(cells)]
    first_at: dict[str, int] = {}
    for at, name in enumerate(names):
        if first_at.setdefault(name, at) != at:
            raise InputError(
                f"{file}, line {header.lines_through}: columns {first_at[name] + 1} and {at + 1} have the "
                f"duplicate name {quoted(name)}. Rename one, or pass --no-header if this line is data."
            )
    return names


def _positional_names(body: list[_Row], file: str, request: Request) -> list[str]:
    width, _ = _usual_width(body)
    trained = next((known.width for known in (request.types or {}).values() if known.width), None)
    padded = width > (trained or 1) and not any(row.cells[-1] for row in body)
    count = width - padded
    if request.types is None:
        names = [*_x_names(count - 1), "y"]
    elif trained is None:
        names = [*_x_names(count - 1), "y" if "y" in request.named else f"x{count}"]
    elif count in (trained, trained - 1):
        absent = None if count == trained else request.target or "y"
        names = [name for name in [*_x_names(trained - 1), "y"] if name != absent][:count]
    else:
        raise InputError(
            f"{file} has no header and {count} column(s), but the model was fitted to {trained - 1} and a "
            "target. Give the same columns, or add a header that names them x1, x2, ..."
        )
    return [*names, unnamed(count)] if padded else names


def _x_names(count: int) -> list[str]:
    return [f"x{at + 1}" for at in range(count)]
