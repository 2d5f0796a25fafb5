"""-log of the softmax probability of the right class."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from oddsmith.arrays import Array, beside, namespace
from oddsmith.families.family import Family, deviance_of_counts


def softmax(scores: Array) -> Array:
    xp = namespace(scores)
    odds: Array = xp.exp(scores - xp.max(scores, axis=1, keepdims=True))
    odds /= xp.sum(odds, axis=1, keepdims=True)
    return odds


def log_softmax(scores: Array) -> Array:
    xp = namespace(scores)
    below_best = scores - xp.max(scores, axis=1, keepdims=True)
    logs: Array = below_best - xp.log(xp.sum(xp.exp(below_best), axis=1, keepdims=True))
    return logs


class Multinomial(Family):
    """The curvature state is the probabilities p, and a row's Hessian is diag(p) - p p'."""

    kind = "multinomial"
    title = "Multinomial logistic regression"
    base_scores = 1
    dual_sweep = "softmax_sweep"
    largest_curvature = 0.5

    def __init__(self, n_classes: int) -> None:
        self.width = n_classes

    @cached_property
    def basis(self) -> Array:  # type: ignore[override]
        """Adding one number to all of a row's scores changes nothing, so steps sum to zero."""
        return np.linalg.qr(np.eye(self.width)[:, 1:] - 1 / self.width)[0]

    @classmethod
    def of(cls, n_classes: int) -> Self:
        return cls(n_classes)

    @cached_property
    def contrasts(self) -> Array:  # type: ignore[override]
        first, second = np.triu_indices(self.width, 1)
        differences: Array = np.eye(self.width)[first] - np.eye(self.width)[second]
        return differences

    def expected(self, targets: Array, outputs: Array) -> Array:
        # Every model has the same targets, so one copy serves them all.
        indicators: Array = (beside(np.arange(self.width), targets)[:, None] == targets).T
        return indicators

    def value_and_gradient(self, scores: Array, expected: Array) -> tuple[Array, Array]:
        xp = namespace(scores)
        rows = scores.shape[0]
        by_model = xp.reshape(scores.T, (-1, self.width, rows))
        is_right = xp.astype(expected.T, scores.dtype)
        below_best = by_model - xp.max(by_model, axis=1, keepdims=True)
        right = xp.sum(below_best * is_right, axis=1, keepdims=True)
        # The wrong classes' odds are summed alone, so that a tiny loss keeps its digits.
        gradients = xp.exp(below_best)
        gradients *= 1.0 - is_right
        wrong = xp.sum(gradients, axis=1, keepdims=True)
        excess = wrong + xp.expm1(right)
        gradients -= is_right * wrong
        gradients *= 1.0 / (1.0 + excess)
        return (xp.log1p(excess) - right)[:, 0, :].T, xp.reshape(gradients, (-1, rows)).T

    def curvature(self, scores: Array, targets: Array) -> Array:
        return softmax(scores)

    def null_scores(self, totals: Array, output: int) -> Array:
        logs: Array = np.log(totals)
        return np.asarray(logs - logs.mean())

    def diagonal(self, curvature: Array) -> Array:
        return np.asarray(curvature * (1 - curvature))

    def hessian_times(self, curvature: Array, change: Array) -> Array:
        product: Array = curvature * change
        product -= curvature * product.sum(axis=1, keepdims=True)
        return product

    def curvature_drift(self, curvature: Array, change: Array) -> Array:
        return np.asarray(np.ptp(change, axis=1))

    def is_curved(self, curvature: Array) -> Array:
        return np.asarray(np.count_nonzero(curvature, axis=1) > 1)

    def contrast_weights(self, curvature: Array) -> Iterator[Array]:
        for first, second in combinations(range(self.width), 2):
            yield curvature[:, first] * curvature[:, second]

    def contrast_sides(self, targets: Array, output: int) -> Iterator[Array]:
        for first, second in combinations(range(self.width), 2):
            yield (targets == first).astype(float) - (targets == second)

    def null_deviances(self, totals: Array, intercept: bool) -> Array:
        return deviance_of_counts(totals[None], intercept)

    def probabilities(self, scores: Array) -> Array:
        return softmax(scores)

    def log_probabilities(self, scores: Array) -> Array:
        return log_softmax(scores)

    def response(self, scores: Array) -> tuple[Array, Array]:
        probabilities = softmax(scores)
        return probabilities, probabilities[:, :, None] * (np.eye(self.width) - probabilities[:, None, :])

    def response_hessian_times(self, response: Array, derivative: Array, change: Array) -> Array:
        # Class k's probability moves at p_k (s_k - Σ p_j s_j).
        excess = change - (response * change).sum(axis=1, keepdims=True)
        moves = response * excess
        return np.asarray(derivative * excess[:, :, None] - response[:, :, None] * moves[:, None, :])
