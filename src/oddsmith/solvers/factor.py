"""A positive definite matrix as a triangular factor."""

from functools import cached_property

import numpy as np

from oddsmith.arrays import Array

# The smallest pivots, on columns of unit length, that leave a few correct digits in a step.
SINGLE_PIVOT = 1e-2
DOUBLE_PIVOT = 1e-5
_QR_PIVOT = 1e-15
_BLOCK = 96


class Triangle:
    """An upper triangular R, with R'R standing for the matrix. `lengths` are those of its columns.

    Substitution runs block by block on NumPy's own BLAS: SciPy's is slow to import, and brings
    a second pool of threads. Neither it nor Cholesky's method depends on the columns' units.
    """

    def __init__(self, upper: Array, lengths: Array) -> None:
        self.upper, self.lengths = upper, lengths
        self.pivots: Array = upper.diagonal() / lengths
        """The share of each column that the earlier ones do not determine, with either sign after QR."""

    @cached_property
    def _inverse(self) -> Array | None:
        return np.linalg.inv(self.upper) if len(self.upper) <= _BLOCK else None

    @cached_property
    def _blocks(self) -> list[tuple[slice, Array]]:
        spans = [slice(start, start + _BLOCK) for start in range(0, len(self.upper), _BLOCK)]
        return [(span, np.linalg.inv(self.upper[span, span])) for span in spans]

    @classmethod
    def by_cholesky(cls, matrix: Array, smallest_pivot: float = DOUBLE_PIVOT) -> "Triangle | None":
        """None where the matrix is too nearly singular."""
        try:
            triangle = cls(np.linalg.cholesky(matrix.T).T, np.sqrt(matrix.diagonal()))
        except np.linalg.LinAlgError:
            return None
        return triangle if np.minimum.reduce(triangle.pivots, initial=1.0) > smallest_pivot else None

    @classmethod
    def from_qr(cls, upper: Array) -> "Triangle":
        upper, lengths = upper.copy(), np.linalg.norm(upper, axis=0)
        lengths[~(lengths > 0)] = 1.0
        # A direction with no curvature at all gets a long but finite step.
        least = _QR_PIVOT * lengths
        np.fill_diagonal(upper, np.where(np.abs(upper.diagonal()) > least, upper.diagonal(), least))
        return cls(upper, lengths)

    def half_solve(self, right: Array) -> Array:
        """R'⁻¹ B."""
        if self._inverse is not None:
            return self._inverse.T.dot(right)  # type: ignore[no-any-return]
        solved = right.copy()
        for span, inverse in self._blocks:
            if span.start:
                solved[span] -= self.upper[: span.start, span].T @ solved[: span.start]
            solved[span] = inverse.T @ solved[span]
        return solved

    def back_solve(self, solved: Array) -> Array:
        """R⁻¹ B. B may be overwritten."""
        if self._inverse is not None:
            return self._inverse.dot(solved)  # type: ignore[no-any-return]
        for span, inverse in reversed(self._blocks):
            if span.stop < len(solved):
                solved[span] -= self.upper[span, span.stop :] @ solved[span.stop :]
            solved[span] = inverse @ solved[span]
        return solved

    def solve(self, right: Array) -> Array:
        """(R'R)⁻¹ B."""
        return self.back_solve(self.half_solve(right))

    def doubtful_step(self, rounding: float) -> Array | None:
        """A step of unit curvature, all of which could be the matrix's rounding; or None if there is none.

        The pivots miss one that ends in a rare term, so the flattest step is sought by inverse iteration.
        """
        halfway = self.half_solve(self.back_solve(np.ones(len(self.upper))) * self.lengths**2)
        flattest = self.back_solve(halfway / np.linalg.norm(halfway))
        return None if rounding * np.square(flattest * self.lengths).sum() < 1 else flattest

    def half_inverse(self) -> Array:
        """R'⁻¹, which is not to be changed."""
        return self.half_solve(np.eye(len(self.upper))) if self._inverse is None else self._inverse.T

    def inverse(self) -> Array:
        half = self.half_inverse()
        return half.T @ half
