"""The cost after each step."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.plots.canvas import Entry, axes, label, legend, plain_log_ticks
from oddsmith.plots.fitted import as_model, is_parameters
from oddsmith.plots.parameters import documented
from oddsmith.plots.style import Style


@documented(histories="list, estimator or dict: The costs, or the estimator that recorded them.")
def cost_history(histories: Any, *, ax: Axes | None = None, **style: Any) -> Axes:
    """The cost after each step, of a `J_history` or a fitted estimator, or of several in a dict by name."""
    named = histories if isinstance(histories, Mapping) else {"": histories}
    costs = {name: _costs(history) for name, history in named.items()}
    if not costs or not all(map(len, costs.values())):
        raise InputError("There is no cost to draw: a history is empty.")
    ax, look = axes(ax), Style(style)
    entries: list[Entry] = []
    for index, (name, values) in enumerate(costs.items()):
        dots = {"marker": "o"} if len(values) <= 25 else {}
        (line,) = ax.plot(np.arange(1, len(values) + 1), values, **look.series(index, **dots))
        entries.append((line, marked_if_diverging(name, values)))
    lengths = [len(values) for values in costs.values()]
    if max(lengths) > 20 * min(lengths):
        ax.set_xscale("log")
        plain_log_ticks(ax.xaxis)
    # A diverging cost leaves through the top, rather than flattening the others.
    steady = [values[0] for values in costs.values() if (np.diff(values) <= 1e-9 * values[0]).all()]
    if steady and ax.get_ylim()[1] > 2 * max(steady) > 0:
        ax.set_ylim(0, 2 * max(steady))
    label(ax, "iteration", "cost J")
    legend(ax, [entry for entry in entries if entry[1] != ""])
    return ax


def _costs(history: Any) -> Array:
    costs = history if is_parameters(history) else as_model(history).record.cost_history
    return np.ravel(costs).astype(float)


def marked_if_diverging(name: Any, costs: Array) -> Any:
    return f"{name} (diverges)".strip() if _diverges(costs) else name


def _diverges(costs: Array) -> bool:
    """Whether the cost ends above its start, or is still rising at times in the last tenth of the steps."""
    late = costs[-max(len(costs) // 10, 2) - 1 :]
    return not (costs[-1] <= costs[0] * (1 + 1e-9) and np.diff(late).max(initial=0) <= 1e-9 * costs.max())
