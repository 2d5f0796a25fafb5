"""How much of the target one column explains, on rows that are left out of the explaining."""

import numpy as np

from oddsmith.arrays import Array

# A number that this share of the rows have, such as 0, is a level in its own right.
_COMMON_SHARE = 1 / 30


def explained_by(values: Array, is_ordered: bool, targets: Array, weights: Array) -> float:
    """R² of predicting the centred `targets` from rows with the same level or the neighbouring numbers.

    It finds any threshold or smooth curve, and gives an ID no credit.
    """
    distinct, levels = np.unique(values, return_inverse=True)
    counts, totals = np.bincount(levels), np.bincount(levels, weights)[:, None]
    weighted = targets * weights[:, None]
    sums = np.column_stack([np.bincount(levels, column) for column in weighted.T])
    weight_of_others = (totals[levels] - weights[:, None]) * (counts[levels, None] > 1)
    guesses = _ratio(sums[levels] - weighted, weight_of_others)
    if is_ordered:
        # A rare number is not guessed from itself, as rows that share one are often copies.
        known = ~np.isnan(distinct)[:, None]
        is_rare = (counts < max(3, _COMMON_SHARE * len(values))) & known[:, 0]
        nearby = _ratio(_neighbours(sums / totals * known), _neighbours(known * 1.0))
        guesses = np.where(is_rare[levels, None], nearby[levels], guesses)
    return float(1 - weights @ np.square(targets - guesses).sum(axis=1) / np.vdot(weighted, targets))


def _neighbours(rows: Array) -> Array:
    sums = np.zeros(rows.shape)
    sums[1:] += rows[:-1]
    sums[:-1] += rows[1:]
    return sums


def _ratio(sums: Array, totals: Array) -> Array:
    return np.asarray(np.divide(sums, totals, out=np.zeros(sums.shape), where=totals > 0))
