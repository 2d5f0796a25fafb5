"""What every loss provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from oddsmith.arrays import Array


class Loss(ABC):
    """The defaults suit a loss with one score per row.

    A row's Hessian in its scores is Σ weight · c c', over the `contrasts` c and their
    `contrast_weights`. No weight is negative, so each part is a plain weighted Gram matrix.
    """

    width = 1
    """Scores per row."""
    quadratic = False
    """Whether the curvature is the same everywhere."""
    largest_curvature = 1.0
    contrasts: Array = np.ones((1, 1))
    basis: Array = np.ones((1, 1))
    """Orthonormal columns that span the changes of score to which the loss responds."""

    @abstractmethod
    def expected(self, targets: Array, outputs: Array) -> Array:
        """What the scores should predict, with `width` columns for each of `outputs`."""

    @abstractmethod
    def value_and_slope(self, scores: Array, expected: Array) -> tuple[Array, Array]:
        """Each row's loss (a column per model) and its derivative in each score."""

    @abstractmethod
    def curvature(self, scores: Array) -> Array:
        """The state from which the methods below get second derivatives; shaped like `scores`."""

    @abstractmethod
    def null_scores(self, totals: Array, output: int) -> Array:
        """The best constant scores, given each class's total weight."""

    def diagonal(self, curvature: Array) -> Array:
        """The second derivative in each score."""
        return curvature

    def bend(self, curvature: Array, change: Array) -> Array:
        """Each row's Hessian times a change in its scores."""
        bent: Array = curvature * change
        return bent

    def contrast_weights(self, curvature: Array) -> Iterator[Array]:
        yield curvature[:, 0]

    def contrast_sides(self, targets: Array, output: int) -> Iterator[Array]:
        """For each contrast, +1 on rows whose loss falls for ever along it, -1 against it, else 0."""
        yield np.zeros(len(targets))
