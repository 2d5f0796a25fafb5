"""What λ, and more rows, do to a fit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith.arrays import Array
from oddsmith.diagnostics.assessment import Assessment, LearningCurve
from oddsmith.errors import InputError
from oddsmith.explanation.units import number
from oddsmith.fitting import Chunk, MemorySource
from oddsmith.fitting.selection.held_out import assess
from oddsmith.plots.canvas import Entry, axes, label, legend, plain_log_ticks, short
from oddsmith.plots.fitted import as_model
from oddsmith.plots.inputs import inputs_of
from oddsmith.plots.parameters import documented
from oddsmith.plots.style import GUIDE, PALE_GREY, Style
from oddsmith.selection.results import Search
from oddsmith.tuning.choices import Tuning

_NAMED_PATHS = 6
_GREY_PATHS = 100
_MOST_MARKED = 15


def _search_of(result: Any) -> Search:
    search = getattr(result, "search_", result)
    if not isinstance(search, Search):
        raise InputError("This plot needs a search for λ: pass a fitted LogisticRegressionCV or RidgeCV.")
    return search


def _lambda_axis(ax: Axes, strengths: Array, up: str) -> None:
    positive = strengths[strengths > 0]
    if len(positive) == len(strengths):
        ax.set_xscale("log")
        plain_log_ticks(ax.xaxis)
    elif len(positive):
        ax.set_xscale("symlog", linthresh=positive.min())
    label(ax, "λ (a larger one makes a simpler model)", up)


def _cap_loss_axis(ax: Axes, ceiling: float) -> None:
    """An overfit's loss has no limit, and would hide the minimum."""
    if ax.get_ylim()[1] > ceiling > 0:
        ax.set_ylim(0, ceiling)


def _loss_curves(ax: Axes, x: Array, curve: Search | LearningCurve, style: Style) -> list[Entry]:
    """The loss on left-out rows, with a band of one standard error, and on the training rows."""
    circle, triangle = ("o", "^") if len(x) <= _MOST_MARKED else ("", "")
    (held_out,) = ax.plot(x, curve.held_out, **style.series(0, marker=circle))
    low, high = curve.held_out - curve.standard_error, curve.held_out + curve.standard_error
    ax.fill_between(x, low, high, color=held_out.get_color(), alpha=0.15, linewidth=0)
    (training,) = ax.plot(x, curve.training, **style.series(1, marker=triangle))
    return [(held_out, "left out, ± 1 s.e."), (training, "training")]


@documented(search="estimator: One that chose its own λ.")
def lambda_curve(search: Any, *, ax: Axes | None = None, **style: Any) -> Axes:
    """The loss against λ, from a fitted LogisticRegressionCV or RidgeCV."""
    search, ax = _search_of(search), axes(ax)
    entries = _loss_curves(ax, search.strengths, search, Style(style))
    _cap_loss_axis(ax, 1.5 * max(search.held_out[0], search.held_out[search.best]))
    entries.append((ax.axvline(search.strength, **GUIDE), f"chosen: {number(search.strength)}"))
    _lambda_axis(ax, search.strengths, search.loss_name)
    legend(ax, entries)
    return ax


@documented(path="path or estimator: What `logistic_path` returned, or an estimator that chose its own λ.")
def coefficient_path(path: Any, *, ax: Axes | None = None, **style: Any) -> Axes:
    """Each coefficient against λ, from `logistic_path` or a fitted LogisticRegressionCV or RidgeCV."""
    search = None if hasattr(path, "lambdas") else _search_of(path)
    if search is None:
        strengths, coefs, terms = (
            np.asarray(path.lambdas),
            np.asarray(path.coefs),
            getattr(path, "terms", None),
        )
    else:
        strengths, coefs, terms = search.strengths, search.coefs * search.term_scales, search.terms
    coefs = coefs.reshape(len(strengths), -1, coefs.shape[-1])
    # With several classes, each term is drawn for the class on which it has most effect.
    sizes = np.abs(coefs[search.best if search else -1]) + 1e-9 * np.abs(coefs).max(axis=0)
    lines = coefs[:, sizes.argmax(axis=0), np.arange(coefs.shape[-1])]
    order = np.argsort(-sizes.max(axis=0), kind="stable")[: _NAMED_PATHS + _GREY_PATHS]
    ax, look = axes(ax), Style(style)
    entries: list[Entry] = []
    for index, term in enumerate(order[:_NAMED_PATHS]):
        name = f"x{term + 1}" if terms is None else short(terms[term], 34)
        entries.append((ax.plot(strengths, lines[:, term], zorder=3, **look.series(index))[0], name))
    if len(order) > _NAMED_PATHS:
        others = ax.plot(strengths, lines[:, order[_NAMED_PATHS:]], color=PALE_GREY, linewidth=0.7)
        entries.append((others[0], f"the next {len(others)}" if len(order) < coefs.shape[-1] else "the rest"))
    if search:
        entries.append((ax.axvline(search.strength, **GUIDE), "chosen λ"))
    scaled = search is not None and (search.term_scales != 1).any()
    _lambda_axis(ax, strengths, "standardised coefficient" if scaled else "coefficient")
    legend(
        ax, entries, "Each term is drawn for the class that it affects most." if coefs.shape[1] > 1 else ""
    )
    return ax


@documented()
def learning_curve(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None, **style: Any) -> Axes:
    """The loss against the number of training rows, as a model is fitted again at its λ to parts of X and y.

    An Assessment that holds the curve already may stand for all three.
    """
    assessment = model if isinstance(model, Assessment) else _assessed(model, X, y)
    if (curve := assessment.learning_curve) is None:
        raise InputError("There is no learning curve to draw: the rows are too few to hold any out.")
    ax = axes(ax)
    entries = _loss_curves(ax, curve.rows, curve, Style(style))
    entries.append((ax.axhline(curve.baseline, **GUIDE), "no features"))
    _cap_loss_axis(ax, 2 * max(curve.baseline, curve.held_out[-1]))
    ax.set_xlim(left=0)
    ax.locator_params(axis="x", nbins=5)
    label(ax, "training rows", curve.loss_name)
    legend(ax, entries)
    return ax


def _assessed(estimator: Any, X: Any, y: Any) -> Assessment:
    model = as_model(estimator)
    if X is None or y is None:
        raise InputError("This plot needs a fitted estimator, and the X and y to fit it to again.")
    source = MemorySource(Chunk.of(inputs_of(X, model), y, model.spec.task, known=model.columns))
    return assess(source, model.spec, Tuning(choose_strength=False), model, curves=True)
