"""Where a number's knots go, and which of its cells lie too far out to steer them."""

from math import floor, log, log10

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.levels import LEAST_ROWS
from oddsmith.terms.distribution import Distribution

# Among the outer hundredth, a value is an outlier past a gap this many times the range of all nearer ones.
_OUTER_SHARE, _OUTLIER_GAP = 0.01, 2.0
# A column with this many times more values than knots still gets a knot at each.
_SPARE_KNOTS = 1.5
# So much of the spacing follows the values, not the rows, so that a long tail is not one straight piece.
_BY_VALUE = 0.1
# A tail's length is the mean excess of its last rows. Of the new rows past its end, 2% go this many further.
_TAIL_ROWS, _TAIL_LENGTHS = 10, 4.0
# What a line may lose by levelling off at one end, as a share of the noise's variance.
_LOSS_AT_AN_END = 2e-4
# A knot is rounded to a unit at least this many times smaller than the gap to its neighbour.
_UNITS_IN_A_GAP = 2.5


def winsorised(column: Distribution) -> Distribution:
    """With each outlier counted as the nearest value that is not one."""
    values, below = column.values, np.cumsum(column.counts)
    outer = max(_OUTER_SHARE * below[-1], min(1.0, below[-1] / 10))
    low, high = int(np.searchsorted(below, outer, "right")), int(np.searchsorted(below, below[-1] - outer))
    if low >= high:
        return column
    start = low - _count_before_gap(-values[low::-1], -values[high]) + 1
    stop = high + _count_before_gap(values[high:], values[low])
    counts = column.counts[start:stop].astype(float)
    counts[0] += column.counts[:start].sum()
    counts[-1] += column.counts[stop:].sum()
    return Distribution(values[start:stop], counts)


def _count_before_gap(rising: Array, far_end: float) -> int:
    """How many of a tail's values come before its first wide gap."""
    is_wide = np.diff(rising) > _OUTLIER_GAP * (rising[:-1] - far_end)
    return int(is_wide.argmax()) + 1 if is_wide.any() else len(rising)


def expected_range(column: Distribution, rise: float) -> tuple[float, float]:
    """The range in which new rows of the same kind will fall, taking each tail as exponential.

    It is for a line that rises over the values by so many standard deviations of the noise.
    """
    low = -_tail_end(-column.values, column.counts, rise)
    high = _tail_end(column.values[::-1], column.counts[::-1], rise)
    digits, (least, greatest) = 2 - floor(log10(high - low)), column.values[[0, -1]].tolist()
    return min(round(low, digits), least), max(round(high, digits), greatest)


def _tail_end(falling: Array, weights: Array, rise: float) -> float:
    count = min(int(np.searchsorted(np.cumsum(weights), _TAIL_ROWS)) + 1, len(falling))
    excess = np.average(falling[:count], weights=weights[:count]) - falling[count - 1]
    # The mean squared error of levelling off at the last row. It falls e-fold with each length further.
    loss = 2 * (rise * (excess / (falling[0] - falling[-1]))) ** 2 / weights.sum()
    return float(falling[0] + max(_TAIL_LENGTHS, log(1 + loss / _LOSS_AT_AN_END)) * excess)


def knots_of(column: Distribution, count: int) -> tuple[float, ...]:
    """About `count` of the values, evenly through the rows, where a heap of equal rows takes one knot."""
    values, chosen = column.values, np.arange(len(column.values))
    if len(values) > _SPARE_KNOTS * count:
        capped = np.minimum(column.counts, column.counts.sum() / count)
        ranks = (1 - _BY_VALUE) * _scaled(np.cumsum(capped) - capped / 2) + _BY_VALUE * _scaled(values)
        # Rounded, so that a tie falls the same way however the weights were added up.
        chosen = np.unique(np.searchsorted(ranks[:-1].round(12), np.linspace(0, 1, count).round(12)))
    return _rounded(values[chosen], column.counts[chosen] < LEAST_ROWS)


def _scaled(rising: Array) -> Array:
    return np.asarray((rising - rising[0]) / (rising[-1] - rising[0]))


def _rounded(knots: Array, is_rare: Array) -> tuple[float, ...]:
    """Rare values lose the digits that their neighbours do not need, and the ends move only outward."""
    points = knots.tolist()
    if len(points) > 1:
        gaps = np.diff(knots)
        room = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)).tolist()
        for at in np.flatnonzero(is_rare).tolist():
            digits = -floor(log10(room[at]) - log10(_UNITS_IN_A_GAP))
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
