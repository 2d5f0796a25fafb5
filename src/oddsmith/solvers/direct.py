"""Newton's equations solved by a factor of the Hessian, which L-BFGS corrects from step to step."""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Point
from oddsmith.solvers.elimination import Eliminated, largest_category
from oddsmith.solvers.factor import DOUBLE_PIVOT, SINGLE_PIVOT, Triangle
from oddsmith.solvers.quasi_newton import Memory
from oddsmith.solvers.strategy import GainShows, OnRows, Step

_MOST_BUILDS = 8
_NEAR = 1e-4
# Newton's gain is squared by each step, so after one this small there is only a check to make.
_LAST_GAIN = 3e-7
_LARGEST_CONDITION = 1e10
_NUDGE, _MOST_HIDDEN = 1e-14, 1e10
_QR_PRODUCT_SECONDS = 1e-10


@dataclass(eq=False)
class Cholesky(OnRows):
    lasting: bool = True
    """Whether a factor serves for as long as that pays. Otherwise each step has its own."""

    shows_rounding = True
    memory = None
    built_near_optimum = False

    def __post_init__(self) -> None:
        if self.costs.is_cheap:
            self.finest_gap = 1e-12

    @property
    def is_exact(self) -> bool:
        return not (self.single or self.rows < self.costs.rows)

    @property
    def seconds(self) -> float:
        """What a build costs."""
        return self.costs.factor(self.rows)

    @property
    def factor(self) -> Triangle | None:
        return self.triangle if self.builds and self.is_exact else None

    def _build(self, point: Point, gain: float) -> bool:
        self.memory, self.built_near_optimum = None, gain < _NEAR * point.value
        self._hessian_at(point)
        triangle = self._once(id(self.objective.penalty), self._factored)
        if triangle is not None:
            self.triangle = triangle
        elif self.single:
            self.single = False
            return self._build(point, gain)
        return triangle is not None

    def _factored(self) -> Triangle | None:
        triangle = Triangle.by_cholesky(self.hessian.matrix(), SINGLE_PIVOT if self.single else DOUBLE_PIVOT)
        return triangle if triangle and self._rows_confirm(triangle) else None

    def _rows_confirm(self, triangle: Triangle, nudges: Array | float = 0.0) -> bool:
        """Between nearly dependent terms, a Gram matrix's rounding can pass for curvature and hide a gain."""
        if (doubtful := triangle.doubtful_step(self.hessian.rounding)) is None:
            return True
        step = self.objective.from_unknowns(doubtful)
        return bool(np.vdot(step, self.hessian.kept().times(step)) + np.sum(nudges * doubtful**2) > 0.5)

    def solve(self, gradient: Array) -> Array:
        """H⁻¹ g, which is zero in the terms that are not free."""
        objective = self.objective
        solved = self._solve_unknowns(objective.unknowns(objective.design.centred(gradient)))
        return objective.design.uncentred(objective.from_unknowns(solved))

    def _solve_unknowns(self, right: Array) -> Array:
        return self.triangle.solve(right)

    def step(self, point: Point, enough: float) -> Step:
        if self.memory is not None:
            return Step.against(point, self.memory.solve(point.gradient, self.solve))
        is_new, objective, costs = self.age == 0, self.objective, self.costs
        is_dear = is_new and not costs.is_cheap and self.seconds > 2 * costs.one_pass
        step = Step.against(point, self.solve(point.gradient), 1.0, is_dear)
        if is_new and self.builds == 1 and not np.count_nonzero(point.theta[1:]):
            length = objective.family.first_step_length(step.gain, objective.design.totals, objective.output)
            return step._replace(length=length)
        return step

    def learn(self, point: Point, step: Step, reached: Point, length: float) -> None:
        super().learn(point, step, reached, length)
        if self.age is None or self.is_fresh:
            return
        if self.lasting:
            self.memory = self.memory or Memory(self.costs.memory_length)
            self.memory.remember(reached.theta - point.theta, reached.gradient - point.gradient)
        elif self.age > 1 or step.gain > _LAST_GAIN * point.value:
            self.age = None

    def is_stale(self, gain: float, last_gain: float, target: float) -> bool:
        costs = self.costs
        fresh_rate = max(0.003, costs.terms / self.rows if self.is_sampled else 0)
        saved = self._steps_saved(gain, last_gain, target, fresh_rate)
        return saved > 1 + (self.seconds + costs.draw(self.rows)) / costs.one_pass

    def is_spent(self, point: Point, gain: float) -> bool:
        if self.is_exact:
            return False
        if self.has_failed or (self.pilot and self.builds and self.objective.dataset.resident):
            return True
        # Where the point has hardly moved, the fault lies with the source.
        return self.builds >= _MOST_BUILDS or (self.built_near_optimum and gain < _NEAR * point.value)


class Inverse(Cholesky):
    """For a few gathered rows, where calls take longer than arithmetic: one call inverts the Hessian."""

    @property
    def factor(self) -> None:
        return None

    def _build(self, point: Point, gain: float) -> bool:
        matrix = self._hessian_at(point).matrix()
        try:
            self.inverse = np.linalg.inv(matrix)
        except np.linalg.LinAlgError:
            return False
        return bool(np.vdot(matrix, matrix) * np.vdot(self.inverse, self.inverse) < _LARGEST_CONDITION**2)

    def solve(self, gradient: Array) -> Array:
        if not self.objective.is_all_free:
            return super().solve(gradient)
        return self._solve_unknowns(gradient)

    def _solve_unknowns(self, right: Array) -> Array:
        solved: Array = self.inverse.dot(right)
        return solved


class NudgedCholesky(Cholesky):
    """For a nearly singular Hessian whose QR would be slow. L-BFGS makes up for a nudge to its diagonal."""

    is_coarse = True
    last_builds = 0
    slow_seconds = 0.0
    """Spent on builds near the optimum, where one without a nudge would need only a few."""

    @property
    def is_exact(self) -> bool:
        return False

    def _factored(self) -> Triangle | None:
        matrix, size = self.hessian.matrix(), self.objective.family.basis.shape[1]
        diagonal = matrix.diagonal().copy()
        for share in (_NUDGE, 30 * _NUDGE, 1000 * _NUDGE):  # sums over many rows round by more than the first
            self.nudges = share * diagonal
            self.nudges[: size * self.objective.free[0]] = 0  # no penalty bounds what it hides there
            np.fill_diagonal(matrix, diagonal + self.nudges)
            if (triangle := Triangle.by_cholesky(matrix, 0.0)) and self._rows_confirm(triangle, self.nudges):
                return triangle
        return None

    def judge(self, point: Point, step: Step, allowed: float) -> GainShows:
        """The nudge leaves a residual. No direction is flatter than the penalty, or than QR could tell."""
        objective = self.objective
        gradient = objective.unknowns(objective.design.centred(point.gradient))
        residual = self.nudges * self._solve_unknowns(gradient)
        l2 = objective.penalty.l2[objective.free, 0].repeat(objective.family.basis.shape[1])
        hidden = residual @ (residual / np.maximum(l2, self.nudges / _MOST_HIDDEN + 1e-300))
        return super().judge(point, step, allowed) if hidden <= allowed else GainShows.STEP_ON

    def is_spent(self, point: Point, gain: float) -> bool:
        if self.builds and self.objective.family.quadratic:  # another build would be the same
            return True
        self.last_builds += gain < 1e-12 * point.value
        self.slow_seconds += self.seconds * (gain < _LAST_GAIN * point.value)
        qr_seconds = self.costs.contrasts * self.costs.rows * self.costs.terms**2 * _QR_PRODUCT_SECONDS
        return self.last_builds > _MOST_BUILDS or self.slow_seconds > qr_seconds


class ByLevels(NudgedCholesky):
    """For several classes and a category of many levels, where a factor of everything would be slow."""

    def _build(self, point: Point, gain: float) -> bool:
        try:
            self.eliminated = Eliminated(self._hessian_at(point), _NUDGE)
        except np.linalg.LinAlgError:
            return False
        self.memory, self.nudges = None, self.eliminated.nudges.ravel()
        return True

    def _solve_unknowns(self, right: Array) -> Array:
        return self.eliminated.solve(right)

    @property
    def seconds(self) -> float:
        size = self.objective.family.basis.shape[1]
        costs, levels = self.costs, int(largest_category(self.objective).sum()) * size
        return costs.contrasts * costs.gram(self.rows) + costs.cholesky(costs.unknowns - levels, levels)


class QR(Cholesky):
    """It works on the rows themselves, and so keeps twice the digits. It never fails."""

    is_coarse = True

    def _factored(self) -> Triangle:
        return Triangle.from_qr(self.hessian.triangle())
