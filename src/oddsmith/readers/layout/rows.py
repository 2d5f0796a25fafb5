"""A few rows as plain text, from which the layout of a file or a sheet is judged."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from oddsmith.columns.levels import MARKERS, PLACEHOLDERS

HEAD_ROWS = 200
"""So many rows are enough to show what a table's rows look like."""

_VALUE = re.compile(r"[-+−($€£]*[.,]?\d[-+\d.,:/ T']*([eE][-+]?\d+|[dD][-+]\d+)?[%)€Z]?|(?i:true|false)")
_ABSENT = {"", *MARKERS, *PLACEHOLDERS}
_SAMPLE_ROWS = 50


@dataclass(frozen=True)
class Row:
    """The cells without outer spaces, and the count of the file's lines above the row and to its end."""

    cells: list[str]
    lines_before: int
    lines_through: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def opening(self) -> str:
        """The first cell that is not empty."""
        return next(filter(None, self.cells), "")

    @property
    def is_words(self) -> bool:
        return not any(map(is_value, self.cells))

    @property
    def is_rule(self) -> bool:
        """Whether it is a line of dashes, as SQL consoles and Markdown draw below a header."""
        text = "".join(self.cells)
        return "-" in text and not text.strip("-+:| ")


def is_value(cell: str) -> bool:
    """Whether it looks like a number, a date or a boolean."""
    return _VALUE.fullmatch(cell) is not None


def is_absent(cell: str) -> bool:
    return cell.lower() in _ABSENT


def holds_values(column: Sequence[str]) -> bool:
    return 2 * sum(map(is_value, column)) > len(column)


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells; of several, the largest."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def even_rows(rows: list[Row]) -> list[Row]:
    """Those that have the usual width."""
    width = usual_width(rows)
    return [row for row in rows if len(row.cells) == width]


def first_cells(body: list[Row], width: int) -> list[list[str]]:
    """The top of each column, less the missing cells."""
    rows = [row.cells for row in body[:_SAMPLE_ROWS] if len(row.cells) >= width]
    return [[cells[at] for cells in rows if not is_absent(cells[at])] for at in range(width)]
