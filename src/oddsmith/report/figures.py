"""The tables that say how good the predictions are."""

from typing import NamedTuple

import numpy as np

from oddsmith.diagnostics.evaluation import FIGURE_NAMES, Evaluation
from oddsmith.diagnostics.tables import count_text, interval_texts
from oddsmith.inference import Table
from oddsmith.inference.display import format_number
from oddsmith.model import Model
from oddsmith.plots.fitted import class_names

_NAMED_CLASSES = 5
_MATRIX_CLASSES = 20
_LISTED_CLASSES = 30
_LISTED_ERRORS = 15

_MEANINGS = {
    "log_loss": "how far the probabilities are from what happened; lower is better",
    "set_log_loss": "how little chance the model gave to a set's cases being the ones; lower is better",
    "concordance": "the chance that a case is ranked above a control of its set; 0.5 is guessing",
    "accuracy": "the share of rows given the right class",
    "auc": "the chance that a row of a class is ranked above a row that is not; 0.5 is guessing",
    "gini": "2 × AUC - 1, so that 0 is guessing and 1 is perfect",
    "ks": "the widest gap, at any cut-off, between the shares of the two classes that it flags",
    "predicted": "the mean probability, which should be near the observed rate",
    "observed": "the share of the rows that are of the positive class",
    "calibration_slope": "1 if the probabilities are right; under 1 if they are too extreme",
    "calibration_intercept": "0 if the probabilities are right; of the same line as the slope",
    "average_precision": "precision averaged over every threshold; higher is better",
    "brier": "the mean squared error of the probabilities; lower is better",
    "error_cost": "with the costs that were given; lower is better",
    "rmse": "the typical error, with large ones counting more; in the target's units",
    "mae": "the mean size of the error, in the target's units",
    "r2": "the share of the target's variance that is explained; 1 is perfect",
}


class Confusion(NamedTuple):
    table: Table
    shares: list[list[float]] | None
    """Each cell's share of its row, for shading. None where the table only lists the commonest errors."""


def figure_table(scored: Evaluation, rows_name: str, training: Evaluation | None) -> Table:
    own = {"given": "This model", "held-out": "Held out", "training": "Training"}[rows_name]
    keys = [key for key in FIGURE_NAMES if key in scored.figures]
    columns = {
        own: [_with_error(key, scored) for key in keys],
        "No features": [_figure(key, scored.baseline.get(key)) for key in keys],
    }
    if training is not None and training is not scored:
        columns["Training"] = [_figure(key, training.figures.get(key)) for key in keys]
    if intervals := interval_texts(scored):
        columns[f"{own}: 95% interval"] = [intervals.get(key, "") for key in keys]
    rows = zip(map(FIGURE_NAMES.__getitem__, keys), *columns.values(), strict=True)
    return Table("", ["", *columns], [*map(list, rows)])


def _with_error(key: str, scored: Evaluation) -> str:
    figure, error = _figure(key, scored.figures[key]), scored.standard_errors.get(key)
    return figure if error is None else f"{figure} ±\N{NO-BREAK SPACE}{_figure(key, error, 2)}"


def meanings(scored: Evaluation) -> list[tuple[str, str]]:
    return [(name, _MEANINGS[key]) for key, name in FIGURE_NAMES.items() if key in scored.figures]


def _figure(key: str, value: float | None, digits: int = 4) -> str:
    if value is None or np.isnan(value):
        return "–"
    if key in ("rmse", "mae", "error_cost"):
        return format_number(value) if digits == 4 or value >= 100 else f"{value:.2g}"
    return f"{value:.1%}" if key in ("accuracy", "predicted", "observed") else f"{round(value, 3) + 0.0:.3f}"


def confusion(model: Model, scored: Evaluation) -> Confusion | None:
    if scored.confusion is None:
        return None
    names, counts = class_names(model), scored.confusion
    if len(names) > _MATRIX_CLASSES:
        errors = counts * (1 - np.eye(len(names)))
        pairs = (
            divmod(place, len(names)) for place in np.argsort(-errors, axis=None)[:_LISTED_ERRORS].tolist()
        )
        rows = [
            [f"{names[true]} taken for {names[said]}", count_text(errors[true, said])]
            for true, said in pairs
            if errors[true, said]
        ]
        return Confusion(Table("The commonest errors", ["", "Rows"], rows), None)
    header, title = names, "True class (down) against predicted class (across)"
    if len(names) > _NAMED_CLASSES and max(map(len, names)) > 3:
        header = [str(number) for number in range(1, len(names) + 1)]
        names = [f"{number}. {name}" for number, name in zip(header, names, strict=True)]
    if model.family.has_event:
        title = f"Rows by true and predicted class, at a threshold of {model.threshold:.3g}"
        header, names = [f"predicted {name}" for name in names], [f"truly {name}" for name in names]
    rows = [[name, *map(count_text, row)] for name, row in zip(names, counts.tolist(), strict=True)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    return Confusion(Table(title, ["", *header], rows), shares.round(2).tolist())


def class_table(model: Model, scored: Evaluation) -> Table | None:
    if model.family.has_event or scored.confusion is None or not scored.curves:
        return None
    counts, places = scored.confusion, {name: place for place, name in enumerate(class_names(model))}
    curves, title = list(scored.curves), "Each class against the rest"
    if len(curves) > _LISTED_CLASSES:
        curves = sorted(curves, key=lambda curve: curve.auc)[:_LISTED_CLASSES]
        title = f"The {_LISTED_CLASSES} classes of lowest AUC, each against the rest"
    rows = []
    for curve in curves:
        place = places[str(curve.label)]
        right, totals = counts[place, place], (counts[place].sum(), counts[:, place].sum())
        rates = [f"{right / total:.0%}" if total else "–" for total in totals]
        rows.append([str(curve.label), count_text(totals[0]), *rates, _figure("auc", curve.auc)])
    return Table(title, ["", "Rows", "Recall", "Precision", "AUC"], rows)
