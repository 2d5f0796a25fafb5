"""Ridge estimators that choose their own penalty. docs/tuning.md describes how."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from oddsmith.errors import InputError
from oddsmith.estimators.linear import Regressor, ridge_penalty
from oddsmith.estimators.parameters import documented
from oddsmith.estimators.ridge_classifier import LeastSquaresClassifier
from oddsmith.estimators.scorers import ScoredRows
from oddsmith.estimators.searching import FitArguments, Searcher, Searching
from oddsmith.fitting.choosing import LambdaSearch, ValidationCurve
from oddsmith.fitting.selection.tuned import fit_chosen, search_of
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.selection.results import Search
from oddsmith.selection.trials import Trial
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
        scoring = None if self.scoring == "neg_mean_squared_error" else self.scoring  # the model's own loss
        by_row = self._needs_each_row(scoring, groups)
        given, tuning = FitArguments(X, y, sample_weight, offset, groups, params), self._tuning()
        split = not by_row and (self.cv is not None or scoring is not None)
        with self._searcher(given, tuning, scoring, self.cv, split) as searcher:
            curve = self._curve_by_row(searcher, np.ndim(y)) if by_row else searcher.curve(0.0)
            trials = curve.trials if curve else []
            model = self._chosen(searcher, trials)
        self.alphas_ = np.array(tuning.strengths or [trial.strength for trial in trials])
        self.search_ = search_of(curve) if curve else None
        return self._adopt(model, y)

    def _needs_each_row(self, scoring: Any, groups: Any) -> bool:
        """Whether the choice, or what is kept of it, takes each row's leave-one-out prediction."""
        if not (self.store_cv_results or self.alpha_per_target):
            return scoring is not None and self.cv is None and groups is None and not is_classifier(self)
        if self.cv is not None:
            asker = "store_cv_results" if self.store_cv_results else "alpha_per_target"
            raise InputError(f"cv!=None and {asker}=True are incompatible, since it needs leave-one-out.")
        if scoring is not None and is_classifier(self):
            raise InputError("A classifier's scoring needs folds, so it rules out store_cv_results=True.")
        return True

    def _tuning(self) -> Tuning:
        return self._tuning_of(
            None if self.alphas is None else np.ravel(np.asarray(self.alphas, float)).tolist()
        )

    def _curve_by_row(self, searcher: Searcher, y_axes: int) -> ValidationCurve:
        problem, search = searcher.problem, LambdaSearch(searcher.problem, searcher.tuning)
        cv_scorer = search.leave_one_out(keeps_scores=True) if problem.design.dataset.resident else None
        if cv_scorer is None or search.count.cases.sum() < 2:
            raise InputError(
                "store_cv_results, alpha_per_target and a scoring with no cv need leave-one-out: no "
                "groups, rows in memory, more than 1 sample, and at most 3,000 rows or terms."
            )
        rows = problem.design.dataset.total(lambda batch: [(batch.targets, batch.weights_in(None))])
        targets, weights = map(np.concatenate, zip(*rows, strict=True))
        targets = problem.family.expected(targets, np.array(problem.outputs))
        if (scorer := searcher.scorer) is not None:
            # Rows that do not count are gone by now, so the weights are taken from those that are left.
            metadata = {
                name: weights if name == "sample_weight" else value for name, value in scorer.metadata.items()
            }
            cv_scorer = ScoredRows(
                cv_scorer, replace(scorer, y=targets, metadata=metadata), self.alpha_per_target
            )
        trials = search.trials(cv_scorer)
        if self.store_cv_results:
            scores = {trial.strength: np.asarray(trial.left_out_scores) for trial in trials}
            results = np.stack([scores[alpha] for alpha in searcher.tuning.strengths or scores], axis=2)
            if self.scoring is None:
                results = weights[:, None, None] * np.square(results - targets[:, :, None])
            if problem.classes is not None and len(problem.outputs) > 1:
                results = results[:, np.argsort(problem.classes.labels)]  # as in `classes_`
            self.cv_results_ = results if y_axes > 1 or is_classifier(self) else results[:, 0]
        return ValidationCurve(problem, "exact leave-one-out", trials, len(targets))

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
    """`RidgeClassifier` with alpha chosen on held-out rows; with no `cv` or `scoring`, by leave-one-out.

    Its attributes are those of `RidgeCV`, with a target of 1 and -1 for each class's model.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [5.0], [6.0], [7.0]], ["no", "no", "no", "yes", "yes", "yes"]
    >>> RidgeClassifierCV(alphas=[0.1, 1000.0]).fit(X, y).alpha_
    0.1
    """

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
