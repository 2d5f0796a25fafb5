"""From the raw rows of files to their Columns, and back over the rows to apply them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from oddsmith.columns.coded import Coded, Spelled, Values
from oddsmith.columns.column import Column, Kind, TrainingLayout, numeric_markers
from oddsmith.columns.conversion import Site, mapped, read
from oddsmith.columns.decisions import DATE_ORDERS, DECIMALS, Judge, Schema, proven
from oddsmith.columns.evidence import Evidence, Sketch
from oddsmith.columns.frames import in_days, kind_of, polars_cells
from oddsmith.columns.levels import MARKERS
from oddsmith.columns.names import listed, looks_like_id, quoted, require_columns
from oddsmith.errors import InputError
from oddsmith.notes import Note
from oddsmith.readers.batch import RawRows
from oddsmith.readers.files import Heading, TableFile
from oddsmith.readers.options import Request
from oddsmith.readers.sources import InputFile

_MOST_NOTES = 100


@dataclass
class FileEvidence:
    heading: Heading
    columns: dict[str, Evidence]
    rows: int = 0

    @classmethod
    def of(cls, heading: Heading) -> "FileEvidence":
        return cls(heading, {name: Evidence() for name in heading.names})

    def merge(self, other: "FileEvidence") -> None:
        """Add the evidence of a later file."""
        mine, theirs = (set(h.names) - h.padding for h in (self.heading, other.heading))
        if mine != theirs:
            raise InputError(
                f"The columns of {other.heading.file} differ from those of {self.heading.file}: only one of "
                f"them has {listed(sorted(mine ^ theirs))}. Every part needs the same columns."
            )
        for name in self.columns.keys() & other.columns.keys():
            self.columns[name].merge(other.columns[name])
        self.rows += other.rows
        self.heading.notes.extend(note for note in other.heading.notes if note not in self.heading.notes)

    def observe(self, batch: RawRows, request: Request, used: Collection[str]) -> None:
        self.rows += batch.span.height
        options, place, is_typed = request.options, batch.span.place, self.heading.separator is None
        declared = request.spelled.union(options.categorical)
        for name in (*batch.parsed, *batch.codes):
            column, markers = self.columns[name], options.markers
            if own := options.own_markers(name):
                markers = (*(markers or MARKERS), *own)
            if name in used and (mapping := options.mapping(name)):
                cells, given = _cells(batch, name)
                column.observe(Spelled.of(mapped(cells, mapping, given)), markers, place, spell=True)
            elif name in batch.parsed:
                column.observe_typed(_blanked(batch.parsed[name], markers), place)
            elif name in used:
                spelled = Spelled(batch.codes[name], batch.words)
                column.observe(spelled, markers, place, spell=is_typed or name in declared)
                column.stored_text |= is_typed and name not in declared
                column.order |= dict.fromkeys(batch.orders.get(name, ()))
            elif not is_typed:
                column.observe_kinds(Spelled(batch.codes[name], batch.words), markers, place)


def _blanked(values: pl.Series, markers: tuple[str, ...] | None) -> pl.Series:
    if not (numbers := numeric_markers(markers)) or not values.dtype.is_numeric():
        return values
    return values.set(values.cast(pl.Float64).is_in(list(numbers)).fill_null(False), None)


def _cells(batch: RawRows, name: str) -> tuple[Values | Spelled, Kind]:
    if name in batch.codes:
        return Spelled(batch.codes[name], batch.words), "number"
    cells = polars_cells(batch.parsed[name])
    return in_days(cells), kind_of(cells)


def gather(
    source: InputFile, request: Request, keep: Callable[[RawRows], None] | None = None
) -> FileEvidence:
    """Read one file through. `keep` is handed each batch, so that the file need not be parsed again."""
    file = TableFile(source, request)
    heading, used = file.heading, set(file.heading.used)
    require_columns(request.options.columns_named(heading.names), heading.names, heading.file)
    evidence = FileEvidence.of(heading)
    if heading.target is not None:
        evidence.columns[heading.target].numbers = set()
    for name in filter(looks_like_id, used):
        evidence.columns[name].sketch = Sketch()
    for batch in file.batches():
        evidence.observe(batch, request, used)
        if keep is not None:
            keep(batch.keeping({*used, *request.verbatim}))
    return evidence


def decide(evidence: FileEvidence, request: Request) -> Schema | frozenset[str]:
    """The schema; or the columns to gather again as `Request.spelled`, which proved not to be numbers."""
    heading, columns = evidence.heading, evidence.columns
    if not evidence.rows:
        raise InputError(f"{heading.file} has a header but no rows. Add the data below it.")
    used = [name for name in heading.used if name not in heading.padding or columns[name].filled]
    judge = Judge(columns, request.options, heading.target, heading.separator)
    if respell := frozenset(filter(judge.lost_spelling, used)) - request.spelled:
        for name in (name for name in sorted(respell) if columns[name].stored_text):
            raise InputError(
                f"Column {quoted(name)} has different types in different parts, such as numbers in one "
                "and text in another. Write every part with the same types, or pass --drop."
            )
        return respell
    width = None if heading.has_header else len(heading.names) - len(heading.padding)
    layout = TrainingLayout(heading.separator, request.options.separator is not None, width)
    schema = Schema(heading.file, heading.names, heading.target, evidence.rows, layout=layout)
    for name in used:
        schema.types[name], schema.summaries[name] = judge.decide(name)
    schema.notes = heading.notes + judge.notes
    return schema


@dataclass
class Converter:
    """In training every level is known, and whole numbers become integers."""

    types: Mapping[str, Column]
    training: bool = False
    whole: Collection[str] = frozenset()
    notes: dict[Note, None] = field(default_factory=dict)
    _enums: dict[str, pl.Enum] = field(default_factory=dict)

    @classmethod
    def of(cls, schema: Schema) -> "Converter":
        return cls(schema.types, True, {name for name, summary in schema.summaries.items() if summary.whole})

    def convert(self, batch: RawRows, columns: Collection[str] | None = None) -> pl.DataFrame:
        """Text becomes an Enum: of the training levels in training, and otherwise of the batch's own."""
        names = self.types if columns is None else columns
        converted = [self._column(batch, name).alias(name) for name in names]
        return pl.DataFrame(converted or None, height=batch.span.height)

    def _column(self, batch: RawRows, name: str) -> pl.Series:
        column, series = self.types[name], batch.parsed.get(name)
        if column.kind == "text" and column.levels is None and name in batch.codes and not column.mapping:
            return _unlisted(column, Spelled(batch.codes[name], batch.words).own())
        if series is None or not (column.takes_numbers_as_given and _is_finite(series)):
            site = Site(name, batch.span.place, self.training, has_flags=True)
            cells, given = _cells(batch, name)
            values = read(column, cells, site, given)
            if len(self.notes) < _MOST_NOTES:
                self.notes |= dict.fromkeys(site.notes)
            if isinstance(values, Coded):
                return self._levels(name, values)
            for row in np.flatnonzero(np.isinf(values))[:1]:
                raise site.culprit(row, values[row]).infinite()
            series = pl.Series(values, nan_to_null=True)
        dtype = pl.Boolean if column.kind == "boolean" else pl.Int64 if name in self.whole else pl.Float64
        return series if series.dtype == dtype else series.cast(dtype)

    def _levels(self, name: str, cells: Coded) -> pl.Series:
        text, levels = pl.Series(cells.values, dtype=pl.String), self.types[name].levels
        if not self.training or levels is None:
            return _as_category(text).gather(cells.codes)
        if name not in self._enums:
            self._enums[name] = pl.Enum(levels)
        return text.cast(self._enums[name]).gather(cells.codes)


def _is_finite(series: pl.Series) -> bool:
    """Whether it holds numbers, none of them NaN or infinite. One sum shows it."""
    return series.dtype.is_integer() or (series.dtype.is_float() and abs(float(series.sum())) < float("inf"))


def _unlisted(column: Column, cells: Spelled) -> pl.Series:
    """Text with too many spellings to choose among is put in lower case."""
    missing = pl.Series(cells.words.missing(column.markers))
    text = cells.words.typed.str.strip_chars() if column.spelling == "exact" else cells.words.keys
    return _as_category(text.set(missing, None)).gather(cells.codes)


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
    names = [*file.heading.names, *filter(None, [file.request.target])]
    require_columns(file.request.options.columns_named(names), names, file.heading.file)
    for at, batch in enumerate(file.batches()):
        if at == 0:
            converter.types = _in_dialect(file.heading, batch, file.request)
        yield batch


def _in_dialect(heading: Heading, head: RawRows, request: Request) -> dict[str, Column]:
    """Settle 1,234 and 01/02/2024 by the options, else the file's first rows, else the training file."""
    evidence = FileEvidence.of(heading)
    evidence.observe(replace(head, parsed={}), request, used=())
    decimals, orders = (proven(evidence.columns.values(), ways) for ways in (DECIMALS, DATE_ORDERS))
    is_same, types = request.layout.separator == heading.separator, {}
    for name, column in (request.types or {}).items():
        decimal = (column.decimal if is_same else None) or (None if heading.separator == ";" else ".")
        if column.kind != "text":
            column = replace(
                column,
                decimal=decimals[0] if len(decimals) == 1 else decimal,
                date_order=orders[0] if len(orders) == 1 else column.date_order,
            )
        types[name] = request.options.applied(name, column)
    return types
