"""Matched sets, whose rows may lie anywhere in the data, brought together in memory."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.model.spec import Spec
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.sample import sample_of
from oddsmith.sources.source import MemorySource, Source

_ALL_ROWS = 2**62


def gathered_sets(source: Source, spec: Spec) -> MemorySource:
    """With each set as a run of rows, and in one group, so that no fold or cluster cuts it."""
    chunk = source.chunk if isinstance(source, MemorySource) else sample_of(source, _ALL_ROWS)
    if chunk.sets is None:
        raise InputError("A matched model needs each row's set. Pass the frame or the file that holds it.")
    if (chunk.sets[1:] < chunk.sets[:-1]).any():
        chunk = chunk.take(np.argsort(chunk.sets, kind="stable"))
    for row in _changes_within_sets(chunk, chunk.weights)[:1]:
        raise InputError(
            f"The weight in {chunk.inputs.place(int(row))} differs from others of its set. "
            "A matched set has one weight, which says how many sets it counts for."
        )
    cutting = _changes_within_sets(chunk, chunk.groups)
    if len(cutting) and (spec.errors == "clustered" or (spec.files and spec.files.group)):
        raise InputError(
            f"The cluster or group in {chunk.inputs.place(int(cutting[0]))} differs from others of its set. "
            "Each matched set must lie within one."
        )
    return MemorySource(replace(chunk, groups=chunk.sets) if chunk.groups is None or len(cutting) else chunk)


def _changes_within_sets(chunk: Chunk, values: Array | None) -> Array:
    assert chunk.sets is not None
    if values is None:
        return np.empty(0, np.intp)
    return 1 + np.flatnonzero((values[1:] != values[:-1]) & (chunk.sets[1:] == chunk.sets[:-1]))
