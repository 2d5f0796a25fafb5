"""An interaction: each value of one term times each value of the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product as combinations
from math import prod

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block, DenseBlock
from oddsmith.terms.assembly import Entries, as_block, crossed, crossed_values
from oddsmith.terms.cells import Cells
from oddsmith.terms.expression import Expression, product, total
from oddsmith.terms.term import Category, Coefficient, Namer, Term, require

MOST_PLACES = 1_000_000


@dataclass(frozen=True)
class Product(Term):
    """As in R, the first part varies fastest along its places."""

    parts: tuple[Term, ...]

    @property
    def is_sparse(self) -> bool:  # type: ignore[override]
        return any(part.is_sparse for part in self.parts)

    @property
    def width(self) -> int:
        return prod(part.width for part in self.parts)

    @property
    def inputs(self) -> Sequence[int]:
        return sorted({column for part in self.parts for column in part.inputs})

    def check(self) -> None:
        for part in self.parts:
            part.check()
        require(len(self.parts) > 1 and self.width <= MOST_PLACES, "an interaction is invalid")

    def variables(self, name: Namer) -> tuple[str, ...]:
        return tuple(variable for part in self.parts for variable in part.variables(name))

    def categories(self) -> Iterator[Category]:
        return (category for part in self.parts for category in part.categories())

    def takes_missing(self, column: int) -> bool:
        return all(part.takes_missing(column) for part in self.parts if column in part.inputs)

    def estimated(self) -> Array:
        parts = [Entries(part.width, part.estimated()[None]) for part in self.parts]
        return np.asarray(_crossed(parts).places[0])

    def standardizable(self) -> Array:
        return np.full(self.width, any(part.standardizable().any() for part in self.parts))

    def coefficients(self, name: Namer) -> list[Coefficient]:
        columns, last_first = tuple(self.inputs), [part.coefficients(name) for part in self.parts[::-1]]
        names = (":".join(each.name for each in chosen[::-1]) for chosen in combinations(*last_first))
        return [Coefficient(each, "basis", columns) for each in names]

    def values(self, cells: Cells) -> Block | Entries:
        parts = [part.values(cells) for part in self.parts]
        if self.is_sparse:
            return _crossed([_as_entries(part) for part in parts])
        return DenseBlock(reduce(crossed_values, (as_block(part).dense() for part in parts[::-1])))

    def derivative(self, cells: Cells, column: int) -> tuple[Array, Array]:
        values = [_as_entries(part.values(cells)) for part in self.parts]
        total_rates = np.zeros((cells.n_rows, self.width))
        for at, part in enumerate(self.parts):
            if column in part.inputs:
                places, rates = part.derivative(cells, column)
                moving = Entries(part.width, np.broadcast_to(places, rates.shape), rates)
                total_rates += as_block(_crossed([*values[:at], moving, *values[at + 1 :]])).dense()
        return np.arange(self.width), total_rates

    def expression(self, coef: Array) -> Expression:
        # The widest part takes the coefficients whole, so that the others repeat it as seldom as can be.
        order = sorted(range(len(self.parts)), key=lambda at: self.parts[at].width)
        table = coef.reshape([part.width for part in self.parts], order="F").transpose(order)
        return _nested([self.parts[at] for at in order], table)


def _nested(parts: Sequence[Term], table: Array) -> Expression:
    first, *rest = parts
    if not rest:
        return first.expression(table)
    units = np.eye(first.width)
    return total(
        product([first.expression(units[at]), _nested(rest, row)])
        for at, row in enumerate(table)
        if row.any()
    )


def _as_entries(part: Block | Entries) -> Entries:
    if isinstance(part, Entries):
        return part
    return Entries(
        part.n_terms, np.broadcast_to(np.arange(part.n_terms), (part.n_rows, part.n_terms)), part.dense()
    )


def _crossed(parts: Sequence[Entries]) -> Entries:
    return reduce(crossed, parts[::-1])
