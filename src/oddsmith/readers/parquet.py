"""Parquet, a slice of rows at a time."""

import base64
import io
import os
from collections.abc import Iterator
from functools import cached_property, partial

import polars as pl

from oddsmith.readers.options import Request
from oddsmith.readers.sources import InputFile
from oddsmith.readers.typed import Orders, TypedFile, allow_fixed_zones, dictionary_orders, pandas_record

_MOST_READS = 20
_BATCHES_PER_READ = 8
_FOOTER_BYTES_PER_CHUNK = 200  # on the high side, so that row groups are taken for large ones


class ParquetFile(TypedFile):
    def __init__(self, source: InputFile, request: Request) -> None:
        self.source, self._content = source, source.path_or_bytes()
        with self.source.reading():
            metadata = pl.read_parquet_metadata(self._content)
            allow_fixed_zones(base64.b64decode(metadata.get("ARROW:schema", "")))
            self._scan = _scan(self._content)
            self._positions = {name: at for at, name in enumerate(self._scan.collect_schema())}
            self.height: int = self._scan.select(pl.len()).collect().item()
        index, self._categorical = pandas_record(metadata.get("pandas"))
        super().__init__(source, request, list(self._positions), index)

    @cached_property
    def has_huge_groups(self) -> bool:
        """Polars does not tell the number of row groups, but the footer grows with it."""
        with self.source.open() as stream:
            stream.seek(-8, os.SEEK_END)
            footer_bytes = int.from_bytes(stream.read(4), "little")
        groups = max(1, footer_bytes // (_FOOTER_BYTES_PER_CHUNK * max(len(self.names), 1)))
        return 8 * self.height * len(self.names) / groups > 16 * self.request.batch_bytes

    def frames(self, stored: list[str]) -> Iterator[pl.DataFrame]:
        if self.height and (categorical := [name for name in stored if name in self._categorical]):
            self.orders = self._orders(categorical)
        sample = self._slice(stored, 0, 100)
        text_bytes = sum(c.estimated_size() for c in sample.get_columns() if c.dtype == pl.String)
        step = max(1, int(2 * self.request.batch_bytes / max(8 * sample.width + text_bytes / 100, 8)))
        # Each read decodes its row group from the start, so a huge one is read in few, long slices.
        long_step = step * (_BATCHES_PER_READ if self.has_huge_groups else 1)
        for first in range(0, self.height, long_step):
            yield from self._slice(stored, first, long_step).iter_slices(step)

    def _slice(self, stored: list[str], start: int, height: int) -> pl.DataFrame:
        # Polars maps all of a row group's column to read any of it, and a group can be the whole file.
        at_once = max(1, len(stored) // (_MOST_READS if self.has_huge_groups else 1))
        columns: list[pl.Series] = []
        with self.source.reading():
            for first in range(0, len(stored), at_once):
                chosen = pl.nth([self._positions[name] for name in stored[first : first + at_once]])
                columns += self._scan.select(chosen).slice(start, height).collect().get_columns()
        return pl.DataFrame(columns)

    def _orders(self, categorical: list[str]) -> Orders:
        from pyarrow import parquet

        content = self._content
        with (
            self.source.reading(),
            parquet.ParquetFile(content if isinstance(content, str) else io.BytesIO(content)) as file,
        ):
            return dictionary_orders(file.read_row_group(0, categorical))


def _scan(content: str | bytes) -> pl.LazyFrame:
    """Spark's INT96 times are read as nanoseconds by default, which reach only from 1677 to 2262."""
    scan = partial(pl.scan_parquet, content, glob=False, hive_partitioning=False)
    schema = (as_stored := scan()).collect_schema()
    coarser = {name: pl.Datetime("us") for name, dtype in schema.items() if dtype == pl.Datetime("ns", None)}
    if not coarser:
        return as_stored
    return scan(schema=schema | coarser, cast_options=pl.ScanCastOptions(datetime_cast="nanosecond-downcast"))
