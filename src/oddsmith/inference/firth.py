"""Firth's method: minimise the loss less half the log determinant of its Hessian.

The Hessian vanishes wherever scores run off to infinity, so this optimum is finite under separation too.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.inference.information import Information, score_changes, side_by_side
from oddsmith.objective import NotFinite, Objective, Point, scores_of
from oddsmith.partitions import Batch
from oddsmith.solvers import Settings, Solution, Status
from oddsmith.solvers.line_search import search_line
from oddsmith.solvers.memory import Memory
from oddsmith.solvers.solution import PROMISED_GAP

_MOST_STEPS = 500
# In log likelihood: the coefficients are then within about 1e-8 standard errors of the optimum.
_FINAL_GAP = 1e-16


def firth_point(objective: Objective, theta: Array) -> tuple[Point, Information, float]:
    """Firth's objective at theta, with the information and the plain loss there."""
    plain, information = objective.evaluate(theta), Information.at(objective, theta)
    family, variances = objective.family, _score_variances(information)

    def sums(batch: Batch) -> Array:
        scores = scores_of(batch, theta)
        leverages = batch.weights_in(None) * family.curvature(scores, batch.targets)[:, 0] * variances(batch)
        slopes = leverages[:, None] * np.tanh(scores / 2) / 2  # h (p - 1/2)
        return np.vstack([slopes.sum(axis=0), batch.block.t_times(slopes)])

    gradient = plain.gradient + objective.dataset.total(sums, result_size=theta.size**2 // 4)
    return Point(theta, plain.value - information.log_determinant / 2, gradient), information, plain.value


def _score_variances(information: Information) -> Callable[[Batch], Array]:
    """A function that gives x' H⁻¹ x for each row."""
    objective = information.objective
    if information.by_qr or objective.dataset.dense_terms == objective.dataset.n_terms:
        steps = side_by_side(information.steps())
        return lambda batch: np.square(score_changes(batch.block, steps, 1)[0]).sum(axis=0)
    centre, inverse = objective.design.centre, np.zeros((len(objective.free),) * 2)
    inverse[np.ix_(objective.free, objective.free)] = information.half.T @ information.half
    among_terms = np.ascontiguousarray(inverse[1:, 1:])

    def variances(batch: Batch) -> Array:
        block = batch.block.shifted(centre)
        across = block.times(inverse[1:, :1])[:, 0]
        return np.asarray(inverse[0, 0] + 2 * across + block.quadratic_forms(among_terms))

    return variances


def minimise_firth(objective: Objective, settings: Settings) -> Solution:
    """Fisher scoring, with L-BFGS to learn the curvature that the penalty adds.

    The solution's value and history are of the plain loss, which is the cost that a model reports.
    """
    point, information, loss = firth_point(objective, objective.null_theta())
    if not np.isfinite(point.value):
        raise NotFinite
    history: list[float] = []
    memory, most_steps = Memory(), settings.max_iterations or _MOST_STEPS
    while True:
        step = -memory.solve(point.gradient, partial(_inverse_times, information))
        gap = abs(float(np.vdot(point.gradient, step))) / 2
        if gap <= _FINAL_GAP * min(loss, 1.0) + 1e-24 * loss:
            return Solution(point.theta, loss, 0.0, Status.CONVERGED, history or [loss])
        reached = _line_minimum(objective, point, step) if len(history) < most_steps else None
        if reached is None:
            status = Status.STALLED if len(history) < most_steps else Status.OUT_OF_STEPS
            status = Status.CONVERGED if gap <= PROMISED_GAP * loss else status
            return Solution(point.theta, loss, gap, status, history or [loss])
        memory.remember(reached[0].theta - point.theta, reached[0].gradient - point.gradient)
        point, information, loss = reached
        history.append(loss)
        if settings.on_step:
            settings.on_step(loss)


def _inverse_times(information: Information, gradient: Array) -> Array:
    return np.asarray(information.steps(information.whitened(gradient[None]))[0])


def _line_minimum(objective: Objective, start: Point, step: Array) -> tuple[Point, Information, float] | None:
    # The search judges rounding against a positive value, and the log determinant can make it negative.
    shift = np.abs(start.value) - start.value
    last: tuple[Point, Information, float]

    def evaluate(theta: Array) -> Point:
        nonlocal last
        last = firth_point(objective, theta)
        return last[0]._replace(value=last[0].value + shift)

    reached, _ = search_line(evaluate, start._replace(value=start.value + shift), step)
    if reached is None:
        return None
    # The search may settle on an earlier trial than its last.
    return last if last[0].theta is reached.theta else firth_point(objective, reached.theta)
