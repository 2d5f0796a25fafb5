"""Approximate leave-one-out for logistic models: one fit per λ, then one Newton step per row.

With H the Hessian, and g and D a row's gradient and curvature in its scores z, leaving it out gives

    z + Q (I - D Q)⁻¹ g,    where Q = x' H⁻¹ x.

The row's own loss is removed exactly. Only the other rows' is taken to be quadratic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.families import Family
from oddsmith.objective import Hessian, Objective, scores_of
from oddsmith.partitions import Batch
from oddsmith.selection.row_space import RowSpace
from oddsmith.selection.trials import PathFitter, Trial, loss_sums, mean_and_error, stacked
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


def triangle_of(hessian: Hessian) -> Triangle:
    return Triangle.by_cholesky(hessian.matrix()) or Triangle.from_qr(hessian.triangle())


class LeaveOneOut:
    def __init__(self, space: RowSpace, removal: Removal) -> None:
        self.space, self.removal, self.fitter = space, removal, PathFitter(space, 0.0, [None])

    def __call__(self, strengths: Sequence[float]) -> list[Trial]:
        fits = zip(strengths, self.fitter.fits(strengths), strict=True)
        return [self._trial(strength, solutions) for strength, (solutions,) in fits]

    def _trial(self, strength: float, solutions: list[Solution]) -> Trial:
        trial = trial_of(strength, self.space.objectives(strength, 0.0), solutions, self.removal)
        return replace(trial, theta=self.space.widen(stacked(solutions)))


def trial_of(
    strength: float, objectives: Sequence[Objective], solutions: Sequence[Solution], removal: Removal
) -> Trial:
    """How a fit does on rows left out, from the objective and the solution of each of its outputs."""
    family, design = objectives[0].family, objectives[0].design
    inverses = [_inverse(each, found.theta) for each, found in zip(objectives, solutions, strict=True)]
    theta, outputs = stacked(solutions), np.array([objective.output for objective in objectives])
    step = _Step(family, outputs, theta, design.centre, inverses, removal)
    held_out, training = design.dataset.total(step.sums, width=theta.shape[1] * family.width)
    mean, error = mean_and_error(held_out, int(removal.cases.sum()))
    return Trial(strength, mean, error, float(training[1] / training[0]))


def _inverse(objective: Objective, theta: Array) -> Array:
    """H⁻¹ as (terms, basis, terms, basis), in the Hessian's centred coordinates."""
    free, size = objective.free, objective.family.basis.shape[1]
    inverse = np.zeros((len(free) * size, len(free) * size))
    moving = np.ix_(free.repeat(size), free.repeat(size))
    inverse[moving] = triangle_of(Hessian.at(objective, theta)).inverse()
    return inverse.reshape(len(free), size, len(free), size)


@dataclass(frozen=True)
class _Step:
    family: Family
    outputs: Array
    theta: Array
    centre: Array
    inverses: list[Array]
    """One for each output."""
    removal: Removal

    def sums(self, batch: Batch) -> tuple[Array, Array]:
        removed, counted = self.removal.weights(batch)
        scores, block = scores_of(batch, self.theta), batch.block.shifted(self.centre)
        _, gradients = self.family.value_and_gradient(
            scores, self.family.expected(batch.targets, self.outputs)
        )
        gradients, curvature = gradients * removed[:, None], self.family.curvature(scores, batch.targets)
        if self.family.width == 1:
            forms = np.array([_forms(block, inverse[:, 0, :, 0]) for inverse in self.inverses]).T
            moves = forms * gradients / np.maximum(1 - removed[:, None] * curvature * forms, 1e-12)
        else:
            moves = self._joint_moves(block, gradients, curvature, removed * (counted > 0))
        return (
            loss_sums(self.family.row_losses(scores + moves, batch.targets), counted),
            loss_sums(self.family.row_losses(scores, batch.targets), batch.weights_in(None)),
        )

    def _joint_moves(self, block: Block, gradients: Array, curvature: Array, removed: Array) -> Array:
        basis, (inverse,) = self.family.basis, self.inverses
        size = basis.shape[1]
        forms = np.empty((block.n_rows, size, size))
        for first, second in combinations_with_replacement(range(size), 2):
            part = inverse[:, first, :, second]
            forms[:, first, second] = forms[:, second, first] = _forms(block, (part + part.T) / 2)
        hessians = np.stack(
            [self.family.hessian_times(curvature, change) @ basis for change in basis.T], axis=2
        )
        kept = (1 + 1e-12) * np.eye(size) - removed[:, None, None] * hessians @ forms
        return np.asarray((forms @ np.linalg.solve(kept, (gradients @ basis)[:, :, None]))[:, :, 0] @ basis.T)


def _forms(block: Block, matrix: Array) -> Array:
    """[1 x] A [1 x]' for each row."""
    forms = block.quadratic_forms(np.ascontiguousarray(matrix[1:, 1:]))
    return np.asarray(forms + 2 * block.times(matrix[1:, :1])[:, 0] + matrix[0, 0])
