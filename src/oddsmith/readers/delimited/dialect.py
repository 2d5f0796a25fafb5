"""How delimited text is split into cells: its separator, its quotes, and what pads its lines."""

import csv
import io
import re
from dataclasses import dataclass, replace
from itertools import dropwhile
from typing import TYPE_CHECKING

from oddsmith.columns.names import quoted
from oddsmith.errors import InputError
from oddsmith.readers.layout.rows import HEAD_ROWS, Row, even_rows
from oddsmith.readers.options import Request

if TYPE_CHECKING:
    from _csv import Reader

# In order of preference: commas also occur inside the numbers of files that use the others.
SEPARATORS = "\t;|,"
_DECLARED = re.compile(r'"?sep=(.)"?\r?\n')
_FIRST_LINES = 20  # show the names, and any padding
_MOST_HEAD_CELLS, _FEWEST_HEAD_ROWS = 20_000, 10
_EVEN_SHARE = 0.8  # of the lines, if spaces part cells and not words


@dataclass(frozen=True)
class Dialect:
    separator: str
    trailer: str = ""
    """Another separator, with which a spreadsheet padded lines that it took for single cells."""
    has_single_quotes: bool = False

    @property
    def filler(self) -> bytes:
        """All that an empty row can hold."""
        return f' \t\r\n"{self.separator}'.encode()

    def is_empty(self, lines: bytes) -> bool:
        return not lines.strip(self.filler)

    def is_padded(self, block: bytes) -> bool:
        """Whether it has spaces that only the forgiving parser passes over."""
        if self.separator == " ":
            return block.startswith(b" ") or any(
                gap in block for gap in (b"  ", b"\t", b"\n ", b" \n", b" \r")
            )
        return b'"' in block and f'{self.separator} "'.encode() in block

    def standard(self, block: bytes) -> bytes:
        """Whole lines without the trailer, and with double quotes. They stay the same lines."""
        if self.trailer:
            block = re.sub(rb"(?m)[%b]+(?=\r?$)" % self.trailer.encode(), b"", block)
        if self.has_single_quotes:
            block = _quoted_cell(self.separator).sub(_in_double_quotes, block)
        return block

    def rows(self, head: str) -> list[Row]:
        """The first that are not empty, and are no directive or comment above the table."""
        reader = records(self.standard(head.encode()).decode(), self.separator)
        rows, before, cell_count = list[Row](), 0, 0
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append(Row(stripped, before, reader.line_num))
            before, cell_count = reader.line_num, cell_count + len(cells)
            if len(rows) >= HEAD_ROWS or (cell_count > _MOST_HEAD_CELLS and len(rows) > _FEWEST_HEAD_ROWS):
                break
        if _DECLARED.match(head):
            return rows[1:]
        # Octave and NumPy write comments above numbers that have spaces between them.
        return list(dropwhile(lambda row: self.separator == " " and row.cells[0] == "#", rows))


def records(text: str, separator: str) -> "Reader":
    """The forgiving parser: it accepts spaces around quotes, and quotes inside a cell."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if separator == " ":
        text = re.sub(r"(?m)[ \t]+\r?$", "", text).replace("\t", " ")
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def find_dialect(head: str, file: str, request: Request) -> Dialect:
    declared, trailer = _DECLARED.match(head), _find_trailer(head)
    separator = request.options.separator or (
        declared[1] if declared else _find_separator(head, trailer, request)
    )
    if not separator.isascii() or separator in '"\r':
        raise InputError(f"{file} declares the separator {quoted(separator)}. Choose one with --separator.")
    plain = Dialect(separator, "" if trailer == separator else trailer)
    if "'" not in head or not any(_quoted_cell(separator).findall(plain.standard(head.encode()))):
        return plain
    # Apostrophes that begin one cell and end a later one are no quotes, so the rows must come out even.
    return max(replace(plain, has_single_quotes=True), plain, key=lambda way: len(even_rows(way.rows(head))))


def _quoted_cell(separator: str) -> re.Pattern[bytes]:
    """A cell in double quotes, or one in single quotes, whose text is the group."""
    edge = re.escape(separator.encode())
    return re.compile(rb"""(?<![^%b\n]) *(?:"(?:[^"]|"")*+"|'([^'"\n]*)' *(?![^%b\r\n]))""" % (edge, edge))


def _in_double_quotes(cell: re.Match[bytes]) -> bytes:
    return cell[0] if cell[1] is None else b'"%b"' % cell[1]


def _find_trailer(head: str) -> str:
    lines = [line for line in head.splitlines()[:_FIRST_LINES] if line]
    if not lines or (mark := lines[0][-1]) not in SEPARATORS:
        return ""
    inner = [line.rstrip(mark) for line in lines]
    is_split = any(separator in inner[0] for separator in SEPARATORS)
    return mark if is_split and mark not in "".join(inner) else ""


def _find_separator(head: str, trailer: str, request: Request) -> str:
    wanted = {name.lower() for name in request.named}
    if request.types is not None and {head.partition("\n")[0].strip(' "\r').lower()} == wanted:
        # One column, whose commas can only be part of its numbers.
        return ";" if re.search(r'(?m)^[^"\n]*,', head) else ","
    dialects = (Dialect(separator, trailer) for separator in SEPARATORS if separator in head)
    merits = {each.separator: merit for each in dialects if (merit := _merit(each, head, wanted))}
    if merits:
        return max(merits, key=merits.__getitem__)
    return " " if _are_spaced_cells(Dialect(" ").rows(head)) else ","


def _merit(dialect: Dialect, head: str, wanted: set[str]) -> tuple[bool, float, bool] | None:
    """Whether it finds the names, its share of even rows, and whether it cuts cleanly; or None."""
    if not (rows := dialect.rows(head)):
        return None
    even, split = even_rows(rows), (row for row in rows[:_FIRST_LINES] if len(row.cells) > 1)
    has_names = any(wanted.intersection(map(str.lower, row.cells)) for row in split)
    if not (has_names or len(even[0].cells) > 1 or (dialect.separator == "," and len(rows[0].cells) > 1)):
        return None
    # Splitting inside a quoted cell leaves quotes behind, and splitting at padding leaves separators.
    is_clean = not any('"' in cell or cell.endswith(tuple(SEPARATORS)) for cell in even[-1].cells)
    return has_names, len(even) / len(rows), is_clean


def _are_spaced_cells(rows: list[Row]) -> bool:
    """Not if they are prose, or one column of dates with times."""
    if len(even := even_rows(rows)) <= max(1, _EVEN_SHARE * (len(rows) - 1)):
        return False
    return len(even[-1].cells) > 1 and not even[-1].is_words and ":" not in even[-1].cells[-1]
