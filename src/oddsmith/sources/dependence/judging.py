"""Which rows belong together. It is judged once, for the choice of a model and for its scoring alike."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oddsmith.notes import Note
from oddsmith.partitions.threads import own_threads
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.dependence.copies import COLUMNS_TRIED_FIRST, Repeats, has_copies
from oddsmith.sources.dependence.frequencies import is_frequency_table
from oddsmith.sources.dependence.near_copies import Clusters, Space, clustered_space
from oddsmith.sources.dependence.subjects import subject_column
from oddsmith.sources.row_keys import column_keys, feature_keys
from oddsmith.sources.sample import SAMPLE_ROWS, Reservoir, affordable_rows, sample_of
from oddsmith.sources.source import MemorySource, Source
from oddsmith.tuning.choices import Tuning

_SURVEYED_ROWS = 5000
# Rows times the clusters that each is compared with.
_MOST_DISTANCES = 4_000_000_000
_MOSTLY_DISTINCT = 0.9

Grouping = tuple[Callable[[Chunk], Chunk], str]
"""What gives a chunk its groups, and why."""


class _FirstReading(NamedTuple):
    rows: int
    weighted: int
    grouped: int
    timed: int
    """How many chunks have weights, groups and times."""
    repeats: Repeats
    reservoir: Reservoir


def judged(source: Source, tuning: Tuning) -> tuple[Source, Tuning]:
    """The source with groups for copies or a subject's rows, and the tuning with what was found.

    Once judged, both are returned as they are, so a fold's rows stay as they were judged with the others.
    """
    if tuning.weights_are_counts is not None:
        return source, tuning
    reading = _FirstReading(*source.total(_first_reading))
    are_counts = reading.weighted > 0 and is_frequency_table(source, reading.rows)
    tuning = replace(tuning, weights_are_counts=are_counts, in_time_order=reading.timed > 0)
    with own_threads():  # which keeps BLAS from spinning after a few small products
        if reading.grouped or are_counts or (grouping := _grouping(source, reading)) is None:
            return source, tuning
        return source.mapped(grouping[0]), replace(tuning, grouping=Note(grouping[1], "decision"))


def with_copies_grouped(source: Source) -> Source:
    """For weights that stand for repeated rows, which are judged just as those rows would be."""
    rows = sample_of(source)
    if rows.weights is not None:
        repeated = np.arange(rows.inputs.n_rows).repeat(rows.weights.astype(np.intp))
        rows = replace(rows.take(repeated), weights=None)
    if not rows.inputs.n_rows:
        return source
    are_copies = has_copies(MemorySource(rows), Repeats.of(rows, COLUMNS_TRIED_FIRST), rows.inputs.n_columns)
    return source.mapped(_grouped_by_features) if are_copies else source


def _first_reading(chunk: Chunk) -> tuple[Any, ...]:
    groups = chunk.groups if chunk.sets is None else chunk.sets
    has = (int(part is not None) for part in (chunk.weights, groups, chunk.times))
    size = affordable_rows(chunk, _SURVEYED_ROWS) if chunk.inputs.as_columns() else 1
    return chunk.inputs.n_rows, *has, Repeats.of(chunk, COLUMNS_TRIED_FIRST), Reservoir.of(chunk, size)


def _grouping(source: Source, reading: _FirstReading) -> Grouping | None:
    """The widest first: a subject's rows may be near copies, and near copies may be exact."""
    if not reading.rows:
        return None
    sample = _distinct_rows(reading.reservoir.chunk)
    if (position := subject_column(sample)) is not None:
        text = f"Rows with the same {sample.inputs.name(position)!r} resemble each other"
        return partial(_grouped_by_column, position=position), f"{text}, so they were held out together."
    if (space := clustered_space(sample)) is not None:
        return _by_clusters(source, space, reading.rows)
    if has_copies(source, reading.repeats, sample.inputs.n_columns):
        text = "Many rows repeat others exactly, so each was held out together with its copies."
        return _grouped_by_features, text
    # Rows may also repeat the same measurements, with targets that are alike but not equal.
    every = reading.reservoir.chunk.take(np.argsort(reading.reservoir.keys))
    space = clustered_space(every) if sample.inputs.n_rows < _MOSTLY_DISTINCT * every.inputs.n_rows else None
    return None if space is None else _by_clusters(source, space, reading.rows)


def _by_clusters(source: Source, space: Space, rows: int) -> Grouping:
    size = max(min(SAMPLE_ROWS, _MOST_DISTANCES // rows), 1)
    sample = source.total(lambda chunk: Reservoir.of(chunk, affordable_rows(chunk, size))).chunk
    clusters = Clusters.of(space, _distinct_rows(sample).inputs)
    return clusters.grouped, (
        "Many rows are near copies of others, and were held out with them. "
        "If a column says which belong together, name it with --group."
    )


def _distinct_rows(chunk: Chunk) -> Chunk:
    """In the order of their keys, which is random. Copies would make any column look like a subject's."""
    rows = np.unique(feature_keys(chunk.inputs), return_index=True)[1]
    return chunk.take(rows[chunk.row_weights[rows] > 0])


def _grouped_by_column(chunk: Chunk, position: int) -> Chunk:
    return replace(chunk, groups=column_keys([chunk.inputs.as_columns()[position]]).view(np.int64))


def _grouped_by_features(chunk: Chunk) -> Chunk:
    return replace(chunk, groups=feature_keys(chunk.inputs).view(np.int64))
