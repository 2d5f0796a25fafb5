"""Rows inside a table that are not data: totals, averages and other statistics, and repeated headers.

A label alone proves nothing, since Average may be a rating and SD a state. The row's numbers must also be
that statistic of the other rows. At the end of a table the numbers alone can prove it, in any language.
"""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.columns.names import listed, quoted
from oddsmith.columns.times import Floats
from oddsmith.errors import InputError
from oddsmith.notes import counted
from oddsmith.readers.batch import RawRows
from oddsmith.readers.headings import section_headings
from oddsmith.readers.options import Request
from oddsmith.readers.summary_labels import KINDS, MEAN, TOTAL, is_total_or_mean, label_kinds
from oddsmith.readers.tally import FEW, ColumnTotals, Mask, column_tally, is_unlike, numbers_of, proves, shows

_PLAIN_LABEL = r"(?:grand |sub-?)?totals?:?|sum:?|mean:?|average:?|median:?"
_CLOSING_ROWS = 8
_LONGEST_GROUP = 500
_MOST_COLUMNS = 50  # are enough to recognise a summary, however wide the table


class SummaryFilter:
    """Takes one file's batches in order, and adds a note about the rows that it left out."""

    def __init__(self, names: list[str], header: list[str], request: Request, notes: list[str]) -> None:
        self.names, self.header, self.request, self.notes = names, header, request, notes
        self._measured: list[str] | None = None
        # Of all the data so far, and of the data since the last subtotal.
        self._table = self._group = ColumnTotals(np.zeros(1), np.zeros(1))
        self._left_out: list[str] = []
        self._levels: list[int] = []  # kinds of label that proved to be data, and need no more checks

    def data_of(self, batch: RawRows, is_last: bool) -> RawRows:
        batch = self._without(batch, self._repeated_headers(batch))
        if batch.span.height:
            batch = self._without_summaries(batch, is_last)
        if batch.span.height:
            batch = self._without(batch, section_headings(batch, self.names))
        if is_last and self._left_out:
            count, first = counted(len(self._left_out), "row"), listed(dict.fromkeys(self._left_out), 4)
            self.notes.append(f"Left out {count} of totals, other statistics or headings: {first}.")
        return batch

    def _without_summaries(self, batch: RawRows, is_last: bool) -> RawRows:
        if self._measured is None:
            self._measured = self._number_columns(batch, is_last)
        if is_last and not self._table.counts.any():  # a small table, which may have been made by hand
            batch = self._without(batch, _unlabelled_subtotals(self._values(batch)))
        kinds, may_follow = self._labels(batch)
        kinds[np.isin(kinds, self._levels)] = 0
        if has_leads := is_total_or_mean(kinds).any():
            found = self._subtotals(self._values(batch), kinds, may_follow)
            batch, kinds = self._without(batch, found), kinds[~found]
            may_follow = may_follow[~found]
        tally = self._tally(batch)
        self._table += tally
        if not has_leads:
            self._group += tally
        return self._without(batch, self._closing_rows(batch, kinds, may_follow)) if is_last else batch

    def _without(self, batch: RawRows, found: Mask) -> RawRows:
        """`found` is extended to all the rows that are left out."""
        if not found.any():
            return batch
        for row in np.flatnonzero(found).tolist():
            self._left_out.append(self._first_cell(batch, row)[1])
            # Empty rows that set it off are not data either, although others are scored.
            for step in (-1, 1):
                near = row + step
                while 0 <= near < len(found) and not found[near] and not self._first_cell(batch, near)[1]:
                    found[near], near = True, near + step
        return batch.without(found)

    def _first_cell(self, batch: RawRows, row: int) -> tuple[str, str]:
        """The column and the text of the row's first cell that is not empty."""
        for name in self.names:
            cell = (
                batch.parsed[name][row]
                if name in batch.parsed
                else batch.words.typed[int(batch.codes[name][row])]
            )
            if cell is not None and (text := str(cell).strip()):
                return name, text
        return "", ""

    def _repeated_headers(self, batch: RawRows) -> Mask:
        """As in files that were joined end to end."""
        found, compared = np.ones(batch.span.height, bool), 0
        for name, cell in zip(self.names, self.header, strict=False):
            if not cell:
                continue
            if name in batch.codes:
                found &= _is_name(batch.words.typed, cell)[batch.codes[name]]
            else:
                column = batch.parsed[name]
                found &= column.dtype == pl.String and _is_name(column, cell)
            compared += 1
            if not found.any():
                break
        # Where many rows match, the columns are named after their levels.
        return found & (compared > 1 and 5 * found.sum() <= max(len(found), 5))

    def _labels(self, batch: RawRows) -> tuple[NDArray[np.uint8], Mask]:
        """The kind of each row's label, and whether it is one such as SD, directly below another label."""
        kinds, may_follow = np.zeros(batch.span.height, np.uint8), np.zeros(batch.span.height, bool)
        for own in self._column_kinds(batch):
            kinds = np.where(kinds, kinds, own)
            may_follow[1:] |= (own[1:] > MEAN) & (own[:-1] > 0)
        return kinds, may_follow

    def _column_kinds(self, batch: RawRows) -> Iterator[NDArray[np.uint8]]:
        # Columns that a model does not use are plain strings. Only the first are worth a search.
        for column in (batch.parsed[name] for name in self.names[:3] if name in batch.parsed):
            if column.dtype == pl.String:
                yield label_kinds(column.str.to_lowercase())
        if batch.codes and (of_words := label_kinds(batch.words.keys)).any():
            for codes in batch.codes.values():
                # A word on a third of the rows is a level, such as the N of Y and N.
                counts = np.bincount(codes, minlength=len(of_words))
                if (rare := of_words * ((counts > 0) & (3 * counts <= max(len(codes), 3)))).any():
                    yield rare[codes]

    def _number_columns(self, batch: RawRows, is_only: bool) -> list[str]:
        # In a long file, the columns that a model does not use would be parsed for this alone.
        types = None if is_only else self.request.types
        found = []
        for name in (name for name in self.names if types is None or name in types):
            values = numbers_of(batch, name, slice(1_000))
            if 3 * np.count_nonzero(~np.isnan(values)) > len(values):
                found.append(name)
            if len(found) == _MOST_COLUMNS:
                break
        return found

    def _values(self, batch: RawRows, rows: slice = slice(None)) -> Floats:
        columns = [numbers_of(batch, name, rows) for name in self._measured or []]
        return np.array(columns).T if columns else np.full((batch.span.height, 1), np.nan)[rows]

    def _tally(self, batch: RawRows) -> ColumnTotals:
        """As `Tally.of` the values, without a copy of them."""
        tallies = [column_tally(batch, name) for name in self._measured or []]
        return ColumnTotals(*np.array(tallies or [(0.0, 0.0)]).T)

    def _subtotals(self, values: Floats, kinds: NDArray[np.uint8], may_follow: Mask) -> Mask:
        """Totals and means anywhere: of the rows above, of the rows below, or of the whole table."""
        leads = is_total_or_mean(kinds)
        labelled = _with_followers(leads, may_follow)
        # The runs of labelled rows part the data into groups.
        group = np.cumsum(labelled & ~np.append(False, labelled[:-1]))
        data = np.where(labelled[:, None], np.nan, values)
        groups = ColumnTotals(*np.zeros((2, group[-1] + 1, data.shape[1])))
        np.add.at(groups.sums, group, np.nan_to_num(data))
        np.add.at(groups.counts, group, ~np.isnan(data))
        groups.sums[0] += self._group.sums
        groups.counts[0] += self._group.counts
        own, after, whole = values[leads], group[leads], self._table + ColumnTotals.of(data)
        explained = groups[after - 1].explains(own) | groups[after].explains(own) | whole.explains(own)
        # A total that is out of date, or that heads a long file, still dwarfs every row.
        largest = np.where(whole.counts >= FEW, np.nanmax(np.abs(data), axis=0, initial=0), np.inf)
        explained |= (np.abs(own) > 3 * largest) & (kinds[leads] == TOTAL)[:, None]
        proven = proves(explained, own, whole) & _is_no_accident(explained, own, data)
        found = np.zeros(len(kinds), bool)
        for kind in (TOTAL, MEAN):  # a level's rows pass only by chance, and so mostly fail
            is_kind = kinds[leads] == kind
            if 2 * proven[is_kind].sum() > is_kind.sum():
                found[kinds == kind] = True
            elif is_kind.sum() >= FEW:
                self._levels.append(kind)
        self._group = groups[-1]
        return _with_followers(found, may_follow)

    def _closing_rows(self, batch: RawRows, kinds: NDArray[np.uint8], may_follow: Mask) -> Mask:
        found = np.zeros(batch.span.height, bool)
        start = max(0, len(found) - _CLOSING_ROWS)
        tail = self._values(batch, slice(start, None))
        above = self._table - ColumnTotals.of(tail)
        for row, own in enumerate(tail, start):
            is_label = bool(kinds[row]) and kinds[row] not in kinds[:row][~found[:row]]
            is_explained = proves(above.explains(own), own, above)
            if row > 0 and found[row - 1] and (is_explained or (is_label and may_follow[row])):
                found[row] = True
            elif is_label or is_explained:
                data = self._values(batch)[:row][~found[:row]]
                found[row] = _is_summary(own, int(kinds[row]) * is_label, above, data)
            if not found[row]:
                above += ColumnTotals.of(own[None])
        if len(found) > _CLOSING_ROWS and kinds[-1] and kinds[-1] not in kinds[:-1] and not found[-1]:
            self._refuse_stale(batch)
        return found

    def _refuse_stale(self, batch: RawRows) -> None:
        last = batch.span.height - 1
        name, text = self._first_cell(batch, last)
        if re.fullmatch(_PLAIN_LABEL, text.lower()) and name not in (self.request.types or ()):
            raise InputError(
                f"{batch.span.place(last)} is labelled {quoted(text)}, but its numbers do not match the "
                "rows above. Delete it if it is a total or another summary, or else move it up."
            )


def _is_name(cells: pl.Series, name: str) -> Mask:
    """Each of the joined files may have brought its byte order mark, before the quote of its first name."""
    return cells.str.strip_chars().str.strip_chars('\ufeff"').eq_missing(name.strip('"')).to_numpy()


def _unlabelled_subtotals(values: Floats) -> Mask:
    """A chain of rows, each the sum of those since the last, in two columns or more."""
    found, start = np.zeros(len(values), bool), 0
    sums, counts = np.nancumsum(values, axis=0), np.cumsum(~np.isnan(values), axis=0, dtype=float)
    through = ColumnTotals(np.pad(sums, ((1, 0), (0, 0))), np.pad(counts, ((1, 0), (0, 0))))
    while len(own := values[start : start + _LONGEST_GROUP]):
        above = through[np.arange(start, start + len(own))] - through[start]
        explained = np.isclose(own, above.sums, rtol=1e-9, atol=0) & (own != 0) & (above.counts > 2)
        if not len(rows := np.flatnonzero(proves(explained, own, above) & (explained.sum(axis=1) > 1))):
            break
        found[start + rows[0]], start = True, start + int(rows[0]) + 1
    return found & bool(found.sum() > 1)


def _is_summary(own: Floats, kind: int, above: ColumnTotals, data: Floats) -> bool:
    """Whether a closing row sums up the `data` above it, of which `above` also has the earlier batches."""
    explained = above.explains(own)
    if not kind:
        is_telling = explained & is_unlike(own, data) & (above.counts >= 5)
        return bool(is_telling.any() and (explained.sum() > 1 or above.counts.max() >= FEW))
    statistics = list(KINDS.values())[kind - 1][1]
    for at, column in enumerate(data.T):
        if len(present := column[~np.isnan(column)]) > 2:
            explained[at] |= shows(own[at], np.array([*statistics(present), np.nan])).any()
    return bool(proves(explained, own, above) and _is_no_accident(explained, own, data))


def _is_no_accident(explained: Mask, own: Floats, data: Floats) -> Mask:
    """One ordinary number can be its column's mean by accident."""
    return np.asarray((explained.sum(axis=-1) > 1) | (explained & is_unlike(own, data)).any(axis=-1))


def _with_followers(rows: Mask, may_follow: Mask) -> Mask:
    """With the rows of other statistics that come directly after them, as SD comes after Mean."""
    rows = rows.copy()
    for _ in range(_CLOSING_ROWS):
        rows[1:] |= rows[:-1] & may_follow[1:]
    return rows
