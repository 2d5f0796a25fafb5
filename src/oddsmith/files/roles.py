"""What the user's choice of columns asks of the readers, and the role that each column then has."""

from dataclasses import dataclass, replace

from oddsmith.columns.advice import flag
from oddsmith.columns.column import Columns
from oddsmith.columns.names import listed, quoted, require_columns
from oddsmith.columns.schema import Schema
from oddsmith.errors import InputError
from oddsmith.files.features import choose_features, repeated_id
from oddsmith.files.target import Label, Task, decide_task, target_notes
from oddsmith.model.spec import FileSpec
from oddsmith.notes import Note, counted
from oddsmith.readers.options import Request


@dataclass(frozen=True)
class Roles:
    choices: FileSpec
    """Among them are the columns of weights, groups and the like."""
    target: str
    task: Task
    features: tuple[str, ...]
    """In the order of the file."""
    columns: Columns
    positive: Label | None = None
    """As the frame holds it."""
    repeated_id: str | None = None
    """With no group, the ID whose rows seem to belong together."""
    notes: tuple[Note, ...] = ()

    @property
    def used(self) -> list[str]:
        """The columns that a fit reads."""
        others = (*self.choices.by_row.values(), self.choices.time, self.repeated_id, *self.columns.response)
        return list(
            dict.fromkeys((*self.features, self.target, *(name for name in others if name is not None)))
        )


def request_of(choices: FileSpec) -> Request:
    special = [*choices.by_row.values(), *filter(None, [choices.time])]
    if choices.formula is not None:
        from oddsmith.terms.formula.response import Response

        special += Response.of(choices.formula).columns
    # Groups are told apart as text, because long IDs do not survive as floats.
    groups = (choices.group, choices.cluster, choices.survey_strata, choices.matched)
    as_values = {
        None,
        choices.weight,
        choices.offset,
        choices.target,
        choices.time,
        *(choices.features or ()),
    }
    options = replace(
        choices.read,
        categorical=(*choices.read.categorical, *(name for name in groups if name and name not in as_values)),
        numeric=(*choices.read.numeric, *filter(None, (choices.weight, choices.offset, choices.trials))),
    )
    columns = (*(choices.features or ()), *special) if choices.features or choices.formula else None
    return Request(
        options, choices.target, columns, tuple(name for name in choices.drop if name != choices.time)
    )


def decide_roles(schema: Schema, choices: FileSpec) -> Roles:
    """Apply the user's choices, with which the table was read, and the defaults."""
    target = schema.target
    assert target is not None
    _refuse_conflicts(schema, target, choices)
    _require_time(schema, target, choices.time)
    features, left_out, notes = choose_features(schema, choices)
    repeated = None
    if not (choices.group or choices.cluster or choices.matched):
        repeated = repeated_id(schema, [name for name in left_out if name != choices.time])
    if repeated is not None:
        text = f"{quoted(repeated)} is an ID that repeats, so rows that share it are held out together"
        notes.append(Note(f"{text} (--group names another).", "decision"))
    notes += [note for name in (*features, target) for note in _missing_code_notes(schema, name)]
    columns = Columns.of(
        (schema.types[name] for name in features),
        target=schema.types[target],
        offset=None if choices.offset is None else (choices.offset, schema.types[choices.offset]),
        layout=schema.layout,
    )
    task, positive = decide_task(schema, target, choices)
    notes += target_notes(schema, target, task, choices)
    return Roles(choices, target, task, tuple(features), columns, positive, repeated, tuple(notes))


def _refuse_conflicts(schema: Schema, target: str, choices: FileSpec) -> None:
    special = {name: "--" + use.replace("_", "-") for use, name in choices.by_row.items()}
    used = {**dict.fromkeys(choices.features or (), "--features"), **special}
    uses = {**used, **dict.fromkeys(choices.drop, "--drop")}
    require_columns([target, *uses], schema.names, schema.title)
    if target in uses:
        raise InputError(
            f"{quoted(target)} is the target, so it cannot also be in {uses[target]}. "
            "Remove it there, or name another column with --target."
        )
    if both := [name for name in choices.drop if name in used]:
        raise InputError(f"{listed(both)} cannot be both used and dropped. Remove it from --drop.")
    if not schema.summaries[target].filled:
        raise InputError(
            f"{schema.title}: the target {quoted(target)} has no values. Choose one with --target."
        )


def _require_time(schema: Schema, target: str, time: str | None) -> None:
    if time is None:
        return
    require_columns([time], schema.names, schema.title)
    if time == target:
        raise InputError(f"{quoted(target)} is the target, so it cannot also be --time. Name another column.")
    if schema.types[time].kind in ("text", "boolean") or not schema.summaries[time].filled:
        raise InputError(
            f"{schema.title}: --time needs dates or numbers, and {quoted(time)} does not hold them."
        )


def _missing_code_notes(schema: Schema, name: str) -> list[Note]:
    return [
        Note(
            f"{quoted(name)} is {code:.10g} in {counted(rows, 'row')}, far from its other values. "
            f"If that means missing, pass {flag('--na', f'{name}={code:.10g}')}"
        )
        for code, rows in schema.summaries[name].missing_codes.items()
    ]
