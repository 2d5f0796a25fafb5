"""Which rows belong together. It is judged once, for the choice of a model and for its scoring alike."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.notes import Note
from oddsmith.partitions.threads import own_threads
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.dependence.copies import COLUMNS_TRIED_FIRST, Repeats, has_copies
from oddsmith.sources.dependence.frequencies import is_frequency_table
from oddsmith.sources.dependence.near_copies import Clusters, Space, clustered_space
from oddsmith.sources.dependence.subjects import subject_column
from oddsmith.sources.row_keys import column_keys, feature_keys, target_keys
from oddsmith.sources.sample import SAMPLE_ROWS, Drawn, affordable_rows, sample_of
from oddsmith.sources.source import MemorySource, Source
from oddsmith.tuning.choices import Tuning

_SURVEYED_ROWS = 5000
# Rows times the clusters that each is compared with.
_MOST_DISTANCES = 4_000_000_000
_MOSTLY_DISTINCT = 0.9
_MOST_OUTCOMES = 30
# Copies agree in their target. Rows that agree less than this are alike by nature.
_CORRELATION_OF_COPIES = 0.9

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
    counts = weights if weights_are_counts else np.ones(len(weights))
    group = np.unique(chunk.groups, return_inverse=True)[1]
    sizes = np.bincount(group, counts).clip(1)
    correlation = _correlation_within(chunk, group, counts)
    design_effects = 1 + (sizes[group] - 1) * correlation
    if correlation < _CORRELATION_OF_COPIES and (times := _times_stacked(chunk, counts)) > 1:
        design_effects = design_effects.clip(max=times)
    return np.asarray(weights / design_effects)


def _times_stacked(chunk: Chunk, counts: Array) -> int:
    """How many times over a class's rows occur, where the groups are only rows with the same features.

    Among columns of few values, what else such rows have in common is the very signal that is sought.
    """
    keys, targets = feature_keys(chunk.inputs), chunk.targets
    if chunk.groups is None or not np.array_equal(keys.view(np.int64), chunk.groups):
        return 1
    _, first, row = np.unique(keys ^ target_keys(targets), return_index=True, return_inverse=True)
    repeats = np.bincount(row, counts).astype(np.int64)
    classes = targets.codes[first] if isinstance(targets, Coded) else np.zeros(len(first))
    by_class = (repeats[(classes == code) & (repeats > 0)] for code in np.unique(classes))
    return max(int(np.gcd.reduce(own)) for own in by_class)


def _correlation_within(chunk: Chunk, group: Array, counts: Array) -> float:
    """The share of the target's variance that lies between groups. Each row stands for so many."""
    targets, rows, sizes = chunk.targets, counts.sum(), np.bincount(group, counts)
    if isinstance(targets, Coded):
        commonest = np.argsort(-np.bincount(targets.codes, counts), kind="stable")[:_MOST_OUTCOMES]
        targets = (targets.codes[:, None] == commonest).astype(float)
    means = np.column_stack([np.bincount(group, counts * column) / sizes.clip(1) for column in targets.T])
    within = (counts @ np.square(targets - means[group])).sum() / max(rows - np.count_nonzero(sizes), 1)
    overall = (counts @ np.square(targets - counts @ targets / max(rows, 1))).sum() / max(rows - 1, 1)
    return float(np.clip(1 - within / overall, 0, 1)) if overall > 0 else 0.0
