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
# Wolfe's conditions: the share of the promised fall that a step must gain, and the share of the first
# derivative that may be left at its end. A step that is dear, or that has met a wall, should leave less.
_ARMIJO = 1e-4
_LEFT, _LEFT_AT_A_WALL, _LEFT_WHEN_DEAR = 0.9, 0.8, 0.2
_LONGEST_STRETCH = 3.0
# On nearly dependent terms, large coefficients cancel and leave the value this uncertain.
_VALUE_ROUNDING = 1e-7
# Rounding lets any step that is short enough pass for level.
_SHORTEST_LEVEL = 1e-8
# A fall of this share of the value is lost even to the derivative.
_UNSEEN_FALL = 1e-23


class _Trial(NamedTuple):
    length: float
    rise: float
    derivative: float


def line_search(start: Point, step: Step) -> Generator[Array, Point, tuple[Point | None, float]]:
    """A lower point along the step, and the share of it taken; None if there is none to be found.

    The lowest point lies between the `near` trial and the `far` one. An L1 term is taken as its chord, which
    lies above it.
    """
    chord, size, length = step.chord or 0.0, abs(start.value), step.length
    descent = -float(np.vdot(start.gradient, step.change)) - chord
    near, far = _Trial(0.0, 0.0, -descent), None
    best, refinements, may_leave = None, 0, _LEFT_WHEN_DEAR if step.stretch else _LEFT
    for attempt in range(_MOST_TRIALS if descent > 0 else 0):
        point = yield step.end if length == 1 else start.theta + length * step.change
        rise, derivative = point.value - start.value, float(np.vdot(point.gradient, step.change)) + chord
        is_lower = rise <= min(-_ARMIJO * length * descent, near.rise)
        # Near the optimum, rounding hides the fall in value, but the derivative still shows it.
        is_level = rise <= _VALUE_ROUNDING * size and derivative <= (
            0.0 if best else _LEFT_AT_A_WALL * descent
        )
        if isfinite(rise) and (is_lower or is_level):
            near, best = _Trial(length, rise, derivative), point
            if derivative >= -(_LEFT_AT_A_WALL if far else may_leave) * descent:
                break
        elif near.length >= 1:
            break
        else:
            far = _Trial(length, rise, derivative)
        if far:
            refinements += best is not None
            length = _between(near, far, attempt)
            if refinements > _MOST_REFINEMENTS or length * descent < _UNSEEN_FALL * size:
                break
        elif step.chord is None:
            length *= min(1 + 2 * -derivative / max(descent + derivative, 1e-300), _LONGEST_STRETCH)
            may_leave = _LEFT
        else:
            break
    return (best, near.length) if near.rise < 0 or near.length > _SHORTEST_LEVEL else (None, 0.0)


def _between(near: _Trial, far: _Trial, attempt: int) -> float:
    """Where the lowest point is likely to lie. Three guesses take turns, so that none can creep for long."""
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
