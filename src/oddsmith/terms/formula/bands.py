"""Categories that are computed from numbers: a condition's two values, and the bands of R's `cut`."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from oddsmith.terms.calculus import ONE, ZERO, difference, scaled
from oddsmith.terms.distribution import Distribution
from oddsmith.terms.expression import ByInterval, Expression
from oddsmith.terms.formula.syntax import Node

MOST_BANDS = 100

Indicators = dict[str, Expression]
"""By level, with the baseline first."""


def truths(condition: Expression) -> Indicators:
    return {"False": difference(ONE, condition), "True": condition}


def bands(
    node: Node, variable: Expression, breaks: Sequence[float], found: Distribution, right: bool, lowest: bool
) -> Indicators:
    """Each band is closed on the `right`, or else on the left. With `lowest`, so are both ends of the range.

    A later value beyond the breaks falls in the nearest band.
    """
    if not 3 <= len(breaks) <= MOST_BANDS + 1 or not (np.diff(breaks) > 0).all():
        raise node.error(f"Give 3 to {MOST_BANDS + 1} rising breaks, as in cut(age, c(0, 40, 65, Inf)).")
    count = len(breaks) - 1
    places = np.searchsorted(breaks, found.values, "left" if right else "right") - 1
    if lowest:
        places = np.where(np.isin(found.values, breaks), places.clip(0, count - 1), places)
    for value in found.values[(places < 0) | (places >= count)][:1]:
        raise node.error(f"The value {value:g} lies in no band. Widen the breaks, which may be -Inf and Inf.")
    opening, closing = "(]" if right else "[)"
    names = [f"{opening}{low:g},{high:g}{closing}" for low, high in pairwise(breaks)]
    for empty in np.setdiff1d(np.arange(count), places)[:1]:
        raise node.error(f"No value lies in the band {names[empty]}. Leave out one of its breaks.")
    # An expression's intervals are closed on the left, so those closed on the right are mirrored.
    edges = tuple(-edge for edge in breaks[-2:0:-1]) if right else tuple(breaks[1:-1])
    argument, order = (scaled(-1, variable), range(count)[::-1]) if right else (variable, range(count))
    return {
        name: ByInterval(argument, edges, tuple(ONE if each == band else ZERO for each in order))
        for band, name in enumerate(names)
    }
