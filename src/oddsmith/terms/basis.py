"""Functions of number columns: a transform, or the basis of a spline or a polynomial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block, DenseBlock
from oddsmith.columns.coded import Coded
from oddsmith.errors import InputError
from oddsmith.terms.calculus import columns_in, derivative_of, scaled
from oddsmith.terms.cells import Cells
from oddsmith.terms.expression import Expression, total
from oddsmith.terms.guesses import average_effect
from oddsmith.terms.term import Category, Coefficient, Namer, Term, level_label, require


@dataclass(frozen=True)
class Basis(Term):
    label: str
    functions: tuple[Expression, ...]
    role: Literal["number", "missing", "basis"] = "basis"
    """The kind of its coefficients."""
    filled: tuple[int, ...] = ()
    """The columns whose missing cells the functions fill in."""
    guessed: tuple[int, ...] = ()
    """Those of them that had none in training."""
    factors: tuple[Term, ...] = ()
    """For each category that the functions look at, the term that it would have by itself."""
    mixing: tuple[tuple[float, ...], ...] = ()
    """Where its places hold combinations of the functions: each function's share in each place."""
    levels: tuple[str, ...] = ()
    """Where each function marks a level that is computed, its name."""

    @property
    def width(self) -> int:
        return len(self.functions)

    @cached_property
    def _inputs(self) -> list[int]:
        return sorted(set().union(*map(columns_in, self.functions)))

    @property
    def inputs(self) -> Sequence[int]:
        return self._inputs

    def check(self) -> None:
        require(len(self.levels) in (0, self.width), "a basis is invalid")
        require(
            not self.mixing or {len(self.mixing), *map(len, self.mixing)} == {self.width},
            "a basis is invalid",
        )
        for factor in self.factors:
            factor.check()
            require(set(factor.inputs) <= set(self.inputs), "a column is out of range")
        require(self.inputs and {*self.filled, *self.guessed} <= set(self.inputs), "a term reads no column")

    def categories(self) -> Iterator[Category]:
        return (category for factor in self.factors for category in factor.categories())

    def variables(self, name: Namer) -> tuple[str, ...]:
        return (self.label,)

    def takes_missing(self, column: int) -> bool:
        return column in self.filled

    def standardizable(self) -> Array:
        return np.full(self.width, self.role != "missing")

    def coefficients(self, name: Namer) -> list[Coefficient]:
        names = [f"{self.label}{at + 1}" for at in range(self.width)] if self.width > 1 else [self.label]
        names = [level_label(self.label, level) for level in self.levels] or names
        return [Coefficient(each, self.role, tuple(self.inputs)) for each in names]

    def values(self, cells: Cells) -> Block:
        values = evaluated(self.functions, cells)
        for factor in self.factors:
            factor.values(cells)  # which refuses a missing cell, and notes a new level
        if cells.missing == "error":  # a comparison would hide the gap
            numbers = set(self.inputs).difference(each.column for each in self.categories())
            for column in filter(cells.count_missing, numbers):
                raise cells.missing_cell(column, int(np.isnan(cells.numbers(column)).argmax()))
        for column in filter(cells.count_missing, self.guessed):
            cells.note_once(average_effect(cells.name(column), {None: cells.count_missing(column)}))
        if not np.isfinite(values).all():
            raise no_value(self.label, self.inputs, cells, int(np.isfinite(values).all(axis=1).argmin()))
        return DenseBlock(self._mixed(values))

    def _mixed(self, values: Array) -> Array:
        return np.asarray((np.transpose(self.mixing) @ values.T).T) if self.mixing else values

    def derivative(self, cells: Cells, column: int) -> tuple[Array, Array]:
        rates = evaluated([derivative_of(each, column) for each in self.functions], cells)
        return np.arange(self.width), self._mixed(rates)

    def expression(self, coef: Array) -> Expression:
        coef = self.mixing @ coef if self.mixing else coef
        return total(
            scaled(weight, each) for weight, each in zip(coef, self.functions, strict=True) if weight
        )


def evaluated(functions: Sequence[Expression], cells: Cells) -> Array:
    """(rows, functions). It may be a view of the user's own column, and must not be changed."""
    with np.errstate(all="ignore"):
        columns = [function.evaluate(cells) for function in functions]
    if len(columns) == 1 and columns[0].ndim:
        return columns[0][:, None]
    values = np.empty((len(columns), cells.n_rows))
    for row, column in zip(values, columns, strict=True):
        row[:] = column
    return values.T


def no_value(label: str, columns: Sequence[int], cells: Cells, row: int) -> InputError:
    numbers = (column for column in columns if not isinstance(cells.inputs.as_columns()[column], Coded))
    found = {column: cells.numbers(column)[row] for column in numbers}
    where = " and ".join(f"{cells.name(column)!r} is {cell:g}" for column, cell in found.items())
    return InputError(
        f"{label} has no finite value in {cells.inputs.place(row)}, where {where}. "
        "Change the formula, or leave the row out."
    )
