"""From the raw rows of files to typed ones, once their Columns are known."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from math import isfinite

import numpy as np
import polars as pl

from oddsmith.columns.advice import Site
from oddsmith.columns.coded import Coded, Spelled
from oddsmith.columns.column import Column
from oddsmith.columns.conversion import read
from oddsmith.columns.schema import Schema
from oddsmith.notes import Note
from oddsmith.readers.batch import RawRows, RowSpan

_MOST_NOTES = 100


@dataclass(frozen=True)
class TypedRows:
    """Text is an Enum in `frame`. `verbatim` has the columns that were asked for as they were typed."""

    frame: pl.DataFrame
    verbatim: pl.DataFrame
    spans: list[RowSpan]


@dataclass
class Converter:
    """In training every level is known, and whole numbers become integers."""

    types: Mapping[str, Column]
    training: bool = False
    whole: Collection[str] = frozenset()
    notes: dict[Note, None] = field(default_factory=dict)
    _enums: dict[str, pl.Enum] = field(default_factory=dict)

    @classmethod
    def for_training(cls, schema: Schema) -> "Converter":
        return cls(schema.types, True, {name for name, summary in schema.summaries.items() if summary.whole})

    def convert(self, batch: RawRows, columns: Iterable[str], verbatim: Iterable[str] = ()) -> TypedRows:
        converted = [self._column(batch, name).alias(name) for name in columns]
        kept = {
            name: batch.stored[name] if batch.stored else batch.text(name).replace("", None)
            for name in verbatim
        }
        return TypedRows(
            pl.DataFrame(converted or None, height=batch.span.height), pl.DataFrame(kept), [batch.span]
        )

    def _column(self, batch: RawRows, name: str) -> pl.Series:
        column, series = self.types[name], batch.parsed.get(name)
        if column.kind == "text" and column.levels is None and name in batch.codes and not column.mapping:
            return _unlisted(column, batch.spelled(name).own())
        if series is None or not (column.takes_numbers_as_given and _is_finite(series)):
            series = self._read(batch, name)
        if column.kind == "text":
            return series
        if column.kind == "boolean":
            return series.cast(pl.Boolean)
        dtype = pl.Int64 if name in self.whole else pl.Float64
        return series if series.dtype == dtype else series.cast(dtype)

    def _read(self, batch: RawRows, name: str) -> pl.Series:
        site = Site(name, batch.span.place, self.training, has_flags=True)
        cells, given = batch.cells(name)
        values = read(self.types[name], cells, site, given)
        if len(self.notes) < _MOST_NOTES:
            self.notes |= dict.fromkeys(site.notes)
        if isinstance(values, Coded):
            return self._levels(name, values)
        if (infinite := np.flatnonzero(np.isinf(values))).size:
            raise site.culprit(infinite[0], values[infinite[0]]).infinite()
        return pl.Series(values, nan_to_null=True)

    def _levels(self, name: str, cells: Coded) -> pl.Series:
        """An Enum of the training levels in training, and otherwise of the batch's own."""
        text, levels = pl.Series(cells.values, dtype=pl.String), self.types[name].levels
        if not self.training or levels is None:
            return _as_enum(text).gather(cells.codes)
        if name not in self._enums:
            self._enums[name] = pl.Enum(levels)
        return text.cast(self._enums[name]).gather(cells.codes)


def joined(pieces: list[TypedRows]) -> TypedRows:
    """As one. Where levels were not listed in advance, each piece has had its own."""
    if len(pieces) == 1:
        return pieces[0]
    columns = zip(*(piece.frame.get_columns() for piece in pieces), strict=True)
    frame = pl.DataFrame([_concatenated(list(parts)) for parts in columns])
    verbatim = pl.concat([piece.verbatim for piece in pieces], how="vertical_relaxed")
    return TypedRows(frame, verbatim, [span for piece in pieces for span in piece.spans])


def _concatenated(parts: list[pl.Series]) -> pl.Series:
    if all(part.dtype == parts[0].dtype for part in parts[1:]):
        return pl.concat(parts, rechunk=False)
    return _as_enum(pl.concat([part.alias("").cast(pl.String) for part in parts])).alias(parts[0].name)


def _is_finite(series: pl.Series) -> bool:
    """Whether it holds numbers, none of them NaN or infinite. One sum shows it."""
    return series.dtype.is_integer() or (series.dtype.is_float() and isfinite(series.sum()))


def _unlisted(column: Column, cells: Spelled) -> pl.Series:
    """Text with too many spellings to choose among is put in lower case."""
    missing = pl.Series(cells.words.missing(column.markers))
    text = cells.words.typed.str.strip_chars() if column.spelling == "exact" else cells.words.keys
    return _as_enum(text.set(missing, None)).gather(cells.codes)


def _as_enum(text: pl.Series) -> pl.Series:
    return text.cast(pl.Enum(text.drop_nulls().unique(maintain_order=True)))
