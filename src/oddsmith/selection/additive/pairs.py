"""Finding the pairs that earn their place: all are screened at once, and the best are then tried in turn."""

from collections.abc import Iterator, Sequence
from math import log

import numpy as np

from oddsmith.arrays import Array
from oddsmith.selection.additive.backfitting import Backfit
from oddsmith.selection.additive.priors import Part, Placed, pair_prior
from oddsmith.selection.additive.smoothers import GridSmoother

MOST_PAIRS = 20
MOST_PAIRED_AXES = 40
"""Screening grows with the square of this, so only the columns that matter most take part."""

_ROUNDS = 3
_TRIALS_FOR_EACH_PLACE = 3
# Screening uses an axis's leading functions. A curve's fall off quickly, and a category's do not.
_SCREENED_OF_A_NUMBER, _SCREENED_OF_A_CATEGORY = 5, 12
# Variances to try, as multiples of one over the total curvature.
_SCREENED_INFORMATION = 3.0 ** np.arange(1, 11)
_SCREENED_ROWS = 8192
# A pair keeps the functions about which the rows can say at least this much, beside the prior.
_LEAST_INFORMATION = 0.05
_FUNCTION_COUNTS = 24, 256
# The log evidence that a pair needs grows with the number of candidates, as some will look good by luck.
_LEAST_EVIDENCE, _FOR_EACH_E_FOLD = 2.0, 0.6
_SCREENING_SLACK = 0.6


class PairSearch:
    def __init__(self, fit: Backfit, placed: Sequence[Placed]) -> None:
        self.fit = fit
        self.placed = [each for each in placed if len(each.spectrum[1])]
        columns = np.array([each.axis.column for each in self.placed])
        self.is_open = np.triu(columns[:, None] != columns)

    def add_best(self, count: int | None) -> None:
        """So many pairs, or by default those that the evidence asks for."""
        if count == 0 or not self.is_open.any():
            return
        needed = max(_LEAST_EVIDENCE, _FOR_EACH_E_FOLD * log(self.is_open.sum()))
        functions = [self._leading_functions(each) for each in self.placed]
        places = MOST_PAIRS if count is None else count
        for rounds_left in range(_ROUNDS, 0, -1):
            added = self._add_round(functions, -(-places // min(rounds_left, 2)), needed)
            if not added:
                break
            places -= added
            self.fit.improve(2)
        if count is not None and places and self._add_round(functions, places, -np.inf):
            self.fit.improve(2)

    def add_named(self, first: Placed, second: Placed) -> None:
        if first in self.placed and second in self.placed:
            self._add(self._candidate(first, second, self.fit.pooled[Part.PAIR]))

    def _add_round(self, functions: Sequence[Array], places: int, needed: float) -> int:
        """Each pair is tried on what those before it left, so that near copies of a column add only one."""
        added = 0
        if not places:
            return 0
        for first, second, variance in self._ranked(functions, _TRIALS_FOR_EACH_PLACE * places, needed):
            candidate = self._candidate(self.placed[first], self.placed[second], variance)
            if candidate.evidence(self.fit.residuals) > needed:
                self._add(candidate)
                self.is_open[first, second] = False
                if (added := added + 1) == places:
                    break
        return added

    def _add(self, candidate: GridSmoother) -> None:
        candidate.coefficients = np.zeros_like(candidate.coefficients)
        self.fit.smoothers.append(candidate)
        self.fit.update(candidate)

    def _candidate(self, first: Placed, second: Placed, variance: float) -> GridSmoother:
        fit = self.fit
        least = _LEAST_INFORMATION / (variance * fit.curvature.sum())
        candidate = fit.grid_smoother([first, second], pair_prior(first, second, least, _FUNCTION_COUNTS))
        candidate.variances[Part.PAIR] = variance
        candidate.weigh(fit.curvature)
        candidate.coefficients = candidate.step(fit.residuals)
        candidate.learn(candidate.sums(), candidate.variances)
        candidate.coefficients = np.zeros_like(candidate.coefficients)
        return candidate

    def _leading_functions(self, placed: Placed) -> Array:
        """As (functions, rows), in single precision."""
        count = _SCREENED_OF_A_NUMBER if placed.is_ordered else _SCREENED_OF_A_CATEGORY
        return self.fit.block(placed.entries).times(placed.spectrum[0][:, :count]).T.astype(np.float32)

    def _ranked(
        self, functions: Sequence[Array], count: int, needed: float
    ) -> Iterator[tuple[int, int, float]]:
        """The most promising pairs, each with its likeliest variance, taking its functions as independent."""
        fit, starts = self.fit, np.cumsum([0, *map(len, functions[:-1])])
        variances = _SCREENED_INFORMATION[:, None, None] / fit.curvature.sum(axis=0).mean()
        evidence: Array | float = 0.0
        for residuals, curvature in zip(fit.residuals.T, fit.curvature.T, strict=True):
            gradients, hessians = _product_sums(functions, residuals, curvature)
            information = variances * hessians
            evidence += (variances * np.square(gradients) / (1 + information) - np.log1p(information)) / 2
        by_pair = np.add.reduceat(np.add.reduceat(evidence, starts, 1), starts, 2)
        best = np.where(self.is_open, by_pair.max(axis=0), -np.inf)
        for at in np.argsort(-best, axis=None, kind="stable")[:count].tolist():
            first, second = divmod(at, len(best))
            if best[first, second] > _SCREENING_SLACK * needed:
                yield first, second, float(variances.flat[by_pair[:, first, second].argmax()])


def _product_sums(functions: Sequence[Array], residuals: Array, curvature: Array) -> Array:
    """The gradient and the second derivative along the product of each two functions, once centred."""
    single, weights = residuals.astype(np.float32), curvature.astype(np.float32)
    means = np.concatenate([each @ weights for each in functions])[:, None] / weights.sum()
    sums = np.zeros((2, len(means), len(means)))
    for start in range(0, len(weights), _SCREENED_ROWS):
        rows = slice(start, start + _SCREENED_ROWS)
        centred = np.concatenate([each[:, rows] for each in functions])
        centred -= means
        sums[0] += (centred * single[rows]) @ centred.T
        centred *= centred
        centred *= np.sqrt(weights[rows])
        sums[1] += centred @ centred.T
    return sums
