"""The few bins that follow a curve most closely, by dynamic programming (Fisher, 1958)."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.selection.additive.knots import shortest_between
from oddsmith.terms.axes import Bins, Knots
from oddsmith.terms.distribution import Distribution

MOST_BINS = 8
# A little over the 3% that is promised, since the bins may be cut on a sample.
_LEAST_SHARE = 0.033
_CANDIDATES = 50
# What another bin has to gain, in log-likelihood.
_COST_OF_A_BIN = 0.25


def bins_along(axis: Knots, scores: Array, cells: Array, weights: Array, curvature: float) -> Bins:
    """For a curve with these (knots, scores), fitted to rows whose curvatures add up to `curvature`."""
    column, rows = Distribution.of(cells, weights / weights.sum()), Distribution.of(cells).counts
    values, shares = column.values, column.counts
    if not len(values):
        return Bins(axis.column, (), axis.had_missing)
    below = np.cumsum(shares)
    heaps = np.searchsorted(below, np.linspace(0, below[-1], _CANDIDATES + 1)[1:-1])
    edges = np.unique(np.concatenate([[0], heaps, heaps + 1, [len(values)]]))

    def spans(amounts: Array) -> Array:
        """The sum from each edge to each later one."""
        running = np.append(0.0, np.cumsum(amounts))[edges]
        return np.asarray(running - running[:, None])

    widths = spans(shares)
    is_allowed = np.minimum(widths, spans(rows / len(cells))) >= _LEAST_SHARE
    squares = sum(np.square(spans(shares * np.interp(values, axis.points, each))) for each in scores.T)
    gains = np.where(is_allowed, curvature / 2 * squares / np.maximum(widths, _LEAST_SHARE), -np.inf)
    starts = edges[_best_cuts(gains - _COST_OF_A_BIN)]
    cuts = map(shortest_between, values[starts - 1].tolist(), values[starts].tolist())
    return Bins(axis.column, tuple(cuts), axis.had_missing)


def _best_cuts(gains: Array) -> list[int]:
    """The inner edges of the bins that gain most, given the gain of a bin from each edge to each other."""
    best, previous = [gains[0]], []
    for _ in range(MOST_BINS - 1):
        extended = best[-1][:, None] + gains
        previous.append(extended.argmax(axis=0))
        best.append(extended.max(axis=0))
    cuts = [len(gains) - 1]
    for before in reversed(previous[: np.argmax([each[-1] for each in best])]):
        cuts.append(int(before[cuts[-1]]))
    return cuts[:0:-1]
