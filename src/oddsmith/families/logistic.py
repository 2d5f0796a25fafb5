"""-y log g(z) - (1 - y) log(1 - g(z)), with g the sigmoid."""

from collections.abc import Iterator

import numpy as np

from oddsmith.arrays import Array, largest, namespace
from oddsmith.families.family import Family, deviance_of_counts

# Past this margin the loss is a straight line to every digit, and its exponential soon overflows.
_LARGEST_MARGIN = 700.0
# It keeps the first step within 2.5 times Newton's, as the estimate of R² is rough when that is large.
_MOST_EXPLAINED = 0.6


def sigmoid(scores: Array) -> Array:
    """1 / (1 + exp(-z)), accurate in both tails."""
    xp = namespace(scores)
    small = xp.exp(-xp.abs(scores))
    probabilities: Array = xp.where(scores < 0, small, 1.0) / (1 + small)
    return probabilities


def log_sigmoid(scores: Array) -> Array:
    # Several times quicker than logaddexp, which NumPy does not vectorise.
    xp = namespace(scores)
    logs: Array = xp.where(scores < 0, scores, 0.0) - xp.log1p(xp.exp(-xp.abs(scores)))
    return logs


class Logistic(Family):
    """Output k is the model of class k against the rest."""

    kind = "binary"
    title = "Logistic regression"
    has_event = True
    dual_sweep = "logistic_sweep"
    largest_curvature = 0.25

    def expected(self, targets: Array, outputs: Array) -> Array:
        """-1 on the rows of each output's class, and +1 on the others."""
        xp = namespace(targets)
        signs: Array = xp.astype(outputs[:, None] == targets, xp.float64)
        signs *= -2.0
        signs += 1.0
        return signs.T

    def value_and_gradient(self, scores: Array, expected: Array) -> tuple[Array, Array]:
        # With the sign flipped for positive rows, the loss is log(1 + exp(m)), and a tiny loss or
        # gradient keeps all its digits.
        xp = namespace(scores)
        margin = scores * expected
        beyond = None
        if scores.shape[0] and not largest(margin) <= _LARGEST_MARGIN:
            beyond = xp.clip(margin - _LARGEST_MARGIN, min=0.0)
            margin = xp.clip(margin, max=_LARGEST_MARGIN)
        odds = xp.exp(margin)
        del margin  # so that the next array takes its place in the cache
        values = xp.log1p(odds)
        if beyond is not None:
            values += beyond
        gradients = expected * odds
        odds += 1.0
        gradients /= odds
        return values, gradients

    def curvature(self, scores: Array, targets: Array) -> Array:
        small = np.exp(-np.abs(scores))
        second: Array = small / np.square(1 + small)
        return second

    def null_scores(self, totals: Array, output: int) -> Array:
        weights = totals.tolist()
        return np.log(totals[output : output + 1] / (sum(weights[:output]) + sum(weights[output + 1 :])))

    def first_step_length(self, gain: float, totals: Array, output: int) -> float:
        """The step falls short of Fisher's discriminant by the factor 1 - R²."""
        weights = totals.tolist()
        share = weights[output] / sum(weights)
        # It overshoots on a rare class, so it is lengthened only as far as the classes are even.
        explained = 2 * gain / sum(weights) * (4 * share * (1 - share)) ** 2
        return float(1 / (1 - min(explained, _MOST_EXPLAINED)))

    def contrast_sides(self, targets: Array, output: int) -> Iterator[Array]:
        yield np.where(targets == output, 1.0, -1.0)

    def null_deviances(self, totals: Array, intercept: bool) -> Array:
        own = totals[list(self.outputs(len(totals), 1))]
        return deviance_of_counts(np.column_stack([own, totals.sum() - own]), intercept)

    def probabilities(self, scores: Array) -> Array:
        xp = namespace(scores)
        with np.errstate(over="ignore"):  # infinite odds against a class give it exactly 0
            probabilities: Array = 1 / (1 + xp.exp(xp.concat([scores, -scores], axis=1)))
        return probabilities

    def log_probabilities(self, scores: Array) -> Array:
        return log_sigmoid(namespace(scores).concat([-scores, scores], axis=1))

    def class_codes(self, scores: Array, threshold: float) -> Array:
        """A tie at the threshold goes to the event."""
        cut = np.float64(threshold)
        with np.errstate(divide="ignore"):
            is_event = scores[:, 0] >= float(np.log(cut / (1 - cut)))
        return is_event.view(np.uint8) if isinstance(is_event, np.ndarray) else is_event

    def row_losses(self, scores: Array, targets: Array) -> Array:
        return -log_sigmoid(scores[:, 0] * (2.0 * targets - 1.0))

    def response(self, scores: Array) -> tuple[Array, Array]:
        probabilities = sigmoid(scores)
        return probabilities, (probabilities * sigmoid(-scores))[:, :, None]

    def response_hessian_times(self, response: Array, derivative: Array, change: Array) -> Array:
        return np.asarray(derivative * ((1 - 2 * response) * change)[:, :, None])
