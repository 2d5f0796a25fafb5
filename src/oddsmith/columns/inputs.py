"""X in any of the forms that users bring, behind one face."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from oddsmith.arrays import Array, is_device_array
from oddsmith.blocks import Block, DenseBlock, DeviceBlock, SparseBlock
from oddsmith.columns.advice import Place
from oddsmith.columns.coded import Coded, Values
from oddsmith.columns.column import Columns, Kind
from oddsmith.columns.frames import (
    array_cells,
    as_array,
    in_days,
    kind_of,
    library_of,
    named_columns,
    narwhals_cells,
    pandas_cells,
    series_cells,
    through_narwhals,
)
from oddsmith.columns.levels import nearest
from oddsmith.columns.names import respelled
from oddsmith.errors import InputError
from oddsmith.notes import listing


def numbered_row(row: int) -> str:
    return f"row {row:,} (counting from 0)"


@dataclass(slots=True)
class Inputs:
    """Either one `matrix` of numbers, used as it stands, or a list of `columns`."""

    n_rows: int
    matrix: Block | None = None
    columns: Sequence[Values] = ()
    names: tuple[str, ...] | None = None
    place: Place = numbered_row
    raw: bool = False
    """Whether the cells are as the user gave them, and have yet to be read by their Columns."""
    types: Columns | None = None
    """The Columns that the cells were read by, or are to be."""
    times: Mapping[int, Kind] = field(default_factory=dict)
    """The raw columns that arrived as dates or durations, and are now in days."""

    @property
    def n_columns(self) -> int:
        return len(self.columns) if self.matrix is None else self.matrix.n_terms

    def name(self, position: int) -> str:
        return f"x{position + 1}" if self.names is None else self.names[position]

    def as_columns(self) -> Sequence[Values]:
        """Empty for a matrix that is not a NumPy array."""
        return list(self.matrix.source.T) if isinstance(self.matrix, DenseBlock) else self.columns

    def rows(self, start: int, stop: int) -> "Inputs":
        """A view of a run of rows."""
        if stop - start == self.n_rows:
            return self
        span, place = slice(start, stop), self.place
        columns = [
            each._replace(codes=each.codes[span]) if isinstance(each, Coded) else each[span]
            for each in self.columns
        ]
        matrix = self.matrix and self.matrix.rows(start, stop)
        return replace(
            self, n_rows=stop - start, matrix=matrix, columns=columns, place=lambda row: place(start + row)
        )

    def take(self, rows: Array) -> "Inputs":
        columns = [column.take(rows) for column in self.columns]
        matrix, place = self.matrix and self.matrix.take(rows), self.place
        return replace(
            self, n_rows=len(rows), matrix=matrix, columns=columns, place=lambda row: place(int(rows[row]))
        )


def as_inputs(data: Any, wanted: tuple[str, ...] | None = None) -> Inputs:
    """From an array, a sparse matrix or a table. A table with names gives its `wanted` columns."""
    if isinstance(data, Inputs):
        return data
    if isinstance(data, Block):
        return Inputs(data.n_rows, data)
    if type(data) is not np.ndarray:
        library = library_of(data)
        if library == "scipy" and data.ndim == 2:
            array_cells(np.zeros(0, data.dtype))  # refuses complex numbers
            return Inputs(data.shape[0], SparseBlock.from_scipy(data))
        if library == "pandas" and hasattr(data, "columns"):
            return _from_pandas(data, wanted)
        if is_device_array(data) and data.ndim == 2:
            return Inputs(data.shape[0], DeviceBlock.of(data))
        if (columns := named_columns(data, is_row=wanted is not None)) is not None:
            return _from_columns(columns, wanted)
        frame = through_narwhals(data)
        if hasattr(frame, "columns"):
            names, positions = _chosen(frame.columns, wanted)
            series = map(frame.get_column, map(frame.columns.__getitem__, positions))
            return of_columns(len(frame), list(map(narwhals_cells, series)), names)
        data = as_array(data)
    if data.ndim != 2:
        raise InputError(
            f"X must have rows and columns, but its shape is {data.shape}. Reshape your data with "
            "X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one row."
        )
    if data.dtype.kind in "biuf":
        return Inputs(len(data), DenseBlock(data), raw=True)
    return of_columns(len(data), [array_cells(cells) for cells in data.T], None)


def of_columns(n_rows: int, columns: list[Values], names: tuple[str, ...] | None) -> Inputs:
    times = {at: kind for at, kind in enumerate(map(kind_of, columns)) if kind != "number"}
    columns = list(map(in_days, columns)) if times else columns
    return Inputs(n_rows, None, columns, names, raw=True, times=times)


def _name_of(label: Any) -> str:
    """The parts of a MultiIndex label are joined, as they are when such a frame is flattened."""
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _chosen(
    labels: list[Any], wanted: tuple[str, ...] | None
) -> tuple[tuple[str, ...] | None, Sequence[int]]:
    """The names to read, or None where the columns are only numbered, and their positions."""
    if not any(isinstance(label, str | tuple) for label in labels):
        return None, range(len(labels))
    names = tuple(labels if set(map(type, labels)) == {str} else map(_name_of, labels))
    if wanted in (None, names) and len(set(names)) == len(names):
        return names, range(len(names))
    chosen = names if wanted is None else wanted
    names = tuple(respelled(names, chosen))
    positions = dict(zip(names, range(len(names)), strict=True))
    if absent := [name for name in chosen if name not in positions]:
        meant = nearest(absent[0], [name for name in names if name not in chosen])
        raise InputError(
            f"The model needs columns that are missing from the data: {listing(absent)}."
            + (f" Did you mean {meant!r}?" if meant else "")
        )
    counts = Counter(names)
    if repeated := [name for name in dict.fromkeys(chosen) if counts[name] > 1]:
        raise InputError(f"Several columns have the same name: {listing(repeated)}. Rename or drop them.")
    return chosen, [positions[name] for name in chosen]


def _from_columns(columns: Mapping[Any, Any], wanted: tuple[str, ...] | None) -> Inputs:
    names, positions = _chosen(list(columns), wanted)
    cells = list(columns.values())
    return of_columns(len(cells[0]), [series_cells(cells[at]) for at in positions], names)


def _from_pandas(frame: Any, wanted: tuple[str, ...] | None) -> Inputs:
    names, positions = _chosen(frame.columns.tolist(), wanted)
    if not isinstance(positions, range):
        frame = frame.iloc[:, positions]
    dtypes = set(frame.dtypes.tolist())
    if len(dtypes) == 1 and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return Inputs(len(frame), DenseBlock(frame.to_numpy()), names=names, raw=True)  # usually a view
    return of_columns(len(frame), [pandas_cells(series) for _, series in frame.items()], names)


def missing_cells(column: Values) -> Array:
    return column.missing() if isinstance(column, Coded) else column != column
