"""Where a number's knots go."""

from math import floor, log10

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.levels import LEAST_ROWS
from oddsmith.terms.distribution import Distribution

# A column with this many times more values than knots still gets a knot at each.
_SPARE_KNOTS = 1.5
# So much of the spacing follows the values, not the rows, so that a long tail is not one straight piece.
_BY_VALUE = 0.1
# A knot is rounded to a unit at least this many times smaller than the gap to its neighbour.
_UNITS_IN_A_GAP = 2.5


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
