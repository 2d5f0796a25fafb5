"""One term's posterior given the others, and the update of its variances by the evidence (MacKay, 1992)."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.selection.additive.priors import FIRST_VARIANCES, Part, PlacedAxis, Prior

POOLING = np.array([4.0, 1.0, 1.0, 1.0, 0.2])
"""A part's variance leans toward that of its kind, by so many degrees of freedom. Lines are most alike."""
# Larger leaps let a term with few rows diverge.
_MOST_CHANGE = 5.0
LEAST_VARIANCE = 1e-14
# By part. Correlated lines need large coefficients that cancel. A few missing cells, all of one class,
# would raise their own variance without end, where a category's other levels hold it back.
_MOST_VARIANCES = np.array([1e4, 25.0, 25.0, 4.0, 25.0])
# A walk's steps follow Student's t, so that a curve can jump in one place and stay calm in the others.
_STEP_FREEDOM = 3.0
# Directions with less information than this, beside their prior's, stay too near zero to be worth fitting.
_LEAST_INFORMATION = 0.03
# On the first variances. With many rows, a slight bend shows only under a narrow prior.
_SCREENED_FACTORS = 1.0, 0.1, 0.01


class WhitenedTerm(NamedTuple):
    """A term for the final fit. Its scores are `root @ coefficients`, which are standard normals a priori."""

    root: Array | float
    """(cells, coefficients), or the standard deviation of cells that each have a coefficient."""
    start: Array
    """(coefficients, scores)."""
    lower: Array | None = None
    """The least value of each coefficient."""


class Curvature(NamedTuple):
    """The second derivatives of the rows' losses, as if the scores had nothing to do with each other."""

    weights: Array
    """(rows, scores)."""
    rank_share: float = 1.0
    """Classes' scores in fact move against each other, and so have only this share of the freedom."""


class Smoother(ABC):
    most_variances = _MOST_VARIANCES

    def __init__(self, placed: Sequence[PlacedAxis], block: Block, parts: Array, width: int) -> None:
        self.placed, self.block, self.parts = placed, block, parts
        self.coefficients = np.zeros((len(parts), width))
        self.variances = FIRST_VARIANCES.copy()
        self.factors = np.ones(len(parts))
        """On each coefficient's variance."""
        self.freedom = np.zeros(len(parts))
        """Each coefficient's effective degrees of freedom at the last step, over all scores."""
        self.means = np.zeros((len(parts), width))
        """Of what each coefficient multiplies, under the curvature. The intercept takes up their effect."""

    @property
    def has_line(self) -> bool:
        return int(self.parts[0]) == Part.LINE

    @property
    def is_line(self) -> bool:
        return len(self.parts) == 1 and self.has_line

    @property
    def prior_variances(self) -> Array:
        return np.asarray(self.variances[self.parts] * self.factors)

    @abstractmethod
    def scores(self, coefficients: Array) -> Array:
        """At each cell."""

    @abstractmethod
    def weigh(self, curvature: Curvature) -> None: ...

    @abstractmethod
    def step(self, residuals: Array) -> Array:
        """The Newton step of the coefficients, with the intercept free and the other terms held."""

    @abstractmethod
    def sum_of_squares(self) -> float:
        """Of its scores, under the curvature."""

    @abstractmethod
    def basis(self, scale: Array) -> tuple[WhitenedTerm, Array]:
        """With the standard errors of its (scores, cells), for `scale` times the curvature of each score."""

    def add(self, step: Array) -> None:
        self.coefficients += step

    def row_scores(self, coefficients: Array, intercept: Array) -> Array:
        return self.block.times(self.scores(coefficients) + intercept)

    def sums(self) -> Array:
        """For each part: the sum of squares of its coefficients, and its degrees of freedom."""
        squares = np.square(self.coefficients).sum(axis=1) / self.factors
        return np.array([np.bincount(self.parts, each, len(Part)) for each in (squares, self.freedom)])

    def learn(self, sums: Array, pooled: Array) -> None:
        wanted = (sums[0] + POOLING * pooled) / (sums[1] + POOLING)
        least = np.maximum(self.variances / _MOST_CHANGE, LEAST_VARIANCE)
        self.variances = np.maximum(least, np.minimum(wanted, self.variances * _MOST_CHANGE))
        np.minimum(self.variances, self.most_variances, out=self.variances)
        if sums[1, Part.WALK]:
            sizes = np.square(self.coefficients).sum(axis=1) / self.variances[Part.WALK]
            factors = (sizes + _STEP_FREEDOM) / (self.freedom + _STEP_FREEDOM)
            self.factors = np.where(self.parts == Part.WALK, factors, 1.0)


class LevelSmoother(Smoother):
    """A category. Its Hessian is diagonal, so the work grows only with the number of levels."""

    most_variances = np.full(len(Part), 25.0)

    def __init__(self, placed: PlacedAxis, block: Block, width: int) -> None:
        super().__init__([placed], block, np.full(block.n_terms, Part.LEVELS), width)

    def scores(self, coefficients: Array) -> Array:
        return coefficients

    def weigh(self, curvature: Curvature) -> None:
        self.totals, self.rank_share = self.block.t_times(curvature.weights), curvature.rank_share
        self.means = self.totals / self.totals.sum(axis=0)

    def step(self, residuals: Array) -> Array:
        sums = self.block.t_times(residuals) + self.totals * self.coefficients
        posterior = 1 / (self.totals + 1 / self.variances[Part.LEVELS])
        trust = self.totals * posterior
        whole = trust.sum(axis=0)
        self.freedom = self.rank_share * (trust * (1 - (1 - trust) / whole)).sum(axis=1)
        intercept = (sums * posterior).sum(axis=0) / whole
        return np.asarray(sums * posterior - trust * intercept - self.coefficients)

    def sum_of_squares(self) -> float:
        centred = self.coefficients - (self.means * self.coefficients).sum(axis=0)
        return float((self.totals * np.square(centred)).sum())

    def basis(self, scale: Array) -> tuple[WhitenedTerm, Array]:
        variance, shares = self.variances[Part.LEVELS], self.placed[0].shares[:, None]
        posterior = 1 / (scale * self.totals + 1 / variance)
        from_average = posterior * (1 - 2 * shares) + (shares**2 * posterior).sum(axis=0)
        deviation = float(np.sqrt(variance))
        return WhitenedTerm(deviation, self.coefficients / deviation), np.sqrt(from_average.clip(0)).T


class GridSmoother(Smoother):
    """A curve, steps or a pair. The rows enter through a weighted cross-table of its cells."""

    def __init__(self, placed: Sequence[PlacedAxis], block: Block, prior: Prior, width: int) -> None:
        super().__init__(placed, block, prior.parts, width)
        self.root = prior.root

    def scores(self, coefficients: Array) -> Array:
        return np.asarray(self.root @ coefficients)

    def weigh(self, curvature: Curvature) -> None:
        self.rank_share = curvature.rank_share
        self.hessians = np.empty((self.means.shape[1], len(self.parts), len(self.parts)))
        for score, weights in enumerate(curvature.weights.T):
            table = self.block.gram(weights)
            totals = table.sum(axis=0)  # a row's shares of the cells add up to 1
            self.means[:, score] = totals @ self.root / totals.sum()
            centred = self.root - self.means[:, score]
            self.hessians[score] = centred.T @ (table @ centred)

    def _sums(self, residuals: Array) -> Array:
        """The right-hand side of its equations, as (scores, coefficients, 1)."""
        by_cell = self.block.t_times(residuals)
        gradient = self.root.T @ by_cell - self.means * by_cell.sum(axis=0)
        return np.asarray(gradient.T[:, :, None] + self.hessians @ self.coefficients.T[:, :, None])

    def _precisions(self, deviations: Array) -> Array:
        """Of the posterior, in units of the prior's standard deviations."""
        precisions: Array = self.hessians * (deviations[:, None] * deviations)
        precisions.reshape(len(precisions), -1)[:, :: len(deviations) + 1] += 1
        return precisions

    def step(self, residuals: Array) -> Array:
        deviations = np.sqrt(self.prior_variances)
        covariances = np.linalg.inv(self._precisions(deviations))
        self.freedom = self.rank_share * (1 - covariances.diagonal(0, 1, 2)).sum(axis=0).clip(0)
        units = deviations[:, None]
        return np.asarray(
            units * (covariances @ (units * self._sums(residuals)))[:, :, 0].T - self.coefficients
        )

    def evidence(self, residuals: Array, factors: Array | float = 1.0) -> float:
        """The log of how much likelier the targets are with it, under these factors on its variances."""
        deviations = np.sqrt(self.prior_variances * factors)
        precisions, sums = self._precisions(deviations), deviations[:, None] * self._sums(residuals)
        fit = np.vdot(sums, np.linalg.solve(precisions, sums))
        return float(fit - self.rank_share * np.linalg.slogdet(precisions)[1].sum()) / 2

    def promise(self, residuals: Array) -> float:
        """The log evidence for bends, before their variances have been learnt."""
        plain = self.is_plain
        best = max(self.evidence(residuals, np.where(plain, 1.0, factor)) for factor in _SCREENED_FACTORS)
        return best - self.evidence(residuals, plain)

    @property
    def is_plain(self) -> Array:
        """Which coefficients a straight line has too."""
        return np.asarray((self.parts == Part.LINE) | (self.parts == Part.LEVELS))

    def grow(self, prior: Prior, variances: Array) -> None:
        """Take on a prior with further parts, which start at zero with these variances. Then `weigh` it."""
        is_old, coefficients = np.isin(prior.parts, self.parts), self.coefficients
        variances = np.where(np.isin(list(Part), self.parts), self.variances, variances)
        super().__init__(self.placed, self.block, prior.parts, coefficients.shape[1])
        self.root, self.variances, self.coefficients[is_old] = prior.root, variances, coefficients

    def keep(self, kept: Array) -> None:
        self.root, self.hessians = self.root[:, kept], self.hessians[:, kept][:, :, kept]
        self.parts, self.factors, self.freedom = self.parts[kept], self.factors[kept], self.freedom[kept]
        self.coefficients, self.means = self.coefficients[kept], self.means[kept]

    def sum_of_squares(self) -> float:
        by_score = self.coefficients.T[:, :, None]
        return float(np.vdot(by_score, self.hessians @ by_score))

    def basis(self, scale: Array) -> tuple[WhitenedTerm, Array]:
        """In the directions of Demmler and Reinsch (1975), where the prior and the rows are both diagonal."""
        deviations = np.sqrt(self.prior_variances)
        hessians = scale[:, None, None] * self.hessians * (deviations[:, None] * deviations)
        information, rotation = np.linalg.eigh(hessians.sum(axis=0))
        root = (self.root * deviations) @ rotation
        by_score = ((hessians @ rotation) * rotation).sum(axis=1)
        standard_errors = np.sqrt(1 / (1 + by_score.clip(0)) @ np.square(root).T)
        kept = information >= min(_LEAST_INFORMATION, information[-1])
        start = rotation[:, kept].T @ (self.coefficients / deviations[:, None])
        return WhitenedTerm(root[:, kept], start), standard_errors
