"""Cells out of frames and series: numbers and times as arrays, and the rest as codes.

Every library's frame is taken through narwhals, but for pandas': there its wrappers would treble the
cost of scoring one row, and it has no type for periods or for objects.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from oddsmith.arrays import Array, on_host, packages_of
from oddsmith.columns.coded import Coded, Values
from oddsmith.columns.column import Kind
from oddsmith.errors import InputError

_DAY = np.timedelta64(1, "D")
_TIME_KINDS: dict[str, Kind] = {"M": "date", "m": "duration"}


def library_of(data: Any) -> str:
    """The package that defines the type of `data`, or a base of it. Nothing is imported to find out."""
    packages = packages_of(data)
    for package in packages:
        if package in ("pandas", "polars", "pyarrow", "scipy"):
            return package
    return packages[0]


def through_narwhals(data: Any) -> Any:
    """A narwhals frame or series in memory, or None if `data` is neither."""
    if library_of(data) in ("numpy", "builtins"):
        return None
    import narwhals as nw

    try:
        wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as cause:
        raise InputError(f"Several columns have the same name. Rename or drop them. {cause}") from None
    if isinstance(wrapped, nw.LazyFrame):
        return wrapped.collect()
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def named_columns(data: Any, is_row: bool = False) -> dict[Any, Any] | None:
    """The columns of a dict of columns, of a list of records or of one record; else None.

    `is_row` says that a pandas series whose index holds names is a record too.
    """
    if is_row and library_of(data) == "pandas" and getattr(data, "ndim", 0) == 1:
        data = dict(data) if all(isinstance(name, str) for name in data.keys()) else data  # noqa: SIM118
    if isinstance(data, Mapping) and not any(map(np.ndim, data.values())):
        data = [data]
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        if not all(isinstance(record, Mapping) for record in data):
            raise InputError("Some of the rows are dicts and some are not. Give them all in one form.")
        names = dict.fromkeys(name for record in data for name in record)
        data = {name: [record.get(name) for record in data] for name in names}
    if not isinstance(data, Mapping):
        return None
    shapes = set(map(np.shape, data.values()))
    if list(map(len, shapes)) != [1]:
        raise InputError("A dict of columns needs a list of cells for each name, all of the same length.")
    return dict(data)


def kind_of(cells: Values) -> Kind:
    """What cells hold that are not text."""
    return "number" if isinstance(cells, Coded) else _TIME_KINDS.get(cells.dtype.kind, "number")


def in_days(cells: Values) -> Values:
    """Dates as days since 1970, durations as days, and other cells as they are."""
    if isinstance(cells, Coded) or cells.dtype.kind not in "mM":
        return cells
    days: Array = (cells - np.datetime64(0, "s") if cells.dtype.kind == "M" else cells) / _DAY
    return days


def array_cells(cells: Array) -> Values:
    if cells.dtype.kind == "c":
        raise InputError("Complex data not supported.")
    return cells if cells.dtype.kind in "biufmM" else Coded.of(cells)


def pandas_cells(series: Any) -> Values:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return array_cells(series.to_numpy())
    if dtype.name == "category":
        return _with_missing(series.array.codes, dtype.categories.tolist(), declared=True)
    if hasattr(dtype, "pyarrow_dtype") and (dtype.kind in "mM" or "dictionary" in dtype.name):
        return series_cells(series.array.__arrow_array__())
    if dtype.name.startswith("period"):
        return array_cells(series.dt.to_timestamp().to_numpy())
    if dtype.kind == "M" and series.dt.tz is not None:
        series = series.dt.tz_convert(None)
    if dtype.kind in "mM":
        return array_cells(series.to_numpy())
    if dtype.kind in "biuf":
        numbers: Array = series.to_numpy(np.float64, na_value=np.nan) if series.hasnans else series.to_numpy()
        return numbers
    try:
        codes, values = series.factorize()
    except (TypeError, NotImplementedError):
        raise _unusable(series.name, "a list or the like") from None
    return _with_missing(codes, values.tolist(), declared=False)


def _unusable(name: Any, contents: Any) -> InputError:
    return InputError(f"Column {name!r} holds {contents}, which is neither numbers nor text. Leave it out.")


def _with_missing(codes: Array, values: list[Any], declared: bool) -> Coded:
    """From pandas' codes, where -1 is a missing cell."""
    if len(codes) and codes.min() < 0:
        return Coded(codes.astype(np.intp) + 1, [None, *values], declared, declared)
    return Coded(codes, values, declared, declared)


def narwhals_cells(series: Any) -> Values:
    arrow_type = getattr(series.to_native(), "type", None)
    if not hasattr(arrow_type, "index_type"):
        return polars_cells(series.to_polars().alias(series.name))
    # Polars would lose the order of an Arrow dictionary, and read one of numbers as plain numbers.
    array = series.to_native().unify_dictionaries().combine_chunks()
    values = array.dictionary.to_pylist()
    codes = array.indices.cast("int64").fill_null(len(values)).to_numpy()
    return Coded(codes, values + [None] * bool(array.null_count), True, bool(array.type.ordered))


def polars_cells(series: Any) -> Values:
    import polars as pl

    dtype = series.dtype
    if dtype == pl.Time:
        return array_cells(series.cast(pl.Duration("ns")).to_numpy())
    is_too_wide = dtype.is_decimal() or str(dtype).endswith("Int128")
    if is_too_wide or dtype == pl.Null or (dtype == pl.Boolean and series.null_count()):
        series = series.cast(pl.Float64)
    if series.dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean:
        return array_cells(series.to_numpy())
    if dtype.base_type() not in (pl.String, pl.Categorical, pl.Enum):
        raise _unusable(series.name, dtype)
    series = series.alias("")  # Polars takes a name such as ^a$ for a pattern
    if dtype != pl.Enum:
        series = series.cast(pl.Enum(series.drop_nulls().unique().cast(pl.String)))
    values = series.dtype.categories.to_list()
    codes = series.to_physical()
    if codes.null_count():
        codes, values = codes.cast(pl.UInt32).fill_null(len(values)), [*values, None]
    return Coded(codes.to_numpy(), values, declared=dtype != pl.String, ordered=dtype == pl.Enum)


def series_cells(data: Any) -> Values:
    """One column, from a series of any library or anything array-like."""
    library = library_of(data)
    if library == "pandas" and hasattr(data, "categories"):  # a bare Categorical declares an order too
        import pandas as pd

        data = pd.Series(data)
    if library == "pandas" and hasattr(data, "iloc"):
        return pandas_cells(data)
    if library == "polars":
        return polars_cells(data)
    if library == "pyarrow" and not hasattr(data, "chunks"):
        import pyarrow as pa

        data = pa.chunked_array([data])
    series = through_narwhals(data)
    return array_cells(as_array(data)) if series is None else narwhals_cells(series)


def as_array(data: Any) -> Array:
    """Like `np.asarray`, except that numbers beside text stay numbers, and masked cells are missing."""
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        return np.where(data.mask, np.nan if data.dtype.kind in "biuf" else None, data.data)  # type: ignore[arg-type]
    try:
        array = np.asarray(on_host(data))
    except ValueError as cause:
        raise InputError(f"The rows must all have the same length: {cause}") from None
    return np.asarray(data, object) if array.dtype.kind == "U" and isinstance(data, list | tuple) else array
