"""CSV and its relatives, a block of lines at a time.

The first block is read as text. It shows which columns hold plain numbers, and Polars then parses those
directly. A block that breaks the pattern is read as text again, and sets the pattern for the next.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.columns.cells import CellKind
from oddsmith.columns.column import numeric_markers
from oddsmith.columns.levels import MARKERS
from oddsmith.errors import InputError
from oddsmith.readers.batch import RawRows, RowSpan, spellings
from oddsmith.readers.dialect import find_dialect, records
from oddsmith.readers.footers import MOST_FOOTER_LINES, footer_length
from oddsmith.readers.layout import find_layout
from oddsmith.readers.options import Request
from oddsmith.readers.sources import LONGEST_LINE, InputFile, Lines
from oddsmith.readers.summaries import SummaryFilter

HEAD_BYTES = 1 << 17
HEAD_LINES = 30
_PADDING_BYTES = 4_096
_BOM = b"\xef\xbb\xbf"
_LONGEST_CELL_IN_LINES = 2_000

# The rows of a block, the line of each within it (None if one line each), and the lines in the block.
Parsed = tuple[pl.DataFrame, NDArray[np.int64] | None, int]


class DelimitedFile:
    def __init__(self, source: InputFile, request: Request) -> None:
        self.source, self.request = source, request
        with source.open_utf8(request.options) as stream:
            head = stream.read(HEAD_BYTES)
            for _ in range(HEAD_LINES - head.count(b"\n")):
                head += stream.readline() if len(head) < LONGEST_LINE else b""
        text = head.removeprefix(_BOM).decode(errors="replace")
        if "\0" in text[:4] or (text.count("\0") > len(text) / 10):
            raise source.undecodable(request.options)
        self._decode(head)
        self._dialect = find_dialect(text, source.name, request)
        self.separator = self._dialect.separator
        self._filler = f' \t\r\n"{self.separator}'.encode()  # all that an empty row can hold
        rows = self._dialect.rows(text)
        # Octave and NumPy write comments above numbers that have spaces between them.
        comments = list(takewhile(lambda row: row.cells[0] == "#" and self.separator == " ", rows))
        layout = self._layout = find_layout(rows, source.name, request, len(comments))
        self.names, self.padding, self.notes = layout.names, layout.padding, layout.notes
        self.has_header = bool(layout.header)
        if self.separator != ",":
            self.notes.insert(0, f"Cells are separated by {self.separator!r}.")

    def batches(self) -> Iterator[RawRows]:
        dtypes: dict[str, pl.DataType] = {}
        markers: dict[str, str] = {}
        widths: dict[str, int] = {}
        row, line, pattern_from = 0, self._layout.skipped_lines + 1, None
        summaries = SummaryFilter(self.names, self._layout.header, self.request, self.notes)
        for block, is_last in self._blocks():
            if pattern_from is not None:
                dtypes, markers = self._plain_columns(pattern_from)
                widths = _code_widths(pattern_from, dtypes) if self.request.types is None else {}
            parsed = self._parse(block, dtypes, markers) if dtypes else None
            if parsed and any(
                self._is_padded(block, parsed[0][name], width) for name, width in widths.items()
            ):
                parsed = None
            as_text = parsed is None
            frame, offsets, line_count = parsed or self._parse(block, {}, {}) or self._repair(block, line)
            span = RowSpan(self.source.name, row, frame.height, line if offsets is None else line + offsets)
            batch = summaries.data_of(RawRows.of(frame, span), is_last)
            pattern_from = replace(batch) if as_text else None
            row, line = row + batch.span.height, line + line_count
            if batch.span.height:
                yield batch

    def _is_padded(self, block: bytes, numbers: pl.Series, width: int) -> bool:
        """Whether the least of a column's whole numbers was written with zeros, to fill its usual width."""
        least = str(numbers.min())
        cells = (f"{before}{least.zfill(width)}".encode() for before in (self.separator, "\n", '"'))
        return len(least) < width and any(cell in block for cell in cells)

    def _blocks(self) -> Iterator[tuple[bytes, bool]]:
        """Whole rows, between the header and any footer, and whether they are the last."""
        with self.source.open_utf8(self.request.options) as stream:
            skipped = b"".join(stream.readline() for _ in range(self._layout.skipped_lines))
            # The layout counts a lone carriage return as the end of a line, too.
            unread = b"".join(skipped.splitlines(keepends=True)[self._layout.skipped_lines :])
            block = (unread + _read_rows(stream, HEAD_BYTES)).removeprefix(_BOM)
            while block:
                following = _read_rows(stream, self.request.batch_bytes)
                # Empty rows, a footer or a row of totals must not be parted from the rows above them.
                if len(following) < min(self.request.batch_bytes, HEAD_BYTES):
                    last = self._without_empty_end(self._dialect.standard(block + following))
                    yield self._without_footer(last), True
                    return
                if len(block) < LONGEST_LINE and not following[:_PADDING_BYTES].strip(self._filler):
                    block += following
                else:
                    yield self._dialect.standard(block), False
                    block = following

    def _without_empty_end(self, block: bytes) -> bytes:
        """A spreadsheet saves rows that were once used as bare separators. One alone may be data."""
        end = block.find(b"\n", len(block.rstrip(self._filler))) + 1
        empty_rows = block[end:].count(self.separator.encode()) // max(len(self.names) - 1, 1)
        if end and empty_rows > 1 and block[:end].strip(self._filler):
            block = block[:end]
            if self.request.types is not None:
                self.notes.append(f"Skipped {empty_rows:,} empty rows below the table.")
        return block

    def _without_footer(self, block: bytes) -> bytes:
        cut = block.rfind(b"\n", 0, -HEAD_BYTES) + 1
        lines = block[cut:].splitlines(keepends=True)[-MOST_FOOTER_LINES:]
        # A line with an odd number of quotes may be the end of a cell.
        whole = list(takewhile(lambda line: line.count(b'"') % 2 == 0, reversed(lines)))[::-1]
        tail = [next(records(line.decode(errors="replace"), self.separator), []) for line in whole]
        count = footer_length(tail, self._layout)
        return block[: -sum(map(len, lines[-count:]))] if count else block

    def _parse(self, block: bytes, dtypes: dict[str, pl.DataType], markers: dict[str, str]) -> Parsed | None:
        """Read well-formed rows with Polars, or give None."""
        separator, has_quotes = self.separator, b'"' in block
        if separator == " " or (has_quotes and f'{separator} "'.encode() in block):
            return None
        text = spellings()
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                separator=separator,
                schema={name: dtypes.get(name, text) for name in self.names},
                null_values=markers or None,
            )
        except (pl.exceptions.PolarsError, OSError):
            return None
        line_count = frame.height
        if has_quotes or len(self.names) == 1:
            line_count = block.count(b"\n") + (not block.endswith(b"\n"))
        # Polars pads short and blank lines with nulls, so they can only hide where the last cell is blank.
        suspects = _blank_cells(frame.to_series(-1).alias(""))
        if line_count == frame.height and not suspects.size:
            return frame, None, line_count
        return self._check_rows(block, frame, suspects, line_count)

    def _check_rows(
        self, block: bytes, frame: pl.DataFrame, suspects: NDArray[np.intp], line_count: int
    ) -> Parsed | None:
        """Drop the empty rows, and give None if a row is short."""
        starts, offsets, widths = _measure_rows(block, self.separator)
        if len(offsets) != frame.height:
            return None
        filler = self._filler
        keep = np.ones(frame.height, bool)
        suspects = suspects[np.isin(np.frombuffer(block, np.uint8)[starts[suspects]], list(filler))]
        for row in suspects:
            keep[row] = bool(block[starts[row] : starts[row + 1]].strip(filler)) or self._keeps(widths[row])
        if (widths[keep] != len(self.names)).any():
            return None
        return (frame if keep.all() else frame.filter(keep)), offsets[keep], line_count

    def _keeps(self, width: int) -> bool:
        """Whether a row of this many empty cells counts. At prediction it is a row with nothing known."""
        return self.request.types is not None and width == len(self.names)

    def _repair(self, block: bytes, first_line: int) -> Parsed:
        """Read untidy rows with the forgiving parser, which also finds the line that is at fault."""
        text = self._decode(block)
        # A quote that is never closed swallows this last line.
        reader = records(text.removesuffix("\n") + "\nend", self.separator)
        width, rows, offsets, before = len(self.names), [], [], 0
        numbered = [(cells, reader.line_num) for cells in reader]
        for cells, through in numbered[:-1]:
            if len(cells) == width - 1 and self.names[-1] in self.padding:
                cells.append("")
            if any(map(str.strip, cells)) or self._keeps(len(cells) or 1):
                if len(cells) != width and cells:
                    raise InputError(
                        f"{self.source.name}, line {first_line + before}: the row has {len(cells)} field(s) "
                        f"where {width} are expected. Complete or remove the row, put quotes around cells "
                        "that hold the separator, or pass --separator. The file may also be truncated."
                    )
                rows.append(cells or [""])
                offsets.append(before)
            before = through
        if numbered[-1][0] != ["end"]:
            raise InputError(
                f"{self.source.name}, line {first_line + before}: a quote is opened and never closed. "
                "Close or remove it. The file may also be truncated."
            )
        frame = pl.DataFrame(rows, dict.fromkeys(self.names, pl.String), orient="row")
        return frame.cast(spellings()), np.array(offsets, np.int64), before

    def _decode(self, block: bytes) -> str:
        try:
            return block.decode()
        except UnicodeDecodeError as error:
            raise self.source.undecodable(self.request.options) from error

    def _plain_columns(self, batch: RawRows) -> tuple[dict[str, pl.DataType], dict[str, str]]:
        """The columns that Polars can parse without losing any evidence, and the marker that each uses."""
        options, types, as_text = self.request.options, self.request.types, self.request.as_text
        cells, unplain = batch.words.classify(options.markers), np.isnan(batch.words.plain)
        unplain &= cells > CellKind.MARKER
        dtypes: dict[str, pl.DataType] = {}
        markers: dict[str, str] = {}
        for name, codes in batch.codes.items():
            known = None if types is None else types.get(name)
            if types is not None and known is None and name not in as_text:
                dtypes[name] = pl.String()  # not wanted, and this is the cheapest way to pass over it
            if name in as_text or name in dtypes or unplain[codes].any():
                continue
            kinds = cells[codes]
            if (kinds == CellKind.POINT).any() and options.decimal != ",":
                dtypes[name] = pl.Float64()
            elif kinds.max() == CellKind.INTEGER:
                dtypes[name] = pl.Int64()
            if name in dtypes and (marked := codes[kinds == CellKind.MARKER]).size:
                marker = batch.words.typed[int(marked[0])]
                allowed = options.markers or (known and known.missing) or MARKERS
                if marker.strip().lower() in allowed and not numeric_markers((marker,)):
                    markers[name] = marker
        return dtypes, markers


def _code_widths(batch: RawRows, dtypes: dict[str, pl.DataType]) -> dict[str, int]:
    """Of the columns whose whole numbers all have one width, and so may be codes."""
    widths = {}
    for name in (name for name, dtype in dtypes.items() if dtype == pl.Int64):
        values = batch.words.plain[batch.codes[name]]
        low, high = (f"{end.reduce(values):.0f}" for end in (np.fmin, np.fmax))
        if len(low) == len(high) > 1:
            widths[name] = len(low)
    return widths


def _read_rows(stream: Lines, size: int) -> bytes:
    """At least `size` bytes, to the end of a row, which a quoted cell can carry over several lines."""
    pieces, added = [stream.read(size)], 0
    quotes = pieces[0].count(b'"') if b'"' in pieces[0] else 0
    while quotes % 2 and pieces[-1] and len(pieces) < _LONGEST_CELL_IN_LINES and added < LONGEST_LINE:
        pieces.append(stream.readline())
        quotes, added = quotes + pieces[-1].count(b'"'), added + len(pieces[-1])
    return b"".join(pieces)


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
