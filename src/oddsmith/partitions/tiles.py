"""A sum over batches at hand, made by threads one cache-sized tile at a time."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

from oddsmith.partitions.base import Extent, Sum, add
from oddsmith.partitions.batch import Batch
from oddsmith.partitions.heap import reuse_freed_pages
from oddsmith.partitions.threads import LANES, in_parallel

TILE_ENTRIES = 600_000
"""About 5 MB of float64. A larger tile leaves the cache, and smaller ones queue for the interpreter lock."""
ENTRIES_PER_RESULT = 4
"""A tile has at least this many entries for each number that it returns, to repay adding them up."""
_SPARSE_ENTRIES_PER_RESULT = 10
# The loss keeps a few temporary arrays for each score.
_ENTRIES_PER_SCORE = 4
# Below this, waking a thread takes longer than the work.
_THREADED_ENTRIES = 600_000
_LARGE_RESULT = 20_000

Tile = tuple[Batch, int, int]


def widest_untiled(shape: Extent) -> float:
    """From this many scores per row, a pass over rows of this shape repays tiles and threads."""
    sparse_entries = max(shape.entries_per_row - shape.dense_terms, 0)  # which take three times as long
    room = _THREADED_ENTRIES / max(shape.n_rows, 1) - shape.entries_per_row - 2 * sparse_entries
    return room / _ENTRIES_PER_SCORE


def part_total(function: Callable[[Any], Sum], width: int, result_size: int, part: Any) -> Sum:
    """`function` of one part, which is cut into tiles if it is a large batch."""
    if isinstance(part, Batch) and width >= widest_untiled(shape := Extent.of(part)):
        return tiled_total(function, [part], shape, width, result_size)
    return function(part)


def tiled_total(
    function: Callable[[Batch], Sum], batches: Sequence[Batch], shape: Extent, width: int, result_size: int
) -> Sum:
    reuse_freed_pages()
    tiles = _tiles(batches, _tile_count(shape, width, result_size) / max(shape.n_rows, 1))
    # Lanes depend on the machine and the data, never on which thread is free, so sums repeat.
    n_lanes = min(len(tiles), LANES if result_size > _LARGE_RESULT else 8 * LANES)
    lanes = [tiles[start:stop] for start, stop in pairwise(_even_cuts(len(tiles), n_lanes))]

    def lane_total(lane: list[Tile]) -> Sum:
        found: Sum = reduce(add, (function(batch.rows(start, stop)) for batch, start, stop in lane))
        return found

    total: Sum = reduce(add, in_parallel(lane_total, lanes))
    return total


def _tile_count(shape: Extent, width: int, result_size: int) -> float:
    is_sparse = shape.dense_terms < shape.n_terms <= result_size
    # A Gram matrix writes out in full the terms that other passes only look up.
    written = shape.dense_terms if result_size >= shape.dense_terms**2 else 0
    entries = shape.n_rows * (max(shape.entries_per_row, written) + _ENTRIES_PER_SCORE * width)
    per_result = _SPARSE_ENTRIES_PER_RESULT if is_sparse else ENTRIES_PER_RESULT
    # With several scores, arithmetic and calls outweigh reading, so longer tiles are quicker.
    wanted = entries / max(TILE_ENTRIES * min(width, 2), per_result * result_size)
    if wanted > LANES:
        return round(wanted / LANES) * LANES  # so that the threads finish together
    return min(LANES, max(2, wanted))


def _tiles(batches: Sequence[Batch], tiles_per_row: float) -> list[Tile]:
    tiles = []
    for batch in batches:
        pieces = max(1, min(batch.n_rows, round(tiles_per_row * batch.n_rows)))
        tiles += [(batch, start, stop) for start, stop in batch.spans(_even_cuts(batch.n_rows, pieces))]
    return tiles


def _even_cuts(size: int, pieces: int) -> list[int]:
    return [size * piece // pieces for piece in range(pieces + 1)]
