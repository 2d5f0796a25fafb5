"""The statistics of an unpenalised fit."""

from dataclasses import replace

from oddsmith.errors import InputError
from oddsmith.fitting.problem import Problem
from oddsmith.inference.covariance import Optimum, errors_for
from oddsmith.inference.firth import minimise_firth
from oddsmith.inference.measure import measure
from oddsmith.model import Model
from oddsmith.objective import Objective
from oddsmith.solvers import Settings, Solution
from oddsmith.solvers.solution import PROMISED_GAP


def solve_firth(problem: Problem, objectives: list[Objective], settings: Settings) -> list[Solution]:
    if problem.kind != "binary":
        found = "a regression" if problem.classes is None else f"{len(problem.classes.labels):,} classes"
        raise InputError(
            f"Firth's method is for two classes, and this is {found}. "
            "Fit one class against the rest (--positive LABEL), or use a penalty."
        )
    return [minimise_firth(objectives[0], settings)]


def with_statistics(
    problem: Problem, objectives: list[Objective], solutions: list[Solution], model: Model
) -> Model:
    """The model with its standard errors, unless the fit stopped short of the optimum where they hold."""
    if any(solution.gap > PROMISED_GAP * solution.value for solution in solutions):
        return model
    factor = solutions[0].factor
    optimum = Optimum(
        model,
        objectives,
        [solution.theta for solution in solutions],
        [solution.value for solution in solutions],
        errors_for(model, problem.options.errors),
        factor.triangle if factor and problem.kind == "linear" else None,
    )
    statistics = measure(optimum)
    record = replace(model.record, passes=problem.design.dataset.count.passes)
    return replace(model, statistics=statistics, record=record)
