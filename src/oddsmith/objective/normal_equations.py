"""Least squares from one pass, which sums X'X, X'y and y'y.

Those give the objective and its gradient at any theta, to within a rounding error that has a known bound
(Higham, "Accuracy and Stability of Numerical Algorithms", section 3.1). Where the terms are far from
dependent that bound proves the optimum, and the rows need not be read again.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective.gram import GramSums
from oddsmith.objective.hessian import Hessian
from oddsmith.objective.objective import Objective, Point
from oddsmith.objective.start import Start
from oddsmith.partitions import Batch

# The least eigenvalue of the Hessian, scaled to a unit diagonal, at which a solve keeps ten digits or so.
_LEAST_EIGENVALUE = 1e-4
# The share of the objective by which rounding could at worst be wrong. It is usually a millionth of that.
_WORST_VALUE_ERROR = 1e-6
# With more entries in the Hessian than this for each row, the proof takes longer than another pass.
_MOST_ENTRIES_PER_ROW = 5


class _Target(NamedTuple):
    objective: Objective
    cross: Array
    """[1 X]'y in centred coordinates, shaped like theta."""
    square: float
    """y'y."""


def by_normal_equations(objectives: Sequence[Objective], single: bool) -> list[Start] | None:
    """Each objective at its optimum where the sums prove that, and otherwise at zero.

    The design keeps X'X for later Hessians. With `single`, it is in single precision and proves nothing.
    None unless the loss is quadratic, on one set of rows that are not few.
    """
    first, dataset = objectives[0], objectives[0].dataset
    if not first.family.quadratic or first.design.gathered or len({each.fold for each in objectives}) > 1:
        return None
    targets = _summed(objectives, single)
    if single or dataset.n_terms**2 > _MOST_ENTRIES_PER_ROW * dataset.n_rows:
        return [_at_zero(target) for target in targets]
    runs = groupby(targets, lambda target: (id(target.objective.penalty), target.objective.free.tobytes()))
    return [start for _, run in runs for start in _solved(list(run))]


def _summed(objectives: Sequence[Objective], single: bool) -> list[_Target]:
    design, family, fold = objectives[0].design, objectives[0].family, objectives[0].fold
    outputs, centre = np.array([objective.output for objective in objectives]), design.centre

    def sums(batch: Batch) -> tuple[Array, Array, Array, Array]:
        block, weights = batch.block.shifted(centre), batch.weights_in(fold)
        gram = (block.single() if single else block).gram(weights)
        targets = family.expected(batch.targets, outputs).T
        if batch.offsets is not None:
            targets = targets - batch.offsets.T
        weighted = np.empty((1 + len(targets), len(weights)))
        weighted[0] = weights
        np.multiply(targets, weights, out=weighted[1:])
        squares = np.einsum("ij,ij->i", weighted[1:], targets)
        return weighted.sum(axis=1), block.t_times(weighted.T), gram, squares

    size = len(centre) ** 2
    totals, products, gram, squares = design.dataset.total(sums, width=len(outputs), result_size=size)
    design.constant_grams[fold, single] = GramSums(totals[0], products[:, 0], gram).bordered()
    crosses = np.vstack([totals, products]).T[1:, :, None]
    return [_Target(*own) for own in zip(objectives, crosses, squares.tolist(), strict=True)]


def _solved(targets: list[_Target]) -> list[Start]:
    """For targets that have the same Hessian."""
    objective = targets[0].objective
    hessian = Hessian.at(objective, objective.null_theta()).matrix()
    try:
        np.linalg.cholesky(hessian - np.diag(_LEAST_EIGENVALUE * hessian.diagonal()))
    except np.linalg.LinAlgError:
        return [_at_zero(target) for target in targets]
    rights = np.array([objective.unknowns(target.cross) for target in targets])
    pairs = zip(targets, np.linalg.solve(hessian, rights.T).T, strict=True)
    return [_at_optimum(target, hessian, solved) or _at_zero(target) for target, solved in pairs]


def _at_optimum(target: _Target, hessian: Array, solved: Array) -> Start | None:
    """None where the sums cancel too far to give the objective there."""
    objective, lengths = target.objective, np.sqrt(hessian.diagonal())
    right = objective.unknowns(target.cross)
    gradient = hessian @ solved - right
    value = float(target.square + solved @ (gradient - right)) / 2
    # A sum of n products is off by at most n ε times the lengths of its two columns.
    error = (objective.dataset.n_rows + len(right)) * np.finfo(float).eps
    size = lengths @ np.abs(solved) + target.square**0.5
    if not error * size * size <= _WORST_VALUE_ERROR * value:
        return None
    gap = np.square(np.abs(gradient) / lengths + error * size).sum() / _LEAST_EIGENVALUE
    point = _uncentred(objective, objective.from_unknowns(solved), value, objective.from_unknowns(gradient))
    return Start(point.theta, floor=value - gap, point=point)


def _at_zero(target: _Target) -> Start:
    point = _uncentred(target.objective, np.zeros(target.cross.shape), target.square / 2, -target.cross)
    return Start(point.theta, point=point)


def _uncentred(objective: Objective, theta: Array, value: float, gradient: Array) -> Point:
    gradient[1:] += objective.design.centre[:, None] * gradient[0]
    return Point(objective.design.uncentred(theta), value, gradient)
