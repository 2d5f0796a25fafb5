"""The optimum at each λ in turn, each found from the last."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat, takewhile

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import NotFinite, Objective, evaluate_together
from oddsmith.solvers import Settings, Solution, solve
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.l1 import few_rows
from oddsmith.solvers.l1.proximal import Proximal
from oddsmith.solvers.l1.screening import Screen, is_wide
from oddsmith.solvers.l1.sizing import LARGEST_GRAM
from oddsmith.solvers.l1.trail import Trail
from oddsmith.solvers.planner import proximal_plan
from oddsmith.solvers.strategy import Strategy

# No λ makes a ridge coefficient zero. As in glmnet, its path starts where that of this L1 share would.
_LEAST_L1_RATIO = 1e-3
# The last λ of a run is at least this share of the first, where the run shares passes or a screen.
_SHARED_DEPTH, _SCREENED_DEPTH = 0.5, 0.4
_MOST_SHARED, _MOST_SCREENED = 16, 20
# Fewer cells than this do not repay loading Numba.
_COMPILED_CELLS = 500_000
_MOST_CHECKED_GRADIENTS = 5_000_000
_SCORE_SECONDS = 2e-9


def at_strength(unit: Objective, strength: float) -> Objective:
    """An objective whose λ is 1, with λ = `strength`."""
    return replace(unit, penalty=unit.penalty.scaled(strength))


def null_thetas(units: Sequence[Objective]) -> list[Array]:
    """The fits of the unpenalised terms alone: the optima as λ grows without limit."""
    parts = [replace(at_strength(unit, 0.0), free=unit.unpenalised) for unit in units]
    if not parts[0].free.any():
        return [unit.null_theta() for unit in units]
    return [solution.theta for solution in solve(parts, Settings(tolerance=1e-20))]


def largest_strength(units: Sequence[Objective], nulls: Sequence[Array] | None = None) -> float:
    """The least λ at which every penalised coefficient is zero; 1 if any λ would do."""
    largest = 0.0
    for unit, point in zip(units, evaluate_together(units, nulls or null_thetas(units)), strict=True):
        l1, l2 = unit.penalty.l1[:, 0], unit.penalty.l2[:, 0]
        thresholds = l1 if l1.any() else _LEAST_L1_RATIO * np.sqrt(l2)
        counted, pulls = unit.free & (thresholds > 0), unit.penalty.pulls(point.theta, point.gradient)
        largest = max(largest, (pulls[counted] / thresholds[counted, None]).max(initial=0.0))
    return float(largest) or 1.0


def path(
    units: Sequence[Objective],
    strengths: Sequence[float] | Array,
    settings: Settings,
    starts: Sequence[Array] | None = None,
) -> Iterator[list[Solution]]:
    """For each λ, a solution for each of `units`, the objectives at λ = 1. Falling λ are the quickest."""
    trail = Trail(starts or [unit.null_theta() for unit in units])
    waiting = [float(strength) for strength in strengths]
    penalty = units[0].penalty
    if penalty.has_l1 and not (penalty.bounds or penalty.blocks) and is_wide(units[0].dataset) and waiting:
        return _screened(units, waiting, settings, trail)
    return _unscreened(units, waiting, settings, trail)


def _next_run(waiting: list[float], most: int, depth: float) -> list[float]:
    """Up to `most` of the first λ, which lie within a factor of `depth`."""
    return list(takewhile(lambda strength: depth * waiting[0] <= strength <= waiting[0], waiting[:most]))


def _unscreened(
    units: Sequence[Objective], waiting: list[float], settings: Settings, trail: Trail
) -> Iterator[list[Solution]]:
    """Where a pass is dear, neighbouring λ share it, and start from one Gram matrix."""
    costs, count = Costs(units[0]), len(units)
    plans = [proximal_plan(unit, costs, lasting=True) for unit in units if not unit.penalty.is_smooth]
    together = _sharers(units[0], costs) // count or 1
    while waiting:
        run = _next_run(waiting, together, _SHARED_DEPTH)
        objectives = [at_strength(unit, strength) for strength in run for unit in units]
        starts = [*chain(*zip(*trail.guesses(run, units), strict=True))]
        if plans and len(run) > 1:
            middle = slice(len(run) // 2 * count, (len(run) // 2 + 1) * count)
            _renew(plans[-count:], objectives[middle], starts[middle], len(run))
        plans = list(map(_aimed_at, plans[-count:] * len(run), objectives))
        solutions = solve(objectives, settings, starts, plans)
        waiting = waiting[len(run) :]
        for place, strength in enumerate(run):
            found = solutions[place * len(units) : (place + 1) * len(units)]
            trail.add(strength, [solution.theta for solution in found])
            yield found


def _sharers(unit: Objective, costs: Costs) -> int:
    """How many λ gain by sharing each pass, which pays while reading X takes longer than the loss."""
    if costs.one_pass < 1e-3 or costs.terms * unit.family.width > LARGEST_GRAM / 4:
        return 1
    return int(min(costs.one_pass / costs.rows / _SCORE_SECONDS, _MOST_SHARED) // unit.family.width)


def _aimed_at(plan: list[Strategy], objective: Objective) -> list[Strategy]:
    return [each.aimed_at(objective) for each in plan if isinstance(each, Proximal)]


def _renew(
    plans: list[list[Strategy]], objectives: list[Objective], thetas: list[Array], sharers: int
) -> None:
    """Bring each plan's model up to date at its theta."""
    models = [plan[0] for plan in plans if isinstance(plan[0], Proximal)]
    if all(each.age is not None and each.is_whole and each.is_fresh for each in models):
        return
    points = evaluate_together(objectives, thetas)
    for model, objective, point in zip(models, objectives, points, strict=True):
        if not np.isfinite(point.gradient).all():
            raise NotFinite
        model.objective = objective
        model.renew(point, np.inf)
        model.seconds *= sharers  # a new matrix would serve one λ alone, so it has to save that much more


def _screened(
    units: Sequence[Objective], waiting: list[float], settings: Settings, trail: Trail
) -> Iterator[list[Solution]]:
    """A run of λ is solved on the likely terms. It counts up to the first λ at which another should move."""
    screen, dataset = Screen(units, trail.thetas[-1]), units[0].dataset
    most = max(1, min(_MOST_SCREENED, _MOST_CHECKED_GRADIENTS // trail.thetas[-1][0].size))
    repays_compiler = dataset.n_rows * dataset.n_terms > _COMPILED_CELLS and not settings.max_iterations
    while waiting:
        run = _next_run(waiting, most, _SCREENED_DEPTH)
        terms = screen.likely_terms(trail.thetas[-1], min(run))
        if not screen.is_worth_copying(terms):
            yield from _unscreened(units, waiting, settings, trail)
            return
        narrow, rows = screen.narrowed(terms), np.append(0, terms + 1)
        nearby = trail.in_rows(rows)
        is_quick = repays_compiler and few_rows.suits(narrow[0], nearby.thetas[-1][0])
        fit_run = _on_few_rows if is_quick else _unscreened
        found = list(fit_run(narrow, run, settings, nearby))
        thetas = np.array([[solution.theta for solution in solutions] for solutions in found])
        for solutions in found[: screen.check(terms, narrow[0].dataset, run, thetas)]:
            widened = [_widened(solution, rows, dataset.n_terms) for solution in solutions]
            trail.add(waiting.pop(0), [solution.theta for solution in widened])
            yield widened


def _on_few_rows(
    units: Sequence[Objective], run: list[float], settings: Settings, trail: Trail
) -> Iterator[list[Solution]]:
    found = map(few_rows.solve_together, units, repeat(run), trail.guesses(run, units))
    thetas = trail.thetas[-1]
    for strength, answers in zip(run, zip(*found, strict=True), strict=True):
        solutions = [
            answer or solve([at_strength(unit, strength)], settings, [theta])[0]
            for answer, unit, theta in zip(answers, units, thetas, strict=True)
        ]
        thetas = [solution.theta for solution in solutions]
        yield solutions


def _widened(solution: Solution, rows: Array, n_terms: int) -> Solution:
    theta = np.zeros((n_terms + 1, solution.theta.shape[1]))
    theta[rows] = solution.theta
    return replace(solution, theta=theta)
