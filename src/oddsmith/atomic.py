"""Replace an output file whole, or not at all."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from oddsmith.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, whose content becomes `path` if the block ends without an error."""
    target = Path(path)
    try:
        if target.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Give the name of a file.")
        descriptor = _standard_stream(target)
        if descriptor is not None or (target.exists() and not target.is_file()):
            yield from _write_through(target, descriptor)
        else:
            yield from _rename_over(Path(os.path.realpath(target)))
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"Cannot write {path}: {reason}. Choose another place for it.") from error


def _standard_stream(target: Path) -> int | None:
    """Standard output may be redirected to a file, which must be appended to and not renamed over."""
    return {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}.get(str(target))


def _write_through(target: Path, descriptor: int | None) -> Iterator[Path]:
    with TemporaryDirectory(prefix="oddsmith-") as folder:
        draft = Path(folder, target.name)
        yield draft
        sys.stdout.flush()
        with draft.open("rb") as source, open(descriptor or target, "wb", closefd=not descriptor) as sink:
            shutil.copyfileobj(source, sink)


def _rename_over(target: Path) -> Iterator[Path]:
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    if mode is not None and not os.access(target, os.W_OK):
        raise PermissionError("it is read-only")
    # The suffix is kept for writers that choose a format by it.
    draft = target.with_name(f".oddsmith-{os.urandom(6).hex()}{target.suffix}")
    draft.touch(0o666 if mode is None else 0o600, exist_ok=False)
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if mode is not None:
            draft.chmod(mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
