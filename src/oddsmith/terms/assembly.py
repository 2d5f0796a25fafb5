"""The values of several terms, side by side in one block."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import iadd
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block, DenseBlock, SideBySide, SparseBlock

SMALL_CELLS = 500_000
"""Up to this size, writing a block out in full is quicker than loading SciPy or the compiled kernels."""


class Entries(NamedTuple):
    """The values of a term that fills the same number of places in every row, each at most once."""

    n_terms: int
    places: Array
    """(rows, entries)."""
    values: Array | None = None
    """Shaped like `places`; None where all are 1."""

    def times_once(self, coefficients: Array) -> Array:
        def added_by(entry: int) -> Array:
            picked = coefficients.take(self.places[:, entry], axis=0)
            return (
                picked
                if self.values is None
                else np.multiply(picked, self.values[:, entry, None], out=picked)
            )

        return reduce(iadd, map(added_by, range(self.places.shape[1])))


def crossed(first: Entries, second: Entries) -> Entries:
    """Each row of one times the same row of the other, with the first's places running slowest.

    Where only one of them has values, the other has a single entry in each row, as a category does.
    """
    shape = first.places.shape[1] * second.places.shape[1], len(first.places)
    slow = first.places.astype(np.intp, copy=False).T[:, None] * second.n_terms
    places = (slow + second.places.T).reshape(shape).T
    if first.values is None or second.values is None:
        values = second.values if first.values is None else first.values
    else:
        values = crossed_values(first.values, second.values)
    return Entries(first.n_terms * second.n_terms, places, values)


def crossed_values(first: Array, second: Array) -> Array:
    """The row-wise Kronecker product of two (rows, entries) arrays."""
    return np.asarray((first.T[:, None] * second.T).reshape(first.shape[1] * second.shape[1], len(first)).T)


def assembled(dense: Sequence[Block | Entries], sparse: Sequence[Block | Entries]) -> Block:
    """At least one of the two has a part."""
    if not sparse:
        return _dense(dense)
    return SideBySide(_dense(dense), _sparse(sparse)) if dense else _sparse(sparse)


def as_block(part: Block | Entries) -> Block:
    return _from_entries([part]) if isinstance(part, Entries) else part


def for_many_passes(block: Block) -> Block:
    is_small = block.dense_terms < block.n_terms and block.n_rows * block.n_terms <= SMALL_CELLS
    return DenseBlock(block.dense()) if is_small else block


def _dense(parts: Sequence[Block | Entries]) -> Block:
    if len(parts) == 1:
        return as_block(parts[0])
    return DenseBlock(np.concatenate([as_block(part).dense().T for part in parts]).T)


def _sparse(parts: Sequence[Block | Entries]) -> Block:
    entries = [part for part in parts if isinstance(part, Entries)]
    if len(entries) == len(parts):
        return _from_entries(entries)
    blocks = [as_block(part) for part in parts]
    if blocks[0].n_rows * sum(block.n_terms for block in blocks) <= SMALL_CELLS:
        return _dense(blocks)
    from scipy.sparse import hstack

    return SparseBlock.from_scipy(hstack([block.to_scipy() for block in blocks], "csr"))


def _from_entries(parts: Sequence[Entries]) -> SparseBlock:
    *firsts, n_terms = accumulate((part.n_terms for part in parts), initial=0)
    *starts, per_row = accumulate((part.places.shape[1] for part in parts), initial=0)
    places = np.empty((len(parts[0].places), per_row), np.uint16 if n_terms < 2**16 else np.uint32)
    values = np.ones(places.shape) if any(part.values is not None for part in parts) else None
    for part, first, start in zip(parts, firsts, starts, strict=True):
        own = np.s_[:, start : start + part.places.shape[1]]
        np.add(part.places, places.dtype.type(first), out=places[own], casting="unsafe")
        if values is not None and part.values is not None:
            values[own] = part.values
    block = SparseBlock.from_codes(places, n_terms)
    return block if values is None else SparseBlock(block.starts, block.indices, values.ravel(), n_terms)
