"""A category's levels share no row, so they can be solved one by one, and only the other terms factored."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Hessian, Objective
from oddsmith.objective.gram import interleaved, over_contrasts
from oddsmith.solvers.factor import Triangle


def largest_category(objective: Objective) -> Array:
    """A mask of its levels among the free rows of theta."""
    mask, spans = np.zeros(len(objective.free), bool), objective.design.partitions
    if spans and not objective.penalty.blocks:
        mask[1:][max(spans, key=lambda span: span.stop - span.start)] = True
    return mask[objective.free]


class Eliminated:
    """The Hessian [[D, B], [B', C]], with D block diagonal, as D⁻¹, D⁻¹B and a factor of C - B'D⁻¹B."""

    def __init__(self, hessian: Hessian, nudge: float) -> None:
        """The diagonal is raised by the share `nudge`. Raises LinAlgError if it is still singular."""
        objective, grams = hessian.objective, hessian.grams()
        self.is_level = largest_category(objective)
        levels, others = (np.flatnonzero(objective.free)[mask] for mask in (self.is_level, ~self.is_level))
        family, l2, size = objective.family, objective.penalty.l2, objective.family.basis.shape[1]
        own = over_contrasts(family, [gram.diagonal()[levels] for gram in grams])
        cross = interleaved(family, [gram[np.ix_(levels, others)] for gram in grams])
        rest = interleaved(family, [gram[np.ix_(others, others)] for gram in grams])
        self.nudges = np.zeros((len(self.is_level), size))
        self.nudges[self.is_level] = nudge * own.diagonal(axis1=1, axis2=2)
        self.nudges[~self.is_level] = nudge * rest.diagonal().reshape(-1, size) * (others > 0)[:, None]
        self.inverses = np.linalg.inv(own + (l2[levels] + self.nudges[self.is_level])[:, None] * np.eye(size))
        self.shares = (self.inverses @ cross.reshape(len(levels), size, -1)).reshape(cross.shape)
        rest += np.diag((l2[others] + self.nudges[~self.is_level]).ravel()) - cross.T @ self.shares
        self.rest = Triangle(np.linalg.cholesky(rest).T, np.sqrt(rest.diagonal()))

    def solve(self, right: Array) -> Array:
        right = right.reshape(self.nudges.shape)
        own, solved = right[self.is_level], np.empty(right.shape)
        others = self.rest.solve(right[~self.is_level].ravel() - own.ravel() @ self.shares)
        solved[~self.is_level] = others.reshape(-1, right.shape[1])
        alone = (self.inverses @ own[:, :, None])[:, :, 0]
        solved[self.is_level] = alone - (self.shares @ others).reshape(own.shape)
        return solved.ravel()
