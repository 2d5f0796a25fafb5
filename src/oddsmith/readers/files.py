"""One input of any format, with its columns matched to those that were asked for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsmith.columns.cells import Words
from oddsmith.columns.names import quoted, require_columns
from oddsmith.errors import InputError
from oddsmith.readers.batch import RawRows
from oddsmith.readers.delimited import DelimitedFile
from oddsmith.readers.folders import PathValue
from oddsmith.readers.formats import LIBSVM, PARQUET, TEXT, WORKBOOK
from oddsmith.readers.loaded import LoadedFile
from oddsmith.readers.options import Request
from oddsmith.readers.parquet import ParquetFile
from oddsmith.readers.sources import InputFile
from oddsmith.readers.typed import TypedFile
from oddsmith.readers.workbook import SheetFile


@dataclass(frozen=True)
class Heading:
    """What is known about a file before its rows are read."""

    file: str
    names: list[str]
    used: list[str]
    target: str | None
    separator: str | None  # None where columns have types, as in Parquet
    has_header: bool
    padding: frozenset[str]
    notes: list[str]


class TableFile:
    def __init__(self, source: InputFile, request: Request) -> None:
        source.check_unchanged()
        self.source, self.request = source, request
        reader = self._reader = _open_reader(source, request)
        try:
            self._path_values, reader.names = _named(source, reader.names, request)
            # The last column stays the last, as it is the target by default.
            names = [*reader.names[:-1], *self._path_values, *reader.names[-1:]]
            require_columns(request.named, names, source.name)
        except InputError as error:
            # The cause may be the choice of sheet or of header.
            error.args = (" ".join([str(error), *reader.notes]),)
            raise
        used, target = _used_columns(names, reader.padding, request, source.name)
        # The reader adds to its notes until the last row is read.
        self.heading = Heading(
            source.name,
            names,
            used,
            target,
            reader.separator,
            reader.has_header,
            reader.padding,
            reader.notes,
        )

    def batches(self, columns: list[str] | None = None) -> Iterator[RawRows]:
        """The rows. Text files give every column, since each is evidence about the others."""
        reader, wanted = self._reader, {*(columns or self.heading.used), *self.request.verbatim}
        for batch in reader.batches(wanted) if isinstance(reader, TypedFile) else reader.batches():
            for name, value in self._path_values.items():
                self._add_constant(batch, name, value)
            yield batch
        self.source.check_unchanged()

    def _add_constant(self, batch: RawRows, name: str, value: PathValue) -> None:
        is_typed, height = self.heading.separator is None, batch.span.height
        if name in self.request.verbatim and (is_typed or batch.stored):
            batch.stored[name] = pl.repeat(value, height, eager=True)
        if is_typed and name not in self.request.as_text and not isinstance(value, str | None):
            batch.parsed[name] = pl.Series([value]).new_from_index(0, height)
            return
        batch.codes[name] = np.full(height, len(batch.words.typed), np.uint32)
        batch.words = Words(pl.concat([batch.words.typed, pl.Series(["" if value is None else str(value)])]))


def _open_reader(source: InputFile, request: Request) -> DelimitedFile | SheetFile | TypedFile:
    if source.format == LIBSVM:
        raise InputError(f"{source.name} is LIBSVM text, which has no named columns. A table is needed here.")
    readers: dict[str, type[DelimitedFile | SheetFile | ParquetFile]] = {
        TEXT: DelimitedFile,
        WORKBOOK: SheetFile,
        PARQUET: ParquetFile,
    }
    return readers.get(source.format, LoadedFile)(source, request)


def _named(source: InputFile, stored: list[str], request: Request) -> tuple[dict[str, PathValue], list[str]]:
    """The columns that the file's path holds, and the names of its own, all as the request calls them."""
    in_path = [name for name in source.path_values if name not in stored]
    names = _renamed([*in_path, *stored], request.options.rename, source.name)
    if request.types is not None:
        names = _matched(names, request.named)
    values = {
        name: source.path_values[own]
        for own, name in zip(in_path, names, strict=False)
        if own in source.partitioned_by or name in request.named
    }
    return values, names[len(in_path) :]


def _renamed(names: list[str], changes: tuple[str, ...], file: str) -> list[str]:
    new_names: dict[str, str] = {}
    for change in changes:
        # A name may itself hold an equals sign.
        pairs = [(change[:at].strip(), change[at + 1 :].strip()) for at, c in enumerate(change) if c == "="]
        if not (pairs := [pair for pair in pairs if all(pair)]):
            raise InputError(f"--rename takes OLD=NEW, not {quoted(change)}.")
        old, new = next((pair for pair in pairs if pair[0] in names), pairs[0])
        if new not in names:  # some of a table's files may have the new name already
            require_columns([old], names, file)
        new_names[old] = new
    renamed = [new_names.get(name, name) for name in names]
    for new in new_names.values():
        if renamed.count(new) > 1:
            raise InputError(f"--rename would give {file} two columns called {quoted(new)}. Rename both.")
    return renamed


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
