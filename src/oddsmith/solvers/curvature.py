"""Where curvature comes from: the cheapest source first, and a better one whenever it fails.

| what is tried first             | what replaces it           | when                                 |
| ------------------------------- | -------------------------- | ------------------------------------ |
| the pilot's rows                | a sample of all rows       | progress is slow                     |
| a sample                        | a larger one, then all     | progress is slow, or it is singular  |
| single precision                | double, then QR            | a pivot is small                     |
| a preconditioner (large, sparse)| the next line              | progress is slow                     |
| conjugate gradients (if large)  | a factor (if it would fit) | they have cost as much as the factor |
"""

from math import inf, log

from oddsmith.objective import Hessian, Objective, Point
from oddsmith.solvers.conjugate_gradient import ConjugateGradient
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.preconditioner import Preconditioner, Preconditioning
from oddsmith.solvers.solution import Settings

Metric = Factor | ConjugateGradient | Preconditioner

LARGEST_FACTOR = 8000
"""The most unknowns whose Hessian is ever formed: it then takes half a gigabyte."""
_CHEAP_SECONDS = 1.5e-3
_TINY_SECONDS = 6e-5
_PRODUCTS_PER_STEP = 12
_PILOT_ROWS_PER_TERM = 150
_SAMPLE_ROWS_PER_TERM = 12
_SINGLE_ENTRIES = 30_000_000
# L-BFGS renews its preconditioner at these steps, and gives way at the last.
_RENEWALS = (2, 6, 14, 30, 70)


class Curvature:
    def __init__(self, objective: Objective, settings: Settings, searches: int = 1) -> None:
        """`searches` is how many like this one share each pass, and the memory."""
        self.objective = objective
        self.costs = costs = Costs(objective)
        self.is_cheap = costs.factor(costs.rows) < _CHEAP_SECONDS
        """Whether steps cost so little that a few more digits are worth having."""
        is_tiny = self.is_cheap and costs.arithmetic < _TINY_SECONDS
        self.always_rebuild = settings.method == "newton" or is_tiny
        # A quadratic's whole Hessian gives the answer in one step.
        is_whole = self.always_rebuild or (
            objective.family.quadratic and costs.factor(costs.rows) < 8 * costs.one_pass
        )
        self.rows = costs.rows if is_whole else self._sample_size(searches)
        self.direct = costs.unknowns <= LARGEST_FACTOR and (
            is_whole or costs.factor(self.rows) < 2.5 * _PRODUCTS_PER_STEP * costs.product(self.rows)
        )
        if not self.direct and objective.family.width > 1 and self.rows < costs.rows:
            self.rows = max(self.rows, min(costs.rows // 4, 40 * costs.unknowns))
        may_round = not is_whole or (
            searches == 1 and not self.is_cheap and not self.always_rebuild and self._is_all_penalised()
        )
        self.single = may_round and (costs.is_dense or objective.family.width > 1)
        self.from_pilot = self.rows < costs.rows and self._pilot_suffices()
        self.by_qr = False
        self.is_lbfgs_asked = settings.method == "lbfgs"
        self.diagonal_only = self.is_lbfgs_asked or (not is_whole and self._lbfgs_suits())
        self.last: Metric | None = None
        self.preconditioning = Preconditioning(costs)
        self.builds = 0
        self.built_near_optimum = False
        self.spent_on_products = 0.0
        self.first_gap = inf
        self.steps_to_go = 0.0

    def _is_all_penalised(self) -> bool:
        return bool(self.objective.penalty.l2[1:].all())

    def _sample_size(self, searches: int) -> int:
        """As many rows as cost about one pass, or all of them where that is most."""
        costs, dataset = self.costs, self.objective.dataset
        if self.objective.design.pilot_rows is None or not costs.is_dense:
            return costs.rows
        affordable = 0.7 * costs.one_pass / (costs.row_gram + 2 * costs.row_product)
        fewest = _SAMPLE_ROWS_PER_TERM * costs.terms
        size = max(min(affordable, 2000 * costs.terms, costs.rows / 4 / searches), fewest)
        if not dataset.resident:
            size = min(size, _SINGLE_ENTRIES / 4 / (dataset.entries_per_row + 4))
            if size < 60 * costs.terms and costs.factor(costs.rows) < 8 * costs.fetch:
                return costs.rows  # so small a sample would cost more readings than it saves
        return int(size) if fewest <= size < costs.rows / 2 else costs.rows

    def _pilot_suffices(self) -> bool:
        design = self.objective.design
        if design.pilot_rows is None or len(design.thin_terms):
            return False
        wanted = _PILOT_ROWS_PER_TERM if design.dataset.resident else _SAMPLE_ROWS_PER_TERM
        return design.pilot_rows.n_rows >= wanted * self.costs.unknowns

    def _lbfgs_suits(self) -> bool:
        """It needs fewer passes than Newton's method where columns hardly overlap, and a penalty to stop."""
        objective, costs = self.objective, self.costs
        if costs.is_dense or objective.family.width > 1 or not objective.dataset.resident:
            return False
        has_dear_levels = bool(objective.design.partitions) and costs.factor(self.rows) > 6 * costs.one_pass
        return (has_dear_levels or not self.direct) and self._is_all_penalised()

    @property
    def is_exact(self) -> bool:
        return self.rows >= self.costs.rows and not (self.single or self.diagonal_only)

    @property
    def is_dear(self) -> bool:
        """Whether a step costs enough to be worth a second pass to choose its length."""
        is_costly = not self.direct or self.costs.factor(self.rows) > 2 * self.costs.one_pass
        return is_costly and not self.diagonal_only

    def make_exact(self) -> None:
        self.rows, self.single, self.from_pilot, self.diagonal_only = self.costs.rows, False, False, False
        self.direct = self.costs.unknowns <= LARGEST_FACTOR

    def improve(self) -> bool:
        """Move to a better source; False if there is none."""
        self.builds, self.built_near_optimum = 0, False
        if self.diagonal_only:
            self.diagonal_only = False
        elif self.from_pilot:
            self.from_pilot = False
        elif self.rows < self.costs.rows:
            grows = self.objective.dataset.resident and 3 * self.rows < 0.4 * self.costs.rows
            self.rows = 3 * self.rows if grows else self.costs.rows
        elif self.single:
            self.single = False
        elif not self.direct and self.costs.unknowns <= LARGEST_FACTOR:
            self.direct = True
        elif self.direct and not self.by_qr:
            self.by_qr = True
        else:
            return False
        return True

    def is_outworn(self, gap: float, last_gap: float, target: float, age: int) -> bool:
        """Whether, at the present rate, a new Hessian would save more passes than it costs."""
        costs, to_go = self.costs, log(target / gap)
        if self.diagonal_only:
            if age == 1:
                self.first_gap = min(last_gap, 10 * gap)
            rate = (gap / self.first_gap) ** (1 / max(age, 1))
            self.steps_to_go = to_go / log(min(rate, 0.9) or 1e-9)
            return age in _RENEWALS
        if (self.objective.family.quadratic and self.is_exact) or last_gap == inf:
            return False
        if gap >= last_gap:
            return age > 1 or gap > 4 * last_gap
        fresh_rate = max(0.003, costs.terms / self.rows if self.rows < costs.rows else 0)
        # Far from the optimum, even a fresh Hessian gains only so much a step.
        saved = min(to_go / log(gap / last_gap) - to_go / log(fresh_rate), 3.0 * age + 2)
        return saved > 1 + (costs.factor(self.rows) + costs.draw(self.rows)) / costs.one_pass

    def rebuild(self, point: Point, gap: float) -> Metric:
        """Curvature at `point`, which is thought to be `gap` above the optimum."""
        near = gap < 1e-4 * point.value
        if isinstance(self.last, ConjugateGradient):
            self.spent_on_products += self.last.products * self.costs.product(self.rows)
        is_spent = self.spent_on_products > self.costs.factor(self.rows)
        if not self.direct and is_spent and self.costs.unknowns <= LARGEST_FACTOR:
            self.direct, self.builds = True, 0
        elif self._source_has_failed(near):
            self.improve()
        self.builds += 1
        self.built_near_optimum = near
        self.last = None  # frees the old sample before the new one is drawn
        self.last = self._build(point, gap)
        return self.last

    def _source_has_failed(self, near: bool) -> bool:
        if self.diagonal_only:
            is_slow = self.steps_to_go * self.costs.one_pass > 3 * self.costs.factor(self.rows)
            may_give_way = self.direct and self.builds > 1 and not self.is_lbfgs_asked
            return self.builds >= len(_RENEWALS) or (is_slow and may_give_way)
        if self.from_pilot and self.builds and self.objective.dataset.resident:
            return True
        if self.is_exact:
            return False
        if self.direct:  # where the point has hardly moved, the fault lies with the source
            return self.builds >= 8 or (near and self.built_near_optimum)
        return self.builds >= (12 if near else 25)

    def _hessian(self, point: Point) -> Hessian:
        if self.rows < self.costs.rows:
            return Hessian.sampled(self.objective, point, self.rows, self.single, self.from_pilot)
        if not self.direct and self.costs.rows * self.objective.dataset.dense_terms > _SINGLE_ENTRIES:
            self.single = False  # a copy of so many rows would take too much memory
        return Hessian.exact(self.objective, point, self.single)

    def _build(self, point: Point, gap: float) -> Metric:
        if self.diagonal_only:
            seconds = 0.3 * min(self.steps_to_go, 40 * (self.builds - 2)) * self.costs.one_pass
            return self.preconditioning.renewed(Hessian.exact(self.objective, point), seconds)
        if not self.direct:
            return self._conjugate_gradient(self._hessian(point).kept(), point, gap)
        while not self.by_qr:
            factor = Factor.by_cholesky(self._hessian(point))
            if factor is not None:
                return factor
            if self.single:
                self.single = False
            else:
                self.improve()
        return Factor.by_qr(Hessian.exact(self.objective, point))

    def _conjugate_gradient(self, hessian: Hessian, point: Point, gap: float) -> ConjugateGradient:
        costs, preconditioning = self.costs, self.preconditioning
        # Near the optimum the curvature has all but settled.
        preconditioner = preconditioning.carried_to(hessian) if gap < 1e-3 * point.value else None
        if preconditioner is None:
            seconds = self.spent_on_products / 2
            if self.objective.family.width > 1 and preconditioning.forget_if_far(point.value):
                seconds = 5 * _PRODUCTS_PER_STEP * costs.product(self.rows)
            preconditioner = preconditioning.renewed(hessian, seconds)
        # Solving finer than the Hessian is right would be wasted.
        error = 1e-3 if hessian.complete else 0.3 * costs.unknowns / self.rows
        return ConjugateGradient(hessian, preconditioner, min(0.1, max((gap / point.value) ** 0.5, error)))
