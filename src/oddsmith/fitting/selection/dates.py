"""The date by which a table's latest rows are told, where the user has named none."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.fitting.selection.splits import Population
from oddsmith.model import Model
from oddsmith.sources.chunk import Chunk

_LEAST_SHARE_FILLED = 0.9
_BIRTH = re.compile(r"(?i)birth|born|(^|[\W_])dob($|[\W_])")


def dated(rows: Population, model: Model) -> tuple[str, Population] | None:
    """The most recent of the dates that nearly every row has, and the rows with it for their time."""
    types, names = model.columns, model.encoding.names or ()
    positions = [
        position
        for position, name in enumerate(names)
        if types[position].kind == "date" and not _BIRTH.search(name)
    ]
    if not positions:
        return None
    filled, sums = rows.source.total(partial(_filled_and_sums, positions=positions))
    usable = np.flatnonzero(filled >= _LEAST_SHARE_FILLED * rows.count.rows.sum())
    if not len(usable):
        return None
    position = positions[usable[np.argmax(sums[usable] / filled[usable])]]
    return names[position], replace(rows, source=rows.source.mapped(partial(_timed, position=position)))


def _filled_and_sums(chunk: Chunk, positions: list[int]) -> Array:
    days = np.array([_timed(chunk, position).times for position in positions])
    return np.array([np.isfinite(days).sum(axis=1), np.nansum(days, axis=1)])


def _timed(chunk: Chunk, position: int) -> Chunk:
    days = chunk.inputs.as_columns()[position]
    assert not isinstance(days, Coded)
    return replace(chunk, times=np.asarray(days, np.float64))
