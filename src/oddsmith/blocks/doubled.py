"""Each row of a block twice, followed by indicators in which the two copies differ."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.block import Block
from oddsmith.blocks.dense import DenseBlock


class Doubled(Block):
    """Row r has the terms of row r // 2 of `inner`, and then the row `codes[r]` of `table`.

    The products of a pass read each inner row once. Anything else writes the rows out.
    """

    def __init__(self, inner: Block, codes: Array, table: Array) -> None:
        self.inner, self.codes, self.table = inner, codes, table
        self.n_rows, self.n_terms = len(codes), inner.n_terms + table.shape[1]
        self.dense_terms = self.n_terms if inner.dense_terms == inner.n_terms else inner.dense_terms

    @property
    def entries_per_row(self) -> float:
        return float(self.inner.entries_per_row + self.table.shape[1])

    def times(self, coefficients: Array) -> Array:
        split = self.inner.n_terms
        scores = (self.table @ coefficients[split:]).T.take(self.codes, axis=1)
        shared = self.inner.times(coefficients[:split]).T
        scores[:, 0::2] += shared
        scores[:, 1::2] += shared
        return np.asarray(scores.T)

    def t_times(self, residuals: Array) -> Array:
        by_code = np.array([np.bincount(self.codes, each, len(self.table)) for each in residuals.T])
        shared = self.inner.t_times(residuals[0::2] + residuals[1::2])
        return np.concatenate([shared, (by_code @ self.table).T])

    def gram(self, weights: Array) -> Array:
        return DenseBlock(self.dense()).gram(weights)

    def quadratic_forms(self, matrix: Array) -> Array:
        return DenseBlock(self.dense()).quadratic_forms(matrix)

    def rows(self, start: int, stop: int) -> Block:
        if start % 2 or stop % 2:
            return self.take(np.arange(start, stop))
        return Doubled(self.inner.rows(start // 2, stop // 2), self.codes[start:stop], self.table)

    def take(self, rows: Array) -> Block:
        return DenseBlock(np.hstack([self.inner.take(rows // 2).dense(), self.table[self.codes[rows]]]))

    def columns(self, terms: Array) -> Block:
        split = self.inner.n_terms
        inner, table = self.inner.columns(terms[terms < split]), self.table[:, terms[terms >= split] - split]
        return Doubled(inner, self.codes, table)

    def shifted(self, shift: Array) -> Block:
        split = self.inner.n_terms
        return Doubled(self.inner.shifted(shift[:split]), self.codes, self.table - shift[split:])

    def squared(self) -> Block:
        return Doubled(self.inner.squared(), self.codes, np.square(self.table))

    def single(self) -> Block:
        return DenseBlock(self.dense()).single()

    def dense(self) -> Array:
        values, split = np.empty((self.n_terms, self.n_rows)), self.inner.n_terms
        values[:split, 0::2] = values[:split, 1::2] = self.inner.dense().T
        self.table.T.take(self.codes, axis=1, out=values[split:], mode="clip")
        return values.T
