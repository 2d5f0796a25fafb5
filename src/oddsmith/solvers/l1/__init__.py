"""Minimising with an L1 penalty."""

from collections.abc import Sequence

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Objective
from oddsmith.solvers.driver import run_together
from oddsmith.solvers.l1.curvature import Curvature
from oddsmith.solvers.l1.proximal_newton import ProximalNewton
from oddsmith.solvers.solution import Settings, Solution


def solve_l1(
    objectives: Sequence[Objective],
    settings: Settings,
    starts: Sequence[Array] | None = None,
    curvatures: Sequence[Curvature] | None = None,
) -> list[Solution]:
    """Minimise objectives that share a design and a loss. `curvatures` carry over from earlier searches."""
    starts = starts or [objective.null_theta() for objective in objectives]
    curvatures = curvatures or [Curvature(objective) for objective in objectives]
    searches = [
        ProximalNewton(objective, settings, curvature).search(start)
        for objective, start, curvature in zip(objectives, starts, curvatures, strict=True)
    ]
    with np.errstate(all="ignore"):  # trial points may overflow; the searches check what they get
        return run_together(objectives, searches, threaded=curvatures[0].costs.one_pass > 5e-4)
