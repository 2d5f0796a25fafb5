"""Scoring λ by K folds, which share their passes and the one copy of X."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.summary import standard_error
from oddsmith.families import Family
from oddsmith.objective import scores_of
from oddsmith.partitions import TEST, Batch
from oddsmith.selection.trials import PathFitter, Trial, stacked
from oddsmith.solvers import Solution

_NUMBERS_SCORED_TOGETHER = 2_000_000


@dataclass(frozen=True)
class CrossValidation:
    fitter: PathFitter
    """A last fold of None stands for all rows, and gives the path and the training loss."""
    keeps_fits: bool = False

    def __call__(self, strengths: Sequence[float]) -> list[Trial]:
        trials: list[Trial] = []
        waiting: dict[float, list[list[Solution]]] = {}
        for strength, fits in zip(strengths, self.fitter.fits(strengths), strict=True):
            waiting[strength] = fits
            size = len(waiting) * len(fits) * len(fits[0]) * fits[0][0].theta.size
            if size > _NUMBERS_SCORED_TOGETHER or strength == strengths[-1]:
                trials += self._scored(waiting)
                waiting = {}
        return trials

    def _scored(self, fits: dict[float, list[list[Solution]]]) -> list[Trial]:
        problem, folds = self.fitter.problem, self.fitter.folds
        paths = [np.hstack([stacked(each[at]) for each in fits.values()]) for at in range(len(folds))]
        score = partial(_fold_losses, family=problem.family, folds=folds, paths=paths, count=len(fits))
        weights, losses = problem.design.dataset.total(score, width=paths[0].shape[1] // len(folds) + 1)
        tested = np.array([fold is not None for fold in folds])
        trials = []
        for (strength, found), sums in zip(fits.items(), losses.T, strict=True):
            means = sums / weights
            trials.append(
                Trial(
                    strength,
                    float(sums[tested].sum() / weights[tested].sum()),
                    standard_error(means[tested & (weights > 0)]),
                    np.nan if tested[-1] else float(means[-1]),
                    None if tested[-1] else stacked(found[-1]),
                    means[tested],
                    found[: tested.sum()] if self.keeps_fits else (),
                )
            )
        return trials


def _fold_losses(
    batch: Batch, family: Family, folds: Sequence[int | None], paths: list[Array], count: int
) -> tuple[Array, Array]:
    """Each fold's held-out weight, and its loss at each of `count` λ."""
    weights, losses = np.zeros(len(folds)), np.zeros((len(folds), count))
    for at, (fold, path) in enumerate(zip(folds, paths, strict=True)):
        rows = batch if fold is None else batch.take(np.flatnonzero(batch.weights_in(fold, TEST)))
        if rows.block.n_rows:
            own, scores = rows.weights_in(None), scores_of(rows, path)
            # The rows once for each λ, one below another.
            scores = scores.T.reshape(count, -1, len(own)).swapaxes(0, 1).reshape(-1, count * len(own)).T
            each = family.row_losses(scores, np.concatenate([rows.targets] * count))
            weights[at], losses[at] = own.sum(), each.reshape(count, -1) @ own
    return weights, losses
