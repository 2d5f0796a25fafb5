"""Rows as points, on axes named after their features."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from oddsmith.arrays import Array
from oddsmith.columns.levels import level_name
from oddsmith.plots.canvas import AS_TYPED, Entry, label, short
from oddsmith.plots.rows import Feature, PlottedRows
from oddsmith.plots.style import COLOURS, GREY, Style
from oddsmith.plots.ticks import value_ticks


def scatter(ax: Axes, rows: PlottedRows, x: Array, y: Array | None, style: Style) -> tuple[list[Entry], int]:
    """Each set of points has a label, so that the user's own `ax.legend()` finds it too."""
    names = ["rows"] if rows.classes is None else class_labels(rows)
    if y is None or rows.targets is None:  # with no points, a key to the classes' colours is still needed
        looks = [style.points(index, 100) for index in range(len(names))]
        keys = [
            (Line2D([], [], **look), look.get("label", name)) for look, name in zip(looks, names, strict=True)
        ]
        return [*keys] if len(keys) > 2 else [], 0
    known = np.isfinite(x) & np.isfinite(y)
    count = int(known.sum())
    entries: list[Entry] = []
    for index, name in enumerate(names):
        own = known if rows.classes is None else known & (rows.targets == index)
        look = {"zorder": 2.5 - own.mean() / 2, "label": name}  # rare classes on top
        look |= style.points(index, count)
        entries.append((ax.plot(x[own], y[own], **look)[0], look["label"]))
    return entries, count


def class_labels(rows: PlottedRows) -> list[str]:
    """A label like 1 or "yes" means little without its column's name."""
    names = [level_name(name) or "" for name in rows.classes or ()]
    if len(names) > len(COLOURS) and max(map(len, names)) > 3:  # a number is short enough to mark a region
        return [f"{number}: {name}" for number, name in enumerate(names, 1)]
    return [f"{short(rows.target, 24)} = {name}" for name in names] if len(names) <= 2 else names


def coloured_points(
    ax: Axes, rows: PlottedRows, across: Feature, up: Feature, scale: Normalize, style: Style
) -> int:
    """Points coloured by their targets. Returns how many there are."""
    targets = np.full(len(up.values), np.nan) if rows.targets is None else rows.targets
    known = np.isfinite(across.values + up.values + targets)
    look = style.points(0, int(known.sum()))
    dots = ax.scatter(
        across.values[known],
        up.values[known],
        s=look["markersize"] ** 2,
        c=targets[known],
        marker=look["marker"],
        norm=scale,
        cmap="viridis",
        edgecolors=style.given.get("markeredgecolor", GREY),
        linewidths=look["markeredgewidth"],
        zorder=2,
    )
    add_colour_bar(ax, dots, rows.target)
    return int(known.sum())


def add_colour_bar(ax: Axes, shading: Any, name: str) -> None:
    bar = ax.figure.colorbar(shading, cax=ax.inset_axes((1.03, 0, 0.035, 1)))
    bar.set_label(short(name, 48), **AS_TYPED)
    bar.outline.set_linewidth(0.5)


def frame(ax: Axes, across: Feature, up: Feature) -> None:
    name_axis(ax, "x", across)
    name_axis(ax, "y", up)
    label(ax, across.name, up.name)


def name_axis(ax: Axes, which: str, feature: Feature) -> None:
    ax.set(**{f"{which}lim": feature.limits})
    axis = getattr(ax, f"{which}axis")
    if feature.levels:
        most = 20 if which == "y" else max(48 // len(feature.levels), 3)
        names = ["missing" if level is None else short(level, most) for level in feature.levels]
        size = "medium" if len(names) <= 4 else "x-small"
        axis.set_ticks(range(len(names)), names, fontsize=size, **AS_TYPED)
    elif not feature.units.is_plain:
        value_ticks(axis, feature.units, *feature.limits)
    elif which == "x" and axis.get_scale() == "linear":  # Matplotlib leaves too little room for −0.75
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
