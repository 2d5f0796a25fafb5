"""Whole tables in memory, and the steps that they share with streamed ones."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import polars as pl

from oddsmith.columns.column import Column, TrainingLayout
from oddsmith.columns.decisions import Schema
from oddsmith.readers.batch import RawRows, RowSpan, place_among
from oddsmith.readers.files import TableFile
from oddsmith.readers.options import ReadOptions, Request
from oddsmith.readers.schema import (
    Converter,
    FileEvidence,
    decide,
    gather,
    replay,
    verbatim_columns,
    with_categories,
)
from oddsmith.readers.sources import Input, InputFile, open_sources

_EMPTY_DTYPES = {"boolean": pl.Boolean, "text": pl.String}


@dataclass
class TypedRows:
    """Typed rows. `verbatim` has the same rows, with the columns that were asked for as they were typed."""

    frame: pl.DataFrame
    verbatim: pl.DataFrame
    schema: Schema
    spans: list[RowSpan] = field(default_factory=list)

    @property
    def types(self) -> dict[str, Column]:
        return self.schema.types

    @property
    def notes(self) -> list[str]:
        return self.schema.notes

    def place(self, row: int) -> str:
        """Where a row of the frame came from, such as "sales.csv, row 7 (line 8)"."""
        return place_among(self.spans, row)


class Store(Protocol):
    def append(self, batch: RawRows, /) -> None: ...
    def clear(self) -> None: ...


def make_request(
    options: ReadOptions | None = None,
    *,
    target: str | None = None,
    columns: Iterable[str] | None = None,
    drop: Iterable[str] = (),
    types: Mapping[str, Column] | None = None,
    layout: TrainingLayout | None = None,
    verbatim: Iterable[str] = (),
) -> Request:
    chosen = None if columns is None else tuple(columns)
    return Request(
        options or ReadOptions(),
        target,
        chosen,
        tuple(drop),
        types,
        layout or TrainingLayout(),
        tuple(dict.fromkeys(verbatim)),
    )


def read_table(
    paths: Input | Iterable[Input],
    options: ReadOptions | None = None,
    **wanted: Any,
) -> TypedRows:
    """Read a file, several, a pattern, or "-" for standard input.

    `wanted` are the keywords of `make_request`.
    The frame has `columns` (all by default) less `drop`, and the target: by default the last one not dropped.
    With `types` it has exactly those columns, read as they were in training.
    """
    request = make_request(options, **wanted)
    sources = open_sources(paths)
    if request.types is not None:
        schema = known_schema(sources[0], request)
        pieces = [piece for source in sources for piece in replayed(source, request, schema)]
        return _joined(pieces or [empty_table(request, schema)])
    batches: list[RawRows] = []
    schema, request = learn_schema(
        lambda job: (gather(s, job, batches.append) for s in sources), request, batches
    )
    converter, pieces = Converter.of(schema), []
    while batches:
        pieces.append(piece_of(batches.pop(0), converter, request, schema))
    return _joined(pieces)


def learn_schema(
    gather_all: Callable[[Request], Iterable[FileEvidence]], request: Request, store: Store | None = None
) -> tuple[Schema, Request]:
    """Decide the types from `gather` on each file, wherever that runs. Read on with the request returned.

    The files are gathered again if a column began as numbers and proved to be text.
    """
    while True:
        parts = iter(gather_all(request))
        evidence = next(parts)
        for part in parts:
            evidence.merge(part)
        schema = decide(evidence, request)
        if isinstance(schema, Schema):
            return schema, replace(request, target=schema.target)
        request = replace(request, spelled=request.spelled | schema)
        if store is not None:
            store.clear()


def known_schema(source: InputFile, request: Request) -> Schema:
    """The schema of a file that is read with the training types. Its rows are counted as they are read."""
    heading = TableFile(source, request).heading
    return Schema(heading.file, heading.names, heading.target, 0, dict(request.types or {}))


def replayed(source: InputFile, request: Request, schema: Schema) -> Iterator[TypedRows]:
    """Read a file with the training types, adding to the schema's notes."""
    file, converter = TableFile(source, request), Converter(schema.types)
    for batch in replay(file, converter):
        schema.rows += batch.span.height
        yield piece_of(batch, converter, request, schema)
    notes = (*schema.notes, *file.heading.notes, *(note.text for note in converter.notes))
    schema.notes = list(dict.fromkeys(notes))


def piece_of(
    batch: RawRows,
    converter: Converter,
    request: Request,
    schema: Schema,
    columns: Sequence[str] | None = None,
) -> TypedRows:
    return TypedRows(
        converter.convert(batch, columns), verbatim_columns(batch, request.verbatim), schema, [batch.span]
    )


def empty_table(request: Request, schema: Schema) -> TypedRows:
    frame = pl.DataFrame(
        schema={name: _EMPTY_DTYPES.get(known.kind, pl.Float64) for name, known in schema.types.items()}
    )
    return TypedRows(frame, pl.DataFrame(schema=dict.fromkeys(request.verbatim, pl.String)), schema)


def _joined(pieces: list[TypedRows]) -> TypedRows:
    frames = [piece.frame for piece in pieces]
    # Where levels were not known in advance, each piece has its own.
    first = frames[0].schema
    uneven = {name for frame in frames[1:] for name, dtype in frame.schema.items() if dtype != first[name]}
    if uneven:
        frames = [
            pl.DataFrame([c.cast(pl.String) if c.name in uneven else c for c in frame]) for frame in frames
        ]
    frame = with_categories(pl.concat(frames, rechunk=False))
    verbatim = pl.concat([piece.verbatim for piece in pieces], how="vertical_relaxed")
    return TypedRows(frame, verbatim, pieces[0].schema, [span for piece in pieces for span in piece.spans])
