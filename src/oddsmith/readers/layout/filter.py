"""Leaves out the rows below the header that are not data, and says so in a note."""

from functools import partial

import numpy as np
import polars as pl

from oddsmith.columns.cells import Flags
from oddsmith.columns.names import listed, quoted
from oddsmith.notes import counted
from oddsmith.readers.batch import RawRows
from oddsmith.readers.layout.header import Layout
from oddsmith.readers.layout.remarks import RemarkFinder
from oddsmith.readers.layout.rows import Row
from oddsmith.readers.layout.summaries import SummaryFinder
from oddsmith.readers.options import Request

_ROWS_PER_HEADER = 5  # where more rows match the header, the columns are named after their levels
_MOST_EXAMPLES = 100


class RowFilter:
    """Takes one file's batches in order. `names` are those of the batches' columns."""

    def __init__(self, layout: Layout, names: list[str], request: Request, notes: list[str]) -> None:
        self._header, self._names, self._notes = layout.header, names, notes
        self._remarks = RemarkFinder(names, layout.body, request)
        self._summaries = SummaryFinder(names, request)
        self._left_out = 0
        self._examples: dict[str, None] = {}

    def footer_length(self, lines: list[list[str]]) -> int:
        """How many of a file's last lines are its footer. Such prose need not split into even rows."""
        rows = [Row([cell.strip() for cell in cells], at, at + 1) for at, cells in enumerate(lines)]
        filled = [row for row in rows if row.filled]
        if not (footer := self._remarks.footer(filled)):
            return 0
        self._notes.append(
            f"Skipped {len(footer)} line(s) below the table, from {quoted(footer[0].opening)}."
        )
        return len(lines) - max((row.lines_through for row in filled[: -len(footer)]), default=0)

    def data_of(self, batch: RawRows, is_last: bool) -> RawRows:
        summaries = partial(self._summaries.find, is_last=is_last)
        for find in (self._repeated_headers, summaries, self._remarks.headings):
            if batch.span.height and (found := find(batch)).any():
                batch = self._without(batch, found)
        if is_last and self._left_out:
            count, examples = counted(self._left_out, "row"), listed(self._examples, 4)
            self._notes.append(f"Left out {count} of totals, other statistics or headings: {examples}.")
        return batch

    def _without(self, batch: RawRows, found: Flags) -> RawRows:
        """Empty rows that set those off are not data either, although others are scored."""
        self._left_out += int(found.sum())
        for row in np.flatnonzero(found)[:_MOST_EXAMPLES].tolist():
            self._examples[batch.first_cell(row, self._names)[1]] = None
        is_gap = found | np.logical_and.reduce([batch.is_empty(name) for name in self._names])
        runs = np.cumsum(~is_gap)
        return batch.without(is_gap & np.isin(runs, runs[found]))

    def _repeated_headers(self, batch: RawRows) -> Flags:
        """As in files that were joined end to end."""
        typed = {name: cell for name, cell in zip(self._names, self._header, strict=False) if cell}
        found: Flags = np.full(batch.span.height, len(typed) > 1)
        for name, cell in typed.items():
            if not found.any():
                break
            if name in batch.codes:
                found &= _is_name(batch.words.typed, cell)[batch.codes[name]]
            else:
                found &= batch.parsed[name].dtype == pl.String and _is_name(batch.parsed[name], cell)
        return found & bool(_ROWS_PER_HEADER * found.sum() <= max(len(found), _ROWS_PER_HEADER))


def _is_name(cells: pl.Series, name: str) -> Flags:
    """Each of the joined files may have brought its byte order mark, before the quote of its first name."""
    return cells.str.strip_chars().str.strip_chars('\ufeff"').eq_missing(name.strip('"')).to_numpy()
