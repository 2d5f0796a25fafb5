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

from polars.exceptions import PanicException

from oddsmith.errors import InputError
from oddsmith.forking import require_working_threads
from oddsmith.printable import printable
from oddsmith.readers.compression import decompressed
from oddsmith.readers.folders import PathValue, expand, path_columns, refuse_logged_tables
from oddsmith.readers.formats import format_of

_START_BYTES = 1 << 18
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
    def reading(self) -> Iterator[None]:
        """For calls to the library that reads its format, each of which has errors of its own."""
        try:
            yield
        except (InputError, MemoryError, ImportError):
            raise
        except (Exception, PanicException) as error:
            self.check_unchanged()
            reason = printable(str(error).partition("\n")[0][:120])
            raise InputError(
                f"{self.name} cannot be read as a {self.format} file ({reason}). It may be truncated, "
                "damaged or protected by a password. Save it again, or as CSV."
            ) from error

    @cached_property
    def start(self) -> bytes:
        with self.open() as stream:
            return stream.read(_START_BYTES)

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

    def check_unchanged(self) -> None:
        if self.stamp is not None and not (os.path.exists(self.path) and _stamp(self.path) == self.stamp):
            raise InputError(f"{self.name} changed while it was being read. Run again once it is complete.")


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
        files = [file for file in files if file.size > _EMPTY_COMPRESSED_BYTES or file.start.strip()] or files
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
