"""Where bytes come from: files, patterns, gzip and standard input."""

import glob
import gzip
import io
import os
import re
import shutil
import signal
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Literal, TypeAlias, cast

from oddsmith.errors import InputError
from oddsmith.printable import printable
from oddsmith.readers.options import ReadOptions

_LIBSVM_LINE = re.compile(rb"\s*[-+.\deE]+(\s+(qid|\d+):[-+.\w]+)*\s*")


@dataclass
class InputFile:
    """An input that can be read again from its start. A pipe is read once, into `copy`."""

    name: str
    path: str
    stamp: tuple[int, int] | None = None
    copy: IO[bytes] | None = None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, unzipped."""
        try:
            with ExitStack() as stack:
                stream = self.copy or stack.enter_context(open(self.path, "rb"))
                stream.seek(0)
                zipped = stream.read(2) == b"\x1f\x8b"
                stream.seek(0)
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream, mode="rb")) if zipped else stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name} is truncated or damaged ({error}). Copy it again.") from error
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror or error}.") from error

    @contextmanager
    def open_utf8(self, options: ReadOptions) -> Iterator["IO[bytes] | _Recoded"]:
        """The text as UTF-8, in lines that end with a line feed."""
        is_ready = options.is_utf8 and (b"\n" in self.start or b"\r" not in self.start)
        try:
            with self.open() as stream:
                if is_ready:
                    yield stream
                    return
                text = io.TextIOWrapper(stream, options.encoding or "utf-8")
                try:
                    yield _Recoded(text)
                finally:
                    text.detach()
        except UnicodeError as error:
            raise self.undecodable(options) from error

    def undecodable(self, options: ReadOptions) -> InputError:
        return InputError(
            f"{self.name} is not {options.encoding or 'UTF-8'} text. Name its encoding, as in "
            "--encoding cp1252 or --encoding utf-16, or save it as CSV in UTF-8, Parquet or xlsx."
        )

    @cached_property
    def start(self) -> bytes:
        with self.open() as stream:
            return stream.read(1 << 18)

    @cached_property
    def format(self) -> Literal["text", "parquet", "workbook", "libsvm"]:
        """Told by content, since a pipe has no name and names can be wrong."""
        if self.start.startswith(b"PAR1") and b"\x15" in self.start[:16]:
            return "parquet"
        if self.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return "workbook"
        lines = [line.partition(b"#")[0] for line in self.start.removeprefix(b"\xef\xbb\xbf").splitlines()]
        # Shortened at a space, since the last line may be cut in mid-entry.
        lines = [line if len(line) < 999 else line[:999].rpartition(b" ")[0] for line in lines[:50]]
        lines = [line for line in lines if line.strip()]
        if any(b":" in line for line in lines) and all(map(_LIBSVM_LINE.fullmatch, lines)):
            return "libsvm"
        return "text"

    def path_or_bytes(self) -> str | bytes:
        """For the libraries that open a file by themselves."""
        with self.open() as stream:
            return stream.read() if self.copy or isinstance(stream, gzip.GzipFile) else self.path

    def check_unchanged(self) -> None:
        if self.stamp is not None and not (os.path.exists(self.path) and _stamp(self.path) == self.stamp):
            raise InputError(f"{self.name} changed while it was being read. Run again once it is complete.")


class _Recoded:
    def __init__(self, text: IO[str]) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode()

    def readline(self) -> bytes:
        return self._text.readline().encode()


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
    found: list[Input] = []
    for path in given:
        found += [path] if isinstance(path, InputFile) else expand(path)
    return [open_source(path) for path in found]


def expand(pattern: PathLike) -> list[str]:
    """The files that a pattern or a folder stands for. A file's own name is never taken as a pattern."""
    path = os.fspath(pattern)
    if os.path.isdir(path):
        # Spark and Hadoop leave files such as _SUCCESS beside the parts.
        matches = glob.glob(os.path.join(glob.escape(path), "[!_]*"))
    elif os.path.exists(path) or not glob.has_magic(path):
        return [path]
    else:
        matches = glob.glob(path, recursive=True)
    files = sorted(filter(os.path.isfile, matches))
    if not files and os.path.isdir(path):
        raise InputError(
            f"{printable(path)} has no files of its own, and folders inside it are not read. Name the files."
        )
    if not files:
        raise InputError(f"No file matches {printable(path)}. Check the path.")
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
