"""How far to go along a step."""

from collections.abc import Generator
from math import inf, isfinite
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Point
from oddsmith.solvers.strategy import Step

_MOST_TRIALS = 120
_MOST_REFINEMENTS = 12
# On nearly dependent terms, large coefficients cancel and leave the value this uncertain.
_VALUE_ROUNDING = 1e-7
_SHORTEST_LEVEL = 1e-8


class _Trial(NamedTuple):
    length: float
    rise: float
    derivative: float


def line_search(start: Point, step: Step) -> Generator[Array, Point, tuple[Point | None, float]]:
    """A lower point along the step, and the share of it taken; None if there is none to be found.

    An L1 term is taken as its chord, which lies above it.
    """
    chord, size, length = step.chord or 0.0, abs(start.value), step.length
    descent = -float(np.vdot(start.gradient, step.change)) - chord
    near, far = _Trial(0.0, 0.0, -descent), None
    best, refinements, may_stretch = None, 0, step.stretch
    for attempt in range(_MOST_TRIALS if descent > 0 else 0):
        point = yield step.end if length == 1 else start.theta + length * step.change
        trial = _Trial(length, point.value - start.value, float(np.vdot(point.gradient, step.change)) + chord)
        # Near the optimum, rounding hides the fall in value, but the derivative still shows it.
        is_level = trial.rise <= _VALUE_ROUNDING * size and trial.derivative <= (
            0.0 if best else 0.8 * descent
        )
        if not (
            isfinite(trial.rise) and (is_level or trial.rise <= min(-1e-4 * length * descent, near.rise))
        ):
            if near.length >= 1:
                break
            far = trial
        elif far is not None:
            near, best = trial, point
            # A step that stops well short of the row in its way would meet that row again next time.
            if trial.derivative >= -0.8 * descent:
                break
        else:
            near, best = trial, point
            if step.chord is not None or trial.derivative >= -(0.2 if may_stretch else 0.9) * descent:
                break
            length *= min(1 + 2 * -trial.derivative / max(descent + trial.derivative, 1e-300), 3.0)
            may_stretch = False
            continue
        refinements += best is not None
        length = _between(near, far, attempt)
        if refinements > _MOST_REFINEMENTS or length * descent < 1e-23 * size:
            break
    # Rounding lets any step that is short enough pass for level.
    return (best, near.length) if near.rise < 0 or near.length > _SHORTEST_LEVEL else (None, 0.0)


def _between(near: _Trial, far: _Trial, attempt: int) -> float:
    """Where the lowest point is likely to lie."""
    span, turn = far.length - near.length, far.derivative - near.derivative
    if not (isfinite(far.rise) and 0 < turn < inf and span):
        return near.length + 0.02 * span
    # The two tangents cross half way along a parabola, and at the corner of a steep wall.
    share = (far.derivative - (far.rise - near.rise) / span) / turn
    if attempt % 3 == 0 and 0.3 < share < 0.6:
        share = -near.derivative / turn
    elif attempt % 3 == 2:
        share = min(share, 0.5)  # down an exponential, tangents would only creep
    return near.length + span * min(max(share, 1e-3), 0.999)
