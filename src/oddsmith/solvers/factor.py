"""A Hessian as a triangular factor, for solving Newton's equations directly."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Hessian

# The smallest pivots, on unit-scaled columns, that leave a few correct digits in a step.
_SINGLE_PIVOT = 1e-2
_DOUBLE_PIVOT = 1e-5
_QR_PIVOT = 1e-15
_BLOCK = 96


class Triangle:
    """An upper triangular R, with R'R standing for a positive definite matrix.

    Substitution runs block by block on NumPy's own BLAS: SciPy's is slow to import, and brings
    a second pool of threads.
    """

    def __init__(self, upper: Array, scale: Array) -> None:
        """R is `upper`, whose columns have unit length, with each column divided by its `scale`."""
        self.upper = upper
        self.scale = scale[:, None]
        spans = [slice(start, start + _BLOCK) for start in range(0, len(upper), _BLOCK)]
        self._blocks = [(span, np.linalg.inv(upper[span, span])) for span in spans]

    @classmethod
    def by_cholesky(cls, matrix: Array, smallest_pivot: float = _DOUBLE_PIVOT) -> "Triangle | None":
        """None where the matrix is too nearly singular. The matrix is overwritten."""
        scale = 1 / np.sqrt(matrix.diagonal())
        matrix *= scale
        matrix *= scale[:, None]
        try:
            lower = np.linalg.cholesky(matrix.T)
        except np.linalg.LinAlgError:
            return None
        return cls(lower.T, scale) if lower.diagonal().min(initial=1.0) > smallest_pivot else None

    @classmethod
    def from_qr(cls, upper: Array) -> "Triangle":
        lengths = np.linalg.norm(upper, axis=0)
        scale = 1 / np.where(lengths > 0, lengths, 1.0)
        upper = upper * scale
        # A direction with no curvature at all gets a long but finite step.
        np.fill_diagonal(upper, np.where(np.abs(upper.diagonal()) > _QR_PIVOT, upper.diagonal(), _QR_PIVOT))
        return cls(upper, scale)

    def half_solve(self, right: Array) -> Array:
        """R'⁻¹ B."""
        solved: Array = right * self.scale
        for span, inverse in self._blocks:
            if span.start:
                solved[span] -= self.upper[: span.start, span].T @ solved[: span.start]
            solved[span] = inverse.T @ solved[span]
        return solved

    def solve(self, right: Array) -> Array:
        """(R'R)⁻¹ B."""
        return self.back_solve(self.half_solve(right))

    def back_solve(self, solved: Array) -> Array:
        """R⁻¹ B, in B's own memory."""
        for span, inverse in reversed(self._blocks):
            if span.stop < len(solved):
                solved[span] -= self.upper[span, span.stop :] @ solved[span.stop :]
            solved[span] = inverse @ solved[span]
        solved *= self.scale
        return solved

    def inverse(self) -> Array:
        half = self.half_solve(np.eye(len(self.upper)))
        return half.T @ half


class Factor:
    def __init__(self, hessian: Hessian, triangle: Triangle) -> None:
        self.hessian = hessian
        self.triangle = triangle

    @classmethod
    def by_cholesky(cls, hessian: Hessian) -> "Factor | None":
        triangle = Triangle.by_cholesky(hessian.matrix(), _SINGLE_PIVOT if hessian.single else _DOUBLE_PIVOT)
        return None if triangle is None else cls(hessian, triangle)

    @classmethod
    def by_qr(cls, hessian: Hessian) -> "Factor":
        return cls(hessian, Triangle.from_qr(hessian.triangle()))

    def solve(self, gradient: Array, enough: float = 0.0) -> Array:
        """H⁻¹ g, which is zero in the terms that are not free."""
        objective = self.hessian.objective
        basis = objective.family.basis
        reduced = self.hessian.centred(gradient)[objective.free] @ basis
        step = np.zeros(gradient.shape)
        step[objective.free] = self.triangle.solve(reduced.reshape(-1, 1)).reshape(reduced.shape) @ basis.T
        return self.hessian.uncentred(step)
