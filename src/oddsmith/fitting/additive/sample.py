"""The rows from which an additive model's terms are chosen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oddsmith.columns.coded import Coded
from oddsmith.errors import InputError
from oddsmith.families import Family
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.selection.dependence import independent_weights
from oddsmith.fitting.source import Source
from oddsmith.fitting.sources.sample import sample_of
from oddsmith.fitting.targets import Classes
from oddsmith.selection.additive.backfitting import SampleTargets
from oddsmith.terms.bad_cells import refuse_bad_cells
from oddsmith.terms.encoding import Encoding

# There are at most so many cells for all the scores together, within these numbers of rows.
_CELLS, _LEAST_ROWS, _MOST_ROWS = 2_400_000, 10_000, 150_000


@dataclass(frozen=True)
class Sample:
    chunk: Chunk
    rows: SampleTargets
    centre: float = 0.0
    unit: float = 1.0
    """These two were taken out of a numeric target."""

    @classmethod
    def of(
        cls, source: Source, plain: Encoding, family: Family, classes: Classes | None, are_counts: bool
    ) -> Self:
        """`plain` holds the columns as a linear model would, and `are_counts` is said of the weights."""
        chunk = sample_of(
            source, min(max(_CELLS // (plain.n_columns * family.width), _LEAST_ROWS), _MOST_ROWS)
        )
        _check_cells(source, chunk, plain)
        weights, targets, offsets = independent_weights(chunk, are_counts), chunk.targets, chunk.offsets
        if isinstance(targets, Coded):
            assert classes is not None
            null_scores = family.null_scores(classes.totals, 1)
            if offsets is not None:
                null_scores = null_scores - np.average(offsets, axis=0, weights=weights)
            return cls(chunk, SampleTargets(family, classes.encode(targets), weights, offsets, null_scores))
        left = targets if offsets is None else targets - offsets
        centre = float(np.average(left[:, 0], weights=weights))
        unit = float(np.sqrt(np.average(np.square(left[:, 0] - centre), weights=weights))) or 1.0
        if not np.isfinite(unit):
            raise InputError("The target has values too large to square. Rescale it.")
        return cls(
            chunk, SampleTargets(family, (left - centre) / unit, weights, None, np.zeros(1)), centre, unit
        )

    @property
    def weight(self) -> float:
        return float(self.chunk.row_weights.sum())

    @property
    def weight_of_a_case(self) -> float:
        """What the weights of one independent case add up to."""
        return self.weight / float(self.rows.weights.sum())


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
