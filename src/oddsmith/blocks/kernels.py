"""Compiled loops over sparse rows. Where `data` is None, Numba compiles a version for all ones."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.compiler import compiled, compiled_in_order

# A plain 1 would turn an unsigned index into a signed one.
_ONE, _TWO, _THREE, _FOUR = np.arange(1, 5, dtype=np.uint64)


@compiled_in_order
def times_vector(starts: Array, indices: Array, data: Array | None, vector: Array, scores: Array) -> None:
    for row in range(len(scores)):
        at, stop = starts[row], starts[row + 1]
        even = odd = 0.0  # two sums, so that neither waits for the other
        while at + _ONE < stop:
            even += vector[indices[at]] * (1.0 if data is None else data[at])
            odd += vector[indices[at + _ONE]] * (1.0 if data is None else data[at + _ONE])
            at += _TWO
        if at < stop:
            even += vector[indices[at]] * (1.0 if data is None else data[at])
        scores[row] = even + odd


@compiled
def t_times_vector(starts: Array, indices: Array, data: Array | None, residuals: Array, sums: Array) -> None:
    for row in range(len(residuals)):
        residual = residuals[row]
        for at in range(starts[row], starts[row + 1]):
            sums[indices[at]] += residual if data is None else data[at] * residual


@compiled
def power_sums(starts: Array, indices: Array, data: Array, weights: Array, sums: Array) -> None:
    for row in range(len(weights)):
        weight = np.float64(weights[row])
        for at in range(starts[row], starts[row + 1]):
            term, value = indices[at], data[at]
            sums[term, 0] += weight * value
            sums[term, 1] += weight * value * value


@compiled
def times_matrix(starts: Array, indices: Array, data: Array | None, matrix: Array, scores: Array) -> None:
    width, number = np.uint64(matrix.shape[1]), matrix.dtype.type
    totals = np.empty(matrix.shape[1], matrix.dtype)
    for row in range(scores.shape[1]):
        totals[:] = 0
        at, stop = starts[row], starts[row + 1]
        while at + _THREE < stop:  # four entries a round, since starting the inner loop costs the most
            a, b, c, d = indices[at], indices[at + _ONE], indices[at + _TWO], indices[at + _THREE]
            p = q = r = s = number(1)
            if data is not None:
                p, q = number(data[at]), number(data[at + _ONE])
                r, s = number(data[at + _TWO]), number(data[at + _THREE])
            for k in range(width):
                totals[k] += p * matrix[a, k] + q * matrix[b, k] + r * matrix[c, k] + s * matrix[d, k]
            at += _FOUR
        for last in range(at, stop):
            a, p = indices[last], number(1 if data is None else data[last])
            for k in range(width):
                totals[k] += p * matrix[a, k]
        for k in range(width):
            scores[k, row] = totals[k]


@compiled
def t_times_matrix(starts: Array, indices: Array, data: Array | None, residuals: Array, sums: Array) -> None:
    width, number = np.uint64(sums.shape[1]), sums.dtype.type
    residual = np.empty(sums.shape[1], sums.dtype)
    for row in range(residuals.shape[1]):
        for k in range(width):
            residual[k] = residuals[k, row]
        for at in range(starts[row], starts[row + 1]):
            term, value = indices[at], number(1 if data is None else data[at])
            for k in range(width):
                sums[term, k] += value * residual[k]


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
def squared_lengths(starts: Array, indices: Array, data: Array | None, lengths: Array) -> None:
    for row in range(len(lengths)):
        total = 0.0
        for at in range(starts[row], starts[row + 1]):
            total += 1.0 if data is None else data[at] * data[at]
        lengths[row] = total


@compiled
def gather_rows(starts: Array, entries: Array, rows: Array, taken: Array) -> None:
    end = np.uint64(0)
    for row in rows:
        for at in range(starts[row], starts[row + 1]):
            taken[end] = entries[at]
            end += _ONE


@compiled
def keep_terms(
    starts: Array,
    indices: Array,
    data: Array | None,
    places: Array,
    new_starts: Array,
    new_indices: Array,
    new_data: Array | None,
) -> None:
    """Move each entry to its term's place, or drop it at -1."""
    end = np.uint64(0)
    for row in range(len(starts) - 1):
        new_starts[row] = end
        for at in range(starts[row], starts[row + 1]):
            # A dropped entry is written too, and overwritten: no processor could predict that branch.
            new_indices[end] = place = places[indices[at]]
            if data is not None and new_data is not None:
                new_data[end] = data[at]
            end += np.uint64(place >= 0)
    new_starts[-1] = end


@compiled
def regroup(
    starts: Array,
    indices: Array,
    data: Array | None,
    places: Array,
    factors: Array,
    new_starts: Array,
    new_indices: Array,
    new_data: Array,
) -> None:
    """The same, and each entry is multiplied by its term's factor. Entries that meet are added."""
    written_at = np.full(places.max() + 1, -1)
    end = 0
    for row in range(len(starts) - 1):
        new_starts[row] = first = end
        for at in range(starts[row], starts[row + 1]):
            place, value = places[indices[at]], (1.0 if data is None else data[at]) * factors[indices[at]]
            if place >= 0 and written_at[place] >= first:
                new_data[written_at[place]] += value
            elif place >= 0:
                new_indices[end], new_data[end], written_at[place] = place, value, end
                end += 1
    new_starts[-1] = end


@compiled
def has_duplicates(starts: Array, indices: Array, n_terms: int) -> bool:
    last_row = np.full(n_terms, -1)
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            if last_row[indices[at]] == row:
                return True
            last_row[indices[at]] = row
    return False
