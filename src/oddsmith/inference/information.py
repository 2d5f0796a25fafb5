"""The exact Hessian at one point, and the coordinates in which it is the identity.

In those whitened coordinates a unit is one plain standard error, whatever the columns' units.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.objective import Hessian, Objective
from oddsmith.partitions import Batch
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
        hessian = Hessian.at(objective, theta)
        if triangle := known or Triangle.by_cholesky(hessian.matrix()):
            half = triangle.half_inverse()
            if np.square(half * triangle.lengths).sum(axis=0).max(initial=0.0) <= _LARGEST_INFLATION:
                return cls(objective, triangle, half, False)
        triangle = Triangle.from_qr(hessian.triangle())
        return cls(objective, triangle, triangle.half_inverse(), True)

    @property
    def size(self) -> int:
        """How many unknowns there are."""
        return len(self.half)

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(np.abs(self.triangle.upper.diagonal())).sum())

    def steps(self, whitened: Array | None = None) -> Array:
        """The change in theta for each row of `whitened`; by default, for a unit along each axis."""
        unknowns = self.half.copy() if whitened is None else whitened @ self.half
        return self.objective.design.uncentred(self.objective.from_unknowns(unknowns))

    def whitened(self, gradients: Array) -> Array:
        """A stack of gradients in theta, as rows in whitened coordinates."""
        return np.asarray(self.objective.unknowns(self.objective.design.centred(gradients)) @ self.half.T)

    def score_variances(self) -> Callable[[Batch], Array]:
        """A function that gives x' H⁻¹ x for each row."""
        objective = self.objective
        if self.by_qr or objective.dataset.dense_terms == objective.dataset.n_terms:
            steps = side_by_side(self.steps())
            return lambda batch: np.square(score_changes(batch.block, steps, 1)[0]).sum(axis=0)
        centre, inverse = objective.design.centre, np.zeros((len(objective.free),) * 2)
        inverse[np.ix_(objective.free, objective.free)] = self.half.T @ self.half
        among_terms = np.ascontiguousarray(inverse[1:, 1:])

        def variances(batch: Batch) -> Array:
            block = batch.block.shifted(centre)
            across = block.times(inverse[1:, :1])[:, 0]
            return np.asarray(inverse[0, 0] + 2 * across + block.quadratic_forms(among_terms))

        return variances


def side_by_side(steps: Array) -> Array:
    """From (steps, terms + 1, K) to the one matrix that `score_changes` takes."""
    return np.ascontiguousarray(steps.transpose(1, 2, 0)).reshape(steps.shape[1], -1)


def score_changes(block: Block, steps: Array, width: int) -> Array:
    """How far each step moves each score of each row, as (scores, steps, rows)."""
    changes = block.times(steps[1:])
    changes += steps[0]
    return changes.T.reshape(width, steps.shape[1] // width, block.n_rows)
