"""Sweeps of coordinate descent on g'd + d'(H + diag(ridge))d / 2 + Σ l1 |start + d|.

`terms` has the rows start, g, ridge, l1, the diagonal of H, and the lower and upper bounds. A kernel begins
at `trail[0]`, visits coordinates in `order`, writes each sweep's end into the next row, and returns what
the last sweep gained. Only its first sweep visits coordinates that are zero.
"""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.compiler import compiled, compiled_in_order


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


@compiled
def _inner(left: Array, right: Array) -> float:
    total = 0.0
    for at in range(len(left)):
        total += left[at] * right[at]
    return total


@compiled_in_order
def _dot(starts: Array, rows: Array | None, data: Array, column: int, vector: Array) -> float:
    values = data[starts[column] : starts[column + 1]]
    if rows is None:
        return float(_inner(values, vector))
    places = rows[starts[column] : starts[column + 1]]
    # Two sums, so that neither waits for the other.
    even, odd = values[-1] * vector[places[-1]] if len(values) % 2 else 0.0, 0.0
    for pair in range(len(values) // 2):
        even += values[2 * pair] * vector[places[2 * pair]]
        odd += values[2 * pair + 1] * vector[places[2 * pair + 1]]
    return even + odd


@compiled
def _add(
    starts: Array, rows: Array | None, data: Array, column: int, size: float, weights: Array, sums: Array
) -> None:
    values = data[starts[column] : starts[column + 1]]
    if rows is None:
        for at in range(len(values)):
            sums[at] += size * values[at] * weights[at]
    else:
        places = rows[starts[column] : starts[column + 1]]
        for at in range(len(values)):
            sums[places[at]] += size * values[at] * weights[places[at]]


@compiled
def _coupled_dot(
    starts: Array, rows: Array | None, data: Array, column: int, own: Array, shares: Array, common: Array
) -> float:
    total, values = 0.0, data[starts[column] : starts[column + 1]]
    if rows is None:
        for at in range(len(values)):
            total += values[at] * (own[at] - shares[at] * common[at])
    else:
        places = rows[starts[column] : starts[column + 1]]
        for at in range(len(values)):
            row = places[at]
            total += values[at] * (own[row] - shares[row] * common[row])
    return total


# In the kernels below, H is held as columns of X, without row numbers where they are dense. A coordinate
# belongs to a column and a score. A row's Hessian in its scores is diag(weights), less weights shares'
# where there are `shares`. `product` has each score's weighted change, and then their sum.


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
    _add(starts, rows, data, column, size, weights[score], product[score])
    if len(weights) > 1:
        _add(starts, rows, data, column, size, weights[score], product[-1])


@compiled
def _product_entry(
    starts: Array, rows: Array | None, data: Array, shares: Array, column: int, score: int, product: Array
) -> float:
    if len(shares) > 1:
        return float(_coupled_dot(starts, rows, data, column, product[score], shares[score], product[-1]))
    return float(_dot(starts, rows, data, column, product[0]))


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
    squares = data * data
    for at in range(len(diagonal)):
        diagonal[at] = _dot(starts, rows, squares, owners[0, at], curvature[owners[1, at]])
