"""Ridge estimators that choose their own penalty. docs/tuning.md describes how."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.estimators.base import shape_of
from oddsmith.estimators.elsewhere import is_elsewhere
from oddsmith.estimators.linear import Regressor, ridge_penalty
from oddsmith.estimators.parameters import documented
from oddsmith.estimators.ridge_classifier import LeastSquaresClassifier
from oddsmith.estimators.scorers import ScoredLabels, ScoredRows, Scorer, by_sorted_label
from oddsmith.estimators.searching import FitArguments, Searcher, Searching
from oddsmith.fitting.choosing import LambdaSearch, ValidationCurve
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.selection.tuned import fit_chosen, search_of
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.selection.results import Search
from oddsmith.selection.trials import CVScorer, Trial
from oddsmith.tuning.choices import Tuning

_MEANINGS = {
    "alphas": "float or list of float: The values of λ to try. By default they come from the data's scale.",
    "store_cv_results": "bool: Whether to keep `cv_results_`. It needs leave-one-out.",
}


class RidgeSearching(Searching):
    """Chooses the alpha of a least-squares fit."""

    alphas: float | Sequence[float] | None
    store_cv_results: bool
    alpha_per_target = False
    search_: Search | None

    @documented()
    def fit(  # type: ignore[override]
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Choose alpha, then fit all rows."""
        given, tuning = FitArguments(X, y, sample_weight, offset, groups, params), self._tuning()
        scoring = self._scoring_for(given)
        if self._needs_each_row() or (scoring is not None and self.cv is None and groups is None):
            with self._searcher(given, tuning, scoring, None, split=False) as searcher:
                if curve := self._curve_by_row(searcher, given):
                    return self._adopt(self._searched(searcher, curve), y)
        split = self.cv is not None or scoring is not None
        with self._searcher(given, tuning, scoring, self.cv, split) as searcher:
            return self._adopt(self._searched(searcher, searcher.curve(0.0)), y)

    def _scoring_for(self, given: FitArguments) -> Any:
        """None for the model's own loss."""
        return None if self.scoring == "neg_mean_squared_error" else self.scoring

    def _needs_each_row(self) -> bool:
        """Whether the choice, or what is kept of it, can come only from leave-one-out."""
        if not (self.store_cv_results or self.alpha_per_target):
            return False
        if self.cv is not None:
            asker = "store_cv_results" if self.store_cv_results else "alpha_per_target"
            raise InputError(f"cv!=None and {asker}=True are incompatible, since it needs leave-one-out.")
        return True

    def _tuning(self) -> Tuning:
        return self._tuning_of(
            None if self.alphas is None else np.ravel(np.asarray(self.alphas, float)).tolist()
        )

    def _curve_by_row(self, searcher: Searcher, given: FitArguments) -> ValidationCurve | None:
        """None where rows cannot be left out one at a time, and folds will do."""
        problem, search = searcher.problem, LambdaSearch(searcher.problem, searcher.tuning)
        cv_scorer = search.leave_one_out(keeps_scores=True) if problem.design.dataset.resident else None
        if cv_scorer is None or search.count.cases.sum() < 2:
            if not self._needs_each_row():
                return None
            raise InputError(
                "store_cv_results and alpha_per_target need leave-one-out: no groups, rows in memory, "
                "more than 1 sample, and at most 3,000 rows or terms."
            )
        rows = problem.design.dataset.total(lambda batch: [(batch.targets, batch.weights_in(None))])
        targets, weights = map(np.concatenate, zip(*rows, strict=True))
        if searcher.scorer is not None:
            cv_scorer = self._scored(cv_scorer, searcher.scorer, problem, targets, weights)
        trials = search.trials(cv_scorer)
        if self.store_cv_results:
            results = self._results_by_row(searcher, trials, targets, weights)
            results = _with_weightless_rows(results, given, 0.0 if self.scoring is None else np.nan)
            self.cv_results_ = results if len(shape_of(given.y)) > 1 or is_classifier(self) else results[:, 0]
        return ValidationCurve(problem, "exact leave-one-out", trials, len(targets))

    def _scored(
        self, cv_scorer: CVScorer, scorer: Scorer, problem: Problem, targets: Array, weights: Array
    ) -> CVScorer:
        # Rows that do not count are gone by now, so y and the weights are taken from those that are left.
        if "sample_weight" in scorer.metadata:
            scorer = replace(scorer, metadata={**scorer.metadata, "sample_weight": weights})
        if problem.classes is None:
            return ScoredRows(cv_scorer, replace(scorer, y=targets), self.alpha_per_target)
        labels = problem.classes.labels
        return ScoredLabels(cv_scorer, replace(scorer, y=labels[targets]), labels)

    def _results_by_row(
        self, searcher: Searcher, trials: list[Trial], targets: Array, weights: Array
    ) -> Array:
        """For each row, output and alpha, the weighted squared error; under a `scoring`, the prediction."""
        problem = searcher.problem
        scores = {trial.strength: np.asarray(trial.left_out_scores) for trial in trials}
        results = np.stack([scores[alpha] for alpha in searcher.tuning.strengths or scores], axis=2)
        expected = problem.family.expected(targets, np.array(problem.outputs))[:, :, None]
        if problem.classes is not None:
            results, expected = (
                by_sorted_label(part, problem.classes.labels) for part in (results, expected)
            )
        return weights[:, None, None] * np.square(results - expected) if self.scoring is None else results

    def _searched(self, searcher: Searcher, curve: ValidationCurve | None) -> Model:
        trials = curve.trials if curve else []
        self.alphas_ = np.array(searcher.tuning.strengths or [trial.strength for trial in trials])
        self.search_ = search_of(curve) if curve else None
        return self._chosen(searcher, trials)

    def _chosen(self, searcher: Searcher, trials: list[Trial]) -> Model:
        problem = searcher.problem
        if self.alpha_per_target and len(problem.outputs) > 1:
            bests = [searcher.best(_of_target(trials, target)) for target in problem.outputs]
            self.alpha_: Any = np.array([best.strength for best in bests])
            self.best_score_: Any = -np.array([best.held_out for best in bests])
            spec = replace(problem.spec, **ridge_penalty(self.alpha_))
            return fit_chosen(replace(problem, spec=spec), spec.strength, 0.0)
        best = searcher.best(trials) if trials else None
        model = fit_chosen(problem, best.strength if best else None, 0.0, searcher.tuning.strengths)
        self.alpha_, self.best_score_ = model.spec.strength, -best.held_out if best else np.nan
        return model


def _with_weightless_rows(results: Array, given: FitArguments, filler: float) -> Array:
    """The fit drops rows of zero weight. They get their places back, so that the results line up with X."""
    if np.ndim(given.sample_weight) == 0:
        return results
    is_kept = np.ravel(given.sample_weight) > 0
    if is_kept.sum() != len(results):  # others were dropped too, as by missing="drop"
        return results
    whole = np.full((len(is_kept), *results.shape[1:]), filler)
    whole[is_kept] = results
    return whole


def _of_target(trials: list[Trial], target: int) -> list[Trial]:
    return [replace(trial, held_out=float(np.asarray(trial.by_fold)[target])) for trial in trials]


@documented(
    alpha_per_target="bool: Whether each column of y gets an alpha of its own. It needs leave-one-out.",
    **_MEANINGS,
)
class RidgeCV(RidgeSearching, Regressor):
    """Ridge regression with alpha chosen on held-out rows; with no `cv`, by exact leave-one-out.

    Attributes
    ----------
    alpha_, best_score_ : float, or array of shape (targets,)
        What was chosen, and its held-out score.
    alphas_ : array
        What was tried.
    cv_results_ : array of shape (rows, alphas) or (rows, targets, alphas)
        Each row's squared error when it is left out; under a `scoring`, its prediction.
    search_ : Search or None
        The curve of errors and the path of coefficients, for plots.

    Examples
    --------
    >>> RidgeCV(alphas=[0.01, 100.0]).fit([[0.0], [1.0], [2.0], [3.0]], [0.1, 0.9, 2.1, 2.9]).alpha_
    0.01
    """

    def __init__(
        self,
        alphas: float | Sequence[float] | None = None,
        *,
        cv: Any = None,
        scoring: Any = None,
        alpha_per_target: bool = False,
        store_cv_results: bool = False,
        fit_intercept: bool = True,
        degree: int = 1,
        standardize: bool = False,
        missing: str = "error",
        penalty_factor: Mapping[str, float] | Sequence[float] | None = None,
        reference: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        gcv_mode: str | None = None,
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.scoring = scoring
        self.alpha_per_target = alpha_per_target
        self.store_cv_results = store_cv_results
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.standardize = standardize
        self.missing = missing
        self.penalty_factor = penalty_factor
        self.reference = reference
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.gcv_mode = gcv_mode

    def _spec(self) -> Spec:
        return Spec("regression", **self._shared_options())


@documented(**_MEANINGS)
class RidgeClassifierCV(RidgeSearching, LeastSquaresClassifier):
    """`RidgeClassifier` with alpha chosen on held-out rows; with no `cv`, by exact leave-one-out.

    The default scoring is accuracy on folds, and squared error under leave-one-out. Its attributes are
    those of `RidgeCV`, with a target of 1 and -1 for each class's model.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [5.0], [6.0], [7.0]], ["no", "no", "no", "yes", "yes", "yes"]
    >>> RidgeClassifierCV(alphas=[0.1, 1000.0]).fit(X, y).alpha_
    0.1
    """

    _scores_with_class_weights = True

    def __init__(
        self,
        alphas: float | Sequence[float] | None = None,
        *,
        cv: Any = None,
        scoring: Any = None,
        store_cv_results: bool = False,
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        degree: int = 1,
        standardize: bool = False,
        missing: str = "error",
        penalty_factor: Mapping[str, float] | Sequence[float] | None = None,
        reference: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.scoring = scoring
        self.store_cv_results = store_cv_results
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.degree = degree
        self.standardize = standardize
        self.missing = missing
        self.penalty_factor = penalty_factor
        self.reference = reference
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _spec(self) -> Spec:
        return Spec(least_squares=True, class_weight=self.class_weight, **self._shared_options())

    def _scoring_for(self, given: FitArguments) -> Any:
        can_be_scored = given.offset is None and not is_elsewhere(given.X)
        if self.scoring is None and self.cv is not None and can_be_scored:
            return "accuracy"
        return self.scoring
