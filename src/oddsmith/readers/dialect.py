"""How delimited text is split into cells: its separator, its quotes, and what pads its lines."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from oddsmith.columns.names import quoted
from oddsmith.errors import InputError
from oddsmith.readers.options import Request
from oddsmith.readers.rows import Row, usual_width

if TYPE_CHECKING:
    from _csv import Reader

# In order of preference: commas also occur inside the numbers of files that use the others.
SEPARATORS = "\t;|,"
_DECLARED = re.compile(r'"?sep=(.)"?\r?\n')


@dataclass(frozen=True)
class Dialect:
    separator: str
    trailer: str = ""
    """Another separator, with which a spreadsheet padded lines that it took for single cells."""
    has_single_quotes: bool = False

    def standard(self, block: bytes) -> bytes:
        """Whole lines without the trailer, and with double quotes. They stay the same lines."""
        if self.trailer:
            block = re.sub(rb"(?m)[%b]+(?=\r?$)" % self.trailer.encode(), b"", block)
        if self.has_single_quotes:
            block = _quoted_cell(self.separator).sub(
                lambda m: m[0] if m[1] is None else b'"%b"' % m[1], block
            )
        return block

    def rows(self, head: str) -> list[Row]:
        return _rows(self.standard(head.encode()).decode(), self.separator)[bool(_DECLARED.match(head)) :]


def records(text: str, separator: str) -> "Reader":
    """The forgiving parser: it accepts spaces around quotes, and quotes inside a cell."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if separator == " ":
        text = re.sub(r"(?m)[ \t]+\r?$", "", text).replace("\t", " ")
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def find_dialect(head: str, file: str, request: Request) -> Dialect:
    declared, trailer = _DECLARED.match(head), _find_trailer(head)
    head = re.sub(f"(?m)[{trailer}]+(?=\\r?$)", "", head) if trailer else head
    separator = request.options.separator or (declared[1] if declared else _find_separator(head, request))
    if not separator.isascii() or separator in '"\r':
        raise InputError(f"{file} declares the separator {quoted(separator)}. Choose one with --separator.")
    cells = _quoted_cell(separator).findall(head.encode()) if "'" in head else []
    # Apostrophes that begin one cell and end a later one are no quotes, so the rows must come out even.
    dialect = Dialect(separator, "" if trailer == separator else trailer, any(cells))
    if (
        dialect.has_single_quotes
        and usual_width(dialect.rows(head))[1] < usual_width(_rows(head, separator))[1]
    ):
        return Dialect(separator, dialect.trailer)
    return dialect


def _quoted_cell(separator: str) -> re.Pattern[bytes]:
    """A cell in double quotes, or one in single quotes, whose text is the group."""
    edge = re.escape(separator.encode())
    return re.compile(rb"""(?<![^%b\n]) *(?:"(?:[^"]|"")*+"|'([^'"\n]*)' *(?![^%b\r\n]))""" % (edge, edge))


def _find_trailer(head: str) -> str:
    lines = [line for line in head.splitlines()[:20] if line]
    if not lines or (mark := lines[0][-1]) not in SEPARATORS:
        return ""
    inner = "\n".join(line.rstrip(mark) for line in lines)
    is_split = any(separator in lines[0].rstrip(mark) for separator in SEPARATORS)
    return mark if is_split and mark not in inner else ""


def _rows(head: str, separator: str) -> list[Row]:
    reader, rows, before, cell_count = records(head, separator), [], 0, 0
    for cells in islice(reader, 200):
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(Row(stripped, before, reader.line_num))
        before, cell_count = reader.line_num, cell_count + len(cells)
        if cell_count > 20_000 and len(rows) > 10:
            break
    return rows


def _find_separator(head: str, request: Request) -> str:
    wanted = {name.lower() for name in request.named}
    if request.types is not None and {head.partition("\n")[0].strip(' "\r').lower()} == wanted:
        # One column, whose commas can only be part of its numbers.
        return ";" if re.search(r'(?m)^[^"\n]*,', head) else ","
    best, best_score = None, (False, 0.0, False)
    for separator in (candidate for candidate in SEPARATORS if candidate in head):
        rows = _rows(head, separator)
        width, count = usual_width(rows)
        names_found = any(
            len(r.cells) > 1 and wanted.intersection(map(str.lower, r.cells)) for r in rows[:20]
        )
        if width > 1 or names_found or (separator == "," and rows and len(rows[0].cells) > 1):
            # Splitting inside a quoted cell leaves quotes behind, and splitting at padding leaves separators.
            is_clean = not any(
                '"' in cell or cell.endswith(tuple(SEPARATORS)) for cell in _last_whole(rows).cells
            )
            score = (names_found, count / len(rows), is_clean)
            if score > best_score:
                best, best_score = separator, score
    if best is None:
        rows = [row for row in _rows(head, " ") if row.cells[0] != "#"]
        width, count = usual_width(rows)
        if (
            width > 1
            and count > max(1, 0.8 * (len(rows) - 1))
            and not _last_whole(rows).is_words
            and ":" not in _last_whole(rows).cells[-1]
        ):
            return " "
    return best or ","


def _last_whole(rows: list[Row]) -> Row:
    """The last row that is as wide as most, and so is no footer."""
    width, _ = usual_width(rows)
    return next(row for row in reversed(rows) if len(row.cells) == width)
