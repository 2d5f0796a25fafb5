"""A quick way along a ridge path for folds of tall data, whose Hessians differ little and change slowly.

One pass gives every fold's Hessian, because folds are unions of the same few sets of rows. It then
serves several λ, both to predict the next fit and to correct it. Gradients stay exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import Family
from oddsmith.objective import Objective, Point, evaluate_together, scores_of
from oddsmith.objective.hessian import bordered_gram
from oddsmith.objective.sampling import draw
from oddsmith.partitions import Batch
from oddsmith.partitions.threads import in_parallel
from oddsmith.selection.path import at_strength
from oddsmith.solvers import Solution, Status
from oddsmith.solvers.driver import run_together
from oddsmith.solvers.factor import Triangle
from oddsmith.solvers.line_search import line_search
from oddsmith.solvers.memory import Memory
from oddsmith.solvers.solution import Search

_ROWS_PER_TERM = 100
_LEAST_ENTRIES = 200_000
_MOST_FOLDS = 20
_MOST_STEPS = 12
_SAMPLED_ROWS_PER_TERM = 150
_LARGE_TILE = 400_000
# The share of the objective that is left before the last step, which leaves about a hundredth of that.
_LAST_GAP = 1e-5
# The root mean square change of the scores at which curvature is renewed, and up to which it is trusted.
_STALE, _TRUSTED = 0.2, 0.5
_SINGLE_PIVOT = 1e-2


@dataclass
class SharedCurvature:
    units: Sequence[Objective]
    """Each fold's objective at λ = 1."""
    anchor: Array | None = None
    """The theta at which the curvature was taken."""
    grams: Array = field(default_factory=lambda: np.zeros(0))
    """Of each fold's loss, in the design's centred coordinates."""

    @staticmethod
    def suits(objectives: Sequence[Objective]) -> bool:
        """With no rare term, a small change in the mean score means a small one in the curvature."""
        first, dataset = objectives[0], objectives[0].dataset
        return (
            1 < len(objectives) == len({objective.fold for objective in objectives}) <= _MOST_FOLDS
            and first.family.width == 1
            and dataset.dense_terms == dataset.n_terms
            and dataset.n_rows >= max(_ROWS_PER_TERM * dataset.n_terms, _LEAST_ENTRIES / dataset.n_terms)
            and not len(first.design.thin_terms)
        )

    def solve(self, strength: float, last: float, fits: Sequence[Solution] | None) -> list[Solution] | None:
        """From each fold's fit at the `last` λ, if any. None leaves it to the general solver."""
        objectives = [at_strength(unit, strength) for unit in self.units]
        try:
            if fits is None:
                points = evaluate_together(objectives, [each.null_theta() for each in objectives])
            else:
                points = [_repenalised(*pair, strength - last) for pair in zip(self.units, fits, strict=True)]
            for _ in range(2):
                found = self._descend(objectives, points)
                if any(fit.status is not Status.CONVERGED for fit in found):
                    break
                if self._drift([fit.theta for fit in found]) < _TRUSTED:
                    return found
                points = evaluate_together(objectives, [fit.theta for fit in found])
        except np.linalg.LinAlgError:
            pass
        return None

    def _descend(self, objectives: list[Objective], points: list[Point]) -> list[Solution]:
        if self.anchor is None:
            self._renew(points[0].theta)
        ahead = points[0].theta - _Metric.of(objectives[0], self.grams[0]).solve(points[0].gradient)
        if self._drift([ahead]) > _STALE:
            self._renew(ahead)
        metrics = in_parallel(lambda at: _Metric.of(objectives[at], self.grams[at]), range(len(objectives)))
        steps = [metric.step(point, Memory()) for metric, point in zip(metrics, points, strict=True)]
        if all(finished := [_finished(point, step, []) for point, step in zip(points, steps, strict=True)]):
            return [fit for fit in finished if fit]
        return run_together(objectives, list(map(_Metric.search, metrics, points, steps)))

    def _renew(self, theta: Array) -> None:
        design, folds = self.units[0].design, [unit.fold for unit in self.units]
        share = _SAMPLED_ROWS_PER_TERM * len(theta) / design.dataset.n_rows
        grams = partial(
            _grams, family=self.units[0].family, theta=theta, centre=design.centre, folds=folds, share=share
        )
        self.anchor, self.grams = theta, design.dataset.total(grams, result_size=_LARGE_TILE)

    def _drift(self, thetas: Sequence[Array]) -> float:
        if self.units[0].family.quadratic:
            return 0.0
        changes, gram = np.hstack(thetas) - self.anchor, self.grams.sum(axis=0)
        changes[0] += self.units[0].design.centre @ changes[1:]
        return float(np.sqrt((changes * (gram @ changes)).sum(axis=0).max() / gram[0, 0]))


@dataclass(frozen=True)
class _Metric:
    objective: Objective
    triangle: Triangle

    @classmethod
    def of(cls, objective: Objective, gram: Array) -> "_Metric":
        matrix = (gram + np.diag(objective.penalty.l2[:, 0]))[np.ix_(objective.free, objective.free)]
        if (triangle := Triangle.by_cholesky(matrix, _SINGLE_PIVOT)) is None:
            raise np.linalg.LinAlgError("The terms are too nearly dependent for single precision.")
        return cls(objective, triangle)

    def solve(self, gradient: Array) -> Array:
        centre, free = np.append(0.0, self.objective.design.centre), self.objective.free
        step = np.zeros(gradient.shape)
        step[free] = self.triangle.solve((gradient - centre[:, None] * gradient[0])[free])
        step[0] -= centre @ step
        return step

    def step(self, point: Point, memory: Memory) -> Array:
        return -memory.solve(point.gradient, self.solve)

    def search(self, point: Point, step: Array) -> Search:
        memory, history = Memory(), list[float]()
        for _ in range(_MOST_STEPS):
            reached, _ = yield from line_search(point, step, False)
            if reached is None:
                break
            memory.remember(reached.theta - point.theta, reached.gradient - point.gradient)
            point, step = reached, self.step(reached, memory)
            history.append(point.value)
            if finished := _finished(point, step, history):
                return finished
        return Solution(point.theta, point.value, np.inf, Status.STALLED, history)


def _repenalised(unit: Objective, fit: Solution, change: float) -> Point:
    """An optimum has no gradient, so after a change of λ it has only the penalty's, which takes no pass."""
    gradient = change * unit.penalty.l2 * fit.theta
    return Point(fit.theta, fit.value + float(np.vdot(gradient, fit.theta)) / 2, gradient)


def _finished(point: Point, step: Array, history: list[float]) -> Solution | None:
    gap = -float(np.vdot(point.gradient, step)) / 2
    if not 0 <= gap <= _LAST_GAP * point.value:
        return None
    return Solution(
        point.theta + step, point.value - gap, 0.0, Status.CONVERGED, [*history, point.value - gap]
    )


def _grams(
    batch: Batch, family: Family, theta: Array, centre: Array, folds: list[int | None], share: float
) -> Array:
    """From about `share` of the rows."""
    batch = draw(batch, batch.weights_in(None), np.full(batch.block.n_rows, share), seed=0)
    weights = (
        family.curvature(scores_of(batch, theta), batch.targets)[:, 0] * batch.weights_in(None)
    ).astype(np.float32)
    block, grams = batch.block.shifted(centre).single(), np.zeros((len(folds), len(theta), len(theta)))
    trains = np.array([batch.weights_in(fold) > 0 for fold in folds])
    patterns, firsts, sets = np.unique(2 ** np.arange(len(folds)) @ trains, True, True)
    if len(patterns) > 2 * len(folds):  # folds that overlap at random share nothing
        return np.array([bordered_gram(block, weights * chosen) for chosen in trains])
    for number, first in enumerate(firsts):
        rows = np.flatnonzero(sets == number)
        grams[trains[:, first]] += bordered_gram(block.take(rows), weights[rows])
    return grams
