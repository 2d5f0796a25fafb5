"""How a problem's λ is scored: on which rows, and by which method."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.fitting.problem import Problem
from oddsmith.objective import Design, Objective
from oddsmith.partitions import Batch, Dataset, collect
from oddsmith.selection.cross_validation import CrossValidation
from oddsmith.selection.folds import Folds, RowCounts, Rows, StratifiedSplitter, Total, sampling_keys
from oddsmith.selection.grid import Span, rounded, search_among, search_briefly, search_thoroughly
from oddsmith.selection.leave_one_out import LeaveOneOut, Removal
from oddsmith.selection.ridge import TallRidge, WideRidge
from oddsmith.selection.trials import CHOOSING_GAP, CVScorer, Trial, best_of
from oddsmith.solvers.costs import Costs
from oddsmith.tuning.choices import FOLDS, Tuning

_SAMPLE_ROWS = 100_000
_SAMPLE_ENTRIES = 5_000_000
_SAMPLE_ROWS_PER_UNKNOWN = 50
# A sample settles λ only if it shows the signal plainly: by this much log-likelihood.
_PLAIN_GAIN = 100
# Without this margin, one rare level that separates would pull λ toward zero for a hair's gain at each step.
_LEAST_GAIN = 0.3
# Leaving a row out of a multinomial fit solves a system as large as the classes, for every row.
_MOST_JOINT_CLASSES = 8
_LARGEST_EIGENPROBLEM, _DECOMPOSED_SECONDS = 3000, 0.005
# Rough seconds: of a step that is quick enough to try twice as many λ, and of its work on each unknown.
_QUICK_SECONDS, _UNKNOWN_SECONDS = 0.002, 3e-8
_HESSIAN_SECONDS, _PASSES_PER_HESSIAN = 0.02, 25
# A brief or costly search needs no more held-out rows than this, in all and of the rarest class.
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 2000, 100


@dataclass(frozen=True)
class ValidationCurve:
    problem: Problem
    """On the rows that were used."""
    method: str
    trials: list[Trial]
    cases: int
    settles: bool = False
    """Whether a stronger λ is preferred to the lowest loss, where the rows can hardly tell them apart."""

    @property
    def best(self) -> Trial:
        lowest, gain = best_of(self.trials), self.problem.family.log_likelihood_gain
        for trial in self.trials if self.settles else ():
            if gain(trial.held_out, lowest.held_out, self.cases) < _LEAST_GAIN:
                return trial
        return lowest


@dataclass(frozen=True)
class LambdaSearch:
    """A problem on which λ can be tried."""

    problem: Problem
    tuning: Tuning
    thorough: bool = True
    """Whether to trace the whole curve, and the path of all the rows. Otherwise only the best λ is sought."""

    @property
    def _view(self) -> "_BatchView":
        return _BatchView(None if self.problem.classes is None else self.problem.classes.weights)

    @cached_property
    def count(self) -> RowCounts:
        design, may_be_counts = self.problem.design, bool(self.tuning.weights_are_counts)
        return RowCounts.of(self._view.total(design.dataset), len(design.totals), may_be_counts)

    def curve(self) -> ValidationCurve | None:
        """None where the rows are too few to hold any out."""
        sample = self._sample() or self
        if (rows := sample.problem.design.dataset.n_rows) == self.problem.design.dataset.n_rows:
            return sample._curve()
        if curve := sample._curve(must_be_plain=True):
            return replace(curve, method=f"{curve.method} on a sample of {rows:,} rows")
        return self._curve()

    def _curve(self, must_be_plain: bool = False) -> ValidationCurve | None:
        if np.count_nonzero(self.count.cases > 1) < min(2, len(self.count.cases)):
            return None
        problem, cases = self.problem, int(self.count.cases.sum())
        if cv_scorer := self.leave_one_out():
            method = "exact leave-one-out" if problem.family.has_dispersion else "approximate leave-one-out"
        elif split := self.in_folds():
            problem, method, n_folds = split
            folds = [*range(n_folds), None] if self.thorough else range(n_folds)
            units = [problem.objectives(1.0, problem.spec.l1_ratio, fold) for fold in folds]
            cv_scorer = CrossValidation(units, CHOOSING_GAP)
        else:
            return None
        trials = self.trials(cv_scorer)
        if must_be_plain:
            null = rounded(self._span.top)
            (at_null,) = trials[:1] if trials[0].strength >= null else cv_scorer([null])
            gain = problem.family.log_likelihood_gain(at_null.held_out, best_of(trials).held_out, cases)
            if not gain > _PLAIN_GAIN:
                return None
        return ValidationCurve(problem, method, trials, cases, settles=self.tuning.strengths is None)

    @cached_property
    def _units(self) -> list[Objective]:
        return self.problem.objectives(1.0, self.problem.spec.l1_ratio)

    @cached_property
    def _span(self) -> Span:
        return Span.of(self._units, self.problem.design.moments())

    @cached_property
    def _costs(self) -> Costs:
        return Costs(self._units[0])

    @property
    def _is_costly(self) -> bool:
        step = self._costs.one_pass + _UNKNOWN_SECONDS * self._costs.unknowns
        return step * len(self._units) > _QUICK_SECONDS

    def trials(self, cv_scorer: CVScorer) -> list[Trial]:
        if self.tuning.strengths is not None:
            return search_among(cv_scorer, self.tuning.strengths, self._span if self.tuning.extend else None)
        if not self.thorough:
            return search_briefly(cv_scorer, self._span)
        return search_thoroughly(cv_scorer, self._span, self._span.step / (1 if self._is_costly else 2))

    @property
    def removal(self) -> Removal | None:
        """None where rows cannot be left out one at a time."""
        count, class_weights = self.count, self._view.class_weights
        if count.groups or count.cases.min() < 1:
            return None
        copy_weights = np.ones(len(count.cases)) if class_weights is None else class_weights
        return Removal(count.cases, copy_weights if count.are_counts else None)

    def leave_one_out(self, keeps_scores: bool = False) -> CVScorer | None:
        """None where it would be inaccurate or slow, or where folds were asked for."""
        needs_folds = self.tuning.folds or self.tuning.given_folds
        if needs_folds or (removal := self.removal) is None or not self._units[0].penalty.is_smooth:
            return None
        if self.problem.family.has_dispersion:
            return self._exact(removal, keeps_scores)
        approximate = LeaveOneOut(self._units, removal)
        costs = Costs(approximate.units[0])
        is_slow = costs.factor(costs.rows) > max(_HESSIAN_SECONDS, _PASSES_PER_HESSIAN * self._costs.one_pass)
        return None if is_slow or self.problem.family.width > _MOST_JOINT_CLASSES else approximate

    def _exact(self, removal: Removal, keeps_scores: bool) -> CVScorer | None:
        problem, costs = self.problem, self._costs
        is_wide = costs.rows < costs.terms and problem.design.dataset.resident
        if is_wide and costs.rows <= _LARGEST_EIGENPROBLEM and problem.spec.penalty_factor is None:
            return WideRidge(self._units, removal, keeps_scores)
        # Decomposing the Gram matrix of thousands of levels would take far longer than fitting the folds.
        is_quick = costs.cholesky(costs.terms) <= max(_DECOMPOSED_SECONDS, costs.gram(costs.rows))
        suits = costs.terms <= _LARGEST_EIGENPROBLEM and (is_quick or keeps_scores or self.tuning.strengths)
        return TallRidge(self._units, removal, keeps_scores) if suits else None

    def in_folds(self) -> tuple[Problem, str, int] | None:
        """The problem with a role for each row, and the name and number of the folds."""
        if self.tuning.given_folds is not None:
            return self.problem, *self.tuning.given_folds
        dataset, view, count = self.problem.design.dataset, self._view, self.count
        if not dataset.resident and not count.groups:
            # Its batches may be cut differently in each pass, so a row's place in its class is unknown.
            view = replace(view, rows_are_groups=True)
            count = RowCounts.of(view.total(dataset), len(count.rows))
        splitter = StratifiedSplitter.of(count, self.tuning.folds or FOLDS, self.tuning.seed)
        if not (folds := splitter.folds(view.total(dataset))).count:
            return None
        if (self._is_costly or not self.thorough) and not self.tuning.folds:
            folds = folds.first(count.folds_needed(FOLDS, _ENOUGH_ROWS, _ENOUGH_OF_A_CLASS))
        problem = _on_rows(self.problem, dataset.mapped(partial(view.with_roles, folds=folds)))
        return problem, replace(folds, by_group=self.count.groups is not None).name, folds.count

    def _sample(self) -> "LambdaSearch | None":
        """Enough rows to settle λ, in memory. Like a prior, the best λ does not grow with the rows."""
        dataset = self.problem.design.dataset
        size = max(
            min(_SAMPLE_ROWS, _SAMPLE_ENTRIES / (dataset.entries_per_row + 1)),
            _SAMPLE_ROWS_PER_UNKNOWN * self._costs.unknowns,
        )
        share = size / dataset.n_rows if dataset.n_rows > 2 * size else 1.0
        fits = share * dataset.n_rows * dataset.entries_per_row <= 2 * _SAMPLE_ENTRIES
        if (share == 1) if dataset.resident else not fits:
            return None
        rows = collect(dataset, partial(self._view.drawn, share=share, seed=self.tuning.seed), share)
        if share == 1:
            return replace(self, problem=_on_rows(self.problem, rows))
        totals = rows.total(partial(_class_totals, n_classes=len(self.problem.design.totals)))
        return replace(self, problem=_on_rows(self.problem, rows, totals)) if totals.all() else None


def _on_rows(problem: Problem, dataset: Dataset, totals: Array | None = None) -> Problem:
    """The same problem on other rows, which have already had its shift."""
    old = problem.design
    design = Design.of(dataset, old.totals if totals is None else totals, old.intercept)
    return replace(problem, design=replace(design, shift=old.shift + design.shift), _scales={})


def _class_codes(batch: Batch) -> Array:
    return batch.targets if batch.targets.ndim == 1 else np.zeros(len(batch.targets), np.uint8)


def _class_totals(batch: Batch, n_classes: int) -> Array:
    return np.bincount(_class_codes(batch), batch.weights_in(None), n_classes)


@dataclass(frozen=True)
class _BatchView:
    """Sees batches as the splitter does, without their class weights."""

    class_weights: Array | None
    rows_are_groups: bool = False

    def rows(self, batch: Batch) -> Rows:
        classes, weights, factors = _class_codes(batch), batch.weights, self.class_weights
        if weights is not None and factors is not None:
            weights = weights / np.where(factors > 0, factors, 1.0)[classes]
        groups = batch.start + np.arange(len(classes)) if self.rows_are_groups else batch.groups
        return Rows(batch.start, classes, weights, groups)

    def total(self, dataset: Dataset) -> Total:
        return lambda function: dataset.total(lambda batch: function(self.rows(batch)))

    def drawn(self, batch: Batch, share: float, seed: int) -> Batch:
        return batch.take(np.flatnonzero(sampling_keys(self.rows(batch), seed) < share))

    def with_roles(self, batch: Batch, folds: Folds) -> Batch:
        found, roles = folds.roles(self.rows(batch))
        if found.rows is not None and found.weights is not None:
            batch, factors = batch.take(found.rows), self.class_weights
            batch = batch._replace(weights=found.weights * (1 if factors is None else factors[batch.targets]))
        return batch._replace(roles=roles)
