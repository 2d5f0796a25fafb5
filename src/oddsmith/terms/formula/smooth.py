"""The bases of `ns`, `bs` and `poly`, as expressions that hold their knots and scales."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oddsmith.arrays import Array
from oddsmith.columns.inputs import as_inputs
from oddsmith.terms.basis import evaluated
from oddsmith.terms.calculus import ZERO, difference, scaled, shifted, squared
from oddsmith.terms.cells import Cells
from oddsmith.terms.distribution import Distribution
from oddsmith.terms.expression import Call, Cell, Constant, Expression, product, total

Mixing = tuple[tuple[float, ...], ...]
"""See `Basis.mixing`."""


def _past(variable: Expression, knot: float, knots: Sequence[float]) -> Expression:
    """The distance beyond one of the knots, as a share of their span."""
    return scaled(1 / (knots[-1] - knots[0]), shifted(variable, -knot))


def _power(base: Expression, degree: int) -> Expression:
    """By squares, which are many times quicker than other powers."""
    return product([squared(base)] * (degree // 2) + [base] * (degree % 2))


def _truncated_power(variable: Expression, knot: float, knots: Sequence[float], degree: int) -> Expression:
    return _power(Call("max", (_past(variable, knot, knots), ZERO)), degree)


def _values(functions: Sequence[Expression], points: Array) -> Array:
    """Of functions of the first column, as (points, functions)."""
    return evaluated(functions, Cells(as_inputs(points[:, None])))


def natural_spline(variable: Expression, knots: Sequence[float]) -> tuple[Expression, ...]:
    """Cubic between the rising knots, straight beyond them, and zero at the first, so it spans R's `ns`.

    This is the truncated power basis of Hastie, Tibshirani and Friedman (2009), section 5.2.1.
    """

    def divided(knot: float) -> Expression:
        cubes = (_truncated_power(variable, each, knots, 3) for each in (knot, knots[-1]))
        return scaled((knots[-1] - knots[0]) / (knots[-1] - knot), difference(*cubes))

    curves = (difference(divided(knot), divided(knots[-2])) for knot in knots[:-2])
    return _past(variable, knots[0], knots), *curves


def natural_mixing(knots: Sequence[float]) -> Mixing:
    """The mixing that turns `natural_spline` into R's basis, whose coefficients are all of a moderate size.

    That is the B-splines but the first, rotated so that they have no curvature at either end. A natural
    spline is fixed by its values at the knots, so the two bases need only be matched there.
    """
    points = np.array(knots)
    curvatures = b_splines(points, points[[0, -1]], derivative=2)
    rotation = np.linalg.qr(curvatures[:, 1:].T, mode="complete").Q[:, 2:]
    own, wanted = _values(natural_spline(Cell(0), knots), points[1:]), b_splines(points, points[1:])
    return tuple(map(tuple, np.linalg.solve(own, wanted[:, 1:] @ rotation).tolist()))


def polynomial_spline(variable: Expression, knots: Sequence[float], degree: int) -> tuple[Expression, ...]:
    """Pieces of polynomials, whose outer ones go on beyond the knots. It spans R's `bs`."""
    powers = (_power(_past(variable, knots[0], knots), each) for each in range(1, degree + 1))
    return *powers, *(_truncated_power(variable, knot, knots, degree) for knot in knots[1:-1])


def polynomial_mixing(knots: Sequence[float], degree: int) -> Mixing:
    """The mixing that turns `polynomial_spline` into R's basis, which is the B-splines but the first.

    The two are matched at the means of neighbouring knots, where a spline's values fix it (de Boor 1978).
    """
    points = sliding_window_view(np.pad(knots, degree - 1, "edge"), degree).mean(axis=1)[1:]
    own = _values(polynomial_spline(Cell(0), knots, degree), points)
    return tuple(map(tuple, np.linalg.solve(own, b_splines(np.array(knots), points, degree)[:, 1:]).tolist()))


def b_splines(knots: Array, points: Array, degree: int = 3, derivative: int = 0) -> Array:
    """Their values, as (points, splines), by the recursion of Cox and de Boor.

    SciPy's would add a quarter of a second to every command, for its import.
    """
    padded, at = np.pad(knots, degree, "edge"), points[:, None]
    splines = np.eye(len(padded) - 1)[degree + knots[1:-1].searchsorted(points, "right")]
    for step in range(1, degree + 1):
        spans = padded[step:] - padded[:-step]
        lower = splines / np.where(spans > 0, spans, np.inf)
        rising, falling = lower[:, :-1], lower[:, 1:]
        if step + derivative > degree:
            splines = step * (rising - falling)
        else:
            splines = (at - padded[: -step - 1]) * rising + (padded[step + 1 :] - at) * falling
    return np.asarray(splines)


def mean_and_deviation(found: Distribution) -> tuple[float, float]:
    """As in R, the variance divides by one less than the rows."""
    mean = float(np.average(found.values, weights=found.counts))
    return mean, float(np.sqrt(found.counts @ np.square(found.values - mean) / (found.counts.sum() - 1)))


def standardised(variable: Expression, found: Distribution) -> Expression:
    mean, deviation = mean_and_deviation(found)
    return scaled(1 / deviation, shifted(variable, -mean))


def orthogonal_polynomials(variable: Expression, degree: int, found: Distribution) -> tuple[Expression, ...]:
    """Each has unit length over the training rows, as in R. They follow from the three-term recurrence."""
    from numpy.polynomial import Polynomial

    weights = found.counts / found.counts.sum()
    mean, deviation = mean_and_deviation(found)
    points, standard = (found.values - mean) / deviation, standardised(variable, found)
    earlier, last = Polynomial([0.0]), Polynomial([1.0])
    length, basis = 0.0, []
    for _ in range(degree):
        centre = weights @ (points * np.square(last(points)))
        following = Polynomial([-centre, 1.0]) * last - length * earlier
        length = float(np.sqrt(weights @ np.square(following(points))))
        earlier, last = last, following / length
        basis.append(_horner(standard, (last.coef / np.sqrt(found.counts.sum())).tolist()))
    return tuple(basis)


def _horner(variable: Expression, coefficients: list[float]) -> Expression:
    first, *rest = coefficients
    return total([Constant(first), product([variable, _horner(variable, rest)])]) if rest else Constant(first)
