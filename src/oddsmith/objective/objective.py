"""A loss summed over a dataset, plus a penalty: all that a solver sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array, beside, namespace, to_host
from oddsmith.families import Family
from oddsmith.objective.design import Design
from oddsmith.objective.penalty import Penalty
from oddsmith.partitions import TRAIN, Batch, Dataset

# Scores are kept for the next Hessian only while they take little memory beside X.
_KEPT_SCORES = 500_000
_KEPT_SCORE_SHARE = 1 / 30


class Point(NamedTuple):
    """The objective (m times J) at theta. The gradient leaves out any L1 term."""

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
        gathered = self.design.gathered
        if gathered is None:
            return _evaluate_in_tiles([self], [theta])[0]
        self.design.dataset.count.passes += 1
        scores, (expected, weights) = gathered.scores(theta), self._gathered_targets
        values, gradients = self.family.value_and_gradient(scores, expected)
        if weights is not None:
            values *= weights
            gradients *= weights
        value, gradient = self.penalty.value_and_gradient(theta)
        gradient += gathered.columns.dot(gradients)
        return Point(theta, value + gathered.columns[0].dot(values).item(), gradient, scores)

    @cached_property
    def _gathered_targets(self) -> tuple[Array, Array | None]:
        assert self.design.gathered is not None
        batch = self.design.gathered.batch
        return self.family.expected(batch.targets, np.array([self.output])), _weights(batch, [self.fold])

    @property
    def unpenalised(self) -> Array:
        """A mask of the rows of theta that are free and have no penalty."""
        mask: Array = self.free & ((self.penalty.diagonal + self.penalty.l1)[:, 0] == 0)
        return mask

    @cached_property
    def is_all_free(self) -> bool:
        return int(np.count_nonzero(self.free)) == len(self.free)

    def unknowns(self, theta: Array) -> Array:
        """The free rows of theta, or of a stack, in the family's basis: the coordinates of a Hessian."""
        rows = theta if self.is_all_free else theta[..., self.free, :]
        if self.family.width > 1:
            rows = rows @ self.family.basis
        return rows.reshape(*theta.shape[:-2], rows.shape[-2] * rows.shape[-1])

    def from_unknowns(self, unknowns: Array) -> Array:
        """The other way, with zeros in the rows that are not free."""
        if self.family.width == 1:
            rows = unknowns[..., None]
        else:
            basis = self.family.basis
            shape = *unknowns.shape[:-1], unknowns.shape[-1] // basis.shape[1], basis.shape[1]
            rows = unknowns.reshape(shape) @ basis.T
        if self.is_all_free:
            return rows
        theta = np.zeros((*unknowns.shape[:-1], len(self.free), self.family.width))
        theta[..., self.free, :] = rows
        return theta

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
    """Evaluate objectives that share a design and a family, in a single pass over the rows."""
    if len(objectives) == 1:
        return [objectives[0].evaluate(thetas[0])]
    return _evaluate_in_tiles(objectives, thetas)


def _evaluate_in_tiles(objectives: Sequence[Objective], thetas: Sequence[Array]) -> list[Point]:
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
        values, gradients = family.value_and_gradient(scores, expected)
        weights = _weights(batch, folds)
        if weights is not None:
            values *= beside(weights, scores)
            if weights.shape[1] not in (1, width):
                weights = np.repeat(weights.T, family.width, axis=0).T
            gradients *= beside(weights, scores)
        return _column_sums(values), _column_sums(gradients), batch.block.t_times(gradients)

    values, intercepts, gradients = dataset.total(sums, width=width, result_size=stacked.size)
    points = []
    for model, (objective, theta) in enumerate(zip(objectives, thetas, strict=True)):
        own = slice(model * family.width, (model + 1) * family.width)
        value, gradient = objective.penalty.value_and_gradient(theta)
        gradient[0] = intercepts[own]
        gradient[1:] += gradients[:, own]
        points.append(
            Point(theta, value + float(values[model]), gradient, None if kept is None else kept[:, own])
        )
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
