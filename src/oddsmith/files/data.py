"""Files that are ready to be fitted."""

from dataclasses import dataclass, replace

from oddsmith.columns.column import NUMBER
from oddsmith.columns.schema import Schema
from oddsmith.files.roles import Roles, decide_roles
from oddsmith.files.target import Label, label_of
from oddsmith.model import Model
from oddsmith.model.spec import FileSpec
from oddsmith.notes import Note
from oddsmith.sources.source import Source


def roles_of(schema: Schema, choices: FileSpec) -> Roles:
    roles = decide_roles(schema, choices)
    if choices.formula is None:
        return roles
    from oddsmith.files.formula import formula_roles

    return formula_roles(roles, schema)


@dataclass(frozen=True)
class Data:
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
