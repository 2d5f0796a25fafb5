"""What each column does: a panel for each, or a linear model's forest plot."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith.errors import InputError
from oddsmith.explanation import Driver, Explanation
from oddsmith.explanation.observed import Observed
from oddsmith.fitting import Chunk
from oddsmith.inference import summarise
from oddsmith.model import Model
from oddsmith.notes import listing
from oddsmith.plots.canvas import AS_TYPED, axes, grid_of, short, title
from oddsmith.plots.fitted import as_model, has_effect_per_term
from oddsmith.plots.forest import draw_effects, height_for
from oddsmith.plots.inputs import drawn, inputs_of, sampled
from oddsmith.plots.parameters import documented
from oddsmith.plots.ranking import RankedEffects
from oddsmith.plots.style import Style
from oddsmith.plots.traces import Painter
from oddsmith.sources.sample import SAMPLE_ROWS

Wanted = Sequence[str | int | Sequence[str | int]] | str | int | None


@documented(
    features="name, position or list of them: The columns to draw. A pair is a tuple of two, in the list.",
    most="int: How many panels or effects to draw, at most.",
    ax="Axes or list of Axes: Where to draw. No more panels are drawn than there are axes.",
)
def effects(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    features: Wanted = None,
    most: int = 15,
    ax: Axes | Sequence[Axes] | None = None,
    **style: Any,
) -> Any:
    """What each column does, as in the report.

    An additive model gets a panel for each column and pair, the most important first. A linear one gets
    a forest plot of its largest effects, unless `features` asks for panels or its formula needs them.

    With X, each panel shows where the rows lie, and with y also what happened in them. In a forest plot,
    X makes each number's step a round one near its standard deviation, in place of 1.

    Returns
    -------
    Axes, or an array of them where there are several panels
    """
    model = as_model(model)
    given: list[Axes] = [] if ax is None else list(np.ravel(ax))  # type: ignore[arg-type]
    if features is None and has_effect_per_term(model):
        sample = None if X is None else sampled(inputs_of(X, model))
        ranking = RankedEffects(model, sample, summarise(model) if model.statistics else None)
        return draw_effects(
            ranking, most, axes(next(iter(given), None), height_for(ranking, most)), Style(style)
        )
    explanation = Explanation(model)
    drivers = explanation.drivers(most) if features is None else _named(explanation, features)
    traces = [trace for driver in drivers for trace in driver.traces][: len(given) if given else most]
    panels = given or grid_of(len(traces))
    painter = Painter(model, None if X is None else _observed(model, X, y), Style(style))
    for trace, panel in zip(traces, panels, strict=False):
        if key := painter.draw(trace, panel):
            lines, names = [line for line, _ in key], [short(name, 16) for _, name in key]
            for text in panel.legend(lines, names, fontsize="x-small", framealpha=0.6).get_texts():
                text.set(**AS_TYPED)
        title(panel, short(trace.title, 36))
    return panels[0] if len(panels) == 1 else np.array(panels, object)


def _named(explanation: Explanation, features: Any) -> list[Driver]:
    encoding = explanation.model.encoding
    positions = {encoding.name(column): column for column in range(encoding.n_columns)}
    drivers = []
    for feature in features if isinstance(features, list | tuple) else [features]:
        columns = feature if isinstance(feature, list | tuple) else [feature]
        part = tuple(sorted(positions.get(each, -1) if isinstance(each, str) else each for each in columns))
        if part not in explanation.parts:
            known = [" and ".join(map(encoding.name, each)) for each in explanation.ranked_parts]
            raise InputError(f"The model has no effect of {feature!r} to draw. It has {listing(known)}.")
        drivers.append(explanation.driver_of(part))
    return drivers


def _observed(model: Model, X: Any, y: Any) -> Observed:
    inputs = inputs_of(X, model)
    rows = drawn(inputs.n_rows, SAMPLE_ROWS)
    if y is None:
        return Observed.of(model, inputs.take(rows), None, None, inputs.n_rows)
    sample = Chunk.of(inputs, y, model.spec.task, known=model.columns).take(rows)
    return Observed.of(model, sample.inputs, sample.targets, None, inputs.n_rows)
