"""The straight parts of all the terms. They correlate the most, and so are fitted together."""

from collections.abc import Sequence

import numpy as np

from oddsmith.arrays import Array
from oddsmith.selection.additive.priors import Part
from oddsmith.selection.additive.smoothers import Curvature, GridSmoother


class JointLines:
    """It takes its steps as a smoother does, with the first coefficient of each of these for its own."""

    def __init__(self, smoothers: Sequence[GridSmoother], n_rows: int) -> None:
        self.smoothers, self.values = smoothers, np.empty((len(smoothers), n_rows))
        for values, smoother in zip(self.values, smoothers, strict=True):
            values[:] = smoother.block.times(smoother.root[:, :1])[:, 0]

    @property
    def coefficients(self) -> Array:
        return np.array([smoother.coefficients[0] for smoother in self.smoothers])

    @property
    def prior_variances(self) -> Array:
        return np.array([smoother.variances[Part.LINE] for smoother in self.smoothers])

    def add(self, step: Array) -> None:
        for smoother, slopes in zip(self.smoothers, step, strict=True):
            smoother.coefficients[0] += slopes

    def row_scores(self, coefficients: Array, intercept: Array) -> Array:
        return np.asarray((coefficients.T @ self.values).T + intercept)

    def weigh(self, curvature: Curvature) -> None:
        """Form each score's Hessian. A term that is only a line takes its own from there."""
        self.means, hessians = self.values @ curvature.weights / curvature.weights.sum(axis=0), []
        for means, weights in zip(self.means.T, curvature.weights.T, strict=True):
            scaled = self.values - means[:, None]
            scaled *= np.sqrt(weights)
            hessians.append(scaled @ scaled.T)
        self.hessians, self.rank_share = np.array(hessians), curvature.rank_share
        for at, smoother in enumerate(self.smoothers):
            if smoother.is_line:
                smoother.means, smoother.rank_share = self.means[[at]], self.rank_share
                smoother.hessians = self.hessians[:, at, at, None, None]

    def step(self, residuals: Array) -> Array:
        precisions = 1 / self.prior_variances
        descent = self.values @ residuals - self.means * residuals.sum(axis=0)
        descent -= precisions[:, None] * self.coefficients
        return np.linalg.solve(self.hessians + np.diag(precisions), descent.T[:, :, None])[:, :, 0].T

    def share_freedom(self) -> None:
        """Correlated lines share the degrees of freedom that each has counted as its own."""
        deviations = np.sqrt(self.prior_variances)
        precisions = self.hessians * np.outer(deviations, deviations) + np.eye(len(deviations))
        together = (1 - np.linalg.inv(precisions).diagonal(0, 1, 2)).sum(axis=0).clip(0)
        alone = (1 - 1 / precisions.diagonal(0, 1, 2)).sum(axis=0)
        shares = together / np.maximum(alone, together).clip(1e-300)
        for smoother, freedom, share in zip(self.smoothers, together, shares, strict=True):
            smoother.freedom[0] = (
                self.rank_share * freedom if smoother.is_line else share * smoother.freedom[0]
            )
