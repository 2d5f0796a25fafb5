"""Rows inside a table that are not data: totals, averages and other statistics, and repeated headers.

A label alone proves nothing, since Average may be a rating and SD a state. The row's numbers must also be
that statistic of the other rows. At the end of a table the numbers alone can prove it, in any language.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.columns.names import listed, quoted
from oddsmith.columns.times import Floats
from oddsmith.errors import InputError
from oddsmith.notes import counted
from oddsmith.readers.batch import RawRows
from oddsmith.readers.options import Request

Mask = NDArray[np.bool_]

_TOTAL = (
    "(?:sub-?|sous-|gesamt|zwischen|end)?(?:totals?|totale[sn]?|totaa?l[it]?|totaux|sum|summ[ae]|somm[ae]|suma|soma)"
    "|gesamt|insgesamt|(?:gesamt)?ergebnis|overall|all|razem|celkem|összesen|yhteensä|toplam|итого|всего"
    "|合计|合計|总计|總計|総計|小计|小計|합계"
)
_MEAN = (
    "averages?|avg|means?|mittelwert|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde?|medel|średnia|среднее"
    "|平均值?|평균"
)
# For each kind of label, its words, and what a row so labelled may hold besides a sum or a mean.
_KINDS: dict[str, tuple[str, Callable[[Floats], list[float]]]] = {
    "total": (_TOTAL, lambda x: []),
    "mean": (_MEAN, lambda x: []),
    "median": ("m[eé]dian[ae]?", lambda x: [np.median(x)]),
    "spread": (
        r"s\.?d|std?\.? ?dev|std|standard (?:deviation|error)|var|variance|sem?",
        lambda x: [x.std(), x.std(ddof=1), x.var(), x.var(ddof=1), x.std(ddof=1) / np.sqrt(len(x))],
    ),
    "least": ("min|minimum", lambda x: [x.min()]),
    "most": ("max|maximum", lambda x: [x.max()]),
    "count": ("n|count", lambda x: [len(x)]),
}
_TOTAL_KIND, _MEAN_KIND = 1, 2  # a row's kind is its place in _KINDS from 1, or 0 without a label
_LABELS = [
    rf"^\W*(?:{words})(?:\W*$|[ :(])|[ -](?:{words})\W*$" if kind <= _MEAN_KIND else rf"^\W*(?:{words})\W*$"
    for kind, (words, _) in enumerate(_KINDS.values(), 1)
]
_PLAIN_LABEL = r"(?:grand |sub-?)?totals?:?|sum:?|mean:?|average:?|median:?"
_CLOSING_ROWS = 8
_FEW = 15  # rows, or a whole number, below which sums and means agree by chance
_MOST_COLUMNS = 50  # are enough to recognise a summary, however wide the table


def is_summary_label(text: str) -> bool:
    return any(re.search(label, text.lower()) for label in _LABELS)


@dataclass
class _Tally:
    """The sum and the count of each column's numbers."""

    sums: Floats
    counts: Floats

    def __add__(self, other: "_Tally") -> "_Tally":
        return _Tally(self.sums + other.sums, self.counts + other.counts)

    def __getitem__(self, rows: NDArray[np.intp] | int) -> "_Tally":
        return _Tally(self.sums[rows], self.counts[rows])

    @classmethod
    def of(cls, values: Floats) -> "_Tally":
        return cls(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0, dtype=float))

    def explains(self, values: Floats) -> Mask:
        """Which values are the sum or the mean."""
        means = self.sums / np.maximum(self.counts, 1)
        return (_shows(values, self.sums) | _shows(values, means)) & (self.counts > 1)


class SummaryFilter:
    """Takes one file's batches in order, and adds a note about the rows that it left out."""

    def __init__(self, names: list[str], header: list[str], request: Request, notes: list[str]) -> None:
        self.names, self.header, self.request, self.notes = names, header, request, notes
        self._measured: list[str] | None = None
        # Of all the data so far, and of the data since the last subtotal.
        self._table = self._group = _Tally(np.zeros(1), np.zeros(1))
        self._left_out: list[str] = []

    def data_of(self, batch: RawRows, is_last: bool) -> RawRows:
        batch = self._without(batch, self._repeated_headers(batch))
        if batch.span.height:
            batch = self._without_summaries(batch, is_last)
        if is_last and self._left_out:
            count, first = counted(len(self._left_out), "row"), listed(dict.fromkeys(self._left_out), 4)
            self.notes.append(f"Left out {count} of totals, other statistics or repeated names: {first}.")
        return batch

    def _without_summaries(self, batch: RawRows, is_last: bool) -> RawRows:
        if self._measured is None:
            self._measured = self._number_columns(batch)
        kinds = self._kinds(batch)
        if has_leads := _leads(kinds).any():
            found = self._subtotals(self._values(batch), kinds)
            batch, kinds = self._without(batch, found), kinds[~found]
        tally = self._tally(batch)
        self._table += tally
        if not has_leads:
            self._group += tally
        return self._without(batch, self._closing_rows(batch, kinds)) if is_last else batch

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
                found &= (batch.words.typed.str.strip_chars() == cell).to_numpy()[batch.codes[name]]
            else:
                column = batch.parsed[name]
                found &= column.dtype == pl.String and column.str.strip_chars().eq_missing(cell).to_numpy()
            compared += 1
            if not found.any():
                break
        # Where many rows match, the columns are named after their levels.
        return found & (compared > 1 and 5 * found.sum() <= max(len(found), 5))

    def _kinds(self, batch: RawRows) -> NDArray[np.uint8]:
        kinds = np.zeros(batch.span.height, np.uint8)
        # Columns that a model does not use are plain strings. Only the first are worth a search.
        for column in (batch.parsed[name] for name in self.names[:3] if name in batch.parsed):
            if column.dtype == pl.String:
                kinds = np.where(kinds, kinds, _label_kinds(column.str.to_lowercase()))
        if batch.codes and (of_words := _label_kinds(batch.words.keys)).any():
            for codes in batch.codes.values():
                own = of_words[codes]
                # A word on a third of the rows is a level, such as the N of Y and N.
                own[3 * np.bincount(codes)[codes] > max(len(codes), 3)] = 0
                kinds = np.where(kinds, kinds, own)
        return kinds

    def _number_columns(self, batch: RawRows) -> list[str]:
        types = self.request.types
        found = []
        for name in (name for name in self.names if types is None or name in types):
            values = _numbers(batch, name, 1_000)
            if 3 * np.count_nonzero(~np.isnan(values)) > len(values):
                found.append(name)
            if len(found) == _MOST_COLUMNS:
                break
        return found

    def _values(self, batch: RawRows) -> Floats:
        columns = [_numbers(batch, name) for name in self._measured or []]
        return np.array(columns).T if columns else np.full((batch.span.height, 1), np.nan)

    def _tally(self, batch: RawRows) -> _Tally:
        """As `_Tally.of` the values, without a copy of them."""
        tallies = [_column_tally(batch, name) for name in self._measured or []]
        return _Tally(*np.array(tallies or [(0.0, 0.0)]).T)

    def _subtotals(self, values: Floats, kinds: NDArray[np.uint8]) -> Mask:
        """Totals and means anywhere: of the rows above, of the rows below, or of the whole table."""
        leads = _leads(kinds)
        labelled = _with_followers(leads, kinds > 0)
        # The runs of labelled rows part the data into groups.
        group = np.cumsum(labelled & ~np.append(False, labelled[:-1]))
        data = np.where(labelled[:, None], np.nan, values)
        groups = _Tally(*np.zeros((2, group[-1] + 1, data.shape[1])))
        np.add.at(groups.sums, group, np.nan_to_num(data))
        np.add.at(groups.counts, group, ~np.isnan(data))
        groups.sums[0] += self._group.sums
        groups.counts[0] += self._group.counts
        own, after, whole = values[leads], group[leads], self._table + _Tally.of(data)
        explained = groups[after - 1].explains(own) | groups[after].explains(own) | whole.explains(own)
        # A total that is out of date, or that heads a long file, still dwarfs every row.
        largest = np.where(whole.counts >= _FEW, np.nanmax(np.abs(data), axis=0, initial=0), np.inf)
        explained |= (np.abs(own) > 3 * largest) & (kinds[leads] == _TOTAL_KIND)[:, None]
        proven, found = _proves(explained, own, whole), np.zeros(len(kinds), bool)
        for kind in (_TOTAL_KIND, _MEAN_KIND):  # a level's rows pass only by chance, and so mostly fail
            is_kind = kinds[leads] == kind
            found[kinds == kind] = 2 * proven[is_kind].sum() > is_kind.sum()
        self._group = groups[-1]
        return _with_followers(found, kinds > _MEAN_KIND)

    def _closing_rows(self, batch: RawRows, kinds: NDArray[np.uint8]) -> Mask:
        found = np.zeros(batch.span.height, bool)
        start = max(0, len(found) - _CLOSING_ROWS)
        tail = self._values(batch.without(np.arange(len(found)) < start))
        rest = _Tally.of(tail)
        above = self._table + _Tally(-rest.sums, -rest.counts)
        for row, own in enumerate(tail, start):
            is_label = bool(kinds[row]) and kinds[row] not in kinds[:row][~found[:row]]
            is_explained = _proves(above.explains(own), own, above)
            if row > 0 and found[row - 1]:
                found[row] = is_label or is_explained
            elif is_label or is_explained:
                data = self._values(batch)[:row][~found[:row]]
                found[row] = _is_summary(own, int(kinds[row]) * is_label, above, data)
            if not found[row]:
                above += _Tally.of(own[None])
        if len(found) > _CLOSING_ROWS and kinds[-1] and kinds[-1] not in kinds[:-1] and not found[-1]:
            self._refuse_stale(batch)
        return found

    def _refuse_stale(self, batch: RawRows) -> None:
        last = batch.span.height - 1
        name, text = self._first_cell(batch, last)
        if re.fullmatch(_PLAIN_LABEL, text.lower()) and name not in (self.request.types or ()):
            raise InputError(
                f"{batch.span.place(last)} is labelled {quoted(text)}, but its numbers are not that of the "
                "rows above. Delete it if it is a total or another summary, or else move it up."
            )


def _is_summary(own: Floats, kind: int, above: _Tally, data: Floats) -> bool:
    """Whether a closing row sums up the `data` above it, of which `above` also has the earlier batches."""
    explained = above.explains(own)
    if not kind:
        # Without a label, a number must also be larger, or have more decimals, than any above it.
        is_larger = np.abs(own) > np.nanmax(np.abs(data), axis=0, initial=0)
        is_finer = _decimals(own) > np.maximum(_decimals(data).max(axis=0, initial=0), 1)
        is_telling = explained & (is_larger | is_finer) & (above.counts >= 5)
        return bool(is_telling.any() and (explained.sum() > 1 or above.counts.max() >= _FEW))
    statistics = list(_KINDS.values())[kind - 1][1]
    for at, column in enumerate(data.T):
        if len(present := column[~np.isnan(column)]) > 2:
            explained[at] |= _shows(own[at], np.array([*statistics(present), np.nan])).any()
    return bool(_proves(explained, own, above))


def _label_kinds(keys: pl.Series) -> NDArray[np.uint8]:
    kinds = np.zeros(len(keys), np.uint8)
    rows = keys.str.contains("|".join(_LABELS).replace(r"\W", "[[:punct:] ]")).arg_true()
    for row, key in zip(rows, keys.gather(rows), strict=True):
        kinds[row] = next((kind for kind, label in enumerate(_LABELS, 1) if re.search(label, key)), 0)
    return kinds


def _leads(kinds: NDArray[np.uint8]) -> Mask:
    """Totals and means, which unlike other statistics can be checked anywhere in a table."""
    return np.asarray((kinds == _TOTAL_KIND) | (kinds == _MEAN_KIND))


def _with_followers(rows: Mask, may_follow: Mask) -> Mask:
    """With the rows of other statistics that come directly after them, as SD comes after Mean."""
    rows = rows.copy()
    for _ in _KINDS:
        rows[1:] |= rows[:-1] & may_follow[1:]
    return rows


def _numbers(batch: RawRows, name: str, limit: int | None = None) -> Floats:
    """With the decimal mark under which more of the column can be read."""
    if name in batch.parsed:
        column = batch.parsed[name][:limit]
        return column.cast(pl.Float64, strict=False).to_numpy()
    point, comma = (reading[batch.codes[name][:limit]] for reading in batch.words.numbers)
    values = comma if np.isnan(comma).sum() < np.isnan(point).sum() else point
    return np.where(np.isinf(values), np.nan, values)


def _column_tally(batch: RawRows, name: str) -> tuple[float, float]:
    if name in batch.parsed:
        column = batch.parsed[name]
        if column.dtype.is_numeric() and np.isfinite(total := float(column.sum())):
            return total, column.count()
    values = _numbers(batch, name)
    return float(values[is_finite := np.isfinite(values)].sum()), int(is_finite.sum())


def _decimals(values: Floats) -> NDArray[np.intp]:
    """How many each number was written with, up to 7."""
    return np.asarray(sum(np.abs(np.round(values, places) - values) > 1e-9 for places in range(7)))


def _shows(written: Floats, exact: Floats) -> Mask:
    """Whether each number is the exact one, rounded. Small whole numbers and zeros would agree too easily."""
    places = _decimals(written)
    slack = np.where(places > 0, 0.51 * 10.0**-places, np.minimum(0.51, np.abs(written) / 100))
    return np.asarray((np.abs(written - exact) <= slack + 1e-9 * np.abs(exact)) & (written != 0))


def _proves(explained: Mask, values: Floats, data: _Tally) -> Mask:
    """For each row, whether most of its numbers are explained, and not all as easily as by chance."""
    is_telling = (data.counts >= _FEW) | (np.abs(values) >= _FEW) | (_decimals(values) > 0)
    is_most = 2 * explained.sum(axis=-1) > (~np.isnan(values)).sum(axis=-1)
    return np.asarray(is_most & (explained & is_telling).any(axis=-1))
