"""Whether a row's weight may be split between training and held-out rows.

In a frequency table it must be: holding out a whole row would hold out all of one outcome of one kind of
case. Anywhere else it must not, since the row would then be scored by a model that had seen it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.columns.frames import Column
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.source import Source
from oddsmith.fitting.sources.sample import sample_of
from oddsmith.selection.choices import Tuning
from oddsmith.selection.folds import scrambled

_LARGEST_TABLE = 50_000


def with_weights_judged(source: Source, tuning: Tuning) -> Tuning:
    if tuning.weights_are_counts is not None:
        return tuning
    rows, weighted = source.total(lambda chunk: (chunk.inputs.n_rows, int(chunk.weights is not None)))
    may_be = weighted > 0 and rows <= _LARGEST_TABLE
    return replace(tuning, weights_are_counts=may_be and _is_frequency_table(sample_of(source, rows)))


def _is_frequency_table(chunk: Chunk) -> bool:
    """Whether it has a row for each case and outcome, and most cases have several outcomes."""
    assert chunk.weights is not None
    inputs, targets = chunk.inputs, chunk.targets
    columns = inputs.as_columns()
    if not columns and inputs.matrix is not None:
        columns = [inputs.matrix.times_once(scrambled(np.arange(inputs.n_columns), 0)[:, None])[:, 0]]
    cases = keys_of(columns)
    outcomes = outcome_keys(cases, targets)
    if len(np.unique(outcomes)) < 0.9 * len(outcomes):
        return False
    _, case, rows = np.unique(cases, return_inverse=True, return_counts=True)
    return bool(chunk.weights[rows[case] > 1].sum() >= chunk.weights.sum() / 2)


def outcome_keys(cases: Array, targets: Column) -> Array:
    return keys_of([cases, *([targets] if isinstance(targets, Coded) else targets.T)])


def keys_of(columns: Sequence[Column]) -> Array:
    """A number for each row, equal where the rows are."""
    keys = np.zeros(1)
    for column in columns:
        cells = column.codes if isinstance(column, Coded) else column
        keys = scrambled(keys.view(np.uint64) * np.uint64(3) + (cells + 0.0).astype(float).view(np.uint64), 0)
    return keys
