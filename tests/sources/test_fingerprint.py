import numpy as np
import pandas as pd

from oddsmith.fitting import Chunk, MemorySource
from oddsmith.partitions import InMemory
from oddsmith.sources.fingerprint import fingerprint_of


def test_a_fingerprint_follows_the_cells_and_not_their_order():
    X, y = pd.DataFrame({"size": np.arange(20.0), "kind": ["a", "b"] * 10}), np.arange(20) % 3

    def of(X, y, weights=None):
        return fingerprint_of(MemorySource(Chunk.of(X, y, "classification", weights)))

    halves = [Chunk.of(X[rows], y[rows], "classification") for rows in (slice(10, 20), slice(10))]
    assert of(X, y) == of(X[::-1], y[::-1]) == fingerprint_of(InMemory(halves))
    others = [of(X.replace(7.0, 7.01), y), of(X, np.roll(y, 1)), of(X[1:], y[1:]), of(X, y, y + 1.0)]
    assert len({of(X, y), *others}) == 5
