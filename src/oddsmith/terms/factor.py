"""A category, with a place for each level."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block, DenseBlock, SparseBlock
from oddsmith.columns.coded import Coded
from oddsmith.columns.levels import level_names, position_of, sorted_levels
from oddsmith.terms.assembly import SMALL_CELLS, Entries, as_block
from oddsmith.terms.cells import Cells
from oddsmith.terms.census import Census
from oddsmith.terms.expression import ByLevel, Constant, Expression
from oddsmith.terms.guesses import Guess, average_effect
from oddsmith.terms.term import Category, Coefficient, Namer, Term, level_label, require


@dataclass(frozen=True)
class Factor(Term):
    """Its fields are those of a `Category`. A level that training did not have gets the average effect."""

    column: int
    levels: tuple[str | None, ...]
    shares: tuple[float, ...]
    has_baseline: bool = False
    pools: dict[str, str] = field(default_factory=dict, hash=False)

    is_sparse = adds_to_one = True

    @classmethod
    def learn(cls, column: int, census: Census, levels: Sequence[str | None], has_baseline: bool) -> Self:
        """From the weight of each level, in the order of `levels`."""
        totals = census.levels[column]
        shares = np.fromiter(map(totals.get, levels), float, len(levels)) / sum(totals.values())
        return cls(column, tuple(levels), tuple(shares.tolist()), has_baseline, census.pools.get(column, {}))

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def inputs(self) -> Sequence[int]:
        return (self.column,)

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        codes = dict(zip(self.levels, range(self.width), strict=True))
        return codes | {level: codes[pool] for level, pool in self.pools.items()}

    def check(self) -> None:
        require(set(self.pools.values()) <= set(self.levels), "a pool of levels is invalid")
        count = len(self._codes) - len(self.pools)
        require(count == len(self.levels) == len(self.shares) > 0, "a category is invalid")
        require(all(0 <= share <= 1 for share in self.shares), "a level's share is invalid")

    def categories(self) -> Iterator[Category]:
        yield self

    def place_shares(self) -> Sequence[float]:
        return self.shares

    def estimated(self) -> Array:
        return np.arange(self.has_baseline, self.width)

    def coefficients(self, name: Namer) -> list[Coefficient]:
        own, columns = name(self.column), (self.column,)
        return [Coefficient(level_label(own, level), "level", columns, level) for level in self.levels]

    def expression(self, coef: Array) -> Expression:
        average = Constant(float(coef @ self.shares))
        pools = set(self.pools.values())  # which are no cell's value
        levels = tuple(level for level in self._codes if level not in pools)
        values = tuple(Constant(float(coef[self._codes[level]])) for level in levels)
        return ByLevel(self.column, levels, values, average)

    def values(self, cells: Cells) -> Block | Entries:
        coded = cells.coded(self.column)
        codes = level_codes(coded, self._codes, self.width, self.column, cells, average_effect)
        places = coded.recoded(codes, np.uint16 if self.width < 2**16 else np.uint32)[:, None]
        if self.width not in codes or places.max(initial=0) < self.width:
            return Entries(self.width, places)
        return self._with_average_level(Entries(self.width + 1, places))

    def _with_average_level(self, entries: Entries) -> Block:
        """The place past the last level becomes all the levels, in their training shares."""
        block = as_block(entries)
        assert isinstance(block, SparseBlock)
        if block.n_rows * block.n_terms <= SMALL_CELLS:
            values = block.dense()
            return DenseBlock(values[:, :-1] + values[:, -1:] * self.shares)
        from scipy.sparse import csr_array

        matrix = block.to_scipy()
        return SparseBlock.from_scipy(matrix[:, :-1] + matrix[:, -1:] @ csr_array(np.array([self.shares])))


def level_codes(
    coded: Coded, known: Mapping[str | None, int], width: int, column: int, cells: Cells, unseen_note: Guess
) -> list[int]:
    """The code of each of the column's values. One that is not known gets `width`, past the last."""
    levels = level_names(coded.values)
    codes = [known.get(level, width) for level in levels]
    if width not in codes:
        return codes
    name, counts = cells.name(column), np.bincount(coded.codes, minlength=len(levels))
    unknown = [at for at, code in enumerate(codes) if code == width and counts[at]]
    unseen: dict[str | None, int] = {}
    for at in unknown:
        level, rows = levels[at], int(counts[at])
        if level is None and cells.missing == "error":
            raise cells.missing_cell(column, int(coded.missing().argmax()))
        unseen[level] = unseen.get(level, 0) + rows
    if unseen:
        cells.note_once(unseen_note(name, unseen, list(known)))
    return codes


def levels_in_order(name: str, found: Sequence[str], declared: Sequence[str], reference: Any) -> list[str]:
    """As declared, or else sorted; but a `reference` level comes first."""
    present = set(found)
    levels = [level for level in dict.fromkeys(declared) if level in present]
    levels += sorted_levels(present.difference(levels))
    if reference is None:
        return levels
    first = levels[position_of(reference, levels, "The reference", f"level of {name!r}")]
    return [first, *(level for level in levels if level != first)]
