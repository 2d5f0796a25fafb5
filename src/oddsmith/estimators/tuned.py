"""Estimators that choose their own penalty. docs/tuning.md describes them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.estimators.linear import Regressor
from oddsmith.estimators.logistic import Classifier
from oddsmith.estimators.penalties import FROM_L1_RATIO, check_mixes, is_unset, l1_share, strength_of
from oddsmith.estimators.release import HAS_NEW_TABLES, SCORERS_SEE_CLASS_WEIGHTS
from oddsmith.estimators.searching import Given, Searcher, mean_fit, searching, tuning_of
from oddsmith.fitting import Spec
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.selection.choosing import Bench, Curve
from oddsmith.fitting.selection.tuned import fit_chosen, search_of
from oddsmith.model import Model
from oddsmith.model.tuning import Tuning
from oddsmith.selection.results import Search
from oddsmith.selection.trials import Judge, Trial, best_of, stacked
from oddsmith.solvers import Solution


class LogisticRegressionCV(Classifier):
    """Logistic regression with C = 1 / λ, and the L1 share, chosen on held-out rows.

    A number of `Cs` spreads that many from 1e-4 to 1e4, and goes on past an end where the best lies
    there. A list is tried as it is. With no `cv`, approximate leave-one-out is used where it is
    quick, and five seeded folds elsewhere.

    >>> X, y = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0]], [0, 0, 0, 1, 1, 1]
    >>> LogisticRegressionCV(Cs=[1e-6, 1.0]).fit(X, y).predict([[1.0], [4.0]]).tolist()
    [0, 1]
    """

    search_: Search | None
    scores_: Any
    coefs_paths_: Any

    def __init__(
        self,
        *,
        Cs: int | Sequence[float] = 10,
        alphas: int | Sequence[float] | None = None,
        l1_ratios: Sequence[float] | None = None,
        cv: Any = None,
        scoring: Any = None,
        refit: bool = True,
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        solver: str = "auto",
        multiclass: str = "multinomial",
        degree: int = 1,
        standardize: bool = False,
        missing: str = "error",
        penalty_factor: Mapping[str, float] | Sequence[float] | None = None,
        reference: Mapping[str, Any] | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        use_legacy_attributes: bool | None = None,
        penalty: str | None = FROM_L1_RATIO,
        dual: bool = False,
        intercept_scaling: float = 1,
        verbose: int = 0,
    ) -> None:
        self.Cs = Cs
        self.alphas = alphas
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.multiclass = multiclass
        self.degree = degree
        self.standardize = standardize
        self.missing = missing
        self.penalty_factor = penalty_factor
        self.reference = reference
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes
        self.penalty = penalty
        self.dual = dual
        self.intercept_scaling = intercept_scaling
        self.verbose = verbose

    def _options(self) -> Spec:
        multiclass: Any = self.multiclass
        return Spec(multiclass=multiclass, class_weight=self.class_weight, **self._shared_options())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Self:
        """Choose the penalty, then fit all rows. Rows of one of the `groups` are held out together."""
        strengths, ratios, tuning = self._strengths(), self._ratios(), self._tuning()
        weighs_alike = self.class_weight is None or SCORERS_SEE_CLASS_WEIGHTS
        scoring = None if self.scoring == "neg_log_loss" and weighs_alike else self.scoring
        given = Given(X, y, sample_weight, offset, groups)
        with searching(self, given, self._options_for(y), tuning, scoring) as searcher:
            curves = _on_one_grid(searcher, ratios)
            if not curves:
                return self._adopt(self._unsearched(searcher.problem, strengths, ratios), y)
            table = [{trial.strength: trial for trial in curve.trials} for curve in curves]
            self._record_grid(sorted(table[0], reverse=True) if tuning.extend else strengths)
            trials = [[row[strength] for strength in self.alphas_] for row in table]
            model = self._chosen(searcher.problem, trials, ratios)
        self._adopt(model, y)
        self.search_ = search_of(min(curves, key=lambda curve: curve.best.held_out))
        self._describe(curves[0].problem, trials)
        return self

    @property
    def _is_by_alpha(self) -> bool:
        """Whether the grid is `alphas` rather than `Cs`. Either may be at scikit-learn's default of 10."""
        if is_unset(self.Cs, 10):
            return self.alphas is not None
        if self.alphas is None or is_unset(self.alphas, 10):
            return False
        raise InputError("You must set either 'alphas' or 'Cs', but not both: each alpha is 1 / C.")

    @property
    def _grid(self) -> Any:
        return self.alphas if self._is_by_alpha else 10 if is_unset(self.Cs, 10) else self.Cs

    def _tuning(self) -> Tuning:
        return tuning_of(self.cv, self.random_state, self._strengths(), isinstance(self._grid, Integral))

    def _strengths(self) -> list[float]:
        grid = self._grid
        if isinstance(grid, Integral) and int(grid) >= 1:
            return [float(strength) for strength in np.logspace(4, -4, int(grid))]
        if np.ndim(grid) != 1 or not np.size(grid):
            name = "alphas" if self._is_by_alpha else "Cs"
            raise InputError(f"{name} must be a count, or a list of numbers; got {grid!r}.")
        return list(map(float if self._is_by_alpha else strength_of, np.asarray(grid).tolist()))

    def _ratios(self) -> list[float]:
        given = [None] if self.l1_ratios is None else self.l1_ratios
        if np.ndim(given) != 1 or not len(given):
            raise InputError(f"l1_ratios must be a list of numbers between 0 and 1; got {given!r}.")
        ratios = [l1_share(self.penalty, ratio) for ratio in given]
        check_mixes(self.penalty, ratios)
        return [replace(self._options(), l1_ratio=ratio).l1_ratio for ratio in ratios]  # which checks each

    def _unsearched(self, problem: Problem, strengths: list[float], ratios: list[float]) -> Model:
        model = fit_chosen(problem, None, ratios[0], strengths)
        self.scores_, self.coefs_paths_, self.search_ = {}, {}, None
        self._record_grid(strengths)
        self._record_choice(model)
        return model

    def _chosen(self, problem: Problem, trials: list[list[Trial]], ratios: list[float]) -> Model:
        flat, shares = [trial for row in trials for trial in row], np.repeat(ratios, len(trials[0]))
        best = best_of(flat)
        if self.refit or not best.fold_fits:
            at = next(place for place, trial in enumerate(flat) if trial is best)
            starts = [each.theta for each in mean_fit(best.fold_fits)] if self.solver != "gd" else []
            return fit_chosen(problem, best.strength, float(shares[at]), starts=starts or None)
        # As in scikit-learn: the mean of each fold's own best fit, and of its alpha or its C.
        places = np.nan_to_num(np.array([trial.by_fold for trial in flat]), nan=np.inf).argmin(axis=0)
        fits = [flat[place].fold_fits[fold] for fold, place in enumerate(places)]
        strengths = np.array([flat[place].strength for place in places])
        strength = strengths.mean() if self._is_by_alpha else 1 / _inverse(strengths).mean()
        return problem.model(mean_fit(fits), strength, float(shares[places].mean()))

    @property
    def _is_legacy(self) -> bool:
        chosen = self.use_legacy_attributes
        return not HAS_NEW_TABLES if chosen in (None, "warn", "deprecated") else bool(chosen)

    def _record_grid(self, strengths: Sequence[float]) -> None:
        self.alphas_ = np.array(strengths)
        is_listed = not self._is_by_alpha and np.ndim(self._grid)
        self.Cs_ = np.array(self._grid, float) if is_listed else _inverse(self.alphas_)
        no_ratios = [0.0 if HAS_NEW_TABLES else None]
        self.l1_ratios_ = np.array(no_ratios if self.l1_ratios is None else self.l1_ratios)

    def _record_choice(self, model: Model) -> None:
        def shaped(value: Any) -> Any:
            return np.full(len(model.intercept), value) if self._is_legacy else float(value)

        strength = model.spec.strength
        # The listed C is given back as it was, since 1 / (1 / C) need not be C.
        listed = self.Cs_[self.alphas_ == strength]
        self.C_ = shaped(listed[0] if len(listed) else _inverse(strength))
        self.alpha_, self.l1_ratio_ = shaped(strength), shaped(model.spec.l1_ratio)

    def _describe(self, problem: Problem, trials: list[list[Trial]]) -> None:
        """scikit-learn's tables, in either of its layouts. Where we chose the method, they have one fold."""
        self._record_choice(self.model_)
        columns = [[_by_fold(problem, trial) for trial in row] for row in trials]
        # (folds, ratios, Cs, ...)
        scores, paths, steps = (
            np.moveaxis(np.array([[cell[part] for cell in row] for row in columns]), 2, 0)
            for part in range(3)
        )
        self.scores_ = scores
        self.coefs_paths_ = paths
        self.n_iter_ = steps
        if self._is_legacy:
            has_shares = HAS_NEW_TABLES or self.l1_ratios is not None
            scores, paths, steps = (
                table.swapaxes(1, 2) if has_shares else table[:, 0] for table in (scores, paths, steps)
            )
            labels = np.asarray(self.classes_)[-paths.shape[-2] :].tolist()
            self.scores_ = dict.fromkeys(labels, scores)
            self.coefs_paths_ = {label: paths[..., at, :] for at, label in enumerate(labels)}
            self.n_iter_ = steps[None]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The `scoring` of these rows, or the accuracy if there is none."""
        if self.scoring is None:
            return float(super().score(X, y, sample_weight))
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(check_scoring(self, self.scoring)(self, X, y, **weights))


def _on_one_grid(searcher: Searcher, ratios: list[float]) -> list[Curve]:
    """A curve for each L1 share. Where one went past the grid's end, the others follow it."""
    curves = [curve for ratio in ratios if (curve := searcher.curve(ratio))]
    if len(curves) < len(ratios):
        return []
    tried = sorted({trial.strength for curve in curves for trial in curve.trials})
    whole = replace(searcher, tuning=replace(searcher.tuning, strengths=tried, extend=False))
    is_alike = len({curve.method for curve in curves}) == 1
    if not is_alike:  # losses by leave-one-out and by folds cannot be compared
        whole = replace(whole, tuning=replace(whole.tuning, folds=5))
    return [
        curve if is_alike and len(curve.trials) == len(tried) else whole.curve(ratio) or curve
        for curve, ratio in zip(curves, ratios, strict=True)
    ]


def _inverse(strengths: Array | float) -> Array:
    """C for each λ, which is infinite where there is no penalty."""
    with np.errstate(divide="ignore"):
        return 1 / np.asarray(strengths, float)


def _by_fold(problem: Problem, trial: Trial) -> tuple[Array, Array, Array]:
    """Each fold's score, its coefficients (scores, terms and then the intercept), and its steps."""
    if not trial.fold_fits:
        return (
            np.array([-trial.held_out]),
            _coefficients(problem, np.asarray(trial.theta))[None],
            np.ones(1, int),
        )
    paths = [_coefficients(problem, stacked(fits)) for fits in trial.fold_fits]
    return -np.asarray(trial.by_fold), np.array(paths), np.array([_steps(fits) for fits in trial.fold_fits])


def _steps(fits: Sequence[Solution]) -> int:
    return max(len(fit.history) for fit in fits)


def _coefficients(problem: Problem, theta: Array) -> Array:
    theta = problem.design.in_user_units(theta)
    if problem.family.base_scores:
        theta[0] -= theta[0].mean()
    return theta[[*(1 + problem.encoding.places), *[0] * problem.options.intercept]].T


class RidgeCV(Regressor):
    """Ridge regression with alpha chosen on held-out rows; with no `cv`, by exact leave-one-out.

    With no `alphas` it searches from the scale of the data. `gcv_mode` is accepted for scikit-learn's sake.

    >>> RidgeCV(alphas=[0.01, 100.0]).fit([[0.0], [1.0], [2.0], [3.0]], [0.1, 0.9, 2.1, 2.9]).alpha_
    0.01
    """

    search_: Search | None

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

    def _options(self) -> Spec:
        return Spec("regression", **self._shared_options())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Self:
        """Choose alpha, then fit all rows. Rows of one of the `groups` are held out together."""
        tuning = self._tuning()
        alphas = tuning.strengths
        scoring = None if self.scoring == "neg_mean_squared_error" else self.scoring
        by_row = self.store_cv_results or self.alpha_per_target
        by_row |= scoring is not None and self.cv is None and groups is None
        given = Given(X, y, sample_weight, offset, groups)
        with searching(self, given, self._options_for(y), tuning, None if by_row else scoring) as searcher:
            problem = searcher.problem
            if by_row:
                return self._adopt(self._fit_by_row(searcher, scoring), y)
            curve = searcher.curve(0.0)
            model = fit_chosen(problem, curve.best.strength if curve else None, 0.0, alphas)
        self.alphas_ = np.array(alphas or [trial.strength for trial in (curve.trials if curve else ())])
        self.search_ = search_of(curve) if curve else None
        self.alpha_: Any = model.spec.strength
        self.best_score_: Any = -curve.best.held_out if curve else np.nan
        return self._adopt(model, y)

    def _tuning(self) -> Tuning:
        alphas = None if self.alphas is None else np.ravel(np.asarray(self.alphas, float)).tolist()
        return tuning_of(self.cv, self.random_state, alphas)

    def _fit_by_row(self, searcher: Searcher, scoring: Any) -> Model:
        """For the choices that need each row's leave-one-out prediction."""
        problem, bench = searcher.problem, Bench(searcher.problem, searcher.tuning)
        judge = bench.leave_one_out(keeps_scores=True) if problem.design.dataset.resident else None
        if judge is None or self.cv is not None or bench.count.cases.sum() < 2:
            raise InputError(
                "store_cv_results, alpha_per_target and a scoring with no cv need leave-one-out: no cv or "
                "groups, rows in memory, more than 1 sample, and at most 3,000 rows or terms."
            )
        rows = problem.design.dataset.total(lambda batch: [(batch.targets, batch.weights_in(None))])
        targets, weights = map(np.concatenate, zip(*rows, strict=True))
        if scoring is not None:
            judge = _scored_by_row(judge, check_scoring(self, scoring), targets, weights)
        trials = bench.search(judge)
        self.search_ = search_of(Curve(problem, "exact leave-one-out", trials, len(targets)))
        by_strength = {trial.strength: trial for trial in trials}
        self.alphas_ = np.array(searcher.tuning.strengths or list(by_strength))
        if self.store_cv_results:
            scores = np.stack(
                [np.asarray(by_strength[alpha].left_out_scores) for alpha in self.alphas_], axis=2
            )
            errors = weights[:, None, None] * np.square(scores - targets[:, :, None])
            results = errors if scoring is None else scores
            self.cv_results_ = results if np.ndim(searcher.given.y) > 1 else results[:, 0]
        if self.alpha_per_target and targets.shape[1] > 1:
            return self._fit_each_target(problem, trials)
        best = best_of(trials)
        self.alpha_, self.best_score_ = best.strength, -best.held_out
        return fit_chosen(problem, best.strength, 0.0)

    def _fit_each_target(self, problem: Problem, trials: list[Trial]) -> Model:
        losses = np.array([trial.by_fold for trial in trials])
        self.alpha_ = np.array([trials[place].strength for place in losses.argmin(axis=0)])
        self.best_score_ = -losses.min(axis=0)
        models = {
            alpha: fit_chosen(problem, alpha or np.finfo(float).tiny, 0.0) for alpha in set(self.alpha_)
        }
        coef = np.array([models[alpha].coef[target] for target, alpha in enumerate(self.alpha_)])
        intercept = np.array([models[alpha].intercept[target] for target, alpha in enumerate(self.alpha_)])
        return replace(models[self.alpha_.max()], coef=coef, intercept=intercept)


class _Echo(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer, which wants an estimator, score predictions that are already made."""

    def predict(self, predictions: Array) -> Array:
        return predictions


def _scored_by_row(judge: Judge, scorer: Any, targets: Array, weights: Array) -> Judge:
    given = {} if (weights == 1).all() else {"sample_weight": weights}

    def scored(trial: Trial) -> Trial:
        pairs = zip(np.asarray(trial.left_out_scores).T, targets.T, strict=True)
        losses = np.array([-scorer(_Echo(), scores, own, **given) for scores, own in pairs])
        return replace(trial, held_out=float(losses.mean()), by_fold=losses)

    return lambda strengths: [scored(trial) for trial in judge(strengths)]
