"""Where curvature comes from: the cheapest source first, and a better one whenever it fails.

| what is tried first            | what replaces it           | when                                 |
| ------------------------------ | -------------------------- | ------------------------------------ |
| the pilot's rows               | a sample of all rows       | progress is slow                     |
| a sample                       | a larger one, then all     | progress is slow, or it is singular  |
| single precision               | double, then QR            | a pivot is small                     |
| L-BFGS alone (if large, sparse) | conjugate gradients       | it has taken many steps              |
| conjugate gradients (if large) | a factor (if it would fit) | they have cost as much as the factor |
"""

from math import inf, log

from oddsmith.objective import Hessian, Objective, Point
from oddsmith.solvers.conjugate_gradient import ConjugateGradient
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.preconditioner import Correlation, Preconditioner
from oddsmith.solvers.solution import Settings

Metric = Factor | ConjugateGradient | Preconditioner

LARGEST_FACTOR = 8000
"""The most unknowns whose Hessian is ever formed: it then takes half a gigabyte."""
_CHEAP_SECONDS = 1.5e-3
_PRODUCTS_PER_STEP = 12
_PILOT_ROWS_PER_TERM = 150
_SAMPLE_ROWS_PER_TERM = 12
_SINGLE_ENTRIES = 30_000_000
# L-BFGS renews its preconditioner at these steps, and gives way at the last.
_RENEWALS = (2, 6, 14, 30, 70)
# Terms with less curvature than this many times their penalty do no harm by being correlated.
_HEAVY = 8.0


class Curvature:
    def __init__(self, objective: Objective, settings: Settings, searches: int = 1) -> None:
        """`searches` is how many like this one share each pass, and the memory."""
        self.objective = objective
        self.costs = costs = Costs(objective)
        design, method = objective.design, settings.method
        self.is_cheap = costs.factor(costs.rows) < _CHEAP_SECONDS / (5 if settings.rough_gap else 1)
        self.always_rebuild = method == "newton" or self.is_cheap
        self.rows = costs.rows
        # A quadratic's exact Hessian gives the answer in one step.
        exact = self.always_rebuild or (
            objective.loss.quadratic and costs.factor(costs.rows) < 8 * costs.one_pass
        )
        if not exact and design.pilot_rows is not None:
            self.rows = self._sample_size(searches)
        self.direct = costs.unknowns <= LARGEST_FACTOR and (
            exact or costs.factor(self.rows) < 2.5 * _PRODUCTS_PER_STEP * costs.product(self.rows)
        )
        if not self.direct and objective.loss.width > 1 and self.rows < costs.rows:
            self.rows = max(self.rows, min(costs.rows // 4, 40 * costs.unknowns))
        is_lone_ridge = searches == 1 and not self.always_rebuild and objective.penalty.l2[1:].all()
        self.single = (not exact or is_lone_ridge) and (costs.is_dense or objective.loss.width > 1)
        is_dear = not self.direct or (bool(design.partitions) and costs.factor(self.rows) > 6 * costs.one_pass)
        is_sparse = not (costs.is_dense or exact) and objective.loss.width == 1 and objective.dataset.resident
        self.diagonal_only = method == "lbfgs" or (is_dear and is_sparse and objective.penalty.l2[1:].all())
        self.may_give_way = method != "lbfgs"
        self.by_qr = False
        self.from_pilot = self.rows < costs.rows and self._pilot_suffices()
        self.last: Metric | None = None
        self.spent_on_products = 0.0
        self.preconditioner: Preconditioner | None = None
        self.correlation: Correlation | None = None
        self.correlated_at = inf
        self.steps_to_go = 0.0
        self.first_gap = inf
        self.builds = 0
        self.built_near_optimum = False

    def _sample_size(self, searches: int) -> int:
        """As many rows as cost about one pass, or all of them where that is most."""
        costs = self.costs
        affordable = 0.7 * costs.one_pass / (costs.row_gram + 2 * costs.row_product)
        size = max(min(affordable, 2000 * costs.terms, costs.rows / 4 / searches), _SAMPLE_ROWS_PER_TERM * costs.terms)
        if not self.objective.dataset.resident:
            size = min(size, _SINGLE_ENTRIES / 4 / (self.objective.dataset.entries_per_row + 4))
        enough = size >= _SAMPLE_ROWS_PER_TERM * costs.terms
        return int(size) if costs.is_dense and enough and size < costs.rows / 2 else costs.rows

    def _pilot_suffices(self) -> bool:
        design = self.objective.design
        if design.pilot_rows is None or len(design.thin_terms):
            return False
        wanted = _PILOT_ROWS_PER_TERM if design.dataset.resident else _SAMPLE_ROWS_PER_TERM
        return design.pilot_rows.n_rows >= wanted * self.costs.unknowns

    @property
    def is_exact(self) -> bool:
        return self.rows >= self.costs.rows and not (self.single or self.diagonal_only)

    @property
    def is_dear(self) -> bool:
        """Whether a step costs enough to be worth a second pass to choose its length."""
        return not self.direct or self.costs.factor(self.rows) > 2 * self.costs.one_pass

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
        if self.diagonal_only:
            if age == 1:
                self.first_gap = min(last_gap, 10 * gap)
            rate = (gap / self.first_gap) ** (1 / age) if age and gap else 1e-9
            self.steps_to_go = log(target / gap) / log(min(rate, 0.9))
            return age in _RENEWALS
        if self.objective.loss.quadratic and self.is_exact:
            return False
        if last_gap == inf:
            return False
        if gap >= last_gap:
            return age > 1 or gap > 4 * last_gap
        fresh_rate = max(0.003, self.costs.terms / self.rows if self.rows < self.costs.rows else 0)
        to_go = log(target / gap)
        # Far from the optimum, even a fresh Hessian gains only so much a step.
        saved = min(to_go / log(gap / last_gap) - to_go / log(fresh_rate), 3.0 * age + 2)
        return saved > 1 + (self.costs.factor(self.rows) + self.costs.draw(self.rows)) / self.costs.one_pass

    def rebuild(self, point: Point, gap: float) -> Metric:
        """Curvature at `point`, which is thought to be `gap` above the optimum."""
        near = gap < 1e-4 * point.value
        if self.diagonal_only:
            is_slow = self.steps_to_go * self.costs.one_pass > 3 * self.costs.factor(self.rows)
            if self.builds >= len(_RENEWALS) or (self.may_give_way and self.direct and is_slow and self.builds > 1):
                self.improve()
        elif self.from_pilot and self.builds and self.objective.dataset.resident:
            self.improve()
        elif self.direct and not self.is_exact and (self.builds >= 8 or (near and self.built_near_optimum)):
            self.improve()  # the point has hardly moved, so the fault lies with the source
        elif not self.direct:
            self._review_products(near)
        self.builds += 1
        self.built_near_optimum = near
        self.last = None  # frees the old sample before the new one is drawn
        self.last = self._build(point, gap)
        return self.last

    def _review_products(self, near: bool) -> None:
        if isinstance(self.last, ConjugateGradient):
            self.spent_on_products += self.last.products * self.costs.product(self.rows)
        if self.costs.unknowns <= LARGEST_FACTOR and self.spent_on_products > self.costs.factor(self.rows):
            self.direct, self.builds = True, 0
        elif not self.is_exact and self.builds >= (12 if near else 25):
            self.improve()

    def _hessian(self, point: Point) -> Hessian:
        if self.rows < self.costs.rows:
            return Hessian.sampled(self.objective, point, self.rows, self.single, self.from_pilot)
        if not self.direct and self.costs.rows * self.objective.dataset.dense_terms > _SINGLE_ENTRIES:
            self.single = False  # a copy of so many rows would take too much memory
        return Hessian.exact(self.objective, point, self.single)

    def _build(self, point: Point, gap: float) -> Metric:
        if self.diagonal_only:
            seconds = 0.3 * min(self.steps_to_go, 40 * (self.builds - 2)) * self.costs.one_pass
            return self._preconditioner(Hessian.exact(self.objective, point), seconds)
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
        costs, preconditioner = self.costs, self.preconditioner
        # Near the optimum the curvature has all but settled.
        if preconditioner is None or gap > 1e-3 * point.value or preconditioner.hessian.single != self.single:
            seconds = self.spent_on_products / 2
            if self.objective.loss.width > 1 and point.value < 0.4 * self.correlated_at:
                seconds, self.correlation = 5 * _PRODUCTS_PER_STEP * costs.product(self.rows), None
                self.correlated_at = point.value
            preconditioner = self._preconditioner(hessian, seconds)
        preconditioner.hessian = hessian
        # Solving finer than the Hessian is right would be wasted.
        error = 1e-3 if hessian.complete else 0.3 * costs.unknowns / self.rows
        return ConjugateGradient(hessian, preconditioner, min(0.1, max((gap / point.value) ** 0.5, error)))

    def _preconditioner(self, hessian: Hessian, seconds: float) -> Preconditioner:
        """It undoes the correlation of as many heavy terms as can be had in about `seconds`."""
        self.preconditioner = preconditioner = Preconditioner(hessian)
        count = self.costs.correlated_terms(self.rows, seconds)
        known = 0 if self.correlation is None else len(self.correlation.inverse)
        if count >= self.costs.terms - 1 > known:
            self.correlation = Correlation.of(hessian)
        elif count > known and not self.costs.is_dense and len(heavy := preconditioner.heaviest(count, _HEAVY)) > max(1.3 * known, 20):
            self.correlation = Correlation.of(hessian, heavy)
        if self.correlation is not None:
            preconditioner.undo(self.correlation)
        return preconditioner
