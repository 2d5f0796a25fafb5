"""Files that a fitted model is applied to: always streamed, and read as its training files were."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.columns.column import Column, TrainingLayout
from oddsmith.columns.frames import polars_cells
from oddsmith.columns.inputs import Inputs, as_inputs
from oddsmith.diagnostics.departures import Departures
from oddsmith.diagnostics.guard import check_departures
from oddsmith.errors import InputError
from oddsmith.files.by_position import features_by_position
from oddsmith.files.chunks import computed_target, finite_column, inputs_of, labels_of, places_of
from oddsmith.files.needs import Needs
from oddsmith.model import Model
from oddsmith.notes import Note
from oddsmith.partitions.streamed import OnRows, Streamed
from oddsmith.readers.libsvm import SparseTable, is_libsvm, read_libsvm
from oddsmith.readers.new_files import NewTable
from oddsmith.readers.options import ReadOptions, Request
from oddsmith.readers.sources import Input, InputFile, open_sources
from oddsmith.readers.table_file import Heading, TableFile
from oddsmith.sources.chunk import Chunk, with_trials
from oddsmith.sources.segments import segments_of

# Each row gets a score and a probability for every class, which with many classes outweigh the row itself.
_SCORES_AT_A_TIME = 2_000_000


class NewRows(NamedTuple):
    inputs: Inputs
    frame: pl.DataFrame
    """Every column that was read, such as the target, the weights and the offsets."""
    kept: pl.DataFrame


@dataclass
class NewFiles:
    needs: Needs
    table: NewTable | SparseTable
    choices: Sequence[str] = ()
    """Notes on how the columns were matched."""
    allow_drift: bool | None = None
    """False refuses rows that plainly do not match the model, True only warns, and None does not look."""
    _drift_notes: list[Note] | None = field(default=None, init=False)

    @property
    def model(self) -> Model:
        return self.needs.model

    @property
    def target(self) -> str | None:
        return self.needs.target

    @property
    def notes(self) -> list[Note]:
        """Complete once the rows have been read."""
        decisions = [Note(text, "decision") for text in (*self.choices, *self.table.notes)]
        return [*decisions, *(self._drift_notes or ())]

    def rows(self) -> Iterator[NewRows]:
        """Every row, in order, in pieces of bounded size. There is always at least one piece."""
        step = max(1, _SCORES_AT_A_TIME // len(self.model.intercept))
        for piece in self._guarded(self._pieces()):
            height = piece.inputs.n_rows
            if height <= step:
                yield piece
                continue
            for start in range(0, height, step):
                inputs = piece.inputs.take(np.arange(start, min(start + step, height)))
                yield NewRows(inputs, piece.frame.slice(start, step), piece.kept.slice(start, step))

    def _guarded(self, pieces: Iterator[NewRows]) -> Iterator[NewRows]:
        """The verdict follows the last piece, since a sorted file may begin with unusual rows."""
        if self.allow_drift is None or self.model.profile is None or self._drift_notes is not None:
            yield from pieces
            return
        departures = Departures(self.model, self.model.profile)
        for piece in pieces:
            departures.add(self.model.read(piece.inputs, []))
            yield piece
        self._drift_notes = check_departures(departures, self.allow_drift)

    def _pieces(self) -> Iterator[NewRows]:
        if isinstance(self.table, SparseTable):
            yield NewRows(
                as_inputs(self.table.matrix), pl.DataFrame({"y": self.table.labels}), pl.DataFrame()
            )
            return
        for piece in self.table.pieces():
            inputs = inputs_of(piece.frame, self.needs.features, self.model.columns, places_of(piece))
            yield NewRows(inputs, piece.frame, piece.verbatim)

    def offsets(self, rows: NewRows) -> Array | None:
        return finite_column(rows.frame, self.needs.offset, rows.inputs.place)

    def source(self, on_rows: OnRows | None = None) -> Streamed[Chunk]:
        """The rows with their targets, or with zeros if those were not read."""
        return Streamed(self._chunks, on_rows=on_rows)

    def _chunks(self) -> Iterator[Chunk]:
        start, task = 0, "regression" if self.model.classes is None else "classification"
        for rows in self.rows():
            weights = finite_column(rows.frame, self.needs.weight, rows.inputs.place)
            trials, sets = (None if name is None else rows.frame[name] for name in self.needs.trials_and_sets)
            chunk = Chunk.of(rows.inputs, with_trials(self._targets(rows), trials), task, weights, sets=sets)
            yield replace(chunk, offsets=self.offsets(rows), segments=self._segments(rows), start=start)
            start += rows.inputs.n_rows

    def _targets(self, rows: NewRows) -> Any:
        model = self.model
        if self.needs.response:
            return computed_target(rows.frame, model.spec.formula or "", model.columns, rows.inputs.place)
        cells = pl.zeros(rows.inputs.n_rows, eager=True) if self.target is None else rows.frame[self.target]
        return (
            cells if model.classes is None or model.spec.grouped else labels_of(cells, self.needs.target_type)
        )

    def _segments(self, rows: NewRows) -> Coded | None:
        if self.needs.by is None or isinstance(self.table, SparseTable):
            return None
        name, _ = self.needs.by
        return segments_of(polars_cells(rows.frame[name]), self.table.types[name].kind == "date")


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
) -> NewFiles:
    """With `labelled`, the target is read too: by default the column that it was in training.

    If `labelled` is None, it is read where the file has it.
    """
    files, layout = open_sources(paths), model.columns.layout
    if is_libsvm(files[0]):
        return _sparse_files(model, files, names_columns=bool(keep) or weight is not None)
    options = _with_training_separator(options, layout, files[0])
    # Opened only on need: a model from Python may know neither its columns' names nor its target's.
    first = cache(lambda: TableFile(files[0], Request(options)))
    features, notes = model.encoding.names, list[str]()
    if features is None:
        features, notes = features_by_position(model, first(), {target or model.target, weight}, keep)
        layout = replace(layout, width=None if first().heading.has_header else len(features) + 1)
    if target is None:
        is_known = model.columns.target or model.columns.response or labelled is False
        target = (
            model.target if is_known else _spare_column(first().heading, model.target, {*features, weight})
        )
        if labelled is None:
            names = first().heading.names
            labelled = set(model.columns.response or [target]) <= set(names) and len(names) > len(features)
    needs = Needs(model, features, None if labelled is False else target, weight, by)
    request = Request(
        options, target, types=needs.types(), layout=layout, verbatim=tuple(dict.fromkeys(keep))
    )
    return NewFiles(needs, NewTable(files, request.within(memory)), notes, allow_drift)


def _sparse_files(model: Model, files: list[InputFile], names_columns: bool) -> NewFiles:
    if model.encoding.names is not None or names_columns:
        raise InputError(f"{files[0].name} is LIBSVM text, which has no named columns. A table is needed.")
    table = read_libsvm(files, first_index=model.columns.layout.first_index, width=model.encoding.n_columns)
    return NewFiles(Needs(model, (), "y"), table)


def _with_training_separator(options: ReadOptions, layout: TrainingLayout, file: InputFile) -> ReadOptions:
    """One that had to be named would not be found in the new file either."""
    if (
        options.separator is None
        and layout.separator_was_named
        and (layout.separator or "").encode() in file.start
    ):
        return replace(options, separator=layout.separator)
    return options


def _spare_column(heading: Heading, usual: str, taken: set[str | None]) -> str:
    """The target: the column of the usual name, or else the last one, unless that has another use."""
    last = heading.target
    return usual if usual in heading.names or last is None or last in taken else last
