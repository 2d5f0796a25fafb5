"""L-BFGS for a function of which nothing is known but its values and gradients."""

from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Point
from oddsmith.solvers.line_search import search_line
from oddsmith.solvers.memory import Memory
from oddsmith.solvers.solution import PROMISED_GAP

_MOST_ROUNDS = 8
_MOST_STEPS = 2500
_REMEMBERED_STEPS = 200
# The gap is underestimated along directions not yet explored, so ask for far more than is promised.
_GAP = 1e-19
_IDLE_STEPS = 10


def minimise(evaluate: Callable[[Array], Point], start: Point) -> tuple[Point, bool]:
    """The lowest point found, and whether it is a minimum as nearly as rounding can tell.

    A parameter in tiny units looks flat and is left behind. So each descent is followed by another
    in the units that the curvature shows, until one gains nothing.
    """
    noise = 1e-20 * abs(start.value)
    point = _descended(evaluate, start, np.ones(start.theta.size), noise)
    for _ in range(_MOST_ROUNDS):
        scales = _inverse_curvatures(evaluate, point)
        last, point = point, _descended(evaluate, point, scales, noise)
        enough = PROMISED_GAP * abs(point.value) + noise
        if last.value - point.value <= enough:
            return point, bool(point.gradient @ (scales * point.gradient) / 2 <= enough)
    return point, False


def _inverse_curvatures(evaluate: Callable[[Array], Point], point: Point) -> Array:
    """1 over the second derivative in each parameter, or 1 where there is none to be seen."""
    scales = np.ones(point.theta.size)
    for entry in range(len(scales)):
        nudged = point.theta.copy()
        nudged[entry] += (step := 1e-4 * abs(nudged[entry]) or 1e-6)
        scale = abs(step / (evaluate(nudged).gradient[entry] - point.gradient[entry]))
        scales[entry] = scale if 0 < scale < np.inf else 1.0
    return scales


def _descended(evaluate: Callable[[Array], Point], point: Point, scales: Array, noise: float) -> Point:
    memory, idle = Memory(_REMEMBERED_STEPS), 0
    for _ in range(_MOST_STEPS):
        step = -memory.solve(point.gradient, scales.__mul__)
        size = abs(point.value) + noise
        if -float(np.vdot(point.gradient, step)) <= _GAP * size or idle >= _IDLE_STEPS:
            break
        if not memory.pairs:
            step /= max(np.abs(step).max(), 1.0)
        if (reached := _searched(evaluate, point, step)) is None:
            break
        idle = idle + 1 if point.value - reached.value <= 1e-15 * size else 0
        memory.remember(reached.theta - point.theta, reached.gradient - point.gradient)
        point = reached
    return point


def _searched(evaluate: Callable[[Array], Point], point: Point, step: Array) -> Point | None:
    """A lower point along the step, which is lengthened for as long as the slope stays steep."""
    reached, length = search_line(evaluate, point, step)
    steep = 0.9 * np.vdot(point.gradient, step)
    while reached is not None and length >= 1 and np.vdot(reached.gradient, step) < steep:
        length *= 4
        further = evaluate(point.theta + length * step)
        if not -np.inf < further.value <= reached.value:
            break
        reached = further
    return reached
