"""From a typed frame of a file to a chunk. Everything here can be sent to a cluster's workers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from oddsmith.arrays import Array
from oddsmith.columns.advice import Place
from oddsmith.columns.coded import Coded, Trials, Values
from oddsmith.columns.column import Column, Columns
from oddsmith.columns.conversion import as_dates
from oddsmith.columns.frames import polars_cells
from oddsmith.columns.inputs import Inputs
from oddsmith.errors import InputError
from oddsmith.files.roles import Roles
from oddsmith.model.spec import FileSpec
from oddsmith.readers.batch import place_among
from oddsmith.readers.converter import TypedRows
from oddsmith.sources.chunk import Chunk, with_trials
from oddsmith.sources.per_row import group_keys
from oddsmith.sources.row_keys import column_keys, feature_keys


def chunk_of(rows: TypedRows, roles: Roles, start: int = 0) -> Chunk:
    """`start` is the position of the first row among all rows."""
    choices, place = roles.choices, places_of(rows)
    frame = _with_weightless_filled(rows.frame, choices)
    chunk = Chunk.of(
        inputs_of(frame, roles.features, roles.columns, place),
        with_trials(_target(frame, roles, place), None if choices.trials is None else frame[choices.trials]),
        roles.task,
        finite_column(frame, choices.weight, place),
        finite_column(frame, choices.offset, place),
    )
    return replace(
        chunk,
        groups=_groups(frame, roles, chunk.inputs),
        times=None if choices.time is None else np.asarray(polars_cells(frame[choices.time]), np.float64),
        strata=_keys(frame, choices.survey_strata, place),
        sets=_keys(frame, choices.matched, place),
        start=start,
    )


def _with_weightless_filled(frame: pl.DataFrame, choices: FileSpec) -> pl.DataFrame:
    """A row of weight 0 borrows any offset or group that it lacks, unless it has a place in a stratum."""
    if choices.weight is None:
        return frame
    names = {choices.offset, choices.group, None if choices.survey_strata else choices.cluster}
    for cells in (frame[name] for name in names if name is not None):
        if 0 < cells.null_count() < len(cells):
            is_weightless = frame[choices.weight].eq_missing(0)
            frame = frame.with_columns(cells.fill_null(cells.drop_nulls()[0]).zip_with(is_weightless, cells))
    return frame


def _target(frame: pl.DataFrame, roles: Roles, place: Place) -> Any:
    if roles.columns.target is None:
        return computed_target(frame, roles.choices.formula or "", roles.columns, place)
    has_labels = roles.task == "classification" and roles.choices.trials is None
    return labels_of(frame[roles.target], roles.columns.target) if has_labels else frame[roles.target]


def computed_target(frame: pl.DataFrame, formula: str, columns: Columns, place: Place) -> Values | Trials:
    from oddsmith.terms.formula.response import Response

    types = columns.response
    return Response.of(formula).values(inputs_of(frame, list(types), Columns.of(types.values()), place))


def _groups(frame: pl.DataFrame, roles: Roles, inputs: Inputs) -> Array | None:
    if roles.repeated_id is None:
        return _keys(frame, roles.choices.cluster or roles.choices.group, inputs.place)
    # The user did not ask for these groups, so a row with no ID is no error. It belongs only with its copies.
    ids = frame.get_column(roles.repeated_id)
    keys = column_keys([polars_cells(ids)])
    if ids.has_nulls():
        keys = np.where(ids.is_null().to_numpy(), feature_keys(inputs), keys)
    return keys.view(np.int64)


def chunks_of(pieces: Iterable[TypedRows], roles: Roles, start: int = 0) -> Iterator[Chunk]:
    for piece in pieces:
        yield chunk_of(piece, roles, start)
        start += piece.frame.height


def places_of(table: TypedRows) -> Place:
    """It does not keep the table's rows alive."""
    return partial(place_among, table.spans)


def inputs_of(frame: pl.DataFrame, names: Sequence[str], types: Columns, place: Place) -> Inputs:
    columns = [
        _in_order(cells, types[at]) if isinstance(cells, Coded) else cells
        for at, cells in enumerate(polars_cells(frame.get_column(name)) for name in names)
    ]
    return Inputs(frame.height, None, columns, tuple(names), place, types=types)


def _in_order(cells: Coded, known: Column) -> Coded:
    """All text is an Enum in a file's frame, whether or not its order was declared."""
    return cells._replace(ordered=known.ordered)


def labels_of(series: pl.Series, known: Column) -> Coded:
    labels = _in_order(_coded(series), known)
    return as_dates(labels) if known.kind == "date" and series.dtype.is_float() else labels


def _coded(series: pl.Series) -> Coded:
    """Integers and booleans keep their type beside a missing label, where NumPy would make floats."""
    if not series.has_nulls():
        column = polars_cells(series)
        return column if isinstance(column, Coded) else Coded.of(column)
    present = _coded(series.drop_nulls())
    codes = np.full(len(series), len(present.values))
    codes[series.is_not_null().to_numpy()] = present.codes
    return Coded(codes, [*present.values, None], present.declared)


def finite_column(frame: pl.DataFrame, name: str | None, place: Place) -> Array | None:
    """Any weights or offsets, as a (rows, 1) array. Neither can be imputed."""
    if name is None:
        return None
    return _filled(frame[name], place, "but needs a number").cast(pl.Float64).to_numpy()[:, None]


def _keys(frame: pl.DataFrame, name: str | None, place: Place) -> Array | None:
    """An integer for each value, which is the same in every frame."""
    if name is None:
        return None
    return group_keys(_coded(_filled(frame[name], place, "so the row belongs to no group")))


def _filled(series: pl.Series, place: Place, harm: str) -> pl.Series:
    if series.has_nulls():
        row = series.is_null().arg_true()[0]
        raise InputError(f"{place(row)}: column {series.name!r} is empty, {harm}. Fill it in.")
    return series
