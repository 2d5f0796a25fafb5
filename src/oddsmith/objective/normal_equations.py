"""Least squares from one pass, which sums X'X, X'y and y'y.

Those give the objective and its gradient at any theta, to within a rounding error that has a known bound
(Higham, "Accuracy and Stability of Numerical Algorithms", section 3.1). Where the terms are far from
dependent that bound proves the optimum, and the rows need not be read again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective.gram import GramSums
from oddsmith.objective.hessian import Hessian
from oddsmith.objective.objective import Objective, Point
from oddsmith.partitions import Batch

# The least eigenvalue of the Hessian, scaled to a unit diagonal, at which a solve keeps ten digits or so.
_LEAST_EIGENVALUE = 1e-4
# The share of the objective by which rounding could at worst be wrong. It is usually a millionth of that.
_WORST_VALUE_ERROR = 1e-6


class Evaluated(NamedTuple):
    point: Point
    floor: float = -np.inf
    """A lower bound on the minimum."""


def by_normal_equations(objectives: Sequence[Objective], single: bool) -> list[Evaluated]:
    """Each objective at its optimum where the sums prove that, and otherwise at zero.

    The design keeps X'X for later Hessians. With `single`, it is in single precision and proves nothing.
    """
    first = objectives[0]
    design, family, fold = first.design, first.family, first.fold
    outputs, centre = np.array([objective.output for objective in objectives]), design.centre

    def sums(batch: Batch) -> tuple[Array, Array, Array, Array]:
        block, weights = batch.block.shifted(centre), batch.weights_in(fold)
        targets = family.expected(batch.targets, outputs).T
        if batch.offsets is not None:
            targets = targets - batch.offsets.T
        weighted = np.empty((1 + len(targets), len(weights)))
        weighted[0] = weights
        np.multiply(targets, weights, out=weighted[1:])
        gram = (block.single() if single else block).gram(weights)
        squares = np.einsum("ij,ij->i", weighted[1:], targets)
        return weighted.sum(axis=1), block.t_times(weighted.T), gram, squares

    totals, products, gram, squares = design.dataset.total(
        sums, width=len(outputs), result_size=len(centre) ** 2
    )
    design.constant_grams[fold, single] = GramSums(totals[0], products[:, 0], gram).bordered()
    crosses = np.vstack([totals, products]).T[1:, :, None]
    found = []
    for objective, cross, square in zip(objectives, crosses, squares.tolist(), strict=True):
        optimum = None if single else _proved_optimum(objective, cross, square)
        found.append(optimum or Evaluated(_point(objective, 0 * cross, square / 2, -cross)))
    return found


def _proved_optimum(objective: Objective, cross: Array, square: float) -> Evaluated | None:
    """`cross` is [1 X]'y in centred coordinates, and `square` is y'y."""
    hessian, right = Hessian.at(objective, 0 * cross).matrix(), objective.unknowns(cross)
    if not _is_well_conditioned(hessian):
        return None
    solved, lengths = np.linalg.solve(hessian, right), np.sqrt(hessian.diagonal())
    gradient = hessian @ solved - right
    value = float(square + solved @ (gradient - right)) / 2
    # A sum of n products is off by at most n ε times the lengths of its two columns.
    error = (objective.dataset.n_rows + len(right)) * np.finfo(float).eps
    size = lengths @ np.abs(solved) + square**0.5
    if not error * size * size <= _WORST_VALUE_ERROR * value:
        return None
    gap = np.square(np.abs(gradient) / lengths + error * size).sum() / _LEAST_EIGENVALUE
    point = _point(objective, objective.from_unknowns(solved), value, objective.from_unknowns(gradient))
    return Evaluated(point, value - gap)


def _is_well_conditioned(hessian: Array) -> bool:
    try:
        np.linalg.cholesky(hessian - np.diag(_LEAST_EIGENVALUE * hessian.diagonal()))
    except np.linalg.LinAlgError:
        return False
    return True


def _point(objective: Objective, theta: Array, value: float, gradient: Array) -> Point:
    """From centred coordinates."""
    gradient[1:] += objective.design.centre[:, None] * gradient[0]
    return Point(objective.design.uncentred(theta), value, gradient)
