"""Blocks of delimited text to rows: by Polars where they are tidy, and else by the csv module."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.errors import InputError
from oddsmith.readers.batch import RawRows, RowSpan, spellings
from oddsmith.readers.delimited.dialect import Dialect, records
from oddsmith.readers.delimited.pattern import ALL_TEXT, Pattern
from oddsmith.readers.layout.header import Layout
from oddsmith.readers.options import Request


class _Parsed(NamedTuple):
    frame: pl.DataFrame
    offsets: int | NDArray[np.int64]
    """The line of each row within the block, or 0 if each has one line."""
    line_count: int


class BlockParser:
    """Takes one file's blocks in order, and counts their lines."""

    def __init__(
        self, file: str, names: list[str], dialect: Dialect, layout: Layout, request: Request
    ) -> None:
        self._file, self._names, self._dialect = file, names, dialect
        self._line = layout.skipped_lines + 1
        self._last_is_padding = names[-1] in layout.padding
        self._is_scored = request.types is not None

    def by_pattern(self, block: bytes, first_row: int, pattern: Pattern) -> RawRows | None:
        """None if there is no pattern yet, or the block breaks it."""
        if not pattern.dtypes or (parsed := self._by_polars(block, pattern)) is None:
            return None
        batch = self._batch(parsed, first_row)
        if pattern.hides_spellings(block, batch, self._dialect.separator):
            return None
        self._line += parsed.line_count
        return batch

    def as_text(self, block: bytes, first_row: int) -> RawRows:
        parsed = self._by_polars(block, ALL_TEXT) or self._by_csv_module(block.decode())
        batch = self._batch(parsed, first_row)
        self._line += parsed.line_count
        return batch

    def _batch(self, parsed: _Parsed, first_row: int) -> RawRows:
        span = RowSpan(self._file, first_row, parsed.frame.height, self._line + parsed.offsets)
        return RawRows.of(parsed.frame, span)

    def _by_polars(self, block: bytes, pattern: Pattern) -> _Parsed | None:
        separator, has_quotes = self._dialect.separator, b'"' in block
        if self._dialect.is_padded(block):
            return None
        text = spellings()
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                separator=separator,
                schema={name: pattern.dtypes.get(name, text) for name in self._names},
                null_values=pattern.markers or None,
                decimal_comma=pattern.decimal_comma,
            )
        except (pl.exceptions.PolarsError, OSError):
            return None
        line_count = frame.height
        if has_quotes or len(self._names) == 1:
            line_count = block.count(b"\n") + (not block.endswith(b"\n"))
        # Polars pads short and blank lines with nulls, so they can only hide where the last cell is blank.
        suspects = _blank_cells(frame.to_series(-1).alias(""))
        if line_count == frame.height and not suspects.size:
            return _Parsed(frame, 0, line_count)
        return self._checked(block, frame, suspects, line_count)

    def _checked(
        self, block: bytes, frame: pl.DataFrame, suspects: NDArray[np.intp], line_count: int
    ) -> _Parsed | None:
        """Less the empty rows; or None if a row is short."""
        starts, offsets, widths = _measure_rows(block, self._dialect.separator)
        if len(offsets) != frame.height:
            return None
        keep = np.ones(frame.height, bool)
        first_bytes = np.frombuffer(block, np.uint8)[starts[suspects]]
        for row in suspects[np.isin(first_bytes, list(self._dialect.filler))]:
            if self._dialect.is_empty(block[starts[row] : starts[row + 1]]):
                keep[row] = self._keeps_empty_row(widths[row])
        if (widths[keep] != len(self._names)).any():
            return None
        return _Parsed(frame if keep.all() else frame.filter(keep), offsets[keep], line_count)

    def _keeps_empty_row(self, width: int) -> bool:
        """At prediction, a whole row of empty cells is a row with nothing known."""
        return self._is_scored and width == len(self._names)

    def _by_csv_module(self, text: str) -> _Parsed:
        """It forgives untidy rows, and finds the line that is at fault."""
        # A quote that is never closed swallows this last line.
        reader = records(text.removesuffix("\n") + "\nend", self._dialect.separator)
        *numbered, (last, _) = [(cells or [""], reader.line_num) for cells in reader]
        width, rows, offsets, before = len(self._names), [], [], 0
        for cells, through in numbered:
            if len(cells) == width - 1 and self._last_is_padding:
                cells.append("")
            if any(map(str.strip, cells)) or self._keeps_empty_row(len(cells)):
                if len(cells) != width:
                    raise InputError(
                        f"{self._file}, line {self._line + before}: the row has {len(cells)} field(s) "
                        f"where {width} are expected. Complete or remove the row, put quotes around cells "
                        "that hold the separator, or pass --separator. The file may also be truncated."
                    )
                rows.append(cells)
                offsets.append(before)
            before = through
        if last != ["end"]:
            raise InputError(
                f"{self._file}, line {self._line + before}: a quote is opened and never closed. "
                "Close or remove it. The file may also be truncated."
            )
        frame = pl.DataFrame(rows, dict.fromkeys(self._names, pl.String), orient="row")
        return _Parsed(frame.cast(spellings()), np.array(offsets, np.int64), before)


def _blank_cells(column: pl.Series) -> NDArray[np.intp]:
    if column.dtype.is_numeric():
        return np.flatnonzero(column.is_null().to_numpy())
    return np.flatnonzero((column.cast(pl.String).str.strip_chars() == "").fill_null(True).to_numpy())


def _measure_rows(
    block: bytes, separator: str
) -> tuple[NDArray[np.intp], NDArray[np.int64], NDArray[np.intp]]:
    """Each row's first byte (and the last one's end), first line, and number of cells."""
    data = np.frombuffer(block if block.endswith(b"\n") else block + b"\n", np.uint8)
    ends, separators = np.flatnonzero(data == ord("\n")), data == ord(separator)
    last_lines = np.arange(len(ends))
    if b'"' in block:
        outside = ~np.logical_xor.accumulate(data == ord('"'))
        separators &= outside
        last_lines = np.flatnonzero(outside[ends])
    starts = np.append(0, ends[last_lines] + 1)
    widths = np.diff(np.searchsorted(np.flatnonzero(separators), starts)) + 1
    return starts, np.append(0, last_lines + 1)[:-1], widths
