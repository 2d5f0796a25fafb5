"""The trials of a search, as `LogisticRegressionCV`'s tables of each fold's score and fit."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.fitting.problem import Problem
from oddsmith.selection.trials import Trial, stacked


class FoldTables(NamedTuple):
    scores: Array
    coefs: Array
    """Its last axes are the scores, and the terms followed by the intercept."""
    steps: Array


def tables_of(problem: Problem, trials: list[list[Trial]]) -> FoldTables:
    """From trials by L1 share and λ. Each table's first axes are the folds, the L1 shares and λ."""
    cells = [[_by_fold(problem, trial) for trial in row] for row in trials]
    tables = ([[cell[part] for cell in row] for row in cells] for part in range(len(FoldTables._fields)))
    return FoldTables(*(np.moveaxis(np.array(table), 2, 0) for table in tables))


def _by_fold(problem: Problem, trial: Trial) -> FoldTables:
    """Leave-one-out counts as a single fold."""
    if not trial.fold_fits:
        coefs = _coefficients(problem, np.asarray(trial.theta))
        return FoldTables(np.array([-trial.held_out]), coefs[None], np.ones(1, int))
    return FoldTables(
        -np.asarray(trial.by_fold),
        np.array([_coefficients(problem, stacked(fits)) for fits in trial.fold_fits]),
        np.array([max(len(fit.history) for fit in fits) for fits in trial.fold_fits]),
    )


def _coefficients(problem: Problem, theta: Array) -> Array:
    theta = problem.design.in_user_units(theta)
    if problem.family.base_scores:
        theta[0] -= theta[0].mean()
    intercept = [0] if problem.spec.intercept else []
    return theta[[*(1 + problem.encoding.places), *intercept]].T
