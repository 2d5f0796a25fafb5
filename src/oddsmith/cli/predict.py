"""`oddsmith predict`."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import polars as pl

from oddsmith.arrays import Array
from oddsmith.cli.outputs import check_outputs
from oddsmith.cli.progress import showing_progress
from oddsmith.cli.saved import saved_model
from oddsmith.cli.terminal import tell, tell_notes
from oddsmith.cli.top import ROW, Take, keeping_top
from oddsmith.columns.inputs import Inputs
from oddsmith.diagnostics.budget import Budget
from oddsmith.diagnostics.contributions import Contributions
from oddsmith.diagnostics.points import Points
from oddsmith.diagnostics.reasons import Reasons
from oddsmith.errors import InputError
from oddsmith.files.applying import NewFiles, open_new
from oddsmith.model import Model
from oddsmith.notes import Note, counted, listing
from oddsmith.partitions.streamed import read_ahead
from oddsmith.readers.options import ReadOptions
from oddsmith.readers.writing import Write, frame_writer
from oddsmith.terms.guesses import merged


@dataclass(frozen=True)
class _AddedColumns:
    """The columns that follow the predictions, where they are asked for."""

    points: Points | None
    reasons: Reasons | None

    @property
    def headings(self) -> list[str]:
        points = ["points"] if self.points else []
        return points + (self.reasons.headings if self.reasons else [])

    def columns(self, inputs: Inputs, scores: Array, offsets: Array | None) -> list[pl.Series]:
        points = [pl.Series("points", self.points.of_rows(inputs, scores, offsets))] if self.points else []
        return points + (self.reasons.columns(inputs, scores) if self.reasons else [])


def run(
    model_path: str,
    data: Sequence[str],
    output: str | None,
    threshold: float | None,
    keep: Sequence[str],
    top: str | None,
    reasons: int | None,
    points: str | None,
    allow_drift: bool,
    memory: int | None,
    **reading: Any,
) -> None:
    output = None if output == "-" else output
    check_outputs([output], [model_path, *data])
    model = saved_model(model_path, threshold)
    budget = None if top is None else _budget(top, model, threshold)
    if budget is not None:  # the cut-off takes the threshold's place, and every row written has reached it
        model = replace(model, threshold=0.0)
    extras = _AddedColumns(
        None if points is None else Points.of(model, points),
        None if reasons is None else Reasons(Contributions.of(model, "--reasons"), reasons),
    )
    added = [*model.output_names, *extras.headings, *([ROW] if budget else [])]
    if clashes := [name for name in keep if name in added]:
        raise InputError(f"--keep names {listing(clashes)}, as the output does. Rename that column first.")
    notes: list[Note] = []
    with (
        showing_progress("Predicting", wanted=output is not None or not sys.stdout.isatty()) as progress,
        frame_writer(output, hold=not allow_drift and model.profile is not None) as write,
    ):
        files = open_new(
            model, data, ReadOptions(**reading), keep=keep, memory=memory, allow_drift=allow_drift
        )
        with _within(budget, write, files) as take, closing(read_ahead(files.rows())) as pieces:
            for rows in pieces:
                inputs, offsets = model.read(rows.inputs, notes), files.offsets(rows)
                scores = model.apply(lambda scores: scores, inputs, notes, offsets)
                columns = [*rows.kept.get_columns(), *_columns(model, scores)]
                columns += extras.columns(inputs, scores, offsets)
                take(pl.DataFrame(columns), scores)
                notes = merged(notes)
                progress.rows += len(scores)
    tell_notes([*files.notes, *notes])
    if output is not None:
        written = progress.rows if budget is None else int(budget.rows_of(progress.rows))
        tell(f"Wrote {counted(written, 'row')} to {output}")


def _budget(top: str, model: Model, threshold: float | None) -> Budget:
    if len(model.intercept) > 1 or not (model.family.has_event or model.classes is None):
        raise InputError("--top needs a model with two classes, or of one number.")
    if threshold is not None:
        raise InputError("--top and --threshold each set the cut-off. Give one of them.")
    return Budget.of(top)


def _within(budget: Budget | None, write: Write, files: NewFiles) -> AbstractContextManager[Take]:
    if budget is None:
        return nullcontext(lambda frame, _: write(frame))
    size = budget.rows_of(sum(rows.inputs.n_rows for rows in files.rows()) if budget.is_percent else inf)
    return keeping_top(write, int(size), files.model.output_names[-1])


def _columns(model: Model, scores: Array) -> list[pl.Series]:
    columns: list[Any] = list(scores.T)
    if model.predicted_classes is not None:
        labels = pl.Series(model.predicted_classes.tolist(), strict=False)
        if labels.dtype == pl.String and labels.is_unique().all():
            labels = labels.cast(pl.Enum(labels))
        columns = [labels.gather(model.class_codes(scores))]
        columns += list(model.probabilities(scores).T) if model.family.has_odds else []
    return [pl.Series(name, column) for name, column in zip(model.output_names, columns, strict=True)]
