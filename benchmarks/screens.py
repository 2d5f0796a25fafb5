"""The row that fits one model for each of many columns. The first columns of X are the covariates."""

from functools import cache
from typing import Any

import numpy as np

from benchmarks import Timed, problems, referee

COVARIATES = 5
CHECKED_STRIDE = 20


def ours(job: Any) -> Timed:
    import oddsmith

    def run() -> dict[str, Any]:
        found = oddsmith.fit_each(job.X[:, COVARIATES:], job.y, job.X[:, :COVARIATES])
        return {"coef": found.coef, "se": found.se, "p": found.p}

    return run


def statsmodels(job: Any) -> Timed:
    from statsmodels.discrete.discrete_model import Logit

    design = np.column_stack([np.ones(len(job.y)), job.X[:, : COVARIATES + 1]])
    columns = np.ascontiguousarray(job.X[:, COVARIATES:].T)

    def one(column: Any) -> tuple[float, float, float]:
        design[:, -1] = column
        found = Logit(job.y, design, check_rank=False).fit(disp=False, tol=job.tol)
        return found.params[-1], found.bse[-1], found.pvalues[-1]

    return lambda: dict(zip(("coef", "se", "p"), np.transpose(list(map(one, columns))), strict=True))


@cache
def expected(problem: str) -> Any:
    """The coefficient and the standard error of every twentieth column, by plain Newton steps."""
    X, y = problems.load(problem)
    found = []
    for column in X[:, COVARIATES::CHECKED_STRIDE].T:
        coef, se = referee.unpenalised(np.column_stack([np.ones(len(y)), X[:, :COVARIATES], column]), y)
        found.append((coef[-1], se[-1]))
    return np.transpose(found)


def error(problem: str, answer: dict[str, Any]) -> float:
    """The largest error of a coefficient or of a standard error, in standard errors."""
    found, wanted = np.array([answer["coef"], answer["se"]])[:, ::CHECKED_STRIDE], expected(problem)
    return float(abs((found - wanted) / wanted[1]).max())
