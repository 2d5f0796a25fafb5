"""A text file as UTF-8 bytes, which is what Polars parses, in whole lines."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from oddsmith.errors import InputError
from oddsmith.readers.options import ReadOptions
from oddsmith.readers.sources import InputFile

# Room for a row of three million numbers.
LONGEST_LINE = 64 << 20
_MOST_LINES_IN_A_CELL = 2_000


@contextmanager
def open_lines(source: InputFile, options: ReadOptions) -> Iterator["Lines"]:
    """The lines end with a line feed. Text that is not in its encoding is refused, wherever it is decoded."""
    try:
        with source.open() as stream:
            if options.is_utf8 and not re.search(rb"\r[^\n]", source.start):
                yield Lines(stream, source.name)
                return
            text = io.TextIOWrapper(stream, options.encoding or "utf-8")
            try:
                yield Lines(text, source.name)
            finally:
                text.detach()
    except UnicodeError as error:
        raise undecodable(source, options) from error


def undecodable(source: InputFile, options: ReadOptions) -> InputError:
    return InputError(
        f"{source.name} is not {options.encoding or 'UTF-8'} text. Name its encoding, as in "
        "--encoding cp1252 or --encoding utf-16, or save it as CSV in UTF-8, Parquet or xlsx."
    )


@dataclass
class Lines:
    """Refuses a line that would fill the memory."""

    stream: IO[bytes] | IO[str]
    file: str

    def read(self, size: int) -> bytes:
        """At least `size` bytes, through to the end of a line."""
        stream = self.stream
        if not isinstance(stream, io.BufferedReader):
            return _as_bytes(stream.read(size)) + self.readline()
        # Looking ahead for the end spares a copy of the block.
        start = stream.tell()
        stream.seek(start + size)
        rest = len(self.readline())
        stream.seek(start)
        return stream.read(size + rest)

    def read_rows(self, size: int) -> bytes:
        """Like `read`, to the end of a row, which a quoted cell can carry over several lines."""
        pieces, added = [self.read(size)], 0
        quotes = pieces[0].count(b'"') if b'"' in pieces[0] else 0  # a search is quicker than a count
        while quotes % 2 and pieces[-1] and len(pieces) < _MOST_LINES_IN_A_CELL and added < LONGEST_LINE:
            pieces.append(self.readline())
            quotes, added = quotes + pieces[-1].count(b'"'), added + len(pieces[-1])
        return b"".join(pieces)

    def readline(self) -> bytes:
        line = self.stream.readline(LONGEST_LINE)
        if len(line) < LONGEST_LINE:
            return _as_bytes(line)
        raise InputError(
            f"{self.file}, line {self._first_long_line()}: the line is longer than the limit of "
            f"{LONGEST_LINE >> 20} MB. The file may be damaged, or have lost its line breaks."
        )

    def _first_long_line(self) -> int:
        """Found by reading again, so that sound files pay nothing for a count of their lines."""
        self.stream.seek(0)
        number = 1
        while 0 < len(self.stream.readline(LONGEST_LINE)) < LONGEST_LINE:
            number += 1
        return number


def _as_bytes(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text
