"""The ways in which an additive model cuts one column into slots: at knots, into bins, or by level.

Every axis ends with a slot for the rest: a missing number, or a level that is rare or new.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from oddsmith.arrays import Array
from oddsmith.terms.assembly import Entries
from oddsmith.terms.cells import Cells
from oddsmith.terms.expression import (
    ByInterval,
    ByLevel,
    Call,
    Cell,
    Constant,
    Expression,
    IfMissing,
    product,
    total,
)
from oddsmith.terms.factor import level_codes
from oddsmith.terms.guesses import average_effect, pooled_effect
from oddsmith.terms.tagged import Tagged
from oddsmith.terms.term import level_label, require

Cycle = Literal["season", "weekday", "time of day"]

PERIODS: dict[Cycle, float] = {"season": 365.2425, "weekday": 7.0, "time of day": 1.0}
"""In days."""
# 1970 began on a Thursday, and a week begins on Monday.
_DAYS_AT_EPOCH: dict[Cycle, float] = {"season": 0.0, "weekday": 3.0, "time of day": 0.0}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Axis(Tagged, ABC):
    column: int

    interpolates = False
    """Whether a row lies between two slots, rather than in one."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many slots it has, the last included."""

    @abstractmethod
    def positions(self, cells: Cells) -> Array:
        """Each row's slot. A fraction lies that far toward the next, and NaN marks an infinite cell."""

    @abstractmethod
    def labels(self, name: str) -> list[str]:
        """One for each slot, given the column's name."""

    @abstractmethod
    def expression(self, values: Sequence[Expression]) -> Expression:
        """The function that has these values at the slots."""

    @abstractmethod
    def check(self) -> None: ...

    def rates(self, cells: Cells) -> Array:
        """The derivative of each row's position in the column's value."""
        return np.zeros(cells.n_rows)

    def entries(self, positions: Array) -> Entries:
        """The slots that each row touches, and its share in each."""
        is_bad = np.isnan(positions)
        slots = (np.where(is_bad, 0, positions) if is_bad.any() else positions).astype(np.intp)
        if not self.interpolates:
            return Entries(self.size, slots[:, None], positions[:, None] * 0 + 1 if is_bad.any() else None)
        np.minimum(slots, self.size - 2, out=slots)
        fractions = positions - slots
        return Entries(self.size, np.array([slots, slots + 1]).T, np.array([1 - fractions, fractions]).T)


@dataclass(frozen=True)
class NumberAxis(Axis, ABC):
    column: int
    points: tuple[float, ...]
    """Rising."""
    had_missing: bool = False
    """Whether training had missing cells. If not, they get the average effect."""
    cycle: Cycle | None = None
    """For a date: the axis runs over the days since the year, the week or the day began."""

    @abstractmethod
    def _located(self, values: Array) -> Array: ...

    @abstractmethod
    def _pieces(self, argument: Expression, values: Sequence[Expression]) -> Sequence[Expression]:
        """The function before the first point, between each two, and from the last."""

    @abstractmethod
    def _labels(self, name: str) -> list[str]: ...

    def check(self) -> None:
        is_rising = all(low < high for low, high in pairwise(self.points))
        require(is_rising and np.isfinite(self.points).all() and self.size > 1, "an axis is invalid")

    def _values(self, cells: Cells) -> Array:
        values = cells.numbers(self.column)
        if self.cycle is None:
            return values
        days, period = values + _DAYS_AT_EPOCH[self.cycle], PERIODS[self.cycle]
        return np.asarray(days - period * np.floor(days / period))

    def _argument(self) -> Expression:
        if self.cycle is None:
            return Cell(self.column)
        days, period = total([Cell(self.column), Constant(_DAYS_AT_EPOCH[self.cycle])]), PERIODS[self.cycle]
        cycles = Call("floor", (Call("divide", (days, Constant(period))),))
        return total([days, product([Constant(-period), cycles])])

    def positions(self, cells: Cells) -> Array:
        values = self._values(cells)
        positions = self._located(values)
        if np.isfinite(values).all():
            return positions
        is_missing = np.isnan(cells.numbers(self.column))
        if is_missing.any() and cells.missing == "error":
            raise cells.missing_cell(self.column, int(is_missing.argmax()))
        if is_missing.any() and not self.had_missing and self.cycle is None:
            cells.note_once(average_effect(cells.name(self.column), {None: int(is_missing.sum())}))
        return np.where(np.isfinite(values), positions, np.where(is_missing, self.size - 1, np.nan))

    def labels(self, name: str) -> list[str]:
        name = name if self.cycle is None else f"{name} ({self.cycle})"
        return [*self._labels(name), level_label(name, None)]

    def expression(self, values: Sequence[Expression]) -> Expression:
        argument = self._argument()
        pieces = tuple(self._pieces(argument, values[:-1]))
        present = ByInterval(argument, self.points, pieces) if self.points else pieces[0]
        return IfMissing(self.column, values[-1], present)


@dataclass(frozen=True)
class Knots(NumberAxis):
    """A slot at each point. A function runs straight between them, and stays level beyond the ends."""

    interpolates = True

    @property
    def size(self) -> int:
        return len(self.points) + 1

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        return np.array(self.points), np.arange(len(self.points), dtype=float)

    def _located(self, values: Array) -> Array:
        return np.asarray(np.interp(values, *self._table))

    def rates(self, cells: Cells) -> Array:
        by_piece = np.pad(1 / np.diff(self.points), 1)
        return by_piece[np.searchsorted(self.points, self._values(cells), "right")]

    def _labels(self, name: str) -> list[str]:
        return [f"{name} at {point:.15g}" for point in self.points]

    def _pieces(self, argument: Expression, values: Sequence[Expression]) -> Sequence[Expression]:
        ends = zip(pairwise(self.points), pairwise(values), strict=True)
        return [values[0], *(_line(argument, *points, *pair) for points, pair in ends), values[-1]]


def _line(argument: Expression, low: float, high: float, left: Expression, right: Expression) -> Expression:
    past = total([argument, Constant(-low)])
    if isinstance(left, Constant) and isinstance(right, Constant):
        return total([left, product([Constant((right.value - left.value) / (high - low)), past])])
    rising, falling = (product([Constant(sign / (high - low)), past]) for sign in (1, -1))
    return total([product([total([Constant(1.0), falling]), left]), product([rising, right])])


@dataclass(frozen=True)
class Bins(NumberAxis):
    """A slot below the first point, and one from each point up to the next."""

    @property
    def size(self) -> int:
        return len(self.points) + 2

    def _located(self, values: Array) -> Array:
        return np.searchsorted(self.points, values, "right").astype(float)

    def _labels(self, name: str) -> list[str]:
        if self.cycle == "weekday":
            return [level_label(name, day) for day in _WEEKDAYS]
        cuts = [f"{point:.15g}" for point in self.points]
        between = [f"{low} <= {name} < {high}" for low, high in pairwise(cuts)]
        return [f"{name} < {cuts[0]}", *between, f"{name} >= {cuts[-1]}"] if cuts else [f"{name} is given"]

    def _pieces(self, argument: Expression, values: Sequence[Expression]) -> Sequence[Expression]:
        return values


@dataclass(frozen=True)
class Levels(Axis):
    """A `Category` whose other levels share the last slot, and whose names are not kept."""

    column: int
    levels: tuple[str | None, ...]
    shares: tuple[float, ...]
    pooled_share: float = 0.0
    """The training weight of the other levels. Without any, they get the average effect."""

    has_baseline = False

    @property
    def pools(self) -> dict[str, str]:
        return {}

    @property
    def size(self) -> int:
        return len(self.levels) + 1

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def check(self) -> None:
        require(len(self._codes) == len(self.levels) == len(self.shares), "a category is invalid")

    def positions(self, cells: Cells) -> Array:
        coded = cells.coded(self.column)
        note = pooled_effect if self.pooled_share else average_effect
        return coded.recoded(
            level_codes(coded, self._codes, len(self.levels), self.column, cells, note), np.float64
        )

    def labels(self, name: str) -> list[str]:
        return [*(level_label(name, level) for level in self.levels), f"{name} is another level"]

    def expression(self, values: Sequence[Expression]) -> Expression:
        return ByLevel(self.column, self.levels, tuple(values[:-1]), values[-1]) if self.levels else values[0]
