"""Cross-validating least squares under a penalty on the mean loss, so that a fold's λ follows its weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import Family
from oddsmith.objective import Design, Objective
from oddsmith.partitions import Batch
from oddsmith.selection.cross_validation import CrossValidation
from oddsmith.selection.fold_grams import FoldGrams
from oddsmith.selection.trials import PathFitter, Penalised, Trial, stacked


@dataclass(frozen=True)
class LeastSquaresFolds:
    """The objectives of one target, whose `strength` is alpha: λ for each unit of training weight."""

    problem: Penalised
    n_folds: int
    gap: float

    @property
    def design(self) -> Design:
        return self.problem.design

    @property
    def family(self) -> Family:
        return self.problem.family

    def objectives(self, strength: float, l1_ratio: float, fold: int | None = None) -> list[Objective]:
        assert fold is not None
        return self.problem.objectives(strength * self._weights[fold], l1_ratio, fold)

    def trials(self, l1_ratio: float, alphas: Sequence[float]) -> list[Trial]:
        """For falling alphas. Every fold counts the same, and the mean of their fits stands for all rows'."""
        by_grams = FoldGrams.suits(self.design, self.n_folds)
        thetas, errors = (self._by_grams if by_grams else self._by_passes)(l1_ratio, alphas)
        scored = errors[:, np.isfinite(errors).any(axis=0)]
        count = scored.shape[1]
        means, deviations = scored.mean(axis=1).tolist(), scored.std(axis=1, ddof=min(1, count - 1))
        rows = zip(alphas, means, (deviations / np.sqrt(count)).tolist(), thetas, errors, strict=True)
        return [
            Trial(alpha, mean, error, theta=theta, by_fold=own) for alpha, mean, error, theta, own in rows
        ]

    @cached_property
    def _weights(self) -> Array:
        return np.asarray(self.design.dataset.total(partial(_training_weights, n_folds=self.n_folds)))

    @cached_property
    def _grams(self) -> FoldGrams:
        return FoldGrams.of(self.design)

    def _by_grams(self, l1_ratio: float, alphas: Sequence[float]) -> tuple[Array, Array]:
        units = [self.objectives(1.0, l1_ratio, fold)[0] for fold in range(self.n_folds)]
        thetas, errors = zip(*(self._grams.path(unit, alphas) for unit in units), strict=True)
        return np.mean(thetas, axis=0), np.array(errors).T

    def _by_passes(self, l1_ratio: float, alphas: Sequence[float]) -> tuple[Array, Array]:
        cv_scorer = CrossValidation(
            PathFitter(self, l1_ratio, range(self.n_folds), self.gap), keeps_fits=True
        )
        found = {trial.strength: trial for trial in cv_scorer(list(dict.fromkeys(alphas)))}
        thetas = [np.mean([stacked(fit) for fit in found[alpha].fold_fits], axis=0) for alpha in alphas]
        return np.array(thetas), np.array([found[alpha].by_fold for alpha in alphas])


def _training_weights(batch: Batch, n_folds: int) -> Array:
    return np.array([batch.weights_in(fold).sum() for fold in range(n_folds)])
