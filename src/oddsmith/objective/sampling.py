"""Seeded draws of rows, reweighted so that sums over them estimate sums over all rows."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.partitions import Batch, Dataset, collect


def draw(batch: Batch, weights: Array, chances: Array, seed: int) -> Batch:
    """Keep each row with its chance, and each set of rows with their mean chance."""
    draws = np.random.default_rng([seed, batch.start]).random(len(chances), np.float32)
    if batch.sets is not None:
        sets = np.cumsum(np.diff(batch.sets, prepend=batch.sets[:1]) != 0)
        draws, chances = draws[sets], (np.bincount(sets, chances) / np.bincount(sets))[sets]
    # Lots are multiples of 2^-24, and a lot of 0 must not admit a row whose chance is far smaller.
    rows = np.flatnonzero(draws + np.float32(2.0**-25) < chances)
    return batch.take(rows)._replace(weights=weights[rows] / np.minimum(chances[rows], 1))


def draw_pilot(dataset: Dataset, totals: Array, size: int) -> Dataset:
    """About `size` rows, in proportion to their weights, with rare classes kept in force."""
    quotas = size * np.maximum(totals / totals.sum(), 0.4 / len(totals))
    rates = quotas / totals

    def choose(batch: Batch) -> Batch:
        weights = batch.weights_in(None)
        rate = rates.take(batch.targets) if len(rates) > 1 else rates
        return draw(batch, weights, weights * rate, seed=size)

    return collect(dataset, choose, size / dataset.n_rows)
