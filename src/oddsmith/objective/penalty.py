"""What is added to the loss: a quadratic, an L1 norm, and walls at any bounds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array


class PenaltyBlock(NamedTuple):
    """w' A w / 2, over the coefficients w of a run of terms, for each score."""

    terms: slice
    matrix: Array
    """A, which is symmetric and has no negative eigenvalue."""

    @property
    def rows(self) -> slice:
        """Of theta, whose row 0 is the intercept's."""
        return slice(self.terms.start + 1, self.terms.stop + 1)


class Bounds(NamedTuple):
    """Limits on each row of theta, as (terms + 1, 1) columns that are infinite where there is none."""

    lower: Array
    upper: Array

    @classmethod
    def of(cls, lower: Array, upper: Array) -> "Bounds | None":
        """From the limits of each term. None if none is finite."""
        if not (np.isfinite(lower).any() or np.isfinite(upper).any()):
            return None
        return cls(np.append(-np.inf, lower)[:, None], np.append(np.inf, upper)[:, None])

    def are_active(self, theta: Array) -> Array:
        """A mask of the rows of theta that are at a bound."""
        return np.asarray(((theta <= self.lower) | (theta >= self.upper)).any(axis=1))

    def allow(self, direction: Array) -> bool:
        """Whether theta can go on in this direction for ever."""
        return not (
            ((direction < 0) & (self.lower > -np.inf)) | ((direction > 0) & (self.upper < np.inf))
        ).any()


@dataclass(frozen=True)
class Penalty:
    """Σ l2 w² / 2 + Σ l1 |w| + the blocks, within the bounds.

    `l2` and `l1` are (terms + 1, 1). Row 0 is the intercept's, and is zero.
    """

    l2: Array
    l1: Array
    blocks: tuple[PenaltyBlock, ...] = ()
    bounds: Bounds | None = None

    @classmethod
    def of(cls, strength: float, l1_ratio: float, scales: Array, factors: Array | float = 1.0) -> "Penalty":
        """λ [r Σ|w| + (1 - r)/2 Σ w²], as if each term had been divided by its scale."""
        l2, l1 = np.zeros((2, len(scales) + 1, 1))
        l2[1:, 0] = strength * (1 - l1_ratio) * factors * scales * scales
        if l1_ratio:
            l1[1:, 0] = strength * l1_ratio * factors * scales
        return cls(l2, l1)

    @classmethod
    def none(cls, n_terms: int) -> "Penalty":
        return cls(*np.zeros((2, n_terms + 1, 1)))

    def scaled(self, factor: float) -> "Penalty":
        """With λ multiplied by `factor`. The bounds stay."""
        blocks = tuple(PenaltyBlock(terms, factor * matrix) for terms, matrix in self.blocks if factor)
        return Penalty(factor * self.l2, factor * self.l1, blocks, self.bounds)

    def of_rows(self, rows: Array) -> "Penalty":
        """On some rows of theta, which hold no part of a block."""
        bounds = self.bounds and Bounds(self.bounds.lower[rows], self.bounds.upper[rows])
        return replace(self, l2=self.l2[rows], l1=self.l1[rows], bounds=bounds)

    @cached_property
    def has_l1(self) -> bool:
        return bool(np.count_nonzero(self.l1))

    @property
    def is_smooth(self) -> bool:
        return self.bounds is None and not self.has_l1

    @property
    def covers_all(self) -> bool:
        """Whether every term has an L2 penalty of its own, so that no direction is flat."""
        return bool(self.l2[1:].all())

    @property
    def is_ridge(self) -> bool:
        """Whether it is a weighted sum of squares, and nothing else, that covers every term."""
        return self.is_smooth and not self.blocks and self.covers_all

    @cached_property
    def diagonal(self) -> Array:
        """Of the quadratic part's Hessian."""
        diagonal = self.l2.copy() if self.blocks else self.l2
        for block in self.blocks:
            diagonal[block.rows, 0] += block.matrix.diagonal()
        return diagonal

    def times(self, theta: Array) -> Array:
        """The quadratic part's Hessian times theta, which is its gradient there."""
        product: Array = np.multiply(self.l2, theta, dtype=theta.dtype)
        for block in self.blocks:
            product[block.rows] += block.matrix @ theta[block.rows]
        return product

    def add_blocks(self, matrix: Array, rows: Array, scores: Array) -> None:
        """Add the blocks to a Hessian whose coordinates are in these (sorted) rows of theta, and scores."""
        for block in self.blocks:
            own = slice(*np.searchsorted(rows, [block.rows.start, block.rows.stop]))
            places = rows[own] - block.rows.start
            matrix[own, own] += block.matrix[np.ix_(places, places)] * (scores[own, None] == scores[own])

    def root(self, free: Array) -> Array:
        """Rows whose Gram matrix is the quadratic part's Hessian in the `free` rows of theta."""
        parts = [np.diag(np.sqrt(self.l2[free, 0]))]
        for block in self.blocks:
            values, vectors = np.linalg.eigh(block.matrix)
            part = np.zeros((len(values), len(free)))
            part[:, block.rows] = (vectors * np.sqrt(values.clip(0))).T
            parts.append(part[:, free])
        return np.vstack(parts)

    def value_and_gradient(self, theta: Array) -> tuple[float, Array]:
        """The gradient is of the quadratic part alone."""
        gradient = self.times(theta) if self.blocks else self.l2 * theta
        value = 0.5 * float(np.vdot(gradient, theta))
        return value + float((self.l1 * np.abs(theta)).sum()) if self.has_l1 else value, gradient

    def pulls(self, theta: Array, gradient: Array) -> Array:
        """How hard the gradient pulls at each coordinate. A push against a bound moves nothing."""
        if self.bounds is None:
            return np.abs(gradient)
        has_room = np.where(gradient > 0, theta > self.bounds.lower, theta < self.bounds.upper)
        return np.where(has_room, np.abs(gradient), 0.0)

    def feasible(self, theta: Array) -> Array:
        """The nearest theta within the bounds."""
        return theta if self.bounds is None else theta.clip(*self.bounds)
