"""Reason codes: the columns or pairs that raise each row's score most."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block, DenseBlock
from oddsmith.columns.inputs import Inputs, as_inputs
from oddsmith.diagnostics.contributions import Contributions, among, pieces
from oddsmith.partitions.threads import in_parallel

if TYPE_CHECKING:
    import polars as pl

_SPARSE_ROWS_AT_A_TIME = 64
# Fewer cells than this take NumPy about 10 ms, and are not worth loading Numba for.
_COMPILED_CELLS = 4_000_000
_COMPILED_ROWS_AT_A_TIME = 65_536


@dataclass(frozen=True)
class Reasons:
    parts: Contributions
    count: int

    @property
    def headings(self) -> list[str]:
        return [f"reason_{rank + 1}" for rank in range(self.count)]

    def columns(self, inputs: Inputs, scores: Array, label: Any = None) -> "list[pl.Series]":
        """For rows that were given these scores. A cell is missing where nothing more raises the score."""
        import polars as pl

        names = pl.Series([None, *self.parts.names], dtype=pl.Enum(self.parts.names))
        codes = self._codes(inputs, self.parts.explained(scores, label))
        gathered = in_parallel(names.gather, list(map(pl.Series, codes)))
        return [column.alias(heading) for column, heading in zip(gathered, self.headings, strict=True)]

    def _codes(self, inputs: Inputs, scores: Array | int) -> Array:
        """As (reasons, rows): 1 + the position of each one's part, or 0 where there is none."""
        codes = np.zeros((self.count, inputs.n_rows), np.min_scalar_type(len(self.parts.parts)))
        matrix = inputs.matrix if self.parts.profile.parts is None else None
        is_large = inputs.n_rows * inputs.n_columns >= _COMPILED_CELLS
        if matrix is not None and not matrix.dense_terms:
            for start in range(0, inputs.n_rows, _SPARSE_ROWS_AT_A_TIME):
                rows = slice(start, min(start + _SPARSE_ROWS_AT_A_TIME, inputs.n_rows))
                self._rank_sparse(matrix.rows(rows.start, rows.stop), among(scores, rows), codes[:, rows])
        elif isinstance(matrix, DenseBlock) and is_large and isinstance(scores, int):
            self._rank_compiled(matrix, scores, codes)
        else:
            self._rank_contributions(inputs, scores, codes)
        return codes

    def _rank_contributions(self, inputs: Inputs, scores: Array | int, codes: Array) -> None:
        def rank(piece: tuple[slice, Inputs]) -> None:
            rows, own = piece
            _rank(self.parts.values(own, among(scores, rows)), codes[:, rows])

        in_parallel(rank, list(pieces(self.parts.model, inputs)))

    def _rank_compiled(self, matrix: DenseBlock, score: int, codes: Array) -> None:
        from oddsmith.blocks.largest_products import rank_products

        model, means, mask = self.parts.model, self.parts.profile.means, _position_mask(matrix.n_terms)

        def rank(start: int) -> None:
            stop = start + _COMPILED_ROWS_AT_A_TIME
            values = model.encoding.block(as_inputs(matrix.rows(start, stop))).dense()
            rank_products(values, means, model.coef[score], mask, codes[: matrix.n_terms, start:stop])

        in_parallel(rank, range(0, matrix.n_rows, _COMPILED_ROWS_AT_A_TIME))

    @cached_property
    def _by_absence(self) -> Array:
        """For each score, the columns in order of how much a zero raises it."""
        return np.argsort(self.parts.means, axis=0, kind="stable")

    def _rank_sparse(self, block: Block, scores: Array | int, codes: Array) -> None:
        """Of the columns that are zero in all these rows, only the few whose absence counts most can rank."""
        is_used = block.squared().t_times(np.ones((block.n_rows, 1)))[:, 0] > 0
        leaders = self._by_absence[: np.count_nonzero(is_used) + self.count, np.unique(scores)].T
        absent = [each[~is_used[each]][: self.count] for each in leaders]
        columns = np.unique(np.concatenate([np.flatnonzero(is_used), *absent]))
        values = np.empty((len(columns), block.n_rows))
        self.parts.of_columns(block.columns(columns).dense(), columns, scores, values)
        _rank(values, codes)
        codes[:] = np.append(0, columns + 1)[codes]


def _position_mask(count: int) -> int:
    """As many bits as the positions of so many values need."""
    return (1 << count.bit_length()) - 1


def _rank(values: Array, codes: Array) -> None:
    """Fill `codes` with 1 + the positions of the largest positive values down each column, which are used up.

    Positive floats order as their bits do. With its position in each one's last bits, a plain maximum,
    which is several times quicker than argmax, finds both. Of equal values the first wins.
    """
    mask, rows = _position_mask(len(values)), np.arange(values.shape[1])
    keys = values.view(np.int64)
    keys |= mask
    keys -= np.arange(len(values))[:, None]
    for ranked in codes[: len(values)]:
        best = keys.max(axis=0)
        positions = mask - (best & mask)
        np.copyto(ranked, positions + 1, casting="unsafe", where=best > mask)
        keys[np.where(best > mask, positions, 0), rows] = 0
