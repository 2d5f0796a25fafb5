"""Round marks along an axis: a column's values in its own units, and odds ratios."""

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from oddsmith.arrays import Array
from oddsmith.explanation.traces import Stretch
from oddsmith.explanation.units import Units, round_step
from oddsmith.plots.canvas import AS_TYPED
from oddsmith.terms.axes import PERIODS

_ROUND_RATIOS = np.array([1.01, 1.02, 1.03, 1.05, 1.1, 1.2, 1.3, 1.5, 2, 3, 5, *(10.0 ** np.arange(1, 300))])
# A tick may lie this share of the range beyond its ends.
_NEARLY = 0.03
# exp() of more than about this overflows.
_LARGEST_LOG = 690


def round_ticks(low: float, high: float, most: int, whole: bool = False) -> Array:
    """As many as possible, up to `most`. One alone gives no scale, so the ends of a finer set serve then."""
    margin, finer = _NEARLY * (high - low), np.zeros(0)
    for bins in range(2 * most + 1, 0, -1):
        ticks = np.asarray(MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high))
        ticks = ticks[(ticks >= low - margin) & (ticks <= high + margin)]
        if len(ticks) <= most:
            return finer[[0, -1]] if len(ticks) < 2 <= len(finer) else ticks
        finer = ticks
    return finer[[0, -1]]


def ratio_ticks(low: float, high: float, most: int) -> Array:
    """The logarithms of the powers of the least round ratio that gives few enough."""
    steps = np.log(_ROUND_RATIOS)
    step = steps[np.argmax(np.floor(high / steps) - np.ceil(low / steps) < most)]
    ticks = np.clip(
        step * np.arange(np.ceil(low / step), np.floor(high / step) + 1), -_LARGEST_LOG, _LARGEST_LOG
    )
    digits = 3 if step < np.log(1.1) else 2
    return np.log([float(f"{ratio:.{digits}g}") for ratio in np.exp(ticks)])


def value_ticks(axis: Axis, units: Units, low: float, high: float) -> None:
    if units.are_dates(low, high):  # Matplotlib too counts days since 1970
        locator = dates.AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        return
    if units.cycle is not None:
        ticks = PERIODS[units.cycle] * np.arange(4) / 4
    else:
        is_whole = units.column.kind == "boolean" or not (low % 1 or high % 1 or units.factor > 1)
        ticks = round_ticks(low, high, 5, is_whole and high > low)
    axis.set_ticks(ticks, [*map(units.value, ticks)], **AS_TYPED)


def stretched_ticks(axis: Axis, units: Units, stretch: Stretch, high: float) -> None:
    places = np.linspace(0, stretch.places(np.array(high)), 5)
    # Rounding the distance to its own first digit keeps values that lie far from zero apart.
    values = stretch.values(places)
    steps = np.array([round_step((value - stretch.low) / 3) for value in values])
    ticks = np.unique([stretch.low, *(np.floor(values / steps) * steps)[1:]])
    axis.set_ticks(stretch.places(ticks), [*map(units.value, ticks)], **AS_TYPED)
