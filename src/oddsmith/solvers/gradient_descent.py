"""The textbook's method: every parameter moves at once, by the learning rate times the gradient."""

from collections.abc import Callable, Iterator
from itertools import islice
from math import isfinite

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.errors import InputError
from oddsmith.objective import NotFinite, Objective, Point
from oddsmith.solvers.curvature import Curvature
from oddsmith.solvers.solution import PROMISED_GAP, Search, Settings, Solution, Status

_DEFAULT_STEPS = 10_000
# On fewer entries than this, arranging a pass takes longer than its arithmetic.
_FEW_ENTRIES = 20_000


def plain_steps(objective: Objective, point: Point, move: Callable[[Array], Array]) -> Iterator[Point]:
    """The point after each step of minus `move(gradient)`. It ends only where the value overflows."""
    evaluate = _evaluator(objective)
    while isfinite(point.value):
        point = evaluate(point.theta - move(point.gradient))
        yield point


def _evaluator(objective: Objective) -> Callable[[Array], Point]:
    """`objective.evaluate`; for a few plain rows, with all that no step changes worked out once."""
    dataset, family, l2 = objective.dataset, objective.family, objective.penalty.l2
    if not dataset.resident or dataset.n_rows * dataset.n_terms > _FEW_ENTRIES or objective.fold is not None:
        return objective.evaluate
    batch, *others = dataset.total(lambda batch: [batch])
    if others or batch.weights is not None or batch.offsets is not None:
        return objective.evaluate
    if not isinstance(batch.block, DenseBlock):
        return objective.evaluate
    rows = np.column_stack([np.ones(dataset.n_rows), batch.block.dense()])
    columns, ones, is_penalised = rows.T, np.ones(dataset.n_rows), bool(l2.any())
    expected = family.expected(batch.targets, np.array([objective.output]))

    def evaluate(theta: Array) -> Point:
        dataset.count.passes += 1
        values, slopes = family.value_and_gradient(rows.dot(theta), expected)
        value, gradient = ones.dot(values).item(), columns.dot(slopes)
        if is_penalised:
            pull = l2 * theta
            value += 0.5 * float(np.vdot(pull, theta))
            gradient += pull
        return Point(theta, value, gradient)

    return evaluate


def gradient_descent(objective: Objective, start: Array, settings: Settings) -> Search:
    """Exactly `max_iterations` steps; without that limit, it also stops once nothing changes."""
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
    gap = _newton_gap(objective, point)
    is_close = gap <= PROMISED_GAP * point.value + 1e-20 * first.value
    return Solution(
        point.theta, point.value, gap, Status.CONVERGED if is_close else Status.OUT_OF_STEPS, history
    )


def divergence(lower: float, higher: float, rate: float) -> str:
    """What to tell a user whose cost went up."""
    what = f"rose from {lower:.6g} to {higher:.6g}" if isfinite(higher) else "overflowed"
    return (
        f"Gradient descent diverged: the cost {what} at learning rate {rate:g}. "
        "Use a smaller learning rate (alpha), or scale (standardize) the features."
    )


def step_rule(objective: Objective, settings: Settings) -> tuple[float, Callable[[Array], Array]]:
    """The learning rate, and the function from a gradient to the step against it."""
    weight, mean, spread = objective.design.moments(objective.fold)
    centre, scale = np.zeros_like(mean), np.ones_like(mean)
    if settings.scaled_steps:
        centre, scale = mean * objective.free[0], np.where(spread > 0, spread, 1.0)
    rate = settings.learning_rate
    if rate is None:
        # The trace bounds the steepest curvature, so this rate always descends.
        squares = 1 + (((mean - centre) ** 2 + spread**2) / scale**2).sum()
        l2 = (objective.penalty.l2[1:, 0] / scale**2).max(initial=0.0)
        rate = 1 / (objective.family.largest_curvature * squares + l2 / weight)
    rates = (objective.free * rate / weight / np.append(1.0, scale) ** 2)[:, None]
    centres = np.append(0.0, centre)

    def scaled_move(gradient: Array) -> Array:
        step: Array = (gradient - centres[:, None] * gradient[0]) * rates
        step[0] -= centres @ step
        return step

    return rate, scaled_move if settings.scaled_steps else rates.__mul__


def _newton_gap(objective: Objective, point: Point) -> float:
    step = Curvature(objective, Settings("newton")).rebuild(point, 0.0).solve(point.gradient)
    return min(abs(float(np.vdot(point.gradient, step))) / 2, point.value)
