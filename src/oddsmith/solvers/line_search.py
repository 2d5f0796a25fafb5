"""How far to go along a direction."""

from collections.abc import Generator

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Point

_MOST_TRIALS = 40
# On nearly dependent terms, large coefficients cancel and leave the value this uncertain.
_VALUE_ROUNDING = 1e-7


def line_search(
    start: Point, step: Array, stretch: bool, length: float = 1.0
) -> Generator[Array, Point, tuple[Point | None, float]]:
    """A lower point along `step`, and the share of it taken; None if there is none to be found.

    With `stretch`, a step that ends while still going well downhill is tried at a greater length.
    """
    descent = -float(np.vdot(start.gradient, step))
    for _ in range(_MOST_TRIALS):
        trial = yield start.theta + length * step
        slope = float(np.vdot(trial.gradient, step))
        rise = trial.value - start.value
        # Near the optimum, rounding hides the fall in value, but the slope still shows it.
        if rise <= -1e-4 * length * descent or (
            rise <= _VALUE_ROUNDING * start.value and abs(slope) <= 0.8 * descent
        ):
            break
        lowest = descent * length / (2 * (rise + descent * length))  # of the parabola through both ends
        length *= min(max(lowest, 0.02), 0.5) if np.isfinite(rise) else 0.02
        if length * descent < 1e-17 * start.value:
            return None, 0.0
    else:
        return None, 0.0
    if stretch and length == 1 and slope < -0.2 * descent:
        longer = min(1 + 2 * -slope / max(descent + slope, 1e-300), 3.0)
        further = yield start.theta + longer * step
        if further.value < trial.value:
            return further, longer
    return trial, length
