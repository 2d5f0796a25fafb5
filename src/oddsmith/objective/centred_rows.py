"""Least squares in memory as one matrix A and targets B, which take in the intercept and the weights."""

from collections.abc import Sequence

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective.objective import Objective
from oddsmith.objective.row_space import row_gram
from oddsmith.partitions import Batch

MOST_DENSE_ENTRIES = 20_000_000
"""The largest A that is written out."""


class CentredRows:
    """The loss is |A w - B|² / 2. Terms that are not free count as columns of zeros."""

    def __init__(self, objectives: Sequence[Objective]) -> None:
        first, outputs = objectives[0], np.array([each.output for each in objectives])
        self.dataset, self.free, self.has_intercept = first.dataset, first.free[1:], bool(first.free[0])

        def weights_and_targets(batch: Batch) -> list[tuple[Array, Array]]:
            targets = first.family.expected(batch.targets, outputs)
            return [(batch.weights_in(None), targets - (0 if batch.offsets is None else batch.offsets))]

        weights, targets = map(np.concatenate, zip(*self.dataset.total(weights_and_targets), strict=True))
        shares = weights / weights.sum() * self.has_intercept
        self.roots, self.target_means = np.sqrt(weights)[:, None], shares @ targets
        self.means = self._plain_t_times(shares[:, None])[:, 0]
        self.targets = self.roots * (targets - self.target_means)

    def thetas(self, coef: Array) -> list[Array]:
        """For each output, its column of `coef` below the best intercept."""
        return np.hsplit(np.vstack([self.target_means - self.means @ coef, coef]), coef.shape[1])

    def times(self, coef: Array) -> Array:
        scores = np.vstack(self.dataset.total(lambda batch: [batch.block.times(coef)]))
        return np.asarray(self.roots * (scores - self.means @ coef))

    def t_times(self, residuals: Array) -> Array:
        weighted = self.roots * residuals
        product = self._plain_t_times(weighted) - self.means[:, None] * weighted.sum(axis=0)
        return np.asarray(product * self.free[:, None])

    def dense(self, scales: Array | float = 1.0) -> Array:
        """A, with each column multiplied by its scale."""
        matrix, factors = np.empty((len(self.roots), len(self.means))), self.free * scales

        def fill(batch: Batch) -> int:
            own = np.subtract(batch.block.dense(), self.means, out=matrix[batch.span])
            if batch.weights is not None:
                own *= self.roots[batch.span]
            if (factors != 1).any():
                own *= factors
            return 0

        self.dataset.total(fill)
        return matrix

    def kernel(self, matrix: Array) -> Array:
        """A A'. Centring takes one direction from the rows, in which B has no part, so that is filled in."""
        kernel = row_gram(matrix)
        if self.has_intercept:
            kernel += kernel.trace() / len(kernel) / np.square(self.roots).sum() * self.roots * self.roots.T
        return kernel

    def _plain_t_times(self, residuals: Array) -> Array:
        return self.dataset.total(lambda batch: batch.block.t_times(residuals[batch.span]))
