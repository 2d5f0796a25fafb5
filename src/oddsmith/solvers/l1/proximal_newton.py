"""Proximal Newton: each step minimises a quadratic model of the smooth part, plus the L1 penalty itself.

Gradients are exact and cover every term. It stops once the model expects no gain, and the optimality
conditions hold: a non-zero coordinate's slope cancels its penalty, and a zero one's is within it.
"""

from collections.abc import Generator
from math import inf, isfinite

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import NotFinite, Objective, Point
from oddsmith.solvers.l1.caution import Caution
from oddsmith.solvers.l1.curvature import Curvature
from oddsmith.solvers.l1.subproblem import Minimum
from oddsmith.solvers.solution import PROMISED_GAP, Search, Settings, Solution, Status

_MOST_STEPS = 500
_MOST_TRIALS = 60
_MOST_FAILURES = 30
_BREACH = 5e-5
"""How far the conditions may be from holding before the last step, as a share of each penalty."""
# In large units, rounding alone breaches the conditions. A gap of this share then suffices.
_ROUNDING_GAP = 1e-20
_QUICK_GAP = 1e-14
"""Where passes are dear, so does this one, if the last step closed nearly all of the gap before it."""
_SLOW_STEPS = 4


class ProximalNewton:
    def __init__(self, objective: Objective, settings: Settings, curvature: Curvature) -> None:
        self.objective = objective
        self.settings = settings
        self.curvature = curvature
        self.history: list[float] = []
        usual = 1e-14 if curvature.is_cheap else 0.02 * PROMISED_GAP
        asked = settings.tolerance or usual
        self.share = asked if curvature.lasting else min(asked, usual)
        """The gap to stop at. Only a path, whose fits may serve just to compare λ, can ask for less."""
        self.noise = settings.rough_gap + 1e-300
        """Gaps below this do not count. It matters where the minimum itself is nearly zero."""
        self.last_gap = inf
        self.slow_steps = self.failures = 0
        self.weight = float(objective.design.totals.sum())

    def search(self, start: Array, expected: float) -> Search:
        point = yield self.objective.penalty.feasible(start)
        if point.value > 2 * expected:  # rows that the pilot missed overturn its answer
            point = yield self.objective.null_theta()
        if not (isfinite(point.value) and np.isfinite(point.gradient).all()):
            raise NotFinite
        curvature, penalty = self.curvature, self.objective.penalty
        value = point.value + penalty.l1_value(point.theta)
        self.noise += 1e-30 * value * curvature.is_quadratic
        while True:
            (target, gap, doubt), is_complete = self._proposal(point, value)
            if is_complete and self._is_optimal(point, value, gap, doubt):
                return self._converged(target, value - gap)
            if len(self.history) >= (self.settings.max_iterations or _MOST_STEPS):
                return Solution(point.theta, value, max(gap, doubt), Status.OUT_OF_STEPS, self.history)
            reached, length = yield from self._line_search(point, value, target)
            if self._is_stuck(reached is None, gap if is_complete else inf, value):
                if max(gap, doubt) <= 0.5 * PROMISED_GAP * value + 1e10 * self.noise and is_complete:
                    return self._converged(point.theta, value)
                if reached is None:
                    return Solution(point.theta, value, max(gap, doubt), Status.STALLED, self.history)
            if reached is not None:
                self._review(point, reached, length, gap / value, value)
                point, value, self.last_gap = reached, reached.value + penalty.l1_value(reached.theta), gap
                self.history.append(value)
                if self.settings.on_step:
                    self.settings.on_step(value)

    def _review(self, point: Point, reached: Point, length: float, gain: float, value: float) -> None:
        """Tell the model how its step went. `gain` is the share of the value that it expected."""
        curvature, mean_loss = self.curvature, value / self.weight
        if length < 0.4 and gain > PROMISED_GAP:
            curvature.rein_in(length, mean_loss)
        curvature.advance(self.objective, point, reached, gain < _ROUNDING_GAP)
        if length == 1 and curvature.caution:
            curvature.caution = curvature.caution.eased(gain, mean_loss)

    def _converged(self, theta: Array, value: float) -> Solution:
        value, limit = max(value, 0.0), self.settings.max_iterations or _MOST_STEPS
        return Solution(theta, value, 0.0, Status.CONVERGED, [*self.history[: limit - 1], value])

    def _is_stuck(self, has_failed: bool, gap: float, value: float) -> bool:
        """Whether steps gain nothing on the best model that there is. Otherwise a poor one is replaced."""
        curvature = self.curvature
        self.failures += has_failed
        if has_failed and self.failures > _MOST_FAILURES:
            return True
        if (curvature.age and not curvature.is_exact) or curvature.caution:
            if has_failed:
                curvature.matrix, curvature.caution = None, Caution()
            return False
        if gap < 1e-3 * value:
            self.slow_steps = self.slow_steps + 1 if gap > 0.45 * self.last_gap else 0
        if not has_failed and self.slow_steps < _SLOW_STEPS:
            return False
        if curvature.improve():
            self.slow_steps = 0
            return False
        return has_failed or gap >= self.last_gap

    def _proposal(self, point: Point, value: float) -> tuple[Minimum, bool]:
        """Where to go, and whether every coordinate that should move could."""
        curvature, objective, left = self.curvature, self.objective, self.last_gap / value if value else inf
        accuracy = 1e-2 if left > 1e-3 else 1e-3
        if curvature.matrix is not None and curvature.covers(objective, point):
            found = curvature.step(objective, point, accuracy)
            to_go = min(1e-3 * self.share * value / (found.gain + self.noise), 0.1) + 1e-300
            if not curvature.is_outworn(found.gain / (self.last_gap + 1e-300), to_go):
                return found, True
        curvature.rebuild(objective, point)
        found = curvature.step(objective, point, accuracy)
        if found.gain > 3 * value and not (curvature.caution or curvature.is_quadratic):  # more than there is
            curvature.rein_in(1.0, value / self.weight)
            return self._proposal(point, value)
        return found, curvature.covers(objective, point)

    def _is_optimal(self, point: Point, value: float, gap: float, doubt: float) -> bool:
        if not gap <= self.share * value + self.noise:
            return False
        if doubt > max(0.5 * PROMISED_GAP, self.share) * value + self.noise:
            return False
        is_quick = gap < 0.1 * self.last_gap < inf and not (self.curvature.lasting or self.curvature.is_cheap)
        negligible = (_QUICK_GAP if is_quick else _ROUNDING_GAP) * value + self.noise
        if gap <= negligible or self.share >= PROMISED_GAP or self.objective.penalty.bounds:
            return True
        l1, slope = self.objective.penalty.l1, point.gradient
        breach = np.where(point.theta == 0, np.abs(slope) - l1, np.abs(slope + l1 * np.sign(point.theta)))
        units = np.where(l1 > 0, l1, l1.min(where=l1 > 0, initial=inf))
        return bool((breach <= _BREACH * units)[self.objective.free].all())

    def _line_search(
        self, start: Point, value: float, target: Array
    ) -> Generator[Array, Point, tuple[Point | None, float]]:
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
                return trial, length
            lowest = descent * length / (2 * (rise + descent * length))
            length *= min(max(lowest, 0.02), 0.5) if isfinite(rise) else 0.02
            if length * descent < 1e-3 * _ROUNDING_GAP * value:
                break
        return None, 0.0
