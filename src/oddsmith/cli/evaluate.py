"""`oddsmith evaluate`."""

import shlex
from collections.abc import Sequence
from typing import Any

from oddsmith.cli.figures import evaluation_fields, show_confusion, show_figures, task_facts, task_fields
from oddsmith.cli.outputs import check_outputs
from oddsmith.cli.progress import showing_progress
from oddsmith.cli.saved import saved_model
from oddsmith.cli.terminal import show_facts, show_json, tell, tell_notes
from oddsmith.fitting.files.applying import open_new
from oddsmith.fitting.selection.held_out import evaluate
from oddsmith.fitting.sources.sample import sample_of
from oddsmith.readers.options import ReadOptions
from oddsmith.terms.guesses import merged


def run(
    command: Sequence[str],
    *,
    model_path: str,
    data: Sequence[str],
    target: str | None,
    weight: str | None,
    threshold: float | None,
    error_costs: tuple[float, float] | None,
    memory: int | None,
    report: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    check_outputs([report], [model_path, *data])
    model, options = saved_model(model_path, threshold), ReadOptions(**reading)
    with (
        showing_progress("Scoring") as progress,
        open_new(model, data, options, labelled=True, target=target, weight=weight, memory=memory) as files,
    ):
        source = files.source(progress.on_rows)
        evaluation = evaluate(model, source, curves=report is not None, error_costs=error_costs)
        sample = None if report is None else sample_of(source)
    notes = merged([*files.notes, *evaluation.notes])
    tell_notes(notes)
    if report is not None:
        from oddsmith.report import write_report

        name, line = ", ".join(data), shlex.join(command)
        write_report(
            report, model, evaluation=evaluation, sample=sample, notes=notes, data_name=name, command=line
        )
        tell(f"Wrote the report to {report}")
    if as_json:
        fields = {**task_fields(model), "rows_used": evaluation.rows, **evaluation_fields(evaluation)}
        show_json(fields | {"notes": [note.text for note in notes]})
        return
    show_facts([*task_facts(model), ("Rows used", f"{evaluation.rows:,}")])
    show_figures({"this model": evaluation.figures, "no features": evaluation.baseline})
    show_confusion(model, evaluation, "")
