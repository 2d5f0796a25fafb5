"""`oddsmith predict --top`: only the rows that a budget allows, the highest score first."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from oddsmith.arrays import Array
from oddsmith.cli.terminal import tell
from oddsmith.notes import counted
from oddsmith.readers.writing import Write

ROW = "row"
"""The column that says which row of the data each was, counting from 1."""

Take = Callable[[pl.DataFrame, Array], None]
"""Takes rows of output with their scores."""


class _Leaders:
    """The `size` rows of highest score so far. Of rows that tie, the earlier is kept."""

    def __init__(self, size: int) -> None:
        self.size, self.seen = size, 0
        self.frames: list[pl.DataFrame] = []
        self.scores: list[Array] = []

    def add(self, frame: pl.DataFrame, scores: Array) -> None:
        self.frames.append(frame.cast({pl.Enum: pl.String}).with_row_index(ROW, self.seen + 1))
        self.scores.append(scores[:, 0])
        self.seen += frame.height
        if sum(map(len, self.scores)) > 2 * self.size:
            self.ranked()

    def ranked(self) -> pl.DataFrame:
        scores = np.concatenate(self.scores)
        order = np.argsort(-scores, kind="stable")[: self.size]
        self.frames, self.scores = [pl.concat(self.frames, how="vertical_relaxed")[order]], [scores[order]]
        return self.frames[0]


@contextmanager
def keeping_top(write: Write, size: int, heading: str) -> Iterator[Take]:
    """`heading` names the column that rises with the score."""
    leaders = _Leaders(size)
    yield leaders.add
    write(top := leaders.ranked())
    if top.height:
        cut_off, rows = top.get_column(heading)[-1], counted(leaders.seen, "row")
        measure = heading.partition("_")[0]
        tell(f"The top {top.height:,} of {rows} have a {measure} of {cut_off:.6g} or more.")
