"""Whether a row's weight may be split between training and held-out rows.

In a frequency table it must be: holding out a whole row would hold out all of one outcome of one kind of
case. Anywhere else it must not, since the row would then be scored by a model that had seen it.
"""

from dataclasses import replace

import numpy as np

from oddsmith.selection.folds import are_whole
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.row_keys import feature_keys, target_keys
from oddsmith.sources.sample import sample_of
from oddsmith.sources.source import Source
from oddsmith.tuning.choices import Tuning

_LARGEST_TABLE = 50_000
# A table crosses every kind of case with the same few outcomes, though it may leave out empty cells.
# Means or other summaries of many cases each have an outcome of their own, and so fill few of the cells.
_LEAST_SHARE_FILLED = 0.5


def with_weights_judged(source: Source, tuning: Tuning) -> Tuning:
    if tuning.weights_are_counts is not None:
        return tuning
    rows, weighted = source.total(lambda chunk: (chunk.inputs.n_rows, int(chunk.weights is not None)))
    return replace(tuning, weights_are_counts=weighted > 0 and is_frequency_table(source, rows))


def is_frequency_table(source: Source, rows: int) -> bool:
    """Of a source that has weights, and so many rows."""
    return rows <= _LARGEST_TABLE and _is_cross_table(sample_of(source, rows))


def _is_cross_table(chunk: Chunk) -> bool:
    """Whether it has one row for each case and outcome, and most cases have several outcomes."""
    weights = chunk.row_weights
    _, case, rows = np.unique(feature_keys(chunk.inputs), return_inverse=True, return_counts=True)
    outcomes, outcome = np.unique(target_keys(chunk.targets), return_inverse=True)
    cells = len(np.unique(case * len(outcomes) + outcome))
    if cells < max(len(weights), _LEAST_SHARE_FILLED * len(rows) * len(outcomes)):
        return False
    return are_whole(weights) and bool(weights[rows[case] > 1].sum() >= weights.sum() / 2)
