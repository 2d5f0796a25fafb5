"""A delimited text file, a block of lines at a time."""

from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from itertools import takewhile

from oddsmith.readers.batch import RawRows
from oddsmith.readers.delimited.dialect import find_dialect, records
from oddsmith.readers.delimited.lines import LONGEST_LINE, Lines, open_lines, undecodable
from oddsmith.readers.delimited.parser import BlockParser
from oddsmith.readers.delimited.pattern import ALL_TEXT, Pattern
from oddsmith.readers.layout.filter import RowFilter
from oddsmith.readers.layout.header import find_layout
from oddsmith.readers.layout.remarks import MOST_FOOTER_LINES
from oddsmith.readers.options import Request
from oddsmith.readers.reader import Reader
from oddsmith.readers.sources import InputFile

HEAD_BYTES = 1 << 17
_FEWEST_HEAD_LINES = 32
_BYTES_SHOWING_EMPTY_ROWS = 4_096


class DelimitedFile(Reader):
    def __init__(self, source: InputFile, request: Request) -> None:
        self._source, self._request = source, request
        head = _read_head(source, request)
        dialect = self._dialect = find_dialect(head, source.name, request)
        layout = self._layout = find_layout(dialect.rows(head), source.name, request)
        self.names, self.padding, self.notes = layout.names, layout.padding, layout.notes
        self.separator, self.has_header = dialect.separator, bool(layout.header)
        if self.separator != ",":
            self.notes.insert(0, f"Cells are separated by {self.separator!r}.")

    def batches(self, wanted: Collection[str]) -> Iterator[RawRows]:
        """A block that is read as text, as the first is, sets the pattern for those after it."""
        source, request = self._source, self._request
        row_filter = RowFilter(self._layout, self.names, request, self.notes)
        parser = BlockParser(source.name, self.names, self._dialect, self._layout, request)
        pattern, first_row = ALL_TEXT, 0
        with open_lines(source, request.options) as lines:
            for block, is_last in self._blocks(lines):
                if is_last:
                    block = self._without_footer(self._without_empty_end(block), row_filter)
                patterned = parser.by_pattern(block, first_row, pattern)
                batch = row_filter.data_of(patterned or parser.as_text(block, first_row), is_last)
                if patterned is None and not is_last:
                    pattern = Pattern.of(batch, request)
                first_row += batch.span.height
                if batch.span.height:
                    yield batch

    def _blocks(self, lines: Lines) -> Iterator[tuple[bytes, bool]]:
        """Whole rows from below the header, and whether they are the last."""
        size, standard = self._request.batch_bytes, self._dialect.standard
        for _ in range(self._layout.skipped_lines):
            lines.readline()
        block = _first_rows(lines).removeprefix(BOM_UTF8)
        while block:
            following = lines.read_rows(size)
            # Empty rows, a footer or a row of totals must not be parted from the rows above them.
            if len(following) < min(size, HEAD_BYTES):
                yield standard(block + following), True
                return
            if len(block) < LONGEST_LINE and self._dialect.is_empty(following[:_BYTES_SHOWING_EMPTY_ROWS]):
                block += following
            else:
                yield standard(block), False
                block = following

    def _without_empty_end(self, block: bytes) -> bytes:
        """A spreadsheet saves rows that were once used as bare separators. One alone may be data."""
        filled = len(block.rstrip(self._dialect.filler))
        end = block.find(b"\n", filled) + 1
        empty_rows = block.count(self._dialect.separator.encode(), end or len(block)) // max(
            len(self.names) - 1, 1
        )
        if not filled or empty_rows < 2:
            return block
        if self._request.types is not None:
            self.notes.append(f"Skipped {empty_rows:,} empty rows below the table.")
        return block[:end]

    def _without_footer(self, block: bytes, row_filter: RowFilter) -> bytes:
        cut = block.rfind(b"\n", 0, -HEAD_BYTES) + 1
        lines = block[cut:].splitlines(keepends=True)[-MOST_FOOTER_LINES:]
        # A line with an odd number of quotes may be the end of a cell.
        whole = list(takewhile(lambda line: line.count(b'"') % 2 == 0, reversed(lines)))[::-1]
        tail = [next(records(line.decode(), self._dialect.separator), []) for line in whole]
        count = row_filter.footer_length(tail)
        return block[: -sum(map(len, lines[-count:]))] if count else block


def _first_rows(lines: Lines) -> bytes:
    """Enough to judge the file by, however wide it is."""
    rows = lines.read_rows(HEAD_BYTES)
    for _ in range(_FEWEST_HEAD_LINES - rows.count(b"\n")):
        rows += lines.read_rows(0) if len(rows) < LONGEST_LINE else b""
    return rows


def _read_head(source: InputFile, request: Request) -> str:
    with open_lines(source, request.options) as lines:
        text = _first_rows(lines).decode("utf-8-sig")
    # UTF-16 without its mark is valid UTF-8, with a NUL beside each letter.
    if "\0" in text[:4] or text.count("\0") > len(text) / 10:
        raise undecodable(source, request.options)
    return text
