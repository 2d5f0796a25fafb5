"""A sheet of a workbook. Its layout is judged as a text file's is, and its numbers stay numbers."""

import io
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from oddsmith.columns.names import listed, quoted
from oddsmith.errors import InputError
from oddsmith.readers.batch import RawRows, RowSpan, spellings
from oddsmith.readers.footers import MOST_FOOTER_LINES, footer_length
from oddsmith.readers.layout import find_layout
from oddsmith.readers.options import Request
from oddsmith.readers.rows import Row, holds_values, is_absent
from oddsmith.readers.sources import InputFile
from oddsmith.readers.summaries import SummaryFilter

Grid = list[list[Any]]

_HEAD_ROWS = 200
_NUMBERS = (float, int)


class SheetFile:
    separator = ","  # so that text cells are read as in the CSV file that the sheet would be saved as

    def __init__(self, source: InputFile, request: Request) -> None:
        self.source, self.request = source, request
        self._grid, self._first_line, choice = _load_sheet(source, request.options.sheet)
        rows = (
            Row([_text(cell).strip() for cell in cells], at, at + 1) for at, cells in enumerate(self._grid)
        )
        head = list(islice((row for row in rows if row.filled), _HEAD_ROWS))
        layout = self._layout = find_layout(head, source.name, request)
        layout.notes[:0] = choice
        self.names, self.padding, self.notes = layout.names, layout.padding, layout.notes
        self.has_header = bool(layout.header)

    def batches(self) -> Iterator[RawRows]:
        start, grid = self._layout.skipped_lines, self._grid
        tail = [list(map(_text, cells)) for cells in grid[start:][-MOST_FOOTER_LINES:]]
        end = len(grid) - footer_length(tail, self._layout)
        lines = [at for at in range(start, end) if not _is_empty(grid[at])]
        if not lines:
            return
        columns = dict(zip(self.names, zip(*(grid[at] for at in lines), strict=True), strict=True))
        text = spellings()
        frame = pl.DataFrame({name: self._column(name, cells, text) for name, cells in columns.items()})
        batch = RawRows.of(
            frame, RowSpan(self.source.name, 0, len(lines), np.array(lines) + self._first_line)
        )
        batch.stored = {name: _texts(columns[name]) for name in self.request.verbatim if name in columns}
        summaries = SummaryFilter(self.names, self._layout.header, self.request, self.notes)
        yield summaries.data_of(batch, is_last=True)

    def _column(self, name: str, cells: tuple[Any, ...], text: pl.Categorical) -> pl.Series:
        known = (self.request.types or {}).get(name)
        if name in self.request.as_text and not (known and known.kind == "number"):
            return _texts(cells).cast(text)
        others = [cell for cell in cells if type(cell) not in _NUMBERS]
        if all(cell == "" for cell in others):
            return pl.Series([None if cell == "" else cell for cell in cells], dtype=pl.Float64)
        words = [word for cell in others if not is_absent(word := _text(cell).strip())]
        if known or 2 * len(words) < len(cells) or holds_values(words):
            cells = tuple(_unmarked(cell) if type(cell) is float else cell for cell in cells)
        return _texts(cells).cast(text)


def _load_sheet(source: InputFile, sheet: str | None) -> tuple[Grid, int, list[str]]:
    """The used cells, the number of their first row, and a note if there was a choice of sheets."""
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(source.content()))
        shown = [
            about.name
            for about in book.sheets_metadata
            if (about.visible, about.typ)
            == (calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet)
        ]
        names = (
            (shown or book.sheet_names) if sheet is None else [_named(book.sheet_names, sheet, source.name)]
        )
        is_ods = b"opendocument" in source.start[:200]  # whose merged cells the library does not tell
        loaded = (book.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in names)
        chosen = _first_table(loaded)
        if chosen is None:
            return [], 1, []
        grid = chosen.to_python()
    except (calamine.CalamineError, OSError) as error:
        raise source.unreadable(error) from error
    _fill_merged(grid, [] if is_ods else chosen.merged_cell_ranges, *chosen.start)
    is_choice = sheet is None and len(book.sheet_names) > 1
    note = f"Read the sheet {quoted(chosen.name)} (--sheet picks another)."
    return grid, chosen.start[0] + 1, [note] * is_choice


def _first_table(sheets: Iterator[Any]) -> Any:
    """A sheet with one column is more often a cover note than a table, and is the last resort."""
    narrow = None
    for sheet in sheets:
        if sheet.width > 1 and sheet.height > 1:
            return sheet
        if narrow is None and sheet.start is not None:
            narrow = sheet
    return narrow


def _named(names: list[str], sheet: str, file: str) -> str:
    by_name = {str(at + 1): name for at, name in enumerate(names)} | {name: name for name in names}
    if sheet not in by_name:
        raise InputError(f"{file} has no sheet {quoted(sheet)}. Pass --sheet with one of {listed(names)}.")
    return by_name[sheet]


def _fill_merged(
    grid: Grid, ranges: list[tuple[tuple[int, int], tuple[int, int]]], top: int, left: int
) -> None:
    """A cell that is merged over several rows belongs to each of them."""
    for (first, column), (last, _) in ranges:
        rows = grid[first - top : last - top + 1] if first >= top else []
        if rows and 0 <= column - left < len(rows[0]):
            for row in rows[1:]:
                row[column - left] = rows[0][column - left]


def _is_empty(cells: list[Any]) -> bool:
    return all(type(cell) is str and not cell.strip() for cell in cells)


def _texts(cells: tuple[Any, ...]) -> pl.Series:
    return pl.Series([_text(cell) or None for cell in cells], dtype=pl.String)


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
