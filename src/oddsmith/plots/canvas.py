"""Axes to draw on, and text on them that is drawn as typed."""

import sys
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import offset_copy

from oddsmith.errors import InputError
from oddsmith.explanation.units import number
from oddsmith.printable import printable

SIZE = (6.0, 4.6)
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Without these, Matplotlib reads text between dollar signs as a formula."""

_MOST_LEGEND_ENTRIES = 22
_CHARACTERS_PER_INCH = 14

Entry = tuple[Artist, object]


def blank(width: float = SIZE[0], height: float = SIZE[1]) -> Figure:
    """A figure that pyplot knows nothing of, so it needs no screen and is freed like any object."""
    return Figure((width, height), layout="constrained")


def _new_figure(width: float, height: float) -> Figure:
    if "matplotlib.pyplot" not in sys.modules and "ipykernel" not in sys.modules:
        return blank(width, height)
    from matplotlib import pyplot  # so that `plt.show()`, or the end of a notebook's cell, shows it

    return pyplot.figure(figsize=(width, height), layout="constrained")


def axes(ax: Axes | None, height: float = SIZE[1]) -> Axes:
    ax = _new_figure(SIZE[0], height).add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def panels(ax: Sequence[Axes] | None, count: int) -> list[Axes]:
    found = list(np.ravel(_new_figure(3.8 * count, 4.2).subplots(1, count) if ax is None else ax))  # type: ignore[arg-type]
    if len(found) != count:
        raise InputError(f"This plot has {count} panels, so ax must hold {count} axes; got {len(found)}.")
    return [axes(one) for one in found]


def grid_of(count: int) -> list[Axes]:
    """New axes, in rows of up to three."""
    across = min(max(count, 1), 3)
    down = max(-(-count // across), 1)
    figure = _new_figure(5.0 * across, 3.8 * down)
    return [figure.add_subplot(down, across, at + 1) for at in range(max(count, 1))]


def short(text: object, most: int = 60) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    shown = printable(text)
    return shown if len(shown) <= most else f"{shown[: most // 2]}…{shown[-((most - 1) // 2) :]}"


def exact_enough(value: float) -> str:
    """For a column's own value, which may be a year or a timestamp: every digit before the point."""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def label(ax: Axes, x: object, y: object) -> None:
    ax.set_xlabel(short(x), **AS_TYPED)
    ax.set_ylabel(short(y, 44), **AS_TYPED)


def title(ax: Axes, text: str) -> None:
    ax.set_title(text, loc="left", fontsize="medium", **AS_TYPED)


def plain_log_ticks(axis: Axis) -> None:
    """0.1 and 100 rather than powers of ten, and enough of them on a short range. Call it after drawing."""
    low, high = sorted(axis.get_view_interval())
    if high < 4 * low:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    else:
        most = 6 if high < 1e7 * low else 4  # a wide range has long labels
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 150 * low else (1,), numticks=most))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    axis.set_minor_formatter(NullFormatter())
    axis.set_ticks([], minor=True)


def legend(ax: Axes, entries: Sequence[Entry], caption: str = "") -> None:
    """A key under the plot, where it hides nothing, headed by anything that the reader must know."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    room = max(int(ax.get_position().width * figure.get_figwidth() * _CHARACTERS_PER_INCH), 30)
    if len(entries) > _MOST_LEGEND_ENTRIES:
        more = Line2D([], [], linestyle="none"), f"and {len(entries) - _MOST_LEGEND_ENTRIES + 1:,} more"
        entries = [*entries[: _MOST_LEGEND_ENTRIES - 1], more]
    texts = [short(text, room - 4) for _, text in entries]
    key = ax.legend(
        [artist for artist, _ in entries],
        texts,
        title=textwrap.fill(caption, room + 4),
        title_fontsize="small",
        fontsize="small",
        alignment="left",
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=offset_copy(ax.transAxes, figure, y=-36, units="points"),
        ncols=_columns(texts, room),
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        columnspacing=1.2,
        handletextpad=0.5,
    )
    for text in (*key.get_texts(), key.get_title()):
        text.set(**AS_TYPED)
    for sample in key.get_lines():
        sample.set(alpha=1, markersize=np.clip(sample.get_markersize(), 6, 8))


def legend_height(ax: Axes) -> float:
    """In inches."""
    key = ax.get_legend()
    return 0.0 if key is None else key.get_window_extent().height / ax.figure.dpi


def grow_by_legend(figure: Figure) -> Figure:
    """Add the legend's height to a figure of one plot, so that a long legend does not squash it."""
    figure.set_figheight(figure.get_figheight() + legend_height(figure.axes[0]))
    return figure


def _columns(texts: list[str], room: int) -> int:
    """The most columns that fit. Matplotlib fills them one after another."""
    for count in range(len(texts), 1, -1):
        widths = [column.max() + 6 for column in np.array_split([len(text) for text in texts], count)]
        if sum(widths) <= room + 4:
            return count
    return 1
