"""Cells so far beyond the rest of their column that float64 cannot hold both: fill values, as a rule."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective.curved_rows import curvature_of
from oddsmith.objective.hessian import Hessian
from oddsmith.objective.objective import Objective, scores_of
from oddsmith.partitions import Batch, Dataset

# A cell is huge at this many times the typical size of its term, and this many times its shift.
_HUGE, _BEYOND_SHIFT = 1e7, 1e3
# Beside curvature this many times its own, that of the other rows keeps too few digits, even under QR.
_SWAMPED = 1e20
_GROUPS, _GROUP_ROWS = 48, 8


class HugeCells(NamedTuple):
    limits: Array
    """For each term, the size beyond which a cell is huge; infinite where none is."""
    hide_a_direction: bool
    """Whether they swamp more than one unknown, so that no change of units can bring back the other rows."""
    without: Objective
    """The objective with no weight on their rows."""


def huge_cells(objective: Objective, theta: Array) -> HugeCells | None:
    """None if there are none."""
    design, family, curved = objective.design, objective.family, Hessian.at(objective, theta).curved
    # A column that is nearly constant is shifted to nearly zero, which does not make its other cells huge.
    limits = np.maximum(_HUGE * _typical_sizes(design.survey), _BEYOND_SHIFT * np.abs(design.shift))
    without = partial(_without_huge_rows, limits=limits)

    def sums(batch: Batch) -> Array:
        is_kept, rows = without(batch).weights_in(None) > 0, curved(batch)
        weights = rows.weights_in(None)
        curvature = weights * sum(family.contrast_weights(curvature_of(rows)))
        sides = np.column_stack([(weights > 0) & ~is_kept, curvature * ~is_kept, curvature * is_kept])
        return batch.block.squared().t_times(sides)

    squares, own, others = design.dataset.total(sums, width=family.width, result_size=3 * len(limits)).T
    has_huge = (squares > limits**2) & objective.free[1:]
    if not has_huge.any():
        return None
    swamped = np.count_nonzero(has_huge & (own > _SWAMPED * (others + objective.penalty.diagonal[1:, 0])))
    return HugeCells(
        np.where(has_huge, limits, np.inf),
        bool(swamped * family.basis.shape[1] > 1),
        _reweighted(objective, without),
    )


def without_fitted_rows(objective: Objective, theta: Array, total_loss: float) -> Objective:
    """With no weight on rows that lose under `total_loss` in all, which rounding can move at will."""
    family, outputs = objective.family, np.array([objective.output])
    least = total_loss / objective.dataset.n_rows

    def without(batch: Batch) -> Batch:
        expected = family.expected(batch.targets, outputs)
        losses, _ = family.value_and_gradient(scores_of(batch, theta), expected)
        weights = batch.weights_in(None)
        return batch._replace(weights=weights * (weights * losses[:, 0] > least))

    return objective if family.couples_rows or family.quadratic else _reweighted(objective, without)


def _reweighted(objective: Objective, change: Callable[[Batch], Batch]) -> Objective:
    rest = objective.dataset.mapped(change)
    return replace(objective, design=replace(objective.design, dataset=rest, survey=rest, pilot_rows=None))


def _without_huge_rows(batch: Batch, limits: Array) -> Batch:
    excess = batch.block.squared().times(limits[:, None] ** -2.0)[:, 0]
    return batch._replace(weights=batch.weights_in(None) * (excess <= 1))


def _typical_sizes(rows: Dataset) -> Array:
    """Each term's lower quartile over small groups of rows, which a few huge cells cannot move."""
    spacing = max(rows.n_rows // (_GROUPS * _GROUP_ROWS), 1)

    def sums(batch: Batch) -> Array:
        places, skipped = np.divmod(batch.start + np.arange(batch.n_rows), spacing)
        chosen = np.flatnonzero(skipped == 0)
        return batch.block.take(chosen).squared().t_times(np.eye(_GROUPS)[places[chosen] % _GROUPS])

    squares = rows.total(sums, result_size=_GROUPS * rows.n_terms)
    squares = np.sort(np.where(squares > 0, squares, np.inf), axis=1)
    return np.asarray(np.sqrt(squares[np.arange(len(squares)), np.isfinite(squares).sum(axis=1) // 4]))
