"""Rows that this process holds."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import inf
from typing import Any

from oddsmith.blocks import DeviceBlock
from oddsmith.partitions.base import Dataset, Extent, Part, Partitions, PassCount, Sum, add
from oddsmith.partitions.batch import Batch, numbered
from oddsmith.partitions.coalescing import coalesced
from oddsmith.partitions.device import OnDevice
from oddsmith.partitions.tiles import ENTRIES_PER_RESULT, TILE_ENTRIES, tiled_total, widest_untiled


class InMemory(Partitions[Part]):
    """A change by `mapped` is made once and kept. A small pass costs little more than its function."""

    resident = True
    _widest_untiled = inf

    def __init__(self, parts: Sequence[Part], count: PassCount | None = None) -> None:
        self.parts, self.count = parts, count or PassCount()
        if isinstance(parts[0], Batch):
            self.parts = self._measured(parts)

    def _measured(self, batches: Sequence[Any]) -> Sequence[Any]:
        if len(batches) > 1 or batches[0].start:
            batches = list(numbered(batches)) or batches[:1]
        self._shape = Extent.stacked(map(Extent.of, batches)) if len(batches) > 1 else Extent.of(batches[0])
        self._set_shape(self._shape)
        self._widest_untiled = widest_untiled(self._shape)
        return batches

    def total(self, function: Callable[[Part], Sum], *, width: int = 1, result_size: int = 0) -> Sum:
        self.count.passes += 1
        if width < self._widest_untiled and len(self.parts) == 1:
            return function(self.parts[0])
        return self._total(function, width, result_size)

    def _total(self, function: Callable[[Any], Sum], width: int, result_size: int) -> Sum:
        parts: Sequence[Any] = self.parts
        if width >= self._widest_untiled:
            return tiled_total(function, parts, self._shape, width, result_size)
        total: Sum = reduce(add, map(function, parts))
        return total

    def mapped(self, function: Callable[[Part], Part]) -> "InMemory[Part]":
        return InMemory([function(part) for part in self.parts], self.count)

    def _dataset(self, encode: Callable[[Part], Batch], n_rows: int) -> Dataset:
        batches = [encode(part) for part in self.parts]
        return OnDevice(batches) if isinstance(batches[0].block, DeviceBlock) else InMemory(batches)


def collect(dataset: Dataset, choose: Callable[[Batch], Batch], share: float = 1.0) -> InMemory[Batch]:
    """Bring into memory what `choose` keeps of each batch, which is about `share` of its rows."""
    # What is kept of each tile fills half a tile: less would cost calls in each pass, and more memory now.
    result_size = int(max(TILE_ENTRIES / 2 / max(share, 0.02) / ENTRIES_PER_RESULT, dataset.n_terms))
    chosen = dataset.total(lambda batch: [choose(batch)], result_size=result_size)
    return InMemory(chosen if dataset.resident else coalesced(chosen))
