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
_TRIED_STOPS = 6
_SWEEPS_PER_ROUND = 7


class Subproblem(NamedTuple):
    """g'd + d'(H + diag(ridge))d / 2 + Σ l1 |start + d|, for a step d that ends within the bounds."""

    start: Array
    gradient: Array
    ridge: Array
    l1: Array
    diagonal: Array
    """Of H."""
    lower: Array
    upper: Array

    def gain(self, steps: Array, forms: Array | float) -> Array:
        """How far each step, whose d'Hd is given, lowers the value."""
        ends = self.start + steps
        growth = np.where(ends * self.start > 0, np.sign(ends) * steps, np.abs(ends) - np.abs(self.start))
        rises = steps * (self.gradient + 0.5 * self.ridge * steps) + self.l1 * growth
        return np.asarray(-rises.sum(axis=-1) - 0.5 * forms)


class Minimum(NamedTuple):
    point: Array
    gain: float
    doubt: float = 0.0
    """What a direction in which sweeps barely move might still hide."""


def by_active_set(matrix: Gram | Root, problem: Subproblem, point: Array) -> Minimum:
    """The exact minimum, from `point` on.

    A coordinate at a corner (a bound, or zero under an L1 penalty) is held there until its gradient asks it
    to leave. Between corners, the problem is linear equations. They are solved for the step, and not for
    its end: on terms in large units, rounding the end would move the gradient by more than the penalty.
    """
    start, gradient, ridge, l1, diagonal, lower, upper = problem
    step, kink, least, most = point - start, -start, lower - start, upper - start
    has_kink, at_minimum, moving_before = l1 > 0, True, 0
    for attempt in range(50 + 5 * len(start)):
        smooth = gradient + matrix.times(step) + ridge * step
        is_held = (has_kink & (step == kink)) | (step == least) | (step == most)
        sides = np.sign(np.where(step == kink, -smooth, step - kink))
        derivative, moving = smooth + l1 * sides, ~is_held
        floor = np.where(has_kink & (sides > 0), np.maximum(least, kink), least)
        ceiling = np.where(has_kink & (sides < 0), np.minimum(most, kink), most)
        if at_minimum:
            has_room = np.where(derivative < 0, step < ceiling, step > floor)
            entering = (is_held & has_room & (np.abs(derivative) > (ENTERING - 1) * l1)).nonzero()[0]
            if attempt and not len(entering):
                break
            # Terms that enter only to leave again cost a solve each, so the number follows how many stayed.
            count = int(np.count_nonzero(moving))
            room, moving_before = max(_FEWEST_ENTERING, 2 * (count - moving_before)), count
            if len(entering) > room:
                entering = entering[np.argsort((derivative**2 / (diagonal + ridge))[entering])[-room:]]
            moving[entering] = True
        target = step + _move_on_face(matrix, ridge, derivative, moving, is_held)
        if attempt and at_minimum and not moving[entering].any():
            break  # only rounding had asked them in
        corners = target.clip(floor, ceiling)
        at_minimum = bool((corners == target).all())
        step = target if at_minimum else _best_on_the_way(matrix, problem, step, target, corners)
    point = np.where(step == least, lower, np.where(step == most, upper, start + step))
    return Minimum(point, float(problem.gain(step, step @ matrix.times(step))))


def _move_on_face(
    matrix: Gram | Root, ridge: Array, derivative: Array, moving: Array, is_held: Array
) -> Array:
    """To the minimum over the `moving` coordinates. One that would leave its corner uphill is struck off."""
    while True:
        face, move = moving.nonzero()[0], np.zeros(len(moving))
        move[face] = -matrix.solve(face, ridge[face], derivative[face])
        backward = is_held & (move * derivative > 0)
        if not backward.any():
            return move
        moving[backward] = False


def _best_on_the_way(
    matrix: Gram | Root, problem: Subproblem, step: Array, target: Array, corners: Array
) -> Array:
    """Head for the target, with each coordinate stopping at its corner. The first stop is surely downhill."""
    reach = np.where(corners != target, (corners - step) / (target - step), np.inf)
    stops = np.sort(reach[reach <= 1])
    lengths = np.append(stops[:: len(stops) // _TRIED_STOPS + 1], 1.0)[:, None]
    trials = np.where(reach <= lengths, corners, step + lengths * (target - step))
    trials = trials.clip(np.minimum(step, corners), np.maximum(step, corners))
    best: Array = trials[problem.gain(trials, (matrix.times(trials) * trials).sum(axis=1)).argmax()]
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
        step = point - problem.start
        earlier, gain = gain, float(problem.gain(step, matrix.form(step, product)))
        if is_settled := min(gain - earlier, 10 * last_sweep) <= accuracy * gain:
            break
        leap = _extrapolated(trail[1:], problem)
        step = leap - problem.start
        leap_product = matrix.product(step)
        if problem.gain(step, matrix.form(step, leap_product)) > gain:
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
