"""Which column is the target, what the task is, and which columns are features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from oddsmith.columns.column_type import ColumnType
from oddsmith.columns.decisions import Schema
from oddsmith.columns.evidence import MOST_CLASS_NUMBERS
from oddsmith.columns.names import listed, looks_like_id, quoted, require_columns
from oddsmith.errors import InputError

Task = Literal["classification", "regression"]
Label = str | bool | int | float
FEWEST_NAMES = 20


class Typed(Protocol):
    """A Table, or Parts."""

    @property
    def schema(self) -> Schema: ...


@dataclass(frozen=True)
class Roles:
    target: str
    task: Task
    features: tuple[str, ...]  # in the order of the file
    positive: Label | None  # as the frame holds it
    weight: str | None
    group: str | None
    cluster: str | None
    notes: tuple[str, ...]
    offset: str | None = None


def decide_roles(
    table: Typed | Schema,
    *,
    target: str | None = None,
    features: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    weight: str | None = None,
    group: str | None = None,
    cluster: str | None = None,
    offset: str | None = None,
    positive: str | None = None,
    task: str | None = None,
) -> Roles:
    """Apply the user's choices and the defaults. `target` must be the one that the table was read with."""
    schema = table if isinstance(table, Schema) else table.schema
    target = schema.target if target is None else target
    assert target is not None
    given = {"--weight": weight, "--group": group, "--cluster": cluster, "--offset": offset}
    special = {name: flag for flag, name in given.items() if name is not None}
    require_columns([target, *(features or ()), *drop, *categorical, *special], schema.names, schema.file)
    _refuse_conflicts(schema, target, features or (), drop, special)
    for flag in ("--weight", "--offset"):
        if (name := given[flag]) is not None and schema.types[name].kind != "number":
            raise InputError(f"{schema.file}: {flag} needs numbers, and {quoted(name)} does not hold them.")
    chosen, notes = _features(schema, {target, *drop}, set(special), features, categorical)
    decided, label = decide_task(schema, target, task, positive)
    return Roles(target, decided, tuple(chosen), label, weight, group, cluster, tuple(notes), offset)


def decide_task(
    schema: Schema, target: str, task: str | None, positive: str | None
) -> tuple[Task, Label | None]:
    """The task, and the positive label as the frame holds it."""
    decided = _task(schema, target, task, positive)
    return decided, None if positive is None else label_of(
        schema.types[target], target, positive, "--positive"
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
            f"{schema.file}: the target {quoted(target)} has no values. Choose one with --target."
        )


def _features(
    schema: Schema, barred: set[str], special: set[str], named: Sequence[str] | None, declared: Sequence[str]
) -> tuple[list[str], list[str]]:
    wanted = set(named) if named else schema.types.keys() - special
    chosen: list[str] = []
    left_out: dict[str, list[str]] = {}
    for name in (name for name in schema.types if name in wanted and name not in barred):
        if not schema.summaries[name].filled:
            left_out.setdefault("no values", []).append(name)
        elif not named and name not in declared and _is_identifier(schema, name):
            left_out.setdefault("names or IDs (--features keeps them)", []).append(name)
        else:
            chosen.append(name)
    notes = [f"Left out {listed(names, 20)}: {reason}." for reason, names in left_out.items()]
    if not chosen:
        raise InputError(
            " ".join([f"{schema.file} has no column to use as a feature.", *notes])
            + " If it should have more columns, pass --separator."
        )
    return chosen, notes


def _is_identifier(schema: Schema, name: str) -> bool:
    summary = schema.summaries[name]
    if name.startswith("__index_level_"):  # pandas' row labels, which repeat where frames were stacked
        return True
    if schema.types[name].kind == "text":
        return summary.filled > FEWEST_NAMES and 2 * (summary.distinct or 0) > summary.filled
    return summary.whole and summary.distinct == summary.filled and looks_like_id(name)


def _task(schema: Schema, target: str, task: str | None, positive: str | None) -> Task:
    kind, summary = schema.types[target].kind, schema.summaries[target]
    if task not in (None, "classification", "regression"):
        raise InputError(f"--task must be classification or regression, not {quoted(task)}.")
    if task == "regression":
        if positive is not None:
            raise InputError("--positive names a class, so it cannot be used with --task regression.")
        if kind == "text":
            raise InputError(
                f"{schema.file}: the target {quoted(target)} holds text, and regression needs numbers. "
                "Pass --task classification, or another --target."
            )
        return "regression"
    if task is None and positive is None and kind == "text" and _is_identifier(schema, target):
        raise InputError(
            f"{schema.file}: the target {quoted(target)} has {summary.distinct:,} different values in "
            f"{summary.filled:,} rows, so it holds names or IDs, not classes. Choose another with --target."
        )
    if task is not None or positive is not None or kind in ("text", "boolean"):
        return "classification"
    distinct = summary.distinct or summary.filled
    # "Repeated": twenty rows with one tie among their prices are still prices.
    repeated = summary.whole and distinct <= MOST_CLASS_NUMBERS and 3 * distinct <= 2 * summary.filled
    return "classification" if distinct <= 2 or repeated else "regression"


def label_of(known: ColumnType, target: str, typed: object, flag: str) -> Label:
    """The label that the user typed, as the frame holds it."""
    key = str(typed).strip().lower()
    labels: dict[str, Label] = {level.lower(): level for level in known.levels or ()}
    if known.kind == "boolean":
        labels = {"true": True, "false": False}
    elif known.kind != "text":
        try:
            number = float(key)
        except ValueError:
            raise InputError(f"{flag} {quoted(typed)} is not a number, as {quoted(target)} is.") from None
        return int(number) if number.is_integer() else number
    if key not in labels:
        raise InputError(
            f"{flag} {quoted(typed)} is not a label of {quoted(target)}, "
            f"which has {listed(labels.values(), 12)}."
        )
    return labels[key]
