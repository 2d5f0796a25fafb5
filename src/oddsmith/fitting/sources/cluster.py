"""A source whose chunks stay on a Dask cluster's workers."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import cloudpickle
from distributed import wait

from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.source import Source
from oddsmith.partitions import Batch, Dataset
from oddsmith.partitions.cluster import (
    ClusterDataset,
    Shard,
    Shards,
    fetch,
    large_graphs_allowed,
    losses_explained,
)
from oddsmith.partitions.dataset import PassCount, Sum, after_changes


@dataclass(frozen=True)
class Recipe:
    """How to make chunks from futures. It is followed on the worker that holds the first of them."""

    make: Callable[..., Iterable[Chunk]]
    needs: Sequence[Any]


@dataclass(frozen=True)
class ClusterSource(Source):
    chunks: Shards
    count: PassCount = field(default_factory=PassCount)
    """Of every reading of the rows: this source's, its views' and their datasets'."""
    changes: tuple[Callable[[Chunk], Chunk], ...] = ()

    @classmethod
    def of(cls, client: Any, recipes: Sequence[Recipe], passes: int = 0) -> "ClusterSource":
        """Each recipe makes at least one chunk, and no two chunks have the same start."""
        shards = []
        for worker, own in _by_worker(client, recipes).items():
            makers = cloudpickle.dumps([recipe.make for recipe in own])
            # The choice of worker is only a wish, so that another can step in if it dies.
            wish = {"workers": [worker], "allow_other_workers": True} if worker else {}
            with large_graphs_allowed():
                needs = [list(recipe.needs) for recipe in own]
                shards.append(client.submit(oddsmith_chunks, makers, needs, pure=False, **wish))
        return cls(Shards(client, shards), PassCount(passes))

    def total(self, function: Callable[[Chunk], Sum]) -> Sum:
        self.count.passes += 1
        return self.chunks.total(partial(_after, self.changes, function))

    def mapped(self, function: Callable[[Chunk], Chunk]) -> "ClusterSource":
        return replace(self, changes=(*self.changes, function))

    def dataset(self, encode: Callable[[Chunk], Batch], n_rows: int) -> Dataset:
        batches = self.chunks.changed(partial(_encoded, partial(_after, self.changes, encode)))
        return ClusterDataset(batches, self.count)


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
    chunks = {chunk.start: chunk for make, values in made for chunk in make(*values)}
    return Shard(chunks, sum(map(_cells, chunks.values())))


def _cells(chunk: Chunk) -> int:
    inputs = chunk.inputs
    return int(inputs.n_rows * (inputs.n_columns if inputs.matrix is None else inputs.matrix.entries_per_row))


def _after(
    changes: Sequence[Callable[[Chunk], Chunk]], function: Callable[[Chunk], Sum], chunk: Chunk
) -> Sum:
    return function(after_changes(changes, chunk))


def _encoded(encode: Callable[[Chunk], Batch], shard: Shard) -> Shard:
    return Shard({start: encode(chunk) for start, chunk in shard.parts.items()}, shard.cells)
