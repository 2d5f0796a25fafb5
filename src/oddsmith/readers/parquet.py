"""Parquet, a slice of rows at a time. Its columns already have types."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import polars as pl

from oddsmith.columns.names import quoted
from oddsmith.errors import InputError
from oddsmith.printable import printable
from oddsmith.readers.batch import RawRows, Span, spellings
from oddsmith.readers.options import Request
from oddsmith.readers.sources import InputFile

_MOST_READS = 20
_BATCHES_PER_READ = 8
_FOOTER_BYTES_PER_CHUNK = 200  # on the high side, so that row groups are taken for large ones


class ParquetFile:
    separator: str | None = None
    has_header = True
    padding: frozenset[str] = frozenset()

    def __init__(self, source: InputFile, request: Request) -> None:
        self.source, self.request = source, request
        self.notes: list[str] = []
        with self._reading():
            content = source.path_or_bytes()
            self._scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
            stored = self._scan.collect_schema().names()
            index = _pandas_index(pl.read_parquet_metadata(content))
            self.height: int = self._scan.select(pl.len()).collect().item()
        # pandas shows its index first but stores it last, where it would pass for the target.
        self._order = sorted(range(len(stored)), key=lambda at: stored[at] not in index)
        self.names = [stored[at] for at in self._order]

    @cached_property
    def has_huge_groups(self) -> bool:
        """Polars does not tell the number of row groups, but the footer grows with it."""
        with self.source.open() as stream:
            stream.seek(-8, os.SEEK_END)
            footer_bytes = int.from_bytes(stream.read(4), "little")
        groups = max(1, footer_bytes // (_FOOTER_BYTES_PER_CHUNK * max(len(self.names), 1)))
        return 8 * self.height * len(self.names) / groups > 16 * self.request.batch_bytes

    def batches(self, wanted: set[str]) -> Iterator[RawRows]:
        positions = [at for at, name in enumerate(self.names) if name in wanted]
        sample = self._slice(positions, 0, 100)
        text_bytes = sum(c.estimated_size() for c in sample.get_columns() if c.dtype == pl.String)
        step = max(1, int(2 * self.request.batch_bytes / max(8 * sample.width + text_bytes / 100, 8)))
        # Each read decodes its row group from the start, so a huge one is read in few, long slices.
        long_step = step * (_BATCHES_PER_READ if self.has_huge_groups else 1)
        for first in range(0, self.height, long_step):
            for at, rows in enumerate(self._slice(positions, first, long_step).iter_slices(step)):
                yield self._batch(rows, first + at * step)

    def _slice(self, positions: list[int], start: int, height: int) -> pl.DataFrame:
        # Polars maps all of a row group's column to read any of it, and a group can be the whole file.
        at_once = max(1, len(positions) // (_MOST_READS if self.has_huge_groups else 1))
        columns: list[pl.Series] = []
        with self._reading():
            for first in range(0, len(positions), at_once):
                chosen = self._scan.select(
                    pl.nth([self._order[at] for at in positions[first : first + at_once]])
                )
                columns += chosen.slice(start, height).collect().get_columns()
        return pl.DataFrame([c.alias(self.names[at]) for at, c in zip(positions, columns, strict=True)])

    def _batch(self, frame: pl.DataFrame, start: int) -> RawRows:
        types, verbatim = self.request.types, self.request.verbatim
        declared = set(self.request.options.categorical) | self.request.spelled
        declared.update(name for name, known in (types or {}).items() if known.kind == "text")
        text = spellings()
        columns = [
            self._plain(column, column.name in declared, text)
            for column in frame.get_columns()
            if types is None or column.name in types
        ]
        batch = RawRows.of(pl.DataFrame(columns), Span(self.source.name, start, frame.height))
        batch.stored = {name: frame[name] for name in verbatim}
        return batch

    def _plain(self, column: pl.Series, as_text: bool, text: pl.Categorical) -> pl.Series:
        """As numbers, booleans, times or text."""
        dtype = column.dtype
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise InputError(
                f"{self.source.name}: column {quoted(column.name)} holds {dtype.base_type()} values, which "
                "cannot be features. Leave it out with --drop."
            )
        if dtype == pl.Null:
            return column.cast(pl.Float64)
        if as_text and dtype.is_float():
            # Whole numbers become floats when a column has gaps, and are still the same levels.
            return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0").cast(text)
        if dtype == pl.Duration:
            column = column.dt.total_microseconds() / 86_400e6
        if as_text or dtype.base_type() in (pl.String, pl.Categorical, pl.Enum):
            return column.cast(pl.String).cast(text)
        return column.cast(pl.Float64) if dtype.is_decimal() or dtype.is_float() else column

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            self.source.check_unchanged()
            reason = printable(str(error).partition("\n")[0][:120])
            raise InputError(
                f"{self.source.name} is a truncated or damaged Parquet file ({reason}). Write it again."
            ) from error


def _pandas_index(metadata: dict[str, str]) -> list[Any]:
    try:
        return list(json.loads(metadata["pandas"])["index_columns"])
    except (KeyError, TypeError, ValueError):
        return []
