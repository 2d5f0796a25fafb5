"""Rows that were copied, as by oversampling or a join, are held out together.

A model would otherwise be scored on rows that it has seen. Rows that are merely alike, as they must be where
the columns have few values, are separate cases and stay apart.
"""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.selection.frequencies import keys_of, outcome_keys
from oddsmith.fitting.source import MemorySource, Source

_FEWEST_CASES, _LEAST_SHARE_COPIED, _TIMES_CHANCE = 20, 0.05, 10
_LARGEST_TABLE = 50_000
_COLUMNS_TRIED_FIRST = 8


def with_copies_grouped(source: Source) -> Source:
    """The source itself if it has groups already, or few copies, or is too large to look through."""
    if not isinstance(source, MemorySource) or source.chunk.groups is not None:
        return source
    cases = _copied_cases(source.chunk) if source.chunk.inputs.n_rows <= _LARGEST_TABLE else None
    return source if cases is None else source.mapped(lambda chunk: replace(chunk, groups=cases))


def _copied_cases(chunk: Chunk) -> Array | None:
    """A key for each row, if rows repeat far more than their numbers explain, and with the same target."""
    columns = chunk.inputs.as_columns()
    for tried in (columns[:_COLUMNS_TRIED_FIRST], columns):
        cases = keys_of(tried)
        if (count := len(np.unique(cases))) > (1 - _LEAST_SHARE_COPIED) * len(cases):
            return None
    if count < _FEWEST_CASES or len(np.unique(outcome_keys(cases, chunk.targets))) > 1.01 * count:
        return None
    by_chance = np.prod([_chance_of_a_match(column) for column in columns if not isinstance(column, Coded)])
    return cases.view(np.int64) if _chance_of_a_match(cases) > _TIMES_CHANCE * by_chance else None


def _chance_of_a_match(values: Array) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float(counts @ (counts - 1)) / (len(values) * (len(values) - 1))
