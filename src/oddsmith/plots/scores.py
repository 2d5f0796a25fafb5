"""How well a classifier ranks rows, and whether its probabilities mean what they say."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith.arrays import Array
from oddsmith.diagnostics.evaluation import ClassCurves, Evaluation
from oddsmith.errors import InputError
from oddsmith.fitting import Chunk, MemorySource
from oddsmith.fitting.selection.scoring import evaluate
from oddsmith.plots.canvas import Entry, axes, label, legend, short
from oddsmith.plots.fitted import as_model
from oddsmith.plots.inputs import inputs_of
from oddsmith.plots.parameters import documented
from oddsmith.plots.style import GUIDE, MARKERS, PALE_GREY, Style

_NAMED_CLASSES = 5
_SCORED = "fitted classifier or Evaluation: What `oddsmith.evaluate` returns needs no X and y."


@documented(model=_SCORED)
def roc(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None, **style: Any) -> Axes:
    """The ROC curve of a fitted classifier on X and y, or of an Evaluation: each class against the rest."""
    curves, ax = _curves_of(model, X, y), axes(ax)
    entries = _draw(
        ax,
        curves,
        lambda curve: (curve.false_positive_rate, curve.true_positive_rate),
        lambda curve: f": AUC {curve.auc:.3f}",
        Style(style),
    )
    entries.append((ax.plot([0, 1], [0, 1], **GUIDE)[0], "chance"))
    return _finished(ax, "false positive rate", "true positive rate", entries, curves)


@documented(model=_SCORED)
def precision_recall(
    model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None, **style: Any
) -> Axes:
    """Precision against recall, of a fitted classifier on X and y, or of an Evaluation."""
    curves, ax = _curves_of(model, X, y), axes(ax)
    entries = _draw(
        ax,
        curves,
        lambda curve: (curve.true_positive_rate, curve.precision),
        lambda curve: f": average {curve.average_precision:.3f}",
        Style({"drawstyle": "steps-pre"} | style),
    )
    if len(curves) == 1:
        entries.append((ax.axhline(curves[0].prevalence, **GUIDE), "chance"))
    return _finished(ax, "recall (share of the class found)", "precision", entries, curves)


@documented(model=_SCORED)
def calibration(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None, **style: Any) -> Axes:
    """The observed share of a class against its predicted probability, in bins of equal weight."""
    curves, ax = _curves_of(model, X, y), axes(ax)
    look = Style({"marker": list(MARKERS), "markersize": 5} | Style(style).given)
    entries = _draw(ax, curves, lambda curve: (curve.predicted, curve.observed), lambda _: "", look)
    entries.append((ax.plot([0, 1], [0, 1], **GUIDE)[0], "perfect"))
    _finished(ax, "predicted probability", "observed share", entries, curves)
    reach = max(np.append(curve.predicted, curve.observed).max() for curve in curves)
    if 0 < reach < 0.5:  # a rare class's bins would all lie in the corner
        ax.set(xlim=(-0.02 * reach, 1.1 * reach), ylim=(-0.02 * reach, 1.1 * reach))
    return ax


def _curves_of(result: Any, X: Any, y: Any) -> Sequence[ClassCurves]:
    if not isinstance(result, Evaluation):
        model = as_model(result)
        if not model.family.has_odds or X is None or y is None:
            raise InputError("This plot needs a fitted classifier, and the X and y to score it on.")
        chunk = Chunk.of(inputs_of(X, model), y, "classification", known=model.columns)
        result = evaluate(model, MemorySource(chunk), curves=True)
    if not result.curves:
        raise InputError("There are no curves to draw: they need rows of at least two classes.")
    return result.curves  # type: ignore[no-any-return]


def _draw(
    ax: Axes,
    curves: Sequence[ClassCurves],
    points: Callable[[ClassCurves], tuple[Array, Array]],
    figure: Callable[[ClassCurves], str],
    style: Style,
) -> list[Entry]:
    """Of many classes, only the hardest to tell apart are named. Each keeps its colour from plot to plot."""
    ranked = sorted(curves, key=lambda curve: curve.auc) if len(curves) > _NAMED_CLASSES else curves
    entries: list[Entry] = []
    for index, curve in enumerate(ranked[:_NAMED_CLASSES]):
        (line,) = ax.plot(*points(curve), zorder=3, **style.series(index))
        name = short(curve.label, 20)
        entries.append((line, (f"class {name}" if name.isdigit() else name) + figure(curve)))
    others = [ax.plot(*points(curve), color=PALE_GREY, linewidth=0.7)[0] for curve in ranked[_NAMED_CLASSES:]]
    return entries + [(line, f"the other {len(others)}") for line in others[:1]]


def _finished(ax: Axes, x: str, y: str, entries: list[Entry], curves: Sequence[ClassCurves]) -> Axes:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    label(ax, x, y)
    caption = f"The {_NAMED_CLASSES} classes of lowest AUC are named."
    legend(ax, entries, caption if len(curves) > _NAMED_CLASSES else "")
    return ax
