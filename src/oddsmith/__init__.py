"""Logistic regression that is exact by default, fast, and plain enough to learn from."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oddsmith.errors import ConvergenceWarning, DataWarning, InputError, SeparationError

if TYPE_CHECKING:
    from oddsmith.estimators.additive import AdditiveClassifier, AdditiveRegressor
    from oddsmith.estimators.each import fit_each
    from oddsmith.estimators.evaluation import evaluate
    from oddsmith.estimators.files import fit_files
    from oddsmith.estimators.formula import fit
    from oddsmith.estimators.lasso import ElasticNet, Lasso
    from oddsmith.estimators.lasso_cv import ElasticNetCV, LassoCV
    from oddsmith.estimators.linear import LinearRegression, Ridge
    from oddsmith.estimators.loading import load
    from oddsmith.estimators.logistic import LogisticRegression
    from oddsmith.estimators.logistic_cv import LogisticRegressionCV
    from oddsmith.estimators.path import logistic_path
    from oddsmith.estimators.ridge_classifier import RidgeClassifier
    from oddsmith.estimators.ridge_cv import RidgeClassifierCV, RidgeCV

__version__ = "0.1.0"

# scikit-learn takes a second to import, so each name waits until it is used.
_HOMES = {
    "AdditiveClassifier": "estimators.additive",
    "AdditiveRegressor": "estimators.additive",
    "LogisticRegression": "estimators.logistic",
    "Ridge": "estimators.linear",
    "Lasso": "estimators.lasso",
    "ElasticNet": "estimators.lasso",
    "LinearRegression": "estimators.linear",
    "LassoCV": "estimators.lasso_cv",
    "ElasticNetCV": "estimators.lasso_cv",
    "RidgeClassifier": "estimators.ridge_classifier",
    "LogisticRegressionCV": "estimators.logistic_cv",
    "RidgeCV": "estimators.ridge_cv",
    "RidgeClassifierCV": "estimators.ridge_cv",
    "logistic_path": "estimators.path",
    "evaluate": "estimators.evaluation",
    "fit": "estimators.formula",
    "fit_each": "estimators.each",
    "fit_files": "estimators.files",
    "load": "estimators.loading",
}

__all__ = [
    "AdditiveClassifier",
    "AdditiveRegressor",
    "ConvergenceWarning",
    "DataWarning",
    "ElasticNet",
    "ElasticNetCV",
    "InputError",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "SeparationError",
    "evaluate",
    "fit",
    "fit_each",
    "fit_files",
    "load",
    "logistic_path",
]


def __getattr__(name: str) -> Any:
    if name in ("examples", "plots", "textbook"):
        return import_module(f"oddsmith.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'oddsmith' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"oddsmith.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
