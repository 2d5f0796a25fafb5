"""A large Gram matrix whose Cholesky factor follows the active set, so that a change costs n², not n³."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import active_set as kernels
from oddsmith.solvers.l1.gram import Gram

_MOST_CHANGES = 40


class FactoredGram(Gram):
    def __init__(self, matrix: Array, ridge: Array) -> None:
        super().__init__(matrix)
        self.ridge, self.upper = ridge, np.empty(matrix.shape)
        self.order = np.zeros(0, np.intp)
        """The coordinates in the factor."""

    def serves(self, gram: Gram, ridge: Array) -> bool:
        """As it does along the path of a least-squares lasso."""
        return gram.matrix is self.matrix and np.array_equal(ridge, self.ridge)

    def solve(self, face: Array, ridge: Array, right: Array) -> Array:
        if not (self._update(face, ridge) or self._factor(face, ridge)):
            return super().solve(face, ridge, right)
        places = np.searchsorted(face, self.order)
        vector, solved = right[places], np.empty(len(face))
        kernels.forward_substitute(self.upper, vector)
        kernels.back_substitute(self.upper, vector)
        solved[places] = vector
        return solved

    def _update(self, face: Array, ridge: Array) -> bool:
        leaving = np.flatnonzero(~np.isin(self.order, face))
        entering = np.flatnonzero(~np.isin(face, self.order))
        if len(leaving) + len(entering) > _MOST_CHANGES:
            return False
        for place in leaving[::-1]:
            kernels.remove_from_factor(self.upper, len(self.order), place)
            self.order = np.delete(self.order, place)
        for coordinate, own_ridge in zip(face[entering], ridge[entering], strict=True):
            column, size = self.matrix[coordinate, self.order], len(self.order)
            kernels.forward_substitute(self.upper, column)
            self.upper[:size, size] = column
            left = self.matrix[coordinate, coordinate] - column @ column
            self.upper[size, size] = np.sqrt(max(left, 0) + own_ridge)
            self.order = np.append(self.order, coordinate)
        return True

    def _factor(self, face: Array, ridge: Array) -> bool:
        try:
            self.upper[: len(face), : len(face)] = np.linalg.cholesky(self._on_face(face, ridge), upper=True)
        except np.linalg.LinAlgError:
            return False
        self.order = face
        return True
