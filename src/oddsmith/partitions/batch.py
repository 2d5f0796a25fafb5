"""Some rows of X, with everything else that is known about each of them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block

TRAIN, TEST = 1, 2
"""A row's role in one fold. 0 leaves it out of both."""


class Batch(NamedTuple):
    block: Block
    targets: Array
    """(rows,) class codes, or (rows, outputs) numbers."""
    weights: Array | None = None
    offsets: Array | None = None
    """(rows, 1), or a column per score."""
    roles: Array | None = None
    """(rows, folds) of TRAIN and TEST."""
    groups: Array | None = None
    """(rows,) integers that are equal on rows that belong together."""
    curvature: Array | None = None
    """The loss's curvature state, on the rows that make up a Hessian."""
    sets: Array | None = None
    """(rows,) integers that are equal along each run of rows that share one loss. No tile cuts a run."""
    strata: Array | None = None
    """(rows,) integers that are equal on the rows of one stratum of a survey."""
    start: int = 0
    """The position of the first row in its dataset."""

    @property
    def n_rows(self) -> int:
        return self.block.n_rows

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.block.n_rows)

    def spans(self, cuts: Sequence[int]) -> Iterable[tuple[int, int]]:
        """The start and stop of each tile. `cuts` rise from 0 to `n_rows`, and move on to a set's edge."""
        if self.sets is None or len(cuts) == 2:
            return pairwise(cuts)
        edges = np.concatenate([[0], 1 + np.flatnonzero(self.sets[1:] != self.sets[:-1]), [len(self.sets)]])
        return pairwise(np.unique(edges[np.searchsorted(edges, cuts)]).tolist())

    def rows(self, start: int, stop: int) -> "Batch":
        return self._chosen(self.block.rows(start, stop), slice(start, stop), self.start + start)

    def take(self, rows: Array) -> "Batch":
        return self._chosen(self.block.take(rows), rows, self.start)

    def _chosen(self, block: Block, rows: slice | Array, start: int) -> "Batch":
        return Batch._make([block, *[None if part is None else part[rows] for part in self[1:-1]], start])

    def weights_in(self, fold: int | None, role: int = TRAIN) -> Array:
        """Each row's weight, or zero where it has another role in `fold`."""
        weights = np.ones(self.block.n_rows) if self.weights is None else self.weights
        if fold is None or self.roles is None:
            return weights
        chosen: Array = weights * (self.roles[:, fold] == role)
        return chosen


def numbered(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The batches that have rows, each starting where the last one ended."""
    start = 0
    for batch in batches:
        if batch.n_rows:
            yield batch if batch.start == start else batch._replace(start=start)
            start += batch.n_rows
