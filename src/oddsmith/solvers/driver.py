"""Starts searches, and runs several in step, so that each pass over the rows serves them all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Objective, Point, Start, evaluate_together
from oddsmith.objective.huge_cells import huge_cells, without_fitted_rows
from oddsmith.objective.kernel_ridge import by_kernel
from oddsmith.objective.narrowing import moved, narrowed_objectives
from oddsmith.objective.normal_equations import by_normal_equations
from oddsmith.partitions.threads import in_parallel
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.direct import Cholesky
from oddsmith.solvers.dual_ascent import by_dual_ascent
from oddsmith.solvers.gradient_descent import gradient_descent
from oddsmith.solvers.newton import Newton, run_alone
from oddsmith.solvers.planner import Shared, plan
from oddsmith.solvers.solution import PROMISED_GAP, Search, Settings, Solution, Status
from oddsmith.solvers.strategy import Strategy

_PILOT_ROWS_PER_UNKNOWN = 5
# Searches that run together each hold a Hessian and a few copies of theta.
_NUMBERS_IN_FLIGHT = 50_000_000
# A fit that the user cut short is finished, to measure its gap, if a pass takes no longer than this.
_MEASURED_SECONDS = 0.05
_MEASURING_STEPS = 60


@np.errstate(all="ignore")  # trial points may overflow; the searches check what they get
def solve(
    objectives: Sequence[Objective],
    settings: Settings,
    starts: Sequence[Array] | None = None,
    plans: Sequence[list[Strategy]] | None = None,
) -> list[Solution]:
    """Minimise objectives that share a design and a family. `plans` carry over from earlier searches."""
    if settings.method == "gd":
        starts = starts or [0 * objective.null_theta() for objective in objectives]
        pairs = zip(objectives, starts, strict=True)
        solutions = run_together(objectives, [gradient_descent(*pair, settings) for pair in pairs])
    else:
        is_free_to_choose = settings.method == "auto" and not plans
        solutions = _restated(objectives, settings, starts) if is_free_to_choose else []
        solutions = solutions or _by_newton(objectives, settings, [Start(at) for at in starts or ()], plans)
    if settings.rough_gap or settings.promise > PROMISED_GAP:
        return solutions
    return [_audited(*pair, settings) for pair in zip(objectives, solutions, strict=True)]


def _restated(
    objectives: Sequence[Objective], settings: Settings, starts: Sequence[Array] | None
) -> list[Solution]:
    """Solved in the dual or in fewer terms, where that helps, and finished on the real objectives."""
    if duals := by_kernel(objectives) or by_dual_ascent(objectives, settings):
        return _by_newton(objectives, settings, duals)
    if (narrowed := narrowed_objectives(objectives)) is None:
        return []
    fewer, terms = narrowed
    inner = _by_newton(fewer, settings, [Start(moved(at, terms.narrow)) for at in starts or ()])
    inner = [replace(found, theta=moved(found.theta, terms.widen), factor=None) for found in inner]
    if any(found.status is Status.OUT_OF_STEPS for found in inner):
        return inner
    outer = _by_newton(objectives, settings, [Start(found.theta) for found in inner])
    pairs = zip(inner, outer, strict=True)
    return [replace(last, history=[*first.history[:-1], *last.history]) for first, last in pairs]


def _by_newton(
    objectives: Sequence[Objective],
    settings: Settings,
    starts: Sequence[Start] | None,
    plans: Sequence[list[Strategy]] | None = None,
) -> list[Solution]:
    costs, count = Costs(objectives[0]), len(objectives)
    together = max(1, _NUMBERS_IN_FLIGHT // (min(costs.unknowns, 3000) ** 2 + 20 * costs.unknowns))
    if count > together and not plans:
        groups = [slice(first, first + together) for first in range(0, count, together)]
        return [
            found for own in groups for found in _by_newton(objectives[own], settings, starts and starts[own])
        ]
    shared: Shared = {} if count > 1 and objectives[0].family.quadratic else None
    plans = plans or [plan(objective, costs, settings.method, count, shared) for objective in objectives]
    starts = starts or _starts(objectives, settings, costs, plans[0][0])
    searches = [_search(*own, settings) for own in zip(objectives, starts, plans, strict=True)]
    return run_together(objectives, searches, shared is None and count > 1 and costs.repays_threads)


def _search(objective: Objective, start: Start, strategies: list[Strategy], settings: Settings) -> Search:
    point = start.point or (yield objective.penalty.feasible(start.theta))
    if point.value > start.ceiling:
        point = yield objective.null_theta()
    noise = 1e-30 * point.value if objective.family.quadratic else 0.0  # an exact fit has a minimum of zero
    search = Newton(strategies, settings, noise, start.floor).search(point)
    del point  # its scores may be large
    return (yield from search)


def _starts(
    objectives: Sequence[Objective], settings: Settings, costs: Costs, strategy: Strategy
) -> list[Start]:
    """From the normal equations or the pilot sample, where those help, and otherwise the null models."""
    first = objectives[0]
    whole = strategy if isinstance(strategy, Cholesky) and not strategy.is_sampled else None
    if whole and (starts := by_normal_equations(objectives, whole.single)):
        return starts
    rows = first.design.pilot_rows.n_rows if first.design.pilot_rows else 0
    is_few = (
        rows < _PILOT_ROWS_PER_UNKNOWN * costs.unknowns or first.family.quadratic or settings.method != "auto"
    )
    if is_few or (first.penalty.is_smooth and costs.cholesky(costs.terms) > costs.one_pass / 2):
        return [Start(objective.null_theta()) for objective in objectives]
    pilots = [pilot for objective in objectives if (pilot := objective.on_pilot())]
    # Sampling alone leaves a gap of half a row's weight per unknown, so finer work would be wasted.
    gap = 0.5 * costs.unknowns * first.design.weight / rows
    solutions = solve(pilots, Settings(rough_gap=gap, max_iterations=25))
    return [Start(solution.theta, 2 * (solution.value + 4 * gap)) for solution in solutions]


def _audited(objective: Objective, found: Solution, settings: Settings) -> Solution:
    """With the status and the gap that can be vouched for."""
    if found.status is Status.OUT_OF_STEPS and (settings.max_iterations or settings.method == "gd"):
        is_slow = settings.method != "gd" and Costs(objective).one_pass > _MEASURED_SECONDS
        return found if is_slow else _above_floor(objective, found, [Start(found.theta)])
    if not found.is_coarse or found.status is Status.DIVERGING:
        return found
    # No loss is negative, so the minimum without some rows is a floor.
    huge = huge_cells(objective, found.theta)
    if found.status is not Status.CONVERGED:
        rest = without_fitted_rows(objective, found.theta, 0.1 * PROMISED_GAP * found.value)
        found = _above_floor(rest, found, [Start(found.theta)]) if rest is not objective else found
    if huge is None or (found.status is Status.CONVERGED and not huge.hide_a_direction):
        return found
    doubted = replace(found, gap=found.value, status=Status.STALLED, cell_limits=huge.limits)
    return _above_floor(huge.without, doubted, None)


def _above_floor(floor: Objective, found: Solution, start: list[Start] | None) -> Solution:
    """With its gap measured against the minimum of an objective that is nowhere higher than its own."""
    (best,) = _by_newton([floor], Settings(max_iterations=_MEASURING_STEPS), start)
    gap = min(found.gap, found.value - best.value + best.gap)
    rounding = 1e-20 * floor.evaluate(0 * found.theta).value if floor.family.quadratic else 0.0
    if gap <= PROMISED_GAP * found.value + rounding:
        return replace(found, gap=0.0, status=Status.CONVERGED)
    return replace(found, gap=gap)


def run_together(
    objectives: Sequence[Objective], searches: Sequence[Search], threaded: bool = False
) -> list[Solution]:
    """With `threaded`, the searches' own work between passes runs side by side."""
    if len(searches) == 1:
        return [run_alone(searches[0], objectives[0].evaluate)]
    states: list[Array | Solution] = [np.zeros(0)] * len(searches)

    def advance(answer: tuple[int, Point | None]) -> None:
        place, point = answer
        try:
            states[place] = searches[place].send(point) if point else next(searches[place])
        except StopIteration as finished:
            states[place] = finished.value

    for place in range(len(searches)):
        advance((place, None))
    while wanted := {index: state for index, state in enumerate(states) if not isinstance(state, Solution)}:
        points = evaluate_together([objectives[index] for index in wanted], list(wanted.values()))
        answers = list(zip(wanted, points, strict=True))
        if threaded and objectives[0].dataset.resident:
            in_parallel(advance, answers)
        else:
            for answer in answers:
                advance(answer)
    return [state for state in states if isinstance(state, Solution)]
