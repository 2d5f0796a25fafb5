"""L-BFGS for a function of which nothing is known but its values and gradients."""

from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Point
from oddsmith.solvers.newton import Newton, run_alone
from oddsmith.solvers.quasi_newton import Memory, QuasiNewton
from oddsmith.solvers.solution import PROMISED_GAP, Settings, Status

_MOST_ROUNDS = 8
_MOST_STEPS = 2500
_REMEMBERED_STEPS = 200
# The gap is underestimated along directions not yet explored, so ask for far more than is promised.
_GAP = 1e-19


def minimise(
    evaluate: Callable[[Array], Point], start: Point, most_steps: float, on_step: Callable[[int, float], None]
) -> tuple[Point, Status]:
    """The lowest point found. It has converged if it is a minimum as nearly as rounding can tell.

    A parameter in tiny units looks flat and is left behind. So each descent is followed by another
    in the units that the curvature shows, until one gains nothing.
    """
    noise, taken = 1e-20 * abs(start.value), 0

    def count(value: float) -> None:
        nonlocal taken
        taken += 1
        on_step(taken, value)

    def descended(point: Point, scales: Array) -> Point:
        steps = int(min(most_steps - taken, _MOST_STEPS))
        settings = Settings(tolerance=_GAP, max_iterations=steps, on_step=count)
        return _descended(evaluate, point, scales, settings, noise) if steps else point

    point = descended(start, np.ones(start.theta.size))
    for _ in range(_MOST_ROUNDS):
        scales = _inverse_curvatures(evaluate, point)
        last, point = point, descended(point, scales)
        enough = PROMISED_GAP * abs(point.value) + noise
        if last.value - point.value <= enough:
            if point.gradient @ (scales * point.gradient) / 2 <= enough:
                return point, Status.CONVERGED
            break
    return point, Status.OUT_OF_STEPS if taken >= most_steps else Status.STALLED


def _inverse_curvatures(evaluate: Callable[[Array], Point], point: Point) -> Array:
    """1 over the second derivative in each parameter, or 1 where there is none to be seen."""
    scales = np.ones(point.theta.size)
    for entry in range(len(scales)):
        nudged = point.theta.copy()
        step = 1e-4 * abs(nudged[entry]) or 1e-6
        nudged[entry] += step
        scale = abs(step / (evaluate(nudged).gradient[entry] - point.gradient[entry]))
        scales[entry] = scale if 0 < scale < np.inf else 1.0
    return scales


def _descended(
    evaluate: Callable[[Array], Point], start: Point, scales: Array, settings: Settings, noise: float
) -> Point:
    def initial(point: Point, gradient: Array) -> Array:
        """Nothing is known of the function's scale at first, so no parameter then moves by more than 1."""
        step: Array = scales * gradient
        return step / max(np.abs(step).max(), 1.0) if point is start else step

    newton = Newton([QuasiNewton(initial, Memory(_REMEMBERED_STEPS))], settings, _GAP * noise)
    run_alone(newton.search(start), evaluate)
    return newton.point
