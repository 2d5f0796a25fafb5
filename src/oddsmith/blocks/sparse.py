"""Rows that store only their non-zero entries: sparse matrices, and categories as codes."""

from types import ModuleType
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.block import Block

_SMALL_ENTRIES = 100_000
# Up to this many cells, a product in full is too quick to be worth importing SciPy for.
_SMALL_PRODUCT = 100_000


def _kernels() -> ModuleType:
    # Loading Numba takes longer than a small fit, so it waits for the first product that needs it.
    from oddsmith.blocks import kernels

    return kernels


def _unsigned(indices: Array) -> Array:
    # Numba tests a signed index for being negative on every access.
    return np.ascontiguousarray(indices).view(f"u{indices.itemsize}")


class SparseBlock(Block):
    """Row i holds `data[starts[i]:starts[i + 1]]` at the matching `indices`, in any order, each once.

    A category's entries are all 1, so it has no `data`: its codes are the indices.
    """

    dense_terms = 0

    def __init__(self, starts: Array, indices: Array, data: Array | None, n_terms: int) -> None:
        self.starts = starts
        self.indices = indices
        self.data = data
        self.n_rows = len(starts) - 1
        self.n_terms = n_terms

    @classmethod
    def from_codes(cls, terms: Array, n_terms: int) -> "SparseBlock":
        """From a (rows, columns) array that holds the term of each cell's level."""
        starts = np.arange(len(terms) + 1, dtype=np.uint64) * np.uint64(terms.shape[1])
        return cls(starts, _unsigned(terms).ravel(), None, n_terms)

    @classmethod
    def from_scipy(cls, matrix: Any) -> "SparseBlock":
        """From any SciPy format. A CSR matrix of floats shares its memory, and is never changed."""
        from scipy.sparse import csr_array

        rows = csr_array(matrix)
        if rows.nnz and _unsigned(rows.indices[: rows.nnz]).max() >= rows.shape[1]:
            raise ValueError("The sparse matrix is damaged: it has a column index outside its shape.")
        data = rows.data if rows.data.dtype in (np.float32, np.float64) else rows.data.astype(np.float64)
        starts = rows.indptr.astype(np.uint64)
        block = cls(starts, _unsigned(rows.indices), np.ascontiguousarray(data), rows.shape[1])
        if rows.has_canonical_format:
            return block
        if rows.nnz > _SMALL_ENTRIES and not _kernels().has_duplicates(starts, block.indices, block.n_terms):
            return block  # sorting is slow, and only duplicates call for it
        rows = csr_array((data.astype(np.float64), rows.indices.copy(), rows.indptr.copy()), rows.shape)
        rows.sum_duplicates()
        return cls.from_scipy(rows)

    def own_entries(self) -> tuple[Array, Array, Array]:
        """Starts, indices and data without the entries of rows outside this view."""
        own = slice(int(self.starts[0]), int(self.starts[-1]))
        data = np.ones(own.stop - own.start) if self.data is None else self.data[own]
        return (self.starts - self.starts[0]).astype(np.intp), self.indices[own], data

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        starts, indices, data = self.own_entries()
        signed = indices.view(f"i{indices.itemsize}") if indices.itemsize >= 4 else indices.astype(np.int32)
        if starts[-1] < 2**31:
            starts = starts.astype(signed.dtype)
        return csr_array((data, signed, starts), shape=(self.n_rows, self.n_terms))

    @property
    def entries_per_row(self) -> float:
        return int(self.starts[-1] - self.starts[0]) / max(self.n_rows, 1)

    @property
    def is_small(self) -> bool:
        return self.n_rows * self.n_terms <= _SMALL_PRODUCT

    def _run(self, kernel: str, *arguments: Any) -> Any:
        return getattr(_kernels(), kernel)(self.starts, self.indices, self.data, *arguments)

    def times(self, coefficients: Array) -> Array:
        width = coefficients.shape[1]
        scores = np.empty((width, self.n_rows), coefficients.dtype)
        if width == 1:
            self._run("times_vector", np.ascontiguousarray(coefficients[:, 0]), scores[0])
        else:
            self._run("times_matrix", np.ascontiguousarray(coefficients), scores)
        return scores.T

    def times_once(self, coefficients: Array) -> Array:
        scores: Array = (self.dense() if self.is_small else self.to_scipy()) @ coefficients
        return scores

    def t_times(self, residuals: Array) -> Array:
        across = np.ascontiguousarray(residuals.T)
        sums = np.zeros((self.n_terms, len(across)), residuals.dtype)
        if len(across) == 1:
            self._run("t_times_vector", across[0], sums.ravel())
        else:
            self._run("t_times_matrix", across, sums)
        return sums

    def power_sums(self, weights: Array) -> tuple[Array, Array]:
        if self.data is None:
            sums = self.t_times(weights)
            return sums, sums.copy()
        if weights.shape[1] > 1:
            return super().power_sums(weights)
        sums = np.zeros((self.n_terms, 2))
        self._run("power_sums", np.ascontiguousarray(weights[:, 0]), sums)
        return sums[:, :1], sums[:, 1:]

    def gram(self, weights: Array) -> Array:
        half = np.zeros((self.n_terms, self.n_terms))
        self._run("half_gram", np.ascontiguousarray(weights, np.float64), half)
        _kernels().add_transpose(half)
        return half

    def quadratic_forms(self, matrix: Array) -> Array:
        forms = np.empty(self.n_rows)
        self._run("quadratic_forms", np.ascontiguousarray(matrix), forms)
        return forms

    def row_gram(self) -> Array:
        """X X'."""
        return SparseBlock.from_scipy(self.to_scipy().T).gram(np.ones(self.n_terms))

    def squared_lengths(self) -> Array:
        lengths = np.empty(self.n_rows)
        self._run("squared_lengths", lengths)
        return lengths

    def rows(self, start: int, stop: int) -> "SparseBlock":
        return SparseBlock(self.starts[start : stop + 1], self.indices, self.data, self.n_terms)

    def take(self, rows: Array) -> "SparseBlock":
        starts = np.zeros(len(rows) + 1, np.uint64)
        np.cumsum(self.starts[rows + 1] - self.starts[rows], out=starts[1:])

        def gather(entries: Array) -> Array:
            taken = np.empty(int(starts[-1]), entries.dtype)
            _kernels().gather_rows(self.starts, entries, rows, taken)
            return taken

        data = None if self.data is None else gather(self.data)
        return SparseBlock(starts, gather(self.indices), data, self.n_terms)

    def columns(self, terms: Array) -> "SparseBlock":
        places = np.full(self.n_terms, -1)
        places[terms] = np.arange(len(terms))
        return self.regrouped(places, len(terms))

    def regrouped(self, places: Array, n_terms: int, factors: Array | None = None) -> "SparseBlock":
        """Each term moved to its place, or left out at -1. With `factors`, terms may share a place."""
        size = int(self.starts[-1] - self.starts[0])
        starts, indices = np.empty_like(self.starts), np.empty(size, self.indices.dtype)
        data = None if self.data is None and factors is None else np.empty(size)
        if factors is None:
            self._run("keep_terms", places, starts, indices, data)
        else:
            self._run("regroup", places, factors, starts, indices, data)
        end = int(starts[-1])
        return SparseBlock(starts, indices[:end], None if data is None else data[:end], n_terms)

    def shifted(self, shift: Array) -> "SparseBlock":
        if not shift.any():
            return self
        from scipy.sparse import csr_array

        # Only columns that are nearly full are ever shifted, so little is filled in.
        repeated = csr_array(np.ones((self.n_rows, 1))) @ csr_array(shift[None, :])
        return SparseBlock.from_scipy(self.to_scipy() - repeated)

    def squared(self) -> "SparseBlock":
        if self.data is None:
            return self
        starts, indices, data = self.own_entries()
        return SparseBlock(starts.view(np.uint64), indices, np.square(data, dtype=np.float64), self.n_terms)

    def single(self) -> "SparseBlock":
        return self

    def dense(self) -> Array:
        starts, indices, data = self.own_entries()
        values = np.zeros((self.n_rows, self.n_terms))
        values[np.repeat(np.arange(self.n_rows), np.diff(starts)), indices] = data
        return values
