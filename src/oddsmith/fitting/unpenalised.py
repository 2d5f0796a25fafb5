"""Fitting without a penalty, where the optimum may not be unique, or may not exist."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.families import Logistic
from oddsmith.fitting.bounds import with_constant_terms_pinned, without_bounded_terms
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.separation import separation_error
from oddsmith.inference.rank import dependent_terms
from oddsmith.inference.separating_terms import one_class_indicators
from oddsmith.inference.separation import certificate
from oddsmith.notes import Note, listing
from oddsmith.objective import Objective, Penalty, scores_of
from oddsmith.partitions import collect
from oddsmith.solvers import Settings, Solution, Status, solve
from oddsmith.solvers.planner import LARGEST_FACTOR
from oddsmith.solvers.solution import PROMISED_GAP

# What may be left to gain, in rows, each time that a fit with long steps is checked for separation.
_SUSPICIOUS_GAPS = (1e-4, 1e-7, 1e-10, 0.0)
_MANY_UNKNOWNS = 300
_FAINT = 1e-15
# Finding dependent terms may take a QR of the rows, which beyond this is slower than a fit that keeps them.
_MOST_RANK_PRODUCTS = 3e10


def without_dependent_terms(
    problem: Problem, objectives: list[Objective]
) -> tuple[list[Objective], tuple[int, ...]]:
    """The objectives with dependent terms held at zero, and those terms' positions as users see them."""
    objectives = with_constant_terms_pinned(objectives)
    first, encoding = without_bounded_terms(objectives[0]), problem.encoding
    unknowns = int(first.unpenalised.sum()) * first.family.basis.shape[1]
    if unknowns > LARGEST_FACTOR:
        raise InputError(
            f"A fit without a penalty is limited to {LARGEST_FACTOR:,} coefficients, and this one has "
            f"{unknowns:,}. Use a penalty, however small."
        )
    may_separate_by_level = not (first.family.quadratic or first.family.couples_rows)
    if unknowns > _MANY_UNKNOWNS and may_separate_by_level and not problem.spec.firth:
        for objective in objectives:  # the likeliest fault of so large a model, and far quicker to find
            witness = without_bounded_terms(_witness(objective, objective.null_theta()))
            if proof := one_class_indicators(witness):
                raise separation_error(problem, witness, proof)
    dependent = dependent_terms(first, np.concatenate([[0], 1 + encoding.places]))
    if not len(dependent):
        return objectives, ()
    free = objectives[0].free.copy()
    free[dependent] = False
    names = [encoding.at(row - 1).name for row in dependent]
    causes = "the sets or earlier terms" if problem.family.compares_within_sets else "earlier terms"
    text = f"Not estimable, because {causes} determine them, and left at 0: {listing(names, 50)}."
    problem.notes.append(Note(text))
    positions = np.flatnonzero(np.isin(1 + encoding.places, dependent))
    return [replace(objective, free=free) for objective in objectives], tuple(positions.tolist())


def solve_faintly_penalised(
    problem: Problem, objectives: list[Objective], settings: Settings, strength: float
) -> list[Solution] | None:
    """A λ such as 1e-42 is lost in rounding, and so cannot share an effect between dependent terms.

    The later ones are held at zero instead, if that costs less than the promised gap. Otherwise None.
    """
    first = objectives[0]
    if strength > _FAINT * problem.design.weight:
        return None
    terms = int(first.free.sum())
    if terms * first.family.width > LARGEST_FACTOR or first.dataset.n_rows * terms**2 > _MOST_RANK_PRODUCTS:
        return None
    if first.unpenalised[1:].any() or first.penalty.bounds:
        return None
    bare = replace(first, penalty=Penalty(0 * first.penalty.l2, first.penalty.l1))
    free = first.free.copy()
    free[dependent_terms(bare, np.append(0, 1 + problem.encoding.places))] = False
    if (free == first.free).all():
        return None
    solutions = solve([replace(objective, free=free) for objective in objectives], settings)
    for found in solutions:
        if np.sum(first.penalty.l2 * found.theta**2) > 0.1 * PROMISED_GAP * found.value:
            return None
    return solutions


def solve_unpenalised(
    problem: Problem, objectives: list[Objective], settings: Settings, starts: list[Array] | None = None
) -> list[Solution]:
    """The optimum, proved finite; or a SeparationError, proved too."""
    row = problem.design.weight / problem.design.dataset.n_rows
    settings = replace(settings, exact_finish=True, suspicious_gap=_SUSPICIOUS_GAPS[0] * row)
    solutions = solve(objectives, settings, starts)
    if objectives[0].family.quadratic:
        return solutions
    return [_proved_finite(problem, *pair, settings) for pair in zip(objectives, solutions, strict=True)]


def _proved_finite(problem: Problem, objective: Objective, found: Solution, settings: Settings) -> Solution:
    """A fit that seems to diverge is searched for separation, and then taken further, in turn."""
    row = problem.design.weight / problem.design.dataset.n_rows
    for gap in (*_SUSPICIOUS_GAPS[1:], None):
        if _is_plainly_finite(found):
            break
        witness = _witness(objective, found.theta)
        if proof := certificate(witness, found.theta):
            raise separation_error(problem, witness, proof)
        if found.status is not Status.DIVERGING or gap is None:
            break
        (further,) = solve([objective], replace(settings, suspicious_gap=gap * row), [found.theta])
        found = replace(further, history=[*found.history, *further.history])
    return found


def _witness(objective: Objective, theta: Array) -> Objective:
    """The objective in which separation is sought: its own, or one of two classes that separates with it."""
    design, family = objective.design, objective.family
    if family.takes_class_codes and not family.couples_rows:
        return objective
    rows = collect(design.dataset, lambda batch: family.as_two_classes(batch, scores_of(batch, theta)))
    design = replace(design, dataset=rows, survey=rows, pilot_rows=None)
    return replace(objective, design=design, family=Logistic(), output=1)


def _is_plainly_finite(found: Solution) -> bool:
    """Separated rows can pass for converged, once their curvature is lost to rounding or underflow."""
    is_curved = found.factor is None or np.abs(found.factor.pivots).min(initial=1) > 1e-7
    return bool(found.status is Status.CONVERGED and found.drift < 0.1 and is_curved)
