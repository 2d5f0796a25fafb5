"""What a target column holds: classes or a quantity, and which label the user means."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

import numpy as np

from oddsmith.columns.advice import column_flag, flag
from oddsmith.columns.coded import Coded, Values
from oddsmith.columns.column import MOST_CLASS_NUMBERS, Column
from oddsmith.columns.frames import kind_of
from oddsmith.columns.inputs import Inputs, of_columns
from oddsmith.columns.levels import TRUTHS, date_of, fold, position_of
from oddsmith.columns.names import listed, quoted
from oddsmith.columns.schema import Schema
from oddsmith.columns.tables import as_numbers, typed
from oddsmith.errors import InputError
from oddsmith.files.features import is_identifier
from oddsmith.model.spec import FileSpec
from oddsmith.notes import Note

Task = Literal["classification", "regression"]
Label = str | bool | int | float | date

TARGET_NAMES = ("label", "class", "target")
# So many rows nearly always show that a column of numbers is a measurement.
_FIRST_ROWS = 1000


def decide_task(schema: Schema, target: str, choices: FileSpec) -> tuple[Task, Label | None]:
    """The task, and the positive label as the frame holds it."""
    if choices.task not in (None, "classification", "regression"):
        raise InputError(f"--task must be classification or regression, not {quoted(choices.task)}.")
    if choices.positive is not None:
        if choices.task == "regression":
            raise InputError("--positive names a class, so it cannot be used with --task regression.")
        return "classification", label_of(schema.types[target], target, choices.positive, "--positive")
    if choices.task == "regression" and schema.types[target].kind == "text":
        raise InputError(
            f"{schema.title}: the target {quoted(target)} holds text, and regression needs numbers. "
            "Pass --task classification, or another --target."
        )
    if choices.task is None:
        return _usual_task(schema, target), None
    return "regression" if choices.task == "regression" else "classification", None


def _usual_task(schema: Schema, target: str) -> Task:
    kind, summary = schema.types[target].kind, schema.summaries[target]
    if kind == "text" and is_identifier(schema, target):
        raise InputError(
            f"{schema.title}: the target {quoted(target)} has {summary.distinct:,} different values in "
            f"{summary.filled:,} rows, so it holds names or IDs, not classes. Choose another with --target."
        )
    if kind == "text" and summary.distinct == 1 and summary.filled < schema.rows:
        raise InputError(
            f"{schema.title}: the target {quoted(target)} has only one class, and is empty in "
            f"{schema.rows - summary.filled:,} rows. Choose another target, or if those "
            "rows are the other class, "
            f"pass {flag('--map', f'{target}:=0')}"
        )
    if kind in ("text", "boolean"):
        return "classification"
    return _task_of_numbers(summary.distinct or summary.filled, summary.filled, summary.whole)


def _task_of_numbers(distinct: int, filled: int, are_whole: bool) -> Task:
    # Twenty rows with one tie among their prices are still prices.
    are_repeated = are_whole and distinct <= MOST_CLASS_NUMBERS and 3 * distinct <= 2 * filled
    return "classification" if distinct <= 2 or are_repeated else "regression"


def likely_task(cells: Values) -> tuple[Task, int]:
    """What a frame's column would be taken for as a target, and how many values it has at least."""
    if isinstance(cells, Coded):  # numbers may be stored as text
        cells = typed(of_columns(len(cells.codes), [cells], ("y",))).columns[0]
    if isinstance(cells, Coded):
        return "classification", len(cells.totals().keys() - {None})
    are_numbers = kind_of(cells) == "number"
    filled = cells[cells == cells]
    for rows in (filled[:_FIRST_ROWS], filled):
        values = np.array(list(Coded.of(rows if are_numbers else rows.astype(np.int64)).totals()), float)
        task = _task_of_numbers(len(values), len(filled), are_numbers and not (values % 1).any())
        if task == "regression":
            break
    return task, len(values)


def target_notes(schema: Schema, target: str, task: Task, choices: FileSpec) -> list[Note]:
    """Where a default may have taken the wrong column, task or classes."""
    notes, column, distinct = [], schema.types[target], schema.summaries[target].distinct or 0
    likely = [name for name in schema.types if name.lower() in TARGET_NAMES]
    if choices.target is None and likely and target.lower() not in (*TARGET_NAMES, "y"):
        other = column_flag("--target", likely[0])
        notes.append(Note(f"The target is the last column, {quoted(target)}. If that is wrong, pass {other}"))
    is_default = choices.task is None and choices.positive is None and choices.formula is None
    if is_default and task == "classification" and column.kind == "number" and distinct > 2:
        text = f"The {distinct} values of {quoted(target)} are taken for classes."
        notes.append(Note(f"{text} If they are counts or scores, pass --task regression.", "decision"))
    labels = column.levels or ()
    if len(labels) > 2 and all(fold(label) in TRUTHS for label in labels):
        flags = " ".join(flag("--map", f"{target}:{label}={TRUTHS[fold(label)]}") for label in labels)
        notes.append(
            Note(f"The classes {listed(labels)} may all mean yes or no. To merge them, pass {flags}")
        )
    return notes


def label_of(known: Column, target: str, given: object, use: str) -> Label:
    """The label that the user typed after the flag `use`, as the frame holds it."""
    if known.kind in ("text", "boolean"):
        labels: Sequence[Label] = (False, True) if known.kind == "boolean" else known.levels or ()
        return labels[position_of(given, labels, use, f"label of {target!r}")]
    try:
        number = float(as_numbers(Coded.of(np.array([str(given)])), use, Inputs(1))[0])
    except InputError:
        raise InputError(f"{use} {quoted(given)} is not a {known.kind}, as {quoted(target)} is.") from None
    if known.kind == "date":
        return date_of(number)
    return int(number) if number.is_integer() else number
