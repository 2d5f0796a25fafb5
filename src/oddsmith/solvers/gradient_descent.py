"""The textbook's method: every parameter moves at once, by the learning rate times the gradient."""

from math import isfinite

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.objective import NotFinite, Objective, Point
from oddsmith.solvers.curvature import Curvature
from oddsmith.solvers.solution import PROMISED_GAP, Search, Settings, Solution, Status

_DEFAULT_STEPS = 10_000


def gradient_descent(objective: Objective, start: Array, settings: Settings) -> Search:
    """Exactly `max_iterations` steps; without that limit, it also stops once nothing changes."""
    weight, mean, spread = objective.design.moments(objective.fold)
    centre, scale = np.zeros_like(mean), np.ones_like(mean)
    if settings.scaled_steps:
        centre, scale = mean * objective.free[0], np.where(spread > 0, spread, 1.0)
    rate = settings.learning_rate
    if rate is None:
        # The trace bounds the steepest curvature, so this rate always descends.
        squares = 1 + (((mean - centre) ** 2 + spread**2) / scale**2).sum()
        l2 = (objective.penalty.l2[1:, 0] / scale**2).max(initial=0.0)
        rate = 1 / (objective.loss.largest_curvature * squares + l2 / weight)
    rates = (objective.free * rate / weight / np.append(1.0, scale) ** 2)[:, None]

    point = yield start
    if not np.isfinite(point.gradient).all():
        raise NotFinite
    first_value, history = point.value, []
    for _ in range(settings.max_iterations or _DEFAULT_STEPS):
        step = point.gradient
        if settings.scaled_steps:
            step = step - np.append(0.0, centre)[:, None] * step[0]
        step = step * rates
        step[0] -= centre @ step[1:]
        last_value, point = point.value, (yield point.theta - step)
        history.append(point.value)
        if settings.on_step:
            settings.on_step(point.value)
        if not isfinite(point.value) or (settings.max_iterations is None and point.value == last_value):
            break
    if not point.value <= first_value * (1 + PROMISED_GAP):
        raise InputError(
            f"Gradient descent diverged: the cost rose from {first_value / weight:.6g} to "
            f"{point.value / weight:.6g} at learning rate {rate:g}. "
            "Use a smaller learning rate, or standardize the features."
        )
    gap = _newton_gap(objective, point)
    is_close = gap <= PROMISED_GAP * point.value + 1e-20 * first_value
    return Solution(
        point.theta, point.value, gap, Status.CONVERGED if is_close else Status.OUT_OF_STEPS, history
    )


def _newton_gap(objective: Objective, point: Point) -> float:
    step = Curvature(objective, "newton").rebuild(point, 0.0).solve(point.gradient)
    return min(abs(float(np.vdot(point.gradient, step))) / 2, point.value)
