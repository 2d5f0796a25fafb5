"""The first reading of a training table, which gathers the evidence from which its Columns are decided."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, replace

import polars as pl

from oddsmith.columns.coded import Spelled
from oddsmith.columns.column import TrainingLayout, numeric_markers
from oddsmith.columns.conversion import mapped
from oddsmith.columns.decisions import Decider
from oddsmith.columns.evidence import Evidence
from oddsmith.columns.names import listed, looks_like_id, quoted, require_columns
from oddsmith.columns.schema import Schema
from oddsmith.columns.sketch import Sketch
from oddsmith.errors import InputError
from oddsmith.partitions.streamed import read_ahead
from oddsmith.readers.batch import RawRows
from oddsmith.readers.options import Request
from oddsmith.readers.sources import InputFile
from oddsmith.readers.table_file import Heading, TableFile


@dataclass
class FileEvidence:
    heading: Heading
    columns: dict[str, Evidence]
    rows: int = 0

    def merge(self, later: "FileEvidence") -> None:
        mine, theirs = set(self.heading.real_names), set(later.heading.real_names)
        if mine != theirs:
            raise InputError(
                f"The columns of {later.heading.file} differ from those of {self.heading.file}: only one of "
                f"them has {listed(sorted(mine ^ theirs))}. Every part needs the same columns."
            )
        for name in self.columns.keys() & later.columns.keys():
            self.columns[name].merge(later.columns[name])
        self.rows += later.rows
        self.heading.notes.extend(note for note in later.heading.notes if note not in self.heading.notes)

    def observe(self, batch: RawRows, request: Request) -> None:
        self.rows += batch.span.height
        options, place, is_typed = request.options, batch.span.place, self.heading.separator is None
        used, declared = set(self.heading.used), request.spelled.union(options.categorical)
        for name in (*batch.parsed, *batch.codes):
            column, markers = self.columns[name], options.markers_of(name)
            if name in used and (mapping := options.mapping(name)):
                cells, given = batch.cells(name)
                column.observe(Spelled.of(mapped(cells, mapping, given)), markers, place, spell=True)
            elif name in batch.parsed:
                column.observe_typed(_without_markers(batch.parsed[name], markers), place)
            elif name in used:
                column.observe(batch.spelled(name), markers, place, spell=is_typed or name in declared)
                column.stored_text |= is_typed and name not in declared
                column.order |= dict.fromkeys(batch.orders.get(name, ()))
            elif not is_typed:
                column.observe_kinds(batch.spelled(name), markers, place)


def _without_markers(values: pl.Series, markers: tuple[str, ...] | None) -> pl.Series:
    if not (numbers := numeric_markers(markers)) or not values.dtype.is_numeric():
        return values
    return values.set(values.cast(pl.Float64).is_in(list(numbers)).fill_null(False), None)


def gather(source: InputFile, request: Request, keep: Callable[[RawRows], None]) -> FileEvidence:
    """Read one file through. `keep` is handed each batch, so that the file need not be parsed again."""
    file = TableFile(source, request)
    heading = file.heading
    require_columns(request.options.columns_named(heading.names), heading.names, heading.file)
    evidence = FileEvidence(heading, {name: Evidence() for name in heading.names})
    for name in heading.used:
        if name == heading.target or looks_like_id(name):
            evidence.columns[name].sketch = Sketch()
    with closing(read_ahead(file.batches())) as batches:
        for batch in batches:
            evidence.observe(batch, request)
            keep(batch.keeping(set(heading.used)))
    return evidence


def learn_schema(
    gather_all: Callable[[Request], Iterable[FileEvidence]], request: Request
) -> tuple[Schema, Request]:
    """Decide the types from `gather` on each file, wherever that runs. Read on with the request returned.

    The files are gathered again if a column began as numbers and proved to be text.
    """
    files = iter(gather_all(request))
    evidence = next(files)
    for later in files:
        evidence.merge(later)
    heading, columns = evidence.heading, evidence.columns
    if not evidence.rows:
        raise InputError(f"{heading.file} has a header but no rows. Add the data below it.")
    used = [name for name in heading.used if name not in heading.padding or columns[name].filled]
    decider = Decider(columns, request.options, heading.target, heading.separator)
    if respelled := [name for name in used if decider.lost_spelling(name) and name not in request.spelled]:
        _refuse_mixed_types([name for name in respelled if columns[name].stored_text])
        return learn_schema(gather_all, replace(request, spelled=request.spelled.union(respelled)))
    width = None if heading.has_header else len(heading.real_names)
    layout = TrainingLayout(heading.separator, request.options.separator is not None, width)
    schema = Schema(heading.file, heading.names, heading.target, evidence.rows, layout=layout)
    for name in used:
        schema.types[name], schema.summaries[name] = decider.decide(name)
    schema.notes = heading.notes + decider.notes
    return schema, replace(request, target=schema.target)


def _refuse_mixed_types(names: list[str]) -> None:
    if names:
        raise InputError(
            f"Column {quoted(names[0])} has different types in different parts, such as numbers in one "
            "and text in another. Write every part with the same types, or pass --drop."
        )
