"""The textbook's method: every parameter moves at once, by the learning rate times the gradient."""

from collections.abc import Callable, Iterator
from itertools import islice
from math import isfinite

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.objective import NotFinite, Objective, Point
from oddsmith.solvers.solution import PROMISED_GAP, Search, Settings, Solution, Status

_DEFAULT_STEPS = 10_000


def plain_steps(objective: Objective, point: Point, move: Callable[[Array], Array]) -> Iterator[Point]:
    """The point after each step of minus `move(gradient)`. It ends only where the value overflows."""
    while isfinite(point.value):
        point = objective.evaluate(point.theta - move(point.gradient))
        yield point


def gradient_descent(objective: Objective, start: Array, settings: Settings) -> Search:
    """Exactly `max_iterations` steps; without that limit, it also stops once nothing changes.

    It cannot tell how near the minimum it has come, which the driver then measures.
    """
    rate, move = step_rule(objective, settings)
    first = point = yield start
    if not np.isfinite(point.gradient).all():
        raise NotFinite
    history: list[float] = []
    for point in islice(plain_steps(objective, first, move), settings.max_iterations or _DEFAULT_STEPS):
        history.append(point.value)
        if settings.on_step:
            settings.on_step(point.value)
        if settings.max_iterations is None and history[-2:-1] == [point.value]:
            break
    if not point.value <= first.value * (1 + PROMISED_GAP):
        weight = objective.design.totals.sum()
        raise InputError(divergence(first.value / weight, point.value / weight, rate))
    return Solution(point.theta, point.value, point.value, Status.OUT_OF_STEPS, history)


def divergence(lower: float, higher: float, rate: float) -> str:
    """What to tell a user whose cost went up."""
    what = f"rose from {lower:.6g} to {higher:.6g}" if isfinite(higher) else "overflowed"
    return (
        f"Gradient descent diverged: the cost {what} at learning rate {rate:g}. "
        "Use a smaller learning rate (alpha), or scale (standardize) the features."
    )


def step_rule(objective: Objective, settings: Settings) -> tuple[float, Callable[[Array], Array]]:
    """The learning rate, and the function from a gradient to the step against it."""
    weight, mean, deviation = objective.design.moments(objective.fold)
    centre, scale = np.zeros_like(mean), np.ones_like(mean)
    if settings.scaled_steps:
        centre, scale = mean * objective.free[0], np.where(deviation > 0, deviation, 1.0)
    rate = settings.learning_rate
    if rate is None:
        # The trace bounds the steepest curvature, so this rate always descends.
        squares = 1 + (((mean - centre) ** 2 + deviation**2) / scale**2).sum()
        l2 = (objective.penalty.l2[1:, 0] / scale**2).max(initial=0.0)
        rate = 1 / (objective.family.largest_curvature * squares + l2 / weight)
    rates = (objective.free * rate / weight / np.append(1.0, scale) ** 2)[:, None]
    centres = np.append(0.0, centre)

    def scaled_move(gradient: Array) -> Array:
        step: Array = (gradient - centres[:, None] * gradient[0]) * rates
        step[0] -= centres @ step
        return step

    return rate, scaled_move if settings.scaled_steps else rates.__mul__
