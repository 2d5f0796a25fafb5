"""A whole model in plain words: what it is, how good, and what to beware of."""

from math import nan

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.assessment import Latest
from oddsmith.diagnostics.evaluation import FIGURE_NAMES, Evaluation
from oddsmith.explanation.units import number
from oddsmith.explanation.words import outcome_of, score_labels, score_names, target_units
from oddsmith.model import Model
from oddsmith.notes import counted

# A calibration slope further from 1 than this factor gets a mention.
_MISCALIBRATED = 1.25


def description(model: Model) -> str:
    encoding, title, outcome = model.encoding, model.family.title, outcome_of(model)
    if model.predicted_classes is not None and not model.family.has_event:
        outcome = f"{model.target} ({len(model.predicted_classes):,} classes)"
    if shapes := encoding.shapes:
        title = f"Additive {title.lower().replace('linear ', '')}"
        pairs = len({tuple(shape.inputs) for shape in shapes if len(shape.inputs) > 1})
        terms = f" and {counted(pairs, 'pair')} of them" if pairs else ""
    else:
        degree = f" up to degree {model.spec.degree}" if model.spec.degree > 1 else ""
        terms = f" ({counted(model.coef.shape[1], 'term')}{degree})"
    columns, rows = counted(encoding.n_columns, "column"), counted(model.record.rows_used, "row")
    return f"{title} of {outcome} on {columns}{terms}, fitted to {rows}."


def quality(model: Model, scored: Evaluation) -> list[str]:
    """What the main figures mean, for a reader who has not met them."""
    figures, baseline, said = scored.figures, scored.baseline, []
    if "accuracy" in figures and "accuracy" in baseline:
        said.append(
            f"It names the right class for {figures['accuracy']:.1%} of rows. "
            f"Without any of the columns, {baseline['accuracy']:.1%} would be right."
        )
    if "auc" in figures and model.family.has_event:
        said.append(
            f"Given one row with {model.target} = {score_names(model)[1]} and one without, it ranks them "
            f"rightly {figures['auc']:.1%} of the time. Guessing would get 50%."
        )
    if "concordance" in figures:
        said.append(
            f"Given a case and a control of one set, it ranks them rightly {figures['concordance']:.1%} of "
            "the time. Guessing would get 50%."
        )
    if scored.deciles and (top := scored.deciles[0]).gain > 0:
        said.append(f"The tenth of the rows that it ranks highest holds {top.gain:.0%} of all such cases.")
    if "mae" in figures and "mae" in baseline:
        own, plain = (target_units(model).amount(each["mae"]) for each in (figures, baseline))
        said.append(f"Its predictions are off by {own} on average, against {plain} with no columns.")
    if figures.get("r2", 0) > 0:
        said.append(f"It explains {figures['r2']:.1%} of the variation in {model.target}.")
    return said


def cautions(model: Model, scored: Evaluation | None, latest: Latest | None) -> list[str]:
    """What a reader should know before acting on the model, beside any warnings."""
    said = []
    if latest is not None and scored is not None:
        key = next(
            key for key in ("auc", "rmse", "log_loss", "concordance") if key in latest.evaluation.figures
        )
        now, usual = (number(each.figures.get(key, nan)) for each in (latest.evaluation, scored))
        said.append(
            f"Its {FIGURE_NAMES[key]} is {now} on the latest rows by {latest.column}, against {usual} on "
            "rows from any time. Expect the future to be like the latest."
        )
    if scored is not None and model.family.has_event:
        said += _on_probabilities(model, scored)
    elif scored is not None and scored.confusion is not None:
        said += _on_hardest_class(model, scored.confusion)
    return [
        *said,
        "The effects are patterns in the data, and need not be causes. Columns that tell the same story "
        "share one effect between them.",
        "The figures hold only for rows like these. Check them again when the data or its source changes.",
    ]


def _on_probabilities(model: Model, scored: Evaluation) -> list[str]:
    said, slope = [], scored.figures.get("calibration_slope", 1.0)
    if model.class_weights:
        said.append("The classes were weighted, so its probabilities are not those of the real rows.")
    elif not 1 / _MISCALIBRATED < slope < _MISCALIBRATED:
        how = "bold" if slope < 1 else "timid"
        said.append(
            f"Its probabilities are too {how}: the calibration slope is {slope:.2f}, where 1 is right."
        )
    if scored.confusion is not None and (events := scored.confusion[1].sum()):
        (_, false_alarms), (missed, found) = scored.confusion
        wrong = ""
        if found:
            wrong = f", and {false_alarms / (false_alarms + found):.0%} of the rows it flags are false alarms"
        said.append(
            f"Flagging rows at a probability of {model.threshold:.3g}, it misses {missed / events:.0%} of "
            f"those with {model.target} = {score_names(model)[1]}{wrong}."
        )
    return said


def _on_hardest_class(model: Model, confusion: Array) -> list[str]:
    errors = confusion - np.diag(confusion.diagonal())
    missed = errors.sum(axis=1) / np.maximum(confusion.sum(axis=1), 1e-300)
    worst, names = int(missed.argmax()), score_labels(model)
    taken_for = names[int(errors[worst].argmax())]
    how = f"mistakes {missed[worst]:.0%} of its rows, most often for {taken_for}"
    return [f"It is weakest on {names[worst]}, and {how}."] if missed[worst] else []
