"""The rows from which an additive model's terms are chosen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.errors import InputError
from oddsmith.families import Family
from oddsmith.fitting.targets import Classes
from oddsmith.selection.additive.backfitting import SampleTargets
from oddsmith.selection.additive.pairs import MOST_PAIRS
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.counting import Tally
from oddsmith.sources.dependence.design_effect import independent_weights
from oddsmith.sources.sample import Reservoir, sample_of
from oddsmith.sources.source import Source
from oddsmith.terms.bad_cells import refuse_bad_cells
from oddsmith.terms.encoding import Encoding

# There are at most so many cells for all the scores together, within these numbers of rows.
_CELLS, _LEAST_ROWS, _MOST_ROWS = 2_400_000, 10_000, 150_000
# What the choice holds for each cell, and for each score of each term. Pairs add terms.
_CELL_BYTES, _SCORE_BYTES = 45, 25
# It may always take this much memory. Fewer rows would show no curves.
_BYTES_IN_ANY_MEMORY, _ROWS_IN_ANY_MEMORY = 50_000_000, 2000


@dataclass(frozen=True)
class Sample:
    chunk: Chunk
    rows: SampleTargets
    scale: Array
    """For each score, how many times more all the rows know of it."""
    centre: float = 0.0
    unit: float = 1.0
    """These two were taken out of a numeric target."""

    @classmethod
    def of(
        cls,
        source: Source,
        tally: Tally,
        plain: Encoding,
        family: Family,
        classes: Classes | None,
        are_counts: bool,
    ) -> Self:
        """`plain` holds the columns as a linear model would, and `are_counts` is said of the weights."""
        size, rates = _size(plain.n_columns, family.width, source.memory_bytes), None
        if classes is None or size >= tally.rows + tally.weightless:
            chunk = sample_of(source, size)
        else:
            chunk, rates = _evenly_by_class(source, size, classes)
        _check_cells(source, chunk, plain)
        weights = independent_weights(chunk, are_counts)
        if classes is not None:
            return cls._of_classes(chunk, weights, family, classes, rates)
        targets, offsets = chunk.targets, chunk.offsets
        assert not isinstance(targets, Coded)
        left = targets if offsets is None else targets - offsets
        centre = float(np.average(left[:, 0], weights=weights))
        unit = float(np.sqrt(np.average(np.square(left[:, 0] - centre), weights=weights))) or 1.0
        if not np.isfinite(unit):
            raise InputError("The target has values too large to square. Rescale it.")
        rows = SampleTargets(family, (left - centre) / unit, weights, weights, None, np.zeros(1))
        return cls(chunk, rows, np.array([tally.weight / chunk.row_weights.sum()]), centre, unit)

    @classmethod
    def _of_classes(
        cls, chunk: Chunk, weights: Array, family: Family, classes: Classes, rates: Array | None
    ) -> Self:
        """Drawing classes at different `rates` only shifts their scores (Prentice and Pyke, 1979)."""
        targets, offsets, shares = _classes_in(chunk, classes), chunk.offsets, weights
        null_scores = family.null_scores(classes.totals, 1)
        if offsets is not None:
            null_scores = null_scores - np.average(offsets, axis=0, weights=weights)
        if rates is None:
            return cls(
                chunk, SampleTargets(family, targets, weights, shares, offsets, null_scores), np.ones(1)
            )
        shifts = np.tile(family.null_scores(rates, 1), (len(targets), 1))
        offsets, shares = shifts if offsets is None else offsets + shifts, weights / rates[targets]
        rows = SampleTargets(
            family, targets, weights, shares * (weights.sum() / shares.sum()), offsets, null_scores
        )
        scale = class_curvatures(classes.totals) / class_curvatures(classes.totals * rates)
        return cls(chunk, rows, scale[-family.width :])

    @property
    def weight_of_a_case(self) -> float:
        """What the weights of one independent case add up to."""
        return float(self.chunk.row_weights.sum() / self.rows.weights.sum())


def class_curvatures(totals: Array) -> Array:
    """Of each class's score, in a model without terms whose classes have these weights."""
    return np.asarray(totals * (1 - totals / totals.sum()))


def _size(columns: int, scores: int, memory_bytes: int | None) -> int:
    wanted = min(max(_CELLS // (columns * scores), _LEAST_ROWS), _MOST_ROWS)
    if memory_bytes is None:
        return wanted
    row_bytes = columns * _CELL_BYTES + (columns + MOST_PAIRS) * scores * _SCORE_BYTES
    affordable = max(memory_bytes, _BYTES_IN_ANY_MEMORY) // row_bytes
    return min(wanted, max(affordable, _ROWS_IN_ANY_MEMORY))


def _classes_in(chunk: Chunk, classes: Classes) -> Array:
    assert isinstance(chunk.targets, Coded)
    return classes.encode(chunk.targets)


def _evenly_by_class(source: Source, size: int, classes: Classes) -> tuple[Chunk, Array]:
    """About as many rows of each class, or all that it has; with the share of each class that they are."""

    def counted(chunk: Chunk) -> Array:
        return np.bincount(_classes_in(chunk, classes), chunk.row_weights > 0, len(classes.labels))

    counts = source.total(counted).clip(1)
    chunk = source.total(lambda chunk: Reservoir.of(chunk, size, counts[_classes_in(chunk, classes)])).chunk
    return chunk, counted(chunk).clip(1) / counts


def _check_cells(source: Source, sample: Chunk, plain: Encoding) -> None:
    if not sample.inputs.as_columns():
        raise InputError("An additive model needs a table or a NumPy array, not a sparse or GPU matrix.")

    def check(chunk: Chunk) -> int:
        refuse_bad_cells(plain, chunk.inputs)
        return plain.block(chunk.inputs).n_rows if plain.missing == "error" else 0

    try:
        check(sample)
    except InputError:
        source.total(check)  # which knows where the cell is
        raise
