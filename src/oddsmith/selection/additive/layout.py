"""The axes of each column: a fine one for its own term, and a coarse one for pairs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.selection.additive.knots import knots_of
from oddsmith.terms.axes import PERIODS, Axis, Bins, Cycle, Knots, Levels
from oddsmith.terms.distribution import Distribution

_CYCLE_KNOTS = 25
# The first and last dates of one whole year fall a little short of it.
_LEAST_SHARE_OF_A_YEAR = 0.98
_MOST_PAIRED_LEVELS = 32


class ColumnAxes(NamedTuple):
    fine: Axis
    coarse: Axis


class Resolution(NamedTuple):
    """How many knots an axis gets."""

    fine: int
    coarse: int

    @classmethod
    def of(cls, cases: float) -> "Resolution":
        """Generous, since the prior, not the knots, limits how much a curve bends."""
        return cls(round(np.clip(cases**0.5, 24, 96)), round(np.clip(0.75 * cases ** (1 / 3), 12, 24)))


def level_axes(axis: Levels) -> ColumnAxes:
    """A pair tells apart only the commonest levels."""
    shares = np.array(axis.shares)
    kept = np.sort(np.argsort(-shares, kind="stable")[:_MOST_PAIRED_LEVELS]).tolist()
    pooled = axis.pooled_share + float(np.delete(shares, kept).sum())
    levels = tuple(axis.levels[at] for at in kept)
    return ColumnAxes(
        axis, replace(axis, levels=levels, shares=tuple(shares[kept].tolist()), pooled_share=pooled)
    )


def number_axes(column: int, values: Distribution, had_missing: bool, knots: Resolution) -> ColumnAxes:
    if not len(values.values):
        return ColumnAxes(*[Knots(column, (0.0,), had_missing)] * 2)
    return ColumnAxes(*(Knots(column, knots_of(values, count), had_missing) for count in knots))


def cycle_axes(days: Array, own: ColumnAxes) -> Iterator[ColumnAxes]:
    """The cycles that a date column goes all the way round."""
    trend = own.fine
    assert isinstance(trend, Knots)
    span, has_times = trend.points[-1] - trend.points[0], bool(np.any(days % 1 > 0))

    def around(cycle: Cycle, count: int) -> Knots:
        return Knots(trend.column, tuple(np.linspace(0, PERIODS[cycle], count).tolist()), cycle=cycle)

    if span > _LEAST_SHARE_OF_A_YEAR * PERIODS["season"]:
        yield ColumnAxes(around("season", 2 * _CYCLE_KNOTS - 1), around("season", _CYCLE_KNOTS // 2 + 1))
    if span > 2 * PERIODS["weekday"]:
        weekdays = Bins(trend.column, tuple(map(float, range(1, 7))), cycle="weekday")
        yield ColumnAxes(weekdays, weekdays)
    if span > 2 and has_times:
        yield ColumnAxes(around("time of day", _CYCLE_KNOTS), around("time of day", _CYCLE_KNOTS // 2 + 1))
