"""The values of a variable, gathered over chunks of rows in bounded memory."""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Array

_MOST_VALUES = 1_000_000


@dataclass(frozen=True)
class Distribution:
    """Exact up to a million distinct values. Past that, neighbours merge, but the two ends stay."""

    values: Array
    """Distinct, and rising."""
    counts: Array

    @classmethod
    def of(cls, cells: Array, weights: Array | None = None) -> "Distribution":
        """Of the finite cells. Each counts once, or for its weight."""
        is_finite = np.isfinite(cells)
        if weights is None or (weights == 1).all():  # which is several times quicker
            return cls(*np.unique(cells[is_finite], return_counts=True))
        values, codes = np.unique(cells[is_finite], return_inverse=True)
        return cls(values, np.bincount(codes, weights[is_finite]))

    def __add__(self, other: "Distribution") -> "Distribution":
        both = Distribution.of(np.append(self.values, other.values), np.append(self.counts, other.counts))
        values, counts = both.values, both.counts
        if len(values) <= _MOST_VALUES:
            return both
        # Runs of equal weight, so that no part of the range grows coarser with each merger.
        runs = np.cumsum(counts) * (_MOST_VALUES / 2 / counts.sum()) // 1
        starts = np.unique(np.r_[0, 1, np.flatnonzero(np.diff(runs)) + 1, len(values) - 1])
        merged = np.add.reduceat(counts, starts)
        return Distribution(np.add.reduceat(values * counts, starts) / merged, merged)

    def quantiles(self, shares: Array) -> Array:
        """Interpolated between neighbouring rows, as R and NumPy do by default."""
        ends = np.cumsum(self.counts)
        ranks = shares * (ends[-1] - 1)
        below, above = self.values[np.searchsorted(ends, [np.floor(ranks), np.ceil(ranks)], "right")]
        return np.asarray(below + ranks % 1 * (above - below))
