"""A random sample of a source's rows, drawn in one pass and bounded memory."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.stacking import stacked
from oddsmith.columns.coded import Coded, Values
from oddsmith.columns.inputs import Inputs, numbered_row
from oddsmith.sources.chunk import PER_ROW, Chunk
from oddsmith.sources.source import Source

SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 4_000_000


@dataclass(frozen=True)
class Reservoir:
    """Each row draws a random key, and those with the lowest keys are kept."""

    chunk: Chunk
    keys: Array
    size: int

    @classmethod
    def of(cls, chunk: Chunk, size: int, odds_against: Array | float = 1.0) -> "Reservoir":
        """A row's chance of being kept is in inverse proportion to its `odds_against`."""
        keys = np.random.default_rng(chunk.start).random(chunk.inputs.n_rows)
        return cls(chunk, keys * odds_against, size).lowest()

    def lowest(self) -> "Reservoir":
        if len(self.keys) <= self.size:
            return self
        rows = np.sort(np.argpartition(self.keys, self.size)[: self.size])
        return Reservoir(self.chunk.take(rows), self.keys[rows], self.size)

    def __add__(self, other: "Reservoir") -> "Reservoir":
        return Reservoir(
            _joined(self.chunk, other.chunk), np.append(self.keys, other.keys), self.size
        ).lowest()


def sample_of(source: Source, size: int | None = None) -> Chunk:
    """By default, as many rows as a picture needs, or fewer where the table is wide."""
    return source.total(partial(_draw, size=size)).chunk


def _draw(chunk: Chunk, size: int | None) -> Reservoir:
    return Reservoir.of(chunk, affordable_rows(chunk, SAMPLE_ROWS) if size is None else size)


def affordable_rows(chunk: Chunk, wanted: int) -> int:
    """Fewer than are wanted, where the table is wide."""
    return min(wanted, 1 + _SAMPLE_CELLS // max(len(chunk.inputs.as_columns()), 1))


def _joined(first: Chunk, second: Chunk) -> Chunk:
    pairs = {name: (getattr(first, name), getattr(second, name)) for name in PER_ROW}
    return replace(
        Chunk(_joined_inputs(first.inputs, second.inputs), _joined_column(first.targets, second.targets)),
        **{name: _joined_column(*pair) for name, pair in pairs.items() if pair[0] is not None},  # type: ignore[arg-type]
    )


def _joined_inputs(first: Inputs, second: Inputs) -> Inputs:
    joined = replace(first, n_rows=first.n_rows + second.n_rows, place=numbered_row)
    if first.matrix is not None and second.matrix is not None:
        return replace(joined, matrix=stacked([first.matrix, second.matrix]))
    columns = list(map(_joined_column, first.as_columns(), second.as_columns()))
    return replace(joined, matrix=None, columns=columns)


def _joined_column(first: Values, second: Values) -> Values:
    if not (isinstance(first, Coded) and isinstance(second, Coded)):
        return np.concatenate([first, second])
    if first.values == second.values:
        return first._replace(codes=np.concatenate([first.codes, second.codes]))
    cells = [np.array(column.values, object).take(column.codes) for column in (first, second)]
    return Coded.of(np.concatenate(cells))._replace(declared=first.declared)
