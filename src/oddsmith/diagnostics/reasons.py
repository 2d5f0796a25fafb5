"""Reason codes: the columns or pairs that raise each row's score most."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.columns.inputs import Inputs
from oddsmith.diagnostics.contributions import Contributions, among, pieces
from oddsmith.partitions.threads import in_parallel

if TYPE_CHECKING:
    import polars as pl

_NONE = -1
_SPARSE_ROWS_AT_A_TIME = 64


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

        found = self._positions(inputs, self.parts.explained(scores, label))
        names = pl.Series([None, *self.parts.names], dtype=pl.Enum(self.parts.names))
        return [
            names.gather(ranked + 1).alias(name) for name, ranked in zip(self.headings, found, strict=True)
        ]

    def _positions(self, inputs: Inputs, scores: Array | int) -> Array:
        found = np.full((self.count, inputs.n_rows), _NONE, np.int32)

        def rank(piece: tuple[slice, Inputs]) -> None:
            rows, own = piece
            _rank(self.parts.values(own, among(scores, rows)), found[:, rows])

        matrix = inputs.matrix
        if matrix is None or matrix.dense_terms or self.parts.profile.parts is not None:
            in_parallel(rank, list(pieces(self.parts.model, inputs)))
            return found
        for start in range(0, inputs.n_rows, _SPARSE_ROWS_AT_A_TIME):
            rows = slice(start, min(start + _SPARSE_ROWS_AT_A_TIME, inputs.n_rows))
            self._rank_sparse(matrix.rows(rows.start, rows.stop), among(scores, rows), found[:, rows])
        return found

    @cached_property
    def _by_absence(self) -> Array:
        """For each score, the columns in order of how much a zero raises it."""
        return np.argsort(self.parts.means, axis=0, kind="stable")

    def _rank_sparse(self, block: Block, scores: Array | int, found: Array) -> None:
        """Of the columns that are zero in all these rows, only the few whose absence counts most can rank."""
        is_used = block.squared().t_times(np.ones((block.n_rows, 1)))[:, 0] > 0
        leaders = self._by_absence[: np.count_nonzero(is_used) + self.count, np.unique(scores)].T
        absent = [each[~is_used[each]][: self.count] for each in leaders]
        columns = np.unique(np.concatenate([np.flatnonzero(is_used), *absent]))
        values = np.empty((len(columns), block.n_rows))
        self.parts.of_columns(block.columns(columns).dense(), columns, scores, values)
        _rank(values, found)
        found[:] = np.append(columns, _NONE)[found]


def _rank(values: Array, found: Array) -> None:
    """Fill `found` with the positions of the largest positive values down each column, which are used up.

    Positive floats order as their bits do. With its position in each one's last bits, a plain maximum,
    which is several times quicker than argmax, finds both. Of equal values the first wins.
    """
    mask, rows = (1 << len(values).bit_length()) - 1, np.arange(values.shape[1])
    keys = values.view(np.int64)
    keys |= mask
    keys -= np.arange(len(values))[:, None]
    for ranked in found[: len(values)]:
        best = keys.max(axis=0)
        positions = mask - (best & mask)
        np.copyto(ranked, positions, casting="unsafe", where=best > mask)
        keys[np.where(best > mask, positions, 0), rows] = 0
