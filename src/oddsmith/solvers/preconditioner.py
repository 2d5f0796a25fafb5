"""A cheap stand-in for the inverse Hessian."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Hessian
from oddsmith.solvers.factor import Triangle


def shared_inverse(hessian: Hessian) -> Array | None:
    """The inverse correlation matrix of the terms, under the curvature of an average class."""
    objective, loss = hessian.objective, hessian.objective.loss
    (gram,) = hessian.grams(lambda b: iter([b.weights * loss.diagonal(b.curvature).mean(axis=1)]))  # type: ignore[arg-type]
    matrix = gram[1:, 1:]
    if objective.free[0]:
        matrix = matrix - np.outer(gram[0, 1:], gram[0, 1:] / gram[0, 0])
    # The small addition keeps dependent terms from failing; a preconditioner need not be exact.
    diagonal = 1.0001 * np.maximum(matrix.diagonal(), 0) + objective.penalty.l2[1:, 0]
    matrix[~objective.free[1:]] = matrix[:, ~objective.free[1:]] = 0
    np.fill_diagonal(matrix, np.where(diagonal > 0, diagonal, 1.0))
    triangle = Triangle.by_cholesky(matrix)
    return triangle and (triangle.inverse() / (triangle.scale * triangle.scale.T)).astype(np.float32)


class Preconditioner:
    """Centres each term under each score's curvature, and divides by the Hessian's diagonal.

    With a `shared_inverse`, it also undoes the correlation between terms.
    """

    def __init__(self, hessian: Hessian, shared: Array | None = None) -> None:
        objective = hessian.objective
        dtype = np.float32 if hessian.single else np.float64
        total, mean, squares = hessian.weighted_moments()
        diagonal = squares + objective.penalty.l2[1:]
        moves = objective.free[1:, None] & (diagonal > 0)
        inverse = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=moves)
        self.hessian = hessian
        self.shared = shared
        self.mean = mean.astype(dtype)
        self.intercept_scale = (objective.free[0] / total).astype(dtype)
        self.scale = (inverse if shared is None else np.sqrt(inverse)).astype(dtype)

    def __call__(self, residual: Array) -> Array:
        step = np.empty_like(residual)
        terms = step[1:]
        np.multiply(self.mean, residual[0], out=terms)
        np.subtract(residual[1:], terms, out=terms)
        terms *= self.scale
        if self.shared is not None:
            np.multiply(self.shared @ terms, self.scale, out=terms)
        step[0] = residual[0] * self.intercept_scale - np.einsum("ij,ij->j", self.mean, terms)
        width = step.shape[1]
        if width > 1:
            step -= step @ np.full((width, 1), 1 / width, step.dtype)  # scores keep summing to zero
        return step

    def solve(self, gradient: Array, enough: float = 0.0) -> Array:
        return self.hessian.uncentred(self(self.hessian.centred(gradient)))
