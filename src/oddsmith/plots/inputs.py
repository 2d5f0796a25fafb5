"""The X of a plot: reading it, sampling it, and taking its columns."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.columns.coded import Coded, Values
from oddsmith.columns.frames import as_array
from oddsmith.columns.inputs import Inputs, as_inputs
from oddsmith.columns.tables import as_numbers, read_inputs, typed
from oddsmith.errors import InputError
from oddsmith.model import Model
from oddsmith.notes import listing
from oddsmith.sources.sample import SAMPLE_ROWS

_FEWEST_SAMPLE_ROWS = 200
_SAMPLE_ENTRIES = 4_000_000

Features = Sequence[str | int] | str | int | None


def inputs_of(X: Any, model: Model | None = None, names: Sequence[str] | None = None) -> Inputs:
    """A flat X is one feature. `names` names the columns of an array."""
    if isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1:
        names = [X.name] if names is None and isinstance(getattr(X, "name", None), str) else names
        X = as_array(X)
        X = X[:, None] if X.ndim == 1 else X
    encoding = model.encoding if model else None
    inputs = as_inputs(X, encoding.names if encoding else None)
    if not inputs.n_rows or not inputs.n_columns:
        raise InputError("There is nothing to draw: X has no rows or no columns.")
    if encoding and inputs.n_columns != encoding.n_columns:
        raise InputError(f"X has {inputs.n_columns} columns, but the model has {encoding.n_columns}.")
    if names is not None and len(names) != inputs.n_columns:
        raise InputError(f"X has {inputs.n_columns} columns, but {len(names)} names were given.")
    inputs = read_inputs(model.columns, inputs, []) if model else typed(inputs)
    known = inputs.names or (encoding.names if encoding else None)
    return replace(inputs, names=known if names is None else tuple(map(str, names)))


def sampled(inputs: Inputs) -> Inputs:
    width = inputs.n_columns if inputs.matrix is None else inputs.matrix.entries_per_row
    size = int(np.clip(_SAMPLE_ENTRIES / (width + 1), _FEWEST_SAMPLE_ROWS, SAMPLE_ROWS))
    return inputs if inputs.n_rows <= size else inputs.take(drawn(inputs.n_rows, size))


def drawn(count: int, size: int) -> Array:
    """The positions of up to `size` of `count` rows, at random but the same every time."""
    return np.sort(np.random.default_rng(0).choice(count, min(size, count), replace=False))


def column_of(inputs: Inputs, position: int) -> Values:
    if inputs.matrix is None:
        return inputs.columns[position]
    if isinstance(inputs.matrix, DenseBlock):
        return inputs.matrix.source[:, position]
    return inputs.matrix.columns(np.array([position])).dense()[:, 0]


def numbers_of(inputs: Inputs, position: int) -> Array:
    column = column_of(inputs, position)
    if isinstance(column, Coded):
        return as_numbers(column, inputs.name(position), inputs)
    return column.astype(float)


def percentiles(inputs: Inputs, position: int, ranks: list[int]) -> list[float]:
    """Values that the column really has, so that a flag is never held at a half. Zeros where it has none."""
    values = numbers_of(inputs, position)
    known = np.sort(values[np.isfinite(values)])
    return [float(known[(len(known) - 1) * rank // 100]) if len(known) else 0.0 for rank in ranks]


def positions_of(features: Features, inputs: Inputs) -> list[int]:
    """Where one or two columns are, given their names or positions."""
    chosen = [features] if isinstance(features, str | int | Integral) else list(features or ())
    names = [inputs.name(position) for position in range(inputs.n_columns)]
    for feature in chosen:
        if feature not in (names if isinstance(feature, str) else range(len(names))):
            raise InputError(f"There is no feature {feature!r} to draw. The features are {listing(names)}.")
    positions = [names.index(feature) if isinstance(feature, str) else int(feature) for feature in chosen]
    if len(positions) not in (1, 2) or len(set(positions)) < len(positions):
        raise InputError(f"Choose one feature to draw, or two different ones; got {listing(chosen)}.")
    return positions
