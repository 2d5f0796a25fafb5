"""Terms that are looked up in small tables, at each row's position along one axis or two."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from types import ModuleType

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.dense import DenseBlock

# What a row counts for in each table. Each tile multiplies the whole tables, so tiles should be long.
_ENTRIES_PER_TABLE = 3


def _kernels() -> ModuleType:
    from oddsmith.blocks import table_kernels

    return table_kernels


class Tables:
    """A table holds, for each cell of its grid, the values of a few terms. Rows between cells interpolate."""

    def __init__(self, axes: Sequence[Sequence[int]], tables: Sequence[Array]) -> None:
        """Each table is shaped (slots, terms) or (slots, slots, terms), over its `axes`."""
        self.tables = [np.ascontiguousarray(table).reshape(-1, table.shape[-1]) for table in tables]
        self.cells = _runs(len(table) for table in self.tables)
        self.terms = _runs(table.shape[1] for table in self.tables)
        self.n_cells, self.n_terms = sum(map(len, self.tables)), sum(table.shape[-1] for table in tables)
        grids = zip(axes, tables, self.cells, strict=True)
        self.grids = np.array([_grid(own, table.shape[:-1], run.start) for own, table, run in grids], np.intp)
        self.single = [table.astype(np.float32) for table in self.tables]


def _runs(lengths: Iterable[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(accumulate(lengths, initial=0))]


def _grid(axes: Sequence[int], sizes: Sequence[int], first_cell: int) -> tuple[int, ...]:
    """As the kernels read it: two axes with their sizes, of which the second may be 1, and the first cell."""
    return axes[0], sizes[0], axes[-1], sizes[1] if len(axes) == 2 else 1, first_cell


class TableBlock(DenseBlock):
    """`source` holds each row's position along each axis: a slot, and a fraction of the way to the next.

    A product goes through the cells, so its cost does not depend on how many terms the tables hold.
    """

    def __init__(self, source: Array, tables: Tables, shift: Array | None = None) -> None:
        super().__init__(source, shift)
        self.tables = tables
        self.n_terms = self.dense_terms = tables.n_terms

    def with_source(self, source: Array, shift: Array | None) -> "TableBlock":
        return TableBlock(source, self.tables, shift)

    @property
    def entries_per_row(self) -> float:
        return min(_ENTRIES_PER_TABLE * len(self.tables.grids), self.n_terms)

    def _written_out(self, tables: Sequence[Array]) -> Array:
        values, layout = np.empty((self.n_rows, self.n_terms), tables[0].dtype), self.tables
        for grid, table, terms in zip(layout.grids, tables, layout.terms, strict=True):
            _kernels().write_out(self.source, grid, table, values, terms.start)
        return values

    def _unshifted(self) -> Array:
        return self._written_out(self.tables.tables)

    def columns(self, terms: Array) -> DenseBlock:
        """Only the chosen terms are written out, as all of them would take far more room than the rows."""
        values, layout = np.empty((self.n_rows, len(terms))), self.tables
        for grid, table, own in zip(layout.grids, layout.tables, layout.terms, strict=True):
            if len(chosen := np.flatnonzero((own.start <= terms) & (terms < own.stop))):
                part = np.empty((self.n_rows, len(chosen)))
                _kernels().write_out(self.source, grid, table.take(terms[chosen] - own.start, 1), part, 0)
                values[:, chosen] = part
        return DenseBlock(values, None if self.shift is None else self.shift[terms])

    def single(self) -> DenseBlock:
        values = self._written_out(self.tables.single)
        if self.shift is not None:
            values -= self.shift
        return DenseBlock(values, dtype=np.float32)

    def times(self, coefficients: Array) -> Array:
        layout, width = self.tables, coefficients.shape[1]
        by_cell, scores = np.empty((width, layout.n_cells)), np.zeros((width, self.n_rows))
        for table, cells, terms in zip(layout.tables, layout.cells, layout.terms, strict=True):
            by_cell[:, cells] = np.dot(table, coefficients[terms]).T
        for own_cells, own_scores in zip(by_cell, scores, strict=True):
            _kernels().look_up(self.source, layout.grids, own_cells, own_scores)
        return scores.T if self.shift is None else np.asarray(scores.T - self.shift @ coefficients)

    def t_times(self, residuals: Array) -> Array:
        layout, across = self.tables, np.ascontiguousarray(residuals.T, np.float64)
        by_cell = np.zeros((len(across), layout.n_cells))
        for own_cells, own_residuals in zip(by_cell, across, strict=True):
            _kernels().tally(self.source, layout.grids, own_residuals, own_cells)
        parts = zip(layout.tables, layout.cells, strict=True)
        sums = np.concatenate([np.dot(by_cell[:, cells], table) for table, cells in parts], axis=1).T
        return sums if self.shift is None else np.asarray(sums - np.outer(self.shift, across.sum(axis=1)))
