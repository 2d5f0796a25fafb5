"""Minimisers. They see only an Objective."""

from collections.abc import Sequence

from oddsmith.arrays import Array
from oddsmith.objective import Objective
from oddsmith.solvers import driver
from oddsmith.solvers.l1 import solve_l1
from oddsmith.solvers.solution import Settings, Solution, Status

__all__ = ["Settings", "Solution", "Status", "solve"]


def solve(
    objectives: Sequence[Objective], settings: Settings, starts: Sequence[Array] | None = None
) -> list[Solution]:
    """Minimise objectives that share a design and a family."""
    return (driver.solve if objectives[0].penalty.is_smooth else solve_l1)(objectives, settings, starts)
