"""Rows in this process's memory, read by threads one cache-sized tile at a time."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise

from oddsmith.partitions.batch import Batch
from oddsmith.partitions.coalescing import coalesced
from oddsmith.partitions.dataset import Dataset, PassCount, Sum, add
from oddsmith.partitions.threads import LANES, in_parallel

# About 3 MB of float64: the second product of a pass finds the tile still in cache.
_TILE_ENTRIES = 400_000
# The loss keeps a few temporary arrays for each score.
_ENTRIES_PER_SCORE = 4
# Below this, waking a thread takes longer than the work.
_THREADED_ENTRIES = 600_000
_LARGE_RESULT = 20_000

Tile = tuple[Batch, int, int]


class MemoryDataset(Dataset):
    resident = True

    def __init__(self, segments: Sequence[Batch], count: PassCount | None = None) -> None:
        self.segments: list[Batch] = []
        self.n_rows = 0
        entries = 0.0
        for segment in [segment for segment in segments if segment.block.n_rows] or segments[:1]:
            in_place = segment.start == self.n_rows
            self.segments.append(segment if in_place else segment._replace(start=self.n_rows))
            self.n_rows += segment.block.n_rows
            entries += segment.block.n_rows * segment.block.entries_per_row
        self.n_terms = segments[0].block.n_terms
        self.dense_terms = segments[0].block.dense_terms
        self.entries_per_row = entries / max(self.n_rows, 1)
        self.count = count or PassCount()

    def total(self, function: Callable[[Batch], Sum], *, width: int = 1, result_size: int = 0) -> Sum:
        self.count.passes += 1
        row_entries = self.entries_per_row + _ENTRIES_PER_SCORE * width
        sparse_entries = self.entries_per_row - self.dense_terms  # which take three times as long
        if self.n_rows * (row_entries + 2 * sparse_entries) < _THREADED_ENTRIES:
            small: Sum = reduce(add, map(function, self.segments))
            return small
        tiles = self._tiles(row_entries, result_size)
        # Lanes depend on the machine and the data, never on which thread is free, so sums repeat.
        n_lanes = min(len(tiles), LANES if result_size > _LARGE_RESULT else 8 * LANES)
        lanes = [tiles[start:stop] for start, stop in _even_spans(len(tiles), n_lanes)]
        sums = in_parallel(
            lambda lane: reduce(add, (function(batch.rows(start, stop)) for batch, start, stop in lane)),
            lanes,
        )
        total: Sum = reduce(add, sums)
        return total

    def _tiles(self, row_entries: float, result_size: int) -> list[Tile]:
        # A tile must be large enough to repay adding its result to the others.
        is_sparse = self.dense_terms < self.n_terms and result_size >= self.n_terms
        wanted = self.n_rows * row_entries / max(_TILE_ENTRIES, (20 if is_sparse else 4) * result_size)
        n_tiles = max(1, round(wanted / LANES)) * LANES if wanted > LANES else min(LANES, max(2, wanted))
        tiles = []
        for segment in self.segments:
            rows = segment.block.n_rows
            pieces = min(rows, max(1, round(n_tiles * rows / self.n_rows)))
            tiles += [(segment, start, stop) for start, stop in _even_spans(rows, pieces)]
        return tiles

    def mapped(self, function: Callable[[Batch], Batch]) -> "MemoryDataset":
        return MemoryDataset([function(segment) for segment in self.segments], self.count)


def _even_spans(size: int, pieces: int) -> list[tuple[int, int]]:
    return list(pairwise(size * piece // pieces for piece in range(pieces + 1)))


def collect(dataset: Dataset, choose: Callable[[Batch], Batch], share: float = 1.0) -> MemoryDataset:
    """Bring into memory what `choose` keeps of each batch, which is about `share` of its rows."""
    # Larger batches, so that what is kept of each fills half a tile, and repays a Gram matrix of its own.
    kept = max(_TILE_ENTRIES / 2, min(dataset.dense_terms**2, 2 * _TILE_ENTRIES))
    result_size = int(max(kept / max(share, 0.02) / 4, dataset.n_terms))
    chosen = dataset.total(lambda batch: [choose(batch)], result_size=result_size)
    return MemoryDataset(chosen if dataset.resident else coalesced(chosen))
