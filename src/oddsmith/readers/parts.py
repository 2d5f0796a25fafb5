"""Tables larger than memory, as frames of bounded size that can be read again and again."""

import gzip
import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

import polars as pl

from oddsmith.columns.column import Column
from oddsmith.columns.decisions import Schema
from oddsmith.readers.batch import RawRows
from oddsmith.readers.files import TableFile
from oddsmith.readers.formats import LIBSVM, PARQUET, TEXT
from oddsmith.readers.options import ReadOptions, Request
from oddsmith.readers.parquet import ParquetFile
from oddsmith.readers.reading import (
    TypedRows,
    empty_table,
    known_schema,
    learn_schema,
    make_request,
    piece_of,
    replayed,
)
from oddsmith.readers.schema import Converter, FileEvidence, gather, with_categories
from oddsmith.readers.sources import Input, InputFile, open_sources, scratch_error

# Parsing a batch takes several times its bytes, and the fit needs room of its own.
_BATCHES_IN_MEMORY = 64
_MOST_BYTES_PER_STORED = 20  # of a workbook, which is compressed inside


class Spool:
    """Parsed batches in a scratch file. It has no name, so it goes when the process ends, however it ends."""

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
        for start in self._starts.get(file, ()):
            assert self._file is not None
            with self._lock:
                self._file.seek(start)
                batch = pickle.load(self._file)
            yield batch

    def clear(self) -> None:
        if self._file is not None:
            with suppress(OSError):  # closing tries once more to write what a full disk refused
                self._file.close()
        self._file, self._starts = None, {}

    close = clear


@dataclass
class Parts:
    """One table in one or more files. With training types, `rows` and `notes` grow as it is read."""

    sources: list[InputFile]
    request: Request
    schema: Schema
    _spool: Spool

    @property
    def types(self) -> dict[str, Column]:
        return self.schema.types

    @property
    def notes(self) -> list[str]:
        return self.schema.notes

    @property
    def rows(self) -> int:
        return self.schema.rows

    def frames(self, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        """One pass over the rows, in order. Naming the columns saves the work of reading the others."""
        return (table.frame for table in self.tables(columns))

    def tables(self, columns: Sequence[str] | None = None) -> Iterator[TypedRows]:
        """Like `frames`, with each one's verbatim columns and places. There is always at least one."""
        for piece in self._learnt(columns) if self.request.types is None else self._replayed():
            frame = piece.frame if columns is None else piece.frame[list(columns)]
            yield replace(piece, frame=with_categories(frame))

    def _replayed(self) -> Iterator[TypedRows]:
        self.schema.rows = 0
        for source in self.sources:
            yield from replayed(source, self.request, self.schema)
        if not self.schema.rows:
            yield empty_table(self.request, self.schema)

    def _learnt(self, columns: Sequence[str] | None) -> Iterator[TypedRows]:
        converter = Converter.of(self.schema)
        for source in self.sources:
            source.check_unchanged()
            if source.name not in self._spool:
                batches = TableFile(source, self.request).batches(list(columns or ()))
            else:
                batches = self._spool.batches(source.name)
            for batch in batches:
                yield piece_of(batch, converter, self.request, self.schema, columns)


def _is_slow_to_read(source: InputFile, request: Request) -> bool:
    return source.format != PARQUET or ParquetFile(source, request).has_huge_groups


def batch_bytes(memory_bytes: int | None) -> int:
    """How much of a file to parse at a time."""
    most = Request.batch_bytes
    return most if memory_bytes is None else min(most, max(memory_bytes // _BATCHES_IN_MEMORY, 1 << 14))


@contextmanager
def open_parts(
    paths: Input | Iterable[Input],
    options: ReadOptions | None = None,
    memory_bytes: int | None = None,
    *,
    on_rows: Callable[[int], None] = lambda _: None,
    **wanted: Any,
) -> Iterator[Parts]:
    """Like `read_table`, without holding the rows. Unless `types` is given, they are all read once first.

    `on_rows` is told how far that first reading has come.
    """
    request = make_request(options, **wanted)
    request = replace(request, batch_bytes=batch_bytes(memory_bytes))
    sources = open_sources(paths)
    with closing(Spool()) as spool:

        def gather_all(job: Request) -> Iterator[FileEvidence]:
            rows = 0

            def keep(is_spooled: bool, batch: RawRows) -> None:
                nonlocal rows
                on_rows(rows := rows + batch.span.height)
                if is_spooled:
                    spool.append(batch)

            for source in sources:
                yield gather(
                    source, job, partial(keep, source.name not in spool and _is_slow_to_read(source, job))
                )

        if request.types is None:
            schema, request = learn_schema(gather_all, request, spool)
        else:
            schema = known_schema(sources[0], request)
        yield Parts(sources, request, schema, spool)


def estimate_bytes(paths: Input | Iterable[Input]) -> int:
    """Roughly what `read_table` would hold, at eight bytes a cell, from sizes and first lines alone."""
    return sum(map(_estimate, open_sources(paths)))


def _estimate(source: InputFile) -> int:
    if source.format == PARQUET:
        file = ParquetFile(source, Request())
        return 8 * file.height * len(file.names)
    size = source.size
    if source.is_compressed:
        size = size * len(source.start) // len(gzip.compress(source.start, 6))
    if source.format not in (TEXT, LIBSVM):
        return _MOST_BYTES_PER_STORED * size
    cells = max(source.start.count(separator) for separator in b",;\t| ") + source.start.count(b"\n")
    return int(size * max(8 * cells / max(len(source.start), 1), 1))
