"""A short code for a table's cells, by which to tell whether two reports are of the same data."""

from typing import NamedTuple

from oddsmith.hashing import hashed
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.row_keys import column_keys, feature_keys, target_keys
from oddsmith.sources.sample import sample_of
from oddsmith.sources.source import Source


class Excerpt(NamedTuple):
    """What a report needs of the rows."""

    sample: Chunk
    fingerprint: str


def excerpt_of(source: Source) -> Excerpt:
    return Excerpt(sample_of(source), fingerprint_of(source))


def fingerprint_of(source: Source) -> str:
    """Of the features, targets, weights and offsets, whatever the order of the rows or where they live."""
    return f"{source.total(_key_sum) % 2**64:016x}"


def _key_sum(chunk: Chunk) -> int:
    keys = feature_keys(chunk.inputs)
    others = [target_keys(chunk.targets), column_keys([chunk.row_weights])]
    for other in others if chunk.offsets is None else [*others, target_keys(chunk.offsets)]:
        keys = hashed(keys, 1) + other
    return int(hashed(keys, 2).sum())
