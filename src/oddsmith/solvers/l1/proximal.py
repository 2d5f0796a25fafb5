"""Proximal Newton steps (Lee, Sun and Saunders 2014): the model is a quadratic plus the penalty's corners.

Gradients cover every term, but a model holds only the coordinates that are likely to move. It holds no
λ, so one serves a whole path.
"""

from copy import copy
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Self

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Objective, Point
from oddsmith.solvers.l1.gram import Gram, Root
from oddsmith.solvers.l1.levelling import level
from oddsmith.solvers.l1.sizing import LARGEST_GRAM, sizing
from oddsmith.solvers.l1.subproblem import ENTERING, Minimum, Subproblem, by_active_set, by_coordinates
from oddsmith.solvers.l1.working_set import WorkingSet, kkt_violation, likely_coordinates
from oddsmith.solvers.solution import PROMISED_GAP
from oddsmith.solvers.strategy import GainShows, OnRows, Step, Strategy

if TYPE_CHECKING:
    from oddsmith.solvers.l1.columns import ColumnCopy
    from oddsmith.solvers.l1.factored import FactoredGram

_LARGEST_ACTIVE_SET = 130
# On few dense rows, Numba takes longer to load than active sets of this size take to solve.
_LARGEST_UNCOMPILED, _UNCOMPILED_PASS_SECONDS = 300, 2.5e-4
# Sweeps get about as many rounds as would cost an outright solve, within these limits.
_FEWEST_ROUNDS, _MOST_ROUNDS = 15, 300
_SOLVE_PER_SWEPT_ENTRY = 6000
# A model fails after this many fresh steps in a row that each leave so much of the last one's gain.
_SLOW_STEPS, _SLOW_RATE = 4, 0.45
_NEAR = 1e-3
"""The gain, as a share of the objective, from which Newton's steps should close in quickly."""
# A step is held by the nudge if that makes up this share of its gain. No matrix comes after QR, so there
# the nudge is eased instead.
_NUDGE_FORM_SHARE, _LEAST_NUDGE_SHARE = 0.2, 1e-6
_KKT_VIOLATION = 5e-5
"""How far the optimality conditions may be from holding before the last step, as a share of each penalty."""
_COARSE_VIOLATION = 0.01
# In large units, rounding alone violates them. The gain must then be so small that no direction which
# the matrix's nudge flattens can hide the promised gap; less so where steps are dear, and quick.
_ROUNDING_GAIN, _QUICK_GAIN = 1e-20, 1e-14
# A coordinate whose whole effect is below this share of the objective is held off zero by rounding alone.
_ROUNDING_EFFECT = 1e-28


@dataclass(eq=False)
class Proximal(OnRows):
    multiplier: float = 1.0
    """Of the usual size of a sample."""
    solves_exactly: bool = False
    """Whether it always ends on active sets, since sweeps cannot be trusted."""
    uses_qr: bool = False
    factored: "FactoredGram | None" = None

    is_whole = False
    """Whether every free coordinate is in the working set."""
    last_was_exact = False
    last_gain = inf
    slow_steps = 0
    nudge_share = 1.0
    """Of the matrix's usual nudge."""
    is_held_by_nudge = False
    """Whether the last step would have gone much further without it."""
    seconds = 0.0
    """What building the matrix cost."""

    def __post_init__(self) -> None:
        costs, self.is_coarse = self.costs, self.uses_qr
        self.finest_gap = 1e-14 if costs.is_cheap else 0.02 * PROMISED_GAP
        is_dense = self.objective.dataset.dense_terms + 1 == costs.terms
        is_small = is_dense and costs.one_pass < _UNCOMPILED_PASS_SECONDS
        self.largest_active_set = _LARGEST_UNCOMPILED if is_small else _LARGEST_ACTIVE_SET

    def aimed_at(self, objective: Objective) -> Self:
        other = super().aimed_at(objective)
        other.last_gain, other.slow_steps = inf, 0
        if self.age is not None:
            other.matrix = copy(self.matrix)
        self.factored = None  # it changes in place, so only one copy may have it
        return other

    @property
    def is_exact(self) -> bool:
        return (self.last_was_exact or not self.builds) and not self.is_sampled

    @property
    def is_fresh(self) -> bool:
        never_ages = self.objective.family.quadratic and not self.is_sampled
        return not self.damping and (self.age == 0 or never_ages)

    def gives_way_to(self, other: Strategy) -> bool:
        assert isinstance(other, Proximal)
        return self.is_sampled or (other.uses_qr if self.last_was_exact else other.solves_exactly)

    def serves(self, point: Point) -> bool:
        return self.age is not None and self._covers(point)

    def _covers(self, point: Point) -> bool:
        """Whether every coordinate that should move may do so."""
        if self.is_whole:
            return True
        penalty = self.objective.penalty
        is_pulled = penalty.pulls(point.theta, point.gradient) > ENTERING * penalty.l1
        return not ((is_pulled | (point.theta != 0)) & ~self.chosen & self.objective.free[:, None]).any()

    def is_stale(self, gain: float, last_gain: float, target: float) -> bool:
        costs = self.costs
        saved = self._steps_saved(gain, last_gain, 1e-3 * target, 0.03 if self.is_sampled else 1e-4)
        step_seconds = costs.one_pass + 2 * costs.product(0) + len(self.working.places) ** 2 * 4e-9
        return saved > 0.5 + self.seconds / step_seconds

    def _build(self, point: Point, gain: float) -> bool:
        self.__dict__.pop("matrix", None)  # frees the old one first
        if not self.is_whole:
            self._choose_coordinates(point)
        objective, working = self.objective, self.working
        needs_gram = self.solves_exactly or len(working.places) <= self.largest_active_set
        is_far = 1e-2 * point.value < gain < inf
        as_gram, self.rows, self.seconds = sizing(
            objective, self.costs, working, needs_gram, self.multiplier, is_far
        )
        hessian = self._hessian_at(point)
        if self.uses_qr and (len(working.terms) + 1) * objective.family.width <= LARGEST_GRAM:
            self.matrix: Gram | Root | ColumnCopy = Root(hessian, working)
        elif as_gram:
            self.matrix = self._once(working.places.tobytes(), lambda: Gram.of(hessian, working))
        else:
            from oddsmith.solvers.l1 import columns

            self.matrix = columns.ColumnCopy(hessian, working)
        return True

    def _choose_coordinates(self, point: Point) -> None:
        objective, size = self.objective, point.theta.size
        self.is_whole = size <= _LARGEST_ACTIVE_SET
        if not self.is_whole:
            self.chosen = likely_coordinates(objective, point)
            self.is_whole = size <= min(LARGEST_GRAM / 2, 1.3 * np.count_nonzero(self.chosen))
        if self.is_whole:
            self.chosen = objective.free[:, None].repeat(objective.family.width, axis=1)
        self.working = WorkingSet.of(self.chosen)

    def step(self, point: Point, enough: float) -> Step:
        objective, problem = self.objective, self._subproblem(point)
        penalty, design = objective.penalty, objective.design
        target, gain, doubt = self._minimum(problem, 1e-2 if self.last_gain > _NEAR * point.value else 1e-3)
        nudge_form = self.nudge_share * self.matrix.nudge * problem.diagonal @ (target - problem.start) ** 2
        self.is_held_by_nudge = nudge_form > _NUDGE_FORM_SHARE * gain
        self.is_coarse |= self.is_held_by_nudge
        effects = target * target * (problem.diagonal + penalty.l2.take(self.working.rows))
        target = np.where((effects < _ROUNDING_EFFECT * point.value) & (problem.l1 > 0), 0.0, target)
        end = point.theta.copy()
        end.put(self.working.places, target.clip(problem.lower, problem.upper))
        if design.is_off_centre:
            end[0] -= design.centre @ (end[1:] - point.theta[1:])
        if (objective.family.width > 1 or design.partitions) and not (penalty.bounds or penalty.blocks):
            gain += level(end, objective)
        chord = float((penalty.l1 * (np.abs(end) - np.abs(point.theta))).sum())
        doubt = doubt if self.age or self._covers(point) else inf
        return Step(end, end - point.theta, abs(gain), chord=chord, doubt=doubt)

    def _subproblem(self, point: Point) -> Subproblem:
        objective, (places, rows, *_) = self.objective, self.working
        penalty, diagonal = objective.penalty, self.matrix.diagonal()
        gradient = objective.design.centred(_balanced(objective, point)).take(places)
        l1 = penalty.l1.take(rows)
        ridge = penalty.l2.take(rows) + self.nudge_share * self.matrix.nudge * diagonal
        if not ridge.min(initial=1.0) > 0:
            # A sample may hold no trace of a term, whose step must still be finite.
            ridge = np.where(ridge > 0, ridge, 1e-6 * gradient * gradient / (point.value + 1e-300) + 1e-300)
        limits = [limit.take(rows) for limit in penalty.bounds] if penalty.bounds else [l1 - inf, l1 + inf]
        return Subproblem(point.theta.take(places), gradient, ridge, l1, diagonal, *limits)

    def _minimum(self, problem: Subproblem, accuracy: float) -> Minimum:
        matrix, size = self.matrix, len(problem.start)
        self.last_was_exact = isinstance(matrix, Gram | Root)
        if not isinstance(matrix, Gram | Root):
            can_solve = size <= LARGEST_GRAM / 2
            rounds = size**3 // (_SOLVE_PER_SWEPT_ENTRY * matrix.entries) if can_solve else _MOST_ROUNDS
            rounds = _FEWEST_ROUNDS + min(rounds, _MOST_ROUNDS)
            found, is_settled = by_coordinates(matrix, problem, accuracy, rounds)
            self.solves_exactly |= can_solve and not is_settled
            return found
        if isinstance(matrix, Root) or size <= self.largest_active_set:
            return by_active_set(matrix, problem, problem.start)
        return self._minimum_on_large_gram(matrix, problem, accuracy)

    def _minimum_on_large_gram(self, gram: Gram, problem: Subproblem, accuracy: float) -> Minimum:
        from oddsmith.solvers.l1.factored import FactoredGram

        if self.solves_exactly and self.factored and self.factored.serves(gram, problem.ridge):
            return by_active_set(self.factored, problem, problem.start)
        rounds = 2 if self.solves_exactly else 6 + len(problem.start) // 60
        found, is_settled = by_coordinates(gram, problem, accuracy, rounds)
        if is_settled and not self.solves_exactly:
            self.last_was_exact = False
            return found
        self.factored = FactoredGram(gram.matrix, problem.ridge)
        exact = by_active_set(self.factored, problem, found.point)
        self.solves_exactly |= exact.gain > 3 * found.gain  # so sweeps that seem settled cannot be trusted
        return exact

    def learn(self, point: Point, step: Step, reached: Point, length: float) -> None:
        if self.uses_qr and length < 1:
            self.nudge_share = 1.0
        elif self.uses_qr and self.is_held_by_nudge and step.gain > PROMISED_GAP * point.value:
            self.nudge_share = max(self.nudge_share / 100, _LEAST_NUDGE_SHARE)
        should_be_quick = step.gain < _NEAR * point.value or self.is_held_by_nudge
        if self.is_fresh and should_be_quick and step.doubt < inf:
            self.slow_steps = self.slow_steps + 1 if step.gain > _SLOW_RATE * self.last_gain else 0
        super().learn(point, step, reached, length)
        self.last_gain, self.has_failed = step.gain, self.has_failed or self.slow_steps == _SLOW_STEPS
        if self.has_failed or (self.solves_exactly and not self.last_was_exact):
            self.age = None
        elif self.age is None or self.is_fresh:
            return
        elif not isinstance(self.matrix, Gram) or self.seconds < 1e-4:  # a new one costs next to nothing
            self.age = None
        elif step.gain > _ROUNDING_GAIN * point.value:
            design, places, change = self.objective.design, self.working.places, reached.theta - point.theta
            gradient_change = reached.gradient - point.gradient - self.objective.penalty.l2 * change
            gradient_change = design.centred(gradient_change).take(places)
            self.matrix.learn(design.centred_step(change).take(places), gradient_change)

    def judge(self, point: Point, step: Step, allowed: float) -> GainShows:
        """The optimality conditions are a proof for any family. Where rounding blurs them, drift decides."""
        if step.doubt > 0.5 * allowed:
            return GainShows.STEP_ON
        looseness = max(allowed / (PROMISED_GAP * point.value + 1e-300), 1.0)
        violation = kkt_violation(self.objective, point)
        self.is_coarse = not violation <= _COARSE_VIOLATION
        if violation <= min(_KKT_VIOLATION * looseness**0.5, _COARSE_VIOLATION):
            return GainShows.PROVED
        is_quick = step.gain < 0.1 * self.last_gain < inf and not self.costs.is_cheap
        if looseness < 10 and step.gain > (_QUICK_GAIN if is_quick else _ROUNDING_GAIN) * point.value:
            is_stuck = not self.is_fresh and step.gain > _SLOW_RATE * self.last_gain
            return GainShows.RENEW if is_stuck else GainShows.STEP_ON
        return super().judge(point, step, allowed)


def _balanced(objective: Objective, point: Point) -> Array:
    """The gradient, less the rounding in its sum over classes, along which there is no curvature."""
    if objective.family.width == 1:
        return point.gradient
    rounding = (point.gradient - objective.penalty.times(point.theta)).mean(axis=1, keepdims=True)
    return np.asarray(point.gradient - rounding)
