"""A few dense rows as one matrix, where arranging a pass would take longer than its arithmetic."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.partitions import Batch, Dataset, InMemory

_MOST_ENTRIES = 60_000


class Gathered(NamedTuple):
    columns: Array
    """[1 X]', with a contiguous row for each row of theta."""
    batch: Batch

    @classmethod
    def of(cls, dataset: Dataset) -> "Gathered | None":
        """None unless the rows are few, dense, and in this process's memory."""
        if dataset.n_rows * (dataset.n_terms + 1) > _MOST_ENTRIES or not isinstance(dataset, InMemory):
            return None
        batch, *others = dataset.parts
        if others or not isinstance(batch.block, DenseBlock):
            return None
        columns = np.empty((dataset.n_terms + 1, dataset.n_rows))
        columns[0], columns[1:] = 1.0, batch.block.dense().T
        return cls(columns, batch)

    def scores(self, theta: Array) -> Array:
        scores: Array = theta.T.dot(self.columns).T
        if self.batch.offsets is not None:
            scores += self.batch.offsets
        return scores

    def gram(self, weights: Array) -> Array:
        """[1 X]' diag(weights) [1 X]."""
        gram: Array = (self.columns * weights).dot(self.columns.T)
        return gram
