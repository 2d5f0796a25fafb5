"""Text as the numbers, dates, durations or booleans of a known Column, or the reason that it is none."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.advice import MOST_WORDS_ADVISED, Site
from oddsmith.columns.coded import Spelled
from oddsmith.columns.column import UNITS, USUAL_LAST_YEAR, Column, Kind
from oddsmith.columns.numeric_dates import days_of_numbers

if TYPE_CHECKING:
    from oddsmith.columns.cells import Words

# Read as 2040 or later, a year of two digits is as likely to be a birth in the century before.
_FIRST_DOUBTFUL_YEAR = 2040
_OTHER_WAY: dict[str | None, Any] = {".": ",", ",": ".", "dmy": "mdy", "mdy": "dmy"}

# What reading a spelling can show, as bits: a fault, or that it settles the decimal mark or the date order.
_UNREADABLE, _OTHER_UNIT, _SHORT_YEAR, _AMBIGUOUS = 1, 2, 4, 8
_ONLY_THIS_WAY, _ONLY_OTHER_WAY = 16, 32
_FAULTS = _UNREADABLE | _OTHER_UNIT | _SHORT_YEAR | _AMBIGUOUS


def values_of_text(column: Column, cells: Spelled, site: Site) -> Array:
    words, codes = cells.words, cells.codes
    values, findings = words.once(_reading, column)
    shown = int(np.bitwise_or.reduce(findings[codes]))
    settled = column if column.kind == "duration" else _as_shown(column, shown)
    if settled is not column:
        values, findings = words.once(_reading, settled)
        shown = int(np.bitwise_or.reduce(findings[codes]))
    if shown & _FAULTS:
        raise _fault(column, cells, site, values, findings)
    return np.asarray(values[codes])


def _as_shown(column: Column, shown: int) -> Column:
    """Cells that can be read in only one way settle 1,234 and 01/02/2024, if they all agree."""
    name, usual = ("date_order", "dmy") if column.kind == "date" else ("decimal", ".")
    choice, proof = getattr(column, name), shown & (_ONLY_THIS_WAY | _ONLY_OTHER_WAY)
    if proof not in (_ONLY_THIS_WAY, _ONLY_OTHER_WAY):
        return column
    settled: Any = (choice or usual) if proof == _ONLY_THIS_WAY else _OTHER_WAY[choice or usual]
    return column if settled == choice else replace(column, **{name: settled})


def _reading(words: "Words", column: Column) -> tuple[Array, Array]:
    """The value of each spelling, and what reading it shows."""
    first, second, is_settled, findings = _two_ways(words, column)
    findings[np.isnan(second) & ~np.isnan(first)] |= _ONLY_THIS_WAY
    findings[np.isnan(first) & ~np.isnan(second)] |= _ONLY_OTHER_WAY
    if not is_settled:
        findings[(first < second) | (first > second)] |= _AMBIGUOUS
    values = np.where(np.isnan(first), second, first)
    if column.kind in ("number", "boolean"):
        values = _in_unit(words, column, values, findings)
        values[words.among(("true",))], values[words.among(("false",))] = 1.0, 0.0
    if column.kind == "boolean":
        values[(values != 0) & (values != 1)] = np.nan
    missing = words.missing(column.markers)
    if column.guessed and (np.isnan(values) & ~missing).any():
        following: Kind = "date" if column.kind == "number" else "duration"
        times, of_times = _reading(words, replace(column, kind=following, guessed=following == "date"))
        findings |= of_times * np.isnan(values)
        values = np.where(np.isnan(values), times, values)
    findings[~np.isfinite(values)] |= _UNREADABLE
    return np.where(missing, np.nan, values), findings * ~missing


def _two_ways(words: "Words", column: Column) -> tuple[Array, Array, bool, Array]:
    """The spellings read the column's way and the other way, whether it has a way, and any doubts."""
    findings = np.zeros(len(words.typed), np.uint8)
    if column.kind == "duration":
        days = words.durations[int(column.in_minutes)]
        return days, days, True, findings
    if column.kind == "date":
        first, second, years = words.once(type(words).dates, column.last_year or USUAL_LAST_YEAR)
        numeric = days_of_numbers(words.either_number)
        first, second = np.fmin(first, numeric), np.fmin(second, numeric)
        findings[(years >= _FIRST_DOUBTFUL_YEAR) & (column.last_year is None)] = _SHORT_YEAR
    else:
        first, second = words.numbers
    choice = column.date_order if column.kind == "date" else column.decimal
    if choice in (",", "mdy"):
        first, second = second, first
    return first, second, choice is not None, findings


def _in_unit(words: "Words", column: Column, values: Array, findings: Array) -> Array:
    """A number without a sign is in the column's currency, but whether it is in per cent must be said."""
    own, percent, units = UNITS.index(column.unit), UNITS.index("%"), words.units
    crosses = (units == percent) != (own == percent)
    other_currency = (units != own) & (units > 0) & (own > 0)
    findings[(other_currency | (crosses & (column.bare is None))) & (np.abs(values) > 0)] |= _OTHER_UNIT
    if column.bare == "percent":
        return np.where(crosses, values / 100 if own == percent else values * 100, values)
    return values


def _fault(column: Column, cells: Spelled, site: Site, values: Array, findings: Array) -> Exception:
    words, codes = cells.words, cells.codes
    row = int(np.argmax(findings[codes] & _FAULTS > 0))
    code = int(codes[row])
    culprit = site.culprit(row, words.typed[code])
    if np.isinf(values[code]):
        return culprit.infinite()
    if findings[code] & _UNREADABLE:
        unread = codes[findings[codes] & _UNREADABLE > 0]
        others = words.typed.gather(np.unique(unread)[:MOST_WORDS_ADVISED]).str.strip_chars().to_list()
        return culprit.unreadable(column.kind, others, alone=len(unread) > np.isfinite(values[codes]).sum())
    if findings[code] & _OTHER_UNIT:
        return culprit.other_unit(column, UNITS[words.units[code]])
    if findings[code] & _SHORT_YEAR:
        return culprit.short_year()
    return culprit.ambiguous("number" if np.isfinite(words.numbers[0][code]) else "date")
