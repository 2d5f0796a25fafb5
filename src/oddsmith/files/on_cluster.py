"""Files that a Dask cluster's workers read for themselves, each file on one worker."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from operator import itemgetter
from tempfile import TemporaryDirectory
from typing import Any

from oddsmith.columns.decisions import Schema
from oddsmith.columns.roles import Roles
from oddsmith.errors import InputError
from oddsmith.files.chunks import chunk_of, columns_of, places_of
from oddsmith.files.data import Data, request_of, roles_of
from oddsmith.model.spec import FileSpec
from oddsmith.readers.batch import RawRows
from oddsmith.readers.options import Request
from oddsmith.readers.parts import estimate_bytes
from oddsmith.readers.reading import learn_schema, make_request, piece_of
from oddsmith.readers.schema import Converter, FileEvidence, gather, with_categories
from oddsmith.readers.sources import InputFile
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.memory import streaming_budget

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60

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
    with local_client(workers) if address == "local" else _connected(address) as client:
        # After Ctrl-C, the client's own event loop would print a traceback for each result that it awaited.
        client.loop.asyncio_loop.set_exception_handler(lambda loop, context: None)
        parsed: list[Any] = []
        heights: list[int] = []

        def gather_all(job: Request) -> list[FileEvidence]:
            parsed[:] = client.map(partial(oddsmith_read, request=job), files, pure=False)
            found = fetch(client, client.map(itemgetter(0), parsed, pure=False))
            heights[:] = [evidence.rows for evidence in found]
            return found

        schema, request = learn_schema(gather_all, make_request(**request_of(choices)))
        roles, recipes, start = roles_of(choices, schema), [], 0
        for future, height in zip(parsed, heights, strict=True):
            if height:
                recipes.append(Recipe(partial(_chunks, request, schema, roles, start), [future]))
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


@contextmanager
def local_client(workers: int) -> Iterator[Any]:
    """A client of worker processes that share this machine's cores, and listen on loopback alone."""
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        # Dask would serve its status pages on a port of their own, even without a dashboard.
        settings: dict[str, Any] = {f"distributed.{part}.http.routes": [] for part in ("scheduler", "worker")}
        settings["temporary-directory"] = stack.enter_context(TemporaryDirectory(prefix="oddsmith-"))
        stack.enter_context(dask.config.set(settings))
        with _ctrl_c_ignored():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=max(1, CPU_COUNT // workers),
                memory_limit=0,  # files differ in size, and a worker past an equal share would pause for ever
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        yield stack.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def _ctrl_c_ignored() -> Iterator[None]:
    """Processes started meanwhile ignore it for good, and so leave it to this one to stop them quietly."""
    with ExitStack() as stack:
        with suppress(ValueError):  # only the main thread may set a handler
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). "
            "Give an address such as tcp://HOST:8786, or 'local' to start one."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler at {address!r} had no worker for {_WORKER_SECONDS} seconds. Start some."
            ) from error
        yield client


def oddsmith_read(file: InputFile, request: Request) -> Parsed:
    """A worker's task, under the name that the dashboard shows. It keeps the cells, to parse them once."""
    if not os.path.isfile(file.path):
        raise InputError(
            f"A worker cannot find {file.name}. Every worker must see the files at the same paths as "
            "this machine does, as on a shared disk."
        )
    batches: list[RawRows] = []
    return gather(file, request, batches.append), batches


def _chunks(request: Request, schema: Schema, roles: Roles, start: int, parsed: Parsed) -> Iterator[Chunk]:
    converter = Converter.of(schema)
    for batch in parsed[1]:
        if height := batch.span.height:
            table = piece_of(batch, converter, request, schema, columns_of(roles))
            yield chunk_of(with_categories(table.frame), roles, start, places_of(table))
            start += height
