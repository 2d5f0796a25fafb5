"""`oddsmith predict`."""

import sys
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import polars as pl

from oddsmith.arrays import Array
from oddsmith.cli.outputs import check_outputs
from oddsmith.cli.progress import showing_progress
from oddsmith.cli.saved import saved_model
from oddsmith.cli.terminal import tell, tell_notes
from oddsmith.errors import InputError
from oddsmith.fitting.files.applying import open_new
from oddsmith.model import Model
from oddsmith.notes import Note, counted, listing
from oddsmith.partitions.streamed import read_ahead
from oddsmith.readers.options import ReadOptions
from oddsmith.readers.writing import frame_writer
from oddsmith.terms.guesses import merged


def run(
    model_path: str,
    data: Sequence[str],
    output: str | None,
    threshold: float | None,
    keep: Sequence[str],
    memory: int | None,
    **reading: Any,
) -> None:
    output = None if output == "-" else output
    check_outputs([output], [model_path, *data])
    model, notes = saved_model(model_path, threshold), list[Note]()
    if clashes := [name for name in keep if name in _column_names(model)]:
        raise InputError(f"--keep names {listing(clashes)}, as the output does. Rename that column first.")
    with (
        showing_progress("Predicting", wanted=output is not None or not sys.stdout.isatty()) as progress,
        frame_writer(output) as write,
        open_new(model, data, ReadOptions(**reading), keep=keep, memory=memory) as files,
        closing(read_ahead(files.rows())) as pieces,
    ):
        for rows in pieces:
            scores = model.apply(lambda scores: scores, rows.inputs, notes, files.offsets(rows))
            write(pl.DataFrame([*rows.kept.get_columns(), *_columns(model, scores)]))
            notes = merged(notes)
            progress.rows += len(scores)
    tell_notes([*files.notes, *notes])
    if output is not None:
        tell(f"Wrote {counted(progress.rows, 'row')} to {output}")


def _column_names(model: Model) -> list[str]:
    if model.classes is not None:
        return ["prediction", *(f"probability_{label}" for label in model.classes.tolist())]
    outputs = len(model.intercept)
    return ["prediction"] if outputs == 1 else [f"prediction_{at + 1}" for at in range(outputs)]


def _columns(model: Model, scores: Array) -> list[pl.Series]:
    columns: list[Any] = list(scores.T)
    if model.classes is not None:
        labels = pl.Series(model.classes.tolist(), strict=False)
        if labels.dtype == pl.String and labels.is_unique().all():
            labels = labels.cast(pl.Enum(labels))
        columns = [labels.gather(model.class_codes(scores)), *model.probabilities(scores).T]
    return [pl.Series(name, column) for name, column in zip(_column_names(model), columns, strict=True)]
