"""How far a straight term runs on past its training values, before it levels off.

A line that stops at the last row misses every new row beyond it, and one that never stops is wrecked by a
typing error. So it runs as far as the column's own tail says that new rows will go.
"""

from dataclasses import replace
from math import floor, log1p, log10

import numpy as np

from oddsmith.arrays import Array
from oddsmith.selection.additive.backfitting import Backfit
from oddsmith.selection.additive.priors import PlacedAxis
from oddsmith.selection.additive.smoothers import GridSmoother
from oddsmith.terms.axes import Knots
from oddsmith.terms.distribution import Distribution

# A curve runs on as a line does if its bends have less than this share of its variance.
_SLIGHT_BENDS = 0.01
# A tail is measured on so many rows, or on this share of fewer.
_TAIL_ROWS, _TAIL_SHARE = 20, 0.2
# What a line may lose by levelling off at one end, as a share of the noise's variance.
_LOSS_AT_AN_END = 2e-5
# A line ends within this many times the last row's distance from the median.
_MOST_REACH = 10.0


def final_knots(curve: GridSmoother, axis: Knots, numbers: Array, fit: Backfit) -> Knots:
    """With one more at each end, if it runs on. Within the ends, a line keeps only its middle."""
    placed, points = curve.placed[0], list(axis.points)
    low, high = points[0], points[-1]
    if curve.is_plain.all():
        # The middle is where the line's band is narrowest.
        points = [low, points[1 + np.abs(placed.line()[1:-2]).argmin()], high]
    scores = curve.scores(curve.coefficients)[:-1]
    if curve.is_plain.all() or _share_of_bends(placed, scores) < _SLIGHT_BENDS:
        noise = (fit.rows.weights.sum() / fit.information) ** 0.5
        slope = np.abs(scores[-1] - scores[0]).max() / noise / (high - low)
        first, last = _expected_range(Distribution.of(numbers.clip(low, high), fit.rows.shares), slope)
        points += min(low, first), max(high, last)
    return replace(axis, points=tuple(sorted(set(points))))


def onto_knots(seen: Knots, final: Knots) -> Array:
    """The matrix that takes scores from one's slots to the other's. Past the ends, their chord runs on."""
    knots, points, slots = np.array(seen.points), np.array(final.points), np.eye(seen.size)
    inside = points.clip(knots[0], knots[-1])
    beyond = (points - inside) / (knots[-1] - knots[0])
    rows = slots[np.searchsorted(knots, inside)] + np.outer(beyond, slots[-2] - slots[0])
    return np.vstack([rows, slots[-1]])


def _share_of_bends(placed: PlacedAxis, scores: Array) -> float:
    """Of the scores' variance over the rows, what a line does not explain."""
    correlations = (placed.shares * placed.line()[:, 0]) @ placed.unit(scores) / placed.shares[:-1].sum()
    return float(1 - correlations @ correlations)


def _expected_range(column: Distribution, slope: float) -> tuple[float, float]:
    """For a line whose `slope` is in standard deviations of the noise."""
    low = -_tail_end(-column.values, column.counts, slope)
    high = _tail_end(column.values[::-1], column.counts[::-1], slope)
    digits = 2 - floor(log10(high - low))
    return round(low, digits), round(high, digits)


def _tail_end(falling: Array, weights: Array, slope: float) -> float:
    """The tail is taken as a power law, which is exponential in the inverse sinh of the values."""
    above = weights.cumsum()
    rows = above[-1]
    median = falling[above.searchsorted(rows / 2)]
    spread = weights @ np.abs(falling - median) / rows
    count = above.searchsorted(min(_TAIL_ROWS, _TAIL_SHARE * rows)) + 1
    tail, shares = (falling[:count] - median) / spread, weights[:count] / above[count - 1]
    # The mean squared error of levelling off at the last row. Each length further leaves 1/e of the rows.
    loss = 2 * (slope * spread * _length(tail, shares)) ** 2 / rows
    end = np.arcsinh(tail[0]) + log1p(loss / _LOSS_AT_AN_END) * _length(np.arcsinh(tail), shares)
    return float(median + spread * min(np.sinh(end), _MOST_REACH * tail[0]))


def _length(falling: Array, shares: Array) -> float:
    """The scale of an exponential tail. Variance over mean excess is small where values stop at a bound."""
    excess = falling - falling[-1]
    mean = shares @ excess
    return float(shares @ np.square(excess - mean) / mean) if mean else 0.0
