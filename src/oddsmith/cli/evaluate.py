"""`oddsmith evaluate`."""

import shlex
from collections.abc import Sequence
from typing import Any

from oddsmith.cli.figures import counted_fields, show_evaluation, task_facts, task_fields
from oddsmith.cli.outputs import check_outputs, check_report_name
from oddsmith.cli.progress import showing_progress
from oddsmith.cli.saved import saved_model
from oddsmith.cli.terminal import show_facts, show_json, tell, tell_notes
from oddsmith.diagnostics.budget import Budget
from oddsmith.files.evaluating import Evaluator
from oddsmith.fitting.selection.tuned import with_threshold
from oddsmith.readers.options import ReadOptions


def run(
    command: Sequence[str],
    *,
    model_path: str,
    data: Sequence[str],
    target: str | None,
    weight: str | None,
    threshold: float | None,
    error_costs: tuple[float, float] | None,
    by: str | None,
    top: str | None,
    memory: int | None,
    allow_drift: bool,
    report: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    check_report_name(report)
    check_outputs([report], [model_path, *data])
    model = saved_model(model_path, threshold)
    budget = None if top is None else Budget.of(top)
    if threshold is None:  # so that the model, like its baseline, makes the cheapest errors
        model = with_threshold(model, error_costs)
    evaluator = Evaluator(
        ReadOptions(**reading), target, weight, by, budget, error_costs, memory, allow_drift
    )
    with showing_progress("Scoring") as progress:
        evaluation, excerpt = evaluator.run(model, data, report is not None, progress.on_rows)
    tell_notes(evaluation.notes)
    if report is not None and excerpt is not None:
        from oddsmith.report import write_report

        name, line = ", ".join(data), shlex.join(command)
        write_report(report, model, evaluation=evaluation, data_name=name, command=line, **excerpt._asdict())
        tell(f"Wrote the report to {report}")
    if as_json:
        fields = task_fields(model) | counted_fields(evaluation)
        show_json(fields | {"notes": [note.text for note in evaluation.notes]})
        return
    show_facts([*task_facts(model), ("Rows used", f"{evaluation.rows:,}")])
    show_evaluation(model, evaluation, by or "")
