"""Finding the pairs that earn their place: all are screened at once, and the best are then tried in turn."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from oddsmith.arrays import Array
from oddsmith.partitions.threads import in_parallel
from oddsmith.selection.additive.backfitting import Backfit
from oddsmith.selection.additive.priors import Part, PlacedAxis, evidence_needed, pair_prior
from oddsmith.selection.additive.smoothers import GridSmoother

MOST_PAIRS = 20
# Screening grows with the square of the number of axes, so only the most promising take part.
_MOST_AXES = 40

# Some places wait for a second round, whose residuals no longer hold the strongest pairs.
_SHARES_BY_ROUND = 0.5, 1.0, 1.0
_STEPS_AFTER_A_ROUND = 2
_TRIALS_FOR_EACH_PLACE = 3
# Screening uses an axis's leading functions. A curve's fall off quickly, and a category's do not.
_SCREENED_OF_A_NUMBER, _SCREENED_OF_A_CATEGORY = 5, 12
# Variances to try, as multiples of one over the total curvature.
_SCREENED_INFORMATION = 3.0 ** np.arange(1, 11)
_SCREENED_ROWS = 4096
# A pair keeps the functions about which the rows can say at least this much, beside the prior.
_LEAST_INFORMATION = 0.05
_FUNCTION_COUNTS = 24, 256
# Even among few columns, a pair is unlikely until others have been found.
_LEAST_EVIDENCE, _LEAST_CANDIDATES = 2.0, 10
# Of the scores that a pair adds. With no noise at all, there would be evidence for mere crumbs.
_LEAST_VARIANCE = 1e-5
_SCREENING_SLACK = 0.6


class PairSearch:
    def __init__(self, fit: Backfit, placed: Sequence[PlacedAxis]) -> None:
        self.fit, self.found, self.is_counted = fit, 0, False
        self._open([each for each in placed if len(each.spectrum[1])])
        self.candidates = max(int(self.is_open.sum()), _LEAST_CANDIDATES)

    def _open(self, placed: Sequence[PlacedAxis]) -> None:
        columns = np.array([each.axis.column for each in placed])
        self.placed, self.is_open = placed, np.triu(columns[:, None] != columns)

    def _narrow(self) -> None:
        """Keep the axes whose own terms, or whose simplest product with another, explain the most."""
        evidence = self._screened([self._leading_functions(each, 1) for each in self.placed]).max(axis=0)
        np.fill_diagonal(evidence, 0)
        gains = {
            each.placed[0].axis.column: each.sum_of_squares() / 2 for each in reversed(self.fit.smoothers)
        }
        promise = evidence.max(axis=0) + [gains[each.axis.column] for each in self.placed]
        self._open([self.placed[at] for at in np.sort(np.argsort(-promise, kind="stable")[:_MOST_AXES])])

    def add_best(self, count: int | None) -> None:
        """So many pairs, or by default those that the evidence asks for."""
        if len(self.placed) > _MOST_AXES:
            self._narrow()
        if not self.is_open.any():
            return
        functions = [self._leading_functions(each) for each in self.placed]
        most, self.is_counted = MOST_PAIRS if count is None else count, count is not None
        for share in _SHARES_BY_ROUND:
            if not self._add_round(functions, ceil(share * most), is_forced=False):
                break
        while self.is_counted and self._add_round(functions, most, is_forced=True):
            pass

    def add_named(self, first: PlacedAxis, second: PlacedAxis) -> None:
        if first in self.placed and second in self.placed:
            self._add(self._candidate(first, second, self.fit.pooled[Part.PAIR]))

    def _needed(self) -> float:
        least = max(_LEAST_EVIDENCE, _LEAST_VARIANCE * self.fit.information / 2)
        return evidence_needed(self.candidates, self.found, least)

    def _add_round(self, functions: Sequence[Array], most: int, is_forced: bool) -> bool:
        """Each pair is tried on what those before it left, so that near copies of a column add only one."""
        before = self.found
        ranked = self._ranked(functions, _TRIALS_FOR_EACH_PLACE * (most - before)) if before < most else ()
        for first, second, variance, promise in ranked:
            if self.found == most or not (is_forced or promise > _SCREENING_SLACK * self._needed()):
                break
            if not self.is_open[first, second]:
                continue
            candidate = self._candidate(self.placed[first], self.placed[second], variance)
            if is_forced or candidate.evidence(self.fit.residuals) > self._needed():
                self._add(candidate)
                self._close(first, second)
        if self.found > before:
            self.fit.improve(_STEPS_AFTER_A_ROUND)
        return self.found > before

    def _close(self, first: int, second: int) -> None:
        """A date has several axes, but a count is of pairs of columns."""
        self.is_open[first, second] = False
        if self.is_counted:
            columns = np.array([each.axis.column for each in self.placed])
            same = np.outer(columns == columns[first], columns == columns[second])
            self.is_open &= ~(same | same.T)

    def _add(self, candidate: GridSmoother) -> None:
        self.found += 1
        self.fit.smoothers.append(candidate)
        self.fit.update(candidate)

    def _candidate(self, first: PlacedAxis, second: PlacedAxis, variance: float) -> GridSmoother:
        fit = self.fit
        least = _LEAST_INFORMATION / (variance * fit.information)
        candidate = fit.grid_smoother([first, second], pair_prior(first, second, least, _FUNCTION_COUNTS))
        candidate.variances[Part.PAIR] = variance
        candidate.weigh(fit.curvature)
        candidate.coefficients = candidate.step(fit.residuals)
        candidate.learn(candidate.sums(), candidate.variances)
        candidate.coefficients = np.zeros_like(candidate.coefficients)
        return candidate

    def _leading_functions(self, placed: PlacedAxis, count: int | None = None) -> Array:
        """As (functions, rows), in single precision."""
        count = count or (_SCREENED_OF_A_NUMBER if placed.is_ordered else _SCREENED_OF_A_CATEGORY)
        return self.fit.block(placed.entries).times(placed.spectrum[0][:, :count]).T.astype(np.float32)

    def _variances(self) -> Array:
        return np.asarray(_SCREENED_INFORMATION / self.fit.information)

    def _screened(self, functions: Sequence[Array]) -> Array:
        """The log evidence by (variance, axis, axis), were the products of their functions independent."""
        starts, variances = np.cumsum([0, *map(len, functions[:-1])]), self._variances()[:, None, None]
        evidence: Array | float = 0.0
        weights, rank_share = self.fit.curvature
        for residuals, curvature in zip(self.fit.residuals.T, weights.T, strict=True):
            gradients, hessians = _product_sums(functions, residuals, curvature)
            information = variances * hessians
            evidence += (
                variances * np.square(gradients) / (1 + information) - rank_share * np.log1p(information)
            ) / 2
        return np.add.reduceat(np.add.reduceat(evidence, starts, 1), starts, 2)

    def _ranked(self, functions: Sequence[Array], count: int) -> Iterator[tuple[int, int, float, float]]:
        """The most promising pairs, each with its best variance and its evidence there."""
        evidence, variances = self._screened(functions), self._variances()
        best = np.where(self.is_open, evidence.max(axis=0), -np.inf)
        for at in np.argsort(-best, axis=None, kind="stable")[: min(count, self.is_open.sum())].tolist():
            first, second = divmod(at, len(best))
            yield first, second, variances[evidence[:, first, second].argmax()], best[first, second]


def _product_sums(functions: Sequence[Array], residuals: Array, curvature: Array) -> Array:
    """The gradient and the second derivative along the product of each two functions, once centred."""
    single, weights = residuals.astype(np.float32), curvature.astype(np.float32)
    means = np.concatenate([each @ weights for each in functions])[:, None] / weights.sum()

    def sums(start: int) -> Array:
        rows = slice(start, start + _SCREENED_ROWS)
        centred = np.concatenate([each[:, rows] for each in functions])
        centred -= means
        gradients = (centred * single[rows]) @ centred.T
        centred *= centred
        centred *= np.sqrt(weights[rows])
        return np.array([gradients, centred @ centred.T], float)

    return np.asarray(sum(in_parallel(sums, range(0, len(weights), _SCREENED_ROWS))))
