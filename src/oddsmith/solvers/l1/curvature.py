"""The quadratic model behind each step: the cheapest first, and a better one whenever it fails.

| what is tried first              | what replaces it       | when                          |
| -------------------------------- | ---------------------- | ----------------------------- |
| the last matrix, updated by BFGS | a new one              | that would save passes        |
| a sample of the rows             | a larger one, then all | a new matrix did not help     |
| coordinate descent (if large)    | active sets            | its sweeps have cost as much  |
| a Gram matrix                    | its root, by QR        | exact steps still gain little |
"""

from collections.abc import Sequence
from copy import copy
from math import inf, log
from typing import TYPE_CHECKING

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Hessian, NotFinite, Objective, Point, evaluate_together
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.l1.caution import Caution
from oddsmith.solvers.l1.gram import Gram, Root
from oddsmith.solvers.l1.levelling import level
from oddsmith.solvers.l1.plan import LARGEST_GRAM, MOST_STREAMED_GENEROSITY, plan
from oddsmith.solvers.l1.subproblem import ENTERING, Minimum, Subproblem, by_active_set, by_coordinates
from oddsmith.solvers.l1.working_set import WorkingSet, likely_coordinates, pressure_at

if TYPE_CHECKING:
    from oddsmith.solvers.l1.columns import Columns

_LARGEST_ACTIVE_SET = 130
# On few dense rows, Numba takes longer to load than active sets of this size take to solve.
_LARGEST_UNCOMPILED = 300
_CHEAP_SECONDS = 1e-3
_SCORE_SECONDS = 2e-9
_MOST_SHARERS = 16
_FEWEST_ROUNDS = 25
_MOST_ROUNDS = 300
_SOLVE_PER_SWEPT_ENTRY = 60


class Curvature:
    """It holds no penalty, so one serves a whole path."""

    def __init__(self, objective: Objective, lasting: bool = False) -> None:
        """A `lasting` one will be used at many λ, which repays a larger sample."""
        self.costs = costs = Costs(objective)
        self.is_cheap = costs.factor(costs.rows) < _CHEAP_SECONDS
        self.is_quadratic = objective.family.quadratic
        self.lasting = lasting
        self.generosity = 8.0 if lasting or self.is_quadratic else 1.0
        self.most_generosity = inf
        is_small = objective.dataset.dense_terms + 1 == costs.terms and costs.one_pass < _CHEAP_SECONDS / 4
        self.largest_active_set = _LARGEST_UNCOMPILED if is_small else _LARGEST_ACTIVE_SET
        self.by_active_set = self.by_qr = self.is_whole = False
        self.matrix: Gram | Root | Columns | None = None
        self.chosen = np.zeros((costs.terms, objective.family.width), bool)
        self.all_rows = True
        self.caution = Caution()
        self.age = 0
        """Steps taken since the matrix was built."""
        self.seconds = 0.0
        """What building it cost."""
        self.solved_exactly = False
        """Whether the last step was the exact minimum of its model."""

    @property
    def sharers(self) -> int:
        """How many λ gain by sharing each pass, which pays while reading X takes longer than the loss."""
        if self.costs.one_pass < _CHEAP_SECONDS or self.chosen.size > LARGEST_GRAM / 4:
            return 1
        reading = self.costs.one_pass / self.costs.rows / _SCORE_SECONDS
        return int(min(reading, _MOST_SHARERS) // self.chosen.shape[1])

    @property
    def is_exact(self) -> bool:
        return self.all_rows and not self.caution and (not self.age or self.is_quadratic)

    def covers(self, objective: Objective, point: Point) -> bool:
        """Whether every coordinate that should move may do so."""
        if self.is_whole:
            return True
        should_move = (np.abs(point.gradient) > ENTERING * objective.penalty.l1) | (point.theta != 0)
        return not (should_move & ~self.chosen & objective.free[:, None]).any()

    def improve(self) -> bool:
        """Move to a better source; False if there is none."""
        if self._sample_can_grow():
            self.generosity *= 4
        elif not (self.solved_exactly or self.by_active_set) and len(self.working.places) <= LARGEST_GRAM:
            self.by_active_set = True
        elif self.solved_exactly and not self.by_qr and self._qr_fits():
            self.by_qr = True
        else:
            return False
        self.matrix = None
        return True

    def rein_in(self, length: float, mean_loss: float) -> None:
        """The model's step was far too long: only `length` of it was any good."""
        if self._sample_can_grow():
            self.generosity *= 4
        elif not (self.is_quadratic or self.age):
            self.caution = self.caution.raised(length, mean_loss)
        self.matrix = None

    def _sample_can_grow(self) -> bool:
        return not self.all_rows and self.generosity < self.most_generosity

    def _qr_fits(self) -> bool:
        return (len(self.working.terms) + 1) * self.chosen.shape[1] <= LARGEST_GRAM

    def is_outworn(self, rate: float, to_go: float) -> bool:
        """Whether a new matrix would repay itself, if each step leaves `rate` of the gap."""
        if self.is_exact or not rate > 0:
            return False
        if rate >= 1:
            return self.age > 1 or rate > 4
        fresh_rate = 1e-4 if self.all_rows else 0.03
        saved = min(log(to_go) / log(rate) - log(to_go) / log(fresh_rate), 3.0 * self.age + 2)
        step_seconds = self.costs.one_pass + 2 * self.costs.product(0) + len(self.working.places) ** 2 * 4e-9
        return saved > 0.5 + self.seconds / step_seconds

    def rebuild(self, objective: Objective, point: Point) -> None:
        self.matrix = None  # frees the old one first
        if not self.is_whole:
            self._choose_coordinates(objective, point)
        needs_gram = self.by_active_set or len(self.working.places) <= self.largest_active_set
        self.by_qr = self.by_qr and self._qr_fits()
        as_gram, rows, self.seconds = plan(objective, self.costs, self.working, needs_gram, self.generosity)
        self.all_rows, self.age = rows == self.costs.rows or self.by_qr, 0
        self.most_generosity = inf if as_gram or objective.dataset.resident else MOST_STREAMED_GENEROSITY
        point = self.caution.tempered(objective, point)
        if self.all_rows:
            hessian = Hessian.exact(objective, point)
        else:
            hessian = Hessian.sampled(objective, point, rows, single=False, pilot=False)
        hessian = self.caution.floored(hessian)
        if self.by_qr:
            self.matrix = Root(hessian, self.working)
        elif as_gram:
            self.matrix = Gram.of(hessian, self.working)
        else:
            from oddsmith.solvers.l1.columns import Columns

            self.matrix = Columns(hessian, self.working)

    def _choose_coordinates(self, objective: Objective, point: Point) -> None:
        size = self.chosen.size
        self.is_whole = size <= _LARGEST_ACTIVE_SET
        if not self.is_whole:
            pressure = pressure_at(objective, point.gradient)
            self.chosen = likely_coordinates(point.theta, pressure, self.costs.rows)
            self.is_whole = size <= min(LARGEST_GRAM / 2, 1.3 * np.count_nonzero(self.chosen))
        if self.is_whole:
            self.chosen = objective.free[:, None].repeat(objective.family.width, axis=1)
        self.working = WorkingSet.of(self.chosen)

    def step(self, objective: Objective, point: Point, accuracy: float) -> Minimum:
        """The theta that minimises the model, and how much lower the model is there."""
        assert self.matrix is not None
        places, rows, design = self.working.places, self.working.rows, objective.design
        gradient, diagonal = self._centred(objective, _balanced(objective, point)), self.matrix.diagonal()
        l1, l2 = objective.penalty.l1.take(rows), objective.penalty.l2.take(rows)
        ridge = l2 + self.matrix.damping * diagonal
        if not ridge.min(initial=1.0) > 0:
            # A sample may hold no trace of a term, whose step must still be finite.
            ridge = np.where(ridge > 0, ridge, 1e-6 * gradient * gradient / (point.value + 1e-300) + 1e-300)
        bounds = objective.penalty.bounds
        lower, upper = (limit.take(rows) for limit in bounds) if bounds else (l1 - inf, l1 + inf)
        problem = Subproblem(point.theta.take(places), gradient, ridge, l1, diagonal, lower, upper)
        found = self._minimum(problem, accuracy)
        target, gain, theta = found.point, found.gain, point.theta.copy()
        # Only rounding holds so small a coordinate off zero.
        is_rounding = target * target * (diagonal + l2) < 1e-28 * point.value
        theta.put(places, np.where(is_rounding & (l1 > 0), 0.0, target).clip(lower, upper))
        if design.is_off_centre:
            theta[0] -= design.centre @ (theta[1:] - point.theta[1:])
        if (objective.family.width > 1 or design.partitions) and not (bounds or objective.penalty.blocks):
            gain += level(theta, objective)
        return Minimum(theta, max(gain, 0.0), found.doubt)

    def _centred(self, objective: Objective, gradient: Array) -> Array:
        if objective.design.is_off_centre:
            gradient = gradient - np.append(0.0, objective.design.centre)[:, None] * gradient[0]
        return gradient.take(self.working.places)

    def _minimum(self, problem: Subproblem, accuracy: float) -> Minimum:
        matrix, size = self.matrix, len(problem.start)
        assert matrix is not None
        self.solved_exactly = False
        # Either kind gets about as many rounds of sweeps as would cost an outright solve.
        if not isinstance(matrix, Gram | Root):
            rounds = size**3 // (_SOLVE_PER_SWEPT_ENTRY * matrix.entries)
            found, is_settled = by_coordinates(
                matrix, problem, accuracy, _FEWEST_ROUNDS + min(rounds, _MOST_ROUNDS)
            )
            if not is_settled and size <= LARGEST_GRAM / 2:
                self.by_active_set, self.matrix = True, None
            return found
        if isinstance(matrix, Gram) and size > self.largest_active_set:
            from oddsmith.solvers.l1.factored import FactoredGram

            found, is_settled = by_coordinates(
                matrix, problem, accuracy, 2 if self.by_active_set else 6 + size // 60
            )
            if is_settled and not self.by_active_set:
                return found
            exact = by_active_set(FactoredGram(matrix.matrix), problem, found.point)
            self.by_active_set |= exact.gain > 3 * found.gain  # so sweeps that seem settled cannot be trusted
            self.solved_exactly = True
            return exact
        self.solved_exactly = True
        return by_active_set(matrix, problem, problem.start)

    def advance(self, objective: Objective, point: Point, reached: Point, is_rounding: bool) -> None:
        """Learn from a step, or drop the matrix where a new one costs next to nothing."""
        self.age += 1
        if self.is_exact:
            return
        if self.caution or not isinstance(self.matrix, Gram) or self.seconds < _CHEAP_SECONDS / 10:
            self.matrix = None
        elif not is_rounding:
            step = reached.theta - point.theta
            change = reached.gradient - point.gradient - objective.penalty.l2 * step
            step[0] += objective.design.centre @ step[1:]
            self.matrix.learn(step.take(self.working.places), self._centred(objective, change))


def _balanced(objective: Objective, point: Point) -> Array:
    """The gradient, less the rounding in its sum over classes, along which there is no curvature."""
    if objective.family.width == 1:
        return point.gradient
    rounding = (point.gradient - objective.penalty.times(point.theta)).mean(axis=1, keepdims=True)
    return np.asarray(point.gradient - rounding)


def shared_curvatures(
    objectives: Sequence[Objective], thetas: Sequence[Array], curvatures: Sequence[Curvature], count: int
) -> list[Curvature]:
    """`count` copies of the curvatures, each brought up to date at its theta."""
    if not all(curvature.is_exact and curvature.matrix and curvature.is_whole for curvature in curvatures):
        points = evaluate_together(objectives, thetas)
        for curvature, objective, point in zip(curvatures, objectives, points, strict=True):
            if not np.isfinite(point.gradient).all():
                raise NotFinite
            curvature.rebuild(objective, point)
    copies = [copy(curvature) for _ in range(count) for curvature in curvatures]
    for own in copies:
        # A new matrix would serve one λ alone, so it has to save that many more passes.
        own.matrix, own.age, own.seconds = copy(own.matrix), 1, own.seconds * count
    return copies
