"""The dual of a ridge-penalised classifier on sparse rows, whose value is a floor under the objective."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import SparseBlock
from oddsmith.objective.objective import Objective
from oddsmith.partitions import Batch, InMemory

# The intercept is the multiplier of an augmented Lagrangian. Its stiffness is a share of a typical reach,
# and under a strong penalty still enough to outweigh the curvature of all the rows.
_STIFFNESS_PER_REACH, _LEAST_STIFFNESS = 0.1, 4.0
# A row gets this many extra visits per unit of coupling (Zhao and Zhang, 2015).
_EXTRA_VISITS = 2.0
# Rows beyond this coupling move together, once it adds up to this many times the number of all rows.
_HARD_COUPLING, _HARD_TOTAL = 5.0, 1.5
# So many hard rows take about as long to solve as a sweep, and their Gram matrix serves for a few.
_HARD_PER_ROOT_ENTRY, _MOST_HARD, _SWEEPS_PER_GRAM = 0.6, 2000, 4


class _HardRows(NamedTuple):
    places: Array
    block: SparseBlock
    reaches: Array
    """How far a unit of each one's dual variable moves each one's score."""


def _stiffness(reaches: Array, weights: Array) -> float:
    counted = reaches[weights * reaches > 0]
    typical = np.median(counted) if len(counted) else 0.0
    return float(_STIFFNESS_PER_REACH * typical + _LEAST_STIFFNESS * len(reaches) ** 0.5 / weights.sum())


class Dual:
    """Climbed one row at a time (Shalev-Shwartz and Zhang, 2013). blocks/row_sweeps.py defines the words."""

    @staticmethod
    def exists(objective: Objective) -> bool:
        dataset = objective.dataset
        if not (objective.family.dual_sweep and isinstance(dataset, InMemory) and len(dataset.parts) == 1):
            return False
        holds_nothing = objective.free[1:].all() and objective.free[0] == objective.design.intercept
        is_sparse = isinstance(dataset.parts[0].block, SparseBlock)
        return bool(is_sparse and objective.penalty.is_ridge and holds_nothing)

    def __init__(self, objective: Objective) -> None:
        from oddsmith.blocks import row_sweeps as kernels

        assert isinstance(objective.dataset, InMemory)
        (batch,) = objective.dataset.parts
        width, l2 = objective.family.width, objective.penalty.l2[1:]
        self.objective, self.block, self.variance = objective, batch.block, 1 / float(l2[0, 0])
        # The kernels know a single penalty, so terms with another are rescaled to suit it.
        self.scales = None if (l2 == l2[0]).all() else (l2 * self.variance) ** -0.5
        if self.scales is not None:
            self.block = self.block.regrouped(np.arange(len(l2)), len(l2), self.scales[:, 0])
        self.classes = batch.targets if width > 1 else (batch.targets == objective.output).view(np.uint8)
        self.weights = batch.weights_in(objective.fold)
        self.intercept = objective.null_theta()[0]
        self.shift = self.intercept.copy()
        """The intercept, plus the stiffness times the sum of all moves."""
        reaches = self.block.squared_lengths() * self.variance
        self.stiffness = _stiffness(reaches, self.weights) if objective.free[0] else 0.0
        reaches = self.weights * (reaches + self.stiffness)
        self.rows = kernels.SweptRows.of(self.classes, self.weights, reaches, batch.offsets, self.intercept)
        self.coefficients = kernels.zero_coefficients(len(l2), width)
        self._sweep, self._plan = getattr(kernels, objective.family.dual_sweep), kernels.plan_visits
        self._hard: _HardRows | None = None
        self.sweeps = 0

    def sweep(self) -> float:
        """Visit every row. Returns the duality gap that the visits met, as a rough share of the objective."""
        block, table, flat = self.block, self.rows.table, self.coefficients.ravel()
        is_due = self._hard is None or self.sweeps % _SWEEPS_PER_GRAM == 0
        if is_due and self.sweeps > 1 and len(self.intercept) == 1:
            self._hard = self._hardest_rows()
        if self._hard is not None:
            self._move_together(self._hard)
        order = self._plan(table, _EXTRA_VISITS, self.sweeps)
        arguments = order, table, flat, self.shift, self.variance, self.stiffness
        gap, missed = self._sweep(block.starts, block.indices, block.data, *arguments)
        self.intercept, self.shift = self.shift, 2 * self.shift - self.intercept
        self.sweeps += 1
        self.objective.dataset.count.passes += 1
        # No row's loss is less than its misses.
        return float(np.divide(gap, missed + float(flat @ flat) * 0.5 / self.variance))

    def _hardest_rows(self) -> _HardRows | None:
        """Rows that nearly repeat each other with opposite classes pull against each other for ages."""
        couplings, block = self.rows.couplings, self.block
        places = np.flatnonzero(couplings > _HARD_COUPLING)
        count = int(min(_HARD_PER_ROOT_ENTRY * (block.entries_per_row * block.n_rows) ** 0.5, _MOST_HARD))
        places = places[np.argsort(-couplings[places])[:count]]
        if not couplings[places].sum() > _HARD_TOTAL * block.n_rows:
            return None
        hard = block.take(places)
        return _HardRows(places, hard, hard.row_gram() * self.variance + self.stiffness)

    def _move_together(self, hard: _HardRows) -> None:
        """One Newton step in their misses, cut short where it would leave the range of a probability."""
        places, rows, signs = hard.places, self.rows, 2.0 * self.classes[hard.places] - 1
        before, units = rows.misses[places, 0], signs * self.weights[places]
        misses = before.clip(1e-100, 1 - 1e-15)
        scores = hard.block.times(self.coefficients)[:, 0] + rows.offsets[places, 0] + self.shift
        rounding = 1e-13 * hard.reaches.diagonal()  # keeps repeated rows apart in huge units
        hessian = hard.reaches + np.diag(1 / (misses * (1 - misses) * self.weights[places]) + rounding)
        step = np.linalg.solve(hessian, signs * np.log(1 / misses - 1) - scores) / units
        misses += step / max(1.0, 1.1 * np.maximum(-step / misses, step / (1 - misses)).max())
        rows.misses[places, 0], rows.own_scores[places, 0] = misses, signs * np.log(1 / misses - 1)
        moves = units * (misses - before)
        self.coefficients += hard.block.t_times(self.variance * moves[:, None])
        self.shift += self.stiffness * moves.sum()

    def theta(self) -> Array:
        theta = np.vstack([self.intercept, self.coefficients[:, : len(self.intercept)]])
        if self.scales is not None:
            theta[1:] *= self.scales
        if theta.shape[1] > 1:  # single precision lets the sum over classes stray from zero
            theta -= theta @ np.full((theta.shape[1], 1), 1 / theta.shape[1])
        return theta

    def floor(self) -> float:
        """By Fenchel's inequality, from a fresh pass: the rows' entropy, less the penalty that they imply."""
        misses = self.rows.misses.clip(1e-300, 1.0)
        if self.objective.free[0]:
            misses *= self._balancing_shares(misses)[self.classes, None]
        missed = misses.sum(axis=1)
        # Misses that are no probabilities give NaN, and so no floor.
        entropies = -(misses * np.log(misses)).sum(axis=1) - (1 - missed) * np.log1p(-missed)
        gradients = misses * self.weights[:, None]
        if misses.shape[1] == 1:
            gradients[:, 0] *= 1.0 - 2.0 * self.classes
        else:
            gradients[np.arange(len(missed)), self.classes] = -missed * self.weights
        pull = InMemory([Batch(self.block, self.classes)], self.objective.dataset.count).total(
            lambda batch: batch.block.t_times(gradients[batch.span]),
            width=misses.shape[1],
            result_size=self.coefficients.size,
        )
        offsets = np.vdot(gradients, self.rows.offsets)
        floor = float(self.weights @ entropies + offsets - self.variance * np.vdot(pull, pull) / 2)
        return floor if floor > 0 else 0.0

    def _balancing_shares(self, misses: Array) -> Array:
        """A share of each class's misses, such that it gains what it loses, as a free intercept demands."""
        n_classes = max(misses.shape[1], 2)
        flows = np.array([np.bincount(self.classes, self.weights * to, n_classes) for to in misses.T])
        if len(flows) == 1:
            return np.asarray(flows.min() / flows[0])
        if not flows.any(axis=0).all():  # a class with no rows has no finite intercept
            return np.zeros(n_classes)
        balance = (flows - np.diag(flows.sum(axis=0))) / flows.max()
        balance[0] = 1  # any one equation follows from the rest
        shares = np.linalg.lstsq(balance, np.eye(n_classes)[0], rcond=None)[0]
        return np.asarray(shares / shares.max())
