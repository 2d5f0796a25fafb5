"""What λ, and more rows, do to a fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith.arrays import Array
from oddsmith.columns.inputs import Inputs
from oddsmith.errors import InputError
from oddsmith.explanation.units import number
from oddsmith.fitting import Chunk, MemorySource, Spec, fit
from oddsmith.fitting.selection.held_out import assess
from oddsmith.fitting.selection.tuned import fit_tuned
from oddsmith.model import Model
from oddsmith.model.tuning import Tuning
from oddsmith.plots.boundary import draw
from oddsmith.plots.canvas import Entry, axes, label, legend, panels, plain_log_ticks, short, title
from oddsmith.plots.fitted import as_model
from oddsmith.plots.rows import Features, Rows, column_of, inputs_of, positions_of
from oddsmith.plots.scene import Names, Scene
from oddsmith.plots.section import Section
from oddsmith.plots.style import GUIDE, Style
from oddsmith.selection.results import Assessment, LearningCurve, Search

_NAMED_PATHS = 6
_GREY_PATHS = 100


def overfitting(
    X: Any,
    y: Any,
    lambdas: Sequence[float] | None = None,
    *,
    degree: int = 6,
    features: Features = None,
    names: Names = None,
    target: str | None = None,
    ax: Sequence[Axes] | None = None,
    **style: Any,
) -> list[Axes]:
    """Underfit, good fit and overfit: a polynomial in one or two features, at three λ from large to small.

    The model is logistic for classes, and linear for numbers. `lambdas` apply to the terms as given. By
    default the terms are standardised, and cross-validation chooses the middle λ.
    """
    if lambdas is not None and len(lambdas) != 3:
        raise InputError(f"Give three values of λ; got {len(lambdas)}.")
    rows = Rows.of(inputs_of(X, names=names), y)
    chosen = positions_of(range(min(rows.shown.n_columns, 2)) if features is None else features, rows.shown)
    columns = [column_of(rows.shown, position) for position in chosen]
    inputs = Inputs(rows.shown.n_rows, None, columns, tuple(map(rows.shown.name, chosen)))
    rows = replace(rows, shown=inputs, target=target or rows.target)
    task: Any = "classification" if rows.classes else "regression"
    source = MemorySource(Chunk.of(inputs, rows.targets, task))
    options = Spec(task, degree=degree, standardize=lambdas is None, missing="impute", drop_unlabelled=True)
    strengths = _around_the_best(source, options) if lambdas is None else sorted(lambdas, reverse=True)
    three = panels(ax, 3)
    for panel, name, strength in zip(three, ("Underfit", "Good fit", "Overfit"), strengths, strict=True):
        model = fit(source, replace(options, strength=strength))
        shown = [rows.feature(position, model.encoding) for position in range(len(chosen))]
        labelled = replace(model, classes=rows.classes and np.array(rows.classes, object))  # type: ignore[arg-type]
        draw(
            Scene(labelled, rows, shown, Section(model, shown, inputs)),
            panel,
            Style(style),
            panel is three[1],
            panel is three[2],
        )
        title(panel, f"{name}: λ = {number(strength)}\n{_training_score(model, rows)}")
    for panel in three[1:]:
        panel.set_ylabel("")
    return three


def _around_the_best(source: MemorySource, options: Spec) -> list[float]:
    best = fit_tuned(source, options)[0].spec.strength
    strong = max(100 * best, 5 * source.chunk.inputs.n_rows)
    return [float(f"{strength:.2g}") for strength in (strong, best, min(best * 1e-4, 1e-6))]


def _training_score(model: Model, rows: Rows) -> str:
    predicted = model.apply(model.predictions, rows.shown, []).ravel()
    assert rows.targets is not None
    if rows.classes:
        return f"training accuracy {(predicted == rows.targets).mean():.0%}"
    return f"training RMSE {number(np.sqrt(np.nanmean((predicted - rows.targets) ** 2)))}"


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


def _loss_curves(ax: Axes, x: Array, curve: Search | LearningCurve, style: Style) -> list[Entry]:
    """The loss on left-out rows, with a band of one standard error, and on the training rows."""
    dots = len(x) <= 15
    (held_out,) = ax.plot(x, curve.held_out, **style.series(0, marker="o" * dots))
    low, high = curve.held_out - curve.spread, curve.held_out + curve.spread
    ax.fill_between(x, low, high, color=held_out.get_color(), alpha=0.15, linewidth=0)
    (training,) = ax.plot(x, curve.training, **style.series(1, marker="^" * dots))
    return [(held_out, "left out, ± 1 s.e."), (training, "training")]


def lambda_curve(search: Any, *, ax: Axes | None = None, **style: Any) -> Axes:
    """The loss against λ, from a fitted LogisticRegressionCV or RidgeCV."""
    search, ax = _search_of(search), axes(ax)
    entries = _loss_curves(ax, search.strengths, search, Style(style))
    ceiling = 1.5 * max(search.held_out[0], search.held_out[search.best])
    if ax.get_ylim()[1] > ceiling > 0:  # an overfit's loss has no limit, and would hide the minimum
        ax.set_ylim(0, ceiling)
    entries.append((ax.axvline(search.strength, **GUIDE), f"chosen: {number(search.strength)}"))
    _lambda_axis(ax, search.strengths, search.loss_name)
    legend(ax, entries)
    return ax


def coefficient_path(path: Any, *, ax: Axes | None = None, **style: Any) -> Axes:
    """Each coefficient against λ, from `logistic_path` or a fitted LogisticRegressionCV or RidgeCV."""
    search = None if hasattr(path, "lambdas") else _search_of(path)
    strengths = np.asarray(path.lambdas) if search is None else search.strengths
    coefs = np.asarray(path.coefs) if search is None else search.coefs * search.term_scales
    coefs = coefs.reshape(len(strengths), -1, coefs.shape[-1])
    terms = search.terms if search else getattr(path, "terms", None)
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
        others = ax.plot(strengths, lines[:, order[_NAMED_PATHS:]], color="#c4c4c4", linewidth=0.7)
        entries.append((others[0], f"the next {len(others)}" if len(order) < coefs.shape[-1] else "the rest"))
    if search:
        entries.append((ax.axvline(search.strength, **GUIDE), "chosen λ"))
    scaled = search is not None and (search.term_scales != 1).any()
    _lambda_axis(ax, strengths, "standardised coefficient" if scaled else "coefficient")
    legend(ax, entries, "Each term is drawn for the class that it affects most." * (coefs.shape[1] > 1))
    return ax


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
    ceiling = 2 * max(curve.baseline, curve.held_out[-1])
    if ax.get_ylim()[1] > ceiling > 0:
        ax.set_ylim(0, ceiling)
    ax.set_xlim(left=0)
    ax.locator_params(axis="x", nbins=5)
    label(ax, "training rows", curve.loss_name)
    legend(ax, entries)
    return ax


def _assessed(estimator: Any, X: Any, y: Any) -> Assessment:
    model = as_model(estimator)
    if X is None or y is None or estimator is model:
        raise InputError("This plot needs a fitted estimator, and the X and y to fit it to again.")
    chosen = model.spec  # which may have come from a search
    options = replace(estimator._options(), strength=chosen.strength, l1_ratio=chosen.l1_ratio)
    source = MemorySource(Chunk.of(inputs_of(X, model), y, options.task))
    return assess(source, options, Tuning(choose_strength=False), model, curves=True)
