"""A random sample of a source's rows, for pictures. It is drawn in one pass and bounded memory."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.features.coded import Coded
from oddsmith.features.frames import Column
from oddsmith.features.inputs import Inputs, as_inputs
from oddsmith.fitting.source import Chunk, Source

SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class _Drawn:
    """Each row draws a random key, and those with the lowest keys are kept."""

    chunk: Chunk
    keys: Array
    size: int

    def lowest(self) -> "_Drawn":
        if len(self.keys) <= self.size:
            return self
        rows = np.sort(np.argpartition(self.keys, self.size)[: self.size])
        return _Drawn(self.chunk.take(rows), self.keys[rows], self.size)

    def __add__(self, other: "_Drawn") -> "_Drawn":
        return _Drawn(_joined(self.chunk, other.chunk), np.append(self.keys, other.keys), self.size).lowest()


def sample_of(source: Source, size: int = SAMPLE_ROWS) -> Chunk:
    return source.total(partial(_draw, size=size)).chunk


def _draw(chunk: Chunk, size: int) -> _Drawn:
    return _Drawn(chunk, np.random.default_rng(chunk.start).random(chunk.inputs.n_rows), size).lowest()


def _joined(first: Chunk, second: Chunk) -> Chunk:
    pairs = {name: (getattr(first, name), getattr(second, name)) for name in ("weights", "offsets", "groups")}
    return replace(
        Chunk(_joined_inputs(first.inputs, second.inputs), _joined_column(first.targets, second.targets)),
        **{name: np.concatenate(pair) for name, pair in pairs.items() if pair[0] is not None},  # type: ignore[arg-type]
    )


def _joined_inputs(first: Inputs, second: Inputs) -> Inputs:
    if first.matrix is not None and second.matrix is not None:
        from scipy.sparse import vstack

        return as_inputs(vstack([first.matrix.to_scipy(), second.matrix.to_scipy()]))  # type: ignore[attr-defined]
    columns = list(map(_joined_column, first.columns, second.columns))
    return Inputs(first.n_rows + second.n_rows, None, columns, first.names)


def _joined_column(first: Column, second: Column) -> Column:
    if not (isinstance(first, Coded) and isinstance(second, Coded)):
        return np.concatenate([first, second])
    cells = [np.array(column.values, object).take(column.codes) for column in (first, second)]
    return Coded.of(np.concatenate(cells))._replace(declared=first.declared)
