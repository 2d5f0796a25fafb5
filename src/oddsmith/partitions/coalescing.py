"""A sample of many partitions comes in as many scraps, and each would cost a call in every pass over it."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from oddsmith.blocks.stacking import Stackable, stacked
from oddsmith.partitions.batch import Batch

# On fewer entries than this, a call takes longer than its arithmetic.
_SCRAP_ENTRIES = 100_000


def coalesced(batches: Sequence[Batch]) -> list[Batch]:
    """The same rows in the same order, with each run of small batches of one kind made into one."""
    found: list[Batch] = []
    for (is_scrap, *_), group in groupby(batches, _kind):
        run = list(group)
        found += [joined(run)] if is_scrap and len(run) > 1 else run
    return found


def _kind(batch: Batch) -> tuple[object, ...]:
    block = batch.block
    is_scrap = isinstance(block, Stackable) and block.n_rows * block.entries_per_row < _SCRAP_ENTRIES
    return is_scrap, type(block), *(part is None for part in batch)


def joined(batches: Sequence[Batch]) -> Batch:
    blocks, *per_row, starts = zip(*batches, strict=True)
    arrays = [None if parts[0] is None else np.concatenate(parts) for parts in per_row]
    return Batch._make([stacked(blocks), *arrays, starts[0]])
