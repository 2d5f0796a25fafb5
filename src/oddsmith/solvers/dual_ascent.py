"""A start by dual coordinate ascent, which on wide sparse rows is usually the optimum, and proves it."""

from collections.abc import Sequence
from math import ceil, inf, log

import numpy as np

from oddsmith.objective import Objective, Point, Start
from oddsmith.objective.dual import Dual
from oddsmith.partitions.threads import in_parallel
from oddsmith.solvers.solution import PROMISED_GAP, Settings

_FEWEST_TERMS = 2000
# Somewhat taller rows suit it too while they fit in the cache, where Newton's passes gain little by threads.
_MOST_ROWS_PER_TERM, _CACHED_ENTRIES = 3, 1_000_000
# After a few sweeps of grace, it gives up unless each leaves less than this share of the gap, on average.
_GRACE, _SLOWEST_RATE = 5, 0.6
# The gap that a sweep leaves is at most about this many times the one that the next would meet.
_LEFT_PER_MET = 6.0
# Beyond this many sweeps that guess is rough, and Newton's method would be slow to make up for it.
_QUICK_SWEEPS = 12
# Newton's last step would leave about this share of a loose promise.
_LAST_STEP = 0.05
# The gradient alone bounds the gap by |g|² / 2λ, which may be this many times the goal.
_GRADIENT_SLACK, _MOST_POLISHES = 8.0, 6


def by_dual_ascent(objectives: Sequence[Objective], settings: Settings) -> list[Start] | None:
    """None where it does not suit, or is too slow."""
    dataset = objectives[0].dataset
    tallest = _MOST_ROWS_PER_TERM if dataset.n_rows * dataset.entries_per_row < _CACHED_ENTRIES else 1
    is_wide = dataset.n_terms >= max(_FEWEST_TERMS, dataset.n_rows / tallest)
    if not (is_wide and all(map(Dual.exists, objectives))):
        return None
    starts = in_parallel(lambda objective: _ascend(objective, settings), objectives)
    return [start for start in starts if start] if all(starts) else None


def _ascend(objective: Objective, settings: Settings) -> Start | None:
    dual, promise = Dual(objective), min(settings.promise, settings.tolerance or inf)
    goal = max(_LAST_STEP * promise, min(promise, PROMISED_GAP))
    last = first = dual.sweep()
    while 0 < (gap := dual.sweep()) < first * _SLOWEST_RATE ** (dual.sweeps - _GRACE):
        if min(gap, _LEFT_PER_MET * gap * gap / last) <= goal:
            point = _polished(dual, goal, gap / last)
            floor = dual.floor()
            if dual.sweeps <= _QUICK_SWEEPS or floor >= (1 - goal) * point.value:
                return Start(point.theta, floor=floor, point=point)
        last = gap
    # Half way there, it is still a better start than any other.
    return Start(dual.theta(), floor=dual.floor()) if gap < goal**0.5 else None


def _polished(dual: Dual, goal: float, rate: float) -> Point:
    """The gradient of common terms lags behind the gap, so it gets a few more sweeps where they would do."""
    objective, last_sweep = dual.objective, dual.sweeps + _MOST_POLISHES
    l2 = objective.penalty.l2[1:, 0]
    while True:
        point = objective.evaluate(dual.theta())
        squares = np.einsum("ij,ij->i", point.gradient, point.gradient)
        excess = (squares[0] / l2.max() + squares[1:] @ (1 / l2)) / (2 * _GRADIENT_SLACK * goal * point.value)
        if goal > PROMISED_GAP or not excess > 1 > excess * rate ** max(last_sweep - dual.sweeps, 0):
            return point
        for _ in range(ceil(log(2 * excess) / -log(rate))):
            dual.sweep()
