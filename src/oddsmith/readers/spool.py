"""Where parsed batches wait, so that their files need not be parsed again."""

import os
import pickle
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from oddsmith.readers.batch import RawRows
from oddsmith.readers.sources import scratch_error


class Spool:
    """A scratch file. It has no name, so it goes when the process ends, however it ends."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._starts: dict[str, list[int]] = {}
        self._lock = threading.Lock()

    def append(self, batch: RawRows) -> None:
        try:
            self._file = self._file or tempfile.TemporaryFile(prefix="oddsmith-")  # noqa: SIM115
            self._starts.setdefault(batch.span.file, []).append(self._file.seek(0, os.SEEK_END))
            pickle.dump(batch, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise scratch_error(error) from error

    def __contains__(self, file: str) -> bool:
        return file in self._starts

    def batches(self, file: str) -> Iterator[RawRows]:
        assert self._file is not None
        for start in self._starts[file]:
            with self._lock:
                self._file.seek(start)
                batch = pickle.load(self._file)
            yield batch

    def close(self) -> None:
        """It is then empty, and can be filled again."""
        if self._file is not None:
            with suppress(OSError):  # closing tries once more to write what a full disk refused
                self._file.close()
        self._file, self._starts = None, {}
