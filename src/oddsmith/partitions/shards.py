"""What each of a Dask cluster's workers holds, and the round trip that asks them all."""

import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from math import inf
from operator import itemgetter
from typing import Any, NoReturn
from urllib.parse import urlsplit

import cloudpickle
import numpy as np
from dask.sizeof import sizeof
from distributed import KilledWorker, get_worker

from oddsmith.errors import InputError
from oddsmith.partitions.base import Sum, add
from oddsmith.partitions.threads import own_threads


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
    last_asked: list[Any] = field(default_factory=list)
    """Kept until the next pass has been sent. Dask spaces its messages, so a release would hold that up."""

    def __reduce__(self) -> NoReturn:
        raise TypeError("A function sent to the workers must not hold the dataset or source that it reads.")

    def changed(self, function: Callable[[Shard], Shard]) -> "Shards":
        """Start `function` on each shard, without waiting for it."""
        # Not a keyword of `map`, which would share a large one between passes under its bare name.
        task = partial(oddsmith_pass, job=cloudpickle.dumps((function, np.geterr())))
        with large_graphs_allowed():
            return Shards(self.client, self.client.map(task, self.futures, pure=False), self.last_asked)

    def gathered(self, function: Callable[[Shard], Shard]) -> dict[int, Any]:
        """One round trip: the parts that `function` makes of all the shards, in order."""
        self.last_asked[:] = self.changed(function).futures
        found = fetch(self.client, self.last_asked)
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
