"""Firth's method (1993): minimise the loss less half the log determinant of its Hessian.

The Hessian vanishes wherever scores run off to infinity, so this optimum is finite under separation too.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.inference.information import Information
from oddsmith.objective import Objective, Point, scores_of
from oddsmith.partitions import Batch
from oddsmith.solvers import Settings, Solution
from oddsmith.solvers.newton import Newton, run_alone
from oddsmith.solvers.quasi_newton import QuasiNewton

# In log likelihood: the coefficients are then within about 1e-8 standard errors of the optimum.
_FINAL_GAIN = 1e-16
# On very many rows, rounding is larger: this share of the objective.
_FINAL_SHARE = 1e-24


class FirthPoint(NamedTuple):
    penalised: Point
    information: Information
    plain_loss: float


def firth_point(objective: Objective, theta: Array) -> FirthPoint:
    plain, information = objective.evaluate(theta), Information.at(objective, theta)
    family, variances = objective.family, information.score_variances()

    def sums(batch: Batch) -> Array:
        scores = scores_of(batch, theta)
        leverages = batch.weights_in(None) * family.curvature(scores, batch.targets)[:, 0] * variances(batch)
        gradients = leverages[:, None] * np.tanh(scores / 2) / 2  # h (p - 1/2)
        return np.vstack([gradients.sum(axis=0), batch.block.t_times(gradients)])

    gradient = plain.gradient + objective.dataset.total(sums, result_size=theta.size**2 // 4)
    penalised = Point(theta, plain.value - information.log_determinant / 2, gradient)
    return FirthPoint(penalised, information, plain.value)


def minimise_firth(objective: Objective, settings: Settings) -> Solution:
    """Fisher scoring, with L-BFGS to learn the curvature that the penalty adds.

    The solution's value and history are of the plain loss, which is the cost that a model reports.
    """
    last = start = firth_point(objective, objective.null_theta())
    losses: list[float] = []

    def evaluate(theta: Array) -> Point:
        nonlocal last
        last = firth_point(objective, theta)
        return last.penalised

    def fisher_step(point: Point, gradient: Array) -> Array:
        # A line search may settle on an earlier trial than its last.
        if last.penalised.theta is not point.theta:
            evaluate(point.theta)
        return np.asarray(last.information.steps(last.information.whitened(gradient[None]))[0])

    def record(_: float) -> None:
        losses.append(last.plain_loss)
        if settings.on_step:
            settings.on_step(last.plain_loss)

    own = Settings(tolerance=_FINAL_SHARE, max_iterations=settings.max_iterations, on_step=record)
    newton = Newton([QuasiNewton(fisher_step)], own, _FINAL_GAIN * min(start.plain_loss, 1.0))
    found = run_alone(newton.search(start.penalised), evaluate)
    loss = last.plain_loss if last.penalised.theta is found.theta else objective.evaluate(found.theta).value
    return replace(found, value=loss, gap=loss if found.gap else 0.0, history=[*losses[:-1], loss])
