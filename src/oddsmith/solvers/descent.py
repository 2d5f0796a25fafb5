"""Newton-like descent: exact gradients, with curvature that is only as good as it needs to be.

It stops on the Newton decrement g'H⁻¹g / 2, which estimates the gap to the optimum in any units.
That estimate holds only while the curvature does, so scores must also have stopped moving.
"""

from functools import partial
from math import inf, isfinite

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import NotFinite, Objective, Point
from oddsmith.solvers.conjugate_gradient import ConjugateGradient
from oddsmith.solvers.curvature import Curvature, Metric
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.line_search import line_search
from oddsmith.solvers.memory import Memory
from oddsmith.solvers.solution import PROMISED_GAP, Search, Settings, Solution, Status

_MOST_STEPS = 500
# Toward an infinite optimum, every Newton step moves some score by at least 1.
_SETTLED_DRIFT = 0.9


class Descent:
    def __init__(self, objective: Objective, settings: Settings, curvature: Curvature | None = None) -> None:
        self.objective = objective
        self.settings = settings
        self.curvature = curvature or Curvature(objective, settings.method)
        self.metric: Metric | None = self.curvature.last
        self.memory = Memory()
        self.age = 0 if self.metric is None else 1
        """Steps taken since the metric was built."""
        self.history: list[float] = []
        self.noise = 0.0
        """Gaps below this are rounding. It matters where the minimum itself is zero."""

    def search(self, point: Point) -> Search:
        if not (isfinite(point.value) and np.isfinite(point.gradient).all()):
            raise NotFinite
        self.noise = 1e-30 * point.value if self.objective.loss.quadratic else 0.0
        last_gap = inf
        while True:
            step, gap = self._direction(point, last_gap)
            status = self._verdict(point, step, gap, last_gap)
            if status is not None:
                return self._finish(point, step, gap, status)
            if self.metric is None:
                last_gap = min(last_gap, gap) if self.curvature.is_exact else inf
                continue
            reached, length = yield from line_search(point, step, self.curvature.is_dear and not self.age)
            at_rounding = gap <= PROMISED_GAP * point.value + 1e10 * self.noise
            if reached is None or (at_rounding and gap > last_gap / 2 and self._is_newton()):
                if at_rounding and self._is_newton() and (reached is None or self._settled(point, step)):
                    return self._finish(point, 0 * step, 0.0, Status.CONVERGED)
                if reached is None:
                    if not self.age and not self.curvature.improve():
                        return self._finish(point, step, gap, Status.STALLED)
                    self.metric = None
                    continue
            self._advance(point, reached, length)
            point, last_gap = reached, gap

    def _is_newton(self) -> bool:
        return self.curvature.is_exact and (not self.age or self.objective.loss.quadratic)

    def _target(self, point: Point, is_quick: bool = False) -> float:
        """The gap below which the next step is the last. That step closes most of what is left."""
        if self.settings.rough_gap:
            return self.settings.rough_gap
        share = 0.4 * PROMISED_GAP if is_quick else 0.05 * PROMISED_GAP
        if self.curvature.is_cheap:
            share = 1e-12
        return min(share, self.settings.tolerance or inf) * point.value + self.noise + 1e-300

    def _direction(self, point: Point, last_gap: float) -> tuple[Array, float]:
        """The next step, and the gap that it expects to close."""
        target, expected = self._target(point), last_gap
        if self.metric is not None:
            step, gap = self._solve(self.metric, point, target)
            if gap <= self._target(point, gap < 0.05 * last_gap):
                return step, gap
            if isfinite(gap) and not self.curvature.is_outworn(gap, last_gap, target, self.age):
                return step, gap
            expected = gap
        self.metric = None
        self.metric = self.curvature.rebuild(point, expected)
        self.memory, self.age = Memory(), 0
        return self._solve(self.metric, point, target)

    def _solve(self, metric: Metric, point: Point, target: float) -> tuple[Array, float]:
        step = -self.memory.solve(point.gradient, partial(metric.solve, enough=target))
        return step, abs(float(np.vdot(point.gradient, step))) / 2

    def _settled(self, point: Point, step: Array) -> bool:
        assert self.metric is not None
        return self.metric.hessian.drift(point.theta + step) < _SETTLED_DRIFT

    def _verdict(self, point: Point, step: Array, gap: float, last_gap: float) -> Status | None:
        """Why to stop here, if at all. Drops the metric where it cannot be trusted to say."""
        settings, curvature = self.settings, self.curvature
        is_close = gap <= self._target(point, self.age > 0 and gap < 0.05 * last_gap < inf)
        if is_close and settings.rough_gap:
            return Status.CONVERGED
        if is_close and (curvature.diagonal_only or (settings.exact_finish and not self._is_newton())):
            if curvature.diagonal_only and not settings.exact_finish:
                curvature.improve()
            else:
                curvature.make_exact()
            self.metric = None
            return None
        if is_close or (gap < settings.suspicious_gap and not self.age and gap > 0.1 * last_gap):
            if self._settled(point, step):
                if is_close:
                    return Status.CONVERGED
            elif self.age:
                self.metric = None
                return None
            elif gap < settings.suspicious_gap:
                return Status.DIVERGING
        if len(self.history) >= (settings.max_iterations or _MOST_STEPS):
            return Status.OUT_OF_STEPS
        return None

    def _advance(self, point: Point, reached: Point, length: float) -> None:
        curvature = self.curvature
        self.history.append(reached.value)
        if self.settings.on_step:
            self.settings.on_step(reached.value)
        if length < 0.3 and not self.age and not curvature.is_exact and not curvature.diagonal_only:
            curvature.improve()  # a sample missed the rows that stopped the step
            self.metric = None
        elif isinstance(self.metric, ConjugateGradient) or (
            curvature.always_rebuild and not self.objective.loss.quadratic and not curvature.diagonal_only
        ):
            self.metric = None
        elif not (self.objective.loss.quadratic and curvature.is_exact):
            self.memory.remember(reached.theta - point.theta, reached.gradient - point.gradient)
        self.age += 1

    def _finish(self, point: Point, step: Array, gap: float, status: Status) -> Solution:
        metric = self.curvature.last
        factor = metric if isinstance(metric, Factor) and self.curvature.is_exact else None
        if status is not Status.CONVERGED:
            return Solution(point.theta, point.value, gap, status, self.history, factor)
        # So short a step needs no pass to check it.
        value = max(point.value - gap, 0.0)
        limit = self.settings.max_iterations or _MOST_STEPS
        return Solution(point.theta + step, value, 0.0, status, [*self.history[: limit - 1], value], factor)
