"""(z - y)² / 2."""

from collections.abc import Sequence
from math import log

import numpy as np

from oddsmith.arrays import Array, namespace
from oddsmith.families.family import Family


class Gaussian(Family):
    """Output k is the model of column k of the targets."""

    kind = "linear"
    title = "Linear regression"
    loss_name = "squared error"
    has_classes = False
    has_odds = False
    has_dispersion = True
    quadratic = True

    def outputs(self, n_classes: int, n_targets: int) -> Sequence[int]:
        return range(n_targets)

    def expected(self, targets: Array, outputs: Array) -> Array:
        chosen: Array = namespace(targets).take(targets.T, outputs, axis=0).T
        return chosen

    def value_and_gradient(self, scores: Array, expected: Array) -> tuple[Array, Array]:
        errors = scores - expected
        return 0.5 * errors * errors, errors

    def curvature(self, scores: Array, targets: Array) -> Array:
        return np.ones_like(scores)

    def null_scores(self, totals: Array, output: int) -> Array:
        return np.zeros(1)  # one Newton step solves a quadratic from anywhere

    def row_losses(self, scores: Array, targets: Array) -> Array:
        return np.asarray(np.square(scores - targets).mean(axis=1))

    def log_likelihood_gain(self, before: float, after: float, cases: float) -> float:
        return cases / 2 * log((before + 1e-300) / (after + 1e-300))

    def response(self, scores: Array) -> tuple[Array, Array]:
        return scores, np.ones((len(scores), 1, 1))

    def response_hessian_times(self, response: Array, derivative: Array, change: Array) -> Array:
        return np.zeros_like(derivative)
