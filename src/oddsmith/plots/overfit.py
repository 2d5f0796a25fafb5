"""One polynomial at three values of λ, each judged on rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith.columns.column import Columns
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.tables import columns_of
from oddsmith.errors import InputError, SeparationError
from oddsmith.explanation.units import number
from oddsmith.fitting import Chunk, MemorySource, Spec, fit
from oddsmith.fitting.choosing import ValidationCurve
from oddsmith.fitting.selection.tuned import curve_of
from oddsmith.model import Model
from oddsmith.plots.boundary import draw
from oddsmith.plots.canvas import panels, title
from oddsmith.plots.inputs import Features, column_of, inputs_of, positions_of
from oddsmith.plots.parameters import PANELS, documented
from oddsmith.plots.rows import PlottedRows
from oddsmith.plots.scene import Names, Scene
from oddsmith.plots.section import CrossSection
from oddsmith.plots.style import Style
from oddsmith.selection.trials import Trial
from oddsmith.tuning.choices import Tuning

# Real folds, since the shortcut of leave-one-out is poor just where a model overfits wildly.
_FOLDS = Tuning(folds=10)
# On standardised terms, it stands in for λ = 0 where that has no optimum, or has none without a fold.
_VANISHING_STRENGTH = 1e-9
# A good fit need not be the best: its loss may be so many times the best, if it makes this share of the gain.
_GOOD_RATIO, _GOOD_SHARE = 1.5, 0.5


@documented(
    lambdas="three floats: The values of λ, for the terms as given. By default the terms are standardised, "
    "and cross-validation chooses the middle one.",
    degree="int: The degree of the polynomial.",
    ax=PANELS,
)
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
    """A polynomial in one or two features, at three λ from large to small.

    The model is logistic for classes, and linear for numbers. A panel is a good fit if its held-out loss
    is near the best that any λ gives. Otherwise it is an underfit or an overfit.
    """
    if lambdas is not None and len(lambdas) != 3:
        raise InputError(f"Give three values of λ; got {len(lambdas)}.")
    rows = _narrowed(PlottedRows.of(inputs_of(X, names=names), y), features, target)
    task: Any = "classification" if rows.classes else "regression"
    source = MemorySource(Chunk.of(rows.shown, rows.targets, task))
    spec = Spec(task, degree=degree, standardize=lambdas is None, missing="impute", drop_unlabelled=True)
    curve = curve_of(source, spec, _FOLDS)
    strengths = _around(curve, rows.shown.n_rows) if lambdas is None else sorted(lambdas, reverse=True)
    three = panels(ax, 3)
    for panel, strength in zip(three, strengths, strict=True):
        model, remark = _fitted(source, replace(spec, strength=strength))
        draw(_scene(model, rows), panel, Style(style), key=panel is three[1], colour_bar=panel is three[2])
        trial = _held_out(source, replace(spec, strength=strength))
        heading = f"{_verdict(strength, trial, curve)}λ = {number(strength)}{remark}"
        title(panel, "\n".join([heading, *_scores(model, rows, trial)]))
    for panel in three[1:]:
        panel.set_ylabel("")
    return three


def _narrowed(rows: PlottedRows, features: Features, target: str | None) -> PlottedRows:
    """With only the columns that are drawn."""
    shown = rows.shown
    chosen = positions_of(range(min(shown.n_columns, 2)) if features is None else features, shown)
    columns, names = [column_of(shown, at) for at in chosen], tuple(map(shown.name, chosen))
    types = Columns.of(columns_of(shown)[at] for at in chosen)
    inputs = Inputs(shown.n_rows, None, columns, names, types=types)
    return replace(rows, shown=inputs, target=target or rows.target)


def _scene(model: Model, rows: PlottedRows) -> Scene:
    shown = [rows.feature(position, model.encoding) for position in range(rows.shown.n_columns)]
    labelled = replace(model, classes=np.array(rows.classes, object) if rows.classes else None)
    return Scene(labelled, rows, shown, CrossSection(model, shown, rows.shown))


def _around(curve: ValidationCurve | None, n_rows: int) -> list[float]:
    middle = curve.best.strength if curve else 1.0
    strengths = max(100 * middle, 5 * n_rows), middle, min(middle * 1e-4, 1e-6)
    return [float(f"{strength:.2g}") for strength in strengths]


def _fitted(source: MemorySource, spec: Spec) -> tuple[Model, str]:
    try:
        return fit(source, spec), ""
    except SeparationError:
        return fit(source, _with_some_penalty(spec)), " (no finite optimum)"


def _with_some_penalty(spec: Spec) -> Spec:
    return spec if spec.strength else replace(spec, strength=_VANISHING_STRENGTH, standardize=True)


def _held_out(source: MemorySource, spec: Spec) -> Trial | None:
    """None where the rows are too few to hold any out."""
    curve = curve_of(source, _with_some_penalty(spec), replace(_FOLDS, choose_strength=False))
    return curve.best if curve else None


def _verdict(strength: float, trial: Trial | None, curve: ValidationCurve | None) -> str:
    if trial is None or curve is None:
        return ""
    best, flattest = curve.best, curve.trials[0]
    gain = flattest.held_out - best.held_out
    slack = min((_GOOD_RATIO - 1) * best.held_out, (1 - _GOOD_SHARE) * gain)
    if trial.held_out <= best.held_out + max(slack, best.standard_error):
        return "Good fit: "
    return "Underfit: " if strength > best.strength else "Overfit: "


def _scores(model: Model, rows: PlottedRows, trial: Trial | None) -> list[str]:
    predicted = model.apply(model.predictions, rows.shown, []).ravel()
    assert rows.targets is not None
    if rows.classes:
        held_out = trial and f"held-out log loss {number(trial.held_out)}"
        training = f"training accuracy {(predicted == rows.targets).mean():.0%}"
    else:
        held_out = trial and f"held-out RMSE {number(np.sqrt(trial.held_out))}"
        training = f"training RMSE {number(np.sqrt(np.nanmean((predicted - rows.targets) ** 2)))}"
    return [held_out, training] if held_out else [training]
