"""A compiled loop that finds the largest few of each dense row's products with some coefficients."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.compiler import compiled_in_order


@compiled_in_order
def rank_products(values: Array, centre: Array, coefficients: Array, mask: int, found: Array) -> None:
    """Fill `found`, as (ranks, rows), with 1 + the column of each largest positive (x - centre) · w, or 0.

    Positive floats order as their bits do. The last bits, those of `mask`, are given to the column's number,
    so that a plain maximum finds both, with vector instructions. The first of equal products wins.
    """
    products = np.zeros(values.shape[1])
    bits = products.view(np.int64)
    for row in range(len(values)):
        for column in range(len(products)):
            products[column] = (values[row, column] - centre[column]) * coefficients[column]
        limit = np.iinfo(np.int64).max
        for rank in range(len(found)):
            best = 0
            for column in range(len(products)):
                key = (bits[column] | mask) - column
                best = max(best, key if key < limit else 0)
            limit = best
            found[rank, row] = mask + 1 - (best & mask) if best > mask else 0
