"""A score as a formula in the columns, which an exporter walks without knowing any kind of term."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.levels import level_names
from oddsmith.terms.cells import Cells
from oddsmith.terms.tagged import Tagged

FUNCTIONS: dict[str, Callable[..., Array]] = {
    "add": lambda *parts: reduce(np.add, parts),
    "multiply": lambda *parts: reduce(np.multiply, parts),
    "divide": np.divide,
    "power": np.power,
    "min": np.minimum,
    "max": np.maximum,
    "floor": np.floor,
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
}


class Expression(Tagged, ABC):
    @abstractmethod
    def evaluate(self, cells: Cells) -> Array:
        """Its value on each row, or one value for all. This is what an exported model must reproduce."""


@dataclass(frozen=True)
class Constant(Expression):
    value: float

    def evaluate(self, cells: Cells) -> Array:
        return np.asarray(self.value, float)


@dataclass(frozen=True)
class Cell(Expression):
    """A number column. A date is in days since 1970, and a missing cell makes the result missing."""

    column: int

    def evaluate(self, cells: Cells) -> Array:
        return cells.numbers(self.column)


@dataclass(frozen=True)
class Call(Expression):
    function: str
    """One of `FUNCTIONS`."""
    arguments: tuple[Expression, ...]

    def __post_init__(self) -> None:
        arity = getattr(FUNCTIONS.get(self.function), "nin", len(self.arguments) or 1)
        if self.function not in FUNCTIONS or len(self.arguments) != arity:
            raise ValueError("an expression calls an unknown function")

    def evaluate(self, cells: Cells) -> Array:
        return FUNCTIONS[self.function](*(argument.evaluate(cells) for argument in self.arguments))


@dataclass(frozen=True)
class IfMissing(Expression):
    """Chooses by whether the cell of a number column is missing."""

    column: int
    then: Expression
    otherwise: Expression

    def evaluate(self, cells: Cells) -> Array:
        if not cells.count_missing(self.column):
            return self.otherwise.evaluate(cells)
        is_missing = np.isnan(cells.numbers(self.column))
        return np.where(is_missing, self.then.evaluate(cells), self.otherwise.evaluate(cells))


@dataclass(frozen=True)
class ByLevel(Expression):
    """Chooses by the level of a category. The level None is that of a missing cell."""

    column: int
    levels: tuple[str | None, ...]
    values: tuple[Expression, ...]
    otherwise: Expression

    def __post_init__(self) -> None:
        if len(self.values) != len(self.levels):
            raise ValueError("an expression lacks a value")

    def evaluate(self, cells: Cells) -> Array:
        coded, known = cells.coded(self.column), {level: at for at, level in enumerate(self.levels)}
        choices = coded.recoded(
            [known.get(level, len(known)) for level in level_names(coded.values)], np.intp
        )
        return _chosen(choices, (*self.values, self.otherwise), cells)


@dataclass(frozen=True)
class ByInterval(Expression):
    """The value before the first of the rising `edges` that exceeds the argument; past them all, the last."""

    argument: Expression
    edges: tuple[float, ...]
    values: tuple[Expression, ...]

    def __post_init__(self) -> None:
        if len(self.values) != len(self.edges) + 1:
            raise ValueError("an expression lacks a value")

    def evaluate(self, cells: Cells) -> Array:
        return _chosen(
            np.searchsorted(self.edges, self.argument.evaluate(cells), "right"), self.values, cells
        )


def _chosen(choices: Array, values: tuple[Expression, ...], cells: Cells) -> Array:
    chosen = np.empty(cells.n_rows)
    for choice in np.flatnonzero(np.bincount(np.ravel(choices))):
        np.copyto(chosen, values[choice].evaluate(cells), where=choices == choice)
    return chosen


def total(parts: Iterable[Expression]) -> Expression:
    return _combined("add", tuple(parts), Constant(0.0))


def product(parts: Iterable[Expression]) -> Expression:
    return _combined("multiply", tuple(parts), Constant(1.0))


def _combined(function: str, parts: tuple[Expression, ...], of_none: Expression) -> Expression:
    return Call(function, parts) if len(parts) > 1 else parts[0] if parts else of_none
