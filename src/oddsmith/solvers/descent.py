"""Newton-like descent: exact gradients, with curvature that is only as good as it needs to be.

It stops on the Newton decrement g'H⁻¹g / 2, which estimates the gap to the optimum in any units.
That estimate holds only while the curvature does, so scores must also have stopped moving.
"""

from functools import partial
from math import inf, isfinite

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import NotFinite, Objective, Point
from oddsmith.objective.drift import drift, outlook
from oddsmith.solvers.conjugate_gradient import ConjugateGradient
from oddsmith.solvers.curvature import Curvature, Metric
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.line_search import line_search
from oddsmith.solvers.memory import Memory
from oddsmith.solvers.preconditioner import Preconditioner
from oddsmith.solvers.solution import PROMISED_GAP, Search, Settings, Solution, Status

_MOST_STEPS = 500
# Toward an infinite optimum, every Newton step moves some score by at least 1.
_SETTLED_DRIFT = 0.9


class Descent:
    def __init__(self, objective: Objective, settings: Settings, curvature: Curvature | None = None) -> None:
        self.objective = objective
        self.settings = settings
        self.curvature = curvature or Curvature(objective, settings)
        self.metric: Metric | None = self.curvature.last
        self.memory: Memory | None = None
        self.age = 0 if self.metric is None else 1
        """Steps taken since the metric was built."""
        self.history: list[float] = []
        self.drift = inf
        self.noise = 0.0
        """Gaps below this are rounding. It matters where the minimum itself is zero."""

    def search(self, point: Point) -> Search:
        if not (isfinite(point.value) and np.isfinite(point.gradient).all()):
            raise NotFinite
        self.noise = 1e-30 * point.value if self.objective.family.quadratic else 0.0
        last_gap = inf
        while True:
            step, gap = self._direction(point, last_gap)
            status = self._verdict(point, step, gap, last_gap)
            if status is not None:
                return self._finish(point, step, gap, status)
            if self.metric is None:
                last_gap = min(last_gap, gap) if self.curvature.is_exact else inf
                continue
            stretch = self.curvature.is_dear and not self.age
            reached, length = yield from line_search(point, step, stretch, self._first_length(point, gap))
            at_rounding = gap <= PROMISED_GAP * point.value + 1e10 * self.noise
            # Only a factor's gap is exact, so only its failure to fall shows rounding.
            has_levelled = at_rounding and gap > last_gap / 2 and isinstance(self.metric, Factor)
            if reached is None or (has_levelled and self._is_newton()):
                if at_rounding and self._is_newton() and (reached is None or self._settled(point, step)):
                    return self._finish(point, 0 * step, 0.0, Status.CONVERGED)
                if reached is None:
                    if not self.age and not self.curvature.improve():
                        return self._finish(point, step, gap, Status.STALLED)
                    self.metric = None
                    continue
            self._advance(point, reached, length, gap)
            point, last_gap = reached, gap

    def _first_length(self, point: Point, gap: float) -> float:
        """From the null model, Newton's step falls short of Fisher's discriminant by the factor 1 - R²."""
        objective, totals = self.objective, self.objective.design.totals
        if self.history or objective.family.quadratic or objective.family.width > 1 or point.theta[1:].any():
            return 1.0
        share = float(totals[objective.output] / totals.sum())
        # The step overshoots on a rare class, so it is lengthened only as far as the classes are even.
        explained = 2 * gap / float(totals.sum()) * (4 * share * (1 - share)) ** 2
        return 1 / (1 - min(explained, 0.6)) if isinstance(self.metric, Factor) else 1.0

    def _is_newton(self) -> bool:
        return self.curvature.is_exact and (not self.age or self.objective.family.quadratic)

    def _target(self, point: Point, is_quick: bool = False) -> float:
        """The gap below which the next step is the last. That step closes most of what is left."""
        if self.settings.rough_gap:
            return self.settings.rough_gap
        share = 0.4 * PROMISED_GAP if is_quick else 0.05 * PROMISED_GAP
        if self.settings.exact_finish and not self.curvature.is_exact:
            share = 2e-15  # so near that the one exact Hessian serves the standard errors too
        elif self.curvature.is_cheap:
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
        was_diagonal = isinstance(self.metric, Preconditioner)
        self.metric = None
        self.metric = self.curvature.rebuild(point, expected)
        if not (was_diagonal and isinstance(self.metric, Preconditioner)):
            self.memory, self.age = None, 0
        return self._solve(self.metric, point, target)

    def _solve(self, metric: Metric, point: Point, target: float) -> tuple[Array, float]:
        initial = partial(metric.solve, enough=target)
        step = initial(point.gradient) if self.memory is None else self.memory.solve(point.gradient, initial)
        step *= -1
        return step, abs(float(np.vdot(point.gradient, step))) / 2

    def _settled(self, point: Point, step: Array) -> bool:
        assert self.metric is not None
        self.drift = drift(self.metric.hessian, point.theta + step)
        return self.drift < _SETTLED_DRIFT

    def _verdict(self, point: Point, step: Array, gap: float, last_gap: float) -> Status | None:
        """Why to stop here, if at all. Drops the metric where it cannot be trusted to say."""
        settings = self.settings
        if gap <= self._target(point, self.age > 0 and gap < 0.05 * last_gap < inf):
            if settings.rough_gap or self._is_proved(point, step, gap):
                return Status.CONVERGED
            is_suspect = self.metric is not None and not self.curvature.diagonal_only
        else:
            is_slow = gap < settings.suspicious_gap and not self.age and gap > 0.1 * last_gap
            is_suspect = is_slow and not self._settled(point, step)
        if is_suspect and gap < settings.suspicious_gap:
            return Status.DIVERGING
        is_spent = len(self.history) >= (settings.max_iterations or _MOST_STEPS)
        return Status.OUT_OF_STEPS if is_spent and self.metric is not None else None

    def _is_proved(self, point: Point, step: Array, gap: float) -> bool:
        """Whether a small gap can be believed. Drops the metric where a better one is needed to tell."""
        curvature, metric = self.curvature, self.metric
        allowed = min(PROMISED_GAP, self.settings.tolerance or inf) * point.value + self.noise
        if (self.settings.exact_finish and not self._is_newton()) or (
            curvature.diagonal_only and curvature.is_cheap
        ):
            curvature.make_exact()
        elif isinstance(metric, Preconditioner):
            most = metric.most_gain(metric.hessian.centred(point.gradient), point.value)
            if most < 1e5 * allowed:  # a few more steps will do
                return most <= 0.8 * allowed
            curvature.improve()
        elif not self.age or curvature.always_rebuild or self.objective.family.quadratic:
            if (isinstance(metric, ConjugateGradient) and not step.any()) or self._settled(point, step):
                return True
            if not self.age:
                return False
        elif metric is not None:
            overstated, moves = outlook(metric.hessian, point.theta, step)
            # The last step closes at least part of the gap, and `overstated` is an upper bound.
            if gap * overstated <= 2 * allowed and moves * overstated < _SETTLED_DRIFT:
                return True
        self.metric = None
        return False

    def _advance(self, point: Point, reached: Point, length: float, gap: float) -> None:
        curvature = self.curvature
        self.history.append(reached.value)
        if self.settings.on_step:
            self.settings.on_step(reached.value)
        if length < 0.3 and not self.age and not curvature.is_exact and not curvature.diagonal_only:
            curvature.improve()  # a sample missed the rows that stopped the step
            self.metric = None
        elif length < 0.1 and not curvature.diagonal_only:
            self.metric = None
        elif isinstance(self.metric, ConjugateGradient) or (
            curvature.always_rebuild and not self.objective.family.quadratic and not curvature.diagonal_only
        ):
            # Newton's gap is squared by each step, so a small one leaves only a check to make.
            is_last = isinstance(self.metric, Factor) and gap < 3e-7 * point.value and not self.age
            self.metric = self.metric if is_last and not self.settings.exact_finish else None
        elif not (self.objective.family.quadratic and curvature.is_exact):
            self.memory = self.memory or Memory(curvature.costs.memory_length)
            self.memory.remember(reached.theta - point.theta, reached.gradient - point.gradient)
        self.age, self.drift = self.age + 1, inf

    def _finish(self, point: Point, step: Array, gap: float, status: Status) -> Solution:
        metric = self.curvature.last
        factor = metric if isinstance(metric, Factor) and self.curvature.is_exact else None
        if status is not Status.CONVERGED:
            return Solution(point.theta, point.value, gap, status, self.history, factor)
        if isinstance(self.metric, Preconditioner):  # its proof covers the point, and not the step
            step, gap = 0 * step, 0.0
        # So short a step needs no pass to check it.
        value = max(point.value - gap, 0.0)
        limit = self.settings.max_iterations or _MOST_STEPS
        history = [*self.history[: limit - 1], value]
        return Solution(point.theta + step, value, 0.0, status, history, factor, self.drift)
