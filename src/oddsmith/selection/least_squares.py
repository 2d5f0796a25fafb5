"""Cross-validating least squares under a penalty on the mean loss, so that a fold's λ follows its weight."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Design, Objective
from oddsmith.partitions import Batch
from oddsmith.selection.cross_validation import CrossValidation
from oddsmith.selection.fold_grams import FoldGrams
from oddsmith.selection.trials import Trial, stacked

Objectives = Callable[[float, float, int], list[Objective]]
"""Of a λ, an L1 share and a fold."""


class LeastSquaresFolds:
    """For one target. A trial's `strength` is alpha: λ for each unit of training weight."""

    def __init__(self, design: Design, objectives: Objectives, n_folds: int, gap: float) -> None:
        self.objectives, self.n_folds, self.gap = objectives, n_folds, gap
        self.weights = design.dataset.total(partial(_training_weights, n_folds=n_folds))
        self.grams = FoldGrams.of(design) if FoldGrams.suits(design, n_folds) else None

    def trials(self, l1_ratio: float, alphas: Sequence[float]) -> list[Trial]:
        """For falling alphas. Every fold counts the same, and the mean of their fits stands for all rows'."""
        units = [self.objectives(weight, l1_ratio, fold) for fold, weight in enumerate(self.weights)]
        thetas, errors = self.grams.paths(units, alphas) if self.grams else self._by_passes(units, alphas)
        scored = errors[:, np.isfinite(errors).any(axis=0)]
        count = scored.shape[1]
        means, standard_errors = scored.mean(axis=1), scored.std(axis=1, ddof=min(1, count - 1)) / count**0.5
        rows = zip(alphas, means.tolist(), standard_errors.tolist(), thetas.mean(axis=1), errors, strict=True)
        return [Trial(alpha, mean, error, np.nan, theta, own) for alpha, mean, error, theta, own in rows]

    def _by_passes(self, units: list[list[Objective]], alphas: Sequence[float]) -> tuple[Array, Array]:
        trials = CrossValidation(units, self.gap, keeps_fits=True)(alphas)
        thetas = [[stacked(fit) for fit in trial.fold_fits] for trial in trials]
        return np.array(thetas), np.array([trial.by_fold for trial in trials])


def _training_weights(batch: Batch, n_folds: int) -> Array:
    return np.array([batch.weights_in(fold).sum() for fold in range(n_folds)])
