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
        return first.with_source(np.concatenate([block.source for block in blocks]), first.shift)
    if isinstance(first, SideBySide):
        left, right = [block.left for block in blocks], [block.right for block in blocks]
        return SideBySide(stacked(left), stacked(right))
    starts, indices, data = zip(*(block.own_entries() for block in blocks), strict=True)
    ends = np.cumsum(np.concatenate([[0], *map(np.diff, starts)]), dtype=np.uint64)
    values = None if all(block.data is None for block in blocks) else np.concatenate(data)
    return SparseBlock(ends, np.concatenate(indices), values, first.n_terms)
