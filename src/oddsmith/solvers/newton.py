"""The one loop behind every fit: build a quadratic model, step to its minimum, and search along the step.

Gradients are exact, and curvature is only as good as it needs to be. It comes from an ordered list of
strategies, each of which gives way to a later one when it fails.

There is one way to converge. A step from an evaluated gradient expects to gain next to nothing, and the
strategy proves that its model cannot be hiding more.
"""

from collections.abc import Callable, Generator
from math import inf, isfinite
from typing import TypeVar

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import NotFinite, Point
from oddsmith.solvers.line_search import line_search
from oddsmith.solvers.solution import PROMISED_GAP, Search, Settings, Solution, Status
from oddsmith.solvers.strategy import GainShows, Step, Strategy

Answer = TypeVar("Answer")

_MOST_STEPS = 500
# The share of the promise at which the next step is the last. It rises with the pace at which gains are
# falling, so that the step leaves about `_LEFT_SHARE`.
_SLOW_SHARE, _QUICK_SHARE, _LEFT_SHARE = 0.05, 0.4, 0.02
# Each step's gain, as a share of the last one's, where the gap is closing slowly.
_SLOW_FALL = 0.1
# Damped steps are dear and close in slowly, so among them divergence is suspected at a larger gain.
_DAMPED_SUSPICION = 100.0
# At a standstill on an exact fit, a gain may be this many times the noise and still be mere rounding.
_NOISE_AT_A_STANDSTILL = 1e10
# So near that the one exact Hessian serves the standard errors too.
_BEFORE_EXACT_FINISH = 2e-15
# Where the scores have settled, the gap is at most this many times what Newton's step expects to gain.
_GAP_PER_GAIN = 4.0


class Newton:
    def __init__(
        self, strategies: list[Strategy], settings: Settings, noise: float = 0.0, floor: float = -inf
    ) -> None:
        """Gains below `noise` are rounding, which matters where the minimum is near zero.

        `floor` is a proved lower bound on the minimum. Strategies that fail are taken off the list.
        """
        self.strategies, self.settings, self.floor = strategies, settings, floor
        self.noise = noise + 1e-300  # so that a minimum of exactly zero can be reached
        self.promise = min(settings.promise, settings.tolerance or inf)
        self.most_steps = settings.max_iterations or _MOST_STEPS
        self.history: list[float] = []
        self.last_gain = inf

    def search(self, point: Point) -> Search:
        if not isfinite(point.value + np.add.reduce(point.gradient, None)):
            raise NotFinite
        while True:
            self.point = point
            if point.value - self.floor <= self.promise * point.value:
                return self._converged(None)
            step = self._propose()
            if ending := self._ending(step):
                return ending
            strategy = self.strategies[0]
            if strategy.age is None:
                continue
            # Its scores are used up, and may be large.
            point = self.point = Point(point.theta, point.value, point.gradient)
            reached, length = yield from line_search(point, step)
            if reached is None:
                if ending := self._at_a_standstill(step):
                    return ending
                continue
            strategy.learn(point, step, reached, length)
            point, self.last_gain = reached, step.gain
            del reached
            self.history.append(point.value)
            if self.settings.on_step:
                self.settings.on_step(point.value)

    def _propose(self) -> Step:
        """From the model in hand while it serves, and otherwise from a new one."""
        point, strategy, expected = self.point, self.strategies[0], self.last_gain
        if strategy.serves(point):
            target = self._target(inf)
            step = strategy.step(point, target)
            if self._is_small(step) or not strategy.is_stale(step.gain, expected, target):
                return step
            expected = step.gain
        if strategy.is_spent(point, expected):
            self._give_way()
        while not self.strategies[0].renew(point, expected):
            self._give_way()
        return self.strategies[0].step(point, self._target(inf))

    def _give_way(self, to_exact: bool = False) -> bool:
        """Move on to the next strategy that could do better. False if there is none."""
        failed, *others = self.strategies
        for place, other in enumerate(others):
            if other.is_exact if to_exact else failed.gives_way_to(other):
                del self.strategies[: place + 1]
                other.damping = failed.damping
                return True
        return False

    def _target(self, gain: float) -> float:
        """The gain below which a step is the last. That step closes most of what is left."""
        settings, strategy = self.settings, self.strategies[0]
        if settings.rough_gap:
            return settings.rough_gap
        pace = self.last_gain / (gain + 1e-300) if self.last_gain < inf else 0.0
        share = settings.promise * min(max(_LEFT_SHARE * pace, _SLOW_SHARE), _QUICK_SHARE)
        if self._awaits_exact_hessian:
            share = _BEFORE_EXACT_FINISH
        elif settings.promise <= PROMISED_GAP:
            share = min(share, strategy.finest_gap)
        return self._gap(min(share, self.promise))

    def _gap(self, share: float) -> float:
        return share * abs(self.point.value) + self.noise

    @property
    def _awaits_exact_hessian(self) -> bool:
        strategy = self.strategies[0]
        return self.settings.exact_finish and not (strategy.is_exact and strategy.is_fresh)

    def _is_small(self, step: Step) -> bool:
        is_near = self.settings.rough_gap or step.gain <= self._gap(self.promise)
        return bool(is_near) and step.gain <= self._target(step.gain)

    def _ending(self, step: Step) -> Solution | None:
        """The answer, if there is a reason to stop here. Drops a model that cannot be trusted to say."""
        settings, strategy = self.settings, self.strategies[0]
        is_small = self._is_small(step)
        verdict = self._verdict(step) if is_small else GainShows.STEP_ON
        if verdict is GainShows.PROVED or verdict is GainShows.PROVED_HERE:
            return self._converged(step if verdict is GainShows.PROVED else None)
        if verdict is GainShows.RENEW:
            strategy.discard()
        elif verdict is GainShows.GIVE_WAY and self._give_way(settings.exact_finish):
            pass
        elif self._has_levelled(step):
            return self._converged(None)
        elif settings.suspicious_gap and self._is_diverging(step, is_small):
            return self._unproved(step, Status.DIVERGING)
        elif len(self.history) >= self.most_steps:
            return self._unproved(step, Status.OUT_OF_STEPS)
        return None

    def _verdict(self, step: Step) -> GainShows:
        settings, strategy = self.settings, self.strategies[0]
        if settings.rough_gap:
            return GainShows.PROVED if step.doubt < inf else GainShows.STEP_ON
        if self._awaits_exact_hessian:
            return GainShows.RENEW if strategy.is_exact else GainShows.GIVE_WAY
        return strategy.judge(self.point, step, self._gap(self.promise))

    def _is_diverging(self, step: Step, is_small: bool) -> bool:
        """Toward an infinite optimum, gains fall slowly and scores never settle."""
        strategy, is_slow = self.strategies[0], is_small or step.gain > _SLOW_FALL * self.last_gain
        gap = self.settings.suspicious_gap
        if strategy.damping:
            gap *= _DAMPED_SUSPICION
        elif not strategy.is_fresh:
            return False
        return is_slow and step.gain < gap and not strategy.is_settled(step)

    def _is_within_promise(self, step: Step) -> bool:
        allowed = self.settings.promise * abs(self.point.value) + _NOISE_AT_A_STANDSTILL * self.noise
        return max(step.gain, step.doubt) <= allowed

    def _has_levelled(self, step: Step) -> bool:
        """Newton's gain is squared by each step, so one that fails to fall shows rounding."""
        if not step.gain > self.last_gain / 2:
            return False
        strategy = self.strategies[0]
        is_best = (strategy.is_exact and strategy.shows_rounding) or len(self.strategies) == 1
        return is_best and strategy.is_fresh and self._is_within_promise(step) and strategy.is_settled(step)

    def _at_a_standstill(self, step: Step) -> Solution | None:
        """Try a fresh model, and then a better one. After the best, rounding has the last word."""
        strategy = self.strategies[0]
        if not strategy.is_fresh:
            strategy.discard()
        elif not self._give_way():
            if self._is_within_promise(step) and strategy.is_settled(step):
                return self._converged(None)
            return self._unproved(step, Status.STALLED)
        return None

    def _converged(self, step: Step | None) -> Solution:
        """So short a last step needs no pass to check it."""
        point, strategy = self.point, self.strategies[0]
        theta, value = point.theta, point.value
        if step:
            theta, value = step.end, value - min(step.gain, abs(value))
        history = [*self.history[: self.most_steps - 1], value]
        evidence = strategy.factor, strategy.drift, strategy.is_coarse
        return Solution(theta, value, 0.0, Status.CONVERGED, history, *evidence)

    def _unproved(self, step: Step, status: Status) -> Solution:
        point, strategy = self.point, self.strategies[0]
        gap = abs(point.value - max(self.floor, 0.0))
        if strategy.is_exact and strategy.is_fresh and not strategy.is_coarse and strategy.is_settled(step):
            gap = min(gap, _GAP_PER_GAIN * max(step.gain, step.doubt))
        return Solution(point.theta, point.value, gap, status, self.history, strategy.factor, is_coarse=True)


def run_alone(search: Generator[Array, Point, Answer], evaluate: Callable[[Array], Point]) -> Answer:
    """Drive a search that shares its passes with no other."""
    try:
        theta = next(search)
        while True:
            theta = search.send(evaluate(theta))
    except StopIteration as finished:
        answer: Answer = finished.value
        return answer
