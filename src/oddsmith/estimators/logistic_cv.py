"""Logistic regression that chooses its own penalty. docs/tuning.md describes how."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.metrics import check_scoring

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.estimators.fold_tables import tables_of
from oddsmith.estimators.logistic import ProbabilisticClassifier
from oddsmith.estimators.parameters import documented
from oddsmith.estimators.penalties import (
    FROM_L1_RATIO,
    check_mixes,
    is_unset,
    l1_share,
    require_penalty,
    strength_of,
)
from oddsmith.estimators.release import HAS_NEW_TABLES, SCORERS_SEE_CLASS_WEIGHTS
from oddsmith.estimators.scorers import told_of_classes
from oddsmith.estimators.searching import FitArguments, Searcher, Searching, mean_fit
from oddsmith.fitting.choosing import ValidationCurve
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.selection.tuned import fit_chosen, search_of
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.selection.results import Search
from oddsmith.selection.trials import Trial
from oddsmith.tuning.choices import FOLDS, Tuning

_USUAL_COUNT = 10


@documented(
    Cs="int or list of float: The values of C to try. A count spreads that many from 1e-4 to 1e4, and goes "
    "on past an end where the best lies there.",
    alphas="int or list of float: Another spelling of `Cs`, in which each value is λ = 1 / C.",
    l1_ratios="list of float: The L1 shares to try.",
    refit="bool: Whether to fit all rows at the best penalty. Otherwise the folds' best fits are averaged.",
    use_legacy_attributes="bool: Whether the attributes have the shapes of scikit-learn before 1.10. "
    "By default they follow the installed release.",
)
class LogisticRegressionCV(Searching, ProbabilisticClassifier):
    """Logistic regression with C = 1 / λ, and the L1 share, chosen on held-out rows.

    With no `cv`, approximate leave-one-out is used where it is quick, and five seeded folds elsewhere.

    Attributes
    ----------
    C_, alpha_, l1_ratio_ : float
        What was chosen.
    Cs_, alphas_, l1_ratios_ : array
        What was tried.
    scores_ : array of shape (folds, L1 shares, Cs)
        The held-out scores, of which a higher one is better.
    coefs_paths_ : array of shape (folds, L1 shares, Cs, scores, terms + 1)
        Each fold's coefficients, and then its intercept.
    search_ : Search or None
        The curve of losses and the path of coefficients, for plots.

    Examples
    --------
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
        Cs: int | Sequence[float] = _USUAL_COUNT,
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

    def _spec(self) -> Spec:
        multiclass: Any = self.multiclass
        return Spec(multiclass=multiclass, class_weight=self.class_weight, **self._shared_options())

    @documented()
    def fit(  # type: ignore[override]
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Choose the penalty, then fit all rows."""
        strengths, ratios, tuning = self._strengths(), self._ratios(), self._tuning()
        weighs_alike = self.class_weight is None or SCORERS_SEE_CLASS_WEIGHTS
        scoring = None if self.scoring == "neg_log_loss" and weighs_alike else self.scoring
        given = FitArguments(X, y, sample_weight, offset, groups, params)
        split = self.cv is not None or scoring is not None
        with self._searcher(given, tuning, scoring, self.cv, split) as searcher:
            curves = _on_one_grid(searcher, ratios)
            if not curves:
                return self._adopt(self._unsearched(searcher.problem, strengths, ratios), y)
            table = [{trial.strength: trial for trial in curve.trials} for curve in curves]
            self._record_grid(sorted(table[0], reverse=True) if tuning.extend else strengths)
            trials = [[row[strength] for strength in self.alphas_] for row in table]
            model = self._chosen(searcher, trials, ratios)
        self._adopt(model, y)
        self.search_ = search_of(min(curves, key=lambda curve: curve.best.held_out))
        self._describe(curves[0].problem, trials)
        return self

    @property
    def _is_by_alpha(self) -> bool:
        """Whether the grid is `alphas` rather than `Cs`. Either may be at scikit-learn's default."""
        if is_unset(self.Cs, _USUAL_COUNT):
            return self.alphas is not None
        if self.alphas is None or is_unset(self.alphas, _USUAL_COUNT):
            return False
        raise InputError("You must set either 'alphas' or 'Cs', but not both: each alpha is 1 / C.")

    @property
    def _grid(self) -> Any:
        if self._is_by_alpha:
            return self.alphas
        return _USUAL_COUNT if is_unset(self.Cs, _USUAL_COUNT) else self.Cs

    def _tuning(self) -> Tuning:
        return self._tuning_of(self._strengths(), isinstance(self._grid, Integral))

    def _strengths(self) -> list[float]:
        grid = self._grid
        if isinstance(grid, Integral) and int(grid) >= 1:
            return [float(strength) for strength in np.logspace(4, -4, int(grid))]
        if np.ndim(grid) != 1 or not np.size(grid):
            name = "alphas" if self._is_by_alpha else "Cs"
            raise InputError(f"{name} must be a count, or a list of numbers; got {grid!r}.")
        return list(map(float if self._is_by_alpha else strength_of, np.asarray(grid).tolist()))

    def _ratios(self) -> list[float]:
        require_penalty(self.penalty)
        given: Any = [None] if self.l1_ratios is None else self.l1_ratios
        if np.ndim(given) != 1 or not len(given):
            raise InputError(f"l1_ratios must be a list of numbers between 0 and 1; got {given!r}.")
        ratios = [l1_share(self.penalty, ratio) for ratio in given]
        check_mixes(self.penalty, ratios)
        return [replace(self._spec(), l1_ratio=ratio).l1_ratio for ratio in ratios]  # which checks each

    def _unsearched(self, problem: Problem, strengths: list[float], ratios: list[float]) -> Model:
        model = fit_chosen(problem, None, ratios[0], strengths)
        self.scores_, self.coefs_paths_, self.search_ = {}, {}, None
        self._record_grid(strengths)
        self._record_choice(model)
        return model

    def _chosen(self, searcher: Searcher, trials: list[list[Trial]], ratios: list[float]) -> Model:
        flat, shares = [trial for row in trials for trial in row], np.repeat(ratios, len(trials[0]))
        problem, best = searcher.problem, searcher.best(flat)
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
        chosen: Any = self.use_legacy_attributes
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
        scores, paths, steps = tables_of(problem, trials)
        paths = self.model_.by_sorted_class(paths, axis=-2)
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

    @documented()
    def score(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> float:
        """The `scoring` of these rows, or the accuracy if there is none."""
        _, metadata = self._routed("score", sample_weight, params)
        if self.scoring is None:
            return float(super().score(X, y, sample_weight))
        score = told_of_classes(check_scoring(self, self.scoring), np.asarray(self._model().classes))
        return float(score(self._for_scorer(), X, y, **metadata))


def _on_one_grid(searcher: Searcher, ratios: list[float]) -> list[ValidationCurve]:
    """A curve for each L1 share. Where one went past the grid's end, the others follow it."""
    curves = [curve for ratio in ratios if (curve := searcher.curve(ratio))]
    if len(curves) < len(ratios):
        return []
    tried = sorted({trial.strength for curve in curves for trial in curve.trials})
    whole = replace(searcher, tuning=replace(searcher.tuning, strengths=tried, extend=False))
    is_alike = len({curve.method for curve in curves}) == 1
    if not is_alike:  # losses by leave-one-out and by folds cannot be compared
        whole = replace(whole, tuning=replace(whole.tuning, folds=FOLDS))
    return [
        curve if is_alike and len(curve.trials) == len(tried) else whole.curve(ratio) or curve
        for curve, ratio in zip(curves, ratios, strict=True)
    ]


def _inverse(strengths: Array | float) -> Array:
    """C for each λ, which is infinite where there is no penalty."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.divide(1.0, strengths))
