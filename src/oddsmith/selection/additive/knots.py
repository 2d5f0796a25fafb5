"""Where a number's knots go, and which of its cells are too wild to steer them."""

from math import floor, log, log10
from typing import NamedTuple, Self

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.levels import LEAST_ROWS

# Among the outer hundredth, a value is wild past a gap this many times the range of all nearer ones.
_OUTER_SHARE, _WILD_GAP = 0.01, 2.0
# A column with this many times more values than knots still gets a knot at each.
_SPARE_KNOTS = 1.5
# So much of the spacing follows the values, not the rows, so that a long tail is not one straight piece.
_BY_VALUE = 0.1
# A tail's length is the mean excess of its last rows. Of the new rows past its end, 2% go this many further.
_TAIL_ROWS, _TAIL_LENGTHS = 10, 4.0
# What a line may lose by levelling off at one end, as a share of the noise's variance.
_LOSS_AT_AN_END = 2e-4


class WeightedValues(NamedTuple):
    """A column's distinct finite values, rising, and the weight of each."""

    values: Array
    weights: Array

    @classmethod
    def of(cls, cells: Array, weights: Array | None) -> Self:
        is_finite = np.isfinite(cells)
        if not is_finite.any():
            return cls(np.zeros(1), np.ones(1))
        if weights is None or (weights == 1).all():  # which is several times quicker
            return cls(*np.unique(cells[is_finite], return_counts=True))
        values, codes = np.unique(cells[is_finite], return_inverse=True)
        return cls(values, np.bincount(codes, weights[is_finite]))

    def tamed(self) -> Self:
        """With each wild value counted as the nearest that is not."""
        values, below = self.values, np.cumsum(self.weights)
        outer = max(_OUTER_SHARE * below[-1], min(1.0, below[-1] / 10))
        low = int(np.searchsorted(below, outer, "right"))
        high = int(np.searchsorted(below, below[-1] - outer))
        if low >= high:
            return self
        start = low - _tame_count(-values[low::-1], -values[high]) + 1
        stop = high + _tame_count(values[high:], values[low])
        weights = self.weights[start:stop].astype(float)
        weights[0] += self.weights[:start].sum()
        weights[-1] += self.weights[stop:].sum()
        return type(self)(values[start:stop], weights)

    def reach(self, rise: float) -> tuple[float, float]:
        """The range in which new rows of the same kind will fall, taking each tail as exponential.

        It is for a line that rises over the values by so many standard deviations of the noise.
        """
        low = -_tail_end(-self.values, self.weights, rise)
        high = _tail_end(self.values[::-1], self.weights[::-1], rise)
        digits = 2 - floor(log10(high - low))
        return min(round(low, digits), float(self.values[0])), max(
            round(high, digits), float(self.values[-1])
        )

    def knots(self, count: int) -> tuple[float, ...]:
        """About `count` of the values, evenly through the rows, where a heap of equal rows takes one knot."""
        values, chosen = self.values, np.arange(len(self.values))
        if len(values) > _SPARE_KNOTS * count:
            capped = np.minimum(self.weights, self.weights.sum() / count)
            ranks = (1 - _BY_VALUE) * _scaled(np.cumsum(capped) - capped / 2) + _BY_VALUE * _scaled(values)
            # Rounded, so that a tie falls the same way however the weights were added up.
            chosen = np.unique(np.searchsorted(ranks[:-1].round(12), np.linspace(0, 1, count).round(12)))
        return _rounded(values[chosen], self.weights[chosen] < LEAST_ROWS)


def _tame_count(rising: Array, far_end: float) -> int:
    """How many of a tail's values come before its first wide gap."""
    is_wide = np.diff(rising) > _WILD_GAP * (rising[:-1] - far_end)
    return int(is_wide.argmax()) + 1 if is_wide.any() else len(rising)


def _tail_end(falling: Array, weights: Array, rise: float) -> float:
    count = min(int(np.searchsorted(np.cumsum(weights), _TAIL_ROWS)) + 1, len(falling))
    excess = np.average(falling[:count], weights=weights[:count]) - falling[count - 1]
    # The mean squared error of levelling off at the last row. It falls e-fold with each length further.
    loss = 2 * (rise * (excess / (falling[0] - falling[-1]))) ** 2 / weights.sum()
    return float(falling[0] + max(_TAIL_LENGTHS, log(1 + loss / _LOSS_AT_AN_END)) * excess)


def _scaled(rising: Array) -> Array:
    return np.asarray((rising - rising[0]) / (rising[-1] - rising[0]))


def _rounded(knots: Array, is_rare: Array) -> tuple[float, ...]:
    """Rare values lose the digits that their neighbours do not need, and the ends move only outward."""
    points = knots.tolist()
    if len(points) > 1:
        gaps = np.diff(knots)
        room = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)).tolist()
        for at in np.flatnonzero(is_rare).tolist():
            digits = -floor(log10(room[at]) - log10(2.5))
            near, outward = round(points[at], digits), (at == len(points) - 1) - (at == 0)
            is_inside = (near - points[at]) * outward < 0
            points[at] = round(near + outward * 10.0**-digits, digits) if is_inside else near
    return tuple(points)


def shortest_between(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low`, and not above `high`."""
    first = -floor(log10(high - low)) - 1
    tried = (
        round((low + high) / 2 + nudge, first + more) for more in range(3) for nudge in (0, (high - low) / 2)
    )
    return next((each + 0.0 for each in tried if low < each <= high), high)
