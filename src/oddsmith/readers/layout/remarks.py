"""Remarks below a table or between its rows, such as its source, a count of its rows or a heading.

A remark fills few cells, and the first of them is unlike the cells of its column.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from oddsmith.columns.cells import Flags
from oddsmith.readers.batch import RawRows
from oddsmith.readers.layout.rows import Row, first_cells, holds_values, is_absent, is_value
from oddsmith.readers.options import Request

MOST_FOOTER_LINES = 60
_MOST_CELLS = 2  # a label and a value, as in Records,120
_FEWEST_COLUMNS = 3  # for each cell of a remark: with fewer, it may be a row with gaps
_ROWS_PER_HEADING = 3
_FEWEST_CELLS_FOR_A_PATTERN = 10
_PUNCTUATION = re.compile(r"^[#*©†`=(\[]|:(\s|$)")


@dataclass
class _ColumnSample:
    """The first cells of a column, and any levels that training saw in it."""

    cells: list[str]
    levels: Collection[str] = ()

    def has(self, text: str) -> bool:
        return text in self.cells or text in self.levels or (is_value(text) and self.holds_values)

    @cached_property
    def holds_values(self) -> bool:
        return holds_values(self.cells)

    @cached_property
    def _shapes(self) -> set[str]:
        return set(map(_shape, self.cells))

    def is_wordier(self, text: str) -> bool:
        return len(text.split()) > max((len(cell.split()) for cell in self.cells), default=0) + 1

    def is_unlike(self, text: str, may_be_cut_short: bool = False) -> bool:
        """Whether it is a word among values, or lacks the few shapes that the column's text has."""
        if self.holds_values or not self.cells:
            return True
        if not self._repeats(len(self._shapes)):
            return False
        if may_be_cut_short:
            return not any(shape.startswith(_shape(text)) for shape in self._shapes)
        return _shape(text) not in self._shapes

    @cached_property
    def holds_levels(self) -> bool:
        return self._repeats(len(set(self.cells)))

    @property
    def holds_names(self) -> bool:
        return not self.holds_values and 2 * len(set(self.cells)) > len(self.cells)

    def _repeats(self, distinct: int) -> bool:
        return len(self.cells) >= max(2 * distinct, _FEWEST_CELLS_FOR_A_PATTERN)


class RemarkFinder:
    """Knows what the rows of a table look like from the first of them, its `body`."""

    def __init__(self, names: list[str], body: list[Row], request: Request) -> None:
        self._names, self._width, self._body = names, len(names), body
        self._types = request.types or {}

    def footer(self, tail: list[Row]) -> list[Row]:
        """The end of `tail`, which is a file's last rows that are not empty, from its first remark on."""
        start = len(tail)
        for at in reversed(range(len(tail))):
            if self._width == 1 or self._is_ordinary(tail[at]) or not self._has_sample:
                break
            is_set_off = at > 0 and _are_apart(tail[at - 1], tail[at]) and not self._is_double_spaced
            if self._is_remark(tail[at], is_set_off):
                start = at
            elif is_value(opening(tail[at])):
                break
        return tail[start:]

    def headings(self, batch: RawRows) -> Flags:
        """Remarks of one cell, anywhere among the rows."""
        found = np.zeros(batch.span.height, bool)
        alone = self._rows_of_one_cell(batch)
        if not 0 < _ROWS_PER_HEADING * alone.sum() <= len(alone):
            return found
        for at, name in enumerate(self._names):
            if (own := alone & ~batch.is_empty(name)).any():
                cells = batch.text(name)
                texts = cells.filter(own & ~cells.is_in(cells.filter(~alone).implode()).to_numpy()).unique()
                remarks = [text for text in texts if self._is_heading(at, text.strip())]
                found |= own & cells.is_in(remarks).to_numpy()
        return found

    def _rows_of_one_cell(self, batch: RawRows) -> Flags:
        filled = np.zeros(batch.span.height, np.int32)
        for name in self._names if self._width >= _FEWEST_COLUMNS else ():
            filled += ~batch.is_empty(name)
            if filled.min() > 1:
                break
        return np.asarray(filled == 1)

    def _is_heading(self, at: int, text: str) -> bool:
        if not self._has_sample or self._columns[at].holds_names:
            return False  # a name may stand alone, in a row of which nothing else is known
        cells = [text if place == at else "" for place in range(self._width)]
        return self._is_remark(Row(cells, 0, 0), is_set_off=False)

    def _is_ordinary(self, row: Row) -> bool:
        """Whether it is a full row, with values if the table's rows have them."""
        return row.is_full(self._width) and (
            not row.is_words or any(first.is_words for first in self._body[:1])
        )

    def _is_remark(self, row: Row, is_set_off: bool) -> bool:
        text = opening(row)
        at, is_ragged = row.cells.index(text), len(row.cells) != self._width
        column = self._columns[at] if at < self._width else _ColumnSample([])
        if is_absent(text) or column.has(text):
            return False
        if _PUNCTUATION.search(text) and not any(map(_PUNCTUATION.search, column.cells)):
            return True
        if row.is_words and self._words_among_values(row) > 1:  # one may be a typo
            return True
        if row.is_full(self._width):
            return False
        if is_set_off or (column.is_wordier(text) and (is_ragged or row.filled == 1)):
            return True
        if row.filled > _MOST_CELLS:
            return False
        if self._width < _FEWEST_COLUMNS and not is_ragged:
            return column.holds_values
        is_new_level = (
            at == 0 and column.holds_levels and _FEWEST_COLUMNS * row.filled <= self._width and not is_ragged
        )
        return is_new_level or column.is_unlike(text, may_be_cut_short=is_ragged)

    def _words_among_values(self, row: Row) -> int:
        pairs = zip(row.cells, self._columns, strict=False)
        return sum(
            not is_absent(cell) and column.holds_values and not column.has(cell) for cell, column in pairs
        )

    @cached_property
    def _columns(self) -> list[_ColumnSample]:
        rows = [row for row in self._body if self._is_ordinary(row) or _has_several_with_values(row)]
        levels = {name: frozenset(known.levels or ()) for name, known in self._types.items()}
        pairs = zip(self._names, first_cells(rows, self._width), strict=True)
        return [_ColumnSample(cells, levels.get(name, ())) for name, cells in pairs]

    @cached_property
    def _has_sample(self) -> bool:
        return any(column.cells for column in self._columns)

    @cached_property
    def _is_double_spaced(self) -> bool:
        return all(_are_apart(*pair) for pair in pairwise(self._body[:3]))


def opening(row: Row) -> str:
    """The first cell that is not empty."""
    return next(filter(None, row.cells))


def _has_several_with_values(row: Row) -> bool:
    return row.filled > _MOST_CELLS and not row.is_words


def _shape(text: str) -> str:
    """Aa Aa for Ann Lee, and a9 for p120."""
    return "".join(sign for sign, _ in groupby(map(_class_of, text)))


def _class_of(character: str) -> str:
    if character.isalpha():
        return "A" if character.isupper() else "a"
    return "9" if character.isdigit() else character


def _are_apart(above: Row, below: Row) -> bool:
    return above.lines_through < below.lines_before
