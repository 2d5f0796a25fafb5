"""Data, and a fitted model over it."""

from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from oddsmith.columns.levels import level_name
from oddsmith.errors import InputError
from oddsmith.plots.canvas import Entry, axes, blank, grow_by_legend, legend
from oddsmith.plots.curve import draw_curve
from oddsmith.plots.drivers import effects
from oddsmith.plots.fitted import as_model, is_parameters
from oddsmith.plots.inputs import Features, inputs_of, positions_of
from oddsmith.plots.parameters import ANY_MODEL, documented
from oddsmith.plots.points import coloured_points, frame, scatter
from oddsmith.plots.regions import draw_regions
from oddsmith.plots.rows import Feature, PlottedRows, padded
from oddsmith.plots.scene import Names, Scene, has_boundary
from oddsmith.plots.style import Style


@documented()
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

    `label=["Rejected", "Admitted"]` names the classes in the legend, in their sorted order.
    """
    rows, ax, look = PlottedRows.of(inputs_of(X, names=names), y), axes(ax), Style(style)
    rows = replace(rows, target=target or rows.target)
    for of_line, of_marker in (("color", "markerfacecolor"), ("linewidth", "markeredgewidth")):
        if of_line in look.given:
            look.given.setdefault(of_marker, look.given[of_line])
    first = range(min(rows.shown.n_columns, 2))
    across, *other = map(rows.feature, positions_of(first if features is None else features, rows.shown))
    if rows.targets is None:
        raise InputError("This plot needs y.")
    up = other[0] if other else Feature(-1, rows.target, rows.targets, [*map(level_name, rows.classes or ())])
    entries: list[Entry] = []
    if other and rows.classes is None:
        count = coloured_points(ax, rows, across, up, Normalize(*padded(rows.targets, 0.01)), look)
    else:
        entries, count = scatter(ax, rows, across.values, up.values, look)
    frame(ax, across, up)
    legend(ax, entries if rows.classes or "label" in look.given else [], rows.caption(count))
    return ax


@documented(model=ANY_MODEL)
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

    Of many columns, the two `features` are drawn (by default those with the largest effects) and the rest
    held at typical values. One feature gives `fitted_curve`, and a linear model gives contours of its
    prediction.
    """
    return draw(Scene.of(model, X, y, features, names, target), axes(ax), Style(style))


@documented(
    model=ANY_MODEL,
    feature="name or position: The column on the axis. By default, that with the largest effect.",
)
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


@documented(model=ANY_MODEL, data="array or data frame: The rows to draw.")
def model_figure(model: Any, data: Any, y: Any = None, *, features: Features = None) -> Figure:
    """A new figure with the picture that suits the model, as `oddsmith plot` draws it."""
    figure = blank(6.4, 4.8)
    if features is None and not is_parameters(model) and not has_boundary(as_model(model)):
        effects(model, data, y, ax=figure.add_subplot())
    else:
        decision_boundary(model, data, y, features=features, ax=figure.add_subplot())
    return grow_by_legend(figure)


def draw(scene: Scene, ax: Axes, style: Style, key: bool = True, colour_bar: bool = True) -> Axes:
    if len(scene.features) == 1:
        drawn = draw_curve(scene, ax, style)
    else:
        drawn = draw_regions(scene, ax, style, colour_bar)
    thinned = scene.rows.caption(drawn.n_rows) if key and scene.rows.targets is not None else ""
    caption = " ".join(filter(None, [scene.section.caption, thinned, drawn.remark]))
    legend(ax, drawn.entries if key else [], caption)
    return ax
