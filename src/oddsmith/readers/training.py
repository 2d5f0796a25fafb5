"""A training table in one or more files: held in memory, or streamed as often as a fit needs it."""

import gzip
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

from oddsmith.columns.schema import Schema
from oddsmith.readers.batch import RawRows
from oddsmith.readers.converter import Converter, TypedRows, joined
from oddsmith.readers.formats import LIBSVM, PARQUET, TEXT
from oddsmith.readers.options import Request
from oddsmith.readers.parquet import open_parquet
from oddsmith.readers.sources import InputFile
from oddsmith.readers.spool import Spool
from oddsmith.readers.survey import FileEvidence, gather, learn_schema
from oddsmith.readers.table_file import TableFile

_SPARE_ROOM = 10
_MOST_BYTES_PER_STORED = 20  # of a workbook, which is compressed inside


@dataclass(frozen=True)
class ResidentTable:
    schema: Schema
    _batches: list[RawRows]

    def take(self, columns: Sequence[str]) -> TypedRows:
        """All the rows, once: each batch is let go as soon as it is converted."""
        converter, pieces = Converter.for_training(self.schema), []
        while self._batches:
            pieces.append(converter.convert(self._batches.pop(0), columns))
        return joined(pieces)


def read_table(files: list[InputFile], request: Request) -> ResidentTable:
    batches: list[RawRows] = []

    def gather_all(job: Request) -> Iterator[FileEvidence]:
        batches.clear()
        return (gather(file, job, batches.append) for file in files)

    return ResidentTable(learn_schema(gather_all, request)[0], batches)


@dataclass(frozen=True)
class StreamedTable:
    schema: Schema
    _request: Request
    _files: list[InputFile]
    _spool: Spool

    def pieces(self, columns: Sequence[str]) -> Iterator[TypedRows]:
        """One pass over the rows, in order, in pieces of bounded size."""
        converter = Converter.for_training(self.schema)
        for file in self._files:
            file.check_unchanged()
            if file.name in self._spool:
                batches = self._spool.batches(file.name)
            else:
                batches = TableFile(file, self._request).batches(columns)
            yield from (converter.convert(batch, columns) for batch in batches)


@contextmanager
def stream_table(
    files: list[InputFile], request: Request, on_rows: Callable[[int], None] = lambda _: None
) -> Iterator[StreamedTable]:
    """The rows are all read once first, and `on_rows` is told how far that has come."""
    rows = 0

    def keep(is_spooled: bool, batch: RawRows) -> None:
        nonlocal rows
        rows += batch.span.height
        on_rows(rows)
        if is_spooled:
            spool.append(batch)

    def gather_all(job: Request) -> Iterator[FileEvidence]:
        nonlocal rows
        rows = 0
        spool.close()
        for file in files:
            yield gather(file, job, partial(keep, file.name not in spool and _is_worth_spooling(file)))

    with closing(Spool()) as spool:
        yield StreamedTable(*learn_schema(gather_all, request), files, spool)


def _is_worth_spooling(file: InputFile) -> bool:
    """Parquet is only a few times slower to read again, which is not worth a crowded disk."""
    if file.format != PARQUET:
        return True
    return _SPARE_ROOM * _estimate(file) < shutil.disk_usage(tempfile.gettempdir()).free


def estimate_bytes(files: list[InputFile]) -> int:
    """Roughly what `read_table` would hold, at eight bytes a cell, from sizes and first lines alone."""
    return sum(map(_estimate, files))


def _estimate(file: InputFile) -> int:
    if file.format == PARQUET:
        parquet = open_parquet(file, Request())
        return 8 * parquet.height * len(parquet.names)
    size, start = file.size, file.start
    if file.is_compressed:
        size = size * len(start) // len(gzip.compress(start, 6))
    if file.format not in (TEXT, LIBSVM):
        return _MOST_BYTES_PER_STORED * size
    cells = max(start.count(separator) for separator in b",;\t| ") + start.count(b"\n")
    return int(size * max(8 * cells / max(len(start), 1), 1))
