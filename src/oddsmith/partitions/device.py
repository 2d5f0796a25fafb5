"""Rows on a GPU or other device, read in tiles that are large enough to keep it busy."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from oddsmith.partitions.base import Dataset, Extent, PassCount, Sum, add
from oddsmith.partitions.batch import Batch, numbered

# 256 MB of float64, which bounds the copies that conversion, shifting and weighting make.
_TILE_ENTRIES = 32_000_000
_ENTRIES_PER_SCORE = 8


def device_tiles(batch: Batch, width: int) -> Iterator[Batch]:
    """Tiles for work on `width` scores per row. There is at least one."""
    step = max(1, _TILE_ENTRIES // (batch.block.n_terms + _ENTRIES_PER_SCORE * width))
    return (batch.rows(*span) for span in batch.spans([0, *range(step, batch.n_rows, step), batch.n_rows]))


class OnDevice(Dataset):
    """One thread drives the device, which does its own work in parallel."""

    def __init__(self, batches: Sequence[Batch]) -> None:
        self._batches, self.count = list(numbered(batches)), PassCount()
        self._set_shape(Extent.stacked(map(Extent.of, batches)))

    def _total(self, function: Callable[[Batch], Sum], width: int, result_size: int) -> Sum:
        tiles = (tile for batch in self._batches for tile in device_tiles(batch, width))
        total: Sum = reduce(add, map(function, tiles))
        return total

    def _dataset(self, encode: Callable[[Batch], Batch], n_rows: int) -> Dataset:
        return OnDevice([encode(batch) for batch in self._batches])
