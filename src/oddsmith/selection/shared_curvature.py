"""A quick way along a ridge path for folds of tall data, whose Hessians differ little and change slowly.

One pass gives every fold's Hessian, because folds are unions of the same few sets of rows. It then
serves several λ, both to predict the next fit and to correct it. Gradients stay exact, and every
prediction is checked by one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import Family
from oddsmith.objective import Objective, Point, evaluate_together, scores_of
from oddsmith.objective.gram import bordered_gram
from oddsmith.objective.sampling import draw
from oddsmith.partitions import Batch
from oddsmith.partitions.threads import in_parallel
from oddsmith.selection.path import at_strength
from oddsmith.solvers import Settings, Solution, solve
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.direct import Cholesky
from oddsmith.solvers.factor import SINGLE_PIVOT, Triangle
from oddsmith.solvers.planner import plan
from oddsmith.solvers.strategy import GainShows, Step

_ROWS_PER_TERM = 100
_LEAST_ENTRIES = 200_000
_MOST_FOLDS = 20
_MOST_STEPS = 12
_SAMPLED_ROWS_PER_TERM = 150
_LARGE_TILE = 400_000
# Looser than for other folds, because each step with this curvature leaves about a hundredth of the gap.
_PROMISE = 2e-4
# The root mean square change of the scores at which curvature is renewed, and up to which it is trusted.
_STALE, _TRUSTED = 0.2, 0.5


class SharedCurvature:
    def __init__(self, units: Sequence[Objective]) -> None:
        """`units` holds each fold's objective at λ = 1."""
        self.units, self.costs = units, Costs(units[0])
        self._renew(units[0].null_theta())

    @staticmethod
    def suits(objectives: Sequence[Objective]) -> bool:
        """With no rare term, a small change in the mean score means a small one in the curvature."""
        first, dataset = objectives[0], objectives[0].dataset
        return (
            1 < len(objectives) == len({objective.fold for objective in objectives}) <= _MOST_FOLDS
            and first.family.width == 1
            and first.penalty.is_smooth
            and not (first.penalty.blocks or first.family.couples_rows)
            and dataset.dense_terms == dataset.n_terms
            and dataset.n_rows >= max(_ROWS_PER_TERM * dataset.n_terms, _LEAST_ENTRIES / dataset.n_terms)
            and not len(first.design.thin_terms)
        )

    def solve(self, strength: float, last: float, thetas: Sequence[Array] | None) -> list[Solution]:
        """From each fold's optimum at the `last` λ, if any."""
        objectives = [at_strength(unit, strength) for unit in self.units]
        if thetas is None:
            thetas = [each.null_theta() for each in objectives]
            gradients = [point.gradient for point in evaluate_together(objectives, thetas)]
        else:  # an optimum has no gradient, so after a change of λ it has only the penalty's
            pairs = zip(self.units, thetas, strict=True)
            gradients = [(strength - last) * unit.penalty.times(theta) for unit, theta in pairs]
        ahead = thetas[0] - self._factor(objectives[0], self.grams[0]).predicted(gradients[0])
        if self.drift(ahead) > _STALE:
            self._renew(ahead)
        factors = in_parallel(lambda pair: self._factor(*pair), [*zip(objectives, self.grams, strict=True)])
        steps = map(_SharedFactor.predicted, factors, gradients)
        starts = [theta - step for theta, step in zip(thetas, steps, strict=True)]
        plans = [[own, *plan(own.objective, self.costs, searches=len(starts))] for own in factors]
        return solve(objectives, Settings(promise=_PROMISE), starts, plans)

    def _factor(self, objective: Objective, gram: Array) -> "_SharedFactor":
        hessian, free = gram + np.diag(objective.penalty.l2[:, 0]), objective.free
        factor = _SharedFactor(objective, self.costs, 0, single=True, owner=self)
        if triangle := Triangle.by_cholesky(hessian[np.ix_(free, free)], SINGLE_PIVOT):
            factor.triangle, factor.age = triangle, 1
        return factor

    def _renew(self, theta: Array) -> None:
        """Take the Hessian of each fold's loss at `theta`, in the design's centred coordinates."""
        design, family, folds = self.units[0].design, self.units[0].family, [unit.fold for unit in self.units]
        share = _SAMPLED_ROWS_PER_TERM * len(theta) / design.dataset.n_rows
        grams = partial(_grams, family=family, theta=theta, centre=design.centre, folds=folds, share=share)
        self.anchor, self.grams = theta, design.dataset.total(grams, result_size=_LARGE_TILE)

    def drift(self, theta: Array) -> float:
        """The root mean square change of the scores since the curvature was taken."""
        if self.units[0].family.quadratic:
            return 0.0
        change, gram = self.units[0].design.centred_step(theta - self.anchor), self.grams.sum(axis=0)
        return float(np.sqrt(abs(np.vdot(change, gram @ change)) / gram[0, 0]))


@dataclass(eq=False, kw_only=True)
class _SharedFactor(Cholesky):
    """One fold's factor. It is never built again: where it fails, the fold goes on by itself."""

    owner: SharedCurvature

    def predicted(self, gradient: Array) -> Array:
        return 0 * gradient if self.age is None else self.solve(gradient)

    def is_spent(self, point: Point, gain: float) -> bool:
        return True

    def is_stale(self, gain: float, last_gain: float, target: float) -> bool:
        return (self.age or 0) > _MOST_STEPS or not gain < np.inf

    def judge(self, point: Point, step: Step, allowed: float) -> GainShows:
        return GainShows.PROVED if self.owner.drift(step.end) < _TRUSTED else GainShows.GIVE_WAY


def _grams(
    batch: Batch, family: Family, theta: Array, centre: Array, folds: list[int | None], share: float
) -> Array:
    """From about `share` of the rows."""
    batch = draw(batch, batch.weights_in(None), np.full(batch.block.n_rows, share), seed=0)
    curvature = family.curvature(scores_of(batch, theta), batch.targets)[:, 0]
    weights = (curvature * batch.weights_in(None)).astype(np.float32)
    block, grams = batch.block.shifted(centre).single(), np.zeros((len(folds), len(theta), len(theta)))
    trains = np.array([batch.weights_in(fold) > 0 for fold in folds])
    _, firsts, sets = np.unique(2 ** np.arange(len(folds)) @ trains, return_index=True, return_inverse=True)
    if len(firsts) > 2 * len(folds):  # folds that overlap at random share nothing
        return np.array([bordered_gram(block, weights * chosen) for chosen in trains])
    for number, first in enumerate(firsts):
        rows = np.flatnonzero(sets == number)
        grams[trains[:, first]] += bordered_gram(block.take(rows), weights[rows])
    return grams
