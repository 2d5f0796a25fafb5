"""From files and the user's choice of columns to a source of rows, in memory or streamed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from oddsmith.columns.column import NUMBER, Columns, Layout
from oddsmith.columns.decisions import Schema
from oddsmith.columns.roles import Label, Roles, decide_roles, decide_task, label_of
from oddsmith.errors import InputError
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.files.chunks import chunks_of, columns_of
from oddsmith.fitting.files.formula import formula_roles, with_formula_columns
from oddsmith.fitting.files.memory import streaming_budget
from oddsmith.fitting.source import MemorySource, Source
from oddsmith.model import Model
from oddsmith.model.spec import FileSpec
from oddsmith.notes import Note, counted
from oddsmith.partitions import PassCount
from oddsmith.partitions.streamed import OnRows, Streamed
from oddsmith.readers.files import TableFile
from oddsmith.readers.libsvm import is_libsvm, read_libsvm
from oddsmith.readers.options import Request
from oddsmith.readers.parts import estimate_bytes, open_parts
from oddsmith.readers.reading import read_table
from oddsmith.readers.sources import Input, InputFile, open_sources
from oddsmith.terms.formula.response import Response


def request_of(choices: FileSpec) -> dict[str, Any]:
    """The arguments that `read_table`, `open_parts` and `make_request` share."""
    special = [*choices.by_row.values(), *filter(None, [choices.time])]
    if choices.formula is not None:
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
    return roles if choices.formula is None else formula_roles(roles, choices, schema)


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


@contextmanager
def open_data(
    paths: Input | Iterable[Input],
    choices: FileSpec | None = None,
    memory: int | None = None,
    scheduler: str | None = None,
    on_rows: OnRows | None = None,
) -> Iterator[Data]:
    """The rows are streamed if they would not fit in `memory` bytes: by default, what is available."""
    files = open_sources(paths)
    with _opened(files, choices or FileSpec(), memory, scheduler, on_rows) as data, _naming(files):
        yield data


@contextmanager
def _naming(files: list[InputFile]) -> Iterator[None]:
    """The fit knows nothing of files, so their name is put before its errors."""
    try:
        yield
    except InputError as error:
        if not any(file.name in str(error) for file in files):
            others = f" and {counted(len(files) - 1, 'other file')}" if files[1:] else ""
            error.args = (f"{files[0].name}{others}: {error}",)
        raise


@contextmanager
def _opened(
    files: list[InputFile],
    choices: FileSpec,
    memory: int | None,
    scheduler: str | None,
    on_rows: OnRows | None,
) -> Iterator[Data]:
    if is_libsvm(files[0]):
        if scheduler is not None:
            raise InputError(f"{files[0].name} is LIBSVM text, which cannot be fitted on a cluster.")
        yield _sparse_data(files, choices, memory)
        return
    if choices.formula is not None:
        heading = TableFile(files[0], Request(choices.read)).heading
        choices = with_formula_columns(
            choices, [name for name in heading.names if name not in heading.padding]
        )
    if scheduler is not None:
        from oddsmith.fitting.files.on_cluster import open_on_cluster

        with open_on_cluster(files, choices, scheduler, memory) as data:
            yield data
    elif (budget := streaming_budget(estimate_bytes(files), memory)) is None:
        yield _resident_data(files, choices)
    else:
        first_pass = partial(on_rows or (lambda *_: None), 1)
        with open_parts(files, memory_bytes=budget, on_rows=first_pass, **request_of(choices)) as parts:
            roles = roles_of(choices, parts.schema)
            # Deciding the columns' types was the first reading.
            source = Streamed(
                lambda: chunks_of(parts.tables(columns_of(roles)), roles), PassCount(1), on_rows
            )
            yield Data.of(source, parts.schema, roles)


def _resident_data(files: list[InputFile], choices: FileSpec) -> Data:
    table = read_table(files, **request_of(choices))
    roles = roles_of(choices, table.schema)
    return Data.of(MemorySource(next(chunks_of([table], roles))), table.schema, roles)


def _sparse_data(files: list[InputFile], choices: FileSpec, memory: int | None) -> Data:
    name = files[0].name
    named = (choices.features, choices.drop, choices.by_row, choices.formula)
    if any(named) or choices.time or choices.read.categorical or choices.target not in (None, "y"):
        raise InputError(f"{name} is LIBSVM text, which has no named columns to choose among.")
    if memory is not None and estimate_bytes(files) > memory:
        raise InputError(f"{name} is LIBSVM text, which cannot be streamed. Allow it more --memory.")
    table = read_libsvm(files)
    task, positive = decide_task(table.schema(name), "y", choices.task, choices.positive)
    source = MemorySource(Chunk.of(table.matrix, table.labels, task))
    columns = Columns(guessed=True, layout=Layout(first_index=table.first_index))
    roles = Roles("y", task, (), columns, positive)
    return Data(source, roles, len(table.labels), [Note(text, "decision") for text in table.notes], True)
