"""The exact Hessian at one point, and the coordinates in which it is the identity.

In those whitened coordinates a unit is one plain standard error, whatever the columns' units.
"""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.objective import Hessian, Objective, Point
from oddsmith.solvers.factor import Triangle

# A Cholesky factor loses as many digits as the largest variance inflation has. QR loses half as many.
_LARGEST_INFLATION = 1e7


class Information(NamedTuple):
    objective: Objective
    triangle: Triangle
    half: Array
    """R'⁻¹, in the unknowns of `Hessian.matrix`. It carries a gradient into whitened coordinates."""
    by_qr: bool

    @classmethod
    def at(cls, objective: Objective, theta: Array, known: Triangle | None = None) -> "Information":
        """`known` is a factor of this very Hessian, where the caller has one."""
        hessian = Hessian.exact(objective, Point(theta, 0.0, theta))
        if triangle := known or Triangle.by_cholesky(hessian.matrix()):
            half = triangle.half_solve(np.eye(len(triangle.upper)))
            if (np.einsum("ij,ij->j", half, half) <= _LARGEST_INFLATION * triangle.scale[:, 0] ** 2).all():
                return cls(objective, triangle, half, False)
        triangle = Triangle.from_qr(hessian.triangle())
        return cls(objective, triangle, triangle.half_solve(np.eye(len(triangle.upper))), True)

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(np.abs(self.triangle.upper.diagonal()) / self.triangle.scale[:, 0]).sum())

    def steps(self, whitened: Array | None = None) -> Array:
        """The change in theta for each row of `whitened`; by default, for a unit along each axis."""
        free, basis = self.objective.free, self.objective.family.basis
        unknowns = self.half if whitened is None else whitened @ self.half
        steps = np.zeros((len(unknowns), len(free), len(basis)))
        steps[:, free] = np.dot(unknowns.reshape(-1, basis.shape[1]), basis.T).reshape(
            len(unknowns), int(free.sum()), len(basis)
        )
        steps[:, 0] -= self.objective.design.centre @ steps[:, 1:]
        return steps

    def whitened(self, gradients: Array) -> Array:
        """A stack of gradients in theta, as rows in whitened coordinates."""
        centred = gradients.copy()
        centred[:, 1:] -= self.objective.design.centre[:, None] * gradients[:, :1]
        unknowns = centred[:, self.objective.free] @ self.objective.family.basis
        return np.asarray(unknowns.reshape(len(gradients), -1) @ self.half.T)


def side_by_side(steps: Array) -> Array:
    """From (steps, terms + 1, K) to the one matrix that `score_changes` takes."""
    return np.ascontiguousarray(steps.transpose(1, 2, 0)).reshape(steps.shape[1], -1)


def score_changes(block: Block, steps: Array, width: int) -> Array:
    """How far each step moves each score of each row, as (scores, steps, rows)."""
    changes = block.times(steps[1:])
    changes += steps[0]
    return changes.T.reshape(width, steps.shape[1] // width, block.n_rows)
