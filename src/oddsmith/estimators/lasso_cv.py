"""Linear regression with an L1 or elastic-net penalty that is chosen by cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf
from numbers import Integral
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.estimators.lasso import MeanSquaredRegressor
from oddsmith.estimators.parameters import arguments, documented
from oddsmith.estimators.searching import FOLD_GAP, FitArguments, Searcher, Searching
from oddsmith.fitting.choosing import LambdaSearch, ValidationCurve
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.selection.tuned import fit_chosen, search_of
from oddsmith.model.spec import Spec, require_number
from oddsmith.selection.least_squares import LeastSquaresFolds
from oddsmith.selection.path import largest_strength
from oddsmith.selection.results import Search
from oddsmith.tuning.choices import Tuning

_FOLDS = 5
_GRID = {
    "alphas": "int or list of float: The values to try. A count spreads that many from the least alpha "
    "that makes every coefficient zero, down to `eps` of it.",
    "eps": "float: The smallest of a count of `alphas`, as a share of the largest.",
}


@documented(
    **_GRID, l1_ratio="float or list of float: The L1 share of the penalty, or several to choose from."
)
class ElasticNetCV(Searching, MeanSquaredRegressor):
    """`ElasticNet` with alpha, and the L1 share, chosen by squared error on held-out rows.

    With no `cv`, the folds are five runs of consecutive rows, as in scikit-learn.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
        What was chosen.
    alphas_ : array
        What was tried, largest first. A count of `alphas` gives a row for each of several L1 shares.
    mse_path_ : array of shape (L1 shares, alphas, folds)
        The held-out errors, without any axis of length 1.
    search_ : Search
        The curve of errors and the path of coefficients, for plots.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0.1, 0.9, 2.1, 2.9]
    >>> ElasticNetCV(alphas=[0.01, 10.0], cv=2).fit(X, y).alpha_
    0.01
    """

    search_: Search

    def __init__(
        self,
        *,
        l1_ratio: float | Sequence[float] = 0.5,
        alphas: int | Sequence[float] = 100,
        eps: float = 1e-3,
        cv: Any = None,
        fit_intercept: bool = True,
        degree: int = 1,
        standardize: bool = False,
        missing: str = "error",
        penalty_factor: Mapping[str, float] | Sequence[float] | None = None,
        reference: Mapping[str, Any] | None = None,
        positive: bool = False,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        precompute: Any = "auto",
        copy_X: bool = True,
        random_state: Any = None,
        selection: str = "cyclic",
        verbose: int = 0,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.alphas = alphas
        self.eps = eps
        self.cv = cv
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.standardize = standardize
        self.missing = missing
        self.penalty_factor = penalty_factor
        self.reference = reference
        self.positive = positive
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.precompute = precompute
        self.copy_X = copy_X
        self.random_state = random_state
        self.selection = selection
        self.verbose = verbose

    def _spec(self) -> Spec:
        return Spec("regression", **self._shared_options())

    @documented()
    def fit(  # type: ignore[override]
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Choose the penalty, then fit all rows."""
        ratios = self._ratios()
        given = FitArguments(X, y, sample_weight, offset, groups, params)
        cv = _FOLDS if self.cv is None else self.cv
        with self._searcher(given, self._tuning(), None, cv, split=True) as searcher:
            problem, folds = searcher.problem, _folds_of(searcher)
            if (count := len(problem.outputs)) > 1:
                raise InputError(f"{type(self).__name__} takes one target, but y has {count} columns.")
            weight = float(problem.design.totals.sum())
            grids = [self._grid(problem, ratio, weight) for ratio in ratios]
            tables = [folds.trials(ratio, grid) for ratio, grid in zip(ratios, grids, strict=True)]
            losses = np.array([[trial.held_out for trial in trials] for trials in tables])
            row, at = np.unravel_index(np.nanargmin(losses), losses.shape)
            best = tables[row][at]
            model = fit_chosen(problem, best.strength * weight, ratios[row], starts=[np.asarray(best.theta)])
        self.alpha_, self.l1_ratio_ = best.strength, ratios[row]
        self.alphas_ = np.array(grids if len(ratios) > 1 and isinstance(self.alphas, Integral) else grids[0])
        self.mse_path_ = np.squeeze([[trial.by_fold for trial in trials] for trials in tables])
        trials = [replace(trial, strength=trial.strength * weight) for trial in tables[row]]
        method = f"{folds.n_folds}-fold cross-validation"
        self.search_ = search_of(ValidationCurve(problem, method, trials, problem.design.dataset.n_rows))
        return self._adopt(model, y)

    def _tuning(self) -> Tuning:
        if not (isinstance(self.alphas, Integral) and int(self.alphas) >= 1) and np.ndim(self.alphas) != 1:
            raise InputError(f"alphas must be a count, or a list of numbers; got {self.alphas!r}.")
        require_number("eps", self.eps, 1e-300, inf, "a positive number")
        return self._tuning_of(np.asarray(self.alphas, float).tolist() if np.ndim(self.alphas) else None)

    def _ratios(self) -> list[float]:
        ratios = [replace(self._spec(), l1_ratio=each).l1_ratio for each in np.ravel(self.l1_ratio).tolist()]
        if not ratios:
            raise InputError("l1_ratio must be a number between 0 and 1, or a list of at least one.")
        if isinstance(self.alphas, Integral) and not all(ratios):
            raise InputError(
                "Automatic alpha grid generation is not supported for l1_ratio=0, where no alpha makes "
                "a coefficient zero. List the alphas, or use RidgeCV."
            )
        return ratios

    def _grid(self, problem: Problem, l1_ratio: float, weight: float) -> list[float]:
        """Largest first."""
        if not isinstance(self.alphas, Integral):
            return sorted(np.asarray(self.alphas, float).tolist(), reverse=True)
        largest = largest_strength(problem.objectives(1.0, l1_ratio)) / weight
        grid: Array = np.geomspace(largest, largest * self.eps, int(self.alphas))
        return [float(alpha) for alpha in grid]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


@documented(**_GRID)
class LassoCV(ElasticNetCV):
    """`Lasso` with alpha chosen by squared error on held-out rows. Its attributes are `ElasticNetCV`'s.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0.1, 0.9, 2.1, 2.9]
    >>> LassoCV(alphas=[0.01, 10.0], cv=2).fit(X, y).alpha_
    0.01
    """

    def __init__(
        self,
        *,
        alphas: int | Sequence[float] = 100,
        eps: float = 1e-3,
        cv: Any = None,
        fit_intercept: bool = True,
        degree: int = 1,
        standardize: bool = False,
        missing: str = "error",
        penalty_factor: Mapping[str, float] | Sequence[float] | None = None,
        reference: Mapping[str, Any] | None = None,
        positive: bool = False,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        precompute: Any = "auto",
        copy_X: bool = True,
        random_state: Any = None,
        selection: str = "cyclic",
        verbose: int = 0,
    ) -> None:
        super().__init__(l1_ratio=1.0, **arguments(locals()))


def _folds_of(searcher: Searcher) -> LeastSquaresFolds:
    if searcher.splits is not None:
        problem, n_folds = searcher.problem, searcher.splits.roles.shape[1]
    else:
        tuning = replace(searcher.tuning, folds=searcher.tuning.folds or _FOLDS)
        if (split := LambdaSearch(searcher.problem, tuning).in_folds()) is None:
            raise InputError("There are too few rows or groups to hold any out.")
        problem, _, n_folds = split
    return LeastSquaresFolds(problem.design, problem.objectives, n_folds, FOLD_GAP)
