"""Least squares with no penalty where the optimum is not unique: the shortest coefficients that reach it."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.fitting.fit import fit_problem
from oddsmith.fitting.problem import Problem
from oddsmith.inference.rank import DEPENDENT
from oddsmith.model import Model
from oddsmith.notes import Note, counted
from oddsmith.objective import Hessian, evaluate_together
from oddsmith.objective.centred_rows import MOST_DENSE_ENTRIES, CentredRows
from oddsmith.solvers import Solution, Status
from oddsmith.solvers.factor import Triangle

_MOST_GRAM_TERMS = 4000
# Up to this size, decomposing a sparse matrix in full is quicker than iterating.
_FEW_ENTRIES = 200_000
# Rows with pivots above this are so plainly independent that their Gram matrix keeps enough digits.
_PLAIN_PIVOT = 1e-3
_LSQR_TOLERANCE = 1e-14
_LSQR_OUT_OF_STEPS = 7


def fit_least_norm(problem: Problem) -> tuple[Model, int | None]:
    """The model, and the rank of the centred terms where that is known."""
    dataset, terms = problem.design.dataset, int(problem.free()[1:].sum())
    is_wide = terms >= dataset.n_rows or terms > _MOST_GRAM_TERMS
    has_bounds = problem.objectives(0.0, 0.0)[0].penalty.bounds is not None
    if is_wide and dataset.resident and not has_bounds:
        return _fit_in_row_space(problem)
    earlier = list(problem.notes)
    model = fit_problem(problem, 0.0, 0.0)
    rank = terms - len(model.not_estimable)
    if not model.not_estimable or has_bounds:
        return model, rank
    # The warning that some terms were left at zero no longer holds.
    kept = [note for note in model.record.notes if note in earlier or note.kind == "convergence"]
    shared = f"{counted(len(model.not_estimable), 'term')} depend on others, and share an effect with them."
    record = replace(model.record, notes=(*kept, Note(shared, "decision")))
    coef, intercept = _shortened(problem, model)
    model = replace(model, coef=coef, intercept=intercept, record=record, not_estimable=(), statistics=None)
    return model, rank


def _shortened(problem: Problem, model: Model) -> tuple[Array, Array]:
    """The coefficients and intercepts, less their part in the directions that change no score."""
    objective, design = problem.objectives(0.0, 0.0)[0], problem.design
    gram = Hessian.at(objective, objective.null_theta()).grams()[0]
    rows = 1 + problem.encoding.places
    dependent = rows[list(model.not_estimable)]
    kept = np.setdiff1d(np.flatnonzero(objective.free), dependent)
    scale = gram.diagonal()[kept, None] ** -0.5
    null = np.zeros((len(gram), len(dependent)))
    null[dependent] = np.eye(len(dependent))
    null[kept] = -scale * np.linalg.solve(
        scale * gram[np.ix_(kept, kept)] * scale.T, scale * gram[np.ix_(kept, dependent)]
    )
    null[0] -= (design.centre + design.shift) @ null[1:]
    excess = null @ np.linalg.lstsq(null[rows], model.coef.T)[0]
    return model.coef - excess[rows].T, model.intercept - excess[0]


def _fit_in_row_space(problem: Problem) -> tuple[Model, int | None]:
    """For few rows, or very many terms."""
    objectives, dataset = problem.objectives(0.0, 0.0), problem.design.dataset
    rows, entries = CentredRows(objectives), dataset.n_rows * dataset.n_terms
    can_write_out, is_sparse = entries <= MOST_DENSE_ENTRIES, 4 * dataset.entries_per_row < dataset.n_terms
    rank, status = None, Status.OUT_OF_STEPS
    if not can_write_out or (is_sparse and entries > _FEW_ENTRIES):
        coef, status = _by_lsqr(rows)
    if can_write_out and status is not Status.CONVERGED:
        (coef, rank), status = _by_decomposition(rows), Status.CONVERGED
    points = evaluate_together(objectives, rows.thetas(coef))
    gaps = [0.0 if status is Status.CONVERGED else point.value for point in points]
    solutions = [
        Solution(point.theta, point.value, gap, status, [point.value])
        for point, gap in zip(points, gaps, strict=True)
    ]
    return problem.model(solutions, 0.0, 0.0), rank


def _by_decomposition(rows: CentredRows) -> tuple[Array, int]:
    matrix = rows.dense()
    if triangle := Triangle.by_cholesky(rows.kernel(matrix), _PLAIN_PIVOT):
        coef = matrix.T @ triangle.solve(rows.targets)
        coef += matrix.T @ triangle.solve(rows.targets - matrix @ coef)  # mends the kernel's rounding
        return coef, len(matrix) - rows.has_intercept
    coef, _, rank, _ = np.linalg.lstsq(matrix, rows.targets, rcond=DEPENDENT)
    return coef, int(rank)


def _by_lsqr(rows: CentredRows) -> tuple[Array, Status]:
    """Paige and Saunders's method, which from zero never leaves the span of the rows."""
    from scipy.sparse.linalg import LinearOperator, lsqr

    matrix = LinearOperator(
        (len(rows.roots), len(rows.means)),
        lambda coef: rows.times(coef[:, None]),
        lambda residuals: rows.t_times(residuals[:, None]),
        dtype=float,
    )
    found = [lsqr(matrix, y, atol=_LSQR_TOLERANCE, btol=_LSQR_TOLERANCE, conlim=0) for y in rows.targets.T]
    is_short = any(stop == _LSQR_OUT_OF_STEPS for _, stop, *_ in found)
    coef = np.column_stack([own for own, *_ in found])
    return coef, Status.OUT_OF_STEPS if is_short else Status.CONVERGED
