"""A cheap stand-in for the inverse Hessian."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Hessian
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.factor import Triangle

# Terms with less curvature than this many times their penalty do no harm by being correlated.
_HEAVY = 8.0
# A new correlation matrix must cover this many terms, and this many times those of the last.
_FEWEST_CORRELATED, _GROWTH = 20, 1.3


class Correlation(NamedTuple):
    """The inverse correlation matrix of some terms, under the curvature of an average class."""

    terms: Array | slice
    inverse: Array

    @classmethod
    def of(cls, hessian: Hessian, terms: Array | None = None) -> "Correlation | None":
        objective, chosen = hessian.objective, slice(None) if terms is None else terms
        gram, held = hessian.average_gram(terms), ~objective.free[1:][chosen]
        matrix = gram[1:, 1:]
        if objective.free[0]:
            matrix = matrix - np.outer(gram[0, 1:], gram[0, 1:] / gram[0, 0])
        # The small addition keeps dependent terms from failing; a preconditioner need not be exact.
        diagonal = 1.0001 * np.maximum(matrix.diagonal(), 0) + objective.penalty.l2[1:, 0][chosen]
        np.fill_diagonal(matrix, diagonal)
        rows = np.arange(1, len(objective.free))[chosen]
        objective.penalty.add_blocks(matrix, rows, 0 * rows)
        diagonal = matrix.diagonal().copy()
        matrix[held] = matrix[:, held] = 0
        np.fill_diagonal(matrix, np.where(diagonal > 0, diagonal, 1.0))
        if (triangle := Triangle.by_cholesky(matrix)) is None:
            return None
        inverse = triangle.inverse() * np.outer(triangle.lengths, triangle.lengths)
        return cls(chosen, inverse.astype(np.float32))


class Preconditioner:
    """Centres each term under each score's curvature, and divides by the Hessian's diagonal."""

    def __init__(self, hessian: Hessian) -> None:
        self.objective = objective = hessian.objective
        self.dtype = np.float32 if hessian.single else np.float64
        total, mean, self.squares = hessian.weighted_moments()
        self.mean: Array = mean.astype(self.dtype, copy=False)
        self.intercept_scale = (objective.free[0] / total).astype(self.dtype)
        self.undo(None)
        l2, free = objective.penalty.l2[1:, 0], objective.free[1:] & objective.free[0]
        is_plain = free & (l2 == objective.penalty.diagonal[1:, 0])
        spans = [span for span in objective.design.partitions if is_plain[span].all() and l2[span].any()]
        self.categories = [(span, 1 / float(l2[span].sum())) for span in spans]

    def undo(self, correlation: Correlation | None) -> None:
        """From now on, also undo this correlation between terms."""
        objective, dataset = self.objective, self.objective.dataset
        # Terms that outnumber the rows must overlap, so that a step in all of them meets less curvature.
        diagonal = self.squares * min(max(dataset.n_rows / dataset.n_terms, 0.1), 1.0)
        correlated = slice(0) if correlation is None else correlation.terms
        diagonal[correlated] = self.squares[correlated]
        diagonal += objective.penalty.diagonal[1:]
        moves = objective.free[1:, None] & (diagonal > 0)
        self.scale = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=moves).astype(self.dtype)
        self.correlation, self.roots = correlation, np.sqrt(self.scale[correlated])

    def heaviest(self, count: int) -> Array:
        """Up to `count` terms, of those whose curvature is furthest beyond their penalty."""
        objective = self.objective
        squares, penalty = self.squares.mean(axis=1), objective.penalty.l2[1:, 0]
        heavy = np.flatnonzero(objective.free[1:] & (squares > _HEAVY * penalty))
        return np.sort(heavy[np.argsort(penalty[heavy] / squares[heavy], kind="stable")[:count]])

    def _centred(self, residual: Array, out: Array | None = None) -> Array:
        terms: Array = np.multiply(self.mean, residual[0], out=out)
        return np.subtract(residual[1:], terms, out=terms)

    def __call__(self, residual: Array) -> Array:
        step = np.empty_like(residual)
        terms = self._centred(residual, step[1:])
        if self.correlation is None:
            terms *= self.scale
        else:
            chosen, inverse = self.correlation
            undone = (inverse @ (terms[chosen] * self.roots).astype(np.float32, copy=False)) * self.roots
            terms *= self.scale
            terms[chosen] = undone
        width = step.shape[1]
        centring = np.vdot(self.mean, terms) if width == 1 else np.einsum("ij,ij->j", self.mean, terms)
        step[0] = residual[0] * self.intercept_scale - centring
        for span, inverse_penalty in self.categories:
            # Raising all of a category's levels and lowering the intercept meets the penalty alone.
            move = (np.add.reduce(residual[1:][span]) - residual[0]) * inverse_penalty
            terms[span] += move
            step[0] -= move
        if width > 1:
            step -= step @ np.full((width, 1), 1 / width, step.dtype)  # scores keep summing to zero
        return step

    def solve(self, gradient: Array) -> Array:
        design = self.objective.design
        return design.uncentred(self(design.centred(gradient)))

    def most_gain(self, residual: Array, value: float = np.inf) -> float:
        """A bound on what a centred gradient could gain: no direction is flatter than the penalty.

        The intercept has no penalty. Its curvature may have fallen since, but only as the `value` has.
        """
        objective, terms = self.objective, self._centred(residual)
        squares = np.einsum("ij,ij->i", terms, terms)
        counts = objective.free[1:] & (squares != 0)
        gains = np.divide(squares, objective.penalty.l2[1:, 0], out=np.zeros(len(squares)), where=counts)
        intercept_scale = np.maximum(self.intercept_scale, 10 / value * objective.free[0])
        return float(gains.sum() + np.square(residual[0]) @ intercept_scale) / 2


class Preconditioning:
    """One search's preconditioners, which hand on their dearest part, the correlation."""

    def __init__(self, costs: Costs) -> None:
        self.costs = costs
        self.correlation: Correlation | None = None
        self.correlated_at = np.inf
        self.spent = 0.0
        """Seconds on products so far, against which a better preconditioner is weighed."""

    def renewed(self, hessian: Hessian, seconds: float) -> Preconditioner:
        """It undoes the correlation of as many heavy terms as can be had in about `seconds`."""
        preconditioner = Preconditioner(hessian)
        count = self.costs.correlated_terms(hessian.rows.n_rows, seconds)
        known = 0 if self.correlation is None else len(self.correlation.inverse)
        if count >= self.costs.terms - 1 > known:
            self.correlation = Correlation.of(hessian)
        elif count > known and not self.costs.is_dense:
            heavy = preconditioner.heaviest(count)
            if len(heavy) > max(_GROWTH * known, _FEWEST_CORRELATED):
                self.correlation = Correlation.of(hessian, heavy)
        if self.correlation is not None:
            preconditioner.undo(self.correlation)
        return preconditioner

    def forget_if_far(self, value: float) -> bool:
        """Drop the correlation once the objective has fallen by more than half, and say so."""
        if value > 0.4 * self.correlated_at:
            return False
        self.correlation, self.correlated_at = None, value
        return True
