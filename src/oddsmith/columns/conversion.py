"""From cells to values, once the Column is known. The cells of files and of frames all pass through here."""

from decimal import Decimal

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.advice import Site
from oddsmith.columns.coded import Coded, Spelled, Values
from oddsmith.columns.column import Column, Kind, numeric_markers
from oddsmith.columns.levels import Matcher, date_of, gap_test, level_name, level_names, may_be_genotype, tidy
from oddsmith.columns.numeric_dates import days_of_numbers
from oddsmith.columns.parsing import values_of_text
from oddsmith.notes import Note

_MOST_MATCHES_NOTED = 5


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
    if isinstance(cells, Spelled):
        return values_of_text(column, cells, site)
    return _given(column, cells, site, given)


def mapped(cells: Values | Spelled, mapping: tuple[tuple[str, str], ...], given: Kind | None) -> Coded:
    coded, olds = _coded(cells, given), [old for old, _ in mapping]
    found = map(Matcher(olds, any_case=not any(map(may_be_genotype, olds))).find, coded.values)
    values = [value if at is None else mapping[at][1] for value, at in zip(coded.values, found, strict=True)]
    return coded._replace(values=values)


def _coded(cells: Values | Spelled, given: Kind | None) -> Coded:
    if isinstance(cells, Coded):
        return cells
    if isinstance(cells, Spelled):
        return cells.coded()
    return as_dates(Coded.of(cells)) if given == "date" else Coded.of(cells)


def as_dates(days: Coded) -> Coded:
    return days._replace(values=[None if day is None else date_of(day) for day in days.values])


def plain_numbers(cells: Coded, from_text: bool) -> Array | None:
    """The cells, if Python alone can tell that all are numbers. That is quick, and needs no Polars."""
    kinds = (int, float, Decimal, type(None), *([str] if from_text else []))
    # Python would read 1_2 as 12.
    if any(not isinstance(v, kinds) or (isinstance(v, str) and "_" in v) for v in cells.values):
        return None
    try:
        return np.array([np.nan if v is None else float(v) for v in cells.values]).take(cells.codes)
    except (ValueError, OverflowError):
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
