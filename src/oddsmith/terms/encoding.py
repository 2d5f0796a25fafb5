"""A model's terms together: the one place that knows where each coefficient lies in a block.

A block holds its places in the order that is quickest to compute, and users see coefficients in the order
of their columns. Other packages move between the two only through the methods here.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block, DenseBlock
from oddsmith.columns.inputs import Inputs
from oddsmith.errors import InputError
from oddsmith.notes import Note
from oddsmith.partitions.threads import in_parallel
from oddsmith.terms.assembly import assembled
from oddsmith.terms.cells import Cells, MissingPolicy, column_name
from oddsmith.terms.expression import Expression
from oddsmith.terms.guesses import merged
from oddsmith.terms.numbers import Numbers
from oddsmith.terms.shape import Shape
from oddsmith.terms.term import Category, Coefficient, Term, require


class Subject(NamedTuple):
    name: str
    places: list[int]
    above: list[int]
    """The places of the interactions that it is marginal to."""


_ROWS_AT_ONCE = 32_768


@dataclass(frozen=True)
class Encoding:
    n_columns: int
    names: tuple[str, ...] | None
    terms: tuple[Term, ...]
    missing: MissingPolicy = "error"
    by_column: bool = True
    """Whether coefficients are listed by column, with products last. Otherwise they follow `terms`."""
    offsets: tuple[Term, ...] = ()
    """Terms of one place each, which are added to the score as they are."""

    @classmethod
    def of_numbers(cls, n_columns: int, names: tuple[str, ...] | None = None, degree: int = 1) -> "Encoding":
        return cls(n_columns, names, (Numbers(range(n_columns), degree),))

    def name(self, column: int) -> str:
        return column_name(self.names, column)

    @cached_property
    def categories(self) -> dict[int, Category]:
        """The columns that are read as levels."""
        return {
            each.column: each for term in (*self.offsets, *reversed(self.terms)) for each in term.categories()
        }

    @property
    def numbers(self) -> list[int]:
        """The other columns."""
        return [column for column in range(self.n_columns) if column not in self.categories]

    @cached_property
    def shapes(self) -> list[Shape]:
        """The terms of an additive model; none for a linear one."""
        return [term for term in self.terms if isinstance(term, Shape)]

    def takes_missing(self, column: int) -> bool:
        """Whether a missing cell of this number column can be scored."""
        return all(term.takes_missing(column) for term in self.terms if column in term.inputs)

    def check(self, n_coefficients: int) -> None:
        """Raise a ValueError unless it is sound. Sizes come first, so that a damaged one builds nothing."""
        for term in (*self.terms, *self.offsets):
            term.check()
            require(all(0 <= column < self.n_columns for column in term.inputs), "a column is out of range")
        most_columns = len(self.names) if self.names else sum(len(term.inputs) for term in self.terms)
        require(0 <= self.n_columns <= most_columns, "its column count is invalid")
        require(all(term.width == 1 for term in self.offsets), "an offset is invalid")
        require(self.names is None or len(set(self.names)) == len(self.names) == self.n_columns, "bad names")
        is_bounded = all(term.is_sparse or term.width <= n_coefficients + 1 for term in self.terms)
        require(
            is_bounded and len(self.places) == n_coefficients, "its terms do not follow from its encoding"
        )

    # ------------------------------------------------------------------------------------------ layout

    @cached_property
    def _laid_out(self) -> list[tuple[Term, slice]]:
        """Each term with its places, in the order of a block."""
        terms = sorted(self.terms, key=lambda term: (term.is_sparse, term.adds_to_one))
        ends = accumulate(term.width for term in terms)
        return [(term, slice(end - term.width, end)) for term, end in zip(terms, ends, strict=True)]

    @cached_property
    def _is_in_order(self) -> bool:
        """Whether the places are the coefficients as users see them, as for any plain matrix."""
        return len(self.terms) < 2 and all(
            isinstance(term, Numbers) and not term.imputed for term in self.terms
        )

    @property
    def is_plain(self) -> bool:
        """Whether each column is a number with just one coefficient, so that a block is X itself."""
        if self.offsets or not (self.terms and self._is_in_order):
            return False
        return self.width == self.n_columns == len(self.terms[0].inputs)

    @cached_property
    def width(self) -> int:
        """How many places a block has."""
        return sum(term.width for term in self.terms)

    def span_of(self, term: Term) -> slice:
        return next(span for each, span in self._laid_out if each is term)

    @cached_property
    def _coefficients(self) -> list[Coefficient]:
        return [each for term, _ in self._laid_out for each in term.coefficients(self.name)]

    def at(self, place: int) -> Coefficient:
        return self._coefficients[place]

    @cached_property
    def places(self) -> Array:
        """The place of each coefficient that users see."""
        if self._is_in_order:
            return np.arange(self.width)
        starts = {id(term): span.start for term, span in self._laid_out}
        found = [(term, term.estimated()) for term in self.terms]
        places = np.concatenate([starts[id(term)] + estimated for term, estimated in found])
        if not self.by_column:
            return places
        ranks = np.concatenate([self._ranks(term)[estimated] for term, estimated in found])
        return places[np.argsort(ranks, kind="stable")]

    def _ranks(self, term: Term) -> Array:
        """Each column's own coefficients come in its turn, with a missing cell's after the number's."""
        last = 2 * self.n_columns
        if not isinstance(term, Numbers):
            return np.full(term.width, 2 * term.inputs[0] if len(term.inputs) == 1 else last)
        ranks = [*(2 * column + 1 for column in term.imputed), *(2 * column for column in term.columns)]
        return np.pad(ranks, (0, term.width - len(ranks)), constant_values=last)

    @property
    def coefficients(self) -> list[Coefficient]:
        """In the order that users see."""
        return [self._coefficients[place] for place in self.places.tolist()]

    def in_block_order(self, by_coefficient: Array) -> Array:
        """From a row for each of `coefficients` to a row for each place, with zeros where there is none."""
        if self._is_in_order:
            return by_coefficient
        placed = np.zeros((self.width, *by_coefficient.shape[1:]), by_coefficient.dtype)
        placed[self.places] = by_coefficient
        return placed

    def in_user_order(self, by_place: Array) -> Array:
        return by_place if self._is_in_order else by_place[self.places]

    def partners(self, columns: Collection[int]) -> set[int]:
        """The columns on which the effect of these depends, with themselves."""
        groups = [*(each.columns for each in self._coefficients), *(term.inputs for term in self.offsets)]
        return {column for group in groups if any(at in columns for at in group) for column in group}

    def involving(self, columns: Collection[int]) -> tuple["Encoding", Array]:
        """With only the terms that read any of these columns, and where its places lie in this one."""

        def reads(term: Term) -> bool:
            return any(column in term.inputs for column in columns)

        part = replace(
            self, terms=tuple(filter(reads, self.terms)), offsets=tuple(filter(reads, self.offsets))
        )
        spans = [range(span.start, span.stop) for term, span in self._laid_out if reads(term)]
        return part, np.array([place for span in spans for place in span], np.intp)

    def subjects(self) -> list[Subject]:
        """What can be tested as a whole: each column, or else each term of a formula."""
        if self.by_column:
            members: list[list[int]] = [[] for _ in range(self.n_columns)]
            for place, each in enumerate(self._coefficients):
                for column in set(each.columns):
                    members[column].append(place)
            return [Subject(self.name(column), places, []) for column, places in enumerate(members)]
        spans = {id(term): range(span.start, span.stop) for term, span in self._laid_out}
        found = [(term.variables(self.name), spans[id(term)]) for term in self.terms]
        return [
            Subject(":".join(own), [*span], [at for other, rest in found if {*own} < {*other} for at in rest])
            for own, span in found
        ]

    # ------------------------------------------------------------------------------- what a fit needs

    def estimated(self) -> Array:
        """A mask of the places that have a coefficient."""
        return self.in_block_order(np.ones(self.width if self._is_in_order else len(self.places), bool))

    def standardizable(self) -> Array:
        return np.concatenate([np.zeros(0, bool), *(term.standardizable() for term, _ in self._laid_out)])

    @property
    def adding_to_one(self) -> tuple[slice, ...]:
        """Runs of places that add up to 1 in every row. They end the block."""
        return tuple(span for term, span in self._laid_out if term.adds_to_one)

    @property
    def penalty_blocks(self) -> list[tuple[slice, Array]]:
        """The places of each term that has a quadratic penalty of its own, and its matrix."""
        return [(span, matrix) for term, span in self._laid_out if (matrix := term.penalty()) is not None]

    # ------------------------------------------------------------------------------------- some rows

    def cells(self, inputs: Inputs, notes: list[Note] | None = None) -> Cells:
        if inputs.n_columns != self.n_columns:
            raise InputError(
                f"X has {inputs.n_columns} features, but the model is expecting {self.n_columns}."
            )
        if not (self._is_in_order or inputs.matrix is None or isinstance(inputs.matrix, DenseBlock)):
            raise InputError("Curves, categories and imputation need a table or a NumPy array.")
        return Cells(inputs, self.names, self.missing, [] if notes is None else notes)

    def block(self, inputs: Inputs, notes: list[Note] | None = None) -> Block:
        """The rows' values. What had to be guessed is added to `notes`.

        Numbers are not checked here: a bad one spoils the first sum over them, and `refuse_bad_cells`
        then finds it.
        """
        cells = self.cells(inputs, notes)
        parts: tuple[list[Any], list[Any]] = [], []
        for term, _ in self._laid_out:
            parts[term.is_sparse].append(term.values(cells))
        return assembled(*parts) if self.terms else DenseBlock(np.zeros((inputs.n_rows, 0)))

    def with_offsets(
        self, inputs: Inputs, given: Array | None, notes: list[Note] | None = None
    ) -> Array | None:
        """The rows' own offsets, if any, plus those that follow from their columns."""
        for term in self.offsets:
            added = term.values(self.cells(inputs, notes)).times_once(np.ones((1, 1)))
            given = added if given is None else given + added
        return given

    def offset_derivative(self, inputs: Inputs, column: int) -> Array | float:
        moving = [term for term in self.offsets if column in term.inputs]
        return sum((term.derivative(self.cells(inputs), column)[1] for term in moving), 0.0)

    def _weighted(self, by_place: Array) -> Iterator[tuple[Term, Array]]:
        """Each term and each offset, with its coefficients."""
        yield from ((term, by_place[span]) for term, span in self._laid_out)
        yield from ((term, np.ones((1, *by_place.shape[1:]))) for term in self.offsets)

    def looked_up(self, inputs: Inputs, by_place: Array, notes: list[Note]) -> Array:
        """`block` times some coefficients, term by term. Curves make a block far larger than the rows."""
        scores = np.zeros((inputs.n_rows, by_place.shape[1]))

        def fill(start: int) -> list[Note]:
            cells = self.cells(inputs.rows(start, min(start + _ROWS_AT_ONCE, inputs.n_rows)))
            for term, span in self._laid_out:
                scores[start : start + cells.n_rows] += term.values(cells).times_once(by_place[span])
            return cells.notes

        starts = range(0, inputs.n_rows, _ROWS_AT_ONCE)
        notes += merged(chain.from_iterable(in_parallel(fill, starts))) if starts[1:] else fill(0)
        return scores

    def derivatives(self, inputs: Inputs, column: int) -> Iterator[tuple[Array, Array]]:
        """Term by term, the places whose values move with this number column, and their rates on each row."""
        cells = self.cells(inputs)
        for term, span in self._laid_out:
            if column in term.inputs:
                places, rates = term.derivative(cells, column)
                yield span.start + places, rates

    def contributions(
        self, inputs: Inputs, coef: Array, of: Collection[int] | None = None, notes: list[Note] | None = None
    ) -> dict[tuple[int, ...], Array]:
        """What each column, or set of columns, adds to the (rows, scores) of a model's `coef`.

        With `of`, only the contributions that involve those columns are worked out.
        """
        cells, by_place = self.cells(inputs, notes), self.in_block_order(coef.T)
        found: dict[tuple[int, ...], Array] = {}
        for term, own in self._weighted(by_place):
            for columns, added in term.contributions(cells, own, of):
                found[columns] = found[columns] + added if columns in found else added
        return dict(sorted(found.items(), key=lambda entry: (len(entry[0]), entry[0])))

    def tabled_contributions(self, coef: Array) -> Iterator[tuple[int, Array, Array]]:
        """Each category that only one term reads, its (levels, scores) contributions, and their shares."""
        weighted = list(self._weighted(self.in_block_order(coef.T)))
        readers = Counter(column for term, _ in weighted for column in term.inputs)
        for term, own in weighted:
            if (shares := term.place_shares()) is not None and readers[term.inputs[0]] == 1:
                yield term.inputs[0], own, np.array(shares)

    def expressions(self, coef: Array) -> list[Expression]:
        """What each term adds to one score, given that score's row of a model's `coef`."""
        return [term.expression(own) for term, own in self._weighted(self.in_block_order(coef))]
