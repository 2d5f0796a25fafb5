"""Where bytes come from: files, folders and standard input."""

import io
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, TypeAlias

from oddsmith.errors import InputError
from oddsmith.forking import require_working_threads
from oddsmith.printable import printable
from oddsmith.readers.compression import decompressed
from oddsmith.readers.folders import PathValue, expand, path_columns, refuse_logged_tables
from oddsmith.readers.formats import format_of
from oddsmith.readers.options import ReadOptions

# Room for a row of three million numbers.
LONGEST_LINE = 64 << 20
_EMPTY_COMPRESSED_BYTES = 100


@dataclass
class InputFile:
    """An input that can be read again from its start. A pipe is read once, into `copy`."""

    name: str
    path: str
    stamp: tuple[int, int] | None = None
    copy: IO[bytes] | None = None
    path_values: dict[str, PathValue] = field(default_factory=dict)
    """From folders such as region=north."""
    partitioned_by: tuple[str, ...] = ()
    """Those of them that differ among the table's files."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, decompressed."""
        try:
            with ExitStack() as stack:
                stream = self.copy or stack.enter_context(open(self.path, "rb"))
                yield stack.enter_context(decompressed(stream, self.name))
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror or error}.") from error

    @contextmanager
    def open_utf8(self, options: ReadOptions) -> Iterator["Lines"]:
        """The text as UTF-8, in lines that end with a line feed."""
        is_ready = options.is_utf8 and (b"\n" in self.start or b"\r" not in self.start)
        try:
            with self.open() as stream:
                if is_ready:
                    yield Lines(stream, self.name)
                    return
                text = io.TextIOWrapper(stream, options.encoding or "utf-8")
                try:
                    yield Lines(text, self.name)
                finally:
                    text.detach()
        except UnicodeError as error:
            raise self.undecodable(options) from error

    def undecodable(self, options: ReadOptions) -> InputError:
        return InputError(
            f"{self.name} is not {options.encoding or 'UTF-8'} text. Name its encoding, as in "
            "--encoding cp1252 or --encoding utf-16, or save it as CSV in UTF-8, Parquet or xlsx."
        )

    def unreadable(self, cause: BaseException) -> InputError:
        reason = printable(str(cause).partition("\n")[0][:120])
        return InputError(
            f"{self.name} cannot be read as a {self.format} file ({reason}). It may be truncated, damaged "
            "or protected by a password. Save it again, or as CSV."
        )

    @cached_property
    def start(self) -> bytes:
        with self.open() as stream:
            return stream.read(1 << 18)

    @cached_property
    def format(self) -> str:
        return format_of(self.start, self.name)

    @property
    def size(self) -> int:
        """In bytes, as it is stored."""
        return self.copy.seek(0, os.SEEK_END) if self.copy else os.path.getsize(self.path)

    @property
    def is_compressed(self) -> bool:
        with self.open() as stream:
            return not (stream is self.copy or isinstance(stream, io.BufferedReader))

    def content(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def path_or_bytes(self) -> str | bytes:
        """For the libraries that open a file by themselves."""
        return self.content() if self.copy or self.is_compressed else self.path

    def check_unchanged(self) -> None:
        if self.stamp is not None and not (os.path.exists(self.path) and _stamp(self.path) == self.stamp):
            raise InputError(f"{self.name} changed while it was being read. Run again once it is complete.")


@dataclass
class Lines:
    """Reads text as UTF-8 bytes, and refuses a line that would fill the memory."""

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


PathLike: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = PathLike | InputFile


def open_source(given: Input) -> InputFile:
    """Find a file, or take in standard input ("-") or another pipe."""
    if isinstance(given, InputFile):
        return given
    path = os.fspath(given)
    name = "standard input" if path == "-" else printable(path)
    try:
        if path != "-" and os.path.isfile(path):
            return InputFile(name, os.path.abspath(path), _stamp(path))
        if hasattr(signal, "siginterrupt"):
            signal.siginterrupt(signal.SIGINT, True)  # with Polars' handler, Ctrl-C would not end a wait
        if path == "-":
            return InputFile(name, path, copy=_copy(sys.stdin.buffer))
        with open(path, "rb") as pipe:
            return InputFile(name, path, copy=_copy(pipe))
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}. Check the path.") from error


def open_sources(paths: Input | Iterable[Input]) -> list[InputFile]:
    """The sources that paths, folders and patterns such as parts/*.csv stand for, in order."""
    given = [paths] if isinstance(paths, str | os.PathLike | InputFile) else list(paths)
    if not given:
        raise InputError("No data file was given.")
    require_working_threads()
    found: list[Input] = []
    for path in given:
        found += [path] if isinstance(path, InputFile) else expand(path)
    files = [open_source(path) for path in found]
    if len(files) > 1:
        refuse_logged_tables([file.path for file in files])
        # Spark writes a file for each of its partitions, even one without rows.
        files = [f for f in files if f.size > _EMPTY_COMPRESSED_BYTES or f.start.strip()] or files
    values = path_columns([file.path for file in files])
    varying = tuple(name for name, first in values[0].items() if any(own[name] != first for own in values))
    for file, own in zip(files, values, strict=True):
        if not file.path_values:
            file.path_values, file.partitioned_by = own, varying
    return files


def scratch_error(error: OSError) -> InputError:
    return InputError(
        f"Cannot write scratch data to {tempfile.gettempdir()}: {error.strerror or error}. "
        "Free some space there, or set TMPDIR to a folder on a larger disk."
    )


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _copy(pipe: IO[bytes]) -> IO[bytes]:
    copy = tempfile.SpooledTemporaryFile(16 << 20)  # noqa: SIM115 (it lives as long as its InputFile)
    try:
        shutil.copyfileobj(pipe, copy, 1 << 20)
        copy.flush()
    except OSError as error:
        raise scratch_error(error) from error
    return copy
