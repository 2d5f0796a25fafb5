"""Which column is the target, what the task is, and which columns are features."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, Protocol

import numpy as np

from oddsmith.columns.advice import flag
from oddsmith.columns.coded import Coded
from oddsmith.columns.column import MOST_CLASS_NUMBERS, TYPO_SHARE, Column, Columns
from oddsmith.columns.decisions import Schema
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.levels import date_of, position_of
from oddsmith.columns.names import (
    is_id_name,
    is_margin,
    is_row_label,
    listed,
    looks_like_id,
    quoted,
    require_columns,
)
from oddsmith.columns.options import ColumnOptions
from oddsmith.columns.tables import as_numbers
from oddsmith.errors import InputError
from oddsmith.notes import Note, counted

Task = Literal["classification", "regression"]
Label = str | bool | int | float | date
FEWEST_NAMES = 20
# 1, 2, 3 in a table of a few rows is as likely to be a measurement.
_FEWEST_ROWS_COUNTED = 6
_MOST_ROWS_PER_ID = 20
_COUNTS_ROWS = "a count of the rows (--features keeps it)"


class Typed(Protocol):
    """A Table, or Parts."""

    @property
    def schema(self) -> Schema: ...


@dataclass(frozen=True)
class Roles:
    target: str
    task: Task
    features: tuple[str, ...]  # in the order of the file
    columns: Columns
    positive: Label | None = None  # as the frame holds it
    weight: str | None = None
    group: str | None = None
    cluster: str | None = None
    offset: str | None = None
    repeated_id: str | None = None
    """With no group, the ID whose rows seem to belong together."""
    notes: tuple[Note, ...] = ()
    time: str | None = None
    """What puts the rows in order. It may be a feature too."""
    strata: str | None = None
    formula: str | None = None
    """Where its left side computes the target, from the columns of `columns.response`."""
    trials: str | None = None
    matched: str | None = None


def decide_roles(
    table: Typed | Schema,
    *,
    target: str | None = None,
    features: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    options: ColumnOptions | None = None,
    wanted: Collection[str] = (),
    weight: str | None = None,
    group: str | None = None,
    cluster: str | None = None,
    offset: str | None = None,
    time: str | None = None,
    positive: str | None = None,
    task: str | None = None,
    strata: str | None = None,
    by_formula: bool = False,
    trials: str | None = None,
    matched: str | None = None,
) -> Roles:
    """Apply the user's choices and the defaults. `target` must be the one that the table was read with.

    A column that is `wanted`, or that the options name, is never left out as an ID. Nor is one of the
    `features`, unless they come `by_formula`, where a dot may stand for any column and there may be none.
    """
    schema = table if isinstance(table, Schema) else table.schema
    target = schema.target if target is None else target
    assert target is not None
    given = {"--weight": weight, "--group": group, "--cluster": cluster, "--offset": offset}
    given |= {"--survey-strata": strata, "--trials": trials, "--matched": matched}
    special = {name: use for use, name in given.items() if name is not None}
    require_columns([target, *(features or ()), *drop, *special], schema.names, schema.title)
    _refuse_conflicts(schema, target, features or (), drop, special)
    for use in ("--weight", "--offset", "--trials"):
        if (name := given[use]) is not None and schema.types[name].kind != "number":
            raise InputError(f"{schema.title}: {use} needs numbers, and {quoted(name)} does not hold them.")
    if time is not None:
        _require_time(schema, time, target)
    kept = {
        *wanted,
        *(() if by_formula else features or ()),
        *(options or ColumnOptions()).columns_named(schema.names),
    }
    used = set(features or ()) if features or by_formula else schema.types.keys() - special.keys()
    candidates = [name for name in schema.types if name in used and name != target and name not in drop]
    chosen, notes = _features(schema, candidates, kept) if candidates or not by_formula else ([], [])
    repeated = (
        None if group or cluster or matched else _repeated_id(schema, set(candidates) - {*chosen, time})
    )
    if repeated is not None:
        text = f"{quoted(repeated)} is an ID that repeats, so rows that share it are held out together"
        notes.append(Note(f"{text} (--group names another).", "decision"))
    notes += [note for name in (*chosen, target) for note in _missing_code_notes(schema, name)]
    columns = Columns.of(
        map(schema.types.__getitem__, chosen),
        target=schema.types[target],
        offset=None if offset is None else (offset, schema.types[offset]),
        layout=schema.layout,
    )
    decided, label = decide_task(schema, target, task, positive)
    return Roles(
        target,
        decided,
        tuple(chosen),
        columns,
        label,
        weight,
        group,
        cluster,
        offset,
        repeated,
        tuple(notes),
        time,
        strata,
        trials=trials,
        matched=matched,
    )


def decide_task(
    schema: Schema, target: str, task: str | None, positive: str | None
) -> tuple[Task, Label | None]:
    """The task, and the positive label as the frame holds it."""
    decided = _task(schema, target, task, positive)
    return decided, None if positive is None else label_of(
        schema.types[target], target, positive, "--positive"
    )


def _require_time(schema: Schema, name: str, target: str) -> None:
    require_columns([name], schema.names, schema.title)
    if name == target:
        raise InputError(f"{quoted(target)} is the target, so it cannot also be --time. Name another column.")
    if schema.types[name].kind in ("text", "boolean") or not schema.summaries[name].filled:
        raise InputError(
            f"{schema.title}: --time needs dates or numbers, and {quoted(name)} does not hold them."
        )


def _refuse_conflicts(
    schema: Schema,
    target: str,
    features: Sequence[str],
    drop: Sequence[str],
    special: dict[str, str],
) -> None:
    uses = {**dict.fromkeys(features, "--features"), **dict.fromkeys(drop, "--drop"), **special}
    if target in uses:
        raise InputError(
            f"{quoted(target)} is the target, so it cannot also be in {uses[target]}. "
            "Remove it there, or name another column with --target."
        )
    if both := [name for name in drop if name in features or name in special]:
        raise InputError(f"{listed(both)} cannot be both used and dropped. Remove it from --drop.")
    if not schema.summaries[target].filled:
        raise InputError(
            f"{schema.title}: the target {quoted(target)} has no values. Choose one with --target."
        )


def _features(schema: Schema, candidates: list[str], kept: Collection[str]) -> tuple[list[str], list[Note]]:
    reasons = {name: reason for name in candidates if (reason := _why_left_out(schema, name, name in kept))}
    if len(reasons) == len(candidates):  # a count of the rows is then all that there is to go by
        reasons = {name: reason for name, reason in reasons.items() if reason != _COUNTS_ROWS}
    left_out: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        left_out.setdefault(reason, []).append(name)
    notes = [f"Left out {listed(names, 20)}: {reason}." for reason, names in left_out.items()]
    if len(reasons) == len(candidates):
        raise InputError(
            " ".join([f"{schema.title} has no column to use as a feature.", *notes])
            + " If it should have more columns, pass --separator."
        )
    return [name for name in candidates if name not in reasons], [Note(text, "decision") for text in notes]


def _why_left_out(schema: Schema, name: str, is_wanted: bool) -> str | None:
    summary = schema.summaries[name]
    if not summary.filled:
        return "no values"
    if is_wanted:
        return None
    if is_row_label(name) and is_margin(summary.filled, schema.rows):
        return "a few cells under no name (--features keeps them)"
    if _is_identifier(schema, name) or _is_named_id(schema, name):
        return "names or IDs (--features keeps them)"
    return _COUNTS_ROWS if summary.counts_rows and summary.filled >= _FEWEST_ROWS_COUNTED else None


def _is_identifier(schema: Schema, name: str) -> bool:
    summary = schema.summaries[name]
    if name.startswith("__index_level_"):  # pandas' row labels, which repeat where frames were stacked
        return True
    if schema.types[name].kind == "text":
        return summary.filled > FEWEST_NAMES and 2 * (summary.distinct or 0) > summary.filled
    return summary.whole and summary.distinct == summary.filled and looks_like_id(name)


def _is_named_id(schema: Schema, name: str) -> bool:
    """Whether it has the name of an ID and many values, each on a few rows if they are text."""
    summary = schema.summaries[name]
    if not (is_id_name(name) or is_row_label(name)) or (distinct := summary.distinct or 0) <= FEWEST_NAMES:
        return False
    if schema.types[name].kind != "text":
        return summary.whole
    return summary.filled <= _MOST_ROWS_PER_ID * distinct and not _has_finer_category(schema, distinct)


def _has_finer_category(schema: Schema, levels: int) -> bool:
    """In a table of such codes, a manager's ID is one more category, and not what the rows are about."""
    return any(
        column.kind == "text"
        and (schema.summaries[name].distinct or 0) > levels
        and not (looks_like_id(name) or _is_identifier(schema, name))
        for name, column in schema.types.items()
    )


def _repeated_id(schema: Schema, left_out: Collection[str]) -> str | None:
    """Of several, the one with the fewest values. Row labels say nothing about the rows."""
    summaries = [(name, schema.summaries[name]) for name in left_out if not is_row_label(name)]
    counts = [(summary.distinct or 0, name, summary.filled) for name, summary in summaries]
    return next(
        (name for n, name, rows in sorted(counts) if FEWEST_NAMES < n <= (1 - TYPO_SHARE) * rows), None
    )


def _missing_code_notes(schema: Schema, name: str) -> list[Note]:
    return [
        Note(
            f"{quoted(name)} is {code:.10g} in {counted(rows, 'row')}, far from its other values. "
            f"If that means missing, pass {flag('--na', f'{name}={code:.10g}')}"
        )
        for code, rows in schema.summaries[name].missing_codes.items()
    ]


def _task(schema: Schema, target: str, task: str | None, positive: str | None) -> Task:
    kind, summary = schema.types[target].kind, schema.summaries[target]
    if task not in (None, "classification", "regression"):
        raise InputError(f"--task must be classification or regression, not {quoted(task)}.")
    if task == "regression":
        if positive is not None:
            raise InputError("--positive names a class, so it cannot be used with --task regression.")
        if kind == "text":
            raise InputError(
                f"{schema.title}: the target {quoted(target)} holds text, and regression needs numbers. "
                "Pass --task classification, or another --target."
            )
        return "regression"
    if task is None and positive is None and kind == "text" and _is_identifier(schema, target):
        raise InputError(
            f"{schema.title}: the target {quoted(target)} has {summary.distinct:,} different values in "
            f"{summary.filled:,} rows, so it holds names or IDs, not classes. Choose another with --target."
        )
    if task is not None or positive is not None or kind in ("text", "boolean"):
        return "classification"
    return task_of_numbers(summary.distinct or summary.filled, summary.filled, summary.whole)


def task_of_numbers(distinct: int, filled: int, are_whole: bool) -> Task:
    # "Repeated": twenty rows with one tie among their prices are still prices.
    repeated = are_whole and distinct <= MOST_CLASS_NUMBERS and 3 * distinct <= 2 * filled
    return "classification" if distinct <= 2 or repeated else "regression"


def label_of(known: Column, target: str, typed: object, use: str) -> Label:
    """The label that the user typed after the flag `use`, as the frame holds it."""
    if known.kind in ("text", "boolean"):
        labels: Sequence[Label] = (False, True) if known.kind == "boolean" else known.levels or ()
        return labels[position_of(typed, labels, use, f"label of {target!r}")]
    try:
        number = float(as_numbers(Coded.of(np.array([str(typed)])), use, Inputs(1))[0])
    except InputError:
        raise InputError(f"{use} {quoted(typed)} is not a {known.kind}, as {quoted(target)} is.") from None
    return date_of(number) if known.kind == "date" else int(number) if number.is_integer() else number
