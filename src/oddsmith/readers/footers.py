"""Remarks below a table, such as its source or a count of its rows."""

import re
from itertools import pairwise

from oddsmith.columns.names import quoted
from oddsmith.readers.layout import Layout
from oddsmith.readers.rows import VALUE, Row, first_cells, holds_values, is_absent
from oddsmith.readers.summary_labels import is_summary_label

MOST_FOOTER_LINES = 60
_REMARK = re.compile(r"^[#*©†`=(\[]|:(\s|$)")


def footer_length(tail: list[list[str]], layout: Layout) -> int:
    """How many of a file's last lines are its footer. If there is one, the layout's notes say so."""
    lines = [Row([cell.strip() for cell in cells], at, at + 1) for at, cells in enumerate(tail)]
    filled, footer = [row for row in lines if row.filled], []
    for at, row in reversed(list(enumerate(filled))):
        if not _may_be_remark(row, layout):
            break
        if _is_remark(row, layout, is_set_off=at > 0 and _are_apart(filled[at - 1], row)):
            footer = filled[at:]
    if not footer:
        return 0
    layout.notes.append(f"Skipped {len(footer)} line(s) below the table, from {quoted(_opening(footer[0]))}.")
    return len(lines) - max((row.lines_through for row in filled[: -len(footer)]), default=0)


def _may_be_remark(row: Row, layout: Layout) -> bool:
    """It starts with words, and lacks most of the cells or all of the numbers that the table's rows have."""
    text, width = _opening(row), len(layout.names)
    if width == 1 or is_absent(text) or VALUE.fullmatch(text):
        return False
    return not _is_full(row, width) or (row.is_words and not layout.body[0].is_words)


def _is_remark(row: Row, layout: Layout, is_set_off: bool) -> bool:
    """Whether the row's first cell is unlike those above it. If not, it is data, perhaps cut short."""
    text, width = _opening(row), len(layout.names)
    columns = first_cells([above for above in layout.body if not _may_be_remark(above, layout)], width)
    column = columns[at] if (at := row.cells.index(text)) < width else []
    if not any(columns) or text in column:
        return False
    if _REMARK.search(text) and not any(map(_REMARK.search, column)):
        return True
    if row.is_words and _words_under_values(row, columns) > 1:
        return True
    if is_set_off and not _is_full(row, width):
        return not all(_are_apart(*pair) for pair in pairwise(layout.body[:3]))  # as when all are spaced
    is_wordy = len(text.split()) > max((len(cell.split()) for cell in column), default=0) + 1
    if len(row.cells) != width and (is_wordy or is_summary_label(text)):
        return True
    return row.filled == 1 and (is_wordy or holds_values(column))


def _words_under_values(row: Row, columns: list[list[str]]) -> int:
    """One may be a typo. Several are a rule of dashes, or a sentence that its commas cut into cells."""
    pairs = zip(row.cells, columns, strict=False)
    return sum(not is_absent(cell) and cell not in column and holds_values(column) for cell, column in pairs)


def _opening(row: Row) -> str:
    return next(filter(None, row.cells))


def _is_full(row: Row, width: int) -> bool:
    return len(row.cells) == width and 2 * row.filled > width


def _are_apart(above: Row, below: Row) -> bool:
    return above.lines_through < below.lines_before
