"""The optimum at each λ in turn, each found from the last."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Objective, Penalty, evaluate_together
from oddsmith.solvers import Settings, Solution, solve
from oddsmith.solvers.l1 import solve_l1
from oddsmith.solvers.l1.curvature import Curvature
from oddsmith.solvers.rank import unpenalised_terms

# No λ makes a ridge coefficient zero. As in glmnet, its path starts where that of this L1 share would.
_LEAST_L1_RATIO = 1e-3


def at_strength(unit: Objective, strength: float) -> Objective:
    """An objective whose λ is 1, with λ = `strength`."""
    return replace(unit, penalty=Penalty(strength * unit.penalty.l2, strength * unit.penalty.l1))


def null_thetas(units: Sequence[Objective]) -> list[Array]:
    """The fits of the unpenalised terms alone: the optima as λ grows without limit."""
    parts = [replace(at_strength(unit, 0.0), free=unpenalised_terms(unit)) for unit in units]
    if not parts[0].free.any():
        return [unit.null_theta() for unit in units]
    return [solution.theta for solution in solve_l1(parts, Settings(tolerance=1e-20))]


def largest_strength(units: Sequence[Objective], nulls: Sequence[Array] | None = None) -> float:
    """The least λ at which every penalised coefficient is zero; 1 if any λ would do."""
    largest = 0.0
    for unit, point in zip(units, evaluate_together(units, nulls or null_thetas(units)), strict=True):
        l1, l2 = unit.penalty.l1[:, 0], unit.penalty.l2[:, 0]
        holds = l1 if l1.any() else _LEAST_L1_RATIO * np.sqrt(l2)
        counted = unit.free & (holds > 0)
        largest = max(largest, (np.abs(point.gradient[counted]) / holds[counted, None]).max(initial=0.0))
    return float(largest) or 1.0


def path(
    units: Sequence[Objective],
    strengths: Sequence[float] | Array,
    settings: Settings,
    starts: Sequence[Array] | None = None,
) -> Iterator[list[Solution]]:
    """For each λ, a solution for each of `units`, the objectives at λ = 1. Falling λ are the quickest."""
    thetas = starts or [unit.null_theta() for unit in units]
    curvatures = [Curvature(unit, lasting=True) for unit in units]
    for strength in strengths:
        objectives = [at_strength(unit, strength) for unit in units]
        if units[0].penalty.l1.any():
            solutions = solve_l1(objectives, settings, thetas, curvatures)
        else:
            solutions = solve(objectives, settings, thetas)
        thetas = [solution.theta for solution in solutions]
        yield solutions
