"""The values of a variable, gathered over chunks of rows in bounded memory."""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Array

_MOST_VALUES = 1_000_000


@dataclass(frozen=True)
class Distribution:
    """Exact up to a million distinct values. Past that, neighbours merge, but the two ends stay."""

    values: Array
    counts: Array

    @classmethod
    def of(cls, values: Array) -> "Distribution":
        return cls(*np.unique(values[np.isfinite(values)], return_counts=True))

    def __add__(self, other: "Distribution") -> "Distribution":
        values, at = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)
        counts = np.bincount(at, np.concatenate([self.counts, other.counts]), len(values))
        if len(values) <= _MOST_VALUES:
            return Distribution(values, counts)
        # Runs of equal weight, so that no part of the range grows coarser with each merger.
        runs = np.cumsum(counts) * (_MOST_VALUES / 2 / counts.sum()) // 1
        starts = np.unique(np.r_[0, 1, np.flatnonzero(np.diff(runs)) + 1, len(values) - 1])
        merged = np.add.reduceat(counts, starts)
        return Distribution(np.add.reduceat(values * counts, starts) / merged, merged)

    def quantiles(self, shares: Array) -> Array:
        """Interpolated between neighbouring rows, as R and NumPy do by default."""
        ends = np.cumsum(self.counts)
        ranks = shares * (ends[-1] - 1)
        below, above = (
            self.values[np.searchsorted(ends, rank, "right")] for rank in (ranks // 1, np.ceil(ranks))
        )
        return np.asarray(below + ranks % 1 * (above - below))
