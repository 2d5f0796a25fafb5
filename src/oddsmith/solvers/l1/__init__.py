"""Minimising with an L1 penalty."""

from collections.abc import Sequence

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Objective
from oddsmith.solvers.driver import pilot_guesses, run_together
from oddsmith.solvers.l1.curvature import Curvature, shared_curvatures
from oddsmith.solvers.l1.proximal_newton import ProximalNewton
from oddsmith.solvers.solution import Settings, Solution

_PILOT_ROWS_PER_UNKNOWN = 6
# Searches that run together each hold a matrix and a few copies of theta.
_NUMBERS_IN_FLIGHT = 50_000_000


@np.errstate(all="ignore")  # trial points may overflow; the searches check what they get
def solve_l1(
    objectives: Sequence[Objective],
    settings: Settings,
    starts: Sequence[Array] | None = None,
    curvatures: Sequence[Curvature] | None = None,
) -> list[Solution]:
    """Minimise objectives that share a design and a loss. `curvatures` carry over from earlier searches."""
    size = objectives[0].penalty.l1.size * objectives[0].family.width
    together = max(1, _NUMBERS_IN_FLIGHT // (min(size, 2000) ** 2 + 20 * size))
    if len(objectives) > together and not curvatures:
        groups = [slice(first, first + together) for first in range(0, len(objectives), together)]
        return [
            found
            for group in groups
            for found in solve_l1(objectives[group], settings, starts and starts[group])
        ]
    guesses = [(start, np.inf) for start in starts] if starts else _guesses(objectives)
    curvatures = curvatures or _curvatures(objectives, guesses[0][0])
    searches = [
        ProximalNewton(objective, settings, curvature).search(*guess)
        for objective, guess, curvature in zip(objectives, guesses, curvatures, strict=True)
    ]
    return run_together(objectives, searches, threaded=curvatures[0].costs.one_pass > 5e-4)


def _curvatures(objectives: Sequence[Objective], start: Array) -> list[Curvature]:
    first = objectives[0]
    if len(objectives) > 1 and first.family.quadratic and all(each.fold == first.fold for each in objectives):
        # The outputs of a linear model all have the same Hessian.
        return shared_curvatures([first], [start], [Curvature(first)], len(objectives))
    return [Curvature(objective) for objective in objectives]


def _guesses(objectives: Sequence[Objective]) -> list[tuple[Array, float]]:
    """A start for each objective, and the value expected there: the pilot's optimum, where that helps."""
    design, unknowns = objectives[0].design, objectives[0].penalty.l1.size * objectives[0].family.width
    rows = design.pilot_rows.n_rows if design.pilot_rows else 0
    if rows < _PILOT_ROWS_PER_UNKNOWN * unknowns or objectives[0].family.quadratic:
        return [(objective.null_theta(), np.inf) for objective in objectives]
    return pilot_guesses(objectives, unknowns, solve_l1)
