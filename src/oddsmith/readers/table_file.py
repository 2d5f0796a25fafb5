"""One input of any format, with its columns matched to those that were asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsmith.columns.cells import Words
from oddsmith.columns.names import quoted, require_columns, respelled
from oddsmith.columns.options import sides_of
from oddsmith.errors import InputError
from oddsmith.readers.batch import RawRows
from oddsmith.readers.delimited.file import DelimitedFile
from oddsmith.readers.folders import PathValue
from oddsmith.readers.formats import LIBSVM, PARQUET, TEXT, WORKBOOK
from oddsmith.readers.loaded import LoadedFile
from oddsmith.readers.options import Request
from oddsmith.readers.parquet import open_parquet
from oddsmith.readers.reader import Reader
from oddsmith.readers.sources import InputFile
from oddsmith.readers.workbook import SheetFile

_READERS: dict[str, Callable[[InputFile, Request], Reader]] = {
    TEXT: DelimitedFile,
    WORKBOOK: SheetFile,
    PARQUET: open_parquet,
}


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

    @property
    def real_names(self) -> list[str]:
        return [name for name in self.names if name not in self.padding]


class TableFile:
    def __init__(self, source: InputFile, request: Request) -> None:
        source.check_unchanged()
        self.source, self.request = source, request
        reader = self._reader = _open_reader(source, request)
        try:
            self._path_values, reader.names = _named(source, reader.names, request)
            # The last column stays the last, as it is the target by default.
            names = [*reader.names[:-1], *self._path_values, *reader.names[-1:]]
            _refuse_unsplit(names, request, source.name)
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

    def batches(self, columns: Sequence[str] = ()) -> Iterator[RawRows]:
        """The rows, with at least these columns; by default those that are used."""
        for batch in self._reader.batches({*(columns or self.heading.used), *self.request.verbatim}):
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


def _open_reader(source: InputFile, request: Request) -> Reader:
    if source.format == LIBSVM:
        raise InputError(f"{source.name} is LIBSVM text, which has no named columns. A table is needed here.")
    return _READERS.get(source.format, LoadedFile)(source, request)


def _refuse_unsplit(names: list[str], request: Request, file: str) -> None:
    if len(names) == 1 and sum(name.lower() in names[0].lower() for name in set(request.named)) > 1:
        raise InputError(
            f"{file} has the single column {quoted(names[0])}. Name what parts its cells with --separator, "
            "or if each line is in quotes, save it again without them."
        )


def _named(source: InputFile, stored: list[str], request: Request) -> tuple[dict[str, PathValue], list[str]]:
    """The columns that the file's path holds, and the names of its own, all as the request calls them."""
    in_path = [name for name in source.path_values if name not in stored]
    names = _renamed([*in_path, *stored], request.options.rename, source.name)
    if request.types is not None:
        names = respelled(names, request.named)
    values = {
        name: source.path_values[own]
        for own, name in zip(in_path, names, strict=False)
        if own in source.partitioned_by or name in request.named
    }
    return values, names[len(in_path) :]


def _renamed(names: list[str], changes: tuple[str, ...], file: str) -> list[str]:
    new_names: dict[str, str] = {}
    for change in changes:
        if not (pairs := [pair for pair in sides_of(change) if all(pair)]):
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
