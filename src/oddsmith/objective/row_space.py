"""Fewer columns that give the same ridge-penalised fit.

Under an L2 penalty the optimum lies in the span of the rows, so all other directions can be left out.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block, DenseBlock, SparseBlock
from oddsmith.partitions.threads import LANES, in_parallel

_MOST_DENSE_ROWS = 1500
_MOST_SPARSE_ROWS = 800
_MOST_QR_ENTRIES = 5_000_000
# Where a row's squares outweigh the penalty by this much, iterations on the sparse terms would crawl.
_FAINT = 1e5
_FEWEST_TERMS, _FEWEST_SPARSE_TERMS, _FEWEST_TERMS_PER_ROW = 300, 5000, 3
# Where terms have more entries than this on average, few occur in one row alone.
_MOST_ENTRIES_PER_TERM = 15
# Merging repays its copy of the rows only if it leaves no more than this share of the terms.
_MOST_SHARE_LEFT = 0.7


class Narrowed(NamedTuple):
    block: Block
    penalty: Array
    """The L2 strength of each new term, as a column."""
    widen: Callable[[Array], Array]
    """From coefficients of the new terms to those of the old ones, with the same scores and penalty."""
    narrow: Callable[[Array], Array]
    """The other way."""


def is_worth_narrowing(rows: int, terms: int, dense_terms: int, entries_per_row: float) -> bool:
    if dense_terms == terms:
        return _is_wide(rows, terms, _MOST_DENSE_ROWS)
    is_rare = terms > max(rows, rows * entries_per_row / _MOST_ENTRIES_PER_TERM, _FEWEST_SPARSE_TERMS)
    return is_rare or _is_wide(rows, terms, _MOST_SPARSE_ROWS)


def _is_wide(rows: int, terms: int, most_rows: int) -> bool:
    return rows <= most_rows and terms > max(_FEWEST_TERMS_PER_ROW * rows, _FEWEST_TERMS)


def row_gram(values: Array) -> Array:
    """X X', summed over runs of columns on several threads."""
    runs = np.array_split(values, min(LANES, max(values.shape[1] // len(values), 1)), axis=1)
    return np.asarray(sum(in_parallel(lambda run: run @ run.T, runs)))


def narrowed(block: Block, penalty: Array, strength: float = 1.0) -> Narrowed | None:
    """`penalty` times `strength` is a column of positive L2 strengths. None where little would be saved."""
    if isinstance(block, DenseBlock):
        return _row_space(block.dense(), penalty)
    if not isinstance(block, SparseBlock):
        return None
    if _is_wide(block.n_rows, block.n_terms, _MOST_SPARSE_ROWS):
        squares = block.squared().t_times(np.ones((block.n_rows, 1))) / penalty
        used = np.flatnonzero(squares)
        is_faint = squares.sum() > _FAINT * strength * block.n_rows
        if is_faint and block.n_rows < len(used) <= _MOST_QR_ENTRIES / block.n_rows:
            return _row_space_by_qr(block, used, penalty)
    return _lone_terms_merged(block, penalty)


def _row_space_by_qr(block: Block, used: Array, penalty: Array) -> Narrowed:
    """As `_row_space`, but it keeps the digits of terms in small units beside those in large ones."""
    roots = np.sqrt(penalty[used])
    basis, upper = np.linalg.qr(block.columns(used).dense().T / roots)

    def widen(new: Array) -> Array:
        old = np.zeros((block.n_terms, new.shape[1]))
        old[used] = basis @ new / roots
        return old

    ones = np.ones((len(upper), 1))
    return Narrowed(DenseBlock(upper.T), ones, widen, lambda old: basis.T @ (old[used] * roots))


def _row_space(values: Array, penalty: Array) -> Narrowed | None:
    """A term for each row: any L with L L' = X Λ⁻¹ X' serves in place of X."""
    scaled = values if (penalty == 1).all() else values / np.sqrt(penalty.T)
    kernel = row_gram(scaled)
    kernel.flat[:: len(kernel) + 1] += 1e-13 * kernel.trace()  # rows may repeat, or be centred
    try:
        lower = np.linalg.cholesky(kernel)
    except np.linalg.LinAlgError:
        return None
    inverse = np.linalg.inv(lower)
    return Narrowed(
        DenseBlock(lower),
        np.ones((len(lower), 1)),
        lambda new: ((inverse.T @ new).T @ values).T / penalty,
        lambda old: inverse @ (values @ old),
    )


def _lone_terms_merged(block: SparseBlock, penalty: Array) -> Narrowed | None:
    """Without empty terms, and with the terms that occur in a single row merged into one for that row."""
    pattern, ones = SparseBlock(block.starts, block.indices, None, block.n_terms), np.ones((block.n_rows, 1))
    counts = pattern.t_times(ones)[:, 0]
    shared, lone = np.flatnonzero(counts > 1), np.flatnonzero(counts == 1)
    if len(shared) + min(len(lone), block.n_rows) > _MOST_SHARE_LEFT * block.n_terms:
        return None
    owners = pattern.t_times(np.arange(block.n_rows, dtype=float)[:, None])[lone, 0].astype(np.intp)
    values = block.t_times(ones)[lone, 0]
    shares = values / penalty[lone, 0]
    lengths = np.sqrt(np.bincount(owners, shares * values, block.n_rows))
    places, factors = np.zeros(block.n_terms, np.intp), np.zeros(block.n_terms)
    places[shared], factors[shared] = np.arange(len(shared)), 1.0
    places[lone] = len(shared) + np.cumsum(lengths > 0)[owners] - 1
    factors[lone] = shares / np.where(lengths > 0, lengths, np.inf)[owners]
    places[factors == 0] = -1
    new_penalty = np.vstack([penalty[shared], np.ones((np.count_nonzero(lengths), 1))])

    def narrow(old: Array) -> Array:
        weighted = old * factors[:, None] * penalty
        sums = [np.bincount(places + 1, column, len(new_penalty) + 1)[1:] for column in weighted.T]
        return np.asarray(np.array(sums).T / new_penalty)

    if not len(new_penalty):
        return None
    merged = block.regrouped(places, len(new_penalty), factors)
    return Narrowed(merged, new_penalty, lambda new: new[places] * factors[:, None], narrow)
