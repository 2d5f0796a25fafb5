"""Minimising a quadratic plus an L1 penalty, within bounds: exactly by active sets, or roughly by sweeps."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.solvers.l1.gram import Gram, Root

if TYPE_CHECKING:
    from oddsmith.solvers.l1.columns import ColumnCopy

ENTERING = 1 + 1e-10
"""A zero coordinate moves once its gradient exceeds its penalty by more than rounding."""
_FEWEST_ENTERING = 16
_TRIED_BENDS = 6
_SWEEPS_PER_ROUND = 7


class Subproblem(NamedTuple):
    """g'd + d'(H + diag(ridge))d / 2 + Σ l1 |start + d|, as a function of the point start + d."""

    start: Array
    gradient: Array
    ridge: Array
    l1: Array
    diagonal: Array
    """Of H."""
    lower: Array
    upper: Array

    def change(self, points: Array, forms: Array | float) -> Array:
        """How far the value at each point, whose d'Hd is given, lies above that at the start."""
        steps = points - self.start
        penalty = (np.abs(points) - np.abs(self.start)) * self.l1
        smooth = steps * (self.gradient + 0.5 * self.ridge * steps)
        return np.asarray((smooth + penalty).sum(axis=-1) + 0.5 * forms)


class Minimum(NamedTuple):
    point: Array
    gain: float
    doubt: float = 0.0
    """What a direction in which sweeps barely move might still hide."""


def by_active_set(matrix: Gram | Root, problem: Subproblem, point: Array) -> Minimum:
    """The exact minimum, from `point` on.

    A coordinate at a corner (a bound, or zero under an L1 penalty) is held there until its gradient asks it
    to leave. Between corners, the problem is linear equations.
    """
    start, gradient, ridge, l1, diagonal, lower, upper = problem
    product = 0 * start if point is start else matrix.times(point - start)
    has_kink, at_minimum, moving_before = l1 > 0, True, 0
    for attempt in range(50 + 5 * len(start)):
        smooth = gradient + product + ridge * (point - start)
        is_held = (has_kink & (point == 0)) | (point == lower) | (point == upper)
        sides = np.sign(np.where(point == 0, -smooth, point))
        derivative, moving = smooth + l1 * sides, ~is_held
        limits = np.where(has_kink & (sides > 0), np.maximum(lower, 0), lower)
        limits = np.array([limits, np.where(has_kink & (sides < 0), np.minimum(upper, 0), upper)])
        if at_minimum:
            has_room = np.where(derivative < 0, point < limits[1], point > limits[0])
            entering = (is_held & has_room & (np.abs(derivative) > (ENTERING - 1) * l1)).nonzero()[0]
            if attempt and not len(entering):
                break
            # Terms that enter only to leave again cost a solve each, so the number follows how many stayed.
            count = int(np.count_nonzero(moving))
            room, moving_before = max(_FEWEST_ENTERING, 2 * (count - moving_before)), count
            if len(entering) > room:
                entering = entering[np.argsort((derivative**2 / (diagonal + ridge))[entering])[-room:]]
            moving[entering] = True
        target = _face_minimum(matrix, ridge, point, derivative, moving, is_held)
        if attempt and at_minimum and not moving[entering].any():
            break  # only rounding had asked them in
        at_minimum = not ((target < limits[0]) | (target > limits[1])).any()
        point = target if at_minimum else _best_on_the_way(matrix, problem, point, target, limits)
        product = matrix.times(point - start)
    return Minimum(point, -float(problem.change(point, (point - start) @ product)))


def _face_minimum(
    matrix: Gram | Root, ridge: Array, point: Array, derivative: Array, moving: Array, is_held: Array
) -> Array:
    """The minimum over the `moving` coordinates. One that would leave its corner uphill is struck off."""
    while True:
        face, target = moving.nonzero()[0], point.copy()
        target[face] -= matrix.solve(face, ridge[face], derivative[face])
        backward = is_held & ((target - point) * derivative > 0)
        if not backward.any():
            return target
        moving[backward] = False


def _best_on_the_way(
    matrix: Gram | Root, problem: Subproblem, point: Array, target: Array, limits: Array
) -> Array:
    """Head for the target, with each coordinate stopping at its corner. The first stop is surely downhill."""
    corners = target.clip(*limits)
    reach = np.where(corners != target, (corners - point) / (target - point), np.inf)
    stops = np.sort(reach[reach <= 1])
    lengths = np.append(stops[:: len(stops) // _TRIED_BENDS + 1], 1.0)[:, None]
    trials = np.where(reach <= lengths, corners, point + lengths * (target - point)).clip(*limits)
    steps = trials - problem.start
    best: Array = trials[problem.change(trials, (matrix.times(steps) * steps).sum(axis=1)).argmin()]
    return best


def by_coordinates(
    matrix: "Gram | ColumnCopy", problem: Subproblem, accuracy: float, most_rounds: int
) -> tuple[Minimum, bool]:
    """A low point, and whether the last round of sweeps added less than `accuracy` of its gain.

    Each round has an order of its own: in a fixed one, correlated terms take a hundred times the sweeps.
    """
    terms, trail = np.array(problem), np.empty((_SWEEPS_PER_ROUND + 1, len(problem.start)))
    trail[0], product = problem.start, matrix.product(0 * problem.start)
    gain, rng = 0.0, np.random.default_rng(0)
    for _ in range(most_rounds):
        last_sweep = matrix.sweep(terms, rng, trail, product)
        point = trail[0] = trail[-1]
        earlier, gain = gain, -float(problem.change(point, matrix.form(point - problem.start, product)))
        if is_settled := min(gain - earlier, 10 * last_sweep) <= accuracy * gain:
            break
        leap = _extrapolated(trail[1:], problem)
        leap_product = matrix.product(leap - problem.start)
        if -problem.change(leap, matrix.form(leap - problem.start, leap_product)) > gain:
            trail[0], product = leap, leap_product
    # Between two terms that nearly repeat each other, what is left of a gradient can hold until one is zero.
    doubts = np.abs((point - trail[-2]) * (problem.diagonal + problem.ridge) * point)
    return Minimum(point, gain, float(doubts.max())), is_settled


def _extrapolated(trail: Array, problem: Subproblem) -> Array:
    """Anderson's method: the mix of the last sweeps' ends whose moves most nearly cancel."""
    moves = np.diff(trail, axis=0) * np.sqrt(problem.diagonal + problem.ridge)
    products = moves @ moves.T
    products.flat[:: len(moves) + 1] += 1e-13 * products.trace() + 1e-300
    shares = np.linalg.solve(products, np.ones(len(moves)))
    leap = trail[-1] + (shares / shares.sum()) @ (trail[1:] - trail[-1])
    return np.where((leap * trail[-1] > 0) | (problem.l1 == 0), leap, 0.0).clip(problem.lower, problem.upper)
