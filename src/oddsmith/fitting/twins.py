"""Finding levels of different columns that have just the same rows."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.levels import level_names
from oddsmith.hashing import hashed
from oddsmith.model.profile import Level
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.source import Source
from oddsmith.terms.encoding import Encoding

# Rarer levels have equal shares by chance too often, and would each cost a pass.
_LEAST_SHARE = 0.01
# Keys so short add up exactly, in any order, over a billion rows.
_KEY_BITS = 23


def twin_levels(encoding: Encoding, source: Source) -> tuple[tuple[Level, ...], ...]:
    """Only levels of equal shares can be twins, so most tables are not read for this.

    In each set, the level of the column with the fewest levels comes first.
    """
    columns = sorted(encoding.categories.values(), key=lambda each: (len(each.levels), each.column))
    shares = [
        ((each.column, level), round(share, 10))
        for each in columns
        for level, share in zip(each.levels, each.shares, strict=True)
        if _LEAST_SHARE <= share < 1
    ]
    if not (suspects := [level for alike in _alike(shares) for level in alike]):
        return ()
    sums = source.total(partial(_key_sums, encoding, suspects))
    return _alike((level, total) for level, total in zip(suspects, sums.tolist(), strict=True) if total)


def _alike(keyed: Iterable[tuple[Level, Hashable]]) -> tuple[tuple[Level, ...], ...]:
    """The sets of levels that have equal keys, and come from more than one column."""
    by_key = defaultdict(list)
    for level, key in keyed:
        by_key[key].append(level)
    return tuple(tuple(levels) for levels in by_key.values() if levels[0][0] != levels[-1][0])


def _key_sums(encoding: Encoding, levels: list[Level], chunk: Chunk) -> Array:
    """For each level, the sum of its rows' random keys."""
    keys = hashed(np.arange(chunk.n_rows) + chunk.start, 0) >> np.uint64(64 - _KEY_BITS)
    weights, cells = keys * (chunk.row_weights > 0), encoding.cells(chunk.inputs)
    sums: dict[Level, float] = defaultdict(float)
    for column in {column for column, _ in levels}:
        totals = cells.coded(column).totals(weights)
        for level, total in zip(level_names(list(totals)), totals.values(), strict=True):
            sums[column, level] += total
    return np.array([sums[level] for level in levels])
