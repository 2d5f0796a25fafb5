"""A few rows as plain text, from which the layout of a file or a sheet is judged."""

import re
from collections import Counter
from dataclasses import dataclass

from oddsmith.columns.levels import MARKERS, PLACEHOLDERS

VALUE = re.compile(r"[-+−($€£]*[.,]?\d[-+\d.,:/ T']*([eE][-+]?\d+)?[%)€Z]?|(?i:true|false)")
_ABSENT = {"", *MARKERS, *PLACEHOLDERS}


@dataclass(frozen=True)
class Row:
    cells: list[str]
    lines_before: int
    lines_through: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def is_words(self) -> bool:
        return not any(map(VALUE.fullmatch, self.cells))


def is_absent(cell: str) -> bool:
    return cell.lower() in _ABSENT


def usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def first_cells(body: list[Row], width: int) -> list[list[str]]:
    """The top of each column, less the missing cells."""
    rows = [row.cells for row in body[:50] if len(row.cells) >= width]
    return [[cells[at] for cells in rows if not is_absent(cells[at])] for at in range(width)]


def holds_values(column: list[str]) -> bool:
    """Whether most cells are numbers, dates or booleans."""
    return 2 * sum(bool(VALUE.fullmatch(cell)) for cell in column) > len(column)
