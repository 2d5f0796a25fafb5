"""The negative log likelihood around its minimum, searched with some coefficients held fixed.

Positions are whitened, so the minimum is at 0 and the Hessian there is the identity. That makes a good
start for L-BFGS, and lets hundreds of searches share each pass without a Hessian of their own.
"""

from collections.abc import Generator, Iterable, Sequence
from itertools import islice
from math import nan
from typing import TypeVar

import numpy as np

from oddsmith.arrays import Array
from oddsmith.inference.firth import firth_point
from oddsmith.inference.information import Information
from oddsmith.objective import Point, evaluate_together
from oddsmith.solvers.line_search import line_search
from oddsmith.solvers.memory import Memory

Answer = TypeVar("Answer")
Search = Generator[Array, Point, Answer]

_SCORES_PER_PASS = 128
_MOST_STEPS = 1000
# What rounding can leave of a rise, on nearly dependent terms, when no lower point can be found.
_ROUNDING = 1e-5


class Surface:
    def __init__(self, information: Information, theta: Array, firth: bool) -> None:
        self.information, self.theta, self.firth = information, theta, firth
        self.size = len(information.half)
        (lowest,) = self._points(theta[None])
        # The line search judges rounding against the size of a value, which Firth's can hide.
        self.lowest = abs(lowest.value) + firth
        self._shift = self.lowest - lowest.value
        self.tolerance = 1e-8 + 1e-13 * self.lowest
        """How closely a rise is found."""

    def _points(self, thetas: Array) -> Sequence[Point]:
        objective = self.information.objective
        if self.firth:
            return [firth_point(objective, theta)[0] for theta in thetas]
        return evaluate_together([objective] * len(thetas), list(thetas))

    def _evaluate(self, positions: Array) -> list[Point]:
        points = self._points(self.theta + self.information.steps(positions))
        gradients = self.information.whitened(np.array([point.gradient for point in points]))
        return [
            Point(position, point.value + self._shift, gradient)
            for position, point, gradient in zip(positions, points, gradients, strict=True)
        ]

    def run(self, searches: Iterable[Search[float]]) -> Array:
        """Each search's answer. One that finishes makes room for the next."""
        waiting, room = enumerate(searches), max(1, _SCORES_PER_PASS // self.theta.shape[1])
        running: dict[int, tuple[Search[float], Array]] = {}
        answers: dict[int, float] = {}
        while True:
            running |= {at: (search, next(search)) for at, search in islice(waiting, room - len(running))}
            if not running:
                return np.array([answers[at] for at in range(len(answers))])
            points = self._evaluate(np.array([position for _, position in running.values()]))
            for (at, (search, _)), point in zip(list(running.items()), points, strict=True):
                try:
                    running[at] = search, search.send(point)
                except StopIteration as finished:
                    answers[at] = finished.value
                    del running[at]

    def settle(
        self, point: Point, held: Array, memory: Memory, aim: float | None = None
    ) -> Search[tuple[Point, Array, float]]:
        """Minimise without moving along the orthonormal columns of `held`.

        Returns the last point, the step left from it, and the rise above the lowest point after that
        step; NaN if it was not found. A rise that is plainly not `aim` is found only roughly.
        """
        for _ in range(_MOST_STEPS):
            across = point.gradient - held @ (held.T @ point.gradient)
            step = -memory.solve(across, np.copy)
            gap, rise = abs(float(across @ step)) / 2, point.value - self.lowest
            if gap <= 0.01 * (self.tolerance + (0 if aim is None else 0.01 * abs(rise - aim))):
                return point, step, rise - gap
            reached, _ = yield from line_search(point, step, stretch=True)
            if reached is None:
                return point, step, rise if gap < _ROUNDING + self.tolerance else nan
            change = reached.gradient - point.gradient
            memory.remember(reached.theta - point.theta, change - held @ (held.T @ change))
            point = reached
        return point, step, nan

    def rise_at(self, start: Array, held: Array) -> Search[float]:
        """The least rise among positions that agree with `start` along `held`."""
        *_, rise = yield from self.settle((yield start), held, Memory())
        return rise

    def reach(self, direction: Array, rise: float) -> Search[float]:
        """How far along a unit direction the profile rises by `rise`: Newton's method on a convex curve."""
        distance, memory = (2 * rise) ** 0.5, Memory()
        position = distance * direction
        for _ in range(_MOST_STEPS // 10):
            point, step, found = yield from self.settle((yield position), direction[:, None], memory, rise)
            if np.isnan(found):
                break
            slope = float(direction @ point.gradient)
            better = distance - (found - rise) / slope if slope > 0 else np.inf
            if abs(found - rise) <= 100 * self.tolerance:
                return better
            factor = min(max(better / distance, 1 / 3), 3)
            distance, position = factor * distance, factor * (point.theta + step)
        return nan


NOT_FOUND = "A blank marks a search that did not converge. Terms that nearly repeat others can cause this."
