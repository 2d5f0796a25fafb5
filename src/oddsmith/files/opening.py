"""From files and the user's choice of columns to a source of rows, in memory or streamed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from oddsmith.columns.column import Columns, TrainingLayout
from oddsmith.columns.roles import Roles, decide_task
from oddsmith.errors import InputError
from oddsmith.files.chunks import chunks_of, columns_of
from oddsmith.files.data import Data, request_of, roles_of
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
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.memory import memory_for_samples, streaming_budget
from oddsmith.sources.source import MemorySource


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
        from oddsmith.files.formula import with_formula_columns

        heading = TableFile(files[0], Request(choices.read)).heading
        choices = with_formula_columns(
            choices, [name for name in heading.names if name not in heading.padding]
        )
    if scheduler is not None:
        from oddsmith.files.on_cluster import open_on_cluster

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
            source.memory_bytes = memory_for_samples(budget)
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
    columns = Columns(guessed=True, layout=TrainingLayout(first_index=table.first_index))
    roles = Roles("y", task, (), columns, positive)
    return Data(source, roles, len(table.labels), [Note(text, "decision") for text in table.notes], True)
