"""From a batch to typed columns, once the types are known. Each cell is read without regard to the others."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.columns.cells import (
    DATES,
    MARKERS,
    TEXT_MARKERS,
    Cell,
    Floats,
    Words,
    fold,
    numeric_markers,
    trim,
)
from oddsmith.columns.column_type import ColumnType
from oddsmith.columns.decisions import Schema, ambiguous_cell, bad_cell, proven
from oddsmith.columns.evidence import ColumnEvidence, Evidence, observe
from oddsmith.columns.names import listed, quoted
from oddsmith.readers.batch import RawRows
from oddsmith.readers.files import Heading, TableFile, blank_out
from oddsmith.readers.options import Request

# For each spelling: its value, whether it cannot be read, and whether it can be read in two ways.
Reading = tuple[Floats, NDArray[np.bool_], NDArray[np.bool_]]


@dataclass
class _Levels:
    """Finds the training level that a spelling stands for."""

    names: tuple[str, ...]

    @cached_property
    def dtype(self) -> pl.Enum:
        return pl.Enum(self.names)

    @cached_property
    def _index(self) -> tuple[dict[str, int], dict[str, int]]:
        keys = fold(pl.Series(self.names, dtype=pl.String))
        # pandas writes 3 as 3.0 once its column has a gap.
        twins = keys.str.replace(r"^(-?\d+)$", "${1}.0").zip_with(
            ~keys.str.ends_with(".0"), keys.str.replace(r"^(-?\d+)\.0$", "${1}")
        )
        folded = {key: at for spelt in (twins, keys) for at, key in enumerate(spelt)}
        return {name: at for at, name in enumerate(self.names)}, folded

    def find(self, words: Words) -> list[int | None]:
        # Levels learnt in Python can differ in case alone, so the exact spelling is tried first.
        exact, folded = self._index
        return [exact.get(word, folded.get(key)) for word, key in zip(words.typed, words.keys, strict=True)]


@dataclass
class Converter:
    """In training every level is known, so text becomes an Enum, and whole numbers become integers."""

    types: Mapping[str, ColumnType]
    training: bool = False
    whole: Collection[str] = frozenset()
    respelled: dict[str, set[str]] = field(default_factory=dict)
    _levels: dict[str, _Levels] = field(default_factory=dict)

    @classmethod
    def of(cls, schema: Schema) -> "Converter":
        return cls(schema.types, True, {name for name, summary in schema.summaries.items() if summary.whole})

    @property
    def notes(self) -> list[str]:
        return [
            f"In {quoted(name)}, matched {listed(sorted(words))} to training levels "
            "by ignoring case or a zero decimal."
            for name, words in self.respelled.items()
        ]

    def convert(self, batch: RawRows, columns: Collection[str] | None = None) -> pl.DataFrame:
        """Text becomes an Enum: of the training levels in training, and otherwise of the batch's own."""
        readings: dict[ColumnType, Reading] = {}
        names = self.types if columns is None else columns
        return pl.DataFrame([self._column(batch, name, readings) for name in names], height=batch.span.height)

    def _column(self, batch: RawRows, name: str, readings: dict[ColumnType, Reading]) -> pl.Series:
        known = self.types[name]
        if known.kind == "text":
            return self._text(batch, name, known)
        if name in batch.parsed:
            column = self._parsed(batch, name, known)
        else:
            if known not in readings:
                readings[known] = _read(batch.words, known)
            column = self._spelled(batch, name, readings[known])
        dtype = pl.Boolean if known.kind == "boolean" else pl.Int64 if name in self.whole else pl.Float64
        return (column if column.dtype == dtype else column.cast(dtype)).alias(name)

    def _spelled(self, batch: RawRows, name: str, reading: Reading) -> pl.Series:
        (values, unreadable, ambiguous), codes, kind = reading, batch.codes[name], self.types[name].kind
        if (faults := unreadable[codes] | ambiguous[codes]).any():
            row = int(faults.argmax())
            code = int(codes[row])
            cell = (batch.span.place(row), name, batch.words.typed[code].strip())
            if ambiguous[code]:
                raise ambiguous_cell(*cell, kind)
            raise bad_cell(*cell, "infinite" if np.isinf(values[code]) else kind, self.training)
        return pl.Series(values[codes], nan_to_null=True)

    def _parsed(self, batch: RawRows, name: str, known: ColumnType) -> pl.Series:
        column = batch.parsed[name]
        is_time, fault, kind = column.dtype.is_temporal(), None, str(known.kind)
        if is_time != (known.kind == "date"):
            fault = column.is_not_null()
        elif is_time:
            return _days(column)
        elif column.dtype.is_float() and not np.isfinite(float(column.sum())):
            column = column.fill_nan(None)
            fault, kind = column.is_infinite(), "infinite"
        elif known.kind == "boolean" and column.dtype != pl.Boolean:
            fault = (column != 0) & (column != 1)
        if fault is not None and len(rows := fault.arg_true()):
            raise bad_cell(batch.span.place(rows[0]), name, str(column[rows[0]]), kind, self.training)
        markers = [] if self.training else numeric_markers(known.missing)
        return blank_out(column, markers) if markers else column

    def _text(self, batch: RawRows, name: str, known: ColumnType) -> pl.Series:
        if name in batch.codes:
            words, codes = batch.spelled(name)
        else:  # only a column with nothing in it is ever parsed
            words, codes = Words(pl.Series([""])), np.zeros(batch.span.height, np.uint32)
        missing = pl.Series(words.missing(TEXT_MARKERS if known.missing is None else known.missing))
        if known.levels is None:
            return _as_category(words.keys.set(missing, None)).gather(codes).alias(name)
        levels = self._levels.setdefault(name, _Levels(known.levels))
        found = pl.Series(levels.find(words), dtype=pl.UInt32)
        if self.training:
            return found.cat.to(levels.dtype).gather(codes).alias(name)
        typed, matched = trim(words.typed), pl.Series(levels.names, dtype=pl.String).gather(found)
        if len(respelled := typed.filter(typed != trim(matched))) and len(self.respelled.get(name, ())) < 100:
            self.respelled.setdefault(name, set()).update(respelled.head(100))
        unseen = typed.set(missing, None)
        return _as_category(matched.zip_with(matched.is_not_null(), unseen)).gather(codes).alias(name)


def _as_category(text: pl.Series) -> pl.Series:
    return text.cast(pl.Enum(text.drop_nulls().unique(maintain_order=True)))


def with_categories(frame: pl.DataFrame) -> pl.DataFrame:
    columns = frame.get_columns()
    if not any(column.dtype == pl.String for column in columns):
        return frame
    return pl.DataFrame(
        [_as_category(c.alias("")).alias(c.name) if c.dtype == pl.String else c for c in columns]
    )


def verbatim_columns(batch: RawRows, names: tuple[str, ...]) -> pl.DataFrame:
    typed = batch.words.typed.replace("", None) if names else batch.words.typed
    return pl.DataFrame(
        {name: batch.stored[name] if batch.stored else typed.gather(batch.codes[name]) for name in names}
    )


def replay(file: TableFile, converter: Converter) -> Iterator[RawRows]:
    """The batches of a new file, with the converter set to the training types in this file's dialect."""
    for at, batch in enumerate(file.batches()):
        if at == 0:
            converter.types = _in_dialect(file.heading, batch, file.request)
        yield batch


def _in_dialect(heading: Heading, head: RawRows, request: Request) -> dict[str, ColumnType]:
    """Settle 1,234 and 01/02/2024 by the options, else the file's first rows, else the training file."""
    evidence = Evidence(replace(heading, used=[]), {name: ColumnEvidence() for name in heading.names})
    observe(evidence, head, request)
    options, types = request.options, {}
    decimals, orders = proven(evidence, (".", ",")), proven(evidence, ("dmy", "mdy"))
    for name, known in (request.types or {}).items():
        decimal = known.decimal if known.separator == heading.separator else None
        decimal = decimal or (None if heading.separator == ";" else ".")
        missing, column = known.missing, evidence.columns[name]
        if known.guessed and (column.mostly(DATES) or column.mostly((Cell.BOOLEAN,))):
            known = replace(known, kind="date" if column.mostly(DATES) else "boolean")
        if options.na is not None:
            usual = TEXT_MARKERS if known.kind == "text" else MARKERS
            missing = (*(usual if missing is None else missing), *options.na)
        types[name] = replace(
            known,
            missing=missing,
            decimal=options.decimal or _settle(decimal, decimals),
            date_order=options.date_order or _settle(known.date_order, orders),
        )
    return types


def _settle(trained: str | None, shown: list[str]) -> str | None:
    return shown[0] if len(shown) == 1 else trained


def _read(words: Words, known: ColumnType) -> Reading:
    if known.kind == "boolean":
        truth = np.select(
            [words.among(("true", "1", "1.0")), words.among(("false", "0", "0.0"))], [1.0, 0.0], np.nan
        )
        first, second, choice = truth, truth, None
    elif known.kind == "date":
        (first, second), choice = words.dates, known.date_order
    else:
        (first, second), choice = words.numbers, known.decimal
    if choice in (",", "mdy"):
        first, second = second, first
    missing = words.missing(MARKERS if known.missing is None else known.missing)
    values = np.where(missing, np.nan, np.where(np.isnan(first), second, first))
    ambiguous = ((first < second) | (first > second)) & (choice is None)
    return values, ~np.isfinite(values) & ~missing, ambiguous & ~missing


def _days(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    unit = dtype.time_unit if isinstance(dtype, pl.Datetime) else "ns" if dtype == pl.Time else "day"
    per_day = {"day": 1, "ms": 86_400_000, "us": 86_400_000_000, "ns": 86_400_000_000_000}[unit]
    ticks = column.to_physical().cast(pl.Int64)
    return ticks // per_day + (ticks % per_day) / per_day
