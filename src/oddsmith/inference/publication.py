"""The table that a paper prints: odds ratios with intervals, each category's baseline, and counts."""

import os
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import floor, inf, isnan, log10, nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.atomic import replacing
from oddsmith.errors import InputError
from oddsmith.inference import markup
from oddsmith.inference.covariance import statistics_of
from oddsmith.inference.display import NOT_ESTIMABLE, Result, Table
from oddsmith.inference.summary import Summary
from oddsmith.notes import counted

FORMATS = {".txt": "text", ".md": "markdown", ".html": "html", ".tex": "latex"}
_INDENT = 2 * markup.NO_BREAK


class TableCounts(NamedTuple):
    """Over the places of a block, and then for all the rows. NaN for a place that is no indicator."""

    rows: Array
    events: Array
    """A row for each equation; none where the model has no event to count."""


class _Line(NamedTuple):
    term: str
    heading: str | None
    """The category that it is listed under."""
    label: str
    place: int
    position: int | None
    """Among the summary's terms; None for a baseline."""


@dataclass(frozen=True, eq=False, repr=False)
class PublicationTable(Result):
    """It prints as text, shows as HTML in a notebook, and has a method for each format."""

    summary: Summary
    counts: TableCounts
    by_profile: bool

    @property
    def equations(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.summary.equations

    def text(self) -> str:
        """Aligned columns, for a terminal."""
        return repr(self).replace(markup.NO_BREAK, " ")

    def markdown(self) -> str:
        """A pipe table."""
        return markup.markdown(self.tables(), self.notes)

    def html(self) -> str:
        """A fragment to put in a page."""
        return self._repr_html_()

    def latex(self) -> str:
        """A `table` environment."""
        return markup.latex(self.tables(), self.notes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file, in the format of its suffix.

        Parameters
        ----------
        path : path
            It ends in .txt, .md, .html or .tex.
        """
        form = format_of(path)
        heading = '<meta charset="utf-8">\n' if form == "html" else ""
        content = getattr(self, form)()
        with replacing(path) as draft:
            draft.write_text(f"{heading}{content}\n", encoding="utf-8")

    @cached_property
    def _lines(self) -> list[_Line]:
        encoding = self.summary.model.encoding
        positions = {place: at for at, place in enumerate(encoding.places.tolist(), self.summary.leading)}
        levels: dict[tuple[int, ...], list[int]] = {}
        for place in range(encoding.width):
            if encoding.at(place).kind == "level":
                levels.setdefault(encoding.at(place).columns, []).append(place)
        lines: dict[int, _Line] = {}
        for place in positions:
            term = encoding.at(place)
            if term.kind != "level":
                lines[place] = _Line(term.name, None, term.name, place, positions[place])
            elif place not in lines:
                for own in levels[term.columns]:
                    each, name = encoding.at(own), encoding.name(term.columns[0])
                    label = "(missing)" if each.level is None else each.level
                    lines[own] = _Line(each.name, name, label, own, positions.get(own))
        return list(lines.values())

    def _fields(self) -> dict[str, Array]:
        summary, lines, has_odds = self.summary, self._lines, self.summary.model.family.has_odds

        def by_line(values: Array, of_baseline: float = nan) -> Array:
            padded = np.pad(np.atleast_2d(values), ((0, 0), (0, 1)), constant_values=of_baseline)
            return padded[:, [-1 if line.position is None else line.position for line in lines]]

        places = [line.place for line in lines]
        fields = {"term": np.array([line.term for line in lines], object), "rows": self.counts.rows[places]}
        if len(self.counts.events):
            fields["events"] = self.counts.events[:, places]
        if has_odds:
            fields["odds_ratio"] = by_line(summary.odds_ratio, 1)
        else:
            fields["coef"] = by_line(summary.coef, 0)
        low, high = (summary.odds_low, summary.odds_high) if has_odds else (summary.low, summary.high)
        return fields | {"low": by_line(low), "high": by_line(high), "p": by_line(summary.p)}

    def tables(self) -> list[Table]:
        fields, has_odds = self._fields(), self.summary.model.family.has_odds
        estimate = f"{'Odds ratio' if has_odds else 'Coefficient'} ({100 * self.summary.level:.6g}% CI)"
        counts = ["N", "Events"] if "events" in fields else ["N"]
        header, tables = ["Term", *counts, estimate, "p"], []
        for equation, title in enumerate(self.equations):
            rows = []
            for heading, run in groupby(enumerate(self._lines), lambda entry: entry[1].heading):
                if heading is not None:
                    rows.append([heading] + [""] * (len(header) - 1))
                rows += [_row(fields, equation, at, line) for at, line in run]
            tables.append(Table(title, header, rows))
        return tables

    @property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        model, (rows, events) = self.summary.model, self.counts
        statistics, encoding = statistics_of(model), model.encoding
        among = f", with {_count(events[0, -1])} events" if len(events) == 1 else ""
        errors = "" if statistics.errors == "plain" else f", from {statistics.errors} standard errors"
        notes = [f"N = {_count(rows[-1])}{among}."]
        if model.record.incomplete:
            notes.append(f"Left out: {counted(model.record.incomplete, 'incomplete row')}.")
        if statistics.errors == "survey":
            notes.append("Counts are not weighted.")
        if model.spec.firth:
            notes.append("Estimates are by Firth's method.")
        notes.append(f"{'Profile-likelihood' if self.by_profile else 'Wald'} intervals{errors}.")
        if any(len(set(each.columns)) > 1 for each in encoding.coefficients):
            notes.append("A term of an interaction holds where the others are at their baseline or 0.")
        if not (model.spec.intercept or model.family.couples_rows):
            notes.append("With no intercept, a category that has no reference is measured from a score of 0.")
        return (" ".join(notes),)


def format_of(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"The table's file must end in {', '.join(FORMATS)}; got {str(path)!r}.")
    return FORMATS[suffix]


def _row(fields: dict[str, Array], equation: int, at: int, line: _Line) -> list[str]:
    is_ratio, rows = "odds_ratio" in fields, float(fields["rows"][at])
    names = ("odds_ratio" if is_ratio else "coef", "low", "high", "p")
    estimate, low, high, p = (float(fields[name][equation, at]) for name in names)
    cells = [line.label if line.heading is None else _INDENT + line.label, _count(rows)]
    if "events" in fields:
        cells.append(_share(fields["events"][equation, at], rows))
    if line.position is None:
        return [*cells, f"{estimate:g} (reference)", ""]
    return [*cells, _interval(estimate, low, high, is_ratio), _p(p)]


def _p(p: float) -> str:
    if isnan(p):
        return ""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _count(total: float) -> str:
    return "" if isnan(total) else f"{total:,.0f}"


def _share(events: float, rows: float) -> str:
    return f"{_count(events)} ({events / rows:.1%})" if rows > 0 else _count(events)


def _interval(estimate: float, low: float, high: float, is_ratio: bool) -> str:
    """With two decimals, or more where it takes them to give the interval's width two digits."""
    if isnan(estimate):
        return NOT_ESTIMABLE
    decimals = max(2, 1 - floor(log10(high - low))) if 0 < high - low < inf else 2

    def shown(value: float) -> str:
        if abs(value) >= 1e6 or (is_ratio and value < 0.01) or decimals > 8:
            return f"{value:.{2 if decimals <= 8 else 12}g}"
        return f"{value:,.{decimals}f}"

    return shown(estimate) if isnan(low + high) else f"{shown(estimate)} ({shown(low)} to {shown(high)})"
