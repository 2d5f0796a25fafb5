"""Reads a table as a fit or a prediction does, and gives all of its rows at once."""

from dataclasses import dataclass

import polars as pl

from oddsmith.columns.schema import Schema
from oddsmith.files.roles import decide_roles
from oddsmith.model.spec import FileSpec
from oddsmith.readers import training
from oddsmith.readers.converter import joined
from oddsmith.readers.new_files import NewTable
from oddsmith.readers.options import ReadOptions, Request
from oddsmith.readers.sources import open_sources


@dataclass
class Table:
    frame: pl.DataFrame
    verbatim: pl.DataFrame
    notes: list
    schema: Schema | None = None

    @property
    def types(self):
        return self.schema.types

    def roles(self, **choices):
        return decide_roles(self.schema, FileSpec(**choices))


def read_table(paths, options=None, **wanted):
    """`wanted` are the fields of a Request. With `types`, the files are new ones."""
    files, request = open_sources(paths), Request(options or ReadOptions(), **wanted)
    if request.types is not None:
        new = NewTable(files, request)
        rows = joined(list(new.pieces()))
        return Table(rows.frame, rows.verbatim, new.notes)
    table = training.read_table(files, request)
    rows = table.take(list(table.schema.types))
    return Table(rows.frame, rows.verbatim, table.schema.notes, table.schema)


def stream_table(paths):
    """In the smallest batches."""
    with training.stream_table(open_sources(paths), Request().within(1)) as table:
        rows = joined(list(table.pieces(list(table.schema.types))))
    return Table(rows.frame, rows.verbatim, table.schema.notes, table.schema)
