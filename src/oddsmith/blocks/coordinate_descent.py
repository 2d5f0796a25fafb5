"""Sweeps of coordinate descent on g'd + d'(H + diag(ridge))d / 2 + Σ l1 |start + d|.

`terms` has the rows start, g, ridge, l1, the diagonal of H, and the lower and upper bounds. A kernel begins
at `trail[0]`, visits coordinates in `order`, writes each sweep's end into the next row, and returns what
the last sweep gained. Only its first sweep visits coordinates that are zero.
"""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.compiler import compiled


@compiled
def _best(terms: Array, at: int, now: float, product: float) -> float:
    """The minimum along one coordinate, where `product` is its entry of H d."""
    start, ridge, curvature = terms[0, at], terms[2, at], terms[2, at] + terms[4, at]
    pull = curvature * now - (terms[1, at] + product + ridge * (now - start))
    best = np.sign(pull) * max(abs(pull) - terms[3, at], 0.0) / curvature
    return float(min(max(best, terms[5, at]), terms[6, at]))


@compiled
def sweep_gram(matrix: Array, terms: Array, order: Array, trail: Array, product: Array) -> float:
    """H is written out, and `product` is kept equal to H d."""
    gain = 0.0
    for sweep in range(1, len(trail)):
        gain, point = 0.0, trail[sweep]
        for at in range(len(point)):
            point[at] = trail[sweep - 1, at]
        for at in order:
            now = point[at]
            if now != 0 or sweep == 1:
                point[at] = _best(terms, at, now, product[at])
                change = point[at] - now
                if change:
                    gain += 0.5 * (terms[4, at] + terms[2, at]) * change * change
                    for other in range(len(product)):
                        product[other] += change * matrix[at, other]
    return gain


# In the kernels below, H is held as columns of X, without row numbers where they are dense. A coordinate
# belongs to a column and a score. A row's Hessian in its scores is diag(weights), less weights shares'
# where there are several. `product` has each score's weighted change, and then their sum.
# Nothing is sliced, since on a short column a slice takes longer than the arithmetic.


@compiled
def _span(starts: Array, column: int) -> tuple[np.uint64, np.uint64]:
    """Its first entry and its length. Unsigned indices spare Numba a check for negative ones."""
    return np.uint64(starts[column]), np.uint64(starts[column + 1] - starts[column])


@compiled
def _row(rows: Array | None, first: np.uint64, at: int) -> int:
    return at if rows is None else rows[first + at]


@compiled
def _move(
    starts: Array,
    rows: Array | None,
    data: Array,
    weights: Array,
    column: int,
    score: int,
    size: float,
    product: Array,
) -> None:
    first, length = _span(starts, column)
    for at in range(length):
        row = _row(rows, first, at)
        product[score, row] += size * data[first + at] * weights[score, row]
    for at in range(length if len(weights) > 1 else np.uint64(0)):
        row = _row(rows, first, at)
        product[-1, row] += size * data[first + at] * weights[score, row]


@compiled
def _product_entry(
    starts: Array, rows: Array | None, data: Array, shares: Array, column: int, score: int, product: Array
) -> float:
    total, (first, length) = 0.0, _span(starts, column)
    if len(shares) == 1:
        for at in range(length):
            total += data[first + at] * product[0, _row(rows, first, at)]
    else:
        for at in range(length):
            row = _row(rows, first, at)
            total += data[first + at] * (product[score, row] - shares[score, row] * product[-1, row])
    return total


@compiled
def multiply_columns(
    starts: Array, rows: Array | None, data: Array, weights: Array, owners: Array, step: Array, product: Array
) -> None:
    for at in range(len(step)):
        if step[at]:
            _move(starts, rows, data, weights, owners[0, at], owners[1, at], step[at], product)


@compiled
def sweep_columns(
    starts: Array,
    rows: Array | None,
    data: Array,
    weights: Array,
    owners: Array,
    shares: Array,
    terms: Array,
    order: Array,
    trail: Array,
    product: Array,
) -> float:
    gain = 0.0
    for sweep in range(1, len(trail)):
        gain, point = 0.0, trail[sweep]
        for at in range(len(point)):
            point[at] = trail[sweep - 1, at]
        for at in order:
            now = point[at]
            if now != 0 or sweep == 1:
                column, score = owners[0, at], owners[1, at]
                point[at] = _best(
                    terms, at, now, _product_entry(starts, rows, data, shares, column, score, product)
                )
                change = point[at] - now
                if change:
                    gain += 0.5 * (terms[4, at] + terms[2, at]) * change * change
                    _move(starts, rows, data, weights, column, score, change, product)
    return gain


@compiled
def column_diagonal(
    starts: Array, rows: Array | None, data: Array, curvature: Array, owners: Array, diagonal: Array
) -> None:
    for coordinate in range(len(diagonal)):
        total, (first, length) = 0.0, _span(starts, owners[0, coordinate])
        for at in range(length):
            total += data[first + at] ** 2 * curvature[owners[1, coordinate], _row(rows, first, at)]
        diagonal[coordinate] = total
