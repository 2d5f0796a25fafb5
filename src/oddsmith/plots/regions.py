"""A model over two features."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgb
from matplotlib.lines import Line2D

from oddsmith.arrays import Array
from oddsmith.columns.levels import level_name
from oddsmith.explanation.units import number
from oddsmith.plots.canvas import AS_TYPED, short
from oddsmith.plots.points import add_colour_bar, class_labels, coloured_points, frame, scatter
from oddsmith.plots.rows import padded
from oddsmith.plots.scene import Drawn, Scene
from oddsmith.plots.style import COLOURS, INK, Style, colour

_GRID = 200
_GRID_SCORES = 3_000_000
_SHADES = LinearSegmentedColormap.from_list("probability", ["#a9cfe5", "#ffffff", "#f3c8a6"])


def draw_regions(scene: Scene, ax: Axes, style: Style, colour_bar: bool) -> Drawn:
    model, rows, (across, up) = scene.model, scene.rows, scene.features
    side = int(np.clip((_GRID_SCORES / len(model.coef)) ** 0.5, 40, _GRID))
    grid = np.array(np.meshgrid(np.linspace(*across.limits, side), np.linspace(*up.limits, side)))
    scores = scene.section.scores(*grid.reshape(2, -1))
    frame(ax, across, up)
    if not model.family.has_odds:
        return _draw_predictions(scene, ax, style, grid, scores.reshape(side, side))
    probabilities = model.probabilities(scores).reshape(side, side, -1)
    if model.family.has_event:
        shading = ax.contourf(*grid, probabilities[..., 1], np.linspace(0, 1, 11), cmap=_SHADES, zorder=0)
        if colour_bar:
            add_colour_bar(ax, shading, scene.positive)
        margins, name = scores.T - scene.cut, f"boundary, P = {number(model.threshold)}"
    else:
        _shade_regions(ax, probabilities, (*across.limits, *up.limits))
        by_class = scores if scores.shape[1] > 1 else model.log_probabilities(scores)
        if by_class.shape[1] > len(COLOURS):
            _name_regions(ax, grid.reshape(2, -1).T, by_class.argmax(axis=1), class_labels(rows))
        margins, name = _leads(by_class), "boundary"
    entries, count = scatter(ax, rows, across.values, up.values, style)
    if (line := _draw_zeros(ax, grid, margins, style)) is None:
        only = level_name(model.predictions(scores[:1]).tolist()[0])
        remark = f"No boundary is in view: the prediction here is always {short(only, 30)}."
        return Drawn(entries, count, remark)
    return Drawn([*entries, (line, name)], count)


def _draw_predictions(scene: Scene, ax: Axes, style: Style, grid: Array, predictions: Array) -> Drawn:
    rows, (across, up) = scene.rows, scene.features
    low, high = padded(predictions if rows.targets is None else rows.targets, 0.01)
    scale, levels = Normalize(low, high), np.linspace(low, high, 13)
    ax.contourf(*grid, predictions, levels, norm=scale, cmap="viridis", extend="both", alpha=0.55)
    count = coloured_points(ax, rows, across, up, scale, style)
    return Drawn([], count, "The shading is the prediction, and each point's colour is its own value.")


def _leads(scores: Array) -> Array:
    """For each class that wins anywhere, its score less the best of the others."""
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    own = scores.T[np.unique(scores.argmax(axis=1))]
    return np.asarray(own - np.where(own == best, second, best))


def _draw_zeros(ax: Axes, grid: Array, margins: Array, style: Style) -> Line2D | None:
    """Where each margin is zero. Returns a line like those drawn, if there are any."""
    crossing = [margin.reshape(grid.shape[1:]) for margin in margins if margin.min() < 0 < margin.max()]
    line = style.line(color=INK, linewidth=1.6 if len(crossing) < 5 else 0.9)
    stroke = {"colors": [line["color"]], "linewidths": line["linewidth"], "linestyles": [line["linestyle"]]}
    for margin in crossing:
        ax.contour(*grid, margin, [0], zorder=3, **stroke).set_gid("boundary")
    return Line2D([], [], **line) if crossing else None


def _shade_regions(ax: Axes, probabilities: Array, extent: tuple[float, float, float, float]) -> None:
    """The likeliest class's colour, paler where it is less sure."""
    count = probabilities.shape[-1]
    tints = np.array([to_rgb(colour(index)) for index in range(count)])[probabilities.argmax(axis=-1)]
    depth = 0.05 + 0.25 * (probabilities.max(axis=-1, keepdims=True) * count - 1) / (count - 1)
    image = 1 - depth * (1 - tints)
    ax.imshow(image.clip(0, 1), origin="lower", extent=extent, aspect="auto", interpolation="none", zorder=0)


def _name_regions(ax: Axes, grid: Array, winners: Array, names: list[str]) -> None:
    """Colours repeat among many classes, so each region with room for it is marked near its middle."""
    backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
    look: dict[str, Any] = {"ha": "center", "va": "center", "size": "x-small", "zorder": 4} | AS_TYPED
    for winner in np.flatnonzero(np.bincount(winners) > 0.005 * len(winners)):
        inside = grid[winners == winner]
        x, y = inside[np.square((inside - inside.mean(axis=0)) / grid.std(axis=0)).sum(axis=1).argmin()]
        ax.text(x, y, names[winner].partition(": ")[0], bbox=backing, **look)
