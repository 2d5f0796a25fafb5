"""Which rows belong together. It is judged once, for the choice of a model and for its scoring alike."""

from dataclasses import replace
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.selection.copies import COLUMNS_TRIED_FIRST, Repeats, has_copies
from oddsmith.fitting.selection.frequencies import is_frequency_table
from oddsmith.fitting.selection.row_keys import column_keys, feature_keys
from oddsmith.fitting.selection.subjects import subject_column
from oddsmith.fitting.source import Source
from oddsmith.fitting.sources.sample import Drawn, affordable_rows
from oddsmith.model.tuning import Tuning
from oddsmith.notes import Note

_SUBJECT_ROWS = 5000
_MOST_OUTCOMES = 30
_COPIES = Note("Many rows repeat others exactly, so each was held out together with its copies.", "decision")


def judged(source: Source, tuning: Tuning) -> tuple[Source, Tuning]:
    """The source with groups for copies or a subject's rows, and the tuning with what was found.

    Once judged, both are returned as they are, so a fold's rows stay as they were judged with the others.
    """
    if tuning.weights_are_counts is not None:
        return source, tuning
    rows, weighted, grouped, repeats, drawn = source.total(_survey)
    tuning = replace(tuning, weights_are_counts=weighted > 0 and is_frequency_table(source, rows))
    if grouped or tuning.weights_are_counts:
        return source, tuning
    sample = _distinct_rows(drawn)
    if (position := subject_column(sample)) is not None:
        name = sample.inputs.name(position)
        text = (
            f"Rows with the same {name!r} resemble each other, so they were held out together, as by --group."
        )
        by_subject = partial(_grouped_by_column, position=position)
        return source.mapped(by_subject), replace(tuning, grouping=Note(text, "decision"))
    if has_copies(source, repeats, sample.inputs.n_columns):
        return source.mapped(_grouped_by_features), replace(tuning, grouping=_COPIES)
    return source, tuning


def _survey(chunk: Chunk) -> tuple[int, int, int, Repeats, Drawn]:
    has_names = chunk.inputs.names is not None  # without which no column is taken for a subject
    return (
        chunk.inputs.n_rows,
        int(chunk.weights is not None),
        int(chunk.groups is not None),
        Repeats.of(chunk, COLUMNS_TRIED_FIRST),
        Drawn.of(chunk, affordable_rows(chunk, _SUBJECT_ROWS) if has_names else 1),
    )


def _distinct_rows(drawn: Drawn) -> Chunk:
    """In random order. Copies would make any column look like a subject's."""
    rows = np.unique(feature_keys(drawn.chunk.inputs), return_index=True)[1]
    return drawn.chunk.take(rows[np.argsort(drawn.keys[rows])])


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
