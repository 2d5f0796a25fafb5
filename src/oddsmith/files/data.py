"""Files that are ready to be fitted, and what the user's choice of columns asks of the readers."""

from dataclasses import dataclass, replace
from typing import Any

from oddsmith.columns.column import NUMBER
from oddsmith.columns.decisions import Schema
from oddsmith.columns.roles import Label, Roles, decide_roles, label_of
from oddsmith.model import Model
from oddsmith.model.spec import FileSpec
from oddsmith.notes import Note
from oddsmith.sources.source import Source


def request_of(choices: FileSpec) -> dict[str, Any]:
    """The arguments that `read_table`, `open_parts` and `make_request` share."""
    special = [*choices.by_row.values(), *filter(None, [choices.time])]
    if choices.formula is not None:
        from oddsmith.terms.formula.response import Response

        special += Response.of(choices.formula).columns
    # Groups are told apart as text, because long IDs do not survive as floats.
    groups = {choices.group, choices.cluster, choices.survey_strata, choices.matched} - {
        None,
        choices.weight,
        choices.offset,
        choices.target,
        choices.time,
        *(choices.features or ()),
    }
    as_text = (*choices.read.categorical, *filter(None, groups))
    as_numbers = (*choices.read.numeric, *filter(None, (choices.weight, choices.offset, choices.trials)))
    return {
        "options": replace(choices.read, categorical=as_text, numeric=as_numbers),
        "target": choices.target,
        "columns": (*(choices.features or ()), *special) if choices.features or choices.formula else None,
        "drop": [name for name in choices.drop if name != choices.time],
    }


def roles_of(choices: FileSpec, schema: Schema) -> Roles:
    roles = decide_roles(
        schema,
        features=choices.features,
        drop=choices.drop,
        options=choices.read,
        wanted=choices.wanted,
        weight=choices.weight,
        group=choices.group,
        cluster=choices.cluster,
        offset=choices.offset,
        time=choices.time,
        positive=choices.positive,
        task=choices.task,
        strata=choices.survey_strata,
        trials=choices.trials,
        matched=choices.matched,
        by_formula=choices.formula is not None,
    )
    if choices.formula is None:
        return roles
    from oddsmith.files.formula import formula_roles

    return formula_roles(roles, choices, schema)


@dataclass(frozen=True)
class Data:
    """Files that are ready to be fitted."""

    source: Source
    roles: Roles
    rows: int
    notes: list[Note]
    """The decisions that reading them, and settling the spec, took."""
    is_sparse: bool = False

    @classmethod
    def of(cls, source: Source, schema: Schema, roles: Roles) -> "Data":
        notes = [*(Note(text, "decision") for text in schema.notes), *roles.notes]
        return cls(source, roles, schema.rows, notes)

    def label(self, typed: object, flag: str) -> Label:
        """A label as the rows hold it, from the user's spelling of it."""
        target = self.roles.target
        return label_of(self.roles.columns.target or NUMBER, target, typed, flag)

    def stamped(self, model: Model) -> Model:
        """The model, with a record of how the files were read."""
        notes = (*self.notes, *model.record.notes)
        columns = replace(self.roles.columns, features=model.columns.features)
        return replace(model, columns=columns, record=replace(model.record, notes=notes))
