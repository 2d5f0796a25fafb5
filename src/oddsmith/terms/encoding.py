"""What was learnt about the columns, and the terms that follow from it.

A block holds its terms in the order that is quickest to compute: missing-cell indicators, numbers
and their monomials, then levels. Users see them in the order of their columns. `order` maps between.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, Literal, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.polynomial import monomial_count

MissingPolicy = Literal["error", "impute", "drop"]

LARGEST_DEGREE = 1000


@dataclass(frozen=True)
class Category:
    levels: tuple[str | None, ...]
    """Sorted. None, which comes last, is the level of missing cells."""
    shares: tuple[float, ...]
    """Each level's share of the training weight."""
    has_baseline: bool = False
    """Whether the first level has no term of its own."""

    @cached_property
    def codes(self) -> dict[str | None, int]:
        return dict(zip(self.levels, range(len(self.levels)), strict=True))


class Term(NamedTuple):
    name: str
    kind: Literal["number", "missing", "level"]
    columns: tuple[int, ...]
    """The input columns behind it; one for each factor of a monomial."""
    level: str | None = None


@dataclass(frozen=True)
class Encoding:
    n_columns: int
    names: tuple[str, ...] | None = None
    degree: int = 1
    missing: MissingPolicy = "error"
    categories: dict[int, Category] = field(default_factory=dict)
    imputed: tuple[int, ...] = ()
    """The number columns that had missing cells, and so have an indicator term."""
    means: dict[int, tuple[float, ...]] = field(default_factory=dict)
    """The training means of each number column's powers, from 1 to `degree`. Empty under "error"."""

    def name(self, column: int) -> str:
        return f"x{column + 1}" if self.names is None else self.names[column]

    @property
    def is_plain(self) -> bool:
        """Whether the terms are just the columns."""
        return self.degree == 1 and not self.categories and not self.imputed

    @cached_property
    def numbers(self) -> list[int]:
        return [column for column in range(self.n_columns) if column not in self.categories]

    @cached_property
    def number_terms(self) -> slice:
        """Where the numbers and their monomials lie in a block."""
        count = monomial_count(self.n_columns - len(self.categories), self.degree)
        return slice(len(self.imputed), len(self.imputed) + count)

    @cached_property
    def level_terms(self) -> dict[int, slice]:
        """Where each category's levels lie in a block."""
        spans, start = {}, self.number_terms.stop
        for column, category in sorted(self.categories.items()):
            spans[column] = slice(start, start := start + len(category.levels))
        return spans

    @cached_property
    def block_width(self) -> int:
        return int(self.number_terms.stop) + sum(
            len(category.levels) for category in self.categories.values()
        )

    @cached_property
    def block_terms(self) -> list[Term]:
        """Every term of a block, baseline levels included."""
        terms = [Term(f"{self.name(column)} is missing", "missing", (column,)) for column in self.imputed]
        for degree in range(1, self.degree + 1):
            for factors in combinations_with_replacement(self.numbers, degree):
                powers = [(self.name(column), factors.count(column)) for column in dict.fromkeys(factors)]
                name = "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers)
                terms.append(Term(name, "number", factors))
        for column, category in sorted(self.categories.items()):
            for level in category.levels:
                name = f"{self.name(column)} is missing" if level is None else f"{self.name(column)}={level}"
                terms.append(Term(name, "level", (column,), level))
        return terms

    @cached_property
    def order(self) -> Array:
        """The place in a block of each term that users see."""
        if self.is_plain:
            return np.arange(self.n_columns)
        numbers = self.number_terms.start
        places: dict[int, list[Any]] = {column: [[numbers + at]] for at, column in enumerate(self.numbers)}
        for at, column in enumerate(self.imputed):
            places[column].append([at])
        for column, span in self.level_terms.items():
            places[column] = [np.arange(span.start + self.categories[column].has_baseline, span.stop)]
        monomials = np.arange(numbers + len(self.numbers), self.number_terms.stop)
        return np.concatenate([*(part for column in sorted(places) for part in places[column]), monomials])

    @property
    def terms(self) -> list[Term]:
        return [self.block_terms[place] for place in self.order]

    def in_block_order(self, coefficients: Array) -> Array:
        """From a row for each of `terms` to a row for each of `block_terms`."""
        if self.is_plain:
            return coefficients
        placed = np.zeros((self.block_width, *coefficients.shape[1:]), coefficients.dtype)
        placed[self.order] = coefficients
        return placed
