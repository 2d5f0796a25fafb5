"""(z - y)² / 2."""

import numpy as np

from oddsmith.arrays import Array, namespace
from oddsmith.families.family import Loss


class SquaredLoss(Loss):
    """Output k is the model of column k of the targets."""

    quadratic = True

    def expected(self, targets: Array, outputs: Array) -> Array:
        chosen: Array = namespace(targets).take(targets.T, outputs, axis=0).T
        return chosen

    def value_and_slope(self, scores: Array, expected: Array) -> tuple[Array, Array]:
        errors = scores - expected
        return 0.5 * errors * errors, errors

    def curvature(self, scores: Array) -> Array:
        return np.ones_like(scores)

    def null_scores(self, totals: Array, output: int) -> Array:
        return np.zeros(1)  # one Newton step solves a quadratic from anywhere
