"""Rows that stay on a Dask cluster's workers. A pass is one task per worker, and only its sums travel."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from math import inf
from typing import Any

import cloudpickle
from distributed import wait

from oddsmith.partitions.base import Dataset, Extent, Part, Partitions, PassCount, Sum
from oddsmith.partitions.batch import Batch
from oddsmith.partitions.shards import Shard, Shards, fetch, large_graphs_allowed, losses_explained
from oddsmith.partitions.tiles import part_total

# While a pass returns fewer bytes than this, each partition's sum travels apart and is added in the
# order of the rows, so that not even the last bit depends on which worker holds what.
_SEPARATE_BYTES = 8_000_000


@dataclass(frozen=True)
class Recipe:
    """How to make parts from futures. It is followed on the worker that holds the first of them."""

    make: Callable[..., Iterable[Any]]
    """Gives at least one part. Each tells its `cells`, and no two in a cluster have the same start."""
    needs: Sequence[Any]


class OnCluster(Partitions[Part]):
    def __init__(self, shards: Shards, count: PassCount, room: float = inf) -> None:
        """A worker adds up its own parts' sums where each takes over `room` bytes."""
        self._shards, self.count, self._room = shards, count, room

    @classmethod
    def of(cls, client: Any, recipes: Sequence[Recipe], passes: int = 0) -> "OnCluster[Any]":
        shards = []
        for worker, own in _by_worker(client, recipes).items():
            makers = cloudpickle.dumps([recipe.make for recipe in own])
            # The choice of worker is only a wish, so that another can step in if it dies.
            wish = {"workers": [worker], "allow_other_workers": True} if worker else {}
            with large_graphs_allowed():
                needs = [list(recipe.needs) for recipe in own]
                shards.append(client.submit(oddsmith_chunks, makers, needs, pure=False, **wish))
        return cls(Shards(client, shards), PassCount(passes))

    def _total(self, function: Callable[[Part], Sum], width: int, result_size: int) -> Sum:
        room = self._room if 8 * result_size <= self._room else 0
        return self._shards.total(partial(part_total, function, width, result_size), room)

    def _dataset(self, encode: Callable[[Part], Batch], n_rows: int) -> Dataset:
        batches = self._shards.changed(partial(_encoded, encode))
        shapes = batches.gathered(_shapes)
        rows_before = accumulate((shape.n_rows for shape in shapes.values()), initial=0)
        starts = dict(zip(shapes, rows_before, strict=False))
        if any(start != position for position, start in starts.items()):  # rows were left out
            batches = batches.changed(partial(_numbered, starts))
        dataset = OnCluster[Batch](batches, self.count, _SEPARATE_BYTES / len(shapes))
        dataset._set_shape(Extent.stacked(shapes.values()))
        return dataset


def _by_worker(client: Any, recipes: Sequence[Recipe]) -> dict[str | None, list[Recipe]]:
    """Where several workers hold a partition, the one with least to do gets it."""
    firsts = [recipe.needs[0] for recipe in recipes]
    if not all(future.done() for future in firsts):
        with client.as_current(), losses_explained():
            wait(firsts)
    fetch(client, [future for future in firsts if future.status in ("error", "cancelled")])
    holders = client.who_has(firsts)
    groups: dict[str | None, list[Recipe]] = {}
    loads: Counter[str | None] = Counter()
    for recipe, first in zip(recipes, firsts, strict=True):
        worker = min(sorted(holders.get(first.key, ())), key=loads.__getitem__, default=None)
        groups.setdefault(worker, []).append(recipe)
        loads[worker] += 1
    return groups


def oddsmith_chunks(makers: bytes, needs: list[list[Any]]) -> Shard:
    """A worker's first task, under the name that the dashboard shows."""
    made = zip(pickle.loads(makers), needs, strict=True)
    parts = {part.start: part for make, values in made for part in make(*values)}
    return Shard(parts, sum(part.cells for part in parts.values()))


def _encoded(encode: Callable[[Any], Batch], shard: Shard) -> Shard:
    return Shard({at: encode(part)._replace(start=at) for at, part in shard.parts.items()}, shard.cells)


def _shapes(shard: Shard) -> Shard:
    return Shard({at: Extent.of(batch) for at, batch in shard.parts.items()})


def _numbered(starts: dict[int, int], shard: Shard) -> Shard:
    return Shard({at: batch._replace(start=starts[at]) for at, batch in shard.parts.items()}, shard.cells)
