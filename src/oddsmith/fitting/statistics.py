"""The statistics of an unpenalised fit."""

from dataclasses import replace

import numpy as np

from oddsmith.errors import InputError
from oddsmith.fitting.problem import Problem
from oddsmith.inference.covariance import how_to_unpenalise
from oddsmith.inference.firth import minimise_firth
from oddsmith.inference.measure import measure
from oddsmith.inference.optimum import Optimum, errors_for
from oddsmith.inference.rank import dependent_terms
from oddsmith.model import Model, Spec
from oddsmith.notes import Note
from oddsmith.objective import Objective
from oddsmith.solvers import Settings, Solution
from oddsmith.solvers.planner import LARGEST_FACTOR
from oddsmith.solvers.solution import PROMISED_GAP

# Where no score has moved this far since the solver's exact Hessian, no standard error is off by half of it.
_NO_DRIFT = 1e-6
# With fewer products than this, a new Hessian buys the last digits for next to nothing.
_CHEAP_HESSIAN = 10_000_000


def solve_firth(problem: Problem, objectives: list[Objective], settings: Settings) -> list[Solution]:
    if not problem.family.has_event:
        found = "a regression" if problem.classes is None else f"{len(problem.classes.labels):,} classes"
        raise InputError(
            f"Firth's method is for two classes, and this is {found}. "
            "Fit one class against the rest (--positive LABEL), or use a penalty."
        )
    return [minimise_firth(objectives[0], settings)]


def _is_interior(objectives: list[Objective], solutions: list[Solution]) -> bool:
    """Whether the optimum is the one that there would be without bounds, and the only one."""
    first = objectives[0]
    assert first.penalty.bounds is not None
    if any(first.penalty.bounds.are_active(found.theta).any() for found in solutions):
        return False
    return first.free.sum() <= LARGEST_FACTOR and not len(dependent_terms(first, np.arange(len(first.free))))


def with_statistics(
    problem: Problem, objectives: list[Objective], solutions: list[Solution], model: Model
) -> Model:
    """The model with its standard errors, unless a bound or an early stop keeps it from where they hold."""
    if problem.spec.least_squares:  # targets of 1 and -1 are no likelihood's
        return model
    if any(solution.gap > PROMISED_GAP * solution.value for solution in solutions):
        return model
    if objectives[0].penalty.bounds and not _is_interior(objectives, solutions):
        return model
    dataset = problem.design.dataset
    drift = _NO_DRIFT if dataset.n_rows * dataset.n_terms**2 > _CHEAP_HESSIAN else 1e-12
    optimum = Optimum(
        model,
        objectives,
        [solution.theta for solution in solutions],
        [solution.value for solution in solutions],
        errors_for(model, problem.spec.errors, problem.tally.fractional > 0),
        problem.spec.errors == "clustered",
        problem.given,
        [found.factor if found.drift <= drift else None for found in solutions],
    )
    statistics = measure(optimum)
    record = replace(model.record, passes=dataset.count.passes)
    return replace(model, statistics=statistics, record=record)


def noting_unused_errors(model: Model, asked: Spec) -> Model:
    """With a warning, where a kind of standard errors was asked for and the fit has none."""
    if model.statistics is not None or asked.errors in ("auto", "plain"):
        return model
    wish = "cluster=" if asked.errors == "clustered" else f'errors="{asked.errors}"'
    cause = (
        f"a penalised fit has none. Use {how_to_unpenalise(model)}" if model.spec.strength else "it has none"
    )
    note = Note(f"{wish} had no effect on this model: it only changes the standard errors, and {cause}.")
    return replace(model, record=replace(model.record, notes=(*model.record.notes, note)))
