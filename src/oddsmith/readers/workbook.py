"""A sheet of a workbook. Its layout is judged as a text file's is, and its numbers stay numbers."""

import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from oddsmith.columns.names import listed, quoted
from oddsmith.errors import InputError
from oddsmith.readers.batch import RawRows, RowSpan, spellings
from oddsmith.readers.layout.filter import RowFilter
from oddsmith.readers.layout.header import find_layout
from oddsmith.readers.layout.remarks import MOST_FOOTER_LINES
from oddsmith.readers.layout.rows import HEAD_ROWS, Row, holds_values, is_absent
from oddsmith.readers.options import Request
from oddsmith.readers.reader import Reader
from oddsmith.readers.sheet_styles import Merge, is_ods, read_styles
from oddsmith.readers.sources import InputFile

_NUMBERS = {float, int}


@dataclass
class _Grid:
    """The used cells of a sheet, and the row and the column at which they start."""

    rows: list[list[Any]]
    top: int = 0
    left: int = 0

    def fill(self, merge: Merge) -> None:
        """A cell that is merged over several rows belongs to each of them."""
        first, column = merge.first_row - self.top, merge.column - self.left
        if 0 <= first < len(self.rows) and 0 <= column < len(self.rows[0]):
            for row in self.rows[first + 1 : merge.last_row - self.top + 1]:
                row[column] = self.rows[first][column]

    def pad(self, column: int, width: int) -> None:
        """Whole numbers that are shown with leading zeros are codes, as in the sheet's CSV file."""
        at = column - self.left
        for row in self.rows if 0 <= at < len(self.rows[0]) else ():
            if type(row[at]) in _NUMBERS and (digits := _text(row[at])).isdigit():
                row[at] = digits.zfill(width)


class SheetFile(Reader):
    separator = ","

    def __init__(self, source: InputFile, request: Request) -> None:
        self._file, self._request, self.notes = source.name, request, []
        with source.reading():
            self._grid = self._load(source.content())
        rows = (
            Row([_text(c).strip() for c in cells], at, at + 1) for at, cells in enumerate(self._grid.rows)
        )
        head = list(islice((row for row in rows if row.filled), HEAD_ROWS))
        layout = self._layout = find_layout(head, source.name, request)
        self.names, self.padding, self.has_header = layout.names, layout.padding, bool(layout.header)
        self.notes += layout.notes

    def _load(self, content: bytes) -> _Grid:
        from python_calamine import CalamineWorkbook

        book, named = CalamineWorkbook.from_filelike(io.BytesIO(content)), self._request.options.sheet
        names = _visible_sheets(book) if named is None else [_sheet_name(book.sheet_names, named, self._file)]
        sheet = _first_table(book.get_sheet_by_name(n, load_merged_cells=not is_ods(content)) for n in names)
        if sheet is None:
            return _Grid([])
        if named is None and len(book.sheet_names) > 1:
            self.notes.append(f"Read the sheet {quoted(sheet.name)} (--sheet picks another).")
        grid, styles = _Grid(sheet.to_python(), *sheet.start), read_styles(content, sheet.name)
        ranges = [] if is_ods(content) else sheet.merged_cell_ranges
        for merge in (*styles.merges, *(Merge(first, last, column) for (first, column), (last, _) in ranges)):
            grid.fill(merge)
        for column, width in styles.widths.items():
            grid.pad(column, width)
        return grid

    def batches(self, wanted: Collection[str]) -> Iterator[RawRows]:
        start, rows = self._layout.skipped_lines, self._grid.rows
        row_filter = RowFilter(self._layout, self.names, self._request, self.notes)
        tail = [list(map(_text, cells)) for cells in rows[start:][-MOST_FOOTER_LINES:]]
        lines = [
            at for at in range(start, len(rows) - row_filter.footer_length(tail)) if not _is_empty(rows[at])
        ]
        if not lines:
            return
        columns = dict(zip(self.names, zip(*(rows[at] for at in lines), strict=True), strict=True))
        as_text = self._request.as_text
        frame = pl.DataFrame(
            {name: self._column(name, cells, name in as_text) for name, cells in columns.items()}
        )
        span = RowSpan(self._file, 0, len(lines), np.array(lines) + self._grid.top + 1)
        batch = RawRows.of(frame.cast({pl.String: spellings()}), span)
        batch.stored = {name: _texts(columns[name]) for name in self._request.verbatim if name in columns}
        yield row_filter.data_of(batch, is_last=True)

    def _column(self, name: str, cells: Sequence[Any], as_text: bool) -> pl.Series:
        known, kinds = (self._request.types or {}).get(name), set(map(type, cells))
        is_number = known is not None and known.kind == "number"
        if kinds.isdisjoint(_NUMBERS) or (as_text and not is_number):
            return _texts(cells)
        if kinds <= _NUMBERS:
            return pl.Series(cells, dtype=pl.Float64)
        others = [cell for cell in cells if type(cell) not in _NUMBERS]
        if all(cell == "" for cell in others):
            return pl.Series([None if cell == "" else cell for cell in cells], dtype=pl.Float64)
        words = [word for word in map(_text, others) if not is_absent(word.strip())]
        if is_number or 2 * len(words) < len(cells) or holds_values([word.strip() for word in words]):
            return _texts([_unmarked(cell) if type(cell) is float else cell for cell in cells])
        return _texts(cells)


def _visible_sheets(book: Any) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    usual = (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet)
    return [
        sheet.name for sheet in book.sheets_metadata if (sheet.visible, sheet.typ) == usual
    ] or book.sheet_names


def _first_table(sheets: Iterator[Any]) -> Any:
    """A sheet with one column is more often a cover note than a table, and is the last resort."""
    narrow = None
    for sheet in sheets:
        if sheet.width > 1 and sheet.height > 1:
            return sheet
        if narrow is None and sheet.start is not None:
            narrow = sheet
    return narrow


def _sheet_name(names: list[str], sheet: str, file: str) -> str:
    """From its name, or its number."""
    by_name = {str(at + 1): name for at, name in enumerate(names)} | {name: name for name in names}
    if sheet not in by_name:
        raise InputError(f"{file} has no sheet {quoted(sheet)}. Pass --sheet with one of {listed(names)}.")
    return by_name[sheet]


def _is_empty(cells: list[Any]) -> bool:
    return type(cells[0]) is str and all(type(cell) is str and not cell.strip() for cell in cells)


def _texts(cells: Sequence[Any]) -> pl.Series:
    return pl.Series(
        [(cell if type(cell) is str else _text(cell)) or None for cell in cells], dtype=pl.String
    )


def _text(cell: Any) -> str:
    """In a form that can be read in one way only: ISO dates and times, and hours:minutes:seconds."""
    if type(cell) is str:
        return cell
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return "-" * (cell.days < 0) + clock
    return str(cell).removesuffix(".0").lower()


def _unmarked(number: float) -> str:
    """2.125 as 2125e-3, which the decimal mark of the text cells beside it cannot change."""
    sign, digits, exponent = Decimal(_text(number)).as_tuple()
    return "-" * sign + "".join(map(str, digits)) + (f"e{exponent}" if exponent else "")
