"""From cells to values, once the Column is known. The cells of files and of frames all pass through here."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.advice import AS_CATEGORY, MOST_WORDS_ADVISED, Culprit, Place
from oddsmith.columns.coded import Coded, Spelled, Values
from oddsmith.columns.column import UNITS, USUAL_LAST_YEAR, Column, Kind, numeric_markers
from oddsmith.columns.levels import Matcher, date_of, gap_test, level_name, level_names, may_be_genotype, tidy
from oddsmith.columns.numeric_dates import days_of_numbers
from oddsmith.notes import Note

if TYPE_CHECKING:
    from oddsmith.columns.cells import Words

# Read as 2040 or later, a year of two digits is as likely to be a birth in the century before.
_FIRST_DOUBTFUL_YEAR = 2040
_MOST_MATCHES_NOTED = 5
_OTHER_WAY: dict[str | None, Any] = {".": ",", ",": ".", "dmy": "mdy", "mdy": "dmy"}

# What reading a spelling can show, as bits: a fault, or that it settles the decimal mark or the date order.
_UNREADABLE, _OTHER_UNIT, _SHORT_YEAR, _AMBIGUOUS = 1, 2, 4, 8
_ONLY_THIS_WAY, _ONLY_OTHER_WAY = 16, 32
_FAULTS = _UNREADABLE | _OTHER_UNIT | _SHORT_YEAR | _AMBIGUOUS


@dataclass(slots=True)
class Site:
    """Where some cells are, for messages about them."""

    name: str
    place: Place
    training: bool = False
    has_flags: bool = False
    notes: list[Note] = field(default_factory=list)
    other_use: str = AS_CATEGORY

    def culprit(self, row: int, text: object) -> Culprit:
        return Culprit(
            self.place(int(row)), self.name, str(text).strip(), self.training, self.has_flags, self.other_use
        )


def read(column: Column, cells: Values | Spelled, site: Site, given: Kind | None = "number") -> Values:
    """Numbers, with NaN for a missing cell; or levels in their training spelling, and unseen ones as typed.

    `given` says what an array of cells holds. None stands for the column's own values, whatever they are.
    """
    if column.mapping:
        cells = mapped(cells, column.mapping, given)
    if column.kind == "text":
        return _levels(column, _coded(cells, given), site)
    if isinstance(cells, Coded):
        plain = plain_numbers(cells, column.decimal != ",") if column.kind == "number" else None
        cells = Spelled.of(cells) if plain is None else plain
    return _spelled(column, cells, site) if isinstance(cells, Spelled) else _given(column, cells, site, given)


def mapped(cells: Values | Spelled, mapping: tuple[tuple[str, str], ...], given: Kind | None) -> Coded:
    coded, olds = _coded(cells, given), [old for old, _ in mapping]
    found = map(Matcher(olds, any_case=not any(map(may_be_genotype, olds))).find, coded.values)
    values = [value if at is None else mapping[at][1] for value, at in zip(coded.values, found, strict=True)]
    return coded._replace(values=values)


def _coded(cells: Values | Spelled, given: Kind | None) -> Coded:
    if isinstance(cells, Coded | Spelled):
        return cells if isinstance(cells, Coded) else cells.coded()
    return as_dates(Coded.of(cells)) if given == "date" else Coded.of(cells)


def as_dates(days: Coded) -> Coded:
    return days._replace(values=[None if day is None else date_of(day) for day in days.values])


def plain_numbers(cells: Coded, from_text: bool) -> Array | None:
    """The cells, if Python alone can tell that all are numbers. That is quick, and needs no Polars."""
    kinds = (int, float, Decimal, type(None), *([str] if from_text else []))
    if all(isinstance(value, kinds) for value in cells.values):
        with suppress(ValueError, OverflowError):
            if not any("_" in value for value in cells.values if isinstance(value, str)):
                return np.array([np.nan if v is None else float(v) for v in cells.values]).take(cells.codes)
    return None


def _levels(column: Column, cells: Coded, site: Site) -> Coded:
    matcher, markers = column.matcher, column.markers
    if column.levels is None and not markers:
        return cells
    names = level_names(cells.values)
    if column.levels and not site.has_flags and matcher.exact.keys() >= set(names):
        return cells._replace(values=names)
    is_gap, found, matches = gap_test(markers), list(names), []
    for at in np.flatnonzero(np.bincount(cells.codes, minlength=len(names))).tolist():
        if (name := names[at]) is None or (markers and is_gap(tidy(name))):
            found[at] = None
        elif name in matcher.exact:
            continue
        elif column.levels and (level := matcher.find(name)) is not None:
            found[at] = column.levels[level]
            if not site.training and found[at] != (name if column.spelling == "apart" else tidy(name)):
                matches.append((name, found[at]))
        elif column.spelling != "apart" or not name.strip():
            found[at] = tidy(name) or None
    for name, known in matches[:_MOST_MATCHES_NOTED]:
        text = f"Column {site.name!r} has {name!r}: read as the level {known!r}."
        site.notes.append(Note(text, "warning" if column.spelling == "apart" else "decision"))
    return cells._replace(values=found)


def _given(column: Column, values: Array, site: Site, given: Kind | None) -> Array:
    """Cells that arrived as numbers, dates or durations."""
    if given in ("number", None) and (markers := numeric_markers(column.missing)):
        values = np.where(np.isin(values, markers), np.nan, values)
    if given is None or (given == "number" and column.takes_numbers_as_given):
        return values
    if given == "number" and column.kind == "date":
        days = days_of_numbers(values)
        _refuse_unsuited(np.isnan(days) & ~np.isnan(values), column, values, site, given)
        return days
    if given == "number" and column.kind == "boolean":
        _refuse_unsuited(~np.isnan(values) & (values != 0) & (values != 1), column, values, site, given)
    elif given != column.kind and not column.guessed:
        _refuse_unsuited(~np.isnan(values), column, values, site, given)
    if column.unit == "%" and column.bare is None and (rows := np.flatnonzero(np.abs(values) > 0)).size:
        raise site.culprit(rows[0], values[rows[0]]).other_unit(column, "")
    return values / 100 if column.unit == "%" and column.bare == "percent" else values


def _refuse_unsuited(faults: Array, column: Column, values: Array, site: Site, given: Kind) -> None:
    if faults.any():
        row = int(faults.argmax())
        text = date_of(values[row]) if given == "date" else level_name(values[row].item())
        raise site.culprit(row, text).unreadable(column.kind, alone=column.kind != "boolean")


def _spelled(column: Column, cells: Spelled, site: Site) -> Array:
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
    settled: Any = {_ONLY_THIS_WAY: choice or usual, _ONLY_OTHER_WAY: _OTHER_WAY[choice or usual]}.get(proof)
    return column if settled in (None, choice) else replace(column, **{name: settled})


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
        other = _reading(words, replace(column, kind=following, guessed=following == "date"))
        values, findings = (
            np.where(np.isnan(values), other[0], values),
            findings | other[1] * np.isnan(values),
        )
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
    return (
        (second, first, True, findings) if choice in (",", "mdy") else (first, second, bool(choice), findings)
    )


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
