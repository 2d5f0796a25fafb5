"""Sweeps of coordinate descent on g'd + d'(H + diag(ridge))d / 2 + Σ l1 |start + d|.

`terms` has the rows start, g, ridge, l1 and the diagonal of H. A kernel begins at `trail[0]`, writes
each sweep's end into the next row, and returns what the last sweep gained. Only its first sweep
visits coordinates that are zero.
"""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.compiler import compiled


@compiled
def _best(terms: Array, at: int, now: float, bent: float) -> float:
    """The minimum along one coordinate, where `bent` is its entry of H d."""
    start, gradient, ridge, l1, diagonal = (
        terms[0, at],
        terms[1, at],
        terms[2, at],
        terms[3, at],
        terms[4, at],
    )
    pull = (diagonal + ridge) * now - (gradient + bent + ridge * (now - start))
    return float(np.sign(pull) * max(abs(pull) - l1, 0.0) / (diagonal + ridge))


@compiled
def sweep_gram(matrix: Array, terms: Array, trail: Array, bent: Array) -> float:
    """H is written out, and `bent` is kept equal to H d."""
    gain = 0.0
    for sweep in range(1, len(trail)):
        gain, point = 0.0, trail[sweep]
        for at in range(len(point)):
            now = point[at] = trail[sweep - 1, at]
            if now != 0 or sweep == 1:
                point[at] = _best(terms, at, now, bent[at])
                change = point[at] - now
                if change:
                    gain += 0.5 * (terms[4, at] + terms[2, at]) * change * change
                    for other in range(len(bent)):
                        bent[other] += change * matrix[at, other]
    return gain


@compiled
def _dot(starts: Array, rows: Array | None, data: Array, column: int, vector: Array) -> float:
    total, values = 0.0, data[starts[column] : starts[column + 1]]
    if rows is None:
        for at in range(len(values)):
            total += values[at] * vector[at]
    else:
        places = rows[starts[column] : starts[column + 1]]
        for at in range(len(values)):
            total += values[at] * vector[places[at]]
    return total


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
# where there are `shares`. `bent` has each score's weighted change, and then their sum.


@compiled
def _move(
    starts: Array,
    rows: Array | None,
    data: Array,
    weights: Array,
    column: int,
    score: int,
    size: float,
    bent: Array,
) -> None:
    _add(starts, rows, data, column, size, weights[score], bent[score])
    if len(weights) > 1:
        _add(starts, rows, data, column, size, weights[score], bent[-1])


@compiled
def _slope(
    starts: Array, rows: Array | None, data: Array, shares: Array, column: int, score: int, bent: Array
) -> float:
    if len(shares) > 1:
        return float(_coupled_dot(starts, rows, data, column, bent[score], shares[score], bent[-1]))
    return float(_dot(starts, rows, data, column, bent[0]))


@compiled
def bend_columns(
    starts: Array, rows: Array | None, data: Array, weights: Array, owners: Array, step: Array, bent: Array
) -> None:
    for at in range(len(step)):
        if step[at]:
            _move(starts, rows, data, weights, owners[0, at], owners[1, at], step[at], bent)


@compiled
def sweep_columns(
    starts: Array,
    rows: Array | None,
    data: Array,
    weights: Array,
    owners: Array,
    shares: Array,
    terms: Array,
    trail: Array,
    bent: Array,
) -> float:
    gain = 0.0
    for sweep in range(1, len(trail)):
        gain, point = 0.0, trail[sweep]
        for at in range(len(point)):
            now = point[at] = trail[sweep - 1, at]
            if now != 0 or sweep == 1:
                column, score = owners[0, at], owners[1, at]
                point[at] = _best(terms, at, now, _slope(starts, rows, data, shares, column, score, bent))
                change = point[at] - now
                if change:
                    gain += 0.5 * (terms[4, at] + terms[2, at]) * change * change
                    _move(starts, rows, data, weights, column, score, change, bent)
    return gain


@compiled
def column_diagonal(
    starts: Array, rows: Array | None, data: Array, curvature: Array, owners: Array, diagonal: Array
) -> None:
    squares = data * data
    for at in range(len(diagonal)):
        diagonal[at] = _dot(starts, rows, squares, owners[0, at], curvature[owners[1, at]])
