"""How far to go along a direction."""

from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Point

_MOST_TRIALS = 120
_MOST_REFINEMENTS = 12
# On nearly dependent terms, large coefficients cancel and leave the value this uncertain.
_VALUE_ROUNDING = 1e-7


class _Trial(NamedTuple):
    length: float
    rise: float
    slope: float


def line_search(
    start: Point, step: Array, stretch: bool, length: float = 1.0
) -> Generator[Array, Point, tuple[Point | None, float]]:
    """A lower point along `step`, and the share of it taken; None if there is none to be found.

    With `stretch`, a step that ends while still going well downhill is tried at a greater length.
    """
    descent = -float(np.vdot(start.gradient, step))
    near, far = _Trial(0.0, 0.0, -descent), None
    best, refinements = None, 0
    for attempt in range(_MOST_TRIALS):
        point = yield start.theta + length * step
        trial = _Trial(length, point.value - start.value, float(np.vdot(point.gradient, step)))
        # Near the optimum, rounding hides the fall in value, but the slope still shows it.
        is_level = trial.rise <= _VALUE_ROUNDING * start.value and abs(trial.slope) <= 0.8 * descent
        if is_level or trial.rise <= -1e-4 * length * descent:
            near, best = trial, point
            # A step that stops well short of the row in its way would meet that row again next time.
            if far is None or trial.slope >= -0.8 * descent:
                break
        else:
            far = trial
        refinements += best is not None
        length = _between(near, far, may_be_smooth=attempt % 3 == 0)
        if refinements > _MOST_REFINEMENTS or length * descent < 1e-17 * start.value:
            break
    if stretch and near.length == 1 and near.slope < -0.2 * descent:
        longer = min(1 + 2 * -near.slope / max(descent + near.slope, 1e-300), 3.0)
        further = yield start.theta + longer * step
        if further.value < start.value + near.rise:
            return further, longer
    return best, near.length


def search_line(evaluate: Callable[[Array], Point], start: Point, step: Array) -> tuple[Point | None, float]:
    """`line_search`, for a caller that shares its passes with no other."""
    search = line_search(start, step, stretch=False)
    try:
        theta = next(search)
        while True:
            theta = search.send(evaluate(theta))
    except StopIteration as finished:
        found: tuple[Point | None, float] = finished.value
        return found


def _between(near: _Trial, far: _Trial, may_be_smooth: bool) -> float:
    """Where the lowest point is likely to lie."""
    span, turn = far.length - near.length, far.slope - near.slope
    if not (np.isfinite(far.rise) and 0 < turn < np.inf):
        return near.length + 0.02 * span
    # The two tangents cross half way along a parabola, and at the corner of a steep wall.
    share = (far.slope - (far.rise - near.rise) / span) / turn
    if may_be_smooth and 0.3 < share < 0.6:
        share = -near.slope / turn
    return near.length + span * min(max(share, 1e-3), 0.999)
