"""The coordinates of theta that a step may move: those that are not zero, and those likely to join them."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.objective import Objective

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


def likely_coordinates(theta: Array, ratios: Array, rows: int) -> Array:
    """A mask like theta: what is in use, and the most pressed of the rest. Many rows support many terms."""
    held = (theta != 0) | np.isinf(ratios)
    held.flat[ratios.argmax()] = True  # so that the set is never empty
    in_use = int(np.count_nonzero(held))
    rising = ratios[(ratios > _POSSIBLE) & ~held]
    room = max(_FIRST_SIZE, in_use, min(rows // _ROWS_PER_COORDINATE, _LARGEST_FIRST_SIZE))
    room = min(room, max(int(np.count_nonzero(rising > _LIKELY)), in_use // 8, 1))
    least = _POSSIBLE if room >= len(rising) else np.partition(rising, -room)[-room]
    return np.asarray(held | (ratios >= least))


def kkt_ratios(objective: Objective, gradient: Array) -> Array:
    """Each gradient's size as a share of its L1 penalty: infinite without one, and -1 where theta is held."""
    l1 = objective.penalty.l1
    ratios: Array = np.divide(np.abs(gradient), l1, np.full(gradient.shape, np.inf), where=l1 > 0)
    ratios[~objective.free] = -1
    return ratios
