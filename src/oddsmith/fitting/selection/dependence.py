"""Which rows belong together. It is judged once, for the choice of a model and for its scoring alike."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.selection.copies import COLUMNS_TRIED_FIRST, Repeats, has_copies
from oddsmith.fitting.selection.frequencies import is_frequency_table
from oddsmith.fitting.selection.near_copies import Clusters, Space, clustered_space
from oddsmith.fitting.selection.row_keys import column_keys, feature_keys
from oddsmith.fitting.selection.subjects import subject_column
from oddsmith.fitting.source import Source
from oddsmith.fitting.sources.sample import SAMPLE_ROWS, Drawn, affordable_rows
from oddsmith.model.tuning import Tuning
from oddsmith.notes import Note
from oddsmith.partitions.threads import own_threads

_SURVEYED_ROWS = 5000
# Rows times the clusters that each is compared with.
_MOST_DISTANCES = 4_000_000_000
_MOSTLY_DISTINCT = 0.9
_MOST_OUTCOMES = 30

Grouping = tuple[Callable[[Chunk], Chunk], str]
"""What gives a chunk its groups, and why."""


class _Survey(NamedTuple):
    rows: int
    weighted: int
    grouped: int
    timed: int
    """How many chunks have weights, groups and times."""
    repeats: Repeats
    drawn: Drawn


def judged(source: Source, tuning: Tuning) -> tuple[Source, Tuning]:
    """The source with groups for copies or a subject's rows, and the tuning with what was found.

    Once judged, both are returned as they are, so a fold's rows stay as they were judged with the others.
    """
    if tuning.weights_are_counts is not None:
        return source, tuning
    survey = _Survey(*source.total(_survey))
    are_counts = survey.weighted > 0 and is_frequency_table(source, survey.rows)
    tuning = replace(tuning, weights_are_counts=are_counts, in_time_order=survey.timed > 0)
    with own_threads():  # which keeps BLAS from spinning after a few small products
        if survey.grouped or are_counts or (grouping := _grouping(source, survey)) is None:
            return source, tuning
        return source.mapped(grouping[0]), replace(tuning, grouping=Note(grouping[1], "decision"))


def _survey(chunk: Chunk) -> tuple[Any, ...]:
    groups = chunk.groups if chunk.sets is None else chunk.sets
    has = (int(part is not None) for part in (chunk.weights, groups, chunk.times))
    size = affordable_rows(chunk, _SURVEYED_ROWS) if chunk.inputs.as_columns() else 1
    return chunk.inputs.n_rows, *has, Repeats.of(chunk, COLUMNS_TRIED_FIRST), Drawn.of(chunk, size)


def _grouping(source: Source, survey: _Survey) -> Grouping | None:
    """The widest first: a subject's rows may be near copies, and near copies may be exact."""
    if not survey.rows:
        return None
    sample = _distinct_rows(survey.drawn.chunk)
    if (position := subject_column(sample)) is not None:
        text = f"Rows with the same {sample.inputs.name(position)!r} resemble each other"
        return partial(_grouped_by_column, position=position), f"{text}, so they were held out together."
    if (space := clustered_space(sample)) is not None:
        return _by_clusters(source, space, survey.rows)
    if has_copies(source, survey.repeats, sample.inputs.n_columns):
        text = "Many rows repeat others exactly, so each was held out together with its copies."
        return _grouped_by_features, text
    # Rows may also repeat the same measurements, with targets that are alike but not equal.
    every = survey.drawn.chunk.take(np.argsort(survey.drawn.keys))
    space = clustered_space(every) if sample.inputs.n_rows < _MOSTLY_DISTINCT * every.inputs.n_rows else None
    return None if space is None else _by_clusters(source, space, survey.rows)


def _by_clusters(source: Source, space: Space, rows: int) -> Grouping:
    size = max(min(SAMPLE_ROWS, _MOST_DISTANCES // rows), 1)
    sample = source.total(lambda chunk: Drawn.of(chunk, affordable_rows(chunk, size))).chunk
    text = "Many rows are near copies of others, and were held out with them. If a column says which "
    return Clusters.of(
        space, _distinct_rows(sample).inputs
    ).grouped, text + "belong together, name it with --group."


def _distinct_rows(chunk: Chunk) -> Chunk:
    """In the order of their keys, which is random. Copies would make any column look like a subject's."""
    rows = np.unique(feature_keys(chunk.inputs), return_index=True)[1]
    return chunk.take(rows[chunk.row_weights[rows] > 0])


def _grouped_by_column(chunk: Chunk, position: int) -> Chunk:
    return replace(chunk, groups=column_keys([chunk.inputs.as_columns()[position]]).view(np.int64))


def _grouped_by_features(chunk: Chunk) -> Chunk:
    return replace(chunk, groups=feature_keys(chunk.inputs).view(np.int64))


def independent_weights(chunk: Chunk, weights_are_counts: bool | None) -> Array:
    """Weights that add up to the number of independent cases, for a method that holds no rows out.

    A weight that is no count only sets a row's share. A group's rows are discounted by Kish's design effect,
    1 + (rows - 1) · ρ, where ρ is the target's correlation within groups: four copies count as one row.
    """
    weights = chunk.row_weights
    if not weights_are_counts and weights.any():
        weights = weights * (weights.sum() / (weights @ weights))
    if chunk.groups is None:
        return weights
    _, group, sizes = np.unique(chunk.groups, return_inverse=True, return_counts=True)
    return np.asarray(weights / (1 + (sizes[group] - 1) * _correlation_within(chunk, group, sizes)))


def _correlation_within(chunk: Chunk, group: Array, sizes: Array) -> float:
    """The share of the target's variance that lies between groups."""
    targets, rows = chunk.targets, len(group)
    if isinstance(targets, Coded):
        commonest = np.argsort(-np.bincount(targets.codes), kind="stable")[:_MOST_OUTCOMES]
        targets = (targets.codes[:, None] == commonest).astype(float)
    means = np.column_stack([np.bincount(group, column) for column in targets.T]) / sizes[:, None]
    within = np.square(targets - means[group]).sum() / max(rows - len(sizes), 1)
    overall = targets.var(axis=0).sum() * rows / max(rows - 1, 1)
    return float(np.clip(1 - within / overall, 0, 1)) if overall > 0 else 0.0
