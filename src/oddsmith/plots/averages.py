"""An effect plot: the average prediction along one column, through every term that holds it."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith.errors import InputError
from oddsmith.files.named import rows_of
from oddsmith.fitting.inference import average_predictions
from oddsmith.inference.delta_method import response_names
from oddsmith.inference.settings import described, positions_of, shown
from oddsmith.model import Model
from oddsmith.plots.canvas import AS_TYPED, axes, label, legend, short
from oddsmith.plots.fitted import as_model
from oddsmith.plots.parameters import documented
from oddsmith.plots.style import MARKERS, Style
from oddsmith.sources.counting import usable_rows
from oddsmith.sources.sample import sample_of
from oddsmith.terms.cells import Cells

_POINTS = 40
_MOST_LINES = 12
_FEW_VALUES = 4
# Levels' bars stand side by side within this share of the space between two levels.
_DODGE = 0.4


@documented(
    model="estimator: One that was fitted without a penalty.",
    data="data frame or path: The rows that it was fitted to, with the target.",
    column="str: The column on the horizontal axis.",
    by="str: Draw a line for each level of this column, or for each quartile of a number.",
    level="float: The confidence level of the intervals.",
)
def predictions(
    model: Any,
    data: Any,
    column: str,
    by: str | None = None,
    *,
    level: float = 0.95,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """The prediction along `column`, averaged over the rows, with intervals."""
    model = as_model(model)
    names = [column] if by is None else [by, column]
    if by == column:
        raise InputError("by must name another column than the one on the axis.")
    *others, along = positions = positions_of(model, names)
    with rows_of(model, data) as rows:
        cells = model.encoding.cells(sample_of(rows.mapped(partial(usable_rows, spec=model.spec))).inputs)
        values = [_values(model, cells, at, is_axis=at == along) for at in positions]
        lines = [described(model, {at: value}) for at in others for value in values[0]] or [""]
        if len(lines) > _MOST_LINES:
            raise InputError(f"{by!r} has {len(lines):,} levels, and up to {_MOST_LINES} lines are drawn.")
        found = average_predictions(model, rows, dict(zip(names, values, strict=True)), level)
    subjects = response_names(model)
    subject_names = subjects if len(subjects) > 1 else [""]
    series = [", ".join(filter(None, [subject, line])) for subject in subject_names for line in lines]
    curves = np.stack([found.estimate, found.low, found.high]).reshape(3, len(series), -1).swapaxes(0, 1)
    ax, is_curve = axes(ax), along not in model.encoding.categories and len(values[-1]) == _POINTS
    ticks = [shown(model, along, value) for value in values[-1]]
    drawn = (_curves if is_curve else _points)(ax, ticks, curves, Style(style))
    label(ax, column, subjects[0].removeprefix("the ") if len(subjects) == 1 else "prediction")
    caption = f"Averaged over the rows, with {level:.0%} intervals."
    legend(ax, list(zip(drawn, series, strict=True)) if series[1:] else [], caption)
    return ax


def _values(model: Model, cells: Cells, column: int, is_axis: bool) -> list[Any]:
    if (category := model.encoding.categories.get(column)) is not None:
        return list(category.levels)
    numbers = cells.numbers(column)
    numbers = numbers[~np.isnan(numbers)]
    distinct = np.unique(numbers)
    if len(distinct) <= _FEW_VALUES:
        return list(distinct)
    if is_axis:
        return list(np.linspace(distinct[0], distinct[-1], _POINTS))
    return list(np.unique(np.quantile(numbers, [0.25, 0.5, 0.75])))


def _curves(ax: Axes, points: list[Any], curves: Any, style: Style) -> list[Any]:
    drawn = []
    for at, (estimate, low, high) in enumerate(curves):
        drawn += ax.plot(points, estimate, **style.series(at))
        ax.fill_between(points, low, high, color=drawn[-1].get_color(), alpha=0.15, linewidth=0)
    return drawn


def _tick_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return "missing" if value is None else short(value, 16)


def _points(ax: Axes, ticks: list[Any], curves: Any, style: Style) -> list[Any]:
    drawn, places = [], np.arange(len(ticks))
    for at, (estimate, low, high) in enumerate(curves):
        moved = places + _DODGE * ((at + 0.5) / len(curves) - 0.5)
        drawn += ax.plot(
            moved,
            estimate,
            **style.series(at, marker=MARKERS[at % len(MARKERS)], markersize=6, linestyle="none"),
        )
        ax.vlines(moved, low, high, color=drawn[-1].get_color())
    ax.set_xticks(places, [*map(_tick_text, ticks)], **AS_TYPED)
    ax.set_xlim(-0.5, len(ticks) - 0.5)
    return drawn
