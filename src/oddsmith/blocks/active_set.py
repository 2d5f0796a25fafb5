"""Kernels that minimise a quadratic plus an L1 penalty by solving for the terms that are not zero."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.compiler import compiled

_MOST_ROUNDS = 30
# Dependent terms make the Hessian singular, so this share of its diagonal is added to it.
_NUDGE = 1e-12


@compiled
def newton_steps(
    columns: Array, weights: Array, gradients: Array, l1: Array, l2: Array, thetas: Array, most_active: int
) -> None:
    """Move each theta to the minimum of its own quadratic model, for a few dense rows.

    `columns` is (terms, rows), and the other arrays have a row for each theta. The equations of the
    non-zero terms are solved exactly, and then a sweep lets others in.
    """
    upper, face = np.empty((most_active, most_active)), np.empty(most_active, np.intp)
    for model in range(len(thetas)):
        theta, residuals, own, size = thetas[model], gradients[model].copy(), weights[model], 0
        for _ in range(_MOST_ROUNDS):
            size = _extend_factor(columns, own, l2[model], theta, upper, face, size)
            if size < 0:
                break
            size = _solve_face(columns, own, residuals, l1[model], l2[model], theta, upper, face, size)
            if not _sweep_rows(columns, own, residuals, l1[model], l2[model], theta):
                break


@compiled
def _inner(left: Array, right: Array) -> float:
    total = 0.0
    for at in range(len(left)):
        total += left[at] * right[at]
    return total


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
def _extend_factor(
    columns: Array, weights: Array, l2: Array, theta: Array, upper: Array, face: Array, size: int
) -> int:
    """Add the non-zero terms to a factor of the first `size` of `face`. Returns its size, or -1 if full."""
    is_new, entries = theta != 0, np.empty(len(face))
    for at in range(size):
        is_new[face[at]] = False
    for term in np.flatnonzero(is_new):
        if size == len(face):
            return -1
        weighted, edge = weights * columns[term], entries[:size]
        for at in range(size):
            edge[at] = _inner(weighted, columns[face[at]])
        forward_substitute(upper, edge)
        for at in range(size):
            upper[at, size] = edge[at]
        corner = (1 + _NUDGE) * _inner(weighted, columns[term]) + l2[term]
        upper[size, size], face[size] = np.sqrt(corner - _inner(edge, edge)), term
        size += 1
    return size


@compiled
def _solve_face(
    columns: Array,
    weights: Array,
    residuals: Array,
    l1: Array,
    l2: Array,
    theta: Array,
    upper: Array,
    face: Array,
    size: int,
) -> int:
    """Head for the minimum with the signs held. A term that reaches zero leaves, and the rest go on."""
    while True:
        step = np.empty(size)
        for at, term in enumerate(face[:size]):
            penalty = l2[term] * theta[term] + l1[term] * np.sign(theta[term])
            step[at] = -_inner(columns[term], residuals) - penalty
        forward_substitute(upper, step)
        back_substitute(upper, step)
        length, stopped = 1.0, -1
        for at, term in enumerate(face[:size]):
            if l1[term] and theta[term] * (theta[term] + length * step[at]) < 0:
                length, stopped = -theta[term] / step[at], at
        for at, term in enumerate(face[:size]):
            theta[term] = 0.0 if at == stopped else theta[term] + length * step[at]
            _shift(columns[term], weights, length * step[at], residuals)
        if stopped < 0:
            return size
        remove_from_factor(upper, size, stopped)
        size -= 1
        for at in range(stopped, size):
            face[at] = face[at + 1]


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
