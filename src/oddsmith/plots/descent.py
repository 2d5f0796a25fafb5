"""The shape of the cost, and the way down it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith import examples, families
from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.explanation.units import number
from oddsmith.families.squared_sigmoid import SquaredSigmoid
from oddsmith.fitting import Chunk, MemorySource, Spec
from oddsmith.fitting.fit import prepared
from oddsmith.objective import Objective, evaluate_together
from oddsmith.plots.canvas import Entry, axes, label, legend, panels, title
from oddsmith.plots.history import marked_if_diverging
from oddsmith.plots.inputs import drawn, inputs_of, numbers_of
from oddsmith.plots.parameters import PANELS, documented
from oddsmith.plots.rows import PlottedRows, padded
from oddsmith.plots.style import GREY, INK, Style, colour
from oddsmith.solvers import Settings
from oddsmith.solvers.gradient_descent import plain_steps, step_rule

_GRID = 60
_MOST_ROWS = 2000
# Beyond this, the sigmoid is within 0.3% of 0 or 1.
_FLAT_SCORE = 6.0


@documented(
    alpha="float: The learning rate α. By default, one that is sure not to overshoot.",
    num_iters="int: The number of steps.",
    start="(float, float): The w and b to start from.",
    lambda_="float: The penalty λ.",
    squared_error="bool: Whether two classes get the squared error on a sigmoid, in place of the log loss.",
)
def cost_surface(
    x: Any,
    y: Any,
    *,
    alpha: float | None = None,
    num_iters: int = 1000,
    start: tuple[float, float] = (0.0, 0.0),
    lambda_: float = 0.0,
    squared_error: bool = False,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """J over (w, b) for one feature, and gradient descent's path from `start` at learning rate `alpha`.

    The cost is logistic for two classes, and linear for numbers. On 3D axes it is drawn as a surface.
    """
    rows, values, targets = _one_feature(x, y)
    task: Any = "classification" if rows.classes else "regression"
    spec = Spec(task, lambda_, solver="gd", learning_rate=alpha)
    with prepared(MemorySource(Chunk.of(values[:, None], targets, task)), spec) as problem:
        (objective,) = problem.objectives(lambda_, 0.0)
        rate, move = step_rule(objective, Settings(learning_rate=alpha))
        if squared_error and rows.classes:
            objective = replace(objective, family=SquaredSigmoid())
        first = objective.evaluate(objective.design.from_user_units(np.array([start[::-1]], float).T))
        path = [first, *islice(plain_steps(objective, first, move), num_iters)]
        heights = np.array([point.value for point in path]) / len(values)
        kept = [point for point in path if point.value <= 1e3 * first.value]  # a runaway is cut short
        b, w = np.hstack([objective.design.in_user_units(point.theta) for point in kept])
        in_view = _with_plateaus(w, b, values) if squared_error else (w, b)
        grid = _grid_around(*in_view)
        costs = _costs_at(objective, *grid) / len(values)
    ax = axes(ax)
    track = _draw_surface(ax, grid, costs, [w, b, np.array([point.value for point in kept]) / len(values)])
    dots = np.unique(np.geomspace(1, len(w), 25).astype(int) - 1).tolist()
    look = Style(style).series(color=colour(1), marker="o", markevery=dots, zorder=4)
    ends: dict[str, Any] = {
        "linestyle": "none",
        "markersize": 8,
        "color": INK,
        "markeredgecolor": "white",
        "zorder": 5,
    }
    entries: list[Entry] = [
        (ax.plot(*(part[:1] for part in track), marker="s", **ends)[0], f"start, J = {number(heights[0])}"),
        (ax.plot(*track, gid="path", **look)[0], marked_if_diverging(f"α = {number(rate)}", heights)),
        (
            ax.plot(*(part[-1:] for part in track), marker="X", **ends)[0],
            f"step {len(w) - 1:,}, J = {number(heights[len(w) - 1])}",
        ),
    ]
    label(ax, "w", "b")
    legend(ax, entries, _sample_caption(rows, len(values)))
    return ax


def _grid_around(w: Array, b: Array) -> Sequence[Array]:
    return np.meshgrid(np.linspace(*padded(w, 0.5), _GRID), np.linspace(*padded(b, 0.3), _GRID))


def _with_plateaus(w: Array, b: Array, x: Array) -> tuple[Array, Array]:
    """A path may never leave its plateau, so the view also takes in a steep sigmoid that faces each way."""
    steep = np.array([-_FLAT_SCORE, _FLAT_SCORE]) / (x.std() or 1.0)
    return np.append(w, steep), np.concatenate([b, -steep * x.mean(), [-_FLAT_SCORE, _FLAT_SCORE]])


def _costs_at(objective: Objective, w: Array, b: Array) -> Array:
    thetas = objective.design.from_user_units(np.array([b.ravel(), w.ravel()]))
    points = evaluate_together([objective] * w.size, list(thetas.T[:, :, None]))
    return np.reshape([point.value for point in points], w.shape)


def _draw_surface(ax: Any, grid: Sequence[Array], costs: Array, track: list[Array]) -> list[Array]:
    """Returns as many of the path's coordinates as the axes have."""
    if ax.name == "3d":
        ax.plot_surface(*grid, costs, cmap="Blues", alpha=0.6, linewidth=0)
        ax.set_zlabel("cost J")
        return track
    levels = np.unique(
        [float(f"{level:.2g}") for level in np.quantile(costs, np.linspace(0.12, 0.97, 9) ** 2)]
    )
    ax.contourf(*grid, np.log(costs + 1e-3 * costs.mean()), 30, cmap="Blues", vmax=np.log(300 * costs.max()))
    ax.clabel(
        ax.contour(*grid, costs, levels, colors=GREY, linewidths=0.7),
        fmt=number,
        colors=INK,
        fontsize="x-small",
    )
    return track[:2]


@documented(ax=PANELS)
def convexity(x: Any = None, y: Any = None, *, ax: Sequence[Axes] | None = None, **style: Any) -> list[Axes]:
    """Squared error on a sigmoid beside log loss, as w turns with the boundary held at the mean of x.

    A convex cost never rises above the straight line between two of its points. With no data, x is 0 to 5.
    """
    if x is None:
        x, y = np.arange(6), examples.six_points().y
    rows, values, targets = _one_feature(x, y)
    if len(rows.classes or ()) != 2 or not values.std():
        raise InputError("This plot needs two classes, and a feature that varies.")
    centred, look, both = values - values.mean(), Style(style), panels(ax, 2)
    w = np.linspace(-10, 10, 201) / values.std()
    scores, signs = np.outer(centred, w), 1 - 2 * targets[:, None]
    squared, _ = SquaredSigmoid().value_and_gradient(scores, signs)
    logistic, _ = families.Logistic().value_and_gradient(scores, signs)
    chord = [10, 140] if centred @ targets > 0 else [190, 60]  # from where w has the wrong sign
    names = ("Squared error: not convex", "crosses"), ("Log loss: convex", "stays under")
    for index, (panel, each_row, (name, verdict)) in enumerate(
        zip(both, (squared, logistic), names, strict=True)
    ):
        costs = each_row.mean(axis=0)
        panel.plot(w, costs, **look.series(index, linestyle="-", color=colour(1 - index)))
        (line,) = panel.plot(w[chord], costs[chord], "o--", color=INK, linewidth=1, markersize=4)
        title(panel, name)
        label(panel, "w", "cost J")
        legend(panel, [(line, f"J {verdict} this line")], _sample_caption(rows, len(values)))
    return both


def _one_feature(x: Any, y: Any) -> tuple[PlottedRows, Array, Array]:
    """A fair sample of x and y, since one that favoured rare classes would have another cost."""
    inputs = inputs_of(x)
    rows = PlottedRows.of(inputs, y)
    if inputs.n_columns != 1 or len(rows.classes or ()) > 2:
        raise InputError("A cost can be drawn for one feature and at most two classes.")
    chosen = drawn(inputs.n_rows, _MOST_ROWS)
    targets = np.ravel(y)[chosen]
    if rows.classes:
        targets = targets == rows.classes[-1]
    return rows, numbers_of(inputs.take(chosen), 0), targets.astype(float)


def _sample_caption(rows: PlottedRows, count: int) -> str:
    total = rows.everything.n_rows
    return f"The cost of a random {count:,} of {total:,} rows." if count < total else ""
