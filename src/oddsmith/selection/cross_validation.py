"""Scoring λ by K folds, which share their passes and the one copy of X."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, islice

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.summary import standard_error
from oddsmith.families import Family
from oddsmith.objective import Objective, scores_of
from oddsmith.partitions import TEST, Batch
from oddsmith.selection.trials import PathFitter, Trial, stacked
from oddsmith.solvers import Solution

_NUMBERS_SCORED_TOGETHER = 2_000_000


class CrossValidation:
    """Of each fold's objectives at λ = 1. A last fold of None, for all rows, gives the training loss."""

    def __init__(self, units: Sequence[Sequence[Objective]], gap: float, keeps_fits: bool = False) -> None:
        self.fitter, self.keeps_fits = PathFitter([*chain(*units)], gap), keeps_fits
        self.unit, self.folds = units[0][0], [own[0].fold for own in units]

    def __call__(self, strengths: Sequence[float]) -> list[Trial]:
        numbers = len(self.fitter.units) * len(self.unit.free) * self.unit.family.width
        fits, trials = zip(strengths, self.fitter.fits(strengths), strict=True), list[Trial]()
        while run := list(islice(fits, 1 + _NUMBERS_SCORED_TOGETHER // numbers)):
            trials += self._scored(run)
        return trials

    def _scored(self, run: list[tuple[float, list[Solution]]]) -> list[Trial]:
        thetas = np.array([np.hsplit(stacked(fits), len(self.folds)) for _, fits in run])
        score = partial(_fold_losses, family=self.unit.family, folds=self.folds, thetas=thetas)
        weights, losses = self.unit.dataset.total(score, width=thetas[:, 0, 0].size // len(self.folds) + 1)
        return [self._trial(*found, weights, own) for found, own in zip(run, losses.T, strict=True)]

    def _trial(self, strength: float, fits: list[Solution], weights: Array, losses: Array) -> Trial:
        outputs, count = len(fits) // len(self.folds), len(self.folds) - self.folds.count(None)
        by_fold = [fits[first : first + outputs] for first in range(0, len(fits), outputs)]
        means, tested = losses / weights, np.flatnonzero(weights[:count])
        mean, error = float(losses[tested].sum() / weights[tested].sum()), standard_error(means[tested])
        training, theta = (float(means[-1]), stacked(by_fold.pop())) if by_fold[count:] else (np.nan, None)
        return Trial(
            strength, mean, error, training, theta, means[:count], by_fold if self.keeps_fits else ()
        )


def _fold_losses(batch: Batch, family: Family, folds: list[int | None], thetas: Array) -> tuple[Array, Array]:
    """Each fold's held-out weight, and its loss at each λ. `thetas` is (λ, folds, terms, scores)."""
    count = len(thetas)
    weights, losses = np.zeros(len(folds)), np.zeros((len(folds), count))
    for at, fold in enumerate(folds):
        rows = batch if fold is None else batch.take(np.flatnonzero(batch.weights_in(fold, TEST)))
        if rows.n_rows:
            own, scores = rows.weights_in(None), scores_of(rows, np.hstack(list(thetas[:, at])))
            # The rows once for each λ, one below another.
            scores = scores.T.reshape(count, -1, len(own)).swapaxes(0, 1).reshape(-1, count * len(own)).T
            each = family.row_losses(scores, np.concatenate([rows.targets] * count))
            weights[at], losses[at] = own.sum(), each.reshape(count, -1) @ own
    return weights, losses
