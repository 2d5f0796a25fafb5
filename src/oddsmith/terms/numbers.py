"""Number columns as they are, and their products up to some degree."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement, groupby
from typing import Self

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block, DenseBlock, DeviceBlock, PolynomialBlock
from oddsmith.blocks.polynomial import monomial_count
from oddsmith.errors import InputError
from oddsmith.terms.cells import Cells
from oddsmith.terms.expression import Cell, Constant, Expression, IfMissing, product, total
from oddsmith.terms.guesses import average_effect
from oddsmith.terms.term import Coefficient, Contribution, Namer, Term, level_label, require

LARGEST_DEGREE = 1000


@dataclass(frozen=True)
class Numbers(Term):
    """One term holds them all, so that a matrix of any width is read in place.

    Its places are the indicators of missing cells, then the columns, then their products by degree.
    """

    columns: Sequence[int]
    degree: int = 1
    imputed: tuple[int, ...] = ()
    """The columns that had missing cells, and so have an indicator."""
    means: dict[int, tuple[float, ...]] = field(default_factory=dict)
    """The training means of each column's powers, from 1 to `degree`. Empty where no cell may be missing."""

    @classmethod
    def learn(cls, columns: Sequence[int], degree: int, sums: Mapping[int, Array], indicators: bool) -> Self:
        """From the `power_sums` of the columns whose cells may be missing."""
        means = {column: tuple((found[2:] / (found[1] or 1.0)).tolist()) for column, found in sums.items()}
        imputed = tuple(column for column in sorted(sums) if indicators and sums[column][0])
        return cls(columns, degree, imputed, means)

    @property
    def width(self) -> int:
        return len(self.imputed) + monomial_count(len(self.columns), self.degree)

    @property
    def inputs(self) -> Sequence[int]:
        return self.columns

    @cached_property
    def _monomials(self) -> list[tuple[int, ...]]:
        degrees = range(1, self.degree + 1)
        return [each for degree in degrees for each in combinations_with_replacement(self.columns, degree)]

    @cached_property
    def _holding(self) -> dict[int, list[int]]:
        """The monomials that hold each column."""
        holding: dict[int, list[int]] = {column: [] for column in self.columns}
        for at, factors in enumerate(self._monomials):
            for column in set(factors):
                holding[column].append(at)
        return holding

    def check(self) -> None:
        require(self.columns and 1 <= self.degree <= LARGEST_DEGREE, "its degree is invalid")
        require(list(self.columns) == sorted(set(self.columns)), "its columns are out of order")
        require(set(self.imputed) <= self.means.keys() <= set(self.columns), "a mean is absent")
        require(all(len(means) == self.degree for means in self.means.values()), "a mean is absent")

    def plain_means(self) -> dict[int, float]:
        return {column: means[0] for column, means in self.means.items() if self.degree == 1}

    def takes_missing(self, column: int) -> bool:
        return column in self.means

    def standardizable(self) -> Array:
        return np.arange(self.width) >= len(self.imputed)

    def coefficients(self, name: Namer) -> list[Coefficient]:
        found = [
            Coefficient(level_label(name(column), None), "missing", (column,)) for column in self.imputed
        ]
        for factors in self._monomials:
            parts = (name(column) + f"^{power}" * (power > 1) for column, power in _powers(factors))
            found.append(Coefficient("*".join(parts), "number", factors))
        return found

    def values(self, cells: Cells) -> Block:
        matrix = cells.inputs.matrix
        if matrix is not None and not self.imputed and len(self.columns) == matrix.n_terms:
            if isinstance(matrix, DeviceBlock):
                return DeviceBlock(matrix.source, self.degree)
            if not isinstance(matrix, DenseBlock):
                if self.degree > 1:
                    raise InputError("Polynomial terms need a table or a NumPy array, not a sparse matrix.")
                return matrix
            if not (self.means and _has_gaps(matrix.source)):
                return matrix if self.degree == 1 else PolynomialBlock(matrix.source, self.degree)
        source = np.zeros((len(self.imputed) + len(self.columns), cells.n_rows))
        indicators, guessed = dict(zip(self.imputed, source, strict=False)), False
        for values, column in zip(source[len(indicators) :], self.columns, strict=True):
            values[:] = cells.numbers(column)
            if column in self.means and (absent := np.isnan(values)).any():
                values[absent] = self.means[column][0]
                if column in indicators:
                    indicators[column][:] = absent
                else:
                    guessed = True
                    cells.notes.append(average_effect(cells.name(column), {None: int(absent.sum())}))
        if self.degree == 1:
            return DenseBlock(source.T)
        if not guessed:
            return PolynomialBlock(source.T, self.degree, len(indicators))
        monomials = [self._monomial(factors).evaluate(cells) for factors in self._monomials]
        return DenseBlock(np.array([*indicators.values(), *monomials]).T)

    def _monomial(self, factors: Sequence[int]) -> Expression:
        return product(self._power(column, power) for column, power in _powers(factors))

    def _power(self, column: int, power: int) -> Expression:
        plain = product([Cell(column)] * power)
        if column not in self.means:
            return plain
        # With no indicator to make up for it, the average effect takes the mean of x², not its mean squared.
        means = self.means[column]
        return IfMissing(
            column, Constant(means[0] ** power if column in self.imputed else means[power - 1]), plain
        )

    def _basis(self, place: int) -> tuple[tuple[int, ...], Expression]:
        """The columns behind a place, and its value."""
        if place < len(self.imputed):
            return (self.imputed[place],), IfMissing(self.imputed[place], Constant(1.0), Constant(0.0))
        factors = self._monomials[place - len(self.imputed)]
        return tuple(dict.fromkeys(factors)), self._monomial(factors)

    def expression(self, coef: Array) -> Expression:
        used = np.flatnonzero(coef).tolist()
        return total(product([Constant(float(coef[place])), self._basis(place)[1]]) for place in used)

    def derivative(self, cells: Cells, column: int) -> tuple[Array, Array]:
        holding = self._holding[column]
        rates = np.empty((len(holding), cells.n_rows))
        for rate, at in zip(rates, holding, strict=True):
            lowered = list(self._monomials[at])
            lowered.remove(column)
            rate[:] = (lowered.count(column) + 1) * self._monomial(lowered).evaluate(cells)
        return len(self.imputed) + np.array(holding), rates.T

    def contributions(self, cells: Cells, coef: Array, of: Collection[int] | None) -> Iterator[Contribution]:
        first, places = len(self.imputed), set(range(self.width if of is None else 0))
        for column in of or ():
            places.update(first + at for at in self._holding.get(column, ()))
            places.update(at for at, imputed in enumerate(self.imputed) if imputed == column)
        for place in sorted(places):
            columns, basis = self._basis(place)
            yield columns, np.outer(basis.evaluate(cells), coef[place])


def _powers(factors: Sequence[int]) -> Iterator[tuple[int, int]]:
    return ((column, len(list(run))) for column, run in groupby(factors))


def _has_gaps(values: Array) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.isnan(values.sum()))


def power_sums(column: Array, weights: Array | None, degree: int) -> Array:
    """The count of missing cells, then Σ weight · x^k from k = 0 to `degree`."""
    values, absent = column.astype(np.float64, copy=False), 0
    with np.errstate(all="ignore"):  # an infinite cell is reported later, with its place
        if np.isnan(values.sum()):
            present = ~np.isnan(values)
            absent = int(np.count_nonzero(~present if weights is None else ~present & (weights > 0)))
            values, weights = values[present], None if weights is None else weights[present]
        powers = (values if power == 1 else values**power for power in range(1, degree + 1))
        sums = [power.sum() if weights is None else power @ weights for power in powers]
    return np.array([absent, len(values) if weights is None else weights.sum(), *sums])
