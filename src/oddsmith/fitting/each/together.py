"""Newton's method for many models at once, which differ in one column only.

All start from the fit of the shared covariates, in coordinates where each Hessian is then the identity.
There is no line search: a model that does not plainly converge is handed back, for the full solver.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import Family

# The first steps are taken in single precision.
_ROUGH_STEPS, _MOST_STEPS = 2, 12
# Where the last step moves no score this far, no standard error is off by half of it.
_NO_DRIFT = 3e-7
# A variance this many times its value at the start has cost digits, or is on its way to infinity.
_LARGEST_INFLATION = 1e5
# It keeps a singular Hessian from stopping the others, and is lost in the rounding of any that is accepted.
_RIDGE = 1e-14
# Where less than this share of its variance is a column's own, the full solver decides whether any is.
_PLAINLY_INDEPENDENT = 1e-8
# The products of each pair of covariates are kept only where they take no more numbers than this.
_MOST_PRODUCTS = 4_000_000


class Estimates(NamedTuple):
    """Each runs over the columns. The coefficient is NaN where it was not found."""

    coef: Array
    variance: Array
    loss: Array


@dataclass(frozen=True)
class SharedFit:
    """The model of the covariates alone. Arrays have a column for each row of the data."""

    family: Family
    targets: Array
    scores: Array
    basis: Array
    """It spans the intercept and the covariates, and is orthonormal under the curvature."""

    @classmethod
    def of(cls, family: Family, targets: Array, scores: Array, covariates: Array) -> Self:
        design = np.column_stack([np.ones(len(scores)), covariates - covariates.mean(axis=0)])
        upper = np.linalg.qr(design * np.sqrt(family.curvature(scores[:, None], targets)), mode="r")
        return cls(
            family, targets, scores, np.ascontiguousarray(np.linalg.solve(np.transpose(upper), design.T))
        )

    @cached_property
    def _expected(self) -> Array:
        expected = self.family.expected(self.targets, np.array(self.family.outputs(2, 1)))
        return expected.astype(self.scores.dtype)

    @cached_property
    def _in_single_precision(self) -> "SharedFit":
        return replace(self, scores=self.scores.astype(np.float32), basis=self.basis.astype(np.float32))

    @cached_property
    def _products(self) -> Array | None:
        """Of each pair of basis vectors, so that one matrix product gives every model's Gram matrix."""
        if self.basis.size * len(self.basis) > _MOST_PRODUCTS:
            return None
        first, second = self._pairs
        return np.asarray(self.basis[first] * self.basis[second])

    @cached_property
    def _pairs(self) -> tuple[Array, ...]:
        return np.triu_indices(len(self.basis))

    @cached_property
    def _largest_values(self) -> Array:
        return np.asarray(np.abs(self.basis).max(axis=1))

    @cached_property
    def _start(self) -> tuple[Array, Array]:
        """Each row's gradient and curvature."""
        _, gradients, curvature = self._derivatives(self.scores[None])
        return gradients[0], curvature[0]

    def estimates(self, columns: Array, present: Array | None) -> Estimates:
        """For (models, rows) values, which are overwritten. `present` marks the rows that each model has."""
        gradients, curvature = self._start
        lengths = self._whiten(columns, curvature)
        thetas = np.zeros((len(columns), len(self.basis) + 1))
        if present is None:
            thetas[:, -1] = -(columns @ gradients)
        if not self.family.quadratic:
            single = columns.astype(np.float32)
            for _ in range(_ROUGH_STEPS):
                steps = self._in_single_precision._step(single, present, thetas)[0]
                thetas -= np.where(np.isfinite(steps), steps, 0)
        coef, variance, loss = self._finished(columns, present, thetas)
        return Estimates(coef / lengths, variance / lengths**2, loss)

    def _whiten(self, columns: Array, curvature: Array) -> Array:
        """Leave what the covariates do not hold, at unit length. Returns its length; NaN if it is nothing."""
        columns -= columns.mean(axis=1, keepdims=True)
        shares = columns @ (self.basis * curvature).T
        columns -= shares @ self.basis
        squares = np.square(columns) @ curvature
        lengths = np.sqrt(
            np.where(squares > _PLAINLY_INDEPENDENT * np.square(shares).sum(axis=1), squares, np.nan)
        )
        columns *= 1 / lengths[:, None]
        return np.asarray(lengths)

    def _finished(self, columns: Array, present: Array | None, thetas: Array) -> Array:
        found, waiting = np.full((3, len(columns)), np.nan), np.arange(len(columns))
        largest_values = np.maximum(columns.max(axis=1), -columns.min(axis=1))
        for count in range(_MOST_STEPS):
            steps, variances, losses = self._step(columns, present, thetas)
            thetas = thetas - steps
            drifts = (
                np.abs(steps[:, :-1]) @ self._largest_values + np.abs(steps[:, -1]) * largest_values[waiting]
            )
            is_sound = (variances > 0).all(axis=1) & (variances.max(axis=1) < _LARGEST_INFLATION)
            # One step solves a quadratic, and the second evaluation gives its loss.
            is_done = is_sound & (count > 0 if self.family.quadratic else drifts < _NO_DRIFT)
            found[:, waiting[is_done]] = np.array([thetas[:, -1], variances[:, -1], losses])[:, is_done]
            going = is_sound & ~is_done
            if not going.any():
                break
            waiting, columns, thetas = waiting[going], columns[going], thetas[going]
            present = None if present is None else present[going]
        return found

    def _derivatives(self, scores: Array) -> tuple[Array, Array, Array]:
        losses, gradients = self.family.value_and_gradient(scores.T, self._expected)
        return losses.T, gradients.T, self.family.curvature(scores.T, self.targets).T

    def _step(self, columns: Array, present: Array | None, thetas: Array) -> tuple[Array, Array, Array]:
        """Each model's Newton step, the diagonal of its inverse Hessian, and its loss."""
        thetas = thetas.astype(columns.dtype)
        scores = thetas[:, :-1] @ self.basis
        scores += self.scores
        scores += thetas[:, -1:] * columns
        losses, gradients, curvature = parts = self._derivatives(scores)
        if present is not None:
            for part in parts:
                part *= present
        gradient = np.column_stack([gradients @ self.basis.T, np.einsum("mr,mr->m", gradients, columns)])
        inverses = np.linalg.inv(self._hessians(columns, curvature))
        return np.einsum("mij,mj->mi", inverses, gradient), inverses.diagonal(0, 1, 2), losses.sum(axis=1)

    def _hessians(self, columns: Array, curvature: Array) -> Array:
        size, (first, second) = len(self.basis) + 1, self._pairs
        hessians = np.empty((len(columns), size, size))
        if self._products is None:
            hessians[:, :-1, :-1] = [(self.basis * each) @ self.basis.T for each in curvature]
        else:
            hessians[:, first, second] = hessians[:, second, first] = curvature @ self._products.T
        curvature *= columns
        hessians[:, -1, :-1] = hessians[:, :-1, -1] = curvature @ self.basis.T
        hessians[:, -1, -1] = np.einsum("mr,mr->m", curvature, columns)
        return np.asarray(hessians + _RIDGE * np.eye(size))
