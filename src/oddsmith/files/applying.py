"""Files that a fitted model is applied to: always streamed, and read as its training files were."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded, Spelled
from oddsmith.columns.column import ANY_NUMBER, NUMBER, Column, Columns
from oddsmith.columns.frames import polars_cells
from oddsmith.columns.inputs import Inputs, as_inputs
from oddsmith.columns.names import listed, looks_like_id, unnamed
from oddsmith.diagnostics.departures import Departures
from oddsmith.diagnostics.guard import verdict
from oddsmith.errors import InputError
from oddsmith.files.chunks import computed_target, finite_column, inputs_of, labels_of, places_of
from oddsmith.model import Model
from oddsmith.notes import Note
from oddsmith.partitions.streamed import OnRows, Streamed
from oddsmith.readers.files import Heading, TableFile
from oddsmith.readers.libsvm import SparseTable, is_libsvm, read_libsvm
from oddsmith.readers.options import ReadOptions, Request
from oddsmith.readers.parts import Parts, open_parts
from oddsmith.readers.sources import Input, open_sources
from oddsmith.sources.chunk import Chunk, with_trials
from oddsmith.sources.segments import segments_of

# Each row gets a score and a probability for every class, which with many classes outweigh the row itself.
_SCORES_AT_A_TIME = 2_000_000
_TARGET_NAMES = ("label", "class", "target")


class NewRows(NamedTuple):
    inputs: Inputs
    others: pl.DataFrame
    """The target, the weights, the offsets and the segments, where they are needed."""
    kept: pl.DataFrame


@dataclass(frozen=True)
class NewFiles:
    model: Model
    table: Parts | SparseTable
    features: Sequence[str]
    target: str | None
    weight: str | None = None
    offset: str | None = None
    choices: Sequence[str] = ()
    by: str | None = None
    """The column that puts each row in a segment."""
    allow_drift: bool | None = None
    """False refuses rows that plainly do not match the model, True only warns, and None does not look."""
    _drift_notes: list[list[Note]] = field(default_factory=list)
    """Gains its one entry once every row has been looked at."""

    @property
    def notes(self) -> list[Note]:
        """Complete once the rows have been read."""
        decisions = [Note(text, "decision") for text in (*self.choices, *self.table.notes)]
        return [*decisions, *chain(*self._drift_notes)]

    @property
    def _response(self) -> Mapping[str, Column]:
        return _response_columns(self.model, self.target)

    @property
    def _beside_target(self) -> tuple[str | None, str | None]:
        return _trials_and_sets(self.model, self.target)

    def rows(self) -> Iterator[NewRows]:
        """Every row, in order, in pieces of bounded size. There is always at least one piece."""
        step = max(1, _SCORES_AT_A_TIME // len(self.model.intercept))
        for piece in self._guarded(self._pieces()):
            if (height := piece.inputs.n_rows) <= step:
                yield piece
                continue
            for start in range(0, height, step):
                inputs = piece.inputs.take(np.arange(start, min(start + step, height)))
                yield NewRows(inputs, piece.others.slice(start, step), piece.kept.slice(start, step))

    def _guarded(self, pieces: Iterator[NewRows]) -> Iterator[NewRows]:
        """The verdict follows the last piece, since a sorted file may begin with unusual rows."""
        if self.allow_drift is None or self.model.profile is None or self._drift_notes:
            yield from pieces
            return
        departures = Departures(self.model, self.model.profile)
        for piece in pieces:
            departures.add(self.model.read(piece.inputs, []))
            yield piece
        self._drift_notes.append(verdict(departures, self.allow_drift))

    def _pieces(self) -> Iterator[NewRows]:
        if isinstance(self.table, SparseTable):
            yield NewRows(
                as_inputs(self.table.matrix), pl.DataFrame({"y": self.table.labels}), pl.DataFrame()
            )
            return
        others = [
            name
            for name in dict.fromkeys(
                (*(self._response or [self.target]), self.weight, self.offset, self.by, *self._beside_target)
            )
            if name is not None
        ]
        for table in self.table.tables():
            inputs = inputs_of(table.frame, self.features, self.model.columns, places_of(table))
            yield NewRows(inputs, pl.DataFrame([table.frame[name] for name in others]), table.verbatim)

    def offsets(self, rows: NewRows) -> Array | None:
        return None if self.offset is None else finite_column(rows.others[self.offset], rows.inputs.place)

    def source(self, on_rows: OnRows | None = None) -> Streamed[Chunk]:
        """The rows with their targets, or with zeros if those were not read."""
        return Streamed(self._chunks, on_rows=on_rows)

    def _chunks(self) -> Iterator[Chunk]:
        start, task = 0, "regression" if self.model.classes is None else "classification"
        for rows in self.rows():
            inputs = rows.inputs
            weights = None if self.weight is None else finite_column(rows.others[self.weight], inputs.place)
            trials, sets = (None if name is None else rows.others[name] for name in self._beside_target)
            chunk = Chunk.of(inputs, with_trials(self._targets(rows), trials), task, weights, sets=sets)
            yield replace(chunk, offsets=self.offsets(rows), segments=self._segments(rows), start=start)
            start += inputs.n_rows

    def _targets(self, rows: NewRows) -> Any:
        model = self.model
        if self._response:
            return computed_target(rows.others, model.spec.formula or "", model.columns, rows.inputs.place)
        cells = pl.zeros(rows.inputs.n_rows, eager=True) if self.target is None else rows.others[self.target]
        return (
            cells
            if model.classes is None or model.spec.grouped
            else labels_of(cells, model.columns.target or _target_type(model))
        )

    def _segments(self, rows: NewRows) -> Coded | None:
        if self.by is None or isinstance(self.table, SparseTable):
            return None
        return segments_of(polars_cells(rows.others[self.by]), self.table.types[self.by].kind == "date")


@contextmanager
def open_new(
    model: Model,
    paths: Input | Iterable[Input],
    options: ReadOptions,
    *,
    keep: Sequence[str] = (),
    labelled: bool | None = False,
    target: str | None = None,
    weight: str | None = None,
    by: tuple[str, Column] | None = None,
    memory: int | None = None,
    allow_drift: bool | None = None,
) -> Iterator[NewFiles]:
    """With `labelled`, the target is read too: by default the column that it was in training.

    If `labelled` is None, it is read where the file has it.
    """
    files, columns = open_sources(paths), model.columns
    layout, offset = columns.layout, columns.offset and columns.offset[0]
    if is_libsvm(files[0]):
        if model.encoding.names is not None or keep or weight is not None:
            raise InputError(
                f"{files[0].name} is LIBSVM text, which has no named columns. A table is needed."
            )
        table = read_libsvm(files, first_index=layout.first_index, width=model.encoding.n_columns)
        yield NewFiles(model, table, (), "y")
        return
    named = layout.separator if layout.separator_was_named else None
    if options.separator is None and named and named.encode() in files[0].start:
        options = replace(options, separator=named)
    # Read only where it is needed: a model from Python may know neither its columns' names nor its target's.
    file = cache(lambda: TableFile(files[0], Request(options)))
    features, notes = model.encoding.names, list[str]()
    if features is None:
        features, notes = _by_position(model, file(), {target or model.target, weight}, keep)
        layout = replace(layout, width=None if file().heading.has_header else len(features) + 1)
    if target is None:
        is_known = columns.target or columns.response or labelled is False
        target = (
            model.target if is_known else _spare_column(file().heading, model.target, {*features, weight})
        )
        if labelled is None:
            names = file().heading.names
            labelled = set(columns.response or [target]) <= set(names) and len(names) > len(features)
    used_target = None if labelled is False else target
    types = _types(model, columns, features, used_target, weight)
    if by is not None:
        types.setdefault(*by)
    with open_parts(
        files, options, memory, target=target, types=types, layout=layout, verbatim=keep
    ) as parts:
        yield NewFiles(model, parts, features, used_target, weight, offset, notes, by and by[0], allow_drift)


def _types(
    model: Model, columns: Columns, features: Sequence[str], target: str | None, weight: str | None
) -> dict[str, Column]:
    types = {name: columns[position] for position, name in enumerate(features)}
    if response := _response_columns(model, target):
        types = {**response, **types}
    elif target is not None:
        if target in types or target == weight:
            raise InputError(
                f"{target!r} cannot be the target, as it has another use. Pass another --target."
            )
        types[target] = columns.target or _target_type(model)
    for name, kind in zip(_trials_and_sets(model, target), (NUMBER, Column("text")), strict=True):
        if name is not None:
            types.setdefault(name, kind)
    if columns.offset is not None:
        types.setdefault(*columns.offset)
    if weight is not None:
        types.setdefault(weight, NUMBER)
    if weight is not None and types[weight].kind == "text":
        raise InputError(f"--weight needs numbers, and {weight!r} is a category. Name another column.")
    return types


def _trials_and_sets(model: Model, target: str | None) -> tuple[str | None, str | None]:
    """The columns without which the target cannot be scored, where it is wanted."""
    files = model.spec.files
    return (None, None) if files is None or target is None else (files.trials, files.matched)


def _response_columns(model: Model, target: str | None) -> Mapping[str, Column]:
    """Those from which the target is computed, unless it is not wanted or another column is named for it."""
    return model.columns.response if target == model.target else {}


def _target_type(model: Model) -> Column:
    """Of a model that was fitted in Python."""
    labels = [] if model.classes is None or model.spec.grouped else model.classes.tolist()
    if any(isinstance(label, str) for label in labels):
        return Column("text", levels=tuple(map(str, labels)), spelling="apart")
    return Column("date") if any(isinstance(label, date) for label in labels) else ANY_NUMBER


def _by_position(
    model: Model, file: TableFile, others: set[str | None], keep: Sequence[str]
) -> tuple[tuple[str, ...], list[str]]:
    """The file's columns that stand for those of a model that was fitted without names, and a note."""
    count, heading = model.encoding.n_columns, file.heading
    numbered = tuple(map(model.encoding.name, range(count)))
    if not heading.has_header or set(numbered) <= set(heading.names):
        return numbered, []
    names = [name for name in heading.names if name not in heading.padding]
    targets = {name for name in names if name.lower() in _TARGET_NAMES}
    for spare in (others, {unnamed(0)}, set(keep), set(filter(looks_like_id, names)), targets):
        if len(names) > count:
            names = [name for name in names if name not in spare]
    has_target = len(names) == count + 1 and not others.intersection(heading.names)
    if len(names) != count and not (has_target and _may_be_target(model, file, names[-1])):
        raise InputError(
            f"The model was fitted to {count:,} unnamed columns, but {heading.file} has {len(names):,}: "
            f"{listed(names)}. Give the same columns in the same order, or name them x1, x2, ..."
        )
    note = f"The model has no column names, so these were taken in order: {listed(names[:count], 20)}."
    return tuple(names[:count]), [note]


def _may_be_target(model: Model, file: TableFile, name: str) -> bool:
    """Not if its first rows have more values than the model has classes, with one more for gaps."""
    batch = next(file.batches(), None)
    if model.classes is None or model.against_rest or batch is None:
        return True
    values = (
        batch.parsed[name]
        if name in batch.parsed
        else Spelled(batch.codes[name], batch.words).own().words.keys
    )
    return values.n_unique() <= len(model.classes) + 1


def _spare_column(heading: Heading, usual: str, taken: set[str | None]) -> str:
    """The target: the column of the usual name, or else the last one, unless that has another use."""
    last = heading.target
    return usual if usual in heading.names or last is None or last in taken else last
