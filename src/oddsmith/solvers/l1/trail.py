"""The last few optima of a path, from which the next ones are guessed."""

from collections.abc import Sequence
from math import log, prod

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Objective

# In log λ, a curve through the last optima is trusted this far, and for this many of their own steps.
_REACH = 1.0
_REACH_IN_STEPS = 30


class Trail:
    def __init__(self, starts: Sequence[Array]) -> None:
        self.thetas: list[Sequence[Array]] = [starts]
        """For each λ, oldest first, a theta for each objective."""
        self.logs: list[float] = []
        """Log λ, falling. The starts have none."""

    def add(self, strength: float, thetas: Sequence[Array]) -> None:
        if not self.logs or log(strength) >= self.logs[-1]:
            self.thetas, self.logs = [], []
        self.thetas, self.logs = [*self.thetas[-2:], thetas], [*self.logs[-2:], log(strength)]

    def in_rows(self, rows: Array) -> "Trail":
        narrow = Trail([])
        narrow.thetas, narrow.logs = [[theta[rows] for theta in thetas] for thetas in self.thetas], self.logs
        return narrow

    def guesses(self, strengths: Sequence[float], units: Sequence[Objective]) -> list[Array]:
        """For each objective, a stack with a theta for each λ."""
        ahead = np.log(strengths)[:, None, None]
        if len(self.logs) > 1:
            reach = min(_REACH, _REACH_IN_STEPS * (self.logs[-2] - self.logs[-1]))
            ahead = np.where(np.abs(ahead - self.logs[-1]) <= reach, ahead, self.logs[-1])
        return [self._guess(ahead, *own) for own in zip(units, zip(*self.thetas, strict=True), strict=True)]

    def _guess(self, ahead: Array, unit: Objective, thetas: Sequence[Array]) -> Array:
        """A parabola in log λ; a line where the path has just bent at a coefficient's entry or exit."""
        last, logs = thetas[-1], self.logs
        if np.count_nonzero(thetas[0]) != np.count_nonzero(last):
            thetas, logs = thetas[-2:], logs[-2:]
        guess = np.repeat(last[None], len(ahead), axis=0)
        for theta, own in zip(thetas[:-1], logs, strict=False):
            guess += prod((ahead - other) / (own - other) for other in logs if other != own) * (theta - last)
        guess[(guess * last <= 0) & (unit.penalty.l1 > 0)] = 0
        return guess
