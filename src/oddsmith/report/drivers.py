"""The columns by importance: a line of words for each, and pictures of the first."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddsmith.explanation import Driver, Explanation
from oddsmith.explanation.observed import FEWEST_ROWS, Observed, counted_unit
from oddsmith.explanation.traces import Trace
from oddsmith.explanation.words import effect_words, score_names
from oddsmith.inference import format_p
from oddsmith.inference.column_tests import ColumnTests
from oddsmith.model import Model
from oddsmith.model.profile import Part
from oddsmith.plots.style import Style
from oddsmith.plots.traces import Painter, drawn_levels
from oddsmith.report.pictures import Picture, of_trace

_LEADING, _LISTED, _DRAWN_COLUMNS, _DRAWN_PAIRS = 6, 200, 30, 15


class Line(NamedTuple):
    driver: Driver
    bar: float
    """Its importance, as a share of the largest."""
    p: str


@dataclass(frozen=True)
class Drivers:
    effect_on: str
    lines: list[Line]
    unlisted: int
    is_by_tests: bool
    notes: tuple[str, ...]
    reading: list[str]
    """How to read the pictures."""
    columns: list[Picture]
    pairs: list[Picture]
    undrawn: int

    @property
    def leading(self) -> int:
        """How many lines are not folded away."""
        return _LEADING if len(self.lines) > 1.5 * _LEADING else len(self.lines)


def drivers_of(explanation: Explanation, observed: Observed | None, tests: ColumnTests | None) -> Drivers:
    model, results = explanation.model, _results(explanation, tests)
    parts = sorted(explanation.ranked_parts, key=lambda part: results.get(part, (np.inf, 0.0)))
    drivers = [*map(explanation.driver_of, parts[:_LISTED])]
    largest = max((driver.importance for driver in drivers), default=0.0) or 1.0
    lines = [
        Line(each, each.importance / largest, format_p(results.get(each.columns, (np.nan,))[0]))
        for each in drivers
    ]
    active = [driver for driver in drivers if driver.importance and driver.traces]
    columns = [driver for driver in active if len(driver.columns) == 1][:_DRAWN_COLUMNS]
    pairs = [driver for driver in active if len(driver.columns) == 2][:_DRAWN_PAIRS]
    painter = Painter(model, observed, Style({}))
    return Drivers(
        explanation.effect_on,
        lines,
        len(parts) - len(lines),
        bool(results),
        explanation.notes,
        _reading(model, observed, columns),
        _pictures(painter, columns),
        _pictures(painter, pairs),
        len(parts) - len(columns) - len(pairs),
    )


def _results(explanation: Explanation, tests: ColumnTests | None) -> dict[Part, tuple[float, float]]:
    """The p-value of each part that was tested, and what orders those that are too small to tell apart."""
    if tests is None:
        return {}
    p, statistic = np.fmin.reduce(np.atleast_2d(tests.p)), np.fmax.reduce(np.atleast_2d(tests.statistic))
    encoding, results = explanation.model.encoding, {}
    subjects = encoding.subjects()
    # Where several terms share their columns, the strongest comes last, and stands for them.
    for at in np.lexsort((statistic, -p)).tolist():
        if p[at] >= 0:
            columns = encoding.at(subjects[at].places[0]).columns
            results[tuple(sorted(set(columns)))] = float(p[at]), float(-statistic[at])
    return results


def _pictures(painter: Painter, drivers: list[Driver]) -> list[Picture]:
    return [
        of_trace(painter, trace, _caption(painter.model, driver, trace))
        for driver in drivers
        for trace in driver.traces
    ]


def _caption(model: Model, driver: Driver, trace: Trace) -> str:
    whole = f", for all of {driver.name}" if len(driver.traces) > 1 else ""
    words = effect_words(model, [trace], driver.importance)
    caption = f"Importance {driver.share:.1%}{whole}. Effect: {words}."
    ruler, *others = trace.rulers
    if others or len(ruler.points):
        return caption
    drawn, levels = len(drawn_levels(trace)), len(ruler.shown)
    return (
        caption
        if drawn == levels
        else f"{caption} Of {levels:,} levels, the {drawn} that matter most are drawn."
    )


def _reading(model: Model, observed: Observed | None, drawn: list[Driver]) -> list[str]:
    scale = f"how much it adds to {model.target}"
    if model.family.has_odds:
        odds = "the odds of each class" if len(model.intercept) > 1 else "the odds"
        scale = f"by how much it multiplies {odds}"
    said = [f"Each picture shows, for one column, {scale}, against an average row."]
    if any(trace.errors is not None for driver in drawn for trace in driver.traces):
        held = ", taking the other columns' effects as known" if model.encoding.shapes else ""
        said.append(f"Bands and pale lines are 95% intervals{held}.")
    return said if observed is None else said + _reading_of_bars(model, observed)


def _reading_of_bars(model: Model, observed: Observed) -> list[str]:
    unit = counted_unit(model)
    said = [f"Grey bars count the {unit}."]
    if observed.targets is not None:
        outcome = f"the mean of {model.target}" if model.classes is None else "each class's observed share"
        if model.family.has_event:
            outcome = f"the observed share with {model.target} = {score_names(model)[1]}"
        said.append(
            f"The dots on them are {outcome}, wherever there are {FEWEST_ROWS} {unit} or more. "
            "The dots may differ from the effect, since other columns differ between bars."
        )
    if observed.scale > 1:
        said.append(f"They are estimated from {observed.cells.n_rows:,} rows, drawn at random.")
    return said
