"""Compiled loops over rows that lie between the cells of small grids."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.compiler import compiled, compiled_in_order

_ONE = np.uint64(1)


@compiled
def _located(position: float, size: int) -> tuple[np.uint64, float]:
    """The slot at or before a position, short of the last, and the way on to the next. NaN stays NaN."""
    slot = np.int64(position) if position < size - 2 else size - 2
    return np.uint64(slot), position - slot


@compiled_in_order
def look_up(positions: Array, grids: Array, by_cell: Array, scores: Array) -> None:
    for first, first_size, second, second_size, start in grids:
        cells, stride = by_cell[start:], np.uint64(second_size)
        if second_size == 1:
            for row in range(len(scores)):
                at, down = _located(positions[row, first], first_size)
                scores[row] += cells[at] + down * (cells[at + _ONE] - cells[at])
            continue
        for row in range(len(scores)):
            line, down = _located(positions[row, first], first_size)
            slot, across = _located(positions[row, second], second_size)
            at = line * stride + slot
            upper = cells[at] + across * (cells[at + _ONE] - cells[at])
            lower = cells[at + stride] + across * (cells[at + stride + _ONE] - cells[at + stride])
            scores[row] += upper + down * (lower - upper)


@compiled_in_order
def tally(positions: Array, grids: Array, residuals: Array, by_cell: Array) -> None:
    for first, first_size, second, second_size, start in grids:
        cells, stride = by_cell[start:], np.uint64(second_size)
        if second_size == 1:
            for row in range(len(residuals)):
                at, down = _located(positions[row, first], first_size)
                cells[at] += residuals[row] - down * residuals[row]
                cells[at + _ONE] += down * residuals[row]
            continue
        for row in range(len(residuals)):
            line, down = _located(positions[row, first], first_size)
            slot, across = _located(positions[row, second], second_size)
            at, lower = line * stride + slot, down * residuals[row]
            upper = residuals[row] - lower
            cells[at] += upper - across * upper
            cells[at + _ONE] += across * upper
            cells[at + stride] += lower - across * lower
            cells[at + stride + _ONE] += across * lower


@compiled
def write_out(positions: Array, grid: Array, table: Array, values: Array, first_term: int) -> None:
    first, first_size, second, second_size, _ = grid
    number, stride, start = table.dtype.type, np.uint64(second_size), np.uint64(first_term)
    step = _ONE if second_size > 1 else np.uint64(0)
    for row in range(len(values)):
        line, down = _located(positions[row, first], first_size)
        slot, across = _located(positions[row, second], second_size) if step else (step, 0.0)
        at = line * stride + slot
        a, b = number((1 - down) * (1 - across)), number((1 - down) * across)
        c, d = number(down * (1 - across)), number(down * across)
        for term in range(np.uint64(table.shape[1])):
            upper = a * table[at, term] + b * table[at + step, term]
            lower = c * table[at + stride, term] + d * table[at + stride + step, term]
            values[row, start + term] = upper + lower
