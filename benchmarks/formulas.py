"""Rows that fit a formula to a frame, with standard errors, as statsmodels and R do.

Each entrant orders the terms in its own way, so answers are compared in order of size.
"""

import json
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from benchmarks import ROOT, Timed, Unavailable, problems, referee


@dataclass(frozen=True)
class Call:
    formula: str
    """It means the same to every entrant."""
    design: Callable[[Any], list[Any]]
    """Its columns, made by hand for the referee."""


def levels(column: Any) -> list[Any]:
    return [column == level for level in column.cat.categories[1:]]


def crossed(category: Any, number: Any) -> list[Any]:
    return [number, *levels(category), *(each * number for each in levels(category))]


CALLS = {
    "birthwt": Call(
        "y ~ race * smoke + age * smoke + log(lwt)",
        lambda X: [*crossed(X.race, X.smoke), X.age, X.age * X.smoke, np.log(X.lwt)],
    ),
    "formula-table": Call(
        "y ~ c0 * x0 + x1 * x2 + I(x3**2) + x3 + x4 + x5 + x6 + x7 + c1 + c2",
        lambda X: [
            *crossed(X.c0, X.x0),
            *(X[f"x{j}"] for j in range(1, 8)),
            *(X.x1 * X.x2, X.x3**2, *levels(X.c1), *levels(X.c2)),
        ],
    ),
}


def ours(job: Any) -> Timed:
    return summarising(CALLS[job.row.problem].formula, job.X.assign(y=job.y))


def summarising(formula: str, data: Any, **options: Any) -> Timed:
    import oddsmith

    def run() -> dict[str, Any]:
        model = oddsmith.fit(formula, data, **options)
        summary = model.summary()
        return {"coef": summary.coef, "se": summary.se, "passes": model.n_passes_}

    return run


def statsmodels(job: Any) -> Timed:
    from statsmodels.formula.api import logit

    formula, data = CALLS[job.row.problem].formula.replace("log(", "np.log("), job.X.assign(y=job.y)

    def run() -> dict[str, Any]:
        found = logit(formula, data, check_rank=False).fit(disp=False, tol=job.tol)
        return {"coef": found.params, "se": found.bse}

    return run


def rscript() -> str:
    if (program := shutil.which("Rscript")) is None:
        raise Unavailable("Rscript is not on the PATH")
    return program


def r_version() -> str:
    return subprocess.check_output([rscript(), "-e", "cat('R', format(getRversion()))"], text=True)


@cache
def r_session(problem: str) -> "subprocess.Popen[str]":
    """It holds the table, and ends with the worker's process group."""
    command = [rscript(), ROOT / "benchmarks" / "scripts" / "serve.R", problems.csv_file(problem)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)


def in_r(problem: str, call: str) -> Timed:
    """R times the call itself, so that the pipe does not count."""
    session = r_session(problem)

    def ask(line: str) -> dict[str, Any]:
        assert session.stdin and session.stdout
        session.stdin.write(line + "\n")
        while (reply := json.loads(session.stdout.readline())).pop("call") != line:
            pass  # the late answer to a run that was cut off
        return dict(reply)

    ask("lm(y ~ 1, head(data, 50))")  # waits until the table is read
    return lambda: ask(call)


def r(job: Any) -> Timed:
    formula = CALLS[job.row.problem].formula
    return in_r(job.row.problem, f"glm({formula}, binomial, data, epsilon = {job.tol})")


@cache
def expected(problem: str) -> tuple[Any, Any]:
    """The coefficients and their standard errors, by plain Newton steps."""
    frame, y = problems.load(problem)
    return referee.unpenalised(np.column_stack([np.ones(len(y)), *CALLS[problem].design(frame)]), y)


def error(answer: dict[str, Any], coef: Any, se: Any) -> float:
    """The largest error of a coefficient, in standard errors, or of a standard error, as a share of it."""
    own, wanted = np.argsort(answer["coef"]), np.argsort(coef)
    misses = np.array([answer["coef"][own] - coef[wanted], answer["se"][own] - se[wanted]])
    return float(abs(misses / se[wanted]).max())
