"""Predictions for a Dask collection, as a Dask array that is computed only when asked."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np

from oddsmith.arrays import Array, on_host
from oddsmith.columns.inputs import as_inputs
from oddsmith.errors import DataWarning
from oddsmith.model import Model
from oddsmith.notes import Note
from oddsmith.sources.dask_partitions import (
    cuts,
    in_whole_rows,
    is_array,
    joined,
    known_lengths,
    place_in_partition,
    rows_of,
    sliceable,
)
from oddsmith.sources.per_row import check_length, per_row_numbers
from oddsmith.sources.row_order import refuse_unordered_rows

Finish = Callable[[Model, Array], Array]


def apply_lazily(model: Model, finish: Finish, X: Any, offset: Any) -> Any:
    """A block of results for each partition of X."""
    X = in_whole_rows(X, "X")
    # Columns that do not suit the model are refused now, not when the result is computed.
    empty = _apply(model, finish, np.empty((0, X.shape[1])) if is_array(X) else X._meta, 0)
    refuse_unordered_rows(X, "X")
    partitions, lengths = _partitions(X), known_lengths(X)
    offsets: Sequence[Any] = [()] * len(partitions)
    if offset is not None:
        lengths = lengths or _lengths(partitions)
        offsets = _cut_alike(offset, lengths)
    shared = dask.delayed(model, traverse=False)
    blocks = [
        da.from_delayed(
            dask.delayed(_apply, name="oddsmith-predict", pure=False)(shared, finish, partition, at, *pieces),
            (np.nan if lengths is None else lengths[at], *empty.shape[1:]),
            meta=empty,
        )
        for at, (partition, pieces) in enumerate(zip(partitions, offsets, strict=True))
    ]
    return da.concatenate(blocks, allow_unknown_chunksizes=True)


def _partitions(collection: Any) -> list[Any]:
    delayed = collection.to_delayed()
    return list(delayed.ravel() if is_array(collection) else delayed)


def _lengths(partitions: list[Any]) -> list[int]:
    return list(dask.compute(*(partition.shape[0] for partition in partitions)))


def _cut_alike(offset: Any, lengths: list[int]) -> list[list[Any]]:
    """The pieces of `offset` that go with each partition of X."""
    spans = list(pairwise([0, *accumulate(lengths)]))
    if not dask.is_dask_collection(offset):
        offset = sliceable(offset)
        check_length("offset", len(offset), sum(lengths))
        return [[rows_of(offset, slice(*span))] for span in spans]
    offset = in_whole_rows(offset, "offset")
    refuse_unordered_rows(offset, "offset")
    partitions = _partitions(offset)
    bounds = [0, *accumulate(known_lengths(offset) or _lengths(partitions))]
    check_length("offset", bounds[-1], sum(lengths))
    return [
        [dask.delayed(rows_of)(partitions[cut.partition], cut.rows) for cut in cuts("offset", bounds, *span)]
        for span in spans
    ]


def _apply(model: Model, finish: Finish, partition: Any, at: int, *offset: Any) -> Array:
    inputs = as_inputs(partition, model.encoding.names)
    inputs = replace(inputs, place=partial(place_in_partition, at))
    offsets = per_row_numbers(on_host(joined(offset)), "offset", inputs) if offset else None
    notes: list[Note] = []
    results = model.apply(lambda scores: finish(model, scores), inputs, notes, offsets)
    for note in notes:
        _warn(f"In partition {at:,}: {note.text}")
    return results


def _warn(text: str) -> None:
    """From a cluster's worker, the warning is passed on to its clients."""
    try:
        from distributed import warn
    except ImportError:
        warn = warnings.warn
    warn(text, DataWarning)
