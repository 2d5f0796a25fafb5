"""What `fit` and `evaluate` both say: what a model predicts, and how well."""

from collections.abc import Mapping
from typing import Any

from oddsmith.cli.terminal import show_table
from oddsmith.diagnostics.evaluation import FIGURE_NAMES, Evaluation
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
    extras = {"spread": evaluation.standard_errors or None, "confusion": evaluation.confusion}
    present = {name: value for name, value in extras.items() if value is not None}
    return {**evaluation.figures, "baseline": evaluation.baseline, **present}


def show_figures(columns: Mapping[str, Mapping[str, float]]) -> None:
    """A row for each figure, and a column for each set of them that is not empty."""
    columns = {title: figures for title, figures in columns.items() if figures}
    rows = [
        [name, *(_figure(key, figures.get(key)) for figures in columns.values())]
        for key, name in FIGURE_NAMES.items()
        if any(key in figures for figures in columns.values())
    ]
    show_table(Table("", ["figure", *columns], rows))


def _figure(key: str, value: float | None) -> str:
    if value is None:
        return ""
    return (
        f"{value:.2%}"
        if key == "accuracy"
        else f"{value:,.4f}"
        if 1e-3 < abs(value) < 1e9
        else f"{value:.4g}"
    )


def show_confusion(model: Model, evaluation: Evaluation, title: str) -> None:
    counts = evaluation.confusion
    if counts is None or model.classes is None or len(counts) > _WIDEST_CONFUSION:
        return
    labels = [str(label) for label in model.classes.tolist()]
    rows = [[label, *(f"{count:,.10g}" for count in row)] for label, row in zip(labels, counts, strict=True)]
    show_table(Table(title, ["true \\ predicted", *labels], rows))
