"""L-BFGS: recent steps correct an approximate Hessian toward the true one."""

from collections import deque
from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Array


class Memory:
    def __init__(self, length: int = 20) -> None:
        self.pairs: deque[tuple[Array, Array, float]] = deque(maxlen=length)

    def remember(self, step: Array, gradient_change: Array) -> None:
        curvature = float(np.vdot(step, gradient_change))
        if curvature > 0:
            self.pairs.append((step, gradient_change, curvature))

    def solve(self, gradient: Array, initial: Callable[[Array], Array]) -> Array:
        """The two-loop recursion, around the `initial` inverse Hessian."""
        if not self.pairs:
            return initial(gradient)
        shares = []
        for step, change, curvature in reversed(self.pairs):
            shares.append(np.vdot(step, gradient) / curvature)
            gradient = gradient - shares[-1] * change
        _, change, curvature = self.pairs[-1]
        direction: Array = initial(gradient) * (curvature / np.vdot(change, initial(change)))
        for step, change, curvature in self.pairs:
            direction += (shares.pop() - np.vdot(change, direction) / curvature) * step
        return direction
