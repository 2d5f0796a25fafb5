"""The table that a paper prints: odds ratios with intervals, each category's baseline, and counts."""

import os
from collections.abc import Iterator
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


class Counts(NamedTuple):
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
    counts: Counts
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
        content = getattr(self, form := format_of(path))()
        with replacing(path) as draft:
            draft.write_text('<meta charset="utf-8">\n' * (form == "html") + content + "\n", encoding="utf-8")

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
        fields |= {"events": self.counts.events[:, places]} if len(self.counts.events) else {}
        if has_odds:
            fields["odds_ratio"], ends = by_line(summary.odds_ratio, 1), (summary.odds_low, summary.odds_high)
        else:
            fields["coef"], ends = by_line(summary.coef, 0), (summary.low, summary.high)
        return fields | {"low": by_line(ends[0]), "high": by_line(ends[1]), "p": by_line(summary.p)}

    def tables(self) -> list[Table]:
        fields, has_odds = self._fields(), self.summary.model.family.has_odds
        estimate = f"{'Odds ratio' if has_odds else 'Coefficient'} ({100 * self.summary.level:.6g}% CI)"
        header = ["Term", "N", *["Events"] * ("events" in fields), estimate, "p"]
        return [Table(title, header, list(self._rows(fields, at))) for at, title in enumerate(self.equations)]

    def _rows(self, fields: dict[str, Array], equation: int) -> Iterator[list[str]]:
        has_odds = "odds_ratio" in fields
        names = ("odds_ratio" if has_odds else "coef", "low", "high", "p")
        for heading, run in groupby(enumerate(self._lines), lambda entry: entry[1].heading):
            if heading is not None:
                yield [heading, *[""] * (3 + ("events" in fields))]
            for at, line in run:
                estimate, low, high, p = (float(fields[name][equation, at]) for name in names)
                rows = float(fields["rows"][at])
                events = [_share(fields["events"][equation, at], rows)] if "events" in fields else []
                interval = _interval(estimate, low, high, has_odds)
                yield [
                    _INDENT * (heading is not None) + line.label,
                    _count(rows),
                    *events,
                    f"{estimate:g} (reference)" if line.position is None else interval,
                    "" if isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}",
                ]

    @property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        model, (rows, events) = self.summary.model, self.counts
        statistics, encoding = statistics_of(model), model.encoding
        among = f", with {_count(events[0, -1])} events" if len(events) == 1 else ""
        errors = "" if statistics.errors == "plain" else f", from {statistics.errors} standard errors"
        incomplete = model.record.incomplete
        notes = {
            f"N = {_count(rows[-1])}{among}.": True,
            f"Left out: {counted(incomplete, 'incomplete row')}.": incomplete,
            "Counts are not weighted.": statistics.errors == "survey",
            "Estimates are by Firth's method.": model.spec.firth,
            f"{'Profile-likelihood' if self.by_profile else 'Wald'} intervals{errors}.": True,
            "A term of an interaction holds where the others are at their baseline or 0.": any(
                len(set(each.columns)) > 1 for each in encoding.coefficients
            ),
            "With no intercept, a category that has no reference is measured from a score of 0.": not (
                model.spec.intercept or model.family.couples_rows
            ),
        }
        return (" ".join(text for text, applies in notes.items() if applies),)


def format_of(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise InputError(f"The table's file must end in {', '.join(FORMATS)}; got {str(path)!r}.")
    return FORMATS[suffix]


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

    return shown(estimate) + f" ({shown(low)} to {shown(high)})" * (not isnan(low + high))
