"""Minimising a quadratic plus an L1 penalty: exactly by active sets, or roughly by coordinate descent."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.solvers.l1.gram import Gram, Root

if TYPE_CHECKING:
    from oddsmith.solvers.l1.columns import Columns

ENTERING = 1 + 1e-10
"""A zero coordinate moves once its slope exceeds its penalty by more than rounding."""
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
    """The exact minimum, from `point` on. With the signs held, the problem is linear equations."""
    start, gradient, ridge, l1, _ = problem
    bent = 0 * start if point is start else matrix.times(point - start)
    unpenalised, limit, is_open = l1 == 0, l1 * ENTERING, True
    active_before = 0
    for attempt in range(50 + 5 * len(start)):
        slope = gradient + bent + ridge * (point - start)
        signs = np.sign(point)
        if is_open:
            # Terms that enter only to leave again cost a solve each, so the number follows how many stayed.
            active = int(np.count_nonzero(point))
            room = max(_FEWEST_ENTERING, 2 * (active - active_before))
            active_before = active
            entering = ((np.abs(slope) > limit) & (point == 0)).nonzero()[0]
            if attempt and not len(entering):
                break
            entering = _most_promising(problem, entering, slope, room)
            signs[entering] = -np.sign(slope[entering])
        signs[unpenalised] = 0
        target = _face_minimum(matrix, problem, point, slope, signs, unpenalised)
        if attempt and is_open and not target[entering].any():
            break  # only rounding had asked them in
        is_open = not (target * signs < 0).any()
        point = target if is_open else _best_on_the_way(matrix, problem, point, target, signs)
        bent = matrix.times(point - start)
    return Minimum(point, -float(problem.change(point, (point - start) @ bent)))


def _most_promising(problem: Subproblem, entering: Array, slope: Array, room: int) -> Array:
    if len(entering) <= room:
        return entering
    gains = np.square(np.abs(slope) - problem.l1) / (problem.diagonal + problem.ridge)
    return entering[np.argsort(gains[entering])[-room:]]


def _face_minimum(
    matrix: Gram | Root, problem: Subproblem, point: Array, slope: Array, signs: Array, unpenalised: Array
) -> Array:
    """The minimum if `signs` held. One that would enter with the wrong sign has its own set to 0."""
    while True:
        face = (unpenalised | (signs != 0)).nonzero()[0]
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
    lengths = np.append(stops[:: len(stops) // _TRIED_BENDS + 1], 1.0)[:, None]
    trials = np.where(reach <= lengths, 0.0, point + lengths * (target - point))
    steps = trials - problem.start
    best: Array = trials[problem.change(trials, (matrix.times(steps) * steps).sum(axis=1)).argmin()]
    return best


def by_coordinates(
    matrix: "Gram | Columns", problem: Subproblem, accuracy: float, most_rounds: int
) -> tuple[Minimum, bool]:
    """A low point, and whether the last round of sweeps added less than `accuracy` of its gain.

    Each round has an order of its own: in a fixed one, correlated terms take a hundred times the sweeps.
    """
    terms, trail = np.array(problem), np.empty((_SWEEPS_PER_ROUND + 1, len(problem.start)))
    trail[0], bent = problem.start, matrix.bend(0 * problem.start)
    gain, lots = 0.0, np.random.default_rng(0)
    for _ in range(most_rounds):
        last_sweep = matrix.sweep(terms, lots, trail, bent)
        point = trail[0] = trail[-1]
        earlier, gain = gain, -float(problem.change(point, matrix.form(point - problem.start, bent)))
        if is_settled := min(gain - earlier, 10 * last_sweep) <= accuracy * gain:
            break
        leap = _extrapolated(trail[1:], problem)
        leap_bent = matrix.bend(leap - problem.start)
        if -problem.change(leap, matrix.form(leap - problem.start, leap_bent)) > gain:
            trail[0], bent = leap, leap_bent
    # Between two terms that nearly repeat each other, what is left of a slope can hold until one is zero.
    doubts = np.abs((point - trail[-2]) * (problem.diagonal + problem.ridge) * point)
    return Minimum(point, gain, float(doubts.max(where=problem.l1 > 0, initial=0.0))), is_settled


def _extrapolated(trail: Array, problem: Subproblem) -> Array:
    """Anderson's method: the mix of the last sweeps' ends whose moves most nearly cancel."""
    moves = np.diff(trail, axis=0) * np.sqrt(problem.diagonal + problem.ridge)
    products = moves @ moves.T
    products.flat[:: len(moves) + 1] += 1e-13 * products.trace() + 1e-300
    shares = np.linalg.solve(products, np.ones(len(moves)))
    leap = trail[-1] + (shares / shares.sum()) @ (trail[1:] - trail[-1])
    return np.where((leap * trail[-1] > 0) | (problem.l1 == 0), leap, 0.0)
