"""Compressed files, told by their first bytes."""

import bz2
import gzip
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any, cast

from oddsmith.columns.names import listed
from oddsmith.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zstd.ZstdError)
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\\(\xb5/\xfd": zstd.open,
}
# Workbooks and NumPy's archives are zip files too, and their own readers open them.
_OF_A_DOCUMENT = re.compile(r"\[Content_Types\]\.xml|mimetype|.*\.npy")
_BESIDE_THE_DATA = re.compile(r"(?i)(^|/)([._]|readme|licen[cs]e)|/$")


def decompressed(stream: IO[bytes], file: str) -> IO[bytes]:
    """The content of a stream, which is the stream itself unless it is compressed."""
    stream.seek(0)
    start = stream.read(10)
    stream.seek(0)
    for signature, opener in _OPENERS.items():
        if re.match(signature, start):
            return cast(IO[bytes], opener(stream))
    return _only_member(stream, file) if start.startswith(b"PK\x03\x04") else stream


def _only_member(stream: IO[bytes], file: str) -> IO[bytes]:
    archive = zipfile.ZipFile(stream)
    if any(map(_OF_A_DOCUMENT.fullmatch, archive.namelist())):
        stream.seek(0)
        return stream
    members = [name for name in archive.namelist() if not _BESIDE_THE_DATA.search(name)]
    if len(members) != 1:
        held = listed(members) or "no table"
        raise InputError(f"{file} is a zip archive that holds {held}. Unpack it, and name the files to read.")
    try:
        return archive.open(members[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise InputError(f"{file} is a zip archive that cannot be opened ({error}). Unpack it.") from error
