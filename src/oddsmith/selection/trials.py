"""What every way of scoring a λ shares: fits along a path, and sums of losses."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from math import inf, isfinite, log
from typing import Protocol

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import Family
from oddsmith.objective import Design, Objective
from oddsmith.selection.path import at_strength, path
from oddsmith.selection.shared_curvature import SharedCurvature
from oddsmith.solvers import Settings, Solution, solve

_NUMBERS_KEPT = 20_000_000
_TINY = 1e-300


class Penalised(Protocol):
    """The objectives of one model, at any λ and on any fold."""

    @property
    def design(self) -> Design: ...

    @property
    def family(self) -> Family: ...

    def objectives(self, strength: float, l1_ratio: float, fold: int | None = None) -> list[Objective]: ...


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
    return min(
        trials, key=lambda trial: (trial.held_out if isfinite(trial.held_out) else inf, -trial.strength)
    )


def loss_sums(losses: Array, weights: Array) -> Array:
    """Σ weight, Σ weight · loss and Σ weight · loss². A row of no weight may have any loss."""
    losses = np.where(weights > 0, losses, 0.0)
    weighted = weights * losses
    return np.array([weights.sum(), weighted.sum(), weighted @ losses])


def mean_and_error(sums: Array, cases: int) -> tuple[float, float]:
    """The mean loss of `loss_sums`, and its standard error."""
    mean = sums[1] / sums[0]
    return float(mean), float(np.sqrt(max(sums[2] / sums[0] - mean * mean, 0.0) / max(cases - 1, 1)))


def stacked(solutions: Sequence[Solution]) -> Array:
    return np.hstack([solution.theta for solution in solutions])


@dataclass
class PathFitter:
    """Fits some folds together at one λ after another, each from its own fit at the nearest λ so far.

    No fold starts from another's answer, which has seen the rows that it is to be scored on.
    """

    problem: Penalised
    l1_ratio: float
    folds: Sequence[int | None]
    gap: float = 2e-5
    """The gap to prove, as a share of the objective. The last step then closes most of it."""
    _found: dict[float, list[Solution]] = field(default_factory=dict)

    def fits(self, strengths: Sequence[float]) -> Iterator[list[list[Solution]]]:
        """At each λ in turn: for each fold, a solution for each output."""
        waiting = list(strengths)
        while waiting:
            for found in self._next_fits(waiting):
                if len(self._found) * len(found) * found[0].theta.size > _NUMBERS_KEPT:
                    del self._found[next(iter(self._found))]
                self._found[waiting.pop(0)] = found
                outputs = len(found) // len(self.folds)
                yield [found[first : first + outputs] for first in range(0, len(found), outputs)]

    @cached_property
    def _units(self) -> list[Objective]:
        return [each for fold in self.folds for each in self.problem.objectives(1.0, self.l1_ratio, fold)]

    @cached_property
    def _shared(self) -> SharedCurvature | None:
        return SharedCurvature(self._units) if SharedCurvature.suits(self._units) else None

    def _next_fits(self, strengths: list[float]) -> Iterable[list[Solution]]:
        """At one or more of the first λ."""
        power = log(strengths[0] + _TINY)
        nearest = min(self._found, key=lambda other: abs(log(other + _TINY) - power), default=0.0)
        fits = self._found.get(nearest)
        starts = None if fits is None else [solution.theta for solution in fits]
        if self.l1_ratio and strengths[0]:
            return path(self._units, list(takewhile(bool, strengths)), Settings(promise=self.gap), starts)
        if self._shared:
            return [self._shared.solve(strengths[0], nearest, fits)]
        settings = Settings(promise=self.gap) if nearest else Settings()
        found = solve([at_strength(unit, strengths[0]) for unit in self._units], settings, starts)
        return [[replace(solution, factor=None) for solution in found]]
