"""Running sums of a table's numbers, and whether a row's numbers are those sums, as people round them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.columns.cells import Flags
from oddsmith.columns.times import Floats
from oddsmith.readers.batch import RawRows

FEW = 15
"""Below this count of rows, or size of a whole number, sums and means agree by chance."""
DWARFING = 3
"""A total is at least so many times the largest of many rows."""
_MOST_DECIMALS, _FULL_PRECISION = 7, 1e-13
_ROWS_SHOWING_DECIMALS = 1_000
_POSITIVE_PER_NEGATIVE = 10  # in a column of amounts, some of which may be refunds


@dataclass(frozen=True)
class Totals:
    """The sum and the count of each column's numbers, for one run of rows or for each of several."""

    sums: Floats
    counts: Floats

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(self.sums + other.sums, self.counts + other.counts)

    def __sub__(self, other: "Totals") -> "Totals":
        return Totals(self.sums - other.sums, self.counts - other.counts)

    def __getitem__(self, runs: NDArray[np.intp] | int) -> "Totals":
        return Totals(self.sums[runs], self.counts[runs])

    @classmethod
    def of(cls, values: Floats) -> "Totals":
        return cls(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0, dtype=float))

    @classmethod
    def above(cls, values: Floats, is_counted: Flags) -> "Totals":
        """For each row, and for the end, those of the rows above it."""
        sums, counts = np.zeros((2, values.shape[1], len(values) + 1)).transpose(0, 2, 1)
        np.cumsum(np.where(is_counted, values, 0), axis=0, out=sums[1:])
        np.cumsum(is_counted, axis=0, out=counts[1:])
        return cls(sums, counts)

    def is_sum(self, values: Floats) -> Flags:
        # A spreadsheet adds the exact numbers, but saves them rounded.
        return shows(values, self.sums, roundings=self.counts)

    def is_sum_or_mean(self, values: Floats) -> Flags:
        means = self.sums / np.maximum(self.counts, 1)
        return (self.is_sum(values) | shows(values, means)) & (self.counts > 1)

    def proves(self, explained: Flags, values: Floats) -> Flags:
        """For each row, whether most of its numbers are explained, and not all as easily as by chance."""
        is_telling = (self.counts >= FEW) | (np.abs(values) >= FEW) | (decimals(values) > 0)
        is_most = 2 * explained.sum(axis=-1) > (~np.isnan(values)).sum(axis=-1)
        return np.asarray(is_most & (explained & is_telling).any(axis=-1))


NO_ROWS = Totals(np.zeros(1), np.zeros(1))


class NumberColumns:
    """Some number columns of a batch. Most batches need only their sums, so the matrix is made on demand."""

    def __init__(self, batch: RawRows, names: list[str]) -> None:
        self._columns = [numbers_of(batch, name) for name in names]

    @cached_property
    def matrix(self) -> Floats:
        return self.rows(slice(None))

    def rows(self, rows: slice) -> Floats:
        return np.array([column[rows].to_numpy() for column in self._columns], float).T

    @property
    def totals(self) -> Totals:
        return Totals(self._of_each(pl.Series.sum), self._of_each(pl.Series.count))

    @property
    def largest(self) -> Floats:
        return self._of_each(pl.Series.max)

    def _of_each(self, statistic: Callable[[pl.Series], Any]) -> Floats:
        return np.array([statistic(column) or 0 for column in self._columns], float)


def numbers_of(batch: RawRows, name: str, rows: slice = slice(None)) -> pl.Series:
    """The finite numbers and else null, with the decimal mark under which more of the cells can be read."""
    if name in batch.codes:
        point, comma = (reading[batch.codes[name][rows]] for reading in batch.words.numbers)
        values = comma if np.isnan(comma).sum() < np.isnan(point).sum() else point
        return pl.Series(np.where(np.isinf(values), np.nan, values), nan_to_null=True)
    column = batch.parsed[name][rows].cast(pl.Float64, strict=False)
    return column if isfinite(column.sum()) else column.set(~column.is_finite().fill_null(False), None)


def decimals(values: Floats) -> NDArray[np.intp]:
    """How many each number was written with, up to a limit that stands for full precision."""
    error = _FULL_PRECISION * np.abs(values)
    return np.asarray(sum(np.abs(np.round(values, n) - values) > error for n in range(_MOST_DECIMALS)))


def shows(written: Floats, exact: Floats, roundings: Floats | int = 1) -> Flags:
    """Whether each number is the exact one, rounded."""
    places, size = decimals(written), np.abs(written)
    slack = 0.51 * 10.0**-places * np.sqrt(np.maximum(roundings, 1))
    # Zeros, small whole numbers and tiny fractions would agree too easily.
    slack = np.minimum(slack, size * np.select([places == 0, places == _MOST_DECIMALS], [1e-2, 1e-5], 0.5))
    return np.asarray((np.abs(written - exact) <= slack + 1e-9 * size) & (written != 0))


def largest_size(data: Floats) -> Floats:
    return np.asarray(np.nanmax(np.abs(data), axis=0, initial=0))


def holds_amounts(data: Floats) -> Flags:
    """For each column. In the others, numbers of both signs often sum to an ordinary size."""
    return np.asarray(_POSITIVE_PER_NEGATIVE * np.sum(data < 0, axis=0) < np.sum(data > 0, axis=0))


def is_unlike(values: Floats, data: Floats, times: Floats | int = 1) -> Flags:
    """Which values are so many times larger, or have more decimals, than any of the data in their column."""
    usual_decimals = decimals(data[:_ROWS_SHOWING_DECIMALS]).max(axis=0, initial=1)
    return np.asarray((np.abs(values) > times * largest_size(data)) | (decimals(values) > usual_decimals))
