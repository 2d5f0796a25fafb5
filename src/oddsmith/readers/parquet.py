"""Parquet, a batch of rows at a time, however large its row groups are."""

import io
from collections.abc import Iterator

import polars as pl

from oddsmith.errors import InputError
from oddsmith.readers.loaded import LoadedFile
from oddsmith.readers.options import Request
from oddsmith.readers.sources import InputFile
from oddsmith.readers.typed import TypedFile, declared_orders, frame_of_arrow, index_columns

_BUFFER_BYTES = 1 << 16  # for each column, which would otherwise be read whole
_ROWS_SHOWING_SIZE = 100


class ParquetFile(TypedFile):
    def __init__(self, source: InputFile, request: Request) -> None:
        from pyarrow import parquet

        content = io.BytesIO(source.content()) if source.copy or source.is_compressed else source.path
        with source.reading():
            # As nanoseconds, Spark's INT96 times would reach only from 1677 to 2262.
            self._file = parquet.ParquetFile(
                content, pre_buffer=False, buffer_size=_BUFFER_BYTES, coerce_int96_timestamp_unit="us"
            )
            schema = self._file.schema_arrow
        self.height = self._file.metadata.num_rows
        super().__init__(source, request, schema.names, index_columns(schema))

    def frames(self, stored: list[str]) -> Iterator[pl.DataFrame]:
        from pyarrow import default_memory_pool

        if not self.height:
            return
        with self.source.reading():
            first = next(self._file.iter_batches(_ROWS_SHOWING_SIZE, columns=stored))
            self.orders = declared_orders(first)
            row_bytes = max(first.nbytes // len(first), 8 * len(stored))
            step = max(1, 2 * self.request.batch_bytes // row_bytes)  # twice the text, as nothing is parsed
            yield from map(frame_of_arrow, self._file.iter_batches(step, columns=stored))
        default_memory_pool().release_unused()  # which the fit could not use otherwise


def open_parquet(source: InputFile, request: Request) -> TypedFile:
    """A file that holds one of Polars' own types, such as Int128, is left to Polars, and read whole."""
    try:
        return ParquetFile(source, request)
    except InputError as error:
        if not isinstance(error.__cause__, NotImplementedError):
            raise
    return LoadedFile(source, request)
