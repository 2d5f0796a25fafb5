"""Proximal Newton: each step minimises a quadratic model of the smooth part, plus the L1 penalty itself.

Gradients are exact and cover every term. It stops once the model expects no gain, and the optimality
conditions hold: a non-zero coordinate's slope cancels its penalty, and a zero one's is within it.
"""

from collections.abc import Generator
from math import inf, isfinite

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import NotFinite, Objective, Point
from oddsmith.solvers.l1.curvature import Curvature
from oddsmith.solvers.l1.working_set import pressure_at
from oddsmith.solvers.solution import PROMISED_GAP, Search, Settings, Solution, Status

_MOST_STEPS = 500
_MOST_TRIALS = 60
_BREACH = 5e-5
"""How far the conditions may be from holding before the last step, as a share of each penalty."""
# In large units, rounding alone breaches the conditions. A gap of this share then suffices.
_ROUNDING_GAP = 1e-20
_SLOW_STEPS = 4


class ProximalNewton:
    def __init__(self, objective: Objective, settings: Settings, curvature: Curvature) -> None:
        self.objective = objective
        self.settings = settings
        self.curvature = curvature
        self.history: list[float] = []
        self.share = settings.tolerance or (1e-14 if curvature.is_cheap else 0.02 * PROMISED_GAP)
        self.breach = _BREACH if self.share < PROMISED_GAP else inf
        self.noise = 1e-300
        """Gaps below this are rounding. It matters where the minimum itself is nearly zero."""

    def search(self, start: Array) -> Search:
        point = yield start
        if not (isfinite(point.value) and np.isfinite(point.gradient).all()):
            raise NotFinite
        curvature, penalty = self.curvature, self.objective.penalty
        value = point.value + penalty.l1_value(point.theta)
        self.noise += 1e-30 * value * curvature.is_quadratic
        last_gap, slow = inf, 0
        while True:
            target, gap, is_complete = self._proposal(point, value, last_gap)
            if is_complete and self._is_optimal(point, value, gap):
                return self._converged(target, value - gap)
            if len(self.history) >= (self.settings.max_iterations or _MOST_STEPS):
                return Solution(point.theta, value, gap, Status.OUT_OF_STEPS, self.history)
            reached = yield from self._line_search(point, value, target)
            at_rounding = is_complete and gap <= 0.1 * PROMISED_GAP * value + 1e10 * self.noise
            if gap < 1e-5 * value and is_complete and (not curvature.age or curvature.is_exact):
                slow = slow + 1 if gap > 0.45 * last_gap else 0
            if reached is None and not curvature.is_exact and curvature.age:
                curvature.matrix = None
            elif reached is None or slow >= _SLOW_STEPS:
                slow = 0
                if not curvature.improve():
                    if at_rounding and (reached is None or gap >= last_gap):
                        return self._converged(point.theta, value)
                    if reached is None:
                        return Solution(point.theta, value, gap, Status.STALLED, self.history)
            if reached is not None:
                curvature.advance(self.objective, point, reached, gap < _ROUNDING_GAP * value)
                point, value, last_gap = reached, reached.value + penalty.l1_value(reached.theta), gap
                self.history.append(value)
                if self.settings.on_step:
                    self.settings.on_step(value)

    def _converged(self, theta: Array, value: float) -> Solution:
        value, limit = max(value, 0.0), self.settings.max_iterations or _MOST_STEPS
        return Solution(theta, value, 0.0, Status.CONVERGED, [*self.history[: limit - 1], value])

    def _proposal(self, point: Point, value: float, last_gap: float) -> tuple[Array, float, bool]:
        """Where to go, the gain expected, and whether every coordinate that should move could."""
        curvature, objective = self.curvature, self.objective
        pressure = pressure_at(objective, point.gradient)
        accuracy = 1e-3 if last_gap > 1e-5 * value else 1e-4
        if curvature.matrix is not None and curvature.covers(pressure, point.theta):
            target, gap = curvature.step(objective, point, accuracy)
            to_go = min(1e-3 * self.share * value / (gap + self.noise), 0.1)
            if not (gap / last_gap > 0 and curvature.is_outworn(gap / last_gap, to_go + 1e-300)):
                return target, gap, True
        curvature.rebuild(objective, point, pressure)
        return *curvature.step(objective, point, accuracy), curvature.covers(pressure, point.theta)

    def _is_optimal(self, point: Point, value: float, gap: float) -> bool:
        if not gap <= self.share * value + self.noise:
            return False
        if gap <= _ROUNDING_GAP * value + self.noise:
            return True
        l1, slope = self.objective.penalty.l1, point.gradient
        breach = np.where(point.theta == 0, np.abs(slope) - l1, np.abs(slope + l1 * np.sign(point.theta)))
        units = np.where(l1 > 0, l1, l1.min(where=l1 > 0, initial=inf))
        return bool((breach <= self.breach * units)[self.objective.free].all())

    def _line_search(
        self, start: Point, value: float, target: Array
    ) -> Generator[Array, Point, Point | None]:
        """A lower point on the way to `target`. The penalty is taken as its chord, which lies above it."""
        step = target - start.theta
        chord = float((self.objective.penalty.l1 * (np.abs(target) - np.abs(start.theta))).sum())
        descent, length = -float(np.vdot(start.gradient, step)) - chord, 1.0
        for _ in range(_MOST_TRIALS if descent > 0 else 0):
            trial = yield (target if length == 1 else start.theta + length * step)
            rise = trial.value - start.value + length * chord
            slope = float(np.vdot(trial.gradient, step)) + chord
            # Near the optimum, rounding hides the fall in value, but the slope still shows it.
            if rise <= -1e-4 * length * descent or (rise <= 1e-7 * value and slope <= 0.8 * descent):
                return trial
            lowest = descent * length / (2 * (rise + descent * length))
            length *= min(max(lowest, 0.02), 0.5) if isfinite(rise) else 0.02
            if length * descent < 1e-3 * _ROUNDING_GAP * value:
                break
        return None
