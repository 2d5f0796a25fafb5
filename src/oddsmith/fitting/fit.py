"""One fit at a given λ."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError, SeparationError
from oddsmith.fitting.preparing import prepare, why_not_finite
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.progress import step_watcher
from oddsmith.fitting.separation import MissingCellsSeparate
from oddsmith.fitting.statistics import solve_firth, with_statistics
from oddsmith.fitting.unpenalised import (
    solve_faintly_penalised,
    solve_unpenalised,
    without_dependent_terms,
)
from oddsmith.fitting.warm_start import WarmStart
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.notes import Note, listing
from oddsmith.objective import NotFinite, Objective
from oddsmith.partitions.threads import own_threads
from oddsmith.solvers import Settings, Solution, solve
from oddsmith.sources.counting import zero_weights_named
from oddsmith.sources.source import Source


@contextmanager
def prepared(source: Source, spec: Spec) -> Iterator[Problem]:
    """A problem to work on, with our threads running and a bad cell explained by name."""
    with own_threads(spec.n_jobs), np.errstate(all="ignore"):
        problem = prepare(source, spec)
        try:
            with zero_weights_named(problem.tally.weightless):
                yield problem
        except NotFinite:
            raise why_not_finite(problem.source, problem.encoding) from None


def fit(source: Source, spec: Spec, warm: WarmStart | None = None) -> Model:
    try:
        with prepared(source, spec) as problem:
            return fit_problem(problem, spec.strength, spec.l1_ratio, warm=warm)
    except MissingCellsSeparate as cause:
        return _fit_complete_rows(source, spec, cause)


def _fit_complete_rows(source: Source, spec: Spec, cause: MissingCellsSeparate) -> Model:
    """Without the rows that have a missing cell in a column to blame. Other incomplete rows stay."""
    try:
        model = fit(source, replace(spec, complete=(*spec.complete, *cause.columns)))
    except SeparationError:
        raise
    except InputError:  # too little is left, so the separation is the news
        raise cause from None
    note = Note(
        f"The missing cells of {listing(cause.columns)} would separate the classes, "
        "so their rows were left out. A penalty keeps them (C=1, --lambda 1)."
    )
    counts = [
        replace(each, kind="warning") if "Left out" in each.text else each for each in model.record.notes
    ]
    return replace(model, record=replace(model.record, notes=(note, *counts)))


def fit_problem(
    problem: Problem,
    strength: float,
    l1_ratio: float,
    starts: list[Array] | None = None,
    warm: WarmStart | None = None,
) -> Model:
    """`starts` holds a theta near the answer for each output, where one is known. `warm` may give them."""
    objectives, settings = problem.objectives(strength, l1_ratio), solver_settings(problem)
    # A fixed number of plain steps is well defined even where the optimum is not.
    seeks_optimum = settings.method != "gd" or problem.spec.firth
    not_estimable: tuple[int, ...] = ()
    if seeks_optimum:
        objectives, not_estimable = _identified(problem, objectives, strength)
    if warm:
        starts = warm.thetas(problem.encoding, objectives)
    if not seeks_optimum:
        return problem.model(solve(objectives, settings, starts), strength, l1_ratio)
    if strength:
        solutions = _solve_penalised(problem, objectives, settings, starts, strength, l1_ratio)
    elif problem.spec.firth:
        solutions = solve_firth(problem, objectives, settings)
    else:
        solutions = solve_unpenalised(problem, objectives, settings, starts)
    model = problem.model(solutions, strength, l1_ratio)
    if not_estimable:
        model = replace(model, not_estimable=not_estimable)
    return model if strength else with_statistics(problem, objectives, solutions, model)


def _identified(
    problem: Problem, objectives: list[Objective], strength: float
) -> tuple[list[Objective], tuple[int, ...]]:
    """With the dependent terms held at zero wherever no penalty settles them, and those terms' positions."""
    if strength == 0 or problem.spec.penalty_factor is not None:
        return without_dependent_terms(problem, objectives)
    factors = problem.spec.output_factors or ()
    if 0 not in factors:
        return objectives, ()
    (unpenalised,), _ = without_dependent_terms(problem, [objectives[factors.index(0)]])
    pairs = zip(objectives, factors, strict=True)
    return [each if factor else replace(each, free=unpenalised.free) for each, factor in pairs], ()


def _solve_penalised(
    problem: Problem,
    objectives: list[Objective],
    settings: Settings,
    starts: list[Array] | None,
    strength: float,
    l1_ratio: float,
) -> list[Solution]:
    if not l1_ratio and (solutions := solve_faintly_penalised(problem, objectives, settings, strength)):
        return solutions
    if starts is None and np.count_nonzero(objectives[0].unpenalised[1:]):
        starts = [solution.theta for solution in solve_unpenalised_part(problem, objectives)]
    return solve(objectives, settings, starts)


def solve_unpenalised_part(problem: Problem, objectives: list[Objective]) -> list[Solution]:
    """The fit of the unpenalised terms alone: the optimum as λ grows without limit."""
    free, none = objectives[0].unpenalised, objectives[0].penalty.scaled(0.0)
    parts = [replace(objective, free=free, penalty=none) for objective in objectives]
    return solve_unpenalised(problem, parts, Settings())


def solver_settings(problem: Problem) -> Settings:
    spec, dataset, weight = problem.spec, problem.design.dataset, problem.design.weight
    progress = step_watcher.get()
    return Settings(
        spec.solver,
        spec.tolerance,
        spec.max_iterations,
        spec.learning_rate,
        spec.standardize,
        on_step=progress and (lambda value: progress(dataset.count.passes, dataset.n_rows, value / weight)),
    )
