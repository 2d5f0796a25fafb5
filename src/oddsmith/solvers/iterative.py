"""Strategies for a Hessian that is too large to form: products with it, or a preconditioner alone."""

from dataclasses import dataclass
from math import inf, log

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Point
from oddsmith.solvers.costs import PRODUCTS_PER_STEP
from oddsmith.solvers.preconditioner import Preconditioning
from oddsmith.solvers.quasi_newton import Memory
from oddsmith.solvers.strategy import GainShows, OnRows, Step, Strategy

_MOST_PRODUCTS = 2000
# Below this, units differ so much that products in single precision underflow.
_LEAST_SINGLE_SIZE = 1e-20
# After this many products, a solve ends once one adds less than this share of their mean gain.
_PATIENCE, _LEFT = 30, 0.05
# With less than this share of the objective to gain, the curvature has all but settled.
_NEAR = 1e-3
# Rough Hessians give way after this many, or fewer near the optimum.
_MOST_BUILDS, _MOST_BUILDS_NEAR = 25, 12
# L-BFGS renews its preconditioner at these steps, and gives way at the last.
_RENEWALS = (2, 6, 14, 30, 70)


@dataclass(eq=False, kw_only=True)
class Preconditioned(OnRows):
    preconditioning: Preconditioning
    """Handed on from one such strategy to the next."""
    factor_seconds: float = inf
    """What a factor would cost, where it may take over."""


class LBFGS(Preconditioned):
    """It needs fewer passes than Newton's method where columns hardly overlap, and a penalty to stop."""

    memory = None
    steps = 0
    first_gain = inf
    steps_to_go = 0.0

    def _build(self, point: Point, gain: float) -> bool:
        seconds = 0.3 * min(self.steps_to_go, 40 * (self.builds - 2)) * self.costs.one_pass
        self.precondition = self.preconditioning.renewed(self._hessian_at(point), seconds)
        self.memory = self.memory or Memory(self.costs.memory_length)
        return True

    def step(self, point: Point, enough: float) -> Step:
        assert self.memory is not None
        return Step.against(point, self.memory.solve(point.gradient, self.precondition.solve))

    def learn(self, point: Point, step: Step, reached: Point, length: float) -> None:
        assert self.memory is not None
        self.age = self.steps = self.steps + 1
        self.memory.remember(reached.theta - point.theta, reached.gradient - point.gradient)

    def discard(self) -> None:
        self.age, self.memory, self.steps = None, None, 0

    def is_stale(self, gain: float, last_gain: float, target: float) -> bool:
        if self.steps == 1:
            self.first_gain = min(last_gain, 10 * gain)
        rate = (gain / self.first_gain) ** (1 / max(self.steps, 1))
        self.steps_to_go = log(target / gain) / log(min(rate, 0.9) or 1e-9)
        return self.steps in _RENEWALS or not gain < inf

    def is_spent(self, point: Point, gain: float) -> bool:
        is_slow = self.builds > 1 and self.steps_to_go * self.costs.one_pass > 3 * self.factor_seconds
        return is_slow or self.builds >= len(_RENEWALS)

    def is_settled(self, step: Step) -> bool:
        return True

    def judge(self, point: Point, step: Step, allowed: float) -> GainShows:
        """No direction is flatter than the penalty."""
        most = self.precondition.most_gain(self.objective.design.centred(point.gradient), point.value)
        if self.costs.is_cheap or not most < 1e5 * allowed:
            return GainShows.GIVE_WAY
        return GainShows.PROVED_HERE if most <= 0.8 * allowed else GainShows.STEP_ON


class ConjugateGradient(Preconditioned):
    """Truncated Newton steps (Dembo and Steihaug 1983)."""

    last_spent = 0.0
    """Seconds on products in the last step."""
    hidden = inf
    """The most that the last solve's residual could still gain."""

    def _build(self, point: Point, gain: float) -> bool:
        costs, preconditioning = self.costs, self.preconditioning
        hessian = self.hessian = self._hessian_at(point).kept()
        if self.builds == 1 or gain > _NEAR * point.value:
            seconds = preconditioning.spent / 2
            if self.objective.family.width > 1 and preconditioning.forget_if_far(point.value):
                seconds = 5 * PRODUCTS_PER_STEP * costs.product(self.rows)
            self.precondition = preconditioning.renewed(hessian, seconds)
        # The share of the squared residual that a solve may leave. Finer than the Hessian would be wasted.
        error = 1e-3 if hessian.complete else 0.3 * costs.unknowns / self.rows
        self.forcing = min(0.1, max((gain / point.value) ** 0.5, error))
        return True

    def step(self, point: Point, enough: float) -> Step:
        objective = self.objective
        residual = objective.design.centred(point.gradient) * objective.free[:, None]
        common: Array | float = 0.0
        if objective.family.width > 1:
            # What a term's classes have in common meets only the penalty, whose minimum is at zero. Rounding
            # leaves a little of it, which conjugate gradients could never remove.
            residual -= residual.mean(axis=1, keepdims=True)
            is_penalised = objective.free[:, None] & (objective.penalty.diagonal > 0)
            common = point.theta.mean(axis=1, keepdims=True) * is_penalised
        unit = float(np.abs(residual).max()) or 1.0  # keeps single precision in its range
        self.last_spent = 0.0
        solved = self._solve((residual / unit).astype(self.precondition.dtype), enough / unit / unit)
        self.hidden *= unit * unit
        self.preconditioning.spent += self.last_spent
        solved = objective.design.uncentred(np.multiply(solved, unit, dtype=float))
        step = Step.against(point, solved + common, 1.0, True)
        # Where rounding allowed no step at all, a gain of zero says nothing about the gap.
        return step if solved.any() else step._replace(doubt=self.hidden)

    def _solve(self, residual: Array, enough: float) -> Array:
        solved, direction = np.zeros_like(residual), self.precondition(residual)
        size = first_size = float(np.vdot(residual, direction))
        gain, self.hidden = 0.0, inf
        if self.single and not size > _LEAST_SINGLE_SIZE:
            return solved  # no step, so it gives way
        for count in range(1, _MOST_PRODUCTS):
            if abs(size) <= 1e-12 * first_size:
                self.hidden = 0.0
                return solved
            if not size > 0:  # rounding has spoilt the preconditioner
                break
            if gain > enough and size <= max(self.forcing, 0.05 * enough / gain) * first_size:
                break
            if gain + size <= enough and gain + self.precondition.most_gain(residual) <= enough:
                break
            product = self.hessian.times(direction)
            self.last_spent += self.costs.iteration(self.rows)
            curvature = float(np.vdot(direction, product))
            if not curvature > 0:
                return solved if gain else direction
            length = size / curvature
            gain += length * size / 2
            solved += length * direction
            # The gain shows sooner than an erratic residual that little is left (Nash and Sofer 1990).
            if count > _PATIENCE and gain > 20 * enough and count * length * size / 2 < _LEFT * gain:
                break
            product *= length
            residual -= product
            preconditioned = self.precondition(residual)
            last_size, size = size, float(np.vdot(residual, preconditioned))
            direction *= size / last_size
            direction += preconditioned
        if gain <= 20 * enough:  # so small that it may be the last
            self.hidden = self.precondition.most_gain(residual)
        return solved

    def learn(self, point: Point, step: Step, reached: Point, length: float) -> None:
        super().learn(point, step, reached, length)
        # Near the optimum a model serves twice, if solves are so short that building it counts.
        is_short = self.last_spent < PRODUCTS_PER_STEP * self.costs.iteration(self.rows)
        if not (self.age == 1 and is_short and step.gain < _NEAR * point.value):
            self.age = None

    def is_settled(self, step: Step) -> bool:
        return super().is_settled(step) if step.change.any() else True

    def judge(self, point: Point, step: Step, allowed: float) -> GainShows:
        if not self.hidden <= allowed:
            return GainShows.STEP_ON
        return super().judge(point, step, allowed) if step.change.any() else GainShows.PROVED

    @property
    def _is_dearer_than_a_factor(self) -> bool:
        """Among many classes a factor seldom lasts, but steps that need damping gain far more from one."""
        among_classes = 1.5 if self.short_steps > 1 else 4
        patience = 1 if self.objective.family.width == 1 else among_classes
        return max(self.last_spent, self.preconditioning.spent / patience) > self.factor_seconds

    def is_spent(self, point: Point, gain: float) -> bool:
        most = _MOST_BUILDS_NEAR if gain < 0.1 * _NEAR * point.value else _MOST_BUILDS
        is_slow = (self.single or self.is_sampled) and self.builds >= most
        return is_slow or self.has_failed or self._is_dearer_than_a_factor

    def gives_way_to(self, other: Strategy) -> bool:
        is_alike = isinstance(other, ConjugateGradient)
        return super().gives_way_to(other) and not (is_alike and self._is_dearer_than_a_factor)
