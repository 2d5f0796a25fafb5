"""Fits at many λ."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.fitting.fit import prepared, solve_unpenalised_part, solver_settings
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.profiling import profiled, without_profiles
from oddsmith.fitting.unpenalised import solve_unpenalised, without_dependent_terms
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.notes import Note
from oddsmith.selection.path import largest_strength, null_thetas, path
from oddsmith.solvers import Solution
from oddsmith.sources.source import Source


@dataclass(frozen=True)
class Grid:
    """The λ of a path: as given, or `count` of them from the largest useful one down to `depth` of it."""

    strengths: Sequence[float] | Array | None = None
    count: int = 100
    depth: float | None = None
    """By default 1e-3, or 1e-2 where the terms outnumber the rows."""


@dataclass(frozen=True)
class Fits:
    """What differs from λ to λ, beside one whole model that holds the rest and everyone's notes."""

    strengths: Array
    coefs: Array
    """(λ, scores, terms)."""
    intercepts: Array
    histories: list[tuple[tuple[float, ...], ...]]
    costs: Array
    common: Model

    def model(self, at: int) -> Model:
        common = self.common
        return replace(
            common,
            coef=self.coefs[at].copy(),
            intercept=self.intercepts[at].copy(),
            spec=replace(common.spec, strength=float(self.strengths[at])),
            record=replace(common.record, cost=float(self.costs[at]), histories=self.histories[at]),
        )


def fit_path(source: Source, spec: Spec, grid: Grid) -> Fits:
    """A fit for each λ, in the order of the grid. Even at λ = 0, every level has a term."""
    with prepared(source, replace(spec, strength=1.0)) as problem:
        units, starts = problem.objectives(1.0, spec.l1_ratio), None
        if units[0].unpenalised[1:].any():
            units, _ = without_dependent_terms(problem, units)
            starts = [solution.theta for solution in solve_unpenalised_part(problem, units)]
        if grid.strengths is None:
            starts = starts or null_thetas(units)
            strengths = largest_strength(units, starts) * _shares(problem, grid)
        else:
            strengths = _checked(grid.strengths)
        order = np.argsort(-strengths, kind="stable")
        settings = solver_settings(problem)
        if (settings.tolerance or 0) > 1e-14:  # as in a single fit, a user's tolerance can only tighten it
            settings = replace(settings, tolerance=None)
        found = path(units, strengths[order][: np.count_nonzero(strengths)], settings, starts)
        unpenalised = (_unpenalised(problem) for strength in strengths if not strength)
        return _collected(problem, strengths, zip(order, chain(found, unpenalised), strict=True))


def _collected(problem: Problem, strengths: Array, found: Iterable[tuple[int, list[Solution]]]) -> Fits:
    shape = len(strengths), len(problem.outputs) * problem.family.width
    coefs, intercepts = np.zeros((*shape, len(problem.encoding.places))), np.empty(shape)
    costs, histories = np.empty(len(strengths)), {}
    notes: list[Note] = []
    for at, solutions in found:
        with without_profiles():
            model = problem.model(solutions, strengths[at], problem.spec.l1_ratio)
        # Memory that is never written is never taken, and most of a wide lasso path stays zero.
        used = np.flatnonzero(model.coef != 0)
        coefs[at].put(used, model.coef.take(used))
        intercepts[at], costs[at], histories[at] = model.intercept, model.record.cost, model.record.histories
        notes += model.record.notes
    if problem.encoding.is_plain:  # whose columns' averages serve every λ
        model = profiled(model, problem.source, problem.design).with_coefficients(model.coef, model.intercept)
    common = replace(model, record=replace(model.record, notes=tuple(dict.fromkeys(notes))))
    return Fits(strengths, coefs, intercepts, [histories[at] for at in range(len(costs))], costs, common)


def _shares(problem: Problem, grid: Grid) -> Array:
    dataset = problem.design.dataset
    depth = grid.depth or (1e-3 if dataset.n_rows > dataset.n_terms else 1e-2)
    if not problem.spec.l1_ratio and grid.depth is None:
        depth *= 1e-3  # a ridge path starts that much higher
    return np.geomspace(1, depth, grid.count)


def _checked(given: Sequence[float] | Array) -> Array:
    try:
        strengths = np.array(given, float, ndmin=1)
    except (TypeError, ValueError):
        strengths = np.zeros(0)
    if strengths.ndim != 1 or not (len(strengths) and ((strengths >= 0) & (strengths < np.inf)).all()):
        raise InputError("lambdas must be a list of at least one number, each finite and 0 or more.")
    return strengths


def _unpenalised(problem: Problem) -> list[Solution]:
    objectives, _ = without_dependent_terms(problem, problem.objectives(0.0, 0.0))
    return solve_unpenalised(problem, objectives, solver_settings(problem))
