"""What every way of scoring a λ shares: its result, and the fits along a path."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from math import inf, isfinite, log

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Objective
from oddsmith.selection.path import at_strength, path
from oddsmith.selection.shared_curvature import SharedCurvature
from oddsmith.solvers import Settings, Solution, solve

CHOOSING_GAP = 2e-5
"""The gap to prove where a fit only chooses λ, as a share of the objective. The last step closes most."""
_NUMBERS_KEPT = 20_000_000
_TINY = 1e-300


@dataclass(frozen=True)
class Trial:
    """How one λ did."""

    strength: float
    held_out: float
    standard_error: float
    training: float = np.nan
    theta: Array | None = None
    """The fit of all rows, with the outputs side by side."""
    by_fold: Array | None = None
    """Each fold's loss; under leave-one-out, each output's."""
    fold_fits: Sequence[Sequence[Solution]] = ()
    left_out_scores: Array | None = None
    """Each row's scores from a fit without it, where they were asked for."""


CVScorer = Callable[[Sequence[float]], list[Trial]]
"""Scores each λ on rows left out."""


def best_of(trials: Sequence[Trial]) -> Trial:
    """A tie goes to the stronger penalty."""
    return min(trials, key=lambda each: (each.held_out if isfinite(each.held_out) else inf, -each.strength))


def stacked(solutions: Sequence[Solution]) -> Array:
    return np.hstack([solution.theta for solution in solutions])


class PathFitter:
    """Fits `units`, the objectives at λ = 1, at one λ after another, each from its nearest fit so far.

    No fold starts from another's answer, which has seen the rows that it is to be scored on.
    """

    def __init__(self, units: Sequence[Objective], gap: float = CHOOSING_GAP) -> None:
        self.units, self.settings = units, Settings(promise=gap)
        self._shared = SharedCurvature(units) if SharedCurvature.suits(units) else None
        self._found: dict[float, list[Solution]] = {}

    def fits(self, strengths: Sequence[float]) -> Iterator[list[Solution]]:
        """At each λ in turn, a solution for each of the units."""
        waiting = list(strengths)
        while waiting:
            for found in self._next_fits(waiting):
                if len(self._found) * len(found) * found[0].theta.size > _NUMBERS_KEPT:
                    del self._found[next(iter(self._found))]
                self._found[waiting.pop(0)] = found
                yield found

    def _next_fits(self, strengths: list[float]) -> Iterable[list[Solution]]:
        """At one or more of the first λ."""
        power = log(strengths[0] + _TINY)
        nearest = min(self._found, key=lambda other: abs(log(other + _TINY) - power), default=0.0)
        starts = [solution.theta for solution in self._found[nearest]] if self._found else None
        if self.units[0].penalty.has_l1 and strengths[0]:
            return path(self.units, list(takewhile(bool, strengths)), self.settings, starts)
        if self._shared:
            return [self._shared.solve(strengths[0], nearest, starts)]
        objectives = [at_strength(unit, strengths[0]) for unit in self.units]
        found = solve(objectives, self.settings if nearest else Settings(), starts)
        return [[replace(solution, factor=None) for solution in found]]
