"""The mean and standard deviation of each term."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.partitions import Batch, Dataset


class Moments(NamedTuple):
    weight: float
    mean: Array
    deviation: Array
    """The population standard deviation; exactly 0 for a constant term."""


def moments(dataset: Dataset, fold: int | None = None, around: Array | None = None) -> Moments:
    """Weighted moments, in one pass. They are accurate if no mean is far from `around`."""

    def sums(batch: Batch) -> tuple[float, Array, Array]:
        block = batch.block if around is None else batch.block.shifted(around)
        weights = batch.weights_in(fold)[:, None]
        first, second = block.power_sums(weights)
        return weights.sum(), first[:, 0], second[:, 0]

    weight, first, second = dataset.total(sums, result_size=2 * dataset.n_terms)
    mean, square = first / weight, second / weight
    variance = square - mean * mean
    deviation = np.sqrt(np.where(variance <= 1e-13 * square, 0.0, variance))
    return Moments(float(weight), mean if around is None else mean + around, deviation)
