"""Files that a Dask cluster's workers read for themselves, each file on one worker."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from operator import itemgetter
from typing import Any

from oddsmith.columns.schema import Schema
from oddsmith.errors import InputError
from oddsmith.files.chunks import chunks_of
from oddsmith.files.clients import connected_client, local_client
from oddsmith.files.data import Data, roles_of
from oddsmith.files.roles import Roles, request_of
from oddsmith.model.spec import FileSpec
from oddsmith.readers.batch import RawRows
from oddsmith.readers.converter import Converter
from oddsmith.readers.options import Request
from oddsmith.readers.sources import InputFile
from oddsmith.readers.survey import FileEvidence, gather, learn_schema
from oddsmith.readers.training import estimate_bytes
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.memory import streaming_budget

Parsed = tuple[FileEvidence, list[RawRows]]


@contextmanager
def open_on_cluster(
    files: list[InputFile], choices: FileSpec, address: str, memory: int | None
) -> Iterator[Data]:
    """`address` is a scheduler's, or "local" for a cluster that lasts as long as the data is open."""
    _refuse_what_cannot_work(files, address, memory)
    from oddsmith.partitions.cluster import OnCluster, Recipe
    from oddsmith.partitions.shards import fetch

    # Made anew, so that the first bytes of each, if they were looked at here, do not travel.
    files = [replace(file) for file in files]
    # A file is read by one worker, so more workers than files would leave cores idle.
    workers = min(len(files), max(2, (os.cpu_count() or 1) // 4))
    with local_client(workers) if address == "local" else connected_client(address) as client:
        # After Ctrl-C, the client's own event loop would print a traceback for each result that it awaited.
        client.loop.asyncio_loop.set_exception_handler(lambda loop, context: None)
        parsed: list[Any] = []
        heights: list[int] = []

        def gather_all(job: Request) -> list[FileEvidence]:
            parsed[:] = client.map(partial(oddsmith_read, request=job), files, pure=False)
            found = fetch(client, client.map(itemgetter(0), parsed, pure=False))
            heights[:] = [evidence.rows for evidence in found]
            return found

        schema, _ = learn_schema(gather_all, request_of(choices))
        roles, recipes, start = roles_of(schema, choices), [], 0
        for future, height in zip(parsed, heights, strict=True):
            if height:
                recipes.append(Recipe(partial(_chunks, schema, roles, start), [future]))
            start += height
        source = OnCluster.of(client, recipes, passes=1)
        del parsed[:], recipes, future  # so that Dask frees the parsed cells once they are chunks
        yield Data.of(source, schema, roles)


def _refuse_what_cannot_work(files: list[InputFile], address: str, memory: int | None) -> None:
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'oddsmith[dask]'")
    if memory is not None:
        raise InputError(
            "--memory streams rows on this machine, and --scheduler holds them on a cluster. Choose one."
        )
    for file in files:
        if file.copy is not None:
            raise InputError(f"A cluster's workers cannot read {file.name}. Save it as a file that they see.")
    if address == "local" and streaming_budget(estimate_bytes(files), None) is not None:
        raise InputError(
            "A local cluster holds the rows in memory, and these would not fit. "
            "Leave out --scheduler, and they will be streamed."
        )


def oddsmith_read(file: InputFile, request: Request) -> Parsed:
    """A worker's task, under the name that the dashboard shows. It keeps the cells, to parse them once."""
    if not os.path.isfile(file.path):
        raise InputError(
            f"A worker cannot find {file.name}. Every worker must see the files at the same paths as "
            "this machine does, as on a shared disk."
        )
    batches: list[RawRows] = []
    return gather(file, request, batches.append), batches


def _chunks(schema: Schema, roles: Roles, start: int, parsed: Parsed) -> Iterator[Chunk]:
    converter = Converter.for_training(schema)
    pieces = (converter.convert(batch, roles.used) for batch in parsed[1] if batch.span.height)
    return chunks_of(pieces, roles, start)
