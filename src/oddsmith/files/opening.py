"""From files and the user's choice of columns to a source of rows, in memory or streamed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from oddsmith.columns.column import Columns, TrainingLayout
from oddsmith.errors import InputError
from oddsmith.files.chunks import chunk_of, chunks_of
from oddsmith.files.data import Data, roles_of
from oddsmith.files.roles import Roles, request_of
from oddsmith.files.target import decide_task
from oddsmith.model.spec import FileSpec
from oddsmith.notes import Note, counted
from oddsmith.partitions import PassCount
from oddsmith.partitions.streamed import OnRows, Streamed
from oddsmith.readers.libsvm import is_libsvm, read_libsvm
from oddsmith.readers.options import Request
from oddsmith.readers.sources import Input, InputFile, open_sources
from oddsmith.readers.table_file import TableFile
from oddsmith.readers.training import estimate_bytes, read_table, stream_table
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

        choices = with_formula_columns(choices, TableFile(files[0], Request(choices.read)).heading.real_names)
    if scheduler is not None:
        from oddsmith.files.on_cluster import open_on_cluster

        with open_on_cluster(files, choices, scheduler, memory) as data:
            yield data
    elif (budget := streaming_budget(estimate_bytes(files), memory)) is None:
        yield _resident_data(files, choices)
    else:
        with _streamed_data(files, choices, budget, on_rows) as data:
            yield data


def _resident_data(files: list[InputFile], choices: FileSpec) -> Data:
    table = read_table(files, request_of(choices))
    roles = roles_of(table.schema, choices)
    return Data.of(MemorySource(chunk_of(table.take(roles.used), roles)), table.schema, roles)


@contextmanager
def _streamed_data(
    files: list[InputFile], choices: FileSpec, memory: int, on_rows: OnRows | None
) -> Iterator[Data]:
    # Deciding the columns' types is the first pass.
    first_pass = partial(on_rows or (lambda *_: None), 1)
    with stream_table(files, request_of(choices).within(memory), first_pass) as table:
        roles = roles_of(table.schema, choices)
        source = Streamed(lambda: chunks_of(table.pieces(roles.used), roles), PassCount(1), on_rows)
        source.memory_bytes = memory_for_samples(memory)
        yield Data.of(source, table.schema, roles)


def _sparse_data(files: list[InputFile], choices: FileSpec, memory: int | None) -> Data:
    name = files[0].name
    named = (choices.features, choices.drop, choices.by_row, choices.formula)
    if any(named) or choices.time or choices.read.categorical or choices.target not in (None, "y"):
        raise InputError(f"{name} is LIBSVM text, which has no named columns to choose among.")
    if memory is not None and estimate_bytes(files) > memory:
        raise InputError(f"{name} is LIBSVM text, which cannot be streamed. Allow it more --memory.")
    table = read_libsvm(files)
    task, positive = decide_task(table.schema(name), "y", choices)
    source = MemorySource(Chunk.of(table.matrix, table.labels, task))
    columns = Columns(guessed=True, layout=TrainingLayout(first_index=table.first_index))
    roles = Roles(choices, "y", task, (), columns, positive)
    return Data(source, roles, len(table.labels), [Note(text, "decision") for text in table.notes], True)
