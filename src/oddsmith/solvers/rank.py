"""Which terms the earlier ones determine."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Hessian, Objective, Penalty, Point
from oddsmith.objective.losses import SquaredLoss
from oddsmith.solvers.factor import Triangle

DEPENDENT = 1e-11
"""A unit-length column is dependent if less than this is left of it beside the earlier ones."""
_PLAINLY_INDEPENDENT = 1e-4


def unpenalised_terms(objective: Objective) -> Array:
    """A mask over the rows of theta."""
    mask: Array = objective.free & (objective.penalty.l2[:, 0] == 0) & (objective.penalty.l1[:, 0] == 0)
    return mask


def dependent_terms(objective: Objective, order: Array) -> Array:
    """The rows of theta that are unpenalised, and determined by such rows earlier in `order`."""
    candidates, zeros = unpenalised_terms(objective), np.zeros_like(objective.penalty.l2)
    plain = replace(objective, loss=SquaredLoss(), penalty=Penalty(zeros, zeros), free=candidates)
    hessian = Hessian.exact(plain, Point(zeros, 0.0, zeros))
    # Columns that are independent on some rows are independent on all.
    for rows in dict.fromkeys([objective.design.survey, objective.dataset]):
        if Triangle.by_cholesky(replace(hessian, rows=rows).matrix(), _PLAINLY_INDEPENDENT):
            return np.zeros(0, np.intp)
    order = order[candidates[order]]
    columns = hessian.triangle()[:, np.cumsum(candidates)[order] - 1]
    dependent: Array = order[~independent_columns(columns)]
    return dependent


def independent_columns(columns: Array) -> Array:
    """Gram-Schmidt in the given order, which passes over a dependent column as plain QR cannot."""
    basis = np.zeros((min(columns.shape), len(columns)))
    independent, rank = np.zeros(columns.shape[1], bool), 0
    for position, column in enumerate(np.ascontiguousarray(columns.T)):
        left = column / (np.linalg.norm(column) or 1.0)
        for _ in range(2):  # the second round removes what rounding left of the first
            left -= (basis[:rank] @ left) @ basis[:rank]
        length = np.linalg.norm(left)
        if length > DEPENDENT and rank < len(basis):
            basis[rank], independent[position] = left / length, True
            rank += 1
    return independent
