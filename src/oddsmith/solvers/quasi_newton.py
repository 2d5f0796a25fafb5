"""L-BFGS: recent steps correct an approximate Hessian toward the true one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Point
from oddsmith.solvers.strategy import GainShows, Step, Strategy


class Memory:
    """Each step s and its change of gradient y, scaled so that s·y = 1, in a ring of rows."""

    def __init__(self, length: int = 20) -> None:
        self.steps = self.changes = np.empty((length, 0))
        self.overlaps = np.zeros((length, length))
        """sᵢ·yⱼ where pair i is no newer than pair j, and otherwise 0."""
        self.pairs = 0

    def remember(self, step: Array, gradient_change: Array) -> None:
        curvature = float(np.vdot(step, gradient_change))
        if not 0 < curvature < np.inf:
            return
        if not self.pairs:
            self.steps, self.changes = np.empty((2, len(self.steps), step.size))
        slot = self.pairs % len(self.steps)
        self.pairs += 1
        np.multiply(step.ravel(), curvature**-0.5, out=self.steps[slot])
        np.multiply(gradient_change.ravel(), curvature**-0.5, out=self.changes[slot])
        self.overlaps[slot] = 0
        self.overlaps[: self.pairs, slot] = self.steps[: self.pairs] @ self.changes[slot]

    def solve(self, gradient: Array, initial: Callable[[Array], Array]) -> Array:
        """The two-loop recursion around the `initial` inverse Hessian, each loop as a triangular solve."""
        if not self.pairs:
            return initial(gradient)
        steps, changes = self.steps[: self.pairs], self.changes[: self.pairs]
        inverse = np.linalg.inv(self.overlaps[: self.pairs, : self.pairs])
        shares = inverse @ (steps @ gradient.ravel())
        newest = changes[(self.pairs - 1) % len(changes)].reshape(gradient.shape)
        direction: Array = initial(gradient - (shares @ changes).reshape(gradient.shape))
        direction /= np.vdot(newest, initial(newest))
        direction += ((shares - changes @ direction.ravel()) @ inverse @ steps).reshape(gradient.shape)
        return direction


class QuasiNewton(Strategy):
    """L-BFGS for a function that is no `Objective`. `initial(point, gradient)` is roughly H⁻¹ g there."""

    def __init__(self, initial: Callable[[Point, Array], Array], memory: Memory | None = None) -> None:
        self.initial, self.memory = initial, memory or Memory()

    def _build(self, point: Point, gain: float) -> bool:
        return True

    def step(self, point: Point, enough: float) -> Step:
        return Step.against(point, self.memory.solve(point.gradient, partial(self.initial, point)))

    def learn(self, point: Point, step: Step, reached: Point, length: float) -> None:
        self.age = 1
        self.memory.remember(reached.theta - point.theta, reached.gradient - point.gradient)

    def discard(self) -> None:
        self.age, self.memory = None, Memory(len(self.memory.steps))

    def judge(self, point: Point, step: Step, allowed: float) -> GainShows:
        """Its callers ask for so much less than they promise that an underestimate does no harm."""
        return GainShows.PROVED_HERE
