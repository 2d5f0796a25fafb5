"""X in any of the forms that users bring, behind one face."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.arrays import Array, is_device_array
from oddsmith.blocks import Block, DenseBlock, DeviceBlock, SparseBlock
from oddsmith.columns.coded import Coded
from oddsmith.columns.frames import (
    Column,
    array_column,
    as_array,
    declared_if_dictionary,
    library_of,
    pandas_column,
    polars_column,
)
from oddsmith.errors import InputError
from oddsmith.notes import listing


def numbered_row(row: int) -> str:
    return f"row {row:,} (counting from 0)"


@dataclass(slots=True)
class Inputs:
    """Either one `matrix` of numbers, used as it stands, or a list of `columns`."""

    n_rows: int
    matrix: Block | None = None
    columns: Sequence[Column] = ()
    names: tuple[str, ...] | None = None
    place: Callable[[int], str] = numbered_row
    """Says where a row is, for messages."""

    @property
    def n_columns(self) -> int:
        return len(self.columns) if self.matrix is None else self.matrix.n_terms

    def name(self, position: int) -> str:
        return f"x{position + 1}" if self.names is None else self.names[position]

    def as_columns(self) -> Sequence[Column]:
        """Empty for a matrix that is not a NumPy array."""
        return list(self.matrix.source.T) if isinstance(self.matrix, DenseBlock) else self.columns

    def take(self, rows: Array) -> "Inputs":
        columns = [column.take(rows) for column in self.columns]
        matrix, place = self.matrix and self.matrix.take(rows), self.place
        return Inputs(len(rows), matrix, columns, self.names, lambda row: place(int(rows[row])))


def as_inputs(data: Any, wanted: tuple[str, ...] | None = None) -> Inputs:
    """From an array, a sparse matrix or a table. A table with names gives its `wanted` columns."""
    if isinstance(data, Inputs):
        return data
    if isinstance(data, Block):
        return Inputs(data.n_rows, data)
    if type(data) is not np.ndarray:
        library = library_of(data)
        if library == "scipy" and data.ndim == 2:
            _refuse_complex(data.dtype)
            return Inputs(data.shape[0], SparseBlock.from_scipy(data))
        if library == "pandas" and hasattr(data, "columns"):
            return _from_pandas(data, wanted)
        if library in ("polars", "pyarrow") and hasattr(type(data), "schema"):
            return _from_polars(data, wanted)
        if is_device_array(data) and data.ndim == 2:
            return Inputs(data.shape[0], DeviceBlock.of(data))
        data = as_array(data)
    if data.ndim != 2:
        raise InputError(
            f"X must have rows and columns, but its shape is {data.shape}. Reshape your data with "
            "X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one row."
        )
    if data.dtype.kind in "biuf":
        return Inputs(len(data), DenseBlock(data))
    return Inputs(len(data), columns=[array_column(cells) for cells in data.T])


def _refuse_complex(dtype: Any) -> None:
    array_column(np.zeros(0, dtype))


def _chosen(names: list[Any], wanted: tuple[str, ...] | None) -> tuple[str, ...] | None:
    """The names to read; None where the columns are only numbered."""
    if not any(isinstance(name, str) for name in names):
        return None
    counts = Counter(map(str, names))
    chosen = wanted or tuple(counts)
    if absent := [name for name in chosen if name not in counts]:
        raise InputError(f"The model needs columns that are missing from the data: {listing(absent)}.")
    if repeated := [name for name in chosen if counts[name] > 1]:
        raise InputError(f"Several columns have the same name: {listing(repeated)}. Rename or drop them.")
    return chosen


def _from_pandas(frame: Any, wanted: tuple[str, ...] | None) -> Inputs:
    given = frame.columns.tolist()
    names = _chosen(given, wanted)
    if names is not None and list(names) != given:
        positions = {str(name): position for position, name in enumerate(given)}
        frame = frame.iloc[:, [positions[name] for name in names]]
    dtypes = set(frame.dtypes.tolist())
    if len(dtypes) == 1 and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return replace(as_inputs(frame.to_numpy()), names=names)  # usually a view
    return Inputs(len(frame), columns=[pandas_column(series) for _, series in frame.items()], names=names)


def _from_polars(table: Any, wanted: tuple[str, ...] | None) -> Inputs:
    import polars as pl

    frame = table.collect() if isinstance(table, pl.LazyFrame) else pl.DataFrame(table)
    names = _chosen(frame.columns, wanted) or ()
    columns = [polars_column(frame.get_column(name)) for name in names]
    if library_of(table) == "pyarrow":
        types = [table.schema.field(name).type for name in names]
        columns = list(map(declared_if_dictionary, columns, types))
    return Inputs(frame.height, columns=columns, names=names)


def missing_cells(column: Column) -> Array:
    return column.missing() if isinstance(column, Coded) else column != column
