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
from oddsmith.solvers import Settings, Status
from oddsmith.solvers.newton import Newton
from oddsmith.solvers.quasi_newton import Memory, QuasiNewton
from oddsmith.solvers.strategy import Step

Answer = TypeVar("Answer")
SurfaceSearch = Generator[Array, Point, Answer]

NOT_FOUND = "A blank marks a search that did not converge. Terms that nearly repeat others can cause this."

_SCORES_PER_PASS = 128
_MOST_STEPS, _MOST_DISTANCES = 1000, 100
# One step of the search for a distance changes it by at most this factor.
_LARGEST_STRETCH = 3
# What rounding can leave of a rise, on nearly dependent terms, when no lower point can be found.
_ROUNDING = 1e-5


class Surface:
    def __init__(self, information: Information, theta: Array, firth: bool) -> None:
        self.information, self.theta, self.firth = information, theta, firth
        (lowest,) = self._points(theta[None])
        # The line search judges rounding against the size of a value, which Firth's can hide.
        self.lowest = abs(lowest.value) + (1.0 if firth else 0.0)
        self._shift = self.lowest - lowest.value
        self.tolerance = 1e-8 + 1e-13 * self.lowest
        """How closely a rise is found."""

    def _points(self, thetas: Array) -> Sequence[Point]:
        objective = self.information.objective
        if self.firth:
            return [firth_point(objective, theta).penalised for theta in thetas]
        return evaluate_together([objective] * len(thetas), list(thetas))

    def _evaluate(self, positions: Array) -> list[Point]:
        points = self._points(self.theta + self.information.steps(positions))
        gradients = self.information.whitened(np.array([point.gradient for point in points]))
        return [
            Point(position, point.value + self._shift, gradient)
            for position, point, gradient in zip(positions, points, gradients, strict=True)
        ]

    def run(self, searches: Iterable[SurfaceSearch[float]]) -> Array:
        """Each search's answer. One that finishes makes room for the next."""
        waiting, room = enumerate(searches), max(1, _SCORES_PER_PASS // self.theta.shape[1])
        running: dict[int, tuple[SurfaceSearch[float], Array]] = {}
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

    def _settle(
        self, start: Point, held: Array, memory: Memory, tolerance: float
    ) -> SurfaceSearch[tuple[Point, Array, float]]:
        """Minimise without moving along the orthonormal columns of `held`.

        Returns the last point, the position one step on, and the rise there; NaN if it was not found.
        """
        if not np.isfinite(start.value):
            return start, start.theta, nan
        settings = Settings(
            max_iterations=_MOST_STEPS, promise=_ROUNDING / self.lowest, rough_gap=0.01 * tolerance
        )
        newton = Newton([_RestrictedQuasiNewton(held, memory)], settings)
        found = yield from newton.search(start)
        rise = found.value - self.lowest if found.status is Status.CONVERGED else nan
        return newton.point, found.theta, rise

    def rise_at(self, start: Array, held: Array) -> SurfaceSearch[float]:
        """The least rise among positions that agree with `start` along `held`."""
        point = yield start
        *_, rise = yield from self._settle(point, held, Memory(), self.tolerance)
        return rise

    def distance_to(self, direction: Array, rise: float) -> SurfaceSearch[float]:
        """How far along a unit direction the profile rises by `rise`: Newton's method on a convex curve."""
        distance, memory = (2 * rise) ** 0.5, Memory()
        position = distance * direction
        for _ in range(_MOST_DISTANCES):
            point = yield position
            # A rise that is plainly not the one wanted is found only roughly.
            slack = 0.01 * min(abs(point.value - self.lowest - rise), rise)
            point, position, found = yield from self._settle(
                point, direction[:, None], memory, self.tolerance + slack
            )
            if np.isnan(found):
                break
            derivative = float(direction @ point.gradient)
            better = distance - (found - rise) / derivative if derivative > 0 else np.inf
            if abs(found - rise) + 0.01 * slack <= 100 * self.tolerance:
                return better
            factor = min(max(better / distance, 1 / _LARGEST_STRETCH), _LARGEST_STRETCH)
            distance, position = factor * distance, factor * position
        return nan


class _RestrictedQuasiNewton(QuasiNewton):
    """L-BFGS from the identity, in the directions that are not held."""

    def __init__(self, held: Array, memory: Memory) -> None:
        super().__init__(lambda _, gradient: gradient.copy(), memory)
        self.held = held

    def _projected(self, point: Point) -> Point:
        return point._replace(gradient=point.gradient - self.held @ (self.held.T @ point.gradient))

    def step(self, point: Point, enough: float) -> Step:
        return super().step(self._projected(point), enough)._replace(stretch=True)

    def learn(self, point: Point, step: Step, reached: Point, length: float) -> None:
        super().learn(self._projected(point), step, self._projected(reached), length)
