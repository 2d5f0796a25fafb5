"""Rows on a GPU or other device, read in tiles that are large enough to keep it busy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce

from oddsmith.blocks import Block
from oddsmith.partitions.batch import Batch
from oddsmith.partitions.dataset import Dataset, PassCount, Sum, add, after_changes

# 256 MB of float64, which bounds the copies that conversion, shifting and weighting make.
_TILE_ENTRIES = 32_000_000
_ENTRIES_PER_SCORE = 8


def tile_spans(block: Block, width: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each tile, for work on `width` scores per row. There is at least one."""
    step = max(1, _TILE_ENTRIES // (block.n_terms + _ENTRIES_PER_SCORE * width))
    return ((start, min(start + step, block.n_rows)) for start in range(0, max(block.n_rows, 1), step))


@dataclass(eq=False)
class DeviceDataset(Dataset):
    """One thread drives the device, which does its own work in parallel."""

    batch: Batch
    count: PassCount = field(default_factory=PassCount)
    changes: tuple[Callable[[Batch], Batch], ...] = ()

    resident = False

    def __post_init__(self) -> None:
        block = self.batch.block
        self.n_rows, self.n_terms, self.dense_terms = block.n_rows, block.n_terms, block.dense_terms
        self.entries_per_row = block.entries_per_row

    def total(self, function: Callable[[Batch], Sum], *, width: int = 1, result_size: int = 0) -> Sum:
        self.count.passes += 1
        tiles = (self.batch.rows(*span) for span in tile_spans(self.batch.block, width))
        changed = (after_changes(self.changes, tile) for tile in tiles)
        total: Sum = reduce(add, map(function, changed))
        return total

    def mapped(self, function: Callable[[Batch], Batch]) -> "DeviceDataset":
        return replace(self, changes=(*self.changes, function))
