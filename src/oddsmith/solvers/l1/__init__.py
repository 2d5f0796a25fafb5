"""Minimising with an L1 penalty."""

from collections.abc import Sequence

from oddsmith.arrays import Array
from oddsmith.objective import Objective
from oddsmith.solvers.solution import Settings, Solution


def solve_l1(
    objectives: Sequence[Objective], settings: Settings, starts: Sequence[Array] | None = None
) -> list[Solution]:
    raise NotImplementedError
