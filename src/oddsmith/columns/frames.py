"""Columns out of pandas, Polars and Arrow tables: numbers as arrays, and the rest as codes."""

from typing import Any

import numpy as np

from oddsmith.arrays import Array, on_host
from oddsmith.columns.coded import Coded
from oddsmith.errors import InputError

Column = Array | Coded

_DAY = np.timedelta64(1, "D")


def library_of(data: Any) -> str:
    """The package that defines the type of `data`, or a base of it. Nothing is imported to find out."""
    packages = [base.__module__.partition(".")[0] for base in type(data).__mro__]
    return next((name for name in packages if name in ("pandas", "polars", "pyarrow", "scipy")), packages[0])


def array_column(cells: Array) -> Column:
    kind = cells.dtype.kind
    if kind == "c":
        raise InputError("Complex data not supported.")
    if kind in "mM":
        days: Array = (cells - np.datetime64(0, "s") if kind == "M" else cells) / _DAY
        return days
    return cells if kind in "biuf" else Coded.of(cells)


def pandas_column(series: Any) -> Column:
    dtype = series.dtype
    if dtype.name == "category":
        return _with_missing(series.cat.codes.to_numpy(), dtype.categories.tolist(), declared=True)
    if hasattr(dtype, "pyarrow_dtype") and (dtype.kind in "mM" or "dictionary" in dtype.name):
        return as_column(series.array.__arrow_array__(), series.name)
    if dtype.name.startswith("period"):
        return array_column(series.dt.to_timestamp().to_numpy())
    if dtype.kind == "M" and series.dt.tz is not None:
        series = series.dt.tz_convert(None)
    if dtype.kind in "mM" or (isinstance(dtype, np.dtype) and dtype.kind != "O"):
        return array_column(series.to_numpy())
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
        return Coded(codes.astype(np.intp) + 1, [None, *values], declared)
    return Coded(codes, values, declared)


def polars_column(series: Any) -> Column:
    import polars as pl

    dtype = series.dtype
    if dtype == pl.Time:
        return array_column(series.cast(pl.Duration("ns")).to_numpy())
    is_too_wide = dtype.is_decimal() or str(dtype).endswith("Int128")
    if is_too_wide or dtype == pl.Null or (dtype == pl.Boolean and series.null_count()):
        series = series.cast(pl.Float64)
    if series.dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean:
        return array_column(series.to_numpy())
    if dtype.base_type() not in (pl.String, pl.Categorical, pl.Enum):
        raise _unusable(series.name, dtype)
    if dtype != pl.Enum:
        series = series.cast(pl.Enum(series.drop_nulls().unique().cast(pl.String)))
    values = series.dtype.categories.to_list()
    codes = series.to_physical()
    if codes.null_count():
        codes, values = codes.cast(pl.UInt32).fill_null(len(values)), [*values, None]
    return Coded(codes.to_numpy(), values, declared=dtype != pl.String)


def as_column(data: Any, name: Any = "") -> Column:
    """One column, from a series of any library or anything array-like."""
    library = library_of(data)
    if library == "pandas" and hasattr(data, "iloc"):
        return pandas_column(data)
    if library in ("polars", "pyarrow"):
        import polars as pl

        series = pl.Series(data)
        return declared_if_dictionary(
            polars_column(series.alias(str(name)) if name else series), getattr(data, "type", None)
        )
    return array_column(as_array(data))


def declared_if_dictionary(column: Column, arrow_type: Any) -> Column:
    """Arrow's category type, which Polars reads as plain numbers where its levels are numbers."""
    if isinstance(column, Coded) or not hasattr(arrow_type, "index_type"):
        return column
    return Coded.of(column)._replace(declared=True)


def as_array(data: Any) -> Array:
    """Like `np.asarray`, except that numbers beside text stay numbers, and masked cells are missing."""
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        return np.where(data.mask, np.nan if data.dtype.kind in "biuf" else None, data.data)  # type: ignore[arg-type]
    try:
        array = np.asarray(on_host(data))
    except ValueError as cause:
        raise InputError(f"The rows must all have the same length: {cause}") from None
    return np.asarray(data, object) if array.dtype.kind == "U" and isinstance(data, list | tuple) else array
