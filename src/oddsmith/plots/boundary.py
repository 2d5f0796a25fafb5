"""Data, and a fitted model over it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.features.text import level_name
from oddsmith.model import Model
from oddsmith.plots.canvas import AS_TYPED, Entry, axes, blank, label, legend, number, short
from oddsmith.plots.fitted import as_model, from_parameters, is_parameters
from oddsmith.plots.forest import effects
from oddsmith.plots.ranking import Ranking
from oddsmith.plots.rows import (
    MOST_LEVELS,
    Feature,
    Features,
    Rows,
    inputs_of,
    padded,
    positions_of,
    sample_of,
)
from oddsmith.plots.section import Section
from oddsmith.plots.style import COLOURS, GREY, GUIDE, INK, Style, colour

_GRID = 240
_GRID_SCORES = 3_000_000
_SHADES = LinearSegmentedColormap.from_list("probability", ["#a9cfe5", "#ffffff", "#f3c8a6"])

Names = Sequence[str] | None


@dataclass(frozen=True)
class Scene:
    """A model, and the rows and features over which to draw it."""

    model: Model
    rows: Rows
    features: list[Feature]
    section: Section

    @classmethod
    def of(
        cls, fitted: Any, X: Any, y: Any, features: Features, names: Names, target: str | None, most: int = 2
    ) -> "Scene":
        if is_parameters(fitted):
            rows = Rows.of(inputs_of(X, names=names), y)
            model = from_parameters(fitted, rows.shown.n_columns, [0, 1] if y is None else rows.classes)
            rows = replace(rows, classes=[0, 1]) if y is None else rows
        else:
            model = as_model(fitted)
            rows = Rows.of(inputs_of(X, model.encoding, names), y, model)
        if model.kind == "linear" and len(model.coef) > 1:
            raise InputError("A model of several targets cannot be drawn. Fit one target at a time.")
        sample = sample_of(rows.everything)
        if features is None:
            features = _main_columns(model, rows, most)
        chosen = [rows.feature(position, model.encoding) for position in positions_of(features, sample)]
        return cls(model, replace(rows, target=target or rows.target), chosen, Section(model, chosen, sample))

    @property
    def positive(self) -> str:
        return f"P({short(self.rows.target, 20)} = {short(level_name((self.rows.classes or [1])[-1]), 20)})"


def drawable_columns(model: Model) -> list[int]:
    categories = model.encoding.categories
    too_wide = {column for column, category in categories.items() if len(category.levels) > MOST_LEVELS}
    return [column for column in range(model.encoding.n_columns) if column not in too_wide]


def _main_columns(model: Model, rows: Rows, most: int) -> list[int]:
    """Those with the largest effects, and numbers before categories."""
    columns = drawable_columns(model)
    if not columns:
        raise InputError(
            f"Every column has over {MOST_LEVELS} levels, too many for an axis. Plot the effects."
        )
    if len(columns) <= most:
        return columns
    allowed = set(columns)
    ranked = [column for column in Ranking(model, sample_of(rows.everything)).columns() if column in allowed]
    return sorted(ranked, key=model.encoding.categories.__contains__)[:most]


def data(
    X: Any,
    y: Any,
    *,
    features: Features = None,
    names: Names = None,
    target: str | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """The rows by class, over two `features` (by default the first two); or y against a single one.

    `names` and `target` name the columns of arrays. Tables and series have their own.
    """
    rows, ax, look = Rows.of(inputs_of(X, names=names), y), axes(ax), Style(style)
    rows = replace(rows, target=target or rows.target)
    for of_line, of_marker in (("color", "markerfacecolor"), ("linewidth", "markeredgewidth")):
        if of_line in look.given:
            look.given.setdefault(of_marker, look.given[of_line])
    first = range(min(rows.shown.n_columns, 2))
    across, *other = map(rows.feature, positions_of(first if features is None else features, rows.shown))
    if rows.targets is None:
        raise InputError("This plot needs y.")
    up = other[0] if other else Feature(-1, rows.target, rows.targets, [*map(level_name, rows.classes or ())])
    if other and rows.classes is None:
        _numbers_over(ax, rows, across, up, Normalize(*padded(rows.targets, 0.01)), look)
        entries, count = [], int(np.isfinite(across.values + up.values + rows.targets).sum())
    else:
        entries, count = _scatter(ax, rows, across.values, up.values, look)
    _frame(ax, across, up)
    legend(ax, entries if rows.classes else [], rows.caption(count))
    return ax


def decision_boundary(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    features: Features = None,
    names: Names = None,
    target: str | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Where the predicted class changes, over shaded probability and the rows.

    `model` is a fitted estimator, or the textbook's `(w, b)`, theta or all_theta. Of many columns, the two
    `features` are drawn (by default those with the largest effects) and the rest held at typical values.
    One feature gives `fitted_curve`, and a linear model gives contours of its prediction.
    """
    return draw(Scene.of(model, X, y, features, names, target), axes(ax), Style(style))


def fitted_curve(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    feature: str | int | None = None,
    names: Names = None,
    target: str | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """The prediction along one feature: the fitted sigmoid with its threshold, or a regression's curve."""
    return draw(Scene.of(model, X, y, feature, names, target, most=1), axes(ax), Style(style))


def model_figure(model: Any, data: Any, y: Any = None, *, features: Features = None) -> Figure:
    """A new figure with the picture that suits the model, as `oddsmith plot` draws it."""
    figure = blank(6.4, 5.2)
    if features is None and not is_parameters(model) and not drawable_columns(as_model(model)):
        effects(model, data, ax=figure.add_subplot())
    else:
        decision_boundary(model, data, y, features=features, ax=figure.add_subplot())
    return figure


def draw(scene: Scene, ax: Axes, style: Style, key: bool = True, colour_bar: bool = True) -> Axes:
    entries, count, remark = (
        _curve(scene, ax, style) if len(scene.features) == 1 else _map(scene, ax, style, colour_bar)
    )
    thinned = "" if scene.rows.targets is None else scene.rows.caption(count)
    legend(ax, entries * key, " ".join(filter(None, [scene.section.caption, thinned * key, remark])))
    return ax


Drawn = tuple[list[Entry], int, str]
"""The legend's entries, how many rows were drawn, and a remark for the caption."""


def _curve(scene: Scene, ax: Axes, style: Style) -> Drawn:
    model, rows, (across,) = scene.model, scene.rows, scene.features
    x = np.linspace(*across.limits, 4 * _GRID)
    scores, heights = scene.section.scores(x), rows.targets
    _name_axis(ax, "x", across)
    if model.kind == "linear":
        entries, count = _scatter(ax, rows, across.values, heights, style)
        entries += [(ax.plot(x, scores[:, 0], gid="curve", **style.line(color=INK))[0], "fitted")]
        if heights is not None:  # a wild curve may leave the picture, but must not flatten the rows
            ax.set_ylim(padded(np.append(heights, np.median(scores)), 0.2))
        label(ax, across.name, rows.target)
        return entries, count, ""
    probabilities = model.probabilities(scores)
    ax.set_yticks(np.linspace(0, 1, 5))
    if model.kind != "binary":  # each class's rows lie on a line of their own, under the curves
        rug = None if heights is None else -(heights + 1) * min(0.05, 0.3 / len(model.coef))
        _, count = _scatter(ax, rows, across.values, rug, style)
        label(ax, across.name, "probability")
        lines = [ax.plot(x, curve, **style.line(index))[0] for index, curve in enumerate(probabilities.T)]
        return list(zip(lines, _class_labels(rows), strict=True)), count, ""
    entries, count = _scatter(ax, rows, across.values, heights, style)
    entries += [(ax.plot(x, probabilities[:, 1], gid="curve", **style.line(color=INK))[0], "fitted")]
    margin = scores[:, 0] - _cut(model)
    before = np.flatnonzero((margin[:-1] < 0) != (margin[1:] < 0))
    crossings = x[before] + (x[1] - x[0]) * margin[before] / (margin[before] - margin[before + 1])
    for crossing in crossings:
        ax.axvline(crossing, gid="boundary", **GUIDE)
    where = f", at {crossings[0]:.4g}" if len(crossings) == 1 and not across.levels else ""
    entries += [(ax.axhline(model.threshold, **GUIDE), f"threshold {number(model.threshold)}{where}")]
    ax.set_ylim(-0.06, 1.06)
    label(ax, across.name, scene.positive)
    return entries, count, ""


def _cut(model: Model) -> float:
    """The score at the model's threshold."""
    with np.errstate(divide="ignore"):
        return float(np.log(model.threshold) - np.log1p(-model.threshold))


def _map(scene: Scene, ax: Axes, style: Style, colour_bar: bool) -> Drawn:
    model, rows, (across, up) = scene.model, scene.rows, scene.features
    side = int(np.clip((_GRID_SCORES / len(model.coef)) ** 0.5, 40, _GRID))
    x, y = np.meshgrid(np.linspace(*across.limits, side), np.linspace(*up.limits, side))
    scores = scene.section.scores(x.ravel(), y.ravel())
    _frame(ax, across, up)
    if model.kind == "linear":
        scale = Normalize(*padded(scores if rows.targets is None else rows.targets, 0.01))
        levels: Any = np.linspace(scale.vmin or 0, scale.vmax or 0, 13)
        ax.contourf(
            x, y, scores.reshape(x.shape), levels, norm=scale, cmap="viridis", extend="both", alpha=0.55
        )
        count = _numbers_over(ax, rows, across, up, scale, style)
        return [], count, "The shading is the prediction, and each point's colour is its own value."
    probabilities = model.probabilities(scores).reshape(side, side, -1)
    if model.kind == "binary":
        shading = ax.contourf(x, y, probabilities[..., 1], np.linspace(0, 1, 11), cmap=_SHADES, zorder=0)
        if colour_bar:
            _colour_bar(ax, shading, scene.positive)
        margins, name = [scores[:, 0] - _cut(model)], f"boundary, P = {number(model.threshold)}"
    else:
        _shade_regions(ax, probabilities, (*across.limits, *up.limits))
        if len(model.coef) > len(COLOURS):
            _name_regions(
                ax, np.column_stack([x.ravel(), y.ravel()]), scores.argmax(axis=1), _class_labels(rows)
            )
        second, best = np.partition(scores, -2, axis=1)[:, -2:].T
        winners = scores.T[np.unique(scores.argmax(axis=1))]
        margins, name = [own - np.where(own == best, second, best) for own in winners], "boundary"
    entries, count = _scatter(ax, rows, across.values, up.values, style)
    margins, line = (
        [margin for margin in margins if margin.min() < 0 < margin.max()],
        style.line(color=INK, linewidth=1.6 if len(margins) < 5 else 0.9),
    )
    stroke = {"colors": [line["color"]], "linewidths": line["linewidth"], "linestyles": [line["linestyle"]]}
    for margin in margins:
        ax.contour(x, y, margin.reshape(x.shape), [0], zorder=3, **stroke).set_gid("boundary")
    if not margins:
        only = level_name(model.predictions(scores[:1]).tolist()[0])
        return entries, count, f"No boundary is in view: the prediction here is always {short(only, 30)}."
    return [*entries, (Line2D([], [], **line), name)], count, ""


def _shade_regions(ax: Axes, probabilities: Array, extent: tuple[float, float, float, float]) -> None:
    """The likeliest class's colour, paler where it is less sure."""
    count = probabilities.shape[-1]
    tints = np.array([to_rgb(colour(index)) for index in range(count)])[probabilities.argmax(axis=-1)]
    depth = 0.05 + 0.25 * (probabilities.max(axis=-1, keepdims=True) * count - 1) / (count - 1)
    image = 1 - depth * (1 - tints)
    ax.imshow(image.clip(0, 1), origin="lower", extent=extent, aspect="auto", interpolation="none", zorder=0)


def _name_regions(ax: Axes, grid: Array, winners: Array, names: list[str]) -> None:
    """Colours repeat among many classes, so each region with room for it is named near its middle."""
    backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
    for winner in np.flatnonzero(np.bincount(winners) > 0.005 * len(winners)):
        inside = grid[winners == winner]
        x, y = inside[np.square((inside - inside.mean(axis=0)) / grid.std(axis=0)).sum(axis=1).argmin()]
        ax.text(
            x,
            y,
            short(names[winner], 12),
            ha="center",
            va="center",
            size="x-small",
            bbox=backing,
            zorder=4,
            **AS_TYPED,
        )


def _scatter(ax: Axes, rows: Rows, x: Array, y: Array | None, style: Style) -> tuple[list[Entry], int]:
    if y is None or rows.targets is None:  # with no points, a key to the classes' colours is still needed
        keys = [Line2D([], [], **style.points(index, 100)) for index in range(len(rows.classes or ()))]
        return list(zip(keys, _class_labels(rows), strict=True)) if len(keys) > 2 else [], 0
    known = np.isfinite(x) & np.isfinite(y)
    count = int(known.sum())
    if rows.classes is None:
        return [(ax.plot(x[known], y[known], **style.points(0, count))[0], "rows")], count
    entries: list[Entry] = []
    for index, name in enumerate(_class_labels(rows)):
        own = known & (rows.targets == index)
        look = {"zorder": 2.5 - own.mean() / 2} | style.points(index, count)  # rare classes on top
        entries.append((ax.plot(x[own], y[own], **look)[0], name))
    return entries, count


def _class_labels(rows: Rows) -> list[str]:
    """A label like 1 or "yes" means little without its column's name."""
    names = [level_name(name) or "" for name in rows.classes or ()]
    return [f"{short(rows.target, 24)} = {name}" for name in names] if len(names) <= 2 else names


def _numbers_over(ax: Axes, rows: Rows, across: Feature, up: Feature, scale: Normalize, style: Style) -> int:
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
    _colour_bar(ax, dots, rows.target)
    return int(known.sum())


def _colour_bar(ax: Axes, shading: Any, name: str) -> None:
    bar = ax.figure.colorbar(shading, cax=ax.inset_axes((1.03, 0, 0.035, 1)))
    bar.set_label(short(name, 48), **AS_TYPED)
    bar.outline.set_linewidth(0.5)  # type: ignore[operator]


def _frame(ax: Axes, across: Feature, up: Feature) -> None:
    _name_axis(ax, "x", across)
    _name_axis(ax, "y", up)
    label(ax, across.name, up.name)


def _name_axis(ax: Axes, which: str, feature: Feature) -> None:
    ax.set(**{f"{which}lim": feature.limits})
    if feature.levels:
        most = 20 if which == "y" else max(48 // len(feature.levels), 3)
        names = ["missing" if level is None else short(level, most) for level in feature.levels]
        size = "medium" if len(names) <= 4 else "x-small"
        getattr(ax, f"{which}axis").set_ticks(range(len(names)), names, fontsize=size, **AS_TYPED)
