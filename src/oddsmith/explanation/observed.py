"""How many rows lie along an effect's axis, and what really happened in them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded, Values
from oddsmith.columns.inputs import Inputs
from oddsmith.explanation.traces import Ruler, Trace
from oddsmith.model import Model
from oddsmith.terms.cells import Cells

FEWEST_ROWS = 10
"""The outcome of fewer rows is not shown: it is mostly luck, and may be one person's."""

_BINS = 20


def counted_unit(model: Model) -> str:
    return "trials" if model.spec.grouped else "rows"


class Binned(NamedTuple):
    """A curve's bins come first, and then a ruler's named slots, all of them."""

    centres: Array
    """Of a curve's bins, which are `width` wide, as places along its picture."""
    width: float
    rows: Array
    counts: list[str]
    """The rows, as text."""
    outcomes: dict[int, Array]
    """For each score that was asked for: the share of its class, or the mean of its target."""


@dataclass(frozen=True)
class Observed:
    model: Model
    cells: Cells
    targets: Array | None
    """Positions among the classes, or (rows, scores) numbers."""
    weights: Array
    scale: float
    """How many rows each of these stands for."""

    @classmethod
    def of(
        cls, model: Model, inputs: Inputs, targets: Values | None, weights: Array | None, n_rows: int
    ) -> Self:
        """From a fair sample of `n_rows` rows."""
        weights = np.ones(inputs.n_rows) if weights is None else weights
        if isinstance(targets, Coded):
            codes = targets.recoded(model.label_codes(targets.values), np.intp)
            has_own_score = model.family.has_event or len(model.intercept) > 1
            targets, weights = codes if has_own_score else None, weights * (codes >= 0)
        elif targets is not None:
            targets, weights = np.nan_to_num(targets), weights * np.isfinite(targets).all(axis=1)
        cells = Cells(model.read(inputs, []), model.encoding.names, "impute")
        return cls(model, cells, targets, weights, n_rows / max(inputs.n_rows, 1))

    def along(self, trace: Trace, scores: list[int]) -> Binned:
        (ruler,), stretch = trace.rulers, trace.stretch
        positions, count = self._positions(ruler), len(ruler.points)
        centres, width, bins = np.zeros(0), 0.0, positions.astype(np.intp)
        if count:
            values = stretch.places(np.interp(positions, np.arange(count), ruler.points))
            factor = ruler.units.factor
            centres, width = _bins(factor * stretch.places(ruler.points), factor * values[positions < count])
            centres, width = centres / factor, width / factor
            nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, values)
            bins = np.where(positions < count, nearest, len(centres))
        size = len(centres) + len(ruler.labels) - count
        weights = np.bincount(bins, self.weights, size)
        # Rows of trials come as a row for each outcome, whose weight is its count.
        rows = weights if self.model.spec.grouped else np.bincount(bins, self.weights > 0, size)
        weights = np.where(rows >= FEWEST_ROWS, weights, np.nan)
        outcomes = {
            score: np.bincount(bins, self.weights * self._outcome(self.targets, score), size) / weights
            for score in scores
            if self.targets is not None
        }
        return Binned(centres, width, rows, [*map(self._count, rows * self.scale)], outcomes)

    def _count(self, rows: float) -> str:
        """One that is scaled up from a sample keeps only two digits."""
        return f"{rows:,.0f}" if self.scale == 1 else f"~{float(f'{rows:.2g}'):,.0f}"

    def has_rows(self, down: Ruler, across: Ruler) -> Array:
        """For each cell of a grid, whether it is the nearest to some row."""
        found = np.zeros((len(down.labels), len(across.labels)), bool)
        found[tuple(self._positions(ruler).round().astype(np.intp) for ruler in (down, across))] = True
        return found

    def _positions(self, ruler: Ruler) -> Array:
        return np.nan_to_num(ruler.axis.positions(self.cells), nan=len(ruler.labels) - 1)

    def _outcome(self, targets: Array, score: int) -> Array:
        return targets[:, score] if targets.ndim > 1 else targets == score + self.model.family.has_event


def _bins(points: Array, values: Array) -> tuple[Array, float]:
    """Their centres and width. Whole numbers are spread evenly over the bins, or the bars would zigzag."""
    low, span = points[0], points[-1] - points[0]
    if not span:
        return points, 1.0
    if np.allclose(values, values.round(), rtol=0, atol=1e-6) and span >= 1:
        width = float(np.ceil((span + 1) / (_BINS + 5)))
        return np.arange(np.ceil(low - 1e-6), low + span + 0.5, width) + (width - 1) / 2, width
    return low + span * (np.arange(_BINS) + 0.5) / _BINS, span / _BINS
