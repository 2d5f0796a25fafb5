"""Compressed files, told by their first bytes."""

import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import IO

from oddsmith.columns.names import listed
from oddsmith.errors import InputError

ZSTD_MODULE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# Each module, and the error of its own that it raises. They are imported on need, as a Python may lack some.
_CODECS = {
    b"\x1f\x8b": ("gzip", "BadGzipFile"),
    b"BZh": ("bz2", ""),
    b"\xfd7zXZ": ("lzma", "LZMAError"),
    b"(\xb5/\xfd": (ZSTD_MODULE, "ZstdError"),
}
# Workbooks and NumPy's archives are zip files too, and their own readers open them.
_OF_A_DOCUMENT = r"\[Content_Types\]\.xml|mimetype|.*\.npy"
_BESIDE_THE_DATA = r"(?i)(^|/)([._]|readme|licen[cs]e)|/$"


@contextmanager
def decompressed(stream: IO[bytes], file: str) -> Iterator[IO[bytes]]:
    """The content of a stream, which is the stream itself unless it is compressed."""
    stream.seek(0)
    start = stream.read(6)
    stream.seek(0)
    damage: tuple[type[Exception], ...] = (EOFError, zlib.error, zipfile.BadZipFile)
    try:
        for signature, (name, own_error) in _CODECS.items():
            if start.startswith(signature):
                codec = import_module(name)
                damage += (getattr(codec, own_error, OSError),)
                yield codec.open(stream)
                return
        yield _only_member(stream, file) if start.startswith(b"PK\x03\x04") else stream
    except damage as error:
        raise InputError(f"{file} is truncated or damaged ({error}). Copy it again.") from error


def _only_member(stream: IO[bytes], file: str) -> IO[bytes]:
    archive = zipfile.ZipFile(stream)
    if any(re.fullmatch(_OF_A_DOCUMENT, name) for name in archive.namelist()):
        stream.seek(0)
        return stream
    members = [name for name in archive.namelist() if not re.search(_BESIDE_THE_DATA, name)]
    if len(members) != 1:
        held = listed(members) or "no table"
        raise InputError(f"{file} is a zip archive that holds {held}. Unpack it, and name the files to read.")
    try:
        return archive.open(members[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise InputError(f"{file} is a zip archive that cannot be opened ({error}). Unpack it.") from error
