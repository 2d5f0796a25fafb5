"""The sigmoid and the loss, which need no data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith import families
from oddsmith.plots.canvas import Entry, axes, label, legend
from oddsmith.plots.parameters import documented
from oddsmith.plots.style import GUIDE, INK, Style, colour


@documented()
def sigmoid(*, ax: Axes | None = None, **style: Any) -> Axes:
    """g(z) = 1 / (1 + exp(-z)), and the class that each side of z = 0 predicts."""
    ax, z = axes(ax, 3.6), np.linspace(-8, 8, 321)
    ax.plot(z, families.sigmoid(z), **Style(style).series(color=INK))
    ax.axhline(0.5, **GUIDE)
    for index, (side, text) in enumerate([(-8, "z < 0: predict 0"), (8, "z ≥ 0: predict 1")]):
        ax.axvspan(0, side, color=colour(index), alpha=0.13, linewidth=0)
        ax.text(side * 0.55, 0.75 - 0.5 * index, text, ha="center", va="center")
    ax.set(xlim=(-8, 8), yticks=np.linspace(0, 1, 5))
    label(ax, "z = w·x + b", "g(z), the probability that y = 1")
    return ax


@documented()
def loss(*, ax: Axes | None = None, **style: Any) -> Axes:
    """The two branches of the logistic loss, against the predicted probability f = g(z)."""
    ax, z, look = axes(ax, 4.0), np.linspace(-6, 6, 241), Style(style)
    entries: list[Entry] = []
    for y, name in enumerate(["y = 0: loss = −log(1 − f)", "y = 1: loss = −log(f)"]):
        values, _ = families.Logistic().value_and_gradient(z, np.full(len(z), 1.0 - 2 * y))
        entries.append((ax.plot(families.sigmoid(z), values, **look.series(y))[0], name))
    ax.set(xlim=(0, 1), ylim=(0, 5))
    label(ax, "f = g(z), the predicted probability that y = 1", "loss")
    legend(ax, entries)
    return ax
