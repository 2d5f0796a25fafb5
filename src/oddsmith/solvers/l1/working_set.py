"""The coordinates of theta that a step may move: those that are not zero, and those likely to join them."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.objective import Objective, Point

_FIRST_SIZE = 100
_LARGEST_FIRST_SIZE = 2000
_ROWS_PER_COORDINATE = 30
# A coordinate whose gradient is this share of its penalty may well enter within the next few steps.
_LIKELY = 0.8
_POSSIBLE = 0.2


class WorkingSet(NamedTuple):
    places: Array
    """Positions in the flattened theta, in increasing order."""
    rows: Array
    """The row of theta of each."""
    terms: Array
    """The terms that they belong to, each once."""
    owners: Array
    """(2, places): each one's column in [1, `terms`], and its score."""

    @classmethod
    def of(cls, chosen: Array) -> "WorkingSet":
        """From a mask shaped like theta."""
        places = np.flatnonzero(chosen)
        rows, scores = np.divmod(places, chosen.shape[1])
        is_first = rows > 0
        is_first[1:] &= rows[1:] > rows[:-1]
        return cls(places, rows, rows[is_first] - 1, np.array([np.cumsum(is_first), scores]))

    def columns_of(self, block: Block) -> Block:
        return block if len(self.terms) == block.n_terms else block.columns(self.terms)


def likely_coordinates(objective: Objective, point: Point) -> Array:
    """A mask like theta: what is in use, and the nearest to entering. Many rows support many terms."""
    l1, free, rows = objective.penalty.l1, objective.free, objective.dataset.n_rows
    pulls = objective.penalty.pulls(point.theta, point.gradient)
    kkt_ratios = np.divide(pulls, l1, np.full(point.theta.shape, np.inf), where=l1 > 0)
    kkt_ratios[~free] = -1
    kept = (point.theta != 0) | np.isinf(kkt_ratios)
    kept.flat[kkt_ratios.argmax()] = True  # so that the set is never empty
    in_use = int(np.count_nonzero(kept))
    rising = kkt_ratios[(kkt_ratios > _POSSIBLE) & ~kept]
    room = max(_FIRST_SIZE, in_use, min(rows // _ROWS_PER_COORDINATE, _LARGEST_FIRST_SIZE))
    room = min(room, max(int(np.count_nonzero(rising > _LIKELY)), in_use // 8, 1))
    least = _POSSIBLE if room >= len(rising) else np.partition(rising, -room)[-room]
    return np.asarray((kept | (kkt_ratios >= least)) & free[:, None])


def kkt_violation(objective: Objective, point: Point) -> float:
    """The most by which a gradient misses its condition, as a share of its penalty or of the least."""
    penalty, l1, theta = objective.penalty, objective.penalty.l1, point.theta
    if not penalty.has_l1:
        return np.inf
    rightward, leftward = (point.gradient + np.where(side, l1, -l1) for side in (theta >= 0, theta > 0))
    if penalty.bounds:
        rightward[theta >= penalty.bounds.upper] = leftward[theta <= penalty.bounds.lower] = 0
    shares = np.maximum(-rightward, leftward) / np.where(l1 > 0, l1, l1.min(where=l1 > 0, initial=np.inf))
    return float(shares.max(where=objective.free[:, None], initial=0.0))
