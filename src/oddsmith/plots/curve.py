"""A model along one feature."""

import numpy as np
from matplotlib.axes import Axes

from oddsmith.arrays import Array
from oddsmith.explanation.units import number
from oddsmith.plots.canvas import label
from oddsmith.plots.points import class_labels, name_axis, scatter
from oddsmith.plots.rows import padded
from oddsmith.plots.scene import Drawn, Scene
from oddsmith.plots.style import GUIDE, INK, Style

_POINTS = 800


def draw_curve(scene: Scene, ax: Axes, style: Style) -> Drawn:
    model, rows, (across,) = scene.model, scene.rows, scene.features
    x = np.linspace(*across.limits, _POINTS)
    scores, heights = scene.section.scores(x), rows.targets
    name_axis(ax, "x", across)
    if not model.family.has_odds:
        entries, count = scatter(ax, rows, across.values, heights, style)
        entries += [(ax.plot(x, scores[:, 0], gid="curve", **style.line(color=INK))[0], "fitted")]
        if heights is not None:  # a wild curve may leave the picture, but must not flatten the rows
            ax.set_ylim(padded(np.append(heights, np.median(scores)), 0.2))
        label(ax, across.name, rows.target)
        return Drawn(entries, count)
    probabilities = model.probabilities(scores)
    ax.set_yticks(np.linspace(0, 1, 5))
    if not model.family.has_event:  # each class's rows lie on a line of their own, under the curves
        rug = None if heights is None else -(heights + 1) * min(0.05, 0.3 / probabilities.shape[1])
        _, count = scatter(ax, rows, across.values, rug, style)
        label(ax, across.name, "probability")
        lines = [ax.plot(x, curve, **style.line(index))[0] for index, curve in enumerate(probabilities.T)]
        return Drawn(list(zip(lines, class_labels(rows), strict=True)), count)
    entries, count = scatter(ax, rows, across.values, heights, style)
    entries += [(ax.plot(x, probabilities[:, 1], gid="curve", **style.line(color=INK))[0], "fitted")]
    crossings = _zeros(x, scores[:, 0] - scene.cut)
    for crossing in crossings:
        ax.axvline(crossing, gid="boundary", **GUIDE)
    show = across.units.value if across.units.is_date else "{:.4g}".format
    where = f", at {show(crossings[0])}" if len(crossings) == 1 and not across.levels else ""
    entries += [(ax.axhline(model.threshold, **GUIDE), f"threshold {number(model.threshold)}{where}")]
    ax.set_ylim(-0.06, 1.06)
    label(ax, across.name, scene.positive)
    return Drawn(entries, count)


def _zeros(x: Array, margin: Array) -> Array:
    before = np.flatnonzero((margin[:-1] < 0) != (margin[1:] < 0))
    return np.asarray(x[before] + (x[1] - x[0]) * margin[before] / (margin[before] - margin[before + 1]))
