"""Minimising a quadratic plus an L1 penalty: exactly by active sets, or roughly by coordinate descent."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.solvers.l1.gram import Gram, Root

if TYPE_CHECKING:
    from oddsmith.solvers.l1.columns import Columns

ENTERING = 1 + 1e-10
"""A zero coordinate moves once its slope exceeds its penalty by more than rounding."""
_LEAST_ENTERING = 12
_TRIED_BENDS = 6
_SWEEPS_PER_ROUND = 6


class Subproblem(NamedTuple):
    """g'd + d'(H + diag(ridge))d / 2 + Σ l1 |start + d|, as a function of the point start + d."""

    start: Array
    gradient: Array
    ridge: Array
    l1: Array
    diagonal: Array
    """Of H."""

    def change(self, points: Array, forms: Array | float) -> Array:
        """How far the value at each point, whose d'Hd is given, lies above that at the start."""
        steps = points - self.start
        penalty = (np.abs(points) - np.abs(self.start)) * self.l1
        change: Array = (steps * (self.gradient + 0.5 * self.ridge * steps) + penalty).sum(
            axis=-1
        ) + 0.5 * forms
        return change


def by_active_set(matrix: Gram | Root, problem: Subproblem) -> tuple[Array, float]:
    """The minimum and its gain. With the signs held, the problem is linear equations in the non-zeros."""
    start, gradient, ridge, l1, _ = problem
    point, slope, is_open, bent = start, gradient, True, 0 * start
    unpenalised, limit = l1 == 0, l1 * ENTERING
    for attempt in range(50 + 5 * len(start)):
        signs = np.sign(point)
        if is_open:
            entering = np.flatnonzero((np.abs(slope) > limit) & (point == 0))
            if attempt and not len(entering):
                break
            entering = _most_promising(problem, entering, slope, np.count_nonzero(point))
            signs[entering] = -np.sign(slope[entering])
        signs[unpenalised] = 0
        target = _face_minimum(matrix, problem, point, slope, signs, unpenalised)
        if attempt and is_open and not target[entering].any():
            break  # only rounding had asked them in
        is_open = not (target * signs < 0).any()
        point = target if is_open else _best_on_the_way(matrix, problem, point, target, signs)
        bent = matrix.times(point - start)
        slope = gradient + bent + ridge * (point - start)
    return point, -float(problem.change(point, (point - start) @ bent))


def _most_promising(problem: Subproblem, entering: Array, slope: Array, active: int) -> Array:
    room = max(_LEAST_ENTERING, active)
    if len(entering) <= room:
        return entering
    gains = np.square(np.abs(slope) - problem.l1) / (problem.diagonal + problem.ridge)
    return entering[np.argsort(gains[entering])[-room:]]


def _face_minimum(
    matrix: Gram | Root, problem: Subproblem, point: Array, slope: Array, signs: Array, unpenalised: Array
) -> Array:
    """The minimum if `signs` held. One that would enter with the wrong sign has its own set to 0."""
    while True:
        face = np.flatnonzero(unpenalised | (signs != 0))
        target = point.copy()
        target[face] -= matrix.solve(face, problem.ridge[face], (slope + problem.l1 * signs)[face])
        backward = (target * signs < 0) & (point == 0)
        if not backward.any():
            return target
        signs[backward] = 0


def _best_on_the_way(
    matrix: Gram | Root, problem: Subproblem, point: Array, target: Array, signs: Array
) -> Array:
    """Head for the target, with each coordinate stopping at zero. The first such stop is surely downhill."""
    reach = np.where(target * signs < 0, point / (point - target), np.inf)
    stops = np.sort(reach[reach <= 1])
    spread = np.linspace(0, len(stops) - 1, min(len(stops), _TRIED_BENDS)).astype(np.intp)
    lengths = np.append(stops[spread], 1.0)[:, None]
    trials = np.where(reach <= lengths, 0.0, point + lengths * (target - point))
    steps = trials - problem.start
    best: Array = trials[problem.change(trials, (matrix.times(steps) * steps).sum(axis=1)).argmin()]
    return best


def by_coordinates(
    matrix: "Gram | Columns", problem: Subproblem, accuracy: float, most_sweeps: int
) -> tuple[Array, float, bool]:
    """A point, its gain, and whether the last sweeps added less than `accuracy` of that gain."""
    terms, trail = np.array(problem), np.empty((_SWEEPS_PER_ROUND + 1, len(problem.start)))
    trail[0], bent = problem.start, matrix.bend(0 * problem.start)
    earlier = 0.0
    for _ in range(max(most_sweeps // _SWEEPS_PER_ROUND, 1)):
        last_sweep = matrix.sweep(terms, trail, bent)
        point = trail[0] = trail[-1].copy() if last_sweep else trail[-1]
        gain = -float(problem.change(point, matrix.form(point - problem.start, bent)))
        if min(gain - earlier, 30 * last_sweep) <= accuracy * gain:
            return point, gain, True
        earlier, leap = gain, _extrapolated(trail[1:], problem)
        leap_bent = matrix.bend(leap - problem.start)
        if -problem.change(leap, matrix.form(leap - problem.start, leap_bent)) > gain:
            trail[0], bent = leap, leap_bent
    return point, gain, False


def _extrapolated(trail: Array, problem: Subproblem) -> Array:
    """Anderson's method: the mix of the last sweeps' ends whose moves most nearly cancel."""
    moves = np.diff(trail, axis=0) * np.sqrt(problem.diagonal + problem.ridge)
    products = moves @ moves.T
    products.flat[:: len(moves) + 1] += 1e-13 * products.trace() + 1e-300
    shares = np.linalg.solve(products, np.ones(len(moves)))
    leap = trail[-1] + (shares / shares.sum()) @ (trail[1:] - trail[-1])
    return np.where((leap * trail[-1] > 0) | (problem.l1 == 0), leap, 0.0)
