"""Curvature for rows that have next to none, but would stand in the way of a Newton step.

This is the primal-dual form of Newton's method (Chan, Golub and Mulet 1999). Beside the probabilities that
its scores give, each row keeps dual ones: those that the last quadratic model predicted for it. Its
curvature is the secant between the two, so a row that stopped a step holds back the next, and others do not.
"""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective.objective import Objective, Point, scores_of
from oddsmith.partitions import Batch

# A dual probability falls to no less than this share of itself in a step.
_FASTEST_FALL = 0.03
# Nor does it fall below a barrier's, which over all rows is worth this share of the step's gain.
_BARRIER_SHARE = 0.1
_MOST_STREAMED_SCORES = 10_000_000


class Damping(NamedTuple):
    duals: Array
    """(classes, rows)."""
    scores: Array
    """(rows, width): those at which each row's own curvature is the secant."""


def can_damp(objective: Objective) -> bool:
    """It keeps a few numbers for every row, so rows that are not in memory must be few."""
    family, dataset = objective.family, objective.dataset
    fits = dataset.resident or dataset.n_rows * family.width <= _MOST_STREAMED_SCORES
    return family.has_odds and not family.couples_rows and fits


def damping_after(
    objective: Objective, last: Damping | None, start: Point, end: Array, reached: Array, gain: float
) -> Damping:
    """For the theta `reached`, on a step from `start` that aimed at `end` and expected this `gain`."""
    width, thetas = objective.family.width, np.hstack([start.theta, end, reached])
    barrier = _BARRIER_SHARE * min(gain, start.value) / objective.dataset.n_rows

    def of_tile(batch: Batch) -> list[Damping]:
        before, aimed, after = (_by_class(each) for each in np.hsplit(scores_of(batch, thetas), 3))
        shares, logs = np.exp(_log_shares(before)), _log_shares(after)
        slopes, duals = shares, shares
        if last:
            slopes, duals = np.exp(_log_shares(_by_class(last.scores[batch.span]))), last.duals[:, batch.span]
        moves = aimed - before
        predicted = shares + slopes * (moves - (slopes * moves).sum(axis=0))
        least = np.maximum(_FASTEST_FALL * duals, barrier / (batch.weights_in(None) + barrier) / (1 - logs))
        duals = np.clip(predicted, least, 1)
        secants = np.log(_logarithmic_mean(np.log(duals), logs))
        return [Damping(duals, (secants if width > 1 else secants[1:] - secants[0]).T)]

    duals, scores = zip(*objective.dataset.total(of_tile, width=6 * width), strict=True)
    return Damping(np.hstack(duals), np.vstack(scores))


def _by_class(scores: Array) -> Array:
    """(classes, rows). A single score is that of the second class against the first."""
    return np.ascontiguousarray(scores.T) if scores.shape[1] > 1 else scores.T * [[0.0], [1.0]]


def _log_shares(scores: Array) -> Array:
    below_best = scores - scores.max(axis=0)
    return np.asarray(below_best - np.log(np.exp(below_best).sum(axis=0)))


def _logarithmic_mean(first: Array, second: Array) -> Array:
    """The slope of exp between two exponents."""
    distance = np.abs(first - second) + 1e-100
    return np.asarray(np.exp(np.maximum(first, second)) * -np.expm1(-distance) / distance)
