"""A sample of distinct values with their full counts, the same however the rows are cut or ordered."""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Array
from oddsmith.hashing import hashed

TAG_BITS = np.uint64(12)
"""Values that differ only in this many low bits are kept or dropped together."""


@dataclass(frozen=True)
class DistinctSample:
    """The `size` values of lowest hash: the bottom-k sketch of Cohen and Kaplan (2007)."""

    values: Array
    """Of 64 bits each, sorted."""
    counts: Array
    size: int

    @classmethod
    def of(cls, values: Array, size: int) -> "DistinctSample":
        return cls(*np.unique(values, return_counts=True), size)._bounded()

    def __add__(self, other: "DistinctSample") -> "DistinctSample":
        values, places = np.unique(np.append(self.values, other.values), return_inverse=True)
        counts = np.bincount(places, np.append(self.counts, other.counts), len(values)).astype(np.int64)
        return DistinctSample(values, counts, self.size)._bounded()

    def _bounded(self) -> "DistinctSample":
        if len(self.values) <= self.size:
            return self
        ranks = hashed(self.values.view(np.uint64) >> TAG_BITS, 0)
        kept = ranks <= np.partition(ranks, self.size - 1)[self.size - 1]
        return DistinctSample(self.values[kept], self.counts[kept], self.size)
