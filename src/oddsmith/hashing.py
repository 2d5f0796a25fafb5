"""Numbers that look random but depend only on their keys, so that they are the same wherever rows live."""

import numpy as np

from oddsmith.arrays import Array

GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
"""As a fraction of 2⁶⁴. It is odd, so a product with it loses no bits."""


def hashed(keys: Array, seed: int) -> Array:
    """64 bits for each integer, by SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (keys.astype(np.uint64) + np.uint64((seed + 1) * 0xD1B54A32D192ED03 % 2**64)) * GOLDEN_RATIO
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(bits)


def hashed_uniform(keys: Array, seed: int) -> Array:
    """A number in [0, 1) for each integer."""
    return np.asarray((hashed(keys, seed) >> np.uint64(11)) * 2.0**-53)
