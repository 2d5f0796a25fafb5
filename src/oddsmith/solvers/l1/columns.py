"""The loss's Hessian in many coordinates, held as the columns of X and each row's curvature."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.blocks import coordinate_descent as kernels
from oddsmith.objective import Hessian
from oddsmith.partitions import Batch
from oddsmith.solvers.l1.working_set import WorkingSet

# Rare terms are the likeliest to nearly repeat each other, and the cheapest to visit again in a sweep.
_SHORT_SHARE, _SHORT_VISITS = 0.15, 4


class ColumnCopy:
    nudge = 1e-10

    def __init__(self, hessian: Hessian, working: WorkingSet) -> None:
        curved, family = hessian.curved, hessian.objective.family

        def pieces(batch: Batch) -> list[tuple[Block, Array, Array | None]]:
            batch = curved(batch)
            return [(working.columns_of(batch.block), batch.weights_in(None), batch.curvature)]

        found = hessian.rows.total(pieces, result_size=hessian.rows.n_rows * hessian.rows.n_terms)
        blocks, weights, states = zip(*found, strict=True)
        weight, state = np.concatenate(weights), np.concatenate(states)
        self.columns, self.owners = _by_column(blocks), working.owners
        self.shares = np.ascontiguousarray(state.T)
        self.weights = self.shares * weight
        self._inverse_weights, self._inverse_weight = _reciprocal(self.weights), _reciprocal(weight)
        self._diagonal = np.empty(len(working.places))
        curvature = np.ascontiguousarray(family.diagonal(state).T * weight)
        kernels.column_diagonal(*self.columns, curvature, self.owners, self._diagonal)
        lengths = np.diff(self.columns[0])[self.owners[0]]
        self.entries = int(lengths.sum())
        self._short = np.flatnonzero(lengths < _SHORT_SHARE * lengths.mean())

    def diagonal(self) -> Array:
        return self._diagonal

    def product(self, step: Array) -> Array:
        """What `sweep` keeps up to date as the step changes."""
        width, rows = self.weights.shape
        product = np.zeros((width + (width > 1), rows))
        kernels.multiply_columns(*self.columns, self.weights, self.owners, step, product)
        return product

    def form(self, step: Array, product: Array) -> float:
        """d'Hd."""
        own = product[: len(self.weights)]
        common = product[-1] @ (product[-1] * self._inverse_weight) if len(product) > 1 else 0.0
        return float(np.vdot(own, own * self._inverse_weights) - common)

    def sweep(self, terms: Array, rng: np.random.Generator, trail: Array, product: Array) -> float:
        order = np.concatenate([rng.permutation(len(self._diagonal)), *[self._short] * _SHORT_VISITS])
        arguments = self.weights, self.owners, self.shares, terms, order, trail, product
        return float(kernels.sweep_columns(*self.columns, *arguments))


def _reciprocal(weights: Array) -> Array:
    return np.asarray(np.divide(1, weights, np.zeros_like(weights), where=weights > 1e-300))


def _by_column(blocks: tuple[Block, ...]) -> tuple[Array, Array | None, Array]:
    """Starts, row numbers and values of the columns of [1 X]."""
    rows, terms = sum(block.n_rows for block in blocks), blocks[0].n_terms
    if blocks[0].dense_terms == terms:
        values = np.ones((terms + 1, rows))
        np.concatenate([block.dense().T for block in blocks], axis=1, out=values[1:])
        return np.arange(terms + 2) * rows, None, values.ravel()
    from scipy import sparse

    matrix = sparse.vstack([block.to_scipy() for block in blocks], format="csr").tocsc()
    starts = np.append(0, matrix.indptr.astype(np.int64) + rows)
    places = np.concatenate([np.arange(rows), matrix.indices], dtype=np.uint32, casting="unsafe")
    return starts, places, np.concatenate([np.ones(rows), matrix.data])
