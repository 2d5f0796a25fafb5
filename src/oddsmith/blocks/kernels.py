"""Compiled loops over sparse rows. Where `data` is None, Numba compiles a version for all ones."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.compiler import compiled

_ONE = np.uint64(1)  # a plain 1 would turn an unsigned index into a signed one


@compiled
def times_vector(starts: Array, indices: Array, data: Array | None, vector: Array, scores: Array) -> None:
    for row in range(len(scores)):
        total = 0.0
        for at in range(starts[row], starts[row + 1]):
            total += vector[indices[at]] if data is None else data[at] * vector[indices[at]]
        scores[row] = total


@compiled
def t_times_vector(starts: Array, indices: Array, data: Array | None, residuals: Array, sums: Array) -> None:
    for row in range(len(residuals)):
        residual = residuals[row]
        for at in range(starts[row], starts[row + 1]):
            sums[indices[at]] += residual if data is None else data[at] * residual


@compiled
def times_matrix(starts: Array, indices: Array, data: Array | None, matrix: Array, scores: Array) -> None:
    width = matrix.shape[1]
    totals = np.empty(width, matrix.dtype)
    for row in range(scores.shape[1]):
        totals[:] = 0
        for at in range(starts[row], starts[row + 1]):
            term = indices[at]
            value = matrix.dtype.type(1 if data is None else data[at])
            for column in range(width):
                totals[column] += value * matrix[term, column]
        for column in range(width):
            scores[column, row] = totals[column]


@compiled
def t_times_matrix(starts: Array, indices: Array, data: Array | None, residuals: Array, sums: Array) -> None:
    width = sums.shape[1]
    residual = np.empty(width, sums.dtype)
    for row in range(residuals.shape[1]):
        for column in range(width):
            residual[column] = residuals[column, row]
        for at in range(starts[row], starts[row + 1]):
            term = indices[at]
            value = sums.dtype.type(1 if data is None else data[at])
            for column in range(width):
                sums[term, column] += value * residual[column]


@compiled
def half_gram(starts: Array, indices: Array, data: Array | None, weights: Array, half: Array) -> None:
    """Add each pair of a row's entries once, so that half + half' is X' diag(weights) X."""
    for row in range(len(weights)):
        stop = starts[row + 1]
        for first in range(starts[row], stop):
            line = half[indices[first]]
            value = weights[row] if data is None else weights[row] * data[first]
            line[indices[first]] += 0.5 * (value if data is None else value * data[first])
            for second in range(first + _ONE, stop):
                line[indices[second]] += value if data is None else value * data[second]


@compiled
def add_transpose(matrix: Array) -> None:
    size = len(matrix)
    for top in range(0, size, 16):  # in squares, which keeps the column reads in cache
        for left in range(top, size, 16):
            for row in range(top, min(top + 16, size)):
                for column in range(max(left, row), min(left + 16, size)):
                    matrix[row, column] = matrix[column, row] = matrix[row, column] + matrix[column, row]


@compiled
def quadratic_forms(starts: Array, indices: Array, data: Array | None, matrix: Array, forms: Array) -> None:
    for row in range(len(forms)):
        stop = starts[row + 1]
        total = 0.0
        for first in range(starts[row], stop):
            line = matrix[indices[first]]
            value = 1.0 if data is None else data[first]
            inner = 0.5 * value * line[indices[first]]
            for second in range(first + _ONE, stop):
                inner += line[indices[second]] if data is None else line[indices[second]] * data[second]
            total += value * inner
        forms[row] = 2 * total


@compiled
def gather_rows(starts: Array, entries: Array, rows: Array, taken: Array) -> None:
    end = np.uint64(0)
    for row in rows:
        for at in range(starts[row], starts[row + 1]):
            taken[end] = entries[at]
            end += _ONE


@compiled
def has_duplicates(starts: Array, indices: Array, n_terms: int) -> bool:
    last_row = np.full(n_terms, -1)
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            if last_row[indices[at]] == row:
                return True
            last_row[indices[at]] = row
    return False
