"""Rows that stay on a Dask cluster's workers. A pass is one task per worker, and only its sums travel."""

import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate
from math import inf
from operator import itemgetter
from typing import Any, NoReturn
from urllib.parse import urlsplit

import cloudpickle
import numpy as np
from dask.sizeof import sizeof
from distributed import KilledWorker, get_worker

from oddsmith.errors import InputError
from oddsmith.partitions.batch import Batch
from oddsmith.partitions.dataset import Dataset, PassCount, Sum, add, after_changes
from oddsmith.partitions.memory import MemoryDataset
from oddsmith.partitions.threads import own_threads

# While a pass returns fewer bytes than this, each partition's sum travels apart and is added in the
# order of the rows, so that not even the last bit depends on which worker holds what.
_SEPARATE_BYTES = 8_000_000


@dataclass(frozen=True)
class Shard:
    """What one worker holds, or has found, by the position of each part's first row in its source."""

    parts: dict[int, Any]
    cells: int = 0

    def __sizeof__(self) -> int:
        # Dask leaves large things where they are, but counts them toward spilling to disk. Parts are mostly
        # views of partitions that it has counted already, so a byte for each cell serves both ends.
        return self.cells


@dataclass(frozen=True)
class Shards:
    """A future shard for each worker. Dask makes a lost one again elsewhere, with the same parts."""

    client: Any
    futures: Sequence[Any]

    def __reduce__(self) -> NoReturn:
        raise TypeError("A function sent to the workers must not hold the dataset or source that it reads.")

    def changed(self, function: Callable[[Shard], Shard]) -> "Shards":
        """Start `function` on each shard, without waiting for it."""
        # Not a keyword of `map`, which would share a large one between passes under its bare name.
        task = partial(oddsmith_pass, job=cloudpickle.dumps((function, np.geterr())))
        with large_graphs_allowed():
            return Shards(self.client, self.client.map(task, self.futures, pure=False))

    def gathered(self, function: Callable[[Shard], Shard]) -> dict[int, Any]:
        """One round trip: the parts that `function` makes of all the shards, in order."""
        found = fetch(self.client, self.changed(function).futures)
        return dict(sorted((part for shard in found for part in shard.parts.items()), key=itemgetter(0)))

    def total(self, function: Callable[[Any], Sum], room: float = inf) -> Sum:
        """The sum of `function` over the parts. A worker first adds up any of over `room` bytes."""
        total: Sum = reduce(add, self.gathered(partial(_sums, function, room)).values())
        return total


def oddsmith_pass(shard: Shard, job: bytes) -> Shard:
    """A worker's task, under the name that the dashboard shows. It may use all of the worker's threads."""
    function, errors = pickle.loads(job)
    with own_threads(get_worker().state.nthreads), np.errstate(**errors):
        found: Shard = function(shard)
    return found


def _sums(function: Callable[[Any], Any], room: float, shard: Shard) -> Shard:
    sums: dict[int, Any] = {}
    first = min(shard.parts)
    for position, part in shard.parts.items():
        found = function(part)
        # Joining lists would save nothing, and would put their rows out of order.
        if position == first or isinstance(found, list) or sizeof(found) <= room:
            sums[position] = found
        else:
            sums[first] = add(sums[first], found)
    return Shard(sums)


def fetch(client: Any, futures: Iterable[Any]) -> list[Any]:
    """The futures' results. A cluster on this machine can always be asked without the scheduler between."""
    is_here = urlsplit(client.scheduler.address).hostname in ("127.0.0.1", "localhost", "::1")
    with losses_explained():
        return list(client.gather(list(futures), direct=(is_here and client.cluster is not None) or None))


@contextmanager
def losses_explained() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise InputError(
            "Workers died again and again on the same rows, most likely for want of memory. "
            "The rows must fit in the cluster's memory: add workers, or give them more."
        ) from error
    except CancelledError as error:
        raise InputError(
            "The cluster lost rows that it cannot make again: they were scattered to a worker that has gone, "
            "or the scheduler stopped. Load the data again."
        ) from error


@contextmanager
def large_graphs_allowed() -> Iterator[None]:
    """What a task needs goes in its graph, because Dask cannot bring scattered data back after a failure."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


class ClusterDataset(Dataset):
    resident = False

    def __init__(self, batches: Shards, count: PassCount) -> None:
        self.count = count
        self._changes: tuple[Callable[[Batch], Batch], ...] = ()
        shapes = batches.gathered(_shapes)
        rows, entries, terms, dense_terms = zip(*shapes.values(), strict=True)
        self.n_rows, self.n_terms, self.dense_terms = sum(rows), terms[0], min(dense_terms)
        self.entries_per_row = sum(entries) / max(self.n_rows, 1)
        starts = dict(zip(shapes, accumulate(rows, initial=0), strict=False))
        self._batches, self._n_parts = batches.changed(partial(_numbered, starts)), len(starts)

    def total(self, function: Callable[[Batch], Sum], *, width: int = 1, result_size: int = 0) -> Sum:
        self.count.passes += 1
        changes = self._changes

        def over_tiles(batch: Batch) -> Sum:
            def of_tile(tile: Batch) -> Sum:
                tile = tile._replace(start=batch.start + tile.start)
                return function(after_changes(changes, tile))

            return MemoryDataset([batch]).total(of_tile, width=width, result_size=result_size)

        room = _SEPARATE_BYTES / self._n_parts
        return self._batches.total(over_tiles, room if 8 * result_size <= room else 0)

    def mapped(self, function: Callable[[Batch], Batch]) -> "ClusterDataset":
        """The change is made tile by tile in each pass, so that the workers never hold a second copy."""
        view = copy(self)
        view._changes = (*self._changes, function)
        return view


def _shapes(shard: Shard) -> Shard:
    blocks = {position: batch.block for position, batch in shard.parts.items()}
    return Shard(
        {
            position: (block.n_rows, block.n_rows * block.entries_per_row, block.n_terms, block.dense_terms)
            for position, block in blocks.items()
        }
    )


def _numbered(starts: dict[int, int], shard: Shard) -> Shard:
    return Shard({at: batch._replace(start=starts[at]) for at, batch in shard.parts.items()}, shard.cells)
