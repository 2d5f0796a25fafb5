"""Dense columns with sparse or coded ones beside them."""

from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.block import Block


class SideBySide(Block):
    """The terms of `left`, which is dense, and then those of `right`."""

    def __init__(self, left: Block, right: Block) -> None:
        self.left = left
        self.right = right
        self.n_rows = left.n_rows
        self.n_terms = left.n_terms + right.n_terms
        self.dense_terms = left.n_terms

    @property
    def entries_per_row(self) -> float:
        return self.left.entries_per_row + self.right.entries_per_row

    def times(self, coefficients: Array) -> Array:
        split = self.dense_terms
        scores: Array = self.left.times(coefficients[:split]) + self.right.times(coefficients[split:])
        return scores

    def times_once(self, coefficients: Array) -> Array:
        split = self.dense_terms
        scores: Array = self.left.times(coefficients[:split]) + self.right.times_once(coefficients[split:])
        return scores

    def t_times(self, residuals: Array) -> Array:
        return np.concatenate([self.left.t_times(residuals), self.right.t_times(residuals)])

    def gram(self, weights: Array) -> Array:
        cross = self.right.t_times(self.left.dense() * weights[:, None])
        return np.block([[self.left.gram(weights), cross.T], [cross, self.right.gram(weights)]])

    def quadratic_forms(self, matrix: Array) -> Array:
        split = self.dense_terms
        cross = np.einsum("ij,ij->i", self.left.dense(), self.right.times(matrix[split:, :split]))
        left = self.left.quadratic_forms(matrix[:split, :split])
        forms: Array = left + 2 * cross + self.right.quadratic_forms(matrix[split:, split:])
        return forms

    def rows(self, start: int, stop: int) -> "SideBySide":
        return SideBySide(self.left.rows(start, stop), self.right.rows(start, stop))

    def take(self, rows: Array) -> "SideBySide":
        return SideBySide(self.left.take(rows), self.right.take(rows))

    def columns(self, terms: Array) -> Block:
        left, right = terms[terms < self.dense_terms], terms[terms >= self.dense_terms] - self.dense_terms
        if not len(right):
            return self.left.columns(left)
        if not len(left):
            return self.right.columns(right)
        return SideBySide(self.left.columns(left), self.right.columns(right))

    def shifted(self, shift: Array) -> "SideBySide":
        split = self.dense_terms
        return SideBySide(self.left.shifted(shift[:split]), self.right.shifted(shift[split:]))

    def squared(self) -> "SideBySide":
        return SideBySide(self.left.squared(), self.right.squared())

    def single(self) -> "SideBySide":
        return SideBySide(self.left.single(), self.right.single())

    def dense(self) -> Array:
        return np.hstack([self.left.dense(), self.right.dense()])

    def to_scipy(self) -> Any:
        from scipy.sparse import hstack

        return hstack([self.left.to_scipy(), self.right.to_scipy()], format="csr")
