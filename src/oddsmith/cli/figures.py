"""What `fit` and `evaluate` both say: what a model predicts, and how well."""

from typing import Any

from oddsmith.cli.terminal import show_table, show_text
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.diagnostics.tables import decile_table, figure_table, interval_texts, segment_table, top_text
from oddsmith.inference.display import Table
from oddsmith.model import Model
from oddsmith.notes import listing

_WIDEST_CONFUSION = 20


def task_fields(model: Model) -> dict[str, Any]:
    task = "regression" if model.classes is None else "classification"
    threshold = {"threshold": model.threshold} if model.family.has_event else {}
    return {"task": task, "target": model.target, "classes": model.classes, **threshold}


def task_facts(model: Model) -> list[tuple[str, str]]:
    facts = [("Target", model.target)]
    if model.classes is None:
        return [*facts, ("Task", "regression")]
    labels = model.classes.tolist()
    if not model.family.has_event:
        method = model.family.title.split()[0].lower()
        return [*facts, ("Task", f"classification, {method}"), ("Classes", listing(labels))]
    facts += [("Task", "classification"), ("Positive class", f"{labels[1]} (against {labels[0]})")]
    return facts if model.threshold == 0.5 else [*facts, ("Threshold", f"{model.threshold:.4g}")]


def evaluation_fields(evaluation: Evaluation) -> dict[str, Any]:
    extras = {
        "spread": evaluation.standard_errors or None,  # the released name
        "intervals": evaluation.intervals or None,
        "confusion": evaluation.confusion,
        "deciles": [{"decile": at, **vars(band)} for at, band in enumerate(evaluation.deciles, 1)] or None,
        "top": evaluation.top,
        "by": {name: counted_fields(found) for name, found in evaluation.segments.items()} or None,
    }
    present = {name: value for name, value in extras.items() if value is not None}
    return {**evaluation.figures, "baseline": evaluation.baseline, **present}


def counted_fields(evaluation: Evaluation) -> dict[str, Any]:
    return {"rows_used": evaluation.rows, **evaluation_fields(evaluation)}


def show_evaluation(model: Model, evaluation: Evaluation, by: str) -> None:
    columns: dict[str, Any] = {
        "this model": evaluation.figures,
        "95% interval": interval_texts(evaluation),
        "no features": evaluation.baseline,
    }
    show_table(figure_table(columns))
    show_confusion(model, evaluation, "")
    if evaluation.deciles:
        show_table(decile_table(evaluation))
    if evaluation.top is not None:
        show_text(top_text(evaluation.top))
    if evaluation.segments:
        show_table(segment_table(evaluation, by))


def show_confusion(model: Model, evaluation: Evaluation, title: str) -> None:
    counts = evaluation.confusion
    if counts is None or model.classes is None or len(counts) > _WIDEST_CONFUSION:
        return
    labels = [str(label) for label in model.classes.tolist()]
    rows = [[label, *(f"{count:,.10g}" for count in row)] for label, row in zip(labels, counts, strict=True)]
    show_table(Table(title, ["true \\ predicted", *labels], rows))
