"""The quadratic model behind each step: the cheapest first, and a better one whenever it fails.

| what is tried first              | what replaces it          | when                          |
| -------------------------------- | ------------------------- | ----------------------------- |
| the last matrix, updated by BFGS | a new one                 | that would save passes        |
| a sample of the rows             | a larger one, then all    | a new matrix did not help     |
| coordinate descent (if large)    | active sets               | its sweeps stop gaining       |
| a Gram matrix                    | its root, by QR           | exact steps still gain little |
"""

from collections.abc import Sequence
from copy import copy
from math import log
from typing import TYPE_CHECKING

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Hessian, Objective, Point, evaluate_together
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.l1.gram import Gram, Root
from oddsmith.solvers.l1.levelling import level_classes
from oddsmith.solvers.l1.subproblem import ENTERING, Subproblem, by_active_set, by_coordinates
from oddsmith.solvers.l1.working_set import WorkingSet, likely_coordinates, pressure_at

if TYPE_CHECKING:
    from oddsmith.solvers.l1.columns import Columns

_LARGEST_GRAM = 4000
_WHOLE_GRAM = 130
_LARGEST_ACTIVE_SET = 130
# On dense rows, Numba takes longer to load than active sets of this size take to solve.
_LARGEST_UNCOMPILED = 500
_CHEAP_SECONDS = 1e-3
_FLOP = 1.2e-11
_SPARSE_ENTRY = 1e-9
_DENSE_ENTRY = 2e-10
_SWEEPS_PER_MATRIX = 60
_SCORE = 2e-9
_MOST_SHARERS = 16
_MOST_SWEEPS = 300
_SAMPLE_ROWS_PER_TERM = 30
_COPIED_ENTRIES = 30_000_000


class Curvature:
    """It holds no penalty, so one serves a whole path."""

    def __init__(self, objective: Objective, lasting: bool = False) -> None:
        """A `lasting` one will be used at many λ, which repays a matrix from all rows."""
        self.costs = Costs(objective)
        self.is_cheap = self.costs.gram(self.costs.rows) < _CHEAP_SECONDS
        self.is_quadratic = objective.loss.quadratic
        self.is_dense = objective.dataset.dense_terms == objective.dataset.n_terms
        self.sample_scale = 8.0 if lasting or self.is_quadratic else 1.0
        self.by_active_set = self.by_qr = False
        self.matrix: Gram | Root | Columns | None = None
        self.chosen = np.zeros((self.costs.terms, objective.loss.width), bool)
        self.working = WorkingSet.of(self.chosen)
        self.all_rows = True
        self.age = 0
        """Steps taken since the matrix was built."""
        self.seconds = 0.0
        """What building it cost."""
        self.solved_exactly = False
        """Whether the last step was the exact minimum of its model."""

    @property
    def sharers(self) -> int:
        """How many λ gain by sharing each pass, which pays while reading X takes longer than the loss."""
        if self.costs.one_pass < _CHEAP_SECONDS or self.chosen.size > _LARGEST_ACTIVE_SET * 8:
            return 1
        reading = (self.costs.one_pass / self.costs.rows) / _SCORE
        return int(min(reading, _MOST_SHARERS) // self.chosen.shape[1])

    @property
    def is_exact(self) -> bool:
        return self.all_rows and (not self.age or self.is_quadratic)

    def covers(self, pressure: Array, theta: Array) -> bool:
        """Whether every coordinate that should move may do so."""
        return bool(self.chosen.all() or not (((pressure > ENTERING) | (theta != 0)) & ~self.chosen).any())

    def improve(self) -> bool:
        """Move to a better source; False if there is none."""
        size = len(self.working.places)
        if not self.all_rows:
            self.sample_scale *= 4
        elif not self.solved_exactly and not self.by_active_set and size <= _LARGEST_GRAM:
            self.by_active_set = True
        elif self.solved_exactly and not self.by_qr and self._qr_fits():
            self.by_qr = True
        else:
            return False
        self.matrix = None
        return True

    def _qr_fits(self) -> bool:
        return (len(self.working.terms) + 1) * self.chosen.shape[1] <= _LARGEST_GRAM

    def is_outworn(self, rate: float, to_go: float) -> bool:
        """Whether a new matrix would repay itself, if each step leaves `rate` of the gap."""
        if self.is_exact:
            return False
        if rate >= 1:
            return self.age > 1 or rate > 4
        fresh_rate = 1e-4 if self.all_rows else 0.03
        saved = min(log(to_go) / log(rate) - log(to_go) / log(fresh_rate), 3.0 * self.age + 2)
        return saved > 0.5 + self.seconds / self.costs.one_pass

    def rebuild(self, objective: Objective, point: Point, pressure: Array) -> None:
        self.matrix = None  # frees the old one first
        if self.chosen.size <= _WHOLE_GRAM:
            self.chosen = np.broadcast_to(objective.free[:, None], self.chosen.shape)
        else:
            self.chosen = likely_coordinates(point.theta, pressure)
        self.working = working = WorkingSet.of(self.chosen)
        size, rows = len(working.places), self.costs.rows
        entries, gram_row, sweep_row = self._row_costs(objective)
        gram_seconds = rows * gram_row + _SWEEPS_PER_MATRIX * size * size * _DENSE_ENTRY
        column_seconds = _SWEEPS_PER_MATRIX * rows * sweep_row
        as_gram = size <= self._largest_active_set() or (
            size <= _LARGEST_GRAM
            and (self.by_active_set or gram_seconds < column_seconds or not objective.dataset.resident)
        )
        self.by_qr = self.by_qr and self._qr_fits()
        used = self._rows_to_use(objective, gram_row if as_gram else 0.0, entries)
        self.all_rows, self.age, self.seconds = used == rows, 0, used * gram_row * as_gram
        if self.all_rows:
            hessian = Hessian.exact(objective, point)
        else:
            hessian = Hessian.sampled(objective, point, used, single=False, pilot=False)
        if self.by_qr:
            self.matrix = Root(hessian, working)
        elif as_gram:
            self.matrix = Gram.of(hessian, working)
        else:
            from oddsmith.solvers.l1.columns import Columns

            self.matrix = Columns(hessian, working)

    def _row_costs(self, objective: Objective) -> tuple[float, float, float]:
        """A row's entries in the working terms, and its seconds in a Gram matrix and in a sweep."""
        dataset, terms, size = objective.dataset, self.working.terms, len(self.working.places)
        dense = int(np.searchsorted(terms, dataset.dense_terms)) + 1
        # The terms that matter are mostly common ones, which hold much of a sparse row.
        sparse = min(len(terms) + 1 - dense, 0.5 * (dataset.entries_per_row - dataset.dense_terms))
        sweep = (
            (dense + sparse) * (_DENSE_ENTRY if self.is_dense else _SPARSE_ENTRY) * size / (len(terms) + 1)
        )
        if objective.loss.width > 1:
            return dense + sparse, size * size * _FLOP + size * 2e-9, 2 * sweep
        gram = (
            dense * dense * _FLOP + dense * (sparse + 3) * _DENSE_ENTRY + sparse * sparse * _SPARSE_ENTRY / 2
        )
        return dense + sparse, gram, sweep

    def _rows_to_use(self, objective: Objective, gram_row: float, entries: float) -> int:
        """A sample where it saves a Gram matrix time, or columns memory."""
        rows, dataset = self.costs.rows, objective.dataset
        if self.by_qr:
            return rows
        if not gram_row:
            size = self.sample_scale * _COPIED_ENTRIES / (entries + objective.loss.width)
            return rows if size >= rows or (dataset.resident and not self.is_dense) else int(size)
        if objective.design.pilot_rows is None or not self.costs.is_dense:
            return rows
        least = _SAMPLE_ROWS_PER_TERM * len(self.working.terms)
        size = self.sample_scale * max(
            least, 0.7 * self.costs.one_pass / (gram_row + 3 * self.costs.row_product)
        )
        is_small = size < rows / 4 and size * dataset.entries_per_row < _COPIED_ENTRIES / 4
        return int(size) if is_small else rows

    def _largest_active_set(self) -> int:
        is_small = self.is_dense and self.costs.one_pass < _CHEAP_SECONDS / 4
        return _LARGEST_UNCOMPILED if is_small else _LARGEST_ACTIVE_SET

    def step(self, objective: Objective, point: Point, accuracy: float) -> tuple[Array, float]:
        """The theta that minimises the model, and how much lower the model is there."""
        matrix, working, penalty = self.matrix, self.working, objective.penalty
        assert matrix is not None
        centre = objective.design.centre
        gradient = self._centred(point.gradient, centre)
        diagonal, l2 = matrix.diagonal(), penalty.l2[working.rows, 0]
        # A sample may hold no trace of a term, whose step must still be finite.
        floor = 1e-6 * np.square(gradient) / point.value + 1e-300 if point.value else 1e-300
        ridge = l2 + np.where(diagonal > 0, matrix.damping * diagonal, floor)
        problem = Subproblem(
            point.theta.take(working.places), gradient, ridge, penalty.l1[working.rows, 0], diagonal
        )
        target, gain = self._minimum(problem, accuracy)
        # What is left of a coordinate that only rounding holds off zero.
        target = np.where(
            (problem.l1 > 0) & (target * target * (diagonal + l2) < 1e-28 * point.value), 0.0, target
        )
        theta = np.zeros(point.theta.shape)
        theta.put(working.places, target)
        if centre.any():
            theta[0] -= centre @ (theta[1:] - point.theta[1:])
        if theta.shape[1] > 1:
            gain += level_classes(theta, penalty)
        return theta, max(gain, 0.0)

    def _centred(self, gradient: Array, centre: Array) -> Array:
        if centre.any():
            gradient = gradient - np.append(0.0, centre)[:, None] * gradient[0]
        return gradient.take(self.working.places)

    def _minimum(self, problem: Subproblem, accuracy: float) -> tuple[Array, float]:
        matrix = self.matrix
        assert matrix is not None
        self.solved_exactly = True
        if isinstance(matrix, Root) or (
            isinstance(matrix, Gram)
            and (self.by_active_set or len(problem.start) <= self._largest_active_set())
        ):
            return by_active_set(matrix, problem)
        self.solved_exactly = False
        target, gain, _ = by_coordinates(matrix, problem, accuracy, _MOST_SWEEPS)
        return target, gain

    def advance(self, objective: Objective, point: Point, reached: Point, is_rounding: bool) -> None:
        """Learn from a step, or drop the matrix where a new one costs next to nothing."""
        self.age += 1
        if self.is_exact:
            return
        if not isinstance(self.matrix, Gram) or self.seconds < _CHEAP_SECONDS / 10:
            self.matrix = None
        elif not is_rounding:
            centre, step = objective.design.centre, reached.theta - point.theta
            change = reached.gradient - point.gradient - objective.penalty.l2 * step
            step[0] += centre @ step[1:]
            self.matrix.learn(step.take(self.working.places), self._centred(change, centre))


def shared_curvatures(
    objectives: Sequence[Objective], thetas: Sequence[Array], curvatures: Sequence[Curvature], count: int
) -> list[Curvature]:
    """`count` copies of the curvatures, each brought up to date at its theta."""
    if not all(
        curvature.is_exact and curvature.matrix and curvature.chosen.all() for curvature in curvatures
    ):
        for curvature, objective, point in zip(
            curvatures, objectives, evaluate_together(objectives, thetas), strict=True
        ):
            curvature.rebuild(objective, point, pressure_at(objective, point.gradient))
    copies = [copy(curvature) for _ in range(count) for curvature in curvatures]
    for own in copies:
        # A new matrix would serve one λ alone, so it has to save that many more passes.
        own.matrix, own.age, own.seconds = copy(own.matrix), 1, own.seconds * count
    return copies
