"""Many λ at once on a few rows, where a step's arithmetic takes far less time than arranging it.

These are plain Newton steps with no safeguard, so an answer counts only if it meets the optimality
conditions almost exactly. Any other λ is left to the careful solver.
"""

from collections.abc import Sequence

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Objective
from oddsmith.partitions import Batch
from oddsmith.solvers.solution import PROMISED_GAP, Solution, Status

_MOST_STEPS = 10
_MOST_ENTRIES = 300_000
_MOST_GRAM_PRODUCTS = 4_000_000


def _most_active(unit: Objective) -> int:
    return int((_MOST_GRAM_PRODUCTS / (unit.dataset.n_rows + 100)) ** 0.5)


def suits(unit: Objective, theta: Array) -> bool:
    is_small = unit.dataset.n_rows * max(unit.dataset.n_terms, 150) <= _MOST_ENTRIES
    is_plain = unit.family.width == 1 and not unit.family.couples_rows
    return is_plain and is_small and 1.5 * int(np.count_nonzero(theta)) < _most_active(unit)


@np.errstate(all="ignore")
def solve_together(unit: Objective, strengths: Sequence[float], starts: Array) -> list[Solution | None]:
    """A solution or None for each multiple of the unit's penalty."""
    from oddsmith.blocks.active_set import newton_steps

    columns, expected, weights, offsets = _gathered(unit)
    # Centred terms barely move the intercept as they enter.
    centre = np.append(0.0, columns[1:] @ weights / weights.sum() * unit.free[0])
    columns = (columns - centre[:, None]) * unit.free[:, None]
    l1, l2 = np.outer(strengths, unit.penalty.l1), np.outer(strengths, unit.penalty.l2)
    least_l1 = l1.min(axis=1, where=l1 > 0, initial=np.inf, keepdims=True)
    allowed = 0.5 * PROMISED_GAP * np.where(l1 > 0, l1, least_l1)
    thetas, places = starts[:, :, 0].copy(), np.arange(len(strengths))
    thetas[:, 0] += thetas @ centre
    solutions: list[Solution | None] = [None] * len(strengths)
    for _ in range(_MOST_STEPS):
        scores = (thetas @ columns + offsets).T
        losses, residuals = unit.family.value_and_gradient(scores, expected)
        residuals = np.ascontiguousarray(residuals.T * weights)
        gradients = residuals @ columns.T + l2 * thetas
        violations = np.abs(gradients + l1 * np.sign(thetas)) - l1 * (thetas == 0)
        is_open = ~(violations <= allowed).all(axis=1)
        curvatures = np.ascontiguousarray(unit.family.curvature(scores, expected).T * weights)
        if not is_open.all():
            values = weights @ losses + (l1 * np.abs(thetas) + 0.5 * l2 * thetas * thetas).sum(axis=1)
            for at in np.flatnonzero(~is_open):
                theta, value = thetas[at, :, None], float(values[at])
                theta[0] -= centre @ theta
                solutions[places[at]] = Solution(theta, value, 0.0, Status.CONVERGED, [value])
            if not is_open.any():
                break
            parts = (part[is_open] for part in (places, thetas, l1, l2, allowed, residuals, curvatures))
            places, thetas, l1, l2, allowed, residuals, curvatures = parts
        newton_steps(columns, curvatures, residuals, l1, l2, thetas, _most_active(unit))
    return solutions


def _gathered(unit: Objective) -> tuple[Array, Array, Array, Array]:
    """[1 X]' and the expected values, weights and offsets, of the rows that count."""

    def parts(batch: Batch) -> list[tuple[Array, ...]]:
        rows, weights = batch.block.n_rows, batch.weights_in(unit.fold)
        offsets = np.zeros(rows) if batch.offsets is None else batch.offsets[:, 0]
        expected = unit.family.expected(batch.targets, np.array([unit.output]))
        terms = np.column_stack([np.ones(rows), batch.block.dense()])
        return [tuple(part[weights > 0] for part in (terms, expected, weights, offsets))]

    terms, expected, weights, offsets = map(np.concatenate, zip(*unit.dataset.total(parts), strict=True))
    return np.ascontiguousarray(terms.T), expected, weights, offsets
