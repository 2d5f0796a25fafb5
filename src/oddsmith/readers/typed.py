"""Files whose columns already have types. Their cells never pass through text."""

import json
import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from oddsmith.columns.names import quoted
from oddsmith.columns.times import MONTH_STEMS
from oddsmith.errors import InputError
from oddsmith.readers.batch import RawRows, RowSpan, spellings
from oddsmith.readers.options import Request
from oddsmith.readers.reader import Reader
from oddsmith.readers.sources import InputFile

Orders = Mapping[str, tuple[str, ...]]

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_MONTHS_IN = {"M": 1, "Q": 3, "Y": 12, "A": 12}
_SECONDS_IN = {"D": 86_400, "h": 3_600, "H": 3_600, "min": 60, "T": 60, "s": 1, "S": 1}


class TypedFile(Reader):
    """Subclasses supply the frames. `stored` has the file's own name for each of `names`."""

    height: int

    def __init__(
        self, source: InputFile, request: Request, stored: list[str], index: Collection[str]
    ) -> None:
        self.source, self.request = source, request
        self.notes = []
        self.orders: Orders = {}
        kept = [name for name in stored if name in request.named or not _UNNAMED_INDEX.fullmatch(name)]
        # pandas shows its index first but stores it last, where it would pass for the target.
        self.stored = sorted(kept, key=lambda name: name not in index)
        self.names = list(self.stored)

    @abstractmethod
    def frames(self, stored: list[str]) -> Iterator[pl.DataFrame]:
        """The rows of these columns, in pieces of bounded size."""

    def batches(self, wanted: Collection[str]) -> Iterator[RawRows]:
        names = {stored: name for stored, name in zip(self.stored, self.names, strict=True) if name in wanted}
        start = 0
        for frame in self.frames(list(names) or self.stored[:1]):
            columns = {names[c.name]: c.alias("") for c in frame.get_columns() if c.name in names}
            batch = self._batch(columns, RowSpan(self.source.name, start, frame.height))
            batch.orders |= {names[name]: order for name, order in self.orders.items() if name in names}
            start += frame.height
            yield batch

    def _batch(self, columns: dict[str, pl.Series], span: RowSpan) -> RawRows:
        types, text = self.request.types, spellings()
        declared = set(self.request.options.categorical) | self.request.spelled
        declared.update(name for name, known in (types or {}).items() if known.kind == "text")
        read = {name: column for name, column in columns.items() if types is None or name in types}
        plain = {name: self._plain(name, column, name in declared, text) for name, column in read.items()}
        batch = RawRows.of(pl.DataFrame(plain), span)
        batch.stored = {name: columns[name] for name in self.request.verbatim if name in columns}
        batch.orders = {n: tuple(c.dtype.categories) for n, c in read.items() if isinstance(c.dtype, pl.Enum)}
        return batch

    def _plain(self, name: str, column: pl.Series, as_text: bool, text: pl.Categorical) -> pl.Series:
        """As numbers, booleans, times or text."""
        if isinstance(column.dtype, pl.BaseExtension) and column.dtype.ext_name() == "pandas.period":
            column = _period_starts(column, json.loads(column.dtype.ext_metadata() or "{}").get("freq", ""))
        dtype = column.dtype
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object) or isinstance(dtype, pl.BaseExtension):
            raise InputError(
                f"{self.source.name}: column {quoted(name)} holds {dtype.base_type()} values, which "
                "cannot be features. Leave it out with --drop."
            )
        if dtype == pl.Null:
            return column.cast(pl.Float64)
        if as_text and dtype.is_float():
            return whole_without_point(column).cast(text)
        if as_text or dtype.base_type() in (pl.String, pl.Categorical, pl.Enum):
            return column.cast(pl.String).cast(text)
        return column.cast(pl.Float64) if dtype.is_decimal() or dtype.is_float() else column


def whole_without_point(numbers: pl.Series) -> pl.Series:
    """As text. Whole numbers become floats when a column has gaps, and are still the same levels."""
    return numbers.cast(pl.Float64).fill_nan(None).cast(pl.String).str.strip_suffix(".0")


def frame_of_arrow(table: Any) -> pl.DataFrame:
    """Times lose their zones, since Polars panics at one such as +05:30. They are stored in UTC anyway."""
    import pyarrow as pa

    for at, field in enumerate(table.schema):
        if getattr(field.type, "tz", None):
            table = table.set_column(at, field.name, table.column(at).cast(pa.timestamp(field.type.unit)))
    return pl.DataFrame(table)


def index_columns(schema: Any) -> list[Any]:
    """Those that pandas noted as its index in a file that it wrote."""
    return list((schema.pandas_metadata or {}).get("index_columns", ()))


def declared_orders(batch: Any) -> Orders:
    """Of the categories of a PyArrow batch that are ordered or are pandas', which Polars does not keep."""
    from pyarrow import types

    from_pandas = batch.schema.pandas_metadata is not None
    return {
        name: tuple(map(str, column.dictionary.to_pylist()))
        for name, column in zip(batch.column_names, batch.columns, strict=True)
        if types.is_dictionary(column.type) and (from_pandas or column.type.ordered)
    }


def _period_starts(periods: pl.Series, frequency: str) -> pl.Series:
    """pandas counts periods from 1970. A quarter or a year may name the month in which the year ends."""
    unit, _, end = frequency.partition("-")
    counts = periods.ext.storage()
    if unit in _MONTHS_IN:
        months = counts.fill_null(0) * _MONTHS_IN[unit] + MONTH_STEMS.index(end.lower() or "dec") - 11
        days = months.to_numpy().astype("datetime64[M]").astype("datetime64[D]").astype(np.int32)
        return pl.Series(days).set(counts.is_null(), None).cast(pl.Date)
    if frequency == "W-SUN":
        return (7 * counts - 10).cast(pl.Int32).cast(pl.Date)
    return (counts * _SECONDS_IN[unit] * 1000).cast(pl.Datetime("ms")) if unit in _SECONDS_IN else periods
