"""A 64-bit key for each row, equal where rows are, in every chunk and every process."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from oddsmith.arrays import Array, to_host
from oddsmith.columns.coded import Coded, Values
from oddsmith.columns.inputs import Inputs
from oddsmith.hashing import GOLDEN_RATIO, hashed, hashed_uniform

# A product with a matrix may round equal rows differently in its last bits.
_ROUNDED_BITS = np.uint64(12)


def feature_keys(inputs: Inputs, most_columns: int | None = None) -> Array:
    """With `most_columns`, only so many count, evenly spread."""
    columns = inputs.as_columns()
    if inputs.matrix is not None and not columns:
        direction = hashed_uniform(np.arange(inputs.n_columns), 0)[:, None]
        product = np.asarray(to_host(inputs.matrix.times_once(direction))[:, 0], np.float64)
        return hashed(product.view(np.uint64) >> _ROUNDED_BITS, 0)
    if not columns:  # as under the formula y ~ 1
        return np.zeros(inputs.n_rows, np.uint64)
    step = 1 if most_columns is None else 1 + (len(columns) - 1) // most_columns
    return column_keys(columns[::step])


def target_keys(targets: Values) -> Array:
    return column_keys([targets] if isinstance(targets, Coded) else list(targets.T))


def column_keys(columns: Sequence[Values]) -> Array:
    keys = np.zeros(1, np.uint64)
    for column in columns:
        keys = _cell_bits(column) + keys
        keys ^= keys >> np.uint64(32)  # a float's low bits are often all zero
        keys *= GOLDEN_RATIO
    return hashed(keys, 0)


def _cell_bits(column: Values) -> Array:
    if isinstance(column, Coded):  # by value, since each chunk has codes of its own
        return np.array([*map(_value_bits, column.values)], np.uint64).take(column.codes)
    numbers = np.add(column, 0.0, dtype=np.float64)  # -0 becomes 0
    numbers[np.isnan(numbers)] = np.nan  # of which there are many kinds
    return np.asarray(numbers.view(np.uint64))


def _value_bits(value: object) -> int:
    text = repr(float(value) if isinstance(value, int) and abs(value) < 2**53 else value).encode()
    return crc32(text) << 32 | crc32(text[::-1])
