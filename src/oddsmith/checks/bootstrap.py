"""Bootstrap validation: fit each resample, and see how much worse that fit does on the original rows."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.checks.rows import single_trials
from oddsmith.errors import InputError, SeparationError
from oddsmith.families import Logistic
from oddsmith.fitting.inference import revisited
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.restored import restored
from oddsmith.fitting.unpenalised import solve_unpenalised
from oddsmith.inference.firth import minimise_firth
from oddsmith.inference.optimism import Validation, performance
from oddsmith.inference.rank import dependent_terms
from oddsmith.inference.summary import equation_names
from oddsmith.model import Model
from oddsmith.model.spec import require_count
from oddsmith.notes import counted
from oddsmith.objective import Design, scores_of
from oddsmith.partitions import Batch, InMemory
from oddsmith.partitions.coalescing import joined
from oddsmith.partitions.threads import own_threads
from oddsmith.solvers import Settings, Solution, solve
from oddsmith.sources.source import Source

Draw = Callable[[np.random.Generator], Array]
"""Gives what each row's weight is multiplied by in one resample."""


class _Resample(NamedTuple):
    optimism: list[float]
    """Each figure of its fit on itself, less that on all the rows."""
    is_separated: bool


def validate(model: Model, source: Source, resamples: int, seed: int) -> Validation:
    require_count("resamples", resamples)
    _check_model(model)
    # Revisiting refuses rows that are not the model's own, where its deviance can tell.
    checked = revisited(model, source) if model.statistics else nullcontext()
    with checked, own_threads(), np.errstate(all="ignore"):
        problem, rows = _in_memory(restored(model, source))
        theta, random = problem.design.from_user_units(model.theta), np.random.default_rng(seed)
        apparent = _performance(problem, rows, theta)
        draw, unit = _resampling(model, problem, rows)
        samples = (_reweighted(rows, draw(random)) for _ in range(resamples))
        found = [_optimism(problem, rows, each, theta, apparent) for each in samples if np.ptp(each.targets)]
        gaps = np.reshape([each.optimism for each in found], (-1, len(apparent)))
        means = np.nansum(gaps, axis=0) / np.isfinite(gaps).sum(axis=0)
    optimism = dict(zip(apparent, means.tolist(), strict=True))
    separated = sum(each.is_separated for each in found)
    notes = _notes(model, unit, separated, resamples - len(found))
    return Validation(equation_names(model), apparent, optimism, len(found), separated, notes)


def _performance(problem: Problem, rows: Batch, theta: Array) -> dict[str, float]:
    return performance(problem.family, scores_of(rows, theta), rows.targets, rows.weights_in(None))


def _reweighted(rows: Batch, factors: Array) -> Batch:
    weights = rows.weights_in(None) * factors
    return rows._replace(weights=weights).take(np.flatnonzero(weights))


def _optimism(
    problem: Problem, rows: Batch, sample: Batch, theta: Array, apparent: dict[str, float]
) -> _Resample:
    fitted, is_separated = _refitted(problem, sample, theta)
    own, on_all = _performance(problem, sample, fitted), _performance(problem, rows, fitted)
    # A separated sample has no calibration line of its own, so the model's stands in for it.
    own = {name: apparent[name] if np.isnan(figure) else figure for name, figure in own.items()}
    return _Resample([own[name] - on_all[name] for name in own], is_separated)


def _check_model(model: Model) -> None:
    if not (model.family.has_event or (model.classes is None and len(model.intercept) == 1)):
        raise InputError(
            "Bootstrap validation is for two classes, trials, or a regression of one target. "
            "For other models, use the held-out figures (--held-out)."
        )
    if model.spec.form == "additive":
        raise InputError(
            "An additive model chooses its own terms, which the bootstrap would not choose again, so it "
            "would flatter them. Use its held-out figures, or a linear model (--linear)."
        )


def _in_memory(problem: Problem) -> tuple[Problem, Batch]:
    """All the rows as one batch. Trials become rows of two classes, so that they can be drawn one by one."""
    batches = sorted(problem.design.dataset.total(lambda batch: [batch]), key=lambda batch: batch.start)
    rows = joined(batches) if len(batches) > 1 else batches[0]
    if not problem.family.has_event:
        return problem, rows
    return replace(problem, family=Logistic()), single_trials(rows)


def _resampling(model: Model, problem: Problem, rows: Batch) -> tuple[Draw, str]:
    """It follows the way that the rows were sampled, and comes with the name of what it draws."""
    is_survey = model.spec.survey or (problem.tally.fractional and model.spec.errors != "plain")
    if rows.groups is None and not is_survey:
        return _drawing_cases(model, rows), "rows"
    strata = np.zeros(rows.n_rows, np.int64) if rows.strata is None else rows.strata
    units, name = (np.arange(rows.n_rows), "rows") if rows.groups is None else (rows.groups, "whole clusters")
    return _drawing_units(strata, units), f"{name} within strata" if (strata != strata[0]).any() else name


def _drawing_cases(model: Model, rows: Batch) -> Draw:
    """A row with a weight of 3 is three cases, which are drawn one by one."""
    counts = rows.weights_in(None)
    if model.class_weights:
        counts = counts / np.take(model.class_weights, rows.targets)
    size, shares = max(round(counts.sum()), 1), counts / counts.sum()
    return lambda random: np.nan_to_num(random.multinomial(size, shares) / counts)


def _drawing_units(strata: Array, keys: Array) -> Draw:
    """From each stratum, as many of its units as it has."""
    units, unit_of_row = np.unique(np.column_stack([strata, keys]), axis=0, return_inverse=True)
    _, firsts, sizes = np.unique(units[:, 0], return_index=True, return_counts=True)
    low, high = np.repeat(firsts, sizes), np.repeat(firsts + sizes, sizes)
    return lambda random: np.bincount(random.integers(low, high), minlength=len(units))[unit_of_row.ravel()]


def _refitted(problem: Problem, sample: Batch, start: Array) -> tuple[Array, bool]:
    """The same terms and penalty, fitted to other rows, and whether those separate the classes."""
    weights = sample.weights_in(None)
    totals = np.bincount(sample.targets, weights) if problem.family.has_event else weights.sum(keepdims=True)
    design = Design.of(InMemory([sample]), totals, problem.spec.intercept)
    problem = replace(problem, design=design, notes=[], _scales={})
    solution, is_separated = _solved(problem, design.from_user_units(start))
    return design.in_user_units(solution.theta), is_separated


def _solved(problem: Problem, start: Array) -> tuple[Solution, bool]:
    spec = problem.spec
    (objective,) = problem.objectives(spec.strength, spec.l1_ratio)
    if spec.strength:
        return solve([objective], Settings(), [start])[0], False
    free = objective.free.copy()
    # A level that was not drawn is held at zero, and so scores as its baseline does.
    free[dependent_terms(objective, np.append(0, 1 + problem.encoding.places))] = False
    objective = replace(objective, free=free)
    if not spec.firth:
        with suppress(SeparationError):
            return solve_unpenalised(problem, [objective], Settings(), [start * free[:, None]])[0], False
    return minimise_firth(objective, Settings()), not spec.firth


def _notes(model: Model, unit: str, separated: int, skipped: int) -> tuple[str, ...]:
    kept = "terms and λ" if model.spec.strength else "terms"
    notes = [f"Each resample drew {unit}, and kept the model's {kept}."]
    if separated:
        notes.append(f"{counted(separated, 'resample')} separated the classes, and got Firth's method.")
    if skipped:
        notes.append(f"Left out {counted(skipped, 'resample')} in which the target had only one value.")
    return tuple(notes)
