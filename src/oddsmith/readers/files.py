"""One input of any format, with its columns matched to those that were asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from oddsmith.columns.cells import numeric_markers
from oddsmith.columns.names import require_columns
from oddsmith.errors import InputError
from oddsmith.readers.batch import RawRows
from oddsmith.readers.delimited import DelimitedFile
from oddsmith.readers.options import Request
from oddsmith.readers.parquet import ParquetFile
from oddsmith.readers.sources import InputFile
from oddsmith.readers.workbook import sheet_as_csv


@dataclass(frozen=True)
class Heading:
    """What is known about a file before its rows are read."""

    file: str
    names: list[str]
    used: list[str]
    target: str | None
    separator: str | None  # None in Parquet
    has_header: bool
    padding: frozenset[str]
    notes: list[str]


class TableFile:
    def __init__(self, source: InputFile, request: Request) -> None:
        source.check_unchanged()
        self.source, self.request = source, request
        notes: list[str] = []
        try:
            reader = self._reader = _open_reader(source, request, notes)
            if request.types is not None:
                reader.names = _matched(reader.names, request.named)
            require_columns(request.named, reader.names, source.name)
        except InputError as error:
            error.args = (" ".join([str(error), *notes]),)  # the cause may be the choice of sheet
            raise
        used, target = _used_columns(reader.names, reader.padding, request, source.name)
        if reader.separator not in (None, ","):
            notes.append(f"Cells are separated by {reader.separator!r}.")
        self.heading = Heading(
            source.name,
            reader.names,
            used,
            target,
            reader.separator,
            reader.has_header,
            reader.padding,
            notes + reader.notes,
        )

    def batches(self, columns: list[str] | None = None) -> Iterator[RawRows]:
        """The rows. Text files give every column, since each is evidence about the others."""
        reader, wanted = self._reader, {*(columns or self.heading.used), *self.request.verbatim}
        markers = numeric_markers(self.request.options.na)
        for batch in reader.batches(wanted) if isinstance(reader, ParquetFile) else reader.batches():
            if markers:
                batch.parsed = {name: blank_out(column, markers) for name, column in batch.parsed.items()}
            yield batch
        self.source.check_unchanged()


def blank_out(column: pl.Series, markers: list[float]) -> pl.Series:
    if not column.dtype.is_numeric():
        return column
    return column.set(column.cast(pl.Float64).is_in(markers).fill_null(False), None)


def _open_reader(source: InputFile, request: Request, notes: list[str]) -> DelimitedFile | ParquetFile:
    if source.format == "libsvm":
        raise InputError(f"{source.name} is LIBSVM text, which has no named columns. A table is needed here.")
    if source.format == "parquet":
        return ParquetFile(source, request)
    if source.format == "text":
        return DelimitedFile(source, request)
    sheet, choice = sheet_as_csv(source, request.options.sheet)
    notes += choice
    options = replace(request.options, separator=",", encoding=None)
    return DelimitedFile(sheet, replace(request, options=options))


def _matched(names: list[str], wanted: list[str]) -> list[str]:
    """The names, respelled where one differs from a wanted name only in case or outer spaces."""
    present = set(names)
    absent = {name.strip().lower(): name for name in wanted if name not in present}
    exact = set(wanted)
    return [name if name in exact else absent.pop(name.strip().lower(), name) for name in names]


def _used_columns(
    names: list[str], padding: frozenset[str], request: Request, file: str
) -> tuple[list[str], str | None]:
    if request.types is not None:
        return list(request.types), request.target
    dropped = set(request.drop)
    kept = [name for name in names if name not in dropped and name not in padding]
    if request.target is None and not kept:
        raise InputError(f"{file} has no columns left to read. Pass fewer to --drop.")
    target = kept[-1] if request.target is None else request.target
    chosen = {target, *((set(names) if request.columns is None else set(request.columns)) - dropped)}
    return [name for name in names if name in chosen], target
