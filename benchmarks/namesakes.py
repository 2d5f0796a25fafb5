"""Rows in which the very same call is made of oddsmith and of a library with scikit-learn's names."""

from collections.abc import Callable
from copy import deepcopy
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks import referee

TARGET_ALPHAS = np.logspace(-1, 3, 10)
WARM_CS = np.logspace(-4, 0, 10)


def warm_started(library: Any, X: Any, y: Any, **options: Any) -> Any:
    model = library.LogisticRegression(warm_start=True, **options)
    fits = [deepcopy(model.set_params(C=C).fit(X, y)) for C in WARM_CS]
    return SimpleNamespace(coef_=[fit.coef_ for fit in fits], intercept_=[fit.intercept_ for fit in fits])


CALLS: dict[str, Callable[..., Any]] = {
    "least-squares": lambda library, X, y, **options: library.LinearRegression(**options).fit(X, y),
    "lasso-cv": lambda library, X, y, **options: library.LassoCV(**options).fit(X, y),
    "elastic-net-cv": lambda library, X, y, **options: library.ElasticNetCV(**options).fit(X, y),
    "ridge-classifier": lambda library, X, y, **options: library.RidgeClassifier(**options).fit(X, y),
    "target-alphas": lambda library, X, y, **options: library.Ridge(TARGET_ALPHAS, **options).fit(X, y),
    "warm-start": warm_started,
}
"""By task. Each gives `coef_` and `intercept_`."""


def error(task: str, X: Any, y: Any, W: Any, b: Any, answer: dict[str, Any]) -> float | None:
    """None for a task that is one plain fit, which the referee scores as it does any other."""
    if task == "ridge-classifier":
        return referee.ridge_error(X, np.where(y[:, None] == np.unique(y), 1.0, -1.0), 1.0, W, b)
    if task == "target-alphas":
        return referee.ridge_error(X, y, TARGET_ALPHAS, W, b)
    if task in ("lasso-cv", "elastic-net-cv"):
        l1_ratio = 1.0 if task == "lasso-cv" else 0.5
        return referee.elastic_net_error(X, y, answer["alpha"].item() * len(y), l1_ratio, W, b)
    if task == "warm-start":
        judges = [referee.Referee(X, y, "logistic", 1 / C) for C in WARM_CS]
        fits = zip(judges, np.hsplit(W, len(judges)), b[:, None], strict=True)
        return max(judge.objective(w, own) / judge.optimum(w, own) - 1 for judge, w, own in fits)
    return None
