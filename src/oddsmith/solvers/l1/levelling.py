"""Changes of theta that alter no probability, only the penalty. Sweeps would find them very slowly."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Objective


def level(theta: Array, objective: Objective) -> float:
    """Shift each category's levels, and then each term's classes, in place. Returns what that saves."""
    l1, l2, saved = objective.penalty.l1, objective.penalty.l2, 0.0
    categories = objective.design.partitions if objective.free[0] else ()
    for terms in categories:
        rows = slice(terms.start + 1, terms.stop + 1)
        has_one_penalty = not (np.ptp(l1[rows]) or np.ptp(l2[rows]))
        if objective.free[rows].all() and has_one_penalty and l1[rows.start, 0]:
            shifts, gain = _best_shifts(theta[rows].T, l1[rows][:1], l2[rows][:1])
            theta[rows] -= shifts
            theta[0] += shifts
            saved += gain
    if theta.shape[1] > 1:
        used = np.flatnonzero(theta.any(axis=1))
        shifts, gain = _best_shifts(theta[used], l1[used], l2[used])
        theta[used] -= shifts[:, None]
        saved += gain
    return saved


def _best_shifts(groups: Array, l1: Array, l2: Array) -> tuple[Array, float]:
    """What to subtract from each row for its least penalty, and the saving.

    That is the median of its entries and of the stationary points of the pieces between them.
    """
    size = groups.shape[1]
    pulls = l1 * np.arange(-size, size + 1, 2) / size
    stationary = groups.mean(axis=1, keepdims=True) + np.where(pulls == 0, 0.0, pulls / l2)
    # A lasso ties over all shifts between the two middle entries, so the least of them is taken.
    stationary = np.where((pulls == 0) & (l2 == 0) & (l1 > 0), 0.0, stationary)
    shifts = np.sort(np.hstack([groups, stationary]), axis=1)[:, size, None]
    savings = l1 * (np.abs(groups) - np.abs(groups - shifts)) + l2 * shifts * (groups - 0.5 * shifts)
    return shifts[:, 0], float(savings.sum())
