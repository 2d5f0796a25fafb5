"""Dask arrays and data frames as a source: on their cluster, or in this process where there is none."""

import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import IO, Any
from weakref import finalize

import dask
import numpy as np
from dask.base import collections_to_expr, get_scheduler
from dask.core import flatten
from dask.sizeof import sizeof
from dask.task_spec import Task, TaskRef

from oddsmith.partitions import InMemory
from oddsmith.partitions.streamed import Streamed
from oddsmith.sources.dask_partitions import (
    ROLES,
    Fitted,
    PartitionSurvey,
    in_whole_rows,
    is_array,
    known_lengths,
    plans,
    survey,
)
from oddsmith.sources.memory import streaming_budget
from oddsmith.sources.row_order import refuse_unpaired_rows
from oddsmith.sources.source import Source


def source_of(task: str, rows: Sequence[Any], fitted: Fitted | None = None) -> Source:
    """`rows` has an entry for each of ROLES. X is a Dask collection, and any other may be, or be None."""
    given = {role: data for role, data in zip(ROLES, rows, strict=True) if data is not None}
    lazy = {role: in_whole_rows(data, role) for role, data in given.items() if dask.is_dask_collection(data)}
    in_memory = {role: data for role, data in given.items() if role not in lazy}
    refuse_unpaired_rows(_alike(lazy), [role for role, data in in_memory.items() if not np.isscalar(data)])
    client = getattr(get_scheduler(collections=list(lazy.values())), "__self__", None)
    if hasattr(client, "who_has"):
        return _on_cluster(client, task, lazy, in_memory, fitted)
    return _in_process(task, lazy, in_memory, fitted)


def _alike(lazy: dict[str, Any]) -> list[dict[str, Any]]:
    """The arrays, and the frames. Each kind is computed in one go, because a shuffle need not repeat."""
    kinds = [{role: data for role, data in lazy.items() if is_array(data) == kind} for kind in (True, False)]
    return [kind for kind in kinds if kind]


def _known_surveys(role: str, collection: Any) -> list[PartitionSurvey] | None:
    lengths = known_lengths(collection)
    if lengths is None or (role == "X" and collection.dtype.kind in "OSUTmM"):
        return None
    return [PartitionSurvey(length) for length in lengths]


def _on_cluster(
    client: Any, task: str, lazy: dict[str, Any], in_memory: dict[str, Any], fitted: Fitted | None
) -> Source:
    from oddsmith.partitions.cluster import OnCluster, Recipe
    from oddsmith.partitions.shards import fetch

    futures: dict[str, list[Any]] = {}
    for kind in _alike(lazy):
        futures |= zip(kind, _futures(client, list(kind.values())), strict=True)
    surveys = {role: known for role, data in lazy.items() if (known := _known_surveys(role, data))}
    asked = {
        role: client.map(
            partial(survey, learns=role == "X" and not fitted),
            futures[role],
            range(len(futures[role])),
            pure=False,
        )
        for role in lazy.keys() - surveys.keys()
    }
    surveys |= {role: fetch(client, found) for role, found in asked.items()}
    recipes = [
        Recipe(plan.chunks, [futures[cut.role][cut.partition] for cut in plan.cuts])
        for plan in plans(task, surveys, in_memory, fitted)
    ]
    return OnCluster.of(client, recipes)


def _futures(client: Any, collections: list[Any]) -> list[list[Any]]:
    """The future of each partition of each collection, which is computed unless it was persisted."""
    from distributed import futures_of

    held = {future.key: future for future in futures_of(collections)}
    keys = [list(flatten(data.__dask_keys__())) for data in collections if is_array(data)]
    if not keys or not held.keys() >= set(flatten(keys)):
        expression = collections_to_expr(collections).optimize()
        keys = [list(flatten(found)) for found in expression.__dask_keys__()]
        return list(client.get(expression, keys, sync=False))
    return [[held[key] for key in found] for found in keys]


class _PartitionStore:
    """Holds partitions in memory while they fit, and the rest in a scratch file that has no name."""

    def __init__(self) -> None:
        self.file: IO[bytes] | None = None
        self._size = 0
        self._lock = threading.Lock()

    def keep(self, partition: Any) -> Callable[[], Any]:
        """Returns a function that gives the partition back."""
        with self._lock:
            self._size += sizeof(partition)
            if self.file is None and streaming_budget(self._size, None) is None:
                return lambda: partition
            return partial(self._read, self._write(partition))

    def _write(self, partition: Any) -> int:
        try:
            if self.file is None:
                self.file = tempfile.TemporaryFile(prefix="oddsmith-")  # noqa: SIM115
                finalize(self, self.file.close)
            start = self.file.seek(0, os.SEEK_END)
            pickle.dump(partition, self.file, pickle.HIGHEST_PROTOCOL)
            self.file.flush()
        except OSError as error:
            from oddsmith.readers.sources import scratch_error

            raise scratch_error(error) from error
        return start

    def _read(self, start: int) -> Any:
        assert self.file is not None
        with self._lock:
            self.file.seek(start)
            return pickle.load(self.file)


def _in_process(task: str, lazy: dict[str, Any], in_memory: dict[str, Any], fitted: Fitted | None) -> Source:
    store = _PartitionStore()

    def keep(role: str, at: int, partition: Any) -> tuple[PartitionSurvey, Callable[[], Any]]:
        return survey(partition, at, role == "X" and not fitted), store.keep(partition)

    kept: dict[str, Any] = {}
    for kind in _alike(lazy):
        expression = collections_to_expr(list(kind.values())).optimize()
        graph, wanted = dict(expression.__dask_graph__()), []
        for role, keys in zip(kind, expression.__dask_keys__(), strict=True):
            tasks = [
                Task((f"keep-{role}", at), keep, role, at, TaskRef(key))
                for at, key in enumerate(flatten(keys))
            ]
            graph |= {task.key: task for task in tasks}
            wanted.append([task.key for task in tasks])
        kept |= zip(kind, dask.threaded.get(graph, wanted), strict=True)
    found = list(
        plans(task, {role: [part[0] for part in parts] for role, parts in kept.items()}, in_memory, fitted)
    )

    def read() -> Any:
        for plan in found:
            yield from plan.chunks(*(kept[cut.role][cut.partition][1]() for cut in plan.cuts))

    return InMemory(list(read())) if store.file is None else Streamed(read)
