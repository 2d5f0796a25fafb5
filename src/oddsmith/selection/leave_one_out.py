"""Approximate leave-one-out for logistic models: one fit per λ, then one Newton step per row.

With H the Hessian, and g and D a row's gradient and curvature in its scores z, leaving it out gives

    z + Q (I - D Q)⁻¹ g,    where Q = x' H⁻¹ x.

The row's own loss is removed exactly. Only the other rows' is taken to be quadratic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from math import sqrt
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.families import Family
from oddsmith.objective import Hessian, Objective, scores_of
from oddsmith.objective.narrowing import moved, narrowed_objectives
from oddsmith.partitions import Batch
from oddsmith.selection.path import at_strength
from oddsmith.selection.trials import PathFitter, Trial, stacked
from oddsmith.solvers import Solution
from oddsmith.solvers.factor import Triangle


@dataclass(frozen=True)
class Removal:
    """What it means to leave one row out."""

    cases: Array
    """How many each class has. The only row of a class cannot be left out."""
    copy_weights: Array | None
    """Where weights are counts, one copy of a row leaves. This is its weight, by class."""

    def weights(self, batch: Batch) -> tuple[Array, Array]:
        """The weight that leaves with each row, and the weight with which its loss counts."""
        weights = batch.weights_in(None)
        classes = batch.targets if batch.targets.ndim == 1 else 0
        removal = weights if self.copy_weights is None else np.minimum(weights, self.copy_weights[classes])
        return removal, weights if self.cases.min() > 1 else weights * (self.cases[classes] > 1)

    def sums(self, batch: Batch, held_out: Array, training: Array, *scores: Array) -> tuple[Any, ...]:
        """Over some rows, of their (rows, outputs) losses. Any left-out `scores` are kept as they are."""
        weights = self.weights(batch)[1]
        held_out = np.where(weights[:, None] > 0, held_out, 0.0)  # a row of no weight may have any loss
        squares = weights @ np.square(held_out.mean(axis=1))
        return weights.sum(), weights @ held_out, squares, (weights @ training).mean(), [*scores]

    def trial(self, strength: float, theta: Array, sums: tuple[Any, ...]) -> Trial:
        """From the `sums` of all the rows."""
        weight, held_out, squares, training, scores = sums
        by_output, kept = held_out / weight, np.vstack(scores) if scores else None
        mean = float(by_output.mean())
        error = sqrt(max(squares / weight - mean * mean, 0.0) / max(self.cases.sum() - 1, 1))
        return Trial(strength, mean, error, float(training / weight), theta, by_output, (), kept)


def triangle_of(hessian: Hessian) -> Triangle:
    return Triangle.by_cholesky(hessian.matrix()) or Triangle.from_qr(hessian.triangle())


class LeaveOneOut:
    """Of the objectives at λ = 1. Far more terms than rows are restated in fewer, with the same leverages."""

    def __init__(self, units: list[Objective], removal: Removal) -> None:
        self.narrowed = narrowed_objectives(units)
        self.units = self.narrowed[0] if self.narrowed else units
        self.removal, self.fitter = removal, PathFitter(self.units)

    def __call__(self, strengths: Sequence[float]) -> list[Trial]:
        return [*map(self._trial, strengths, self.fitter.fits(strengths))]

    def _trial(self, strength: float, solutions: list[Solution]) -> Trial:
        trial, theta = trial_of(strength, self.units, solutions, self.removal), stacked(solutions)
        return replace(trial, theta=moved(theta, self.narrowed[1].widen)) if self.narrowed else trial


def trial_of(strength: float, units: list[Objective], solutions: list[Solution], removal: Removal) -> Trial:
    """How a fit does on rows left out, from each output's objective at λ = 1 and its solution."""
    family, design, theta = units[0].family, units[0].design, stacked(solutions)
    objectives = [at_strength(unit, strength) for unit in units]
    inverses = [_inverse(each, own.theta) for each, own in zip(objectives, solutions, strict=True)]
    outputs, centre = np.array([unit.output for unit in units]), design.centre

    def sums(batch: Batch) -> tuple[Any, ...]:
        (removed, counted), targets = removal.weights(batch), batch.targets
        scores, block = scores_of(batch, theta), batch.block.shifted(centre)
        gradients = family.value_and_gradient(scores, family.expected(targets, outputs))[1] * removed[:, None]
        curvature = family.curvature(scores, targets)
        if family.width == 1:
            forms = np.array([_forms(block, inverse[:, 0, :, 0]) for inverse in inverses]).T
            moves = forms * gradients / np.maximum(1 - removed[:, None] * curvature * forms, 1e-12)
        else:
            moves = _joint_moves(family, block, inverses[0], gradients, curvature, removed * (counted > 0))
        held_out, training = family.row_losses(scores + moves, targets), family.row_losses(scores, targets)
        return removal.sums(batch, held_out[:, None], training[:, None])

    return removal.trial(strength, theta, design.dataset.total(sums, width=theta.shape[1] * family.width))


def _inverse(objective: Objective, theta: Array) -> Array:
    """H⁻¹ as (terms, basis, terms, basis), in the Hessian's centred coordinates."""
    free, size = objective.free, objective.family.basis.shape[1]
    inverse = np.zeros((len(free) * size, len(free) * size))
    moving = np.ix_(free.repeat(size), free.repeat(size))
    inverse[moving] = triangle_of(Hessian.at(objective, theta)).inverse()
    return inverse.reshape(len(free), size, len(free), size)


def _joint_moves(
    family: Family, block: Block, inverse: Array, gradients: Array, curvature: Array, removed: Array
) -> Array:
    basis, size = family.basis, family.basis.shape[1]
    forms = np.empty((block.n_rows, size, size))
    for first, second in combinations_with_replacement(range(size), 2):
        part = inverse[:, first, :, second]
        forms[:, first, second] = forms[:, second, first] = _forms(block, (part + part.T) / 2)
    hessians = np.stack([family.hessian_times(curvature, change) @ basis for change in basis.T], axis=2)
    kept = (1 + 1e-12) * np.eye(size) - removed[:, None, None] * hessians @ forms
    return np.asarray((forms @ np.linalg.solve(kept, (gradients @ basis)[:, :, None]))[:, :, 0] @ basis.T)


def _forms(block: Block, matrix: Array) -> Array:
    """[1 x] A [1 x]' for each row."""
    forms = block.quadratic_forms(np.ascontiguousarray(matrix[1:, 1:]))
    return np.asarray(forms + 2 * block.times(matrix[1:, :1])[:, 0] + matrix[0, 0])
