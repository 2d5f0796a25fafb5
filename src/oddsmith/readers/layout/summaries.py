"""Rows of totals, averages and other statistics inside a table.

A label alone proves nothing, since Average may be a rating and SD a state. The row's numbers must also be
that statistic of the other rows. Sums, and means at the end of a table, prove themselves in any language.
"""

import re

import numpy as np
from numpy.typing import NDArray

from oddsmith.columns.cells import Flags
from oddsmith.columns.names import quoted
from oddsmith.columns.times import Floats
from oddsmith.errors import InputError
from oddsmith.readers.batch import RawRows
from oddsmith.readers.layout.labels import MEAN, NO_LABEL, STATISTICS, TOTAL, Labels
from oddsmith.readers.layout.subtotals import SubtotalFinder
from oddsmith.readers.layout.totals import (
    DWARFING,
    FEW,
    NO_ROWS,
    NumberColumns,
    Totals,
    holds_amounts,
    is_unlike,
    largest_size,
    numbers_of,
    shows,
)
from oddsmith.readers.options import Request

_PLAIN_LABEL = r"(?:grand |sub-?)?totals?:?|sum:?|mean:?|average:?|median:?"
_CLOSING_ROWS = 8
_FEWEST_ROWS_SUMMED = 5  # by a closing row without a label
_MOST_COLUMNS = 50  # are enough to recognise a summary, however wide the table
_ROWS_SHOWING_NUMBERS = slice(1_000)


class SummaryFinder:
    """Takes one file's batches in order."""

    def __init__(self, names: list[str], request: Request) -> None:
        self._names, self._types = names, request.types
        self._measured: list[str] | None = None
        self._table = NO_ROWS  # all the data so far
        self._group = NO_ROWS  # the data since the last labelled summary
        self._levels: list[int] = []  # kinds of label that proved to be data, and need no more checks
        self._subtotals = SubtotalFinder()

    def find(self, batch: RawRows, is_last: bool) -> Flags:
        if self._measured is None:
            self._measured = self._number_columns(batch, is_last)
        labels = Labels.of(batch, self._names)
        labels.kinds[np.isin(labels.kinds, self._levels)] = NO_LABEL
        found = np.zeros(batch.span.height, bool)
        if self._measured:
            found = self._summaries(NumberColumns(batch, self._measured), labels, is_last)
        if is_last and not found[-1]:
            self._refuse_stale_total(batch, labels)
        return found

    def _number_columns(self, batch: RawRows, is_only: bool) -> list[str]:
        # In a long file, the columns that a model does not use would be parsed for this alone.
        names = (name for name in self._names if is_only or self._types is None or name in self._types)
        found = []
        for name in names:
            numbers = numbers_of(batch, name, _ROWS_SHOWING_NUMBERS)
            if 3 * numbers.count() > len(numbers):
                found.append(name)
            if len(found) == _MOST_COLUMNS:
                break
        return found

    def _summaries(self, numbers: NumberColumns, labels: Labels, is_last: bool) -> Flags:
        found, has_leads = self._subtotals.find(numbers, ~labels.leads), labels.leads.any()
        if has_leads:
            found |= self._labelled(np.where(found[:, None], np.nan, numbers.matrix), labels)
        data = Totals.of(numbers.matrix[~found]) if found.any() else numbers.totals
        self._table += data
        if not has_leads:
            self._group += data
        if is_last:
            self._mark_closing_rows(numbers, labels, found)
        return found

    def _labelled(self, values: Floats, labels: Labels) -> Flags:
        """Totals and means anywhere: of the rows above, of the rows below, or of the whole table."""
        leads = labels.leads
        labelled = labels.with_followers(leads)
        data = np.where(labelled[:, None], np.nan, values)
        groups, below = self._groups(data, labelled)
        own, whole = values[leads], self._table + Totals.of(data)
        explained = whole.is_sum_or_mean(own)
        explained |= groups[below[leads] - 1].is_sum_or_mean(own) | groups[below[leads]].is_sum_or_mean(own)
        # A total that is out of date, or that heads a long file, still dwarfs every row.
        dwarfs = (np.abs(own) > DWARFING * largest_size(data)) & (whole.counts >= FEW)
        explained |= dwarfs & (labels.kinds[leads] == TOTAL)[:, None]
        proven = whole.proves(explained, own) & _is_no_accident(explained, own, data)
        found = np.zeros(len(values), bool)
        for kind in (TOTAL, MEAN):  # a level's rows pass only by chance, and so mostly fail
            verdicts = proven[labels.kinds[leads] == kind]
            if 2 * verdicts.sum() > len(verdicts):
                found[labels.kinds == kind] = True
            elif len(verdicts) >= FEW:
                self._levels.append(kind)
        self._group = groups[-1]
        return labels.with_followers(found)

    def _groups(self, data: Floats, labelled: Flags) -> tuple[Totals, NDArray[np.intp]]:
        """The runs of labelled rows part the data into groups. Also gives the group at or below each row."""
        begins = labelled & ~np.append(False, labelled[:-1])
        edges = np.concatenate([[0], np.flatnonzero(begins), [len(data)]])
        above = Totals.above(data, ~np.isnan(data))
        groups = above[edges[1:]] - above[edges[:-1]]
        groups.sums[0] += self._group.sums
        groups.counts[0] += self._group.counts
        return groups, np.cumsum(begins)

    def _mark_closing_rows(self, numbers: NumberColumns, labels: Labels, found: Flags) -> None:
        """The last rows can be any statistic of all the data, which is known by then."""
        start = max(0, len(found) - _CLOSING_ROWS)
        tail = numbers.rows(slice(start, None))
        above = self._table - Totals.of(tail[~found[start:]])
        for row, own in enumerate(tail, start):
            if found[row]:
                continue
            kind = int(labels.kinds[row])
            if kind != NO_LABEL and kind in labels.kinds[:row][~found[:row]]:
                kind = NO_LABEL  # it is a level
            is_explained = above.proves(above.is_sum_or_mean(own), own)
            if row > 0 and found[row - 1] and (is_explained or (kind != NO_LABEL and labels.follows[row])):
                found[row] = True
            elif is_explained or kind != NO_LABEL:
                found[row] = _is_summary(own, kind, above, numbers.matrix[:row][~found[:row]])
            if not found[row]:
                above += Totals.of(own[None])

    def _refuse_stale_total(self, batch: RawRows, labels: Labels) -> None:
        last, kinds = batch.span.height - 1, labels.kinds
        if last < _CLOSING_ROWS or kinds[last] == NO_LABEL or kinds[last] in kinds[:last]:
            return
        name, text = batch.first_cell(last, self._names)
        if re.fullmatch(_PLAIN_LABEL, text.lower()) and name not in (self._types or ()):
            raise InputError(
                f"{batch.span.place(last)} is labelled {quoted(text)}, but its numbers do not match the "
                "rows above. Delete it if it is a total or another summary, or else move it up."
            )


def _is_summary(own: Floats, kind: int, above: Totals, data: Floats) -> bool:
    """Whether a closing row sums up the `data` above it, of which `above` also has the earlier batches."""
    explained = above.is_sum_or_mean(own)
    if kind == NO_LABEL:
        stands_out = is_unlike(own, data, np.where(holds_amounts(data), 1.0, DWARFING))
        summed = above.counts - np.sum(data == 0, axis=0)
        is_telling = explained & stands_out & (summed >= _FEWEST_ROWS_SUMMED)
        return bool(is_telling.any() and (explained.sum() > 1 or above.counts.max() >= FEW))
    for at, column in enumerate(data.T):
        if len(present := column[~np.isnan(column)]) > 2:
            explained[at] |= shows(own[at], np.array(STATISTICS[kind].values(present))).any()
    return bool(above.proves(explained, own) and _is_no_accident(explained, own, data))


def _is_no_accident(explained: Flags, own: Floats, data: Floats) -> Flags:
    """One ordinary number can be its column's mean by accident."""
    return np.asarray((explained.sum(axis=-1) > 1) | (explained & is_unlike(own, data)).any(axis=-1))
