"""A loss summed over a dataset, plus a penalty: all that a solver sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array, beside, namespace, to_host
from oddsmith.families import Family
from oddsmith.objective.design import Design
from oddsmith.objective.penalty import Penalty
from oddsmith.partitions import TRAIN, Batch, Dataset

# Scores are kept for the next Hessian only while they take little memory beside X.
_KEPT_SCORES = 1_000_000
_KEPT_SCORE_SHARE = 1 / 30


class Point(NamedTuple):
    """The smooth part of the objective (m times J, less any L1 term) at theta."""

    theta: Array
    value: float
    gradient: Array
    scores: Array | None = None


@dataclass(frozen=True)
class Objective:
    design: Design
    family: Family
    penalty: Penalty
    free: Array
    """Which rows of theta may move. The others keep their starting value, normally zero."""
    output: int = 0
    """The positive class of a logistic loss, or the target column of a squared one."""
    fold: int | None = None
    """Only the training rows of this fold count."""

    @property
    def dataset(self) -> Dataset:
        return self.design.dataset

    def null_theta(self) -> Array:
        theta = np.zeros((self.dataset.n_terms + 1, self.family.width))
        if self.free[0]:
            theta[0] = self.family.null_scores(self.design.totals, self.output)
        return self.penalty.feasible(theta)

    def evaluate(self, theta: Array) -> Point:
        return evaluate_together([self], [theta])[0]

    def on_pilot(self) -> "Objective | None":
        """The same problem on the pilot sample, held back from separating it by a fraction of a row."""
        pilot = self.design.pilot
        if pilot is None:
            return None
        l2 = self.penalty.l2.copy()
        l2[1:, 0] += 0.1 * pilot.totals.sum() / pilot.dataset.n_rows * self.design.typical_squares
        return replace(self, design=pilot, penalty=replace(self.penalty, l2=l2))


def scores_of(batch: Batch, theta: Array) -> Array:
    """b + X w + offset. Theta may hold several models side by side."""
    return to_host(_scores_here(batch, theta))


def _scores_here(batch: Batch, theta: Array) -> Array:
    scores = batch.block.times_here(theta[1:])
    scores += beside(theta[0], scores)
    offsets = batch.offsets
    if offsets is not None:
        if 1 < offsets.shape[1] < theta.shape[1]:
            offsets = np.tile(offsets, theta.shape[1] // offsets.shape[1])
        scores += beside(offsets, scores)
    return scores


def evaluate_together(objectives: Sequence[Objective], thetas: Sequence[Array]) -> list[Point]:
    """Evaluate objectives that share a design and a loss, in a single pass over the rows."""
    dataset, family = objectives[0].dataset, objectives[0].family
    stacked = thetas[0] if len(thetas) == 1 else np.hstack(thetas)
    width = stacked.shape[1]
    outputs = np.array([objective.output for objective in objectives])
    folds = [objective.fold for objective in objectives]
    size = dataset.n_rows * width
    keeps_scores = dataset.resident and (
        size <= _KEPT_SCORES or width <= _KEPT_SCORE_SHARE * dataset.entries_per_row
    )
    kept = np.empty((width, dataset.n_rows)).T if keeps_scores and not family.quadratic else None

    def sums(batch: Batch) -> tuple[Array, Array, Array]:
        scores = _scores_here(batch, stacked)
        if kept is not None:
            kept[batch.span] = to_host(scores)
        expected = family.expected(beside(batch.targets, scores), beside(outputs, scores))
        values, slopes = family.value_and_gradient(scores, expected)
        weights = _weights(batch, folds)
        if weights is not None:
            values *= beside(weights, scores)
            if weights.shape[1] not in (1, width):
                weights = np.repeat(weights.T, family.width, axis=0).T
            slopes *= beside(weights, scores)
        return _column_sums(values), _column_sums(slopes), batch.block.t_times(slopes)

    values, intercept_slopes, slopes = dataset.total(sums, width=width, result_size=stacked.size)
    points = []
    for model, (objective, theta) in enumerate(zip(objectives, thetas, strict=True)):
        own = slice(model * family.width, (model + 1) * family.width)
        gradient = objective.penalty.times(theta)
        value = float(values[model] + 0.5 * np.vdot(gradient, theta))
        gradient[0] = intercept_slopes[own]
        gradient[1:] += slopes[:, own]
        points.append(Point(theta, value, gradient, None if kept is None else kept[:, own]))
    return points


def _column_sums(array: Array) -> Array:
    if isinstance(array, np.ndarray):
        return np.asarray(np.add.reduce(array))
    return to_host(namespace(array).sum(array, axis=0))


def _weights(batch: Batch, folds: list[int | None]) -> Array | None:
    """A column of row weights for each model, one column for all, or None where all are 1."""
    weights = None if batch.weights is None else batch.weights[:, None]
    if batch.roles is None or all(fold is None for fold in folds):
        return weights
    counted = np.ones((len(folds), batch.block.n_rows))
    for model, fold in enumerate(folds):
        if fold is not None:
            counted[model] = batch.roles[:, fold] == TRAIN
    return counted.T if weights is None else counted.T * weights
