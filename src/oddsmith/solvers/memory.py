"""L-BFGS: recent steps correct an approximate Hessian toward the true one."""

from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Array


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
