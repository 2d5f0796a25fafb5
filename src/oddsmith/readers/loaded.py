"""Formats that a library loads whole: those of Stata, SPSS, SAS, MATLAB, NumPy, Weka and Arrow, and JSON."""

import io
import json
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from oddsmith.columns.names import listed
from oddsmith.errors import InputError
from oddsmith.readers.layout.names import NO_HEADER, positional_names, x_names
from oddsmith.readers.options import Request
from oddsmith.readers.sources import InputFile
from oddsmith.readers.typed import (
    Orders,
    TypedFile,
    declared_orders,
    frame_of_arrow,
    index_columns,
    whole_without_point,
)


@dataclass
class _Loaded:
    frame: pl.DataFrame
    has_header: bool = True
    orders: Orders = field(default_factory=dict)
    index: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class LoadedFile(TypedFile):
    def __init__(self, source: InputFile, request: Request) -> None:
        with source.reading():
            loaded = _LOADERS[source.format](source, request)
        super().__init__(source, request, loaded.frame.columns, loaded.index)
        self._frame, self.has_header = loaded.frame, loaded.has_header
        self.height, self.orders, self.notes = loaded.frame.height, loaded.orders, loaded.notes
        if source.format == "JSON":  # whose writers often put quotes around numbers too
            self.separator = ","

    def frames(self, stored: list[str]) -> Iterator[pl.DataFrame]:
        frame = pl.DataFrame([self._frame.get_column(name) for name in stored])
        return frame.iter_slices(max(1, self.request.batch_bytes // (4 * max(frame.width, 1))))


def _arrow(source: InputFile, _: Request) -> _Loaded:
    from pyarrow import feather, ipc, orc

    content = io.BytesIO(source.content())
    if source.format == "ORC":
        table = orc.read_table(content)
    elif source.format == "Arrow stream":
        table = ipc.open_stream(content).read_all()
    else:
        table = feather.read_table(content)
    orders = declared_orders(table.to_batches()[0]) if table.num_rows else {}
    return _Loaded(frame_of_arrow(table), orders=orders, index=index_columns(table.schema))


def _parquet(source: InputFile, _: Request) -> _Loaded:
    return _Loaded(pl.read_parquet(io.BytesIO(source.content())))


def _avro(source: InputFile, _: Request) -> _Loaded:
    return _Loaded(pl.read_avro(io.BytesIO(source.content())))


def _json(source: InputFile, _: Request) -> _Loaded:
    """A list of records, a record on each line, or an object of columns as pandas writes by default."""
    content = source.content().removeprefix(BOM_UTF8).strip()
    if content.startswith(b"["):
        return _Loaded(pl.read_json(content, infer_schema_length=None))
    if content.partition(b"\n")[0].rstrip().endswith(b"}") and b"\n" in content:
        return _Loaded(pl.read_ndjson(content, infer_schema_length=None))
    found = json.loads(content)
    if all(isinstance(column, dict) for column in found.values()):
        rows = dict.fromkeys(row for column in found.values() for row in column)
        found = {name: [column.get(row) for row in rows] for name, column in found.items()}
    cells = (cell for column in found.values() for cell in (column if isinstance(column, list) else [column]))
    if any(isinstance(cell, list | dict) for cell in cells):
        raise InputError(f"{source.name} is JSON, but not a table. Save it as a list of records, one a row.")
    return _Loaded(pl.DataFrame(found, strict=False))


def _statistical(reader: str, source: InputFile, request: Request) -> _Loaded:
    import pyreadstat

    read = getattr(pyreadstat, reader)
    frame, record = read(
        io.BytesIO(source.content()), output_format="polars", encoding=request.options.encoding
    )
    orders = {}
    for name, labels in record.variable_value_labels.items():
        column, known = frame.get_column(name), (request.types or {}).get(name)
        # A column whose values all have labels is a category.
        is_text = known.kind == "text" if known else set(column.drop_nulls().unique()) <= labels.keys()
        if is_text:
            labelled, orders[name] = _labelled(column, labels)
            frame = frame.with_columns(labelled)
    return _Loaded(frame, orders=orders)


def _labelled(column: pl.Series, labels: Mapping[Any, str]) -> tuple[pl.Series, tuple[str, ...]]:
    """The labels in place of their codes, and the order of the codes."""
    is_numeric = column.dtype.is_numeric()
    own = sorted(code for code in labels if isinstance(code, str) != is_numeric)
    codes, levels = pl.Series(own, strict=False), [labels[code] for code in own]
    if is_numeric:
        column, codes = whole_without_point(column), whole_without_point(codes)
    return column.replace(codes, levels), tuple(dict.fromkeys(levels))


def _arff(source: InputFile, request: Request) -> _Loaded:
    from scipy.io import arff

    rows, record = arff.loadarff(
        io.StringIO(source.content().decode(request.options.encoding or "utf-8-sig"))
    )
    columns, orders = [], {}
    for name in record.names():
        kind, levels = record[name]
        if kind == "nominal":
            columns.append(pl.Series(name, rows[name].astype(str)).replace("?", None))
            orders[name] = tuple(levels)
        else:
            columns.append(pl.Series(name, rows[name].astype("datetime64[ms]" if kind == "date" else float)))
    return _Loaded(pl.DataFrame(columns), orders=orders)


def _matlab(source: InputFile, request: Request) -> _Loaded:
    from scipy import sparse
    from scipy.io import loadmat

    found = loadmat(io.BytesIO(source.content()))
    arrays = {n: a.toarray() if sparse.issparse(a) else a for n, a in found.items() if not n.startswith("__")}
    return _of_arrays(arrays, source.name, request)


def _numpy(source: InputFile, request: Request) -> _Loaded:
    found = np.load(io.BytesIO(source.content()), allow_pickle=False)
    if isinstance(found, np.ndarray) and found.dtype.names:
        return _Loaded(pl.DataFrame(found))
    return _of_arrays({"": found} if isinstance(found, np.ndarray) else dict(found), source.name, request)


def _of_arrays(arrays: Mapping[str, Any], file: str, request: Request) -> _Loaded:
    """X and y, or one matrix whose last column is the target, or a vector for each column."""
    by_role = {name.lower(): np.asarray(array) for name, array in arrays.items()}
    if len(arrays) == 1 and "x" not in by_role:
        (matrix,) = by_role.values()
        names = positional_names(matrix.shape[1], file, request)
        return _Loaded(pl.DataFrame(matrix, names, orient="row"), has_header=False, notes=[f"{NO_HEADER}."])
    is_vector = [array.size == max(array.shape, default=0) for array in by_role.values()]
    if "X" not in arrays and all(is_vector) and len({array.size for array in by_role.values()}) == 1:
        return _Loaded(pl.DataFrame({name: array.ravel() for name, array in arrays.items()}))
    if "x" not in by_role:
        raise InputError(f"{file} holds {listed(arrays)}. Save the features as X and the target as y.")
    matrix = by_role["x"].reshape(len(by_role["x"]), -1)
    frame = pl.DataFrame(matrix, x_names(matrix.shape[1]), orient="row")
    if "y" in by_role:
        if by_role["y"].size != frame.height:
            raise InputError(f"{file}: X has {frame.height:,} rows, but y has {by_role['y'].size:,} values.")
        frame = frame.hstack([pl.Series("y", by_role["y"].ravel())])
    elif request.types is None and request.target is None:
        raise InputError(f"{file} holds {listed(arrays)}, but no y. Save the target as y.")
    others = [name for name in arrays if name.lower() not in ("x", "y")]
    notes = ["The columns of X are x1, x2, ..."]
    if others:
        notes.append(f"Left out {listed(others)}.")
    return _Loaded(frame, has_header=False, notes=notes)


_LOADERS: dict[str, Callable[[InputFile, Request], _Loaded]] = {
    "Arrow": _arrow,
    "Arrow stream": _arrow,
    "ORC": _arrow,
    "Avro": _avro,
    "Parquet": _parquet,
    "JSON": _json,
    "Stata": partial(_statistical, "read_dta"),
    "SPSS": partial(_statistical, "read_sav"),
    "SAS": partial(_statistical, "read_sas7bdat"),
    "SAS transport": partial(_statistical, "read_xport"),
    "ARFF": _arff,
    "MATLAB": _matlab,
    "NumPy": _numpy,
}
