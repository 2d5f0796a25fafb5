"""Sweeps of coordinate descent on g'd + d'(H + diag(ridge))d / 2 + Σ l1 |start + d|.

`terms` has the rows start, g, ridge, l1, the diagonal of H, and the lower and upper bounds. A kernel begins
at `trail[0]`, visits coordinates in `order`, writes each sweep's end into the next row, and returns what
the last sweep gained. Only its first sweep visits coordinates that are zero.
"""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.compiler import compiled, compiled_in_order

_MOST_ROUNDS = 30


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


@compiled
def newton_steps(
    columns: Array, weights: Array, gradients: Array, l1: Array, l2: Array, thetas: Array, most_active: int
) -> None:
    """Move each theta to the minimum of its own quadratic model, for a few dense rows.

    `columns` is (terms, rows), and the other arrays have a row for each theta. The equations of the
    non-zero terms are solved exactly, and then a sweep lets others in.
    """
    for model in range(len(thetas)):
        theta, residuals = thetas[model], gradients[model].copy()
        for _ in range(_MOST_ROUNDS):
            face = np.flatnonzero(theta)
            if len(face) > most_active:
                break
            _solve_face(columns, weights[model], residuals, l1[model], l2[model], theta, face)
            if not _sweep_rows(columns, weights[model], residuals, l1[model], l2[model], theta):
                break


@compiled
def _shift(column: Array, weights: Array, size: float, residuals: Array) -> None:
    for row in range(len(column)):
        residuals[row] += size * weights[row] * column[row]


@compiled
def _sweep_rows(columns: Array, weights: Array, residuals: Array, l1: Array, l2: Array, theta: Array) -> bool:
    """One sweep over the terms that are zero. Returns whether any moved."""
    entered = False
    for term in range(len(theta)):
        if theta[term] == 0:
            column = columns[term]
            gradient = _inner(column, residuals)
            if abs(gradient) > l1[term] * (1 + 1e-10):
                curvature = l2[term]
                for row in range(len(column)):
                    curvature += weights[row] * column[row] * column[row]
                theta[term] = -np.sign(gradient) * (abs(gradient) - l1[term]) / curvature
                _shift(column, weights, theta[term], residuals)
                entered = True
    return entered


@compiled
def _solve_face(
    columns: Array, weights: Array, residuals: Array, l1: Array, l2: Array, theta: Array, face: Array
) -> None:
    """Head for the minimum with the signs held. A term that reaches zero stays there, and the rest go on."""
    size = len(face)
    gram, weighted = np.empty((size, size)), np.empty(len(weights))
    upper, step = np.empty((size, size)), np.empty(size)
    for first in range(size):
        for row in range(len(weights)):
            weighted[row] = weights[row] * columns[face[first], row]
        for second in range(first + 1):
            gram[first, second] = _inner(weighted, columns[face[second]])
        gram[first, first] += l2[face[first]] + 1e-12 * gram[first, first]
    length = 0.0
    while length < 1:
        for at, term in enumerate(face):
            step[at] = (
                -_inner(columns[term], residuals) - l2[term] * theta[term] - l1[term] * np.sign(theta[term])
            )
            if theta[term] == 0:
                gram[at], gram[:, at], gram[at, at], step[at] = 0, 0, 1, 0
        _cholesky(gram, upper)
        forward_substitute(upper, step)
        back_substitute(upper, step)
        length, stopped = 1.0, -1
        for at, term in enumerate(face):
            if l1[term] and theta[term] * (theta[term] + length * step[at]) < 0:
                length, stopped = -theta[term] / step[at], term
        for at, term in enumerate(face):
            theta[term] = 0.0 if term == stopped else theta[term] + length * step[at]
            _shift(columns[term], weights, length * step[at], residuals)


@compiled
def _cholesky(lower_half: Array, upper: Array) -> None:
    for size in range(len(upper)):
        column = lower_half[size, :size].copy()
        forward_substitute(upper, column)
        for row in range(size):
            upper[row, size] = column[row]
        upper[size, size] = np.sqrt(lower_half[size, size] - _inner(column, column))


# The kernels below keep an upper triangular R, with R'R = A, in the first `size` rows and columns of `upper`.


@compiled
def remove_from_factor(upper: Array, size: int, gone: int) -> None:
    """Close up a column, and rotate away what that leaves below the diagonal."""
    for row in range(size):
        line = upper[row]
        for column in range(max(gone, row - 1), size - 1):
            line[column] = line[column + 1]
    for row in range(gone, size - 1):
        above, below = upper[row, row : size - 1], upper[row + 1, row : size - 1]
        length = np.hypot(above[0], below[0])
        cosine, sine = above[0] / length, below[0] / length
        for at in range(len(above)):
            above[at], below[at] = (
                cosine * above[at] + sine * below[at],
                cosine * below[at] - sine * above[at],
            )


@compiled
def forward_substitute(upper: Array, vector: Array) -> None:
    """R'⁻¹ b, in place."""
    for row in range(len(vector)):
        vector[row] /= upper[row, row]
        solved, line, rest = vector[row], upper[row, row + 1 : len(vector)], vector[row + 1 :]
        for at in range(len(rest)):
            rest[at] -= solved * line[at]


@compiled
def back_substitute(upper: Array, vector: Array) -> None:
    """R⁻¹ b, in place."""
    for row in range(len(vector) - 1, -1, -1):
        vector[row] = (vector[row] - _inner(vector[row + 1 :], upper[row, row + 1 :])) / upper[row, row]
