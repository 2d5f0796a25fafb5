"""Tiles cover each row once, in order, and never cut a set of rows that share a loss."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from oddsmith.blocks import DenseBlock
from oddsmith.partitions import Batch, InMemory, device
from oddsmith.partitions.streamed import Streamed

PLACES = {
    "memory": lambda batch: InMemory([batch]),
    "streamed": lambda batch: Streamed(lambda: iter([batch])),
    "device": lambda batch: device.OnDevice([batch]),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("largest", [2, 7, 40_000])
def test_no_tile_cuts_a_set(place, largest, monkeypatch):
    monkeypatch.setattr(device, "_TILE_ENTRIES", 200_000)
    rng, n_rows = np.random.default_rng(largest), 100_000
    sizes = rng.integers(1, largest + 1, 2 * n_rows // largest + 9)
    sets = np.repeat(rng.permutation(len(sizes)), sizes)[:n_rows]
    batch = Batch(DenseBlock(np.zeros((len(sets), 20))), np.zeros(len(sets)), sets=sets)
    tiles = PLACES[place](batch).total(lambda tile: [tile])
    assert len(tiles) > 1
    assert_array_equal(
        np.concatenate([np.arange(len(sets))[tile.span] for tile in tiles]), np.arange(len(sets))
    )
    assert sum(len(np.unique(tile.sets)) for tile in tiles) == len(np.unique(sets))
