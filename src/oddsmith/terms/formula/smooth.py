"""The bases of `ns` and `poly`, as expressions that hold their knots and scales."""

from collections.abc import Sequence

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.inputs import as_inputs
from oddsmith.terms.basis import evaluated
from oddsmith.terms.calculus import ZERO, difference, scaled, shifted, squared
from oddsmith.terms.cells import Cells
from oddsmith.terms.distribution import Distribution
from oddsmith.terms.expression import Call, Cell, Constant, Expression, product, total


def natural_spline(variable: Expression, knots: Sequence[float]) -> tuple[Expression, ...]:
    """Cubic between the rising knots, straight beyond them, and zero at the first, so it spans R's `ns`.

    This is the truncated power basis of Hastie, Tibshirani and Friedman (2009), section 5.2.1.
    """
    span = knots[-1] - knots[0]

    def past(knot: float) -> Expression:
        return scaled(1 / span, shifted(variable, -knot))

    def cube_past(knot: float) -> Expression:
        beyond = Call("max", (past(knot), ZERO))
        return product([squared(beyond), beyond])  # many times quicker than a third power

    def divided(knot: float) -> Expression:
        return scaled(span / (knots[-1] - knot), difference(cube_past(knot), cube_past(knots[-1])))

    return past(knots[0]), *(difference(divided(knot), divided(knots[-2])) for knot in knots[:-2])


def mixing_into_b_splines(knots: Sequence[float]) -> tuple[tuple[float, ...], ...]:
    """The mixing that turns `natural_spline` into R's basis, whose coefficients are all of a moderate size.

    That is the B-splines but the first, rotated so that they have no curvature at either end. A natural
    spline is fixed by its values at the knots, so the two bases need only be matched there.
    """
    points = np.array(knots)
    rotation = np.linalg.qr(cubic_b_splines(points, 2)[[0, -1], 1:].T, mode="complete").Q[:, 2:]
    own = evaluated(natural_spline(Cell(0), knots), Cells(as_inputs(points[1:, None])))
    return tuple(map(tuple, np.linalg.solve(own, cubic_b_splines(points)[1:, 1:] @ rotation).tolist()))


def cubic_b_splines(knots: Array, derivative: int = 0) -> Array:
    """Their values at their own knots, as (knots, splines), by the recursion of Cox and de Boor.

    SciPy's would add a quarter of a second to every command, for its import.
    """
    padded, at = np.pad(knots, 3, "edge"), knots[:, None]
    # Each knot lies in the interval that it opens, but the last in the one that it closes.
    splines = np.eye(len(padded) - 1)[3 + np.arange(len(knots)).clip(max=len(knots) - 2)]
    for degree in (1, 2, 3):
        spans = padded[degree:] - padded[:-degree]
        lower = splines / np.where(spans > 0, spans, np.inf)
        if degree + derivative > 3:
            splines = degree * (lower[:, :-1] - lower[:, 1:])
        else:
            splines = (at - padded[: -degree - 1]) * lower[:, :-1] + (padded[degree + 1 :] - at) * lower[
                :, 1:
            ]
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
