"""Categories that are computed from numbers: a condition's two values, and the bands of R's `cut`."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from oddsmith.arrays import Array
from oddsmith.terms.calculus import ONE, ZERO, difference, scaled
from oddsmith.terms.distribution import Distribution
from oddsmith.terms.expression import ByInterval, Expression
from oddsmith.terms.formula.syntax import Node

MOST_BANDS = 100

Indicators = dict[str, Expression]
"""By level, with the baseline first."""


def truths(condition: Expression) -> Indicators:
    return {"False": difference(ONE, condition), "True": condition}


def equal_breaks(count: int, found: Distribution) -> list[float]:
    """For so many bands of equal width. As in R, the ends lie a thousandth of the range beyond the values."""
    low, high = found.values[[0, -1]]
    breaks = np.linspace(low, high, count + 1)
    breaks[[0, -1]] += (high - low) * np.array([-0.001, 0.001])
    return list(breaks.tolist())


def bands(
    node: Node, variable: Expression, breaks: Sequence[float], found: Distribution, right: bool, lowest: bool
) -> Indicators:
    """Each band is closed on the `right`, or else on the left. With `lowest`, so are both ends of the range.

    A later value beyond the breaks falls in the nearest band.
    """
    if not 3 <= len(breaks) <= MOST_BANDS + 1 or not (np.diff(breaks) > 0).all():
        raise node.error(f"Give 3 to {MOST_BANDS + 1} rising breaks, as in cut(age, c(0, 40, 65, Inf)).")
    opening, closing = "(]" if right else "[)"
    names = [f"{opening}{low:g},{high:g}{closing}" for low, high in pairwise(breaks)]
    if len(set(names)) < len(names):  # breaks that differ only past six digits, as timestamps do
        names = [f"{opening}{low!r},{high!r}{closing}" for low, high in pairwise(breaks)]
    places = np.searchsorted(breaks, found.values, "left" if right else "right") - 1
    if lowest:
        places = np.where(np.isin(found.values, breaks), places.clip(0, len(names) - 1), places)
    _require_full_bands(node, names, found.values, places)
    edges, order = list(breaks[1:-1]), names
    if right:  # an expression's intervals are closed on the left, so these are mirrored
        variable, edges, order = scaled(-1, variable), [-edge for edge in reversed(edges)], names[::-1]
    return {
        name: ByInterval(variable, tuple(edges), tuple(ONE if each == name else ZERO for each in order))
        for name in names
    }


def _require_full_bands(node: Node, names: list[str], values: Array, places: Array) -> None:
    """Each value must lie in a band, and each band must hold a value."""
    outside = values[(places < 0) | (places >= len(names))]
    if len(outside):
        raise node.error(
            f"The value {outside[0]:g} lies in no band. Widen the breaks, which may be -Inf and Inf."
        )
    empty = np.setdiff1d(np.arange(len(names)), places)
    if len(empty):
        raise node.error(f"No value lies in the band {names[empty[0]]}. Leave out one of its breaks.")
