"""Rows that fit ordered classes or matched sets to a frame, with standard errors, as statsmodels and R do."""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from benchmarks import Timed, formulas, problems

R_CALLS = {
    "clm": "ordinal::clm(factor(y) ~ {terms}, data = data, gradTol = {tol})",
    "polr": "MASS::polr(factor(y) ~ {terms}, data, Hess = TRUE, control = list(reltol = {tol}))",
    # Breslow's likelihood is the exact one where each set has one case.
    "breslow": 'clogit(y ~ {terms} + strata(set), data, method = "breslow", eps = {tol})',
    "exact": "clogit(y ~ {terms} + strata(set), data, eps = {tol})",
}


def terms(frame: Any) -> str:
    return " + ".join(frame.columns.drop("set", errors="ignore"))


def design(frame: Any) -> Any:
    import pandas as pd

    return pd.get_dummies(frame.drop(columns="set", errors="ignore"), drop_first=True).to_numpy(float)


def ours(job: Any) -> Timed:
    options: Any = {"matched": "set"} if "set" in job.X else {"order": np.unique(job.y).tolist()}
    return formulas.summarising(f"y ~ {terms(job.X)}", job.X.assign(y=job.y), **options)


def statsmodels(job: Any) -> Timed:
    from statsmodels.discrete.conditional_models import ConditionalLogit
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    def matched() -> dict[str, Any]:
        found = ConditionalLogit(job.y, design(job.X), groups=job.X["set"]).fit(method="newton", tol=job.tol)
        return {"coef": found.params, "se": found.bse}

    def ordered() -> dict[str, Any]:
        X = design(job.X)
        found = OrderedModel(job.y, X, distr="logit").fit(method="newton", tol=job.tol, disp=False)
        # It estimates the first cut-point and the logarithms of the gaps.
        first, change = X.shape[1], np.eye(len(found.params))
        change[first:, first:] = np.tril(np.append(1, np.exp(found.params[first + 1 :])))
        coef = np.append(found.params[:first], found.model.transform_threshold_params(found.params)[1:-1])
        return {"coef": coef, "se": np.sqrt(np.diag(change @ found.cov_params() @ change.T))}

    return matched if "set" in job.X else ordered


def r(job: Any) -> Timed:
    call = R_CALLS[job.setting].format(terms=terms(job.X), tol=job.tol)
    return formulas.in_r(job.row.problem, f"{{library(survival); {call}}}" if "set" in job.X else call)


def ordered_gradient(X: Any, y: Any) -> tuple[Callable[[Any], Any], Any]:
    """Of the log likelihood, in the cut-points and then the coefficients; and where to start."""
    count = y.max()
    above, below = (y[:, None] - side == np.arange(count) for side in (0, 1))

    def gradient(theta: Any) -> Any:
        scores = X @ theta[count:]
        upper = np.where(y == count, 1, 1 / (1 + np.exp(scores - above @ theta[:count])))
        lower = np.where(y == 0, 0, 1 / (1 + np.exp(scores - below @ theta[:count])))
        at_upper, at_lower = (each * (1 - each) / (upper - lower) for each in (upper, lower))
        return np.append(at_upper @ above - at_lower @ below, (at_lower - at_upper) @ X)

    return gradient, np.append(np.linspace(-1, 1, count), np.zeros(X.shape[1]))


def matched_gradient(X: Any, y: Any) -> tuple[Callable[[Any], Any], Any]:
    """The same, by listing every choice of cases in a set."""
    choices = np.array([*product([0, 1], repeat=problems.SET_SIZE)])
    cases = y.reshape(-1, problems.SET_SIZE).sum(axis=1, keepdims=True)
    choices = choices[np.isin(choices.sum(axis=1), cases)]

    def gradient(theta: Any) -> Any:
        odds = np.exp((X @ theta).reshape(len(cases), -1) @ choices.T) * (choices.sum(axis=1) == cases)
        return (y - (odds @ choices / odds.sum(axis=1, keepdims=True)).ravel()) @ X

    return gradient, np.zeros(X.shape[1])


@cache
def expected(problem: str) -> tuple[Any, Any]:
    """The coefficients and their standard errors, by Newton steps whose Hessian comes by complex steps."""
    frame, y = problems.load(problem)
    gradient, theta = (matched_gradient if "set" in frame else ordered_gradient)(design(frame), y)
    step = np.ones(1)
    while abs(step).max() > 1e-8:
        information = [-1e30 * gradient(theta + 1e-30j * unit).imag for unit in np.eye(len(theta))]
        covariance = np.linalg.inv(information)
        step = covariance @ gradient(theta)
        theta = theta + step
    return theta, np.sqrt(covariance.diagonal())
