"""Remarks below a table or between its rows, such as its source, a count of its rows or a heading.

A remark fills fewer cells than the table's rows do, and the first of them is unlike its column.
"""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from oddsmith.columns.cells import Flags
from oddsmith.readers.batch import RawRows
from oddsmith.readers.layout.rows import Row, first_cells, holds_values, is_absent, is_value
from oddsmith.readers.options import Request

MOST_FOOTER_LINES = 60
_MOST_CELLS = 2  # a label and a value, as in Records,120
_COLUMNS_PER_CELL = 3  # with fewer, a remark may as well be a row with gaps
_ROWS_PER_HEADING = 3
_FEWEST_CELLS_FOR_A_PATTERN = 10
_PUNCTUATION = re.compile(r"^[#*©†`=(\[]|:(\s|$)")


class _ColumnSample:
    """The first cells of a column, and any levels that training saw in it."""

    def __init__(self, cells: list[str], levels: Collection[str] = ()) -> None:
        self.cells, self._levels = cells, levels
        self.holds_values = holds_values(cells) or not cells
        self.holds_names = not self.holds_values and 2 * len(set(cells)) > len(cells)
        self.holds_levels = not self.holds_names and len(cells) >= _FEWEST_CELLS_FOR_A_PATTERN

    def has(self, text: str) -> bool:
        is_known = is_absent(text) or text in self.cells or text in self._levels
        return is_known or (self.holds_values and is_value(text))

    def is_prose(self, text: str) -> bool:
        return len(text.split()) > max((len(cell.split()) for cell in self.cells), default=0) + 1

    def lacks_shape_of(self, text: str, may_be_cut_short: bool) -> bool:
        """Whether the column's cells have a few shapes, none of which is the text's."""
        shapes, own = set(map(_shape, self.cells)), _shape(text)
        if len(self.cells) < max(2 * len(shapes), _FEWEST_CELLS_FOR_A_PATTERN):
            return False
        return own not in {shape[: len(own)] if may_be_cut_short else shape for shape in shapes}


class RemarkFinder:
    """Knows what the rows of a table look like from the first of them, its `body`."""

    def __init__(self, names: list[str], body: list[Row], request: Request) -> None:
        self._names, self._width, self._body = names, len(names), body
        self._types = request.types or {}
        self._has_values = bool(body) and not body[0].is_words
        # The upper quartile, since the first rows of a short table include its footer.
        self._usually_filled = sorted([0, *(row.filled for row in body)])[-1 - len(body) // 4]

    def footer(self, tail: list[Row]) -> list[Row]:
        """The end of `tail`, which is a file's last rows that are not empty, from its first remark on."""
        start = len(tail)
        is_double_spaced = all(_are_apart(*pair) for pair in pairwise(self._body[:3]))
        for at, row in reversed(list(enumerate(tail))):
            if self._width == 1 or self._is_ordinary(row) or not self._columns:
                break
            if self._is_remark(row, at > 0 and _are_apart(tail[at - 1], row) and not is_double_spaced):
                start = at
            elif is_value(row.opening):
                break
        return tail[start:]

    def headings(self, batch: RawRows) -> Flags:
        """Remarks of one cell, anywhere among the rows."""
        found, alone = np.zeros(batch.span.height, bool), self._rows_of_one_cell(batch)
        if not 0 < _ROWS_PER_HEADING * alone.sum() <= len(alone):
            return found
        for at, (name, column) in enumerate(zip(self._names, self._columns, strict=False)):
            own = alone & ~batch.is_empty(name)
            # A name may stand alone too, in a row of which nothing else is known.
            if not own.any() or column.holds_names or (name in batch.parsed and column.holds_values):
                continue
            cells = batch.text(name)
            strangers = set(cells.filter(own)) - set(cells.filter(~alone).unique())
            remarks = [text for text in strangers if self._is_remark(self._row_of(text, at))]
            found |= own & cells.is_in(remarks).to_numpy()
        return found

    def _rows_of_one_cell(self, batch: RawRows) -> Flags:
        filled = np.zeros(batch.span.height, np.int32)
        for name in self._names if self._width >= _COLUMNS_PER_CELL else ():
            filled += ~batch.is_empty(name)
            if filled.min() > 1:
                break
        return np.asarray(filled == 1)

    def _row_of(self, text: str, at: int) -> Row:
        return Row([text.strip() if place == at else "" for place in range(self._width)], 0, 0)

    def _is_full(self, row: Row) -> bool:
        return len(row.cells) == self._width and 2 * row.filled > self._usually_filled

    def _is_ordinary(self, row: Row) -> bool:
        return self._is_full(row) and not (self._has_values and row.is_words)

    def _is_remark(self, row: Row, is_set_off: bool = False) -> bool:
        text, is_ragged = row.opening, len(row.cells) != self._width
        at = row.cells.index(text)
        column = self._columns[at] if at < self._width else _ColumnSample([])
        if column.has(text):
            return False
        if _PUNCTUATION.search(text) and not any(map(_PUNCTUATION.search, column.cells)):
            return True
        pairs = zip(row.cells, self._columns, strict=False)
        misplaced = sum(own.holds_values and not own.has(cell) for cell, own in pairs)
        if row.is_words and misplaced > 1:  # one may be a typo
            return True
        if self._is_full(row):
            return False
        if is_set_off or (column.is_prose(text) and (is_ragged or row.filled == 1)):
            return True
        if row.filled > _MOST_CELLS:
            return False
        if column.holds_values:
            return True
        if is_ragged:  # it may be the last row of a truncated file
            return column.lacks_shape_of(text, may_be_cut_short=True)
        if at == 0 and column.holds_levels and _COLUMNS_PER_CELL * row.filled <= self._width:
            return True
        return self._width >= _COLUMNS_PER_CELL and column.lacks_shape_of(text, may_be_cut_short=False)

    @cached_property
    def _columns(self) -> list[_ColumnSample]:
        """Empty if no row is fit to be a sample."""
        if not (rows := list(filter(self._is_ordinary, self._body))):
            return []
        levels = {name: frozenset(known.levels or ()) for name, known in self._types.items()}
        pairs = zip(self._names, first_cells(rows, self._width), strict=True)
        return [_ColumnSample(cells, levels.get(name, ())) for name, cells in pairs]


def _shape(text: str) -> str:
    """Aa Aa for Ann Lee, and a9 for p120."""
    return "".join(sign for sign, _ in groupby(map(_class_of, text)))


def _class_of(character: str) -> str:
    if character.isalpha():
        return "A" if character.isupper() else "a"
    return "9" if character.isdigit() else character


def _are_apart(above: Row, below: Row) -> bool:
    return above.lines_through < below.lines_before
