"""What the cross-validating estimators share: from their parameters to the trials of each λ."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.errors import InputError
from oddsmith.estimators.base import Estimator
from oddsmith.estimators.release import SCORERS_SEE_CLASS_WEIGHTS
from oddsmith.estimators.splitters import Scoring, roles_of, splitter_of
from oddsmith.fitting import Chunk, MemorySource, Source, Spec
from oddsmith.fitting.fit import prepared
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.selection.choosing import Bench, Curve
from oddsmith.fitting.selection.frequencies import with_weights_judged
from oddsmith.model.tuning import Tuning
from oddsmith.selection.cross_validation import CrossValidation
from oddsmith.selection.trials import Fitter, Judge, Trial, stacked
from oddsmith.solvers import Solution

# Scores are reported, so folds are solved more finely than choosing λ alone would need.
_FOLD_GAP = 1e-8


@dataclass(frozen=True)
class Given:
    """The arguments of `fit`."""

    X: Any
    y: Any
    sample_weight: Any
    offset: Any
    groups: Any


def tuning_of(cv: Any, random_state: Any, strengths: Sequence[float] | None, extend: bool = False) -> Tuning:
    if not (random_state is None or isinstance(random_state, Integral)):
        random_state = check_random_state(random_state).randint(2**31)
    # In memory any number of folds goes to a splitter, but it is checked here all the same.
    folds = int(cv) if isinstance(cv, Integral) else None
    return Tuning(folds=folds, seed=int(random_state or 0), strengths=strengths, extend=extend)


@dataclass(frozen=True)
class Searcher:
    """Tries λ for one estimator on one set of rows."""

    estimator: Estimator
    given: Given
    problem: Problem
    tuning: Tuning
    roles: Array | None
    """From a splitter. None leaves the method to us."""
    scorer: Any
    weights: Array | None

    def curve(self, l1_ratio: float) -> Curve | None:
        problem = replace(self.problem, options=replace(self.problem.options, l1_ratio=l1_ratio))
        bench = Bench(problem, self.tuning)
        if self.roles is None:
            curve = bench.curve()
            return curve and replace(curve, settles=False)
        n_folds = self.roles.shape[1]
        fitter = Fitter(problem, l1_ratio, range(n_folds), _FOLD_GAP)
        judge: Judge = partial(_mean_of_folds, CrossValidation(fitter, keeps_fits=True))
        if self.scorer is not None:
            fitted, given = partial(self._fitted, l1_ratio), self.given
            judge = Scoring(judge, self.scorer, fitted, self.roles, given.X, given.y, self.weights)
        return Curve(problem, f"{n_folds}-fold cross-validation", bench.search(judge), len(self.roles))

    def _fitted(self, l1_ratio: float, solutions: Sequence[Solution], strength: float) -> Estimator:
        model = self.problem.model(solutions, strength, l1_ratio)
        quiet = replace(model, record=replace(model.record, notes=()))
        return copy(self.estimator)._adopt(quiet, self.given.y)


def _mean_of_folds(judge: Judge, strengths: Sequence[float]) -> list[Trial]:
    """As in scikit-learn, every fold counts the same. The mean of their fits stands for that of all rows."""
    return [
        replace(
            trial,
            held_out=float(np.nanmean(np.asarray(trial.by_fold))),
            theta=stacked(mean_fit(trial.fold_fits)),
        )
        for trial in judge(strengths)
    ]


def mean_fit(fits: Sequence[Sequence[Solution]]) -> list[Solution]:
    """Over the folds, for each output."""
    return [
        replace(own[0], theta=np.mean([each.theta for each in own], axis=0))
        for own in zip(*fits, strict=True)
    ]


def _class_weights(problem: Problem, chunk: Chunk) -> Array:
    """The weight of each row's class."""
    classes = problem.classes
    assert classes is not None and classes.weights is not None and isinstance(chunk.targets, Coded)
    return np.asarray(classes.weights[classes.encode(chunk.targets)])


@contextmanager
def searching(
    estimator: Estimator, given: Given, options: Spec, tuning: Tuning, scoring: Any
) -> Iterator[Searcher]:
    """`scoring` is None for the model's own loss, which needs no scorer."""
    X, y, cv = given.X, given.y, estimator.cv
    source: Source = estimator._source(X, y, options.task, given.sample_weight, given.offset, given.groups)
    tuning = with_weights_judged(source, tuning)
    roles = weights = None
    if scoring is not None and given.offset is not None:
        raise InputError("A scorer cannot be told of an offset. Use the default scoring.")
    if isinstance(source, MemorySource) and source.resident and (cv is not None or scoring is not None):
        chunk = source.chunk
        roles = roles_of(splitter_of(cv, chunk, tuning.seed), chunk, X, y, given.groups)
        source, weights = MemorySource(replace(chunk, roles=roles)), chunk.weights
    elif scoring is not None or not (cv is None or isinstance(cv, Integral)):
        raise InputError(
            "Rows on a cluster or a device need the default scoring, and cv as None or a number."
        )
    scorer = None if scoring is None else check_scoring(estimator, scoring)
    with prepared(source, options) as problem:
        if scorer is not None and options.class_weight is not None and SCORERS_SEE_CLASS_WEIGHTS:
            weights = _class_weights(problem, chunk) * (1 if weights is None else weights)
        yield Searcher(estimator, given, problem, tuning, roles, scorer, weights)
