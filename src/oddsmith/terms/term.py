"""What every kind of term answers, so that fitting, plots, statistics and export never ask which it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.terms.assembly import Entries
from oddsmith.terms.cells import Cells
from oddsmith.terms.expression import Expression
from oddsmith.terms.tagged import Tagged

Namer = Callable[[int], str]
"""Gives a column's name."""
Contribution = tuple[tuple[int, ...], Array]
"""Some columns, each once and in order, and what they add to each score of each row."""


class Coefficient(NamedTuple):
    """What one coefficient multiplies."""

    name: str
    kind: Literal["number", "missing", "level", "basis"]
    """A product of columns, a missing cell, a level, or a function that means little apart from its term."""
    columns: tuple[int, ...]
    """The input columns behind it; one for each factor of a monomial."""
    level: str | None = None

    @property
    def is_for_missing_cells(self) -> bool:
        return self.kind == "missing" or (self.kind == "level" and self.level is None)


class Category(Protocol):
    """A column that a term reads as levels."""

    @property
    def column(self) -> int: ...

    @property
    def levels(self) -> tuple[str | None, ...]:
        """The baseline comes first. None, which comes last, is the level of missing cells."""

    @property
    def shares(self) -> tuple[float, ...]:
        """Each level's share of the training weight."""

    @property
    def has_baseline(self) -> bool:
        """Whether the first level has no coefficient of its own."""

    @property
    def pools(self) -> dict[str, str]:
        """For each rare level that is known by name, the one of `levels` that stands for it."""


class Term(Tagged, ABC):
    """A frozen dataclass of plain values, which is all that the model file needs to store it.

    It fills `width` places of a block, and the arrays below run over those.
    """

    is_sparse = False
    """Whether a row fills few of its places. Such terms follow the dense ones in a block."""
    adds_to_one = False
    """Whether every row's values add up to 1, as the intercept's does."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    @abstractmethod
    def inputs(self) -> Sequence[int]:
        """The columns that it reads, in order."""

    @abstractmethod
    def coefficients(self, name: Namer) -> list[Coefficient]: ...

    @abstractmethod
    def values(self, cells: Cells) -> Block | Entries:
        """Its part of the rows' block. A cell that it cannot use may give NaN, which is explained later."""

    @abstractmethod
    def expression(self, coef: Array) -> Expression:
        """What it adds to one score, given that score's coefficients."""

    @abstractmethod
    def check(self) -> None:
        """Raise a ValueError unless its fields agree. It was read from a file, so build nothing large."""

    def variables(self, name: Namer) -> tuple[str, ...]:
        """What it multiplies together, by name. A term is marginal to any that has these and more."""
        return tuple(map(name, self.inputs))

    def categories(self) -> Iterator[Category]:
        return iter(())

    def place_shares(self) -> Sequence[float] | None:
        """The training weight in each place, where it knows them and each row fills just one."""
        return None

    def plain_means(self) -> dict[int, float]:
        """The training mean of each column that it takes as it is, where it keeps one for missing cells."""
        return {}

    def takes_missing(self, column: int) -> bool:
        """Whether it has a value for a missing cell of this number column."""
        return False

    def estimated(self) -> Array:
        """The places that have a coefficient. The others, such as a baseline level's, stay at zero."""
        return np.arange(self.width)

    def standardizable(self) -> Array:
        """A mask of the places that are in a column's units, which `standardize` takes out of the penalty."""
        return np.zeros(self.width, bool)

    def penalty(self) -> Array | None:
        """P, where λ w'Pw / 2 is added to the usual penalty on its coefficients."""
        return None

    def derivative(self, cells: Cells, column: int) -> tuple[Array, Array]:
        """The places whose values move with this number column, and their rates, as (rows, places)."""
        return np.zeros(0, np.intp), np.zeros((cells.n_rows, 0))

    def contributions(self, cells: Cells, coef: Array, of: Collection[int] | None) -> Iterator[Contribution]:
        """For (width, scores) coefficients. With `of`, only the contributions that involve those columns."""
        if of is None or any(column in of for column in self.inputs):
            yield tuple(self.inputs), self.values(cells).times_once(coef)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def level_label(column: str, level: str | None) -> str:
    return f"{column} is missing" if level is None else f"{column}={level}"
