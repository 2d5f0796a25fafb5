"""Whether rows were copied, as by oversampling or a join.

Rows that are merely alike, as they must be where the columns have few values, are separate cases. They match
about as often as the columns' values explain, and their targets often differ.
"""

from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.selection.distinct import TAG_BITS, DistinctSample
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.row_keys import feature_keys, target_keys
from oddsmith.sources.sample import sample_of
from oddsmith.sources.source import Source
from oddsmith.terms.census import merged_totals

_ROWS_SAMPLED = 20_000
_FEWEST_CASES = 20
# Copies matter from this share of a class, and from this many, or a third of a class that is smaller still.
_LEAST_SHARE_COPIED, _FEWEST_COPIES = 0.02, 10
# Copies match this many times as often as by chance, and differ in their target this many times as seldom.
_TIMES_CHANCE = 10
# Of the cases that occur once or twice, a bootstrap doubles a third. Less than this is not taken for one.
_LEAST_SHARE_DOUBLED = 0.2
# Some of those are alike by chance, so they need differ in their target only this many times as seldom.
_TIMES_CHANCE_IF_DOUBLED = 4
COLUMNS_TRIED_FIRST = 32


@dataclass(frozen=True)
class Repeats:
    """A sample of the distinct rows of each class, so that a rare class's copies show however rare it is.

    A value is the key of a row's features, with the key of its target in the low bits.
    """

    samples: dict[Any, DistinctSample]
    rows: dict[Any, int]

    @classmethod
    def of(cls, chunk: Chunk, most_columns: int | None = None) -> "Repeats":
        keys = feature_keys(chunk.inputs, most_columns) >> TAG_BITS << TAG_BITS
        keys |= target_keys(chunk.targets) >> (np.uint64(64) - TAG_BITS)
        labels = [*chunk.targets.totals()] if isinstance(chunk.targets, Coded) else [None]
        has_weight = chunk.row_weights > 0
        by_class = {label: keys[_is_of_class(chunk, label) & has_weight] for label in labels}
        return cls(
            {label: DistinctSample.of(own, _ROWS_SAMPLED) for label, own in by_class.items()},
            {label: len(own) for label, own in by_class.items()},
        )

    def __add__(self, other: "Repeats") -> "Repeats":
        return Repeats(merged_totals(self.samples, other.samples), merged_totals(self.rows, other.rows))

    def suspects(self) -> list[Any]:
        """The classes that are stacked or resampled, or whose repeats hardly ever have another target."""
        repeating = [label for label, sample in self.samples.items() if _has_many_repeats(sample)]
        if not repeating:
            return []
        every = np.concatenate([sample.values for sample in self.samples.values()])
        cases, outcomes = np.unique(every >> TAG_BITS, return_counts=True)
        if len(cases) < _FEWEST_CASES:
            return []
        if _is_resampled(reduce(add, self.samples.values())):
            return repeating
        disputed = cases[outcomes > 1]
        return [
            label
            for label in repeating
            if _is_stacked(self.samples[label]) or self._repeats_agree(label, disputed)
        ]

    def _repeats_agree(self, label: Any, disputed: Array) -> bool:
        """The `disputed` cases are those that occur with more than one target."""
        sample = self.samples[label]
        others = 1 - self.rows[label] / sum(self.rows.values()) if len(self.rows) > 1 else 1.0
        is_disputed = np.isin(sample.values >> TAG_BITS, disputed)
        return bool(_TIMES_CHANCE * is_disputed.sum() < others * (sample.counts[~is_disputed] - 1).sum())


def has_copies(source: Source, repeats: Repeats, n_columns: int) -> bool:
    """`repeats` is of the columns that are tried first."""
    if repeats.suspects() and n_columns > COLUMNS_TRIED_FIRST:
        repeats = source.total(Repeats.of)
    samples = {label: repeats.samples[label] for label in repeats.suspects()}
    return any(
        _is_stacked(sample) or _exceed_chance(source, label, sample) for label, sample in samples.items()
    )


def _is_stacked(sample: DistinctSample) -> bool:
    """Whether every row occurs a multiple of the same number of times, which chance does not do."""
    return len(sample.counts) >= _FEWEST_COPIES and bool(np.gcd.reduce(sample.counts) > 1)


def _is_resampled(sample: DistinctSample) -> bool:
    """Whether many cases occur just twice, with one target. Heaps of alike rows cannot drown those out."""
    keys = sample.values >> TAG_BITS
    _, case, outcomes = np.unique(keys, return_inverse=True, return_counts=True)
    rows = np.bincount(case, sample.counts)
    doubled = np.count_nonzero(rows == 2)
    if doubled < max(_FEWEST_CASES, _LEAST_SHARE_DOUBLED * np.count_nonzero(rows <= 2)):
        return False
    by_target = np.bincount((sample.values - (keys << TAG_BITS)).astype(np.intp), sample.counts)
    disputed = np.count_nonzero(outcomes[rows == 2] > 1)
    return bool(_TIMES_CHANCE_IF_DOUBLED * disputed < (1 - _chance_of_a_match(by_target)) * doubled)


def _has_many_repeats(sample: DistinctSample) -> bool:
    rows = int(sample.counts.sum())
    return rows - len(sample.counts) >= max(_LEAST_SHARE_COPIED * rows, min(_FEWEST_COPIES, rows / 3), 2)


def _exceed_chance(source: Source, label: Any, sample: DistinctSample) -> bool:
    """Whether a class's rows match far more often than they would if the columns were independent."""
    rows = sample_of(source.mapped(partial(_of_class, label=label))).inputs
    if len(sample.values) >= sample.size or not (columns := rows.as_columns()):
        # Of so many different rows, or such wide ones, to hold out alike rows together does no harm.
        return True
    cells = (column.codes if isinstance(column, Coded) else column for column in columns)
    by_chance = np.prod([_chance_of_a_match(np.unique(each, return_counts=True)[1]) for each in cells])
    return bool(_chance_of_a_match(sample.counts) > _TIMES_CHANCE * by_chance)


def _chance_of_a_match(counts: Array) -> float:
    return float(counts @ (counts - 1.0)) / max(counts.sum() * (counts.sum() - 1.0), 1.0)


def _is_of_class(chunk: Chunk, label: Any) -> Array:
    if not isinstance(chunk.targets, Coded):
        return np.ones(chunk.inputs.n_rows, bool)
    return np.array([value == label for value in chunk.targets.values], bool).take(chunk.targets.codes)


def _of_class(chunk: Chunk, label: Any) -> Chunk:
    chosen = _is_of_class(chunk, label)
    return chunk if chosen.all() else chunk.take(np.flatnonzero(chosen))
