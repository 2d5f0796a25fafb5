"""Running sums of a table's numbers, and whether a row's numbers are those sums, as people round them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.columns.times import Floats
from oddsmith.readers.batch import RawRows

Mask = NDArray[np.bool_]

FEW = 15  # rows, or a whole number, below which sums and means agree by chance


@dataclass
class ColumnTotals:
    """The sum and the count of each column's numbers."""

    sums: Floats
    counts: Floats

    def __add__(self, other: "ColumnTotals") -> "ColumnTotals":
        return ColumnTotals(self.sums + other.sums, self.counts + other.counts)

    def __sub__(self, other: "ColumnTotals") -> "ColumnTotals":
        return ColumnTotals(self.sums - other.sums, self.counts - other.counts)

    def __getitem__(self, rows: NDArray[np.intp] | int) -> "ColumnTotals":
        return ColumnTotals(self.sums[rows], self.counts[rows])

    @classmethod
    def of(cls, values: Floats) -> "ColumnTotals":
        return cls(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0, dtype=float))

    def explains(self, values: Floats) -> Mask:
        """Which values are the sum or the mean."""
        means = self.sums / np.maximum(self.counts, 1)
        return (shows(values, self.sums) | shows(values, means)) & (self.counts > 1)


def numbers_of(batch: RawRows, name: str, rows: slice = slice(None)) -> Floats:
    """With the decimal mark under which more of the column can be read."""
    if name in batch.parsed:
        column = batch.parsed[name][rows]
        return column.cast(pl.Float64, strict=False).to_numpy()
    point, comma = (reading[batch.codes[name][rows]] for reading in batch.words.numbers)
    values = comma if np.isnan(comma).sum() < np.isnan(point).sum() else point
    return np.where(np.isinf(values), np.nan, values)


def column_tally(batch: RawRows, name: str) -> tuple[float, float]:
    if name in batch.parsed:
        column = batch.parsed[name]
        if column.dtype.is_numeric() and np.isfinite(total := float(column.sum())):
            return total, column.count()
    values = numbers_of(batch, name)
    return float(values[is_finite := np.isfinite(values)].sum()), int(is_finite.sum())


def decimals(values: Floats) -> NDArray[np.intp]:
    """How many each number was written with, up to 7."""
    return np.asarray(sum(np.abs(np.round(values, places) - values) > 1e-9 for places in range(7)))


def shows(written: Floats, exact: Floats) -> Mask:
    """Whether each number is the exact one, rounded. Small whole numbers and zeros would agree too easily."""
    places = decimals(written)
    slack = np.where(places > 0, 0.51 * 10.0**-places, np.minimum(0.51, np.abs(written) / 100))
    return np.asarray((np.abs(written - exact) <= slack + 1e-9 * np.abs(exact)) & (written != 0))


def is_unlike(values: Floats, data: Floats) -> Mask:
    """Which values are larger, or have more decimals, than any of the data in their column."""
    is_larger = np.abs(values) > np.nanmax(np.abs(data), axis=0, initial=0)
    is_finer = decimals(values) > np.maximum(decimals(data[:1_000]).max(axis=0, initial=0), 1)
    return np.asarray(is_larger | is_finer)


def proves(explained: Mask, values: Floats, data: ColumnTotals) -> Mask:
    """For each row, whether most of its numbers are explained, and not all as easily as by chance."""
    is_telling = (data.counts >= FEW) | (np.abs(values) >= FEW) | (decimals(values) > 0)
    is_most = 2 * explained.sum(axis=-1) > (~np.isnan(values)).sum(axis=-1)
    return np.asarray(is_most & (explained & is_telling).any(axis=-1))
