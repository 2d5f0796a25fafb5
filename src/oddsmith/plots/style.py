"""Colours and marker shapes, and the user's styling keywords laid over them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.cbook import normalize_kwargs
from matplotlib.colors import is_color_like
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#4D4D4D")
MARKERS = "o^sDvPX*<>"
DASHES = ("-", "--", "-.", ":")
INK, GREY, PALE_GREY = "#222222", "#777777", "#c4c4c4"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": ":", "zorder": 1.5}
"""A line to read the others against."""

_SCATTER_NAMES = {
    "edgecolor": "markeredgecolor",
    "edgecolors": "markeredgecolor",
    "facecolor": "markerfacecolor",
    "facecolors": "markerfacecolor",
    "linewidths": "linewidth",
}
# Up to so many points have this size and opacity.
_CROWDING = ((30, 9, 1.0), (400, 5.5, 0.95), (np.inf, 4, 0.75))
_OF_LINES = ("color", "linewidth", "linestyle")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _is_one_for_each(name: str, value: Any) -> bool:
    """A list such as [0, 0, 1] may instead be one colour."""
    return isinstance(value, list) and not ("color" in name and is_color_like(value))


class Style:
    """Line2D's keywords, and scatter's names for them. A list gives a value for each class or series."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        named = {_SCATTER_NAMES.get(name, name): value for name, value in keywords.items()}
        if "s" in named:
            named["markersize"] = named.pop("s") ** 0.5
        if isinstance(named.get("label"), tuple | np.ndarray):
            named["label"] = list(named["label"])
        self.given: dict[str, Any] = normalize_kwargs(named, Line2D)

    def _of(self, index: int) -> dict[str, Any]:
        return {
            name: value[index % len(value)] if _is_one_for_each(name, value) else value
            for name, value in self.given.items()
        }

    def series(self, index: int = 0, **defaults: Any) -> dict[str, Any]:
        """For a line, with or without markers, told from the others by its dashes as well as its colour."""
        dashes = DASHES[index % len(DASHES)]
        base = {"color": colour(index), "linestyle": dashes, "linewidth": 1.8, "markersize": 4}
        return base | defaults | self._of(index)

    def line(self, index: int = 0, **defaults: Any) -> dict[str, Any]:
        """For a line among points, which keep the marker keywords to themselves."""
        return {name: value for name, value in self.series(index, **defaults).items() if name in _OF_LINES}

    def points(self, index: int, count: int) -> dict[str, Any]:
        """For one class of a scatter of `count` points in all. Crowded points are smaller and paler."""
        size, alpha = next((size, alpha) for most, size, alpha in _CROWDING if count <= most)
        marker = MARKERS[index % len(MARKERS)]
        base = {
            "linestyle": "none",
            "marker": marker,
            "markersize": size * (1 if marker in "osD" else 1.2),  # pointed shapes look smaller
            "markerfacecolor": colour(index),
            "markeredgecolor": "white",
            "markeredgewidth": size / 12,
            "alpha": alpha,
        }
        own = {name: value for name, value in self._of(index).items() if name not in _OF_LINES}
        if not MarkerStyle(own.get("marker", marker)).is_filled():  # + and x are all edge
            base["markeredgecolor"] = own.get("markerfacecolor", colour(index))
            base["markeredgewidth"] = size / 4
        return base | own
