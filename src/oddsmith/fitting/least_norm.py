"""Least squares with no penalty where the optimum is not unique: the shortest coefficients that reach it."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.fitting.fit import fit_problem
from oddsmith.fitting.problem import Problem
from oddsmith.model import Model
from oddsmith.notes import Note, counted
from oddsmith.objective import Hessian, evaluate_together
from oddsmith.partitions import Batch
from oddsmith.solvers import Solution, Status
from oddsmith.solvers.factor import Triangle
from oddsmith.solvers.rank import DEPENDENT

# Up to here X is written out and decomposed, and past it LSQR needs only its products.
_MOST_DENSE_ENTRIES = 20_000_000
_MOST_GRAM_TERMS = 4000
_PLAIN_PIVOT = 1e-3
_LSQR_TOLERANCE = 1e-14
_LSQR_OUT_OF_STEPS = 7


def fit_least_norm(problem: Problem) -> tuple[Model, int | None]:
    """The model, and the rank of the centred terms where that is known."""
    dataset, terms = problem.design.dataset, int(problem.free()[1:].sum())
    is_wide = terms >= dataset.n_rows or terms > _MOST_GRAM_TERMS
    if is_wide and dataset.resident and problem.objectives(0.0, 0.0)[0].penalty.bounds is None:
        return _Rows(problem).fit()
    earlier = list(problem.notes)
    model = fit_problem(problem, 0.0, 0.0)
    rank = terms - len(model.not_estimable)
    if not model.not_estimable or problem.objectives(0.0, 0.0)[0].penalty.bounds is not None:
        return model, rank
    # The warning that some terms were left at zero no longer holds.
    kept = [note for note in model.record.notes if note in earlier or note.kind == "convergence"]
    shared = f"{counted(len(model.not_estimable), 'term')} depend on others, and share an effect with them."
    record = replace(model.record, notes=(*kept, Note(shared, "decision")))
    coef, intercept = _shortened(problem, model)
    return replace(
        model, coef=coef, intercept=intercept, record=record, not_estimable=(), statistics=None
    ), rank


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


class _Rows:
    """The centred and weighted rows, in memory, as a matrix of few rows or of very many terms."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.dataset, self.free = problem, problem.design.dataset, problem.free()[1:]
        weights, targets = map(np.concatenate, zip(*self.dataset.total(_weights_and_targets), strict=True))
        shares = weights / weights.sum() * problem.design.intercept
        self.roots, self.target_means = np.sqrt(weights)[:, None], shares @ targets
        self.means = self._t_times(shares[:, None])[:, 0]
        self.targets = self.roots * (targets - self.target_means)

    def fit(self) -> tuple[Model, int | None]:
        is_small = len(self.roots) * len(self.means) <= _MOST_DENSE_ENTRIES
        coef, rank, status = self._by_decomposition() if is_small else self._by_lsqr()
        thetas = np.hsplit(np.vstack([self.target_means - self.means @ coef, coef]), coef.shape[1])
        solutions = [
            Solution(point.theta, point.value, 0.0, status, [point.value])
            for point in evaluate_together(self.problem.objectives(0.0, 0.0), thetas)
        ]
        return self.problem.model(solutions, 0.0, 0.0), rank

    def _by_decomposition(self) -> tuple[Array, int, Status]:
        matrix = np.vstack(self.dataset.total(lambda batch: [batch.block.dense()])) - self.means
        matrix *= self.roots
        matrix[:, ~self.free] = 0.0
        kernel, has_intercept = matrix @ matrix.T, self.problem.design.intercept
        # Centring takes one direction from the rows. Targets have no part in it, so it can be filled in.
        kernel += (
            has_intercept
            * kernel.trace()
            / np.square(self.roots).sum()
            / len(kernel)
            * self.roots
            * self.roots.T
        )
        if triangle := Triangle.by_cholesky(kernel, _PLAIN_PIVOT):
            coef = matrix.T @ triangle.solve(self.targets)
            coef += matrix.T @ triangle.solve(self.targets - matrix @ coef)  # mends the kernel's rounding
            return coef, len(matrix) - has_intercept, Status.CONVERGED
        coef, _, rank, _ = np.linalg.lstsq(matrix, self.targets, rcond=DEPENDENT)
        return coef, int(rank), Status.CONVERGED

    def _by_lsqr(self) -> tuple[Array, None, Status]:
        """Paige and Saunders's method, which from zero never leaves the span of the rows."""
        from scipy.sparse.linalg import LinearOperator, lsqr

        def times(coef: Array) -> Array:
            scores = np.vstack(self.dataset.total(lambda batch: [batch.block.times(coef[:, None])]))
            return np.asarray(self.roots * (scores - self.means @ coef))[:, 0]

        def t_times(residuals: Array) -> Array:
            weighted = self.roots * residuals[:, None]
            return np.asarray((self._t_times(weighted)[:, 0] - self.means * weighted.sum()) * self.free)

        matrix = LinearOperator((len(self.roots), len(self.means)), times, t_times, dtype=float)
        steps = self.problem.options.max_iterations
        found = [lsqr(matrix, y, 0.0, _LSQR_TOLERANCE, _LSQR_TOLERANCE, 0.0, steps) for y in self.targets.T]
        is_short = any(stop == _LSQR_OUT_OF_STEPS for _, stop, *_ in found)
        coef = np.column_stack([each[0] for each in found])
        return coef, None, Status.OUT_OF_STEPS if is_short else Status.CONVERGED

    def _t_times(self, residuals: Array) -> Array:
        return self.dataset.total(lambda batch: batch.block.t_times(residuals[batch.span]))


def _weights_and_targets(batch: Batch) -> list[tuple[Array, Array]]:
    return [(batch.weights_in(None), batch.targets - (0 if batch.offsets is None else batch.offsets))]
