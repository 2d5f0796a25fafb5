"""Where a search begins, and what is known already of the minimum."""

from math import inf
from typing import NamedTuple

from oddsmith.arrays import Array
from oddsmith.objective.objective import Point


class Start(NamedTuple):
    theta: Array
    ceiling: float = inf
    """If the objective there is above this, the guess has failed, and the null model replaces it."""
    floor: float = -inf
    """A proved lower bound on the minimum, such as a dual value."""
    point: Point | None = None
    """The objective at theta, where it has been evaluated."""
