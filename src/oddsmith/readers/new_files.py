"""Files that are read with the Columns of a fitted model, whatever their own dialect."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from oddsmith.columns.column import Column
from oddsmith.columns.decisions import DATE_ORDERS, DECIMALS, proven
from oddsmith.columns.evidence import Evidence
from oddsmith.columns.names import require_columns
from oddsmith.readers.batch import RawRows
from oddsmith.readers.converter import Converter, TypedRows
from oddsmith.readers.options import Request
from oddsmith.readers.sources import InputFile
from oddsmith.readers.table_file import TableFile

_EMPTY_DTYPES: dict[str, pl.DataType] = {"boolean": pl.Boolean(), "text": pl.Enum([])}


@dataclass
class NewTable:
    files: list[InputFile]
    request: Request
    """It has the training types."""
    notes: list[str] = field(default_factory=list)
    """They grow as the rows are read."""

    @property
    def types(self) -> Mapping[str, Column]:
        return self.request.types or {}

    def pieces(self) -> Iterator[TypedRows]:
        """One pass over the rows, in order, in pieces of bounded size. There is always at least one."""
        is_empty = True
        for file in self.files:
            for piece in self._pieces_of(TableFile(file, self.request)):
                is_empty = False
                yield piece
        if is_empty:
            dtypes = {name: _EMPTY_DTYPES.get(known.kind, pl.Float64()) for name, known in self.types.items()}
            verbatim = dict.fromkeys(self.request.verbatim, pl.String)
            yield TypedRows(pl.DataFrame(schema=dtypes), pl.DataFrame(schema=verbatim), [])

    def _pieces_of(self, file: TableFile) -> Iterator[TypedRows]:
        request, heading, converter = self.request, file.heading, Converter(self.types)
        names = [*heading.names, *filter(None, [request.target])]
        require_columns(request.options.columns_named(names), names, heading.file)
        for at, batch in enumerate(file.batches()):
            if at == 0:
                converter.types = self._in_dialect(batch, heading.separator)
            yield converter.convert(batch, self.types, request.verbatim)
        self.notes = list(
            dict.fromkeys((*self.notes, *heading.notes, *(note.text for note in converter.notes)))
        )

    def _in_dialect(self, head: RawRows, separator: str | None) -> dict[str, Column]:
        """Settle 1,234 and 01/02/2024 by the options, else the file's first rows, else the training file."""
        options = self.request.options
        evidence = {name: Evidence() for name in head.codes if separator is not None}
        for name, seen in evidence.items():
            seen.observe_kinds(head.spelled(name), options.markers_of(name), head.span.place)
        decimals, orders = proven(evidence.values(), DECIMALS), proven(evidence.values(), DATE_ORDERS)
        types = {}
        for name, column in self.types.items():
            if column.kind != "text":
                trained = column.decimal if separator == self.request.layout.separator else None
                usual = trained or (None if separator == ";" else ".")
                column = replace(
                    column,
                    decimal=decimals[0] if len(decimals) == 1 else usual,
                    date_order=orders[0] if len(orders) == 1 else column.date_order,
                )
            types[name] = options.applied(name, column)
        return types
