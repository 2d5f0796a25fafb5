"""Runs several searches in step, so that each pass over the rows serves them all."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Objective, Point, evaluate_together
from oddsmith.objective.narrowing import moved, narrowed_objectives
from oddsmith.partitions.threads import in_parallel
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.curvature import Curvature
from oddsmith.solvers.descent import Descent
from oddsmith.solvers.gradient_descent import gradient_descent
from oddsmith.solvers.solution import Search, Settings, Solution, Status

_PILOT_ROWS_PER_UNKNOWN = 5
_EASING = [10.0**power for power in range(10, -1, -1)]
# Searches that run together each hold a Hessian and a few copies of theta.
_NUMBERS_IN_FLIGHT = 50_000_000


def solve(
    objectives: Sequence[Objective], settings: Settings, starts: Sequence[Array] | None = None
) -> list[Solution]:
    """Minimise smooth objectives that share a design and a loss."""
    with np.errstate(all="ignore"):  # trial points may overflow; the searches check what they get
        narrowed = narrowed_objectives(objectives) if settings.method == "auto" else None
        if narrowed is None:
            return _solve_surely(objectives, settings, starts)
        fewer, terms = narrowed
        inner = _solve_surely(fewer, settings, starts and [moved(start, terms.narrow) for start in starts])
        inner = [replace(found, theta=moved(found.theta, terms.widen), factor=None) for found in inner]
        if any(found.status is Status.OUT_OF_STEPS for found in inner):
            return inner
        # Narrowing rounds, so its answers are checked, and if need be finished, on the real terms.
        outer = _solve_as_given(objectives, settings, [found.theta for found in inner])
        pairs = zip(inner, outer, strict=True)
        return [replace(last, history=first.history[:-1] + last.history) for first, last in pairs]


def _solve_surely(
    objectives: Sequence[Objective], settings: Settings, starts: Sequence[Array] | None
) -> list[Solution]:
    """A faint penalty on separable rows can trap Newton's method in short steps. Easing it in does not."""
    solutions = _solve_as_given(objectives, settings, starts)
    if settings.method == "gd" or settings.max_iterations:
        return solutions
    for position, (objective, found) in enumerate(zip(objectives, solutions, strict=True)):
        if found.status is Status.OUT_OF_STEPS and objective.penalty.l2.any():
            start = None
            for factor in _EASING:
                stronger = replace(objective.penalty, l2=objective.penalty.l2 * factor)
                (eased,) = _solve_as_given([replace(objective, penalty=stronger)], settings, start)
                start = [eased.theta]
            if eased.value < found.value:
                solutions[position] = replace(eased, history=found.history + eased.history)
    return solutions


def _solve_as_given(
    objectives: Sequence[Objective], settings: Settings, starts: Sequence[Array] | None
) -> list[Solution]:
    costs = Costs(objectives[0])
    together = max(1, _NUMBERS_IN_FLIGHT // (min(costs.unknowns, 3000) ** 2 + 20 * costs.unknowns))
    if len(objectives) > together:
        groups = [slice(first, first + together) for first in range(0, len(objectives), together)]
        return [
            found
            for group in groups
            for found in _solve_as_given(objectives[group], settings, starts and starts[group])
        ]
    if settings.method == "gd":
        starts = starts or [0 * objective.null_theta() for objective in objectives]
        pairs = zip(objectives, starts, strict=True)
        return run_together(objectives, [gradient_descent(*pair, settings) for pair in pairs])
    guesses = [(start, np.inf) for start in starts] if starts else _guesses(objectives, costs, settings)
    searches = []
    shared: dict[tuple[int, int | None], Curvature] = {}
    for objective, (start, expected) in zip(objectives, guesses, strict=True):
        curvature = Curvature(objective, settings, len(objectives))
        if objective.family.quadratic and curvature.is_exact and curvature.direct:
            # The outputs of a linear model all have the same Hessian.
            curvature = shared.setdefault((id(objective.penalty), objective.fold), curvature)
        searches.append(_descend(objective, settings, curvature, start, expected))
    return run_together(objectives, searches, threaded=not shared and costs.factor(costs.rows) > 7e-4)


def _descend(
    objective: Objective, settings: Settings, curvature: Curvature, start: Array, expected: float
) -> Search:
    point = yield start
    if point.value > 2 * expected:  # rows that the pilot missed overturn its answer
        point = yield objective.null_theta()
    return (yield from Descent(objective, settings, curvature).search(point))


def _guesses(objectives: Sequence[Objective], costs: Costs, settings: Settings) -> list[tuple[Array, float]]:
    """A start for each objective, and the value expected there: the pilot's optimum, where that helps."""
    design, family = objectives[0].design, objectives[0].family
    rows = design.pilot_rows.n_rows if design.pilot_rows else 0
    helps = (
        rows >= _PILOT_ROWS_PER_UNKNOWN * costs.unknowns and costs.cholesky(costs.terms) < costs.one_pass / 2
    )
    if settings.method != "auto" or family.quadratic or not helps:
        return [(objective.null_theta(), np.inf) for objective in objectives]
    return pilot_guesses(objectives, costs.unknowns, solve)


def pilot_guesses(
    objectives: Sequence[Objective],
    unknowns: int,
    solver: Callable[[Sequence[Objective], Settings], list[Solution]],
) -> list[tuple[Array, float]]:
    """Each objective's rough optimum on the pilot, with the most that its value should be on all rows."""
    pilots = [pilot for objective in objectives if (pilot := objective.on_pilot())]
    # Sampling alone leaves a gap of half a row's weight per unknown, so finer work would be wasted.
    gap = 0.5 * unknowns * pilots[0].design.totals.sum() / pilots[0].dataset.n_rows
    solutions = solver(pilots, Settings(rough_gap=gap, max_iterations=25))
    return [(solution.theta, solution.value + 4 * gap) for solution in solutions]


def run_together(
    objectives: Sequence[Objective], searches: Sequence[Search], threaded: bool = False
) -> list[Solution]:
    """With `threaded`, the searches' own work between passes runs side by side."""
    states: list[Array | Solution] = [next(search) for search in searches]

    def advance(answer: tuple[int, Point]) -> None:
        try:
            states[answer[0]] = searches[answer[0]].send(answer[1])
        except StopIteration as finished:
            states[answer[0]] = finished.value

    while wanted := {index: state for index, state in enumerate(states) if not isinstance(state, Solution)}:
        points = evaluate_together([objectives[index] for index in wanted], list(wanted.values()))
        answers = list(zip(wanted, points, strict=True))
        if threaded and objectives[0].dataset.resident:
            in_parallel(advance, answers)
        else:
            for answer in answers:
                advance(answer)
    return [state for state in states if isinstance(state, Solution)]
