"""Blocks of one kind and one shift, joined top to bottom."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oddsmith.blocks.block import Block
from oddsmith.blocks.dense import DenseBlock
from oddsmith.blocks.side_by_side import SideBySide
from oddsmith.blocks.sparse import SparseBlock

Stackable = DenseBlock | SideBySide | SparseBlock


def stacked(blocks: Sequence[Any]) -> Block:
    first = blocks[0]
    if isinstance(first, DenseBlock):
        return first._with(np.concatenate([block.source for block in blocks]), first.shift)
    if isinstance(first, SideBySide):
        return SideBySide(
            stacked([block.left for block in blocks]), stacked([block.right for block in blocks])
        )
    starts, indices, data = zip(*(block._own_entries() for block in blocks), strict=True)
    ends = np.cumsum(np.concatenate([[0], *map(np.diff, starts)]), dtype=np.uint64)
    are_codes = all(block.data is None for block in blocks)
    return SparseBlock(
        ends, np.concatenate(indices), None if are_codes else np.concatenate(data), first.n_terms
    )
