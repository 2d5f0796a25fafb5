"""Rows stored in full, in the user's own array."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.block import Block

# BLAS multiplies products of up to about this many operations without repacking their operands.
_UNPACKED_PRODUCT = 900_000
# NumPy's matmul keeps the interpreter lock unless its result has more entries than this.
_UNLOCKED_RESULT = 500
_FEWEST_SLAB_ROWS = 64
# A Gram matrix of few terms is quicker by slabs of rows that stay in the core's own cache.
_GRAM_SLAB_BYTES, _MOST_SLAB_TERMS = 320_000, 128


class DenseBlock(Block):
    """An array of any number type and layout. It is converted and shifted only tile by tile."""

    def __init__(self, source: Array, shift: Array | None = None, dtype: type = np.float64) -> None:
        self.source = source
        self.shift = shift
        self.dtype = dtype
        self.n_rows = source.shape[0]
        self.n_terms = self.dense_terms = source.shape[1]
        self._values: Array | None = None

    def with_source(self, source: Array, shift: Array | None) -> "DenseBlock":
        """The same kind of block, on other rows or with another shift."""
        return DenseBlock(source, shift, self.dtype)

    def _unshifted(self) -> Array:
        return self.source

    def dense(self) -> Array:
        if self._values is None:
            values = self._unshifted()
            if self.shift is not None:
                values = np.subtract(values, self.shift, dtype=self.dtype)
            elif values.dtype != self.dtype or not _suits_blas(values):
                values = values.astype(self.dtype)
            self._values = values
        return self._values

    @property
    def entries_per_row(self) -> float:
        return self.n_terms

    def times(self, coefficients: Array) -> Array:
        values = self.dense()
        across: Array = coefficients.astype(self.dtype, copy=False).T
        slabs = self._slab_count(len(across))
        if not slabs or len(across) == 1:
            return _product(across, values.T).T
        scores: Array = np.empty((len(across), self.n_rows), self.dtype)
        stacked, whole = _stack(values, slabs)
        # BLAS is about twice as quick with the rows first, which repays the transposition.
        scores[:, :whole] = np.matmul(stacked, np.ascontiguousarray(across.T)).reshape(whole, -1).T
        scores[:, whole:] = across @ values[whole:].T
        return scores.T

    def t_times(self, residuals: Array) -> Array:
        values = self.dense()
        across: Array = residuals.astype(self.dtype, copy=False).T
        slabs = self._slab_count(len(across))
        if slabs <= 1:
            return _product(across, values).T
        stacked, whole = _stack(values, slabs)
        sums = np.matmul(across[:, :whole].reshape(len(across), slabs, -1).swapaxes(0, 1), stacked)
        total: Array = sums.sum(axis=0) + across[:, whole:] @ values[whole:]
        return total.T

    def _slab_count(self, width: int) -> int:
        """Into how many runs of rows to cut a product, so that it is quick and frees other threads; or 0."""
        if self.n_rows < 4 * _FEWEST_SLAB_ROWS or not self.n_terms:
            return 0
        if width > 1:
            slabs = -(-self.n_rows * self.n_terms * width // _UNPACKED_PRODUCT)
            return slabs if self.n_rows >= _FEWEST_SLAB_ROWS * slabs else 0
        if self.dense().flags.forc:
            return 0
        return min(_UNLOCKED_RESULT // self.n_terms + 1, self.n_rows // _FEWEST_SLAB_ROWS)

    def gram(self, weights: Array) -> Array:
        values = self.dense()
        if len(weights) and 0 < weights[0] == weights[-1] and (weights == weights[0]).all():
            gram = _own_products(values)
            gram *= weights[0]
            return gram
        return _own_products(values * np.sqrt(weights, dtype=self.dtype)[:, None])

    def quadratic_forms(self, matrix: Array) -> Array:
        values = self.dense()
        forms: Array = np.einsum("ij,ij->i", values @ matrix, values)
        return forms

    def rows(self, start: int, stop: int) -> "DenseBlock":
        return self.with_source(self.source[start:stop], self.shift)

    def take(self, rows: Array) -> "DenseBlock":
        # `take` is the quicker gather, but would first copy a source that is not row-major.
        chosen = self.source.take(rows, axis=0) if self.source.flags.c_contiguous else self.source[rows]
        return self.with_source(chosen, self.shift)

    def columns(self, terms: Array) -> "DenseBlock":
        shift = None if self.shift is None else self.shift[terms]
        return DenseBlock(self._unshifted()[:, terms], shift, self.dtype)

    def shifted(self, shift: Array) -> "DenseBlock":
        if not shift.any():
            return self.with_source(self.source, self.shift)
        return self.with_source(self.source, shift if self.shift is None else self.shift + shift)

    def squared(self) -> "DenseBlock":
        return DenseBlock(np.square(self.dense()), dtype=self.dtype)

    def single(self) -> "DenseBlock":
        values = self._unshifted()
        if self.shift is not None:
            # The subtraction comes before the rounding, or it would cancel the digits that are left.
            values = np.subtract(values, self.shift, out=np.empty_like(values, np.float32))
        return DenseBlock(values.astype(np.float32, copy=False), dtype=np.float32)


def _own_products(values: Array) -> Array:
    slabs = values.nbytes // _GRAM_SLAB_BYTES
    if slabs < 2 or values.shape[1] > _MOST_SLAB_TERMS:
        return _product(values.T, values)
    stacked, whole = _stack(values, slabs)
    total: Array = np.matmul(stacked.swapaxes(1, 2), stacked).sum(axis=0)
    return np.asarray(total + values[whole:].T @ values[whole:])


def _suits_blas(values: Array) -> bool:
    return values.flags.aligned and (values.flags.forc or min(values.strides) == values.itemsize)


def _product(left: Array, right: Array) -> Array:
    # `dot` always frees the interpreter lock, but copies a view that skips over memory.
    product: Array = np.dot(left, right) if right.flags.forc else left @ right
    return product


def _stack(values: Array, slabs: int) -> tuple[Array, int]:
    """A view of the leading rows as equal slabs, and how many rows that covers."""
    whole = len(values) // slabs * slabs
    return values[:whole].reshape(slabs, -1, values.shape[1]), whole
