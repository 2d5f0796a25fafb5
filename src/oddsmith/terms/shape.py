"""A term of an additive model: a table of scores over one column's slots, or over the grid of two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress, product
from math import prod

import numpy as np

from oddsmith.arrays import Array
from oddsmith.terms.assembly import Entries, as_block, crossed
from oddsmith.terms.axes import Axis, Bins, Knots, Levels
from oddsmith.terms.cells import Cells
from oddsmith.terms.expression import Constant, Expression
from oddsmith.terms.term import Coefficient, Namer, Term, require


@dataclass(frozen=True)
class Shape(Term):
    """Each coefficient is the score at one slot or cell, measured from the average training row."""

    axes: tuple[Axis, ...]
    standard_errors: tuple[tuple[float, ...], ...] = ()
    """For each score, of each coefficient, with the other terms held as they are. A pair has none."""
    is_straight: bool = False
    """Whether it is a number's curve that did not bend."""
    seen_range: tuple[float, ...] = ()
    """Of a curve: the knots at the ends of its training values. Any beyond them are for new rows."""

    is_sparse = True

    @property
    def width(self) -> int:
        return prod(axis.size for axis in self.axes)

    @property
    def inputs(self) -> Sequence[int]:
        return tuple(sorted({axis.column for axis in self.axes}))

    def merged(self, coef: Array) -> tuple["Shape", Array]:
        """Without the cuts between bins that have the same coefficients; and the coefficients left."""
        first, *others = self.axes
        if others or not isinstance(first, Bins):
            return self, coef
        is_cut = np.abs(np.diff(coef[:-1], axis=0)).max(axis=1, initial=0) > 1e-14 * np.abs(coef).max()
        axis = replace(first, points=tuple(compress(first.points, is_cut)))
        return self._with_slots(axis, [True, *is_cut, True], coef)

    def as_seen(self, coef: Array) -> tuple["Shape", Array]:
        """Without the knots past its training values; and the coefficients left."""
        first = self.axes[0]
        if not (self.seen_range and isinstance(first, Knots)):
            return self, coef
        low, high = self.seen_range
        is_seen = [low <= point <= high for point in first.points]
        axis = replace(first, points=tuple(compress(first.points, is_seen)))
        return self._with_slots(axis, [*is_seen, True], coef)

    def _with_slots(self, axis: Axis, kept: list[bool], coef: Array) -> tuple["Shape", Array]:
        errors = tuple(tuple(compress(each, kept)) for each in self.standard_errors)
        return replace(self, axes=(axis,), standard_errors=errors), coef[kept]

    def check(self) -> None:
        require(len(self.axes) in (1, 2), "a term has too many axes, or none")
        for axis in self.axes:
            axis.check()
        require(all(len(each) == self.width for each in self.standard_errors), "a band is invalid")
        first = self.axes[0]
        knots = first.points if isinstance(first, Knots) and len(self.axes) == 1 else ()
        ends = tuple(point for point in knots if point in self.seen_range)
        require(ends == self.seen_range and len(ends) in (0, 2), "a curve's range is invalid")

    def categories(self) -> Iterator[Levels]:
        return (axis for axis in self.axes if isinstance(axis, Levels))

    def place_shares(self) -> Sequence[float] | None:
        first, *others = self.axes
        return (*first.shares, first.pooled_share) if isinstance(first, Levels) and not others else None

    def takes_missing(self, column: int) -> bool:
        return True

    def coefficients(self, name: Namer) -> list[Coefficient]:
        columns = tuple(self.inputs)
        labels = [" & ".join(cell) for cell in product(*(a.labels(name(a.column)) for a in self.axes))]
        first, *others = self.axes
        levels = first.levels if isinstance(first, Levels) and not others else ()
        return [
            *(Coefficient(labels[at], "level", columns, level) for at, level in enumerate(levels)),
            *(Coefficient(label, "basis", columns) for label in labels[len(levels) :]),
        ]

    def _entries(self, cells: Cells) -> list[Entries]:
        # Each column has a term of its own, which alone speaks of its cells.
        cells = cells if len(self.axes) == 1 else replace(cells, notes=[])
        return [axis.entries(axis.positions(cells)) for axis in self.axes]

    def values(self, cells: Cells) -> Entries:
        return reduce(crossed, self._entries(cells))

    def derivative(self, cells: Cells, column: int) -> tuple[Array, Array]:
        entries, rates = self._entries(cells), np.zeros((cells.n_rows, self.width))
        for at, axis in enumerate(self.axes):
            if axis.column == column and axis.interpolates:
                moving = entries[at]._replace(values=np.outer(axis.rates(cells), [-1.0, 1.0]))
                rates += as_block(reduce(crossed, [*entries[:at], moving, *entries[at + 1 :]])).dense()
        return np.arange(self.width), rates

    def expression(self, coef: Array) -> Expression:
        table = coef.reshape([axis.size for axis in self.axes])
        # A line between two knots repeats the expressions at both, so knots go innermost.
        if self.axes[0].interpolates:
            return _expression(self.axes[::-1], table.T)
        return _expression(self.axes, table)


def _expression(axes: Sequence[Axis], table: Array) -> Expression:
    if not axes:
        return Constant(float(table))
    return axes[0].expression([_expression(axes[1:], part) for part in table])
