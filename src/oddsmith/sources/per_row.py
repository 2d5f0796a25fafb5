"""What users give beside X, read and checked: a target, weight, offset or group for each row."""

from hashlib import blake2b
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.advice import Site
from oddsmith.columns.coded import Coded, Trials, Values, count_codes
from oddsmith.columns.column import Column
from oddsmith.columns.conversion import as_dates, read
from oddsmith.columns.frames import as_array, in_days, kind_of, library_of, series_cells
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.tables import as_numbers
from oddsmith.errors import InputError
from oddsmith.notes import Note


def as_targets(y: Any, task: str, inputs: Inputs) -> Values:
    """Coded labels, or (rows, outputs) numbers, or the two columns of `Trials`."""
    if isinstance(y, Trials):
        return np.hstack(
            [per_row_numbers(y.target, "y", inputs), per_row_numbers(y.trials, "trials", inputs)]
        )
    if task != "classification":
        return per_row_numbers(y, "y", inputs)
    labels = _labels(y)
    check_length("y", len(labels.codes), inputs.n_rows)
    return labels


def as_offsets(given: Any, inputs: Inputs, weights: Array | None) -> Array:
    """Only a row of no weight may lack one."""
    offsets = per_row_numbers(given, "offset", inputs)
    if weights is not None:
        offsets = np.where(np.isfinite(offsets) | (weights > 0)[:, None], offsets, 0.0)
    if (lacks_one := ~np.isfinite(offsets).all(axis=1)).any():
        raise InputError(f"The offset is missing or infinite in {inputs.place(int(lacks_one.argmax()))}.")
    return offsets


def _is_one_column(data: Any) -> bool:
    return len(getattr(data, "shape", ())) == 1


def as_keys(given: Any, what: str, inputs: Inputs, weights: Array | None = None) -> Array:
    """An integer for each row, equal where the rows are of one group, stratum or set."""
    cells = series_cells(given) if _is_one_column(given) else None
    if isinstance(cells, np.ndarray) and cells.dtype == np.int64:
        check_length("groups", len(cells), inputs.n_rows)
        return cells  # each is its own key
    coded = _labels(given)
    check_length("groups", len(coded.codes), inputs.n_rows)
    if None in coded.values and (absent := coded.missing()).any():
        if (is_needed := absent if weights is None else absent & (weights > 0)).any():
            raise InputError(f"The {what} is missing in {inputs.place(int(is_needed.argmax()))}. Fill it in.")
        # The rest count for nothing, so they join another row's group, and do not make one more.
        coded = coded._replace(codes=np.where(absent, coded.codes[absent.argmin()], coded.codes))
    return group_keys(coded)


def group_keys(groups: Coded) -> Array:
    """The same integer in every chunk, process and release, from a frame or from a file."""
    keys, (present, _) = np.zeros(len(groups.values), np.int64), count_codes(groups.codes, len(groups.values))
    keys[present] = [_group_key(groups.values[code]) for code in present.tolist()]
    return keys.take(groups.codes)


def _group_key(label: Any) -> int:
    if isinstance(label, str) and len(label) < 19 and label.isdecimal() and str(int(label)) == label:
        return int(label)
    if isinstance(label, int | float) and label % 1 == 0 and abs(label) < 2**63:
        return int(label)
    return int.from_bytes(blake2b(repr(label).encode(), digest_size=8).digest(), signed=True)


def index_notes(X: Any, **others: Any) -> list[Note]:
    """Rows are paired by position, which is seldom meant where pandas has the same rows in another order."""
    if library_of(X) != "pandas":
        return []
    indexes = {
        name: data.index
        for name, data in others.items()
        if library_of(data) == "pandas" and hasattr(data, "index")
    }
    return [
        Note(
            f"X and {name} have the same index in different orders, but their rows are paired by position. "
            f"If that is not meant, pass {name}.loc[X.index]."
        )
        for name, index in indexes.items()
        if len(index) == len(X.index) and not index.equals(X.index) and index.isin(X.index).all()
    ]


def check_length(name: str, length: int, n_rows: int) -> None:
    if length != n_rows:
        raise InputError(
            f"X has {n_rows:,} rows, but {name} has {length:,}: inconsistent numbers of samples."
        )


def _labels(y: Any) -> Coded:
    if isinstance(y, Coded):
        return y
    if not _is_one_column(y):
        y = as_array(y)
        if y.ndim != 1 and y.shape[1:] != (1,):
            raise InputError(f"y should be a 1d array with one label per row, but its shape is {y.shape}.")
        y = y.ravel()
    if getattr(getattr(y, "dtype", None), "tz", None) is not None:
        return Coded.of(np.asarray(y, object))  # pandas' times keep their zone
    cells = series_cells(y)
    if isinstance(cells, Coded):
        return cells
    # As a label, a date is not a count of days. Python's own dates stop at microseconds.
    if cells.dtype.kind in "mM" and np.datetime_data(cells.dtype)[0] == "ns":
        cells = cells.astype(f"{cells.dtype.kind}8[us]")
    return Coded.of(cells)


def in_training_spelling(column: Column, y: Any, task: str, inputs: Inputs) -> Any:
    """y in the spelling of the training file: its labels, or its numbers."""
    if isinstance(y, Coded | Trials) or len(getattr(y, "shape", [0])) != 1:
        return y  # a chunk's own targets, which have been read
    cells = series_cells(y)
    if column.takes_numbers_as_given and not isinstance(cells, Coded):
        return cells
    values = read(column, in_days(cells), Site("y", inputs.place), kind_of(cells))
    is_date = task == "classification" and column.kind == "date" and not isinstance(values, Coded)
    return as_dates(_labels(values)) if is_date else values


def per_row_numbers(data: Any, name: str, inputs: Inputs) -> Array:
    """A (rows, k) array of floats."""
    columns: list[Values]
    if isinstance(data, Coded):
        columns = [data]
    elif _is_one_column(data):
        columns = [in_days(series_cells(data))]
    else:
        array = as_array(data)
        if array.ndim not in (1, 2) or not array.shape[-1]:
            raise InputError(
                f"{name} must have a value or a row of values per row, but its shape is {array.shape}."
            )
        columns = [in_days(series_cells(cells)) for cells in np.atleast_2d(array.T)]
    check_length(name, len(columns[0].codes if isinstance(columns[0], Coded) else columns[0]), inputs.n_rows)
    numbers = [as_numbers(column, name, inputs) for column in columns]
    return np.asarray(numbers[0], float)[:, None] if len(numbers) == 1 else np.array(numbers, float).T


def as_weights(given: Any, inputs: Inputs) -> Array:
    numbers = per_row_numbers(
        np.full(inputs.n_rows, given) if np.isscalar(given) else given, "sample_weight", inputs
    )
    if numbers.shape[1] != 1:
        raise InputError(f"sample_weight must have one number per row, but its shape is {numbers.shape}.")
    weights = numbers[:, 0]
    if len(weights) and not (weights.min() >= 0 and weights.max() < np.inf):
        row = int(np.argmin((weights >= 0) & (weights < np.inf)))
        what = "negative" if weights[row] < 0 else "missing or infinite"
        raise InputError(
            f"The weight in {inputs.place(row)} is {what} ({weights[row]:g}). Weights must be 0 or more."
        )
    return weights
