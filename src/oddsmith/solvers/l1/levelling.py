"""Adding one number to a term's coefficient in every class changes no probability, only the penalty."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Penalty


def level_classes(theta: Array, penalty: Penalty) -> float:
    """Shift each row of theta to its least penalty, in place, and return what that saves.

    The best shift is the median of the row's entries and of the stationary points between them.
    """
    rows, width = np.flatnonzero(theta.any(axis=1)), theta.shape[1]
    before, l1, l2 = theta[rows], penalty.l1[rows], penalty.l2[rows]
    pulls = l1 * np.arange(-width, width + 1, 2) / width
    stationary = before.mean(axis=1, keepdims=True) + np.where(pulls == 0, 0.0, pulls / l2)
    # A lasso ties over all shifts between the two middle entries, so the least of them is taken.
    stationary[(pulls == 0) & (l2 == 0) & (l1 > 0)] = 0
    after = theta[rows] = before - np.sort(np.hstack([before, stationary]), axis=1)[:, width, None]
    return float(
        (l1 * (np.abs(before) - np.abs(after)) + 0.5 * l2 * (before - after) * (before + after)).sum()
    )
