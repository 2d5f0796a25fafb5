"""From a typed frame of a file to a chunk. Everything here can be sent to a cluster's workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded, Trials, Values
from oddsmith.columns.column import NUMBER, Column, Columns
from oddsmith.columns.conversion import as_dates
from oddsmith.columns.frames import polars_cells
from oddsmith.columns.inputs import Inputs, numbered_row
from oddsmith.columns.roles import Roles
from oddsmith.errors import InputError
from oddsmith.readers.batch import place_among
from oddsmith.readers.reading import TypedRows
from oddsmith.sources.chunk import Chunk, with_trials
from oddsmith.sources.per_row import group_keys
from oddsmith.sources.row_keys import column_keys, feature_keys

Place = Callable[[int], str]


def columns_of(roles: Roles) -> list[str]:
    """The columns that `chunk_of` reads."""
    grouping = (roles.group, roles.cluster, roles.repeated_id, roles.strata, *roles.columns.response)
    names = (
        *roles.features,
        roles.target,
        roles.weight,
        *grouping,
        roles.offset,
        roles.time,
        roles.trials,
        roles.matched,
    )
    return [name for name in dict.fromkeys(names) if name is not None]


def chunk_of(frame: pl.DataFrame, roles: Roles, start: int = 0, place: Place = numbered_row) -> Chunk:
    """`start` is the position of the frame's first row among all rows, and `place` says where a row is."""
    target: Any
    if roles.weight is not None:
        frame = _with_weightless_filled(frame, roles, frame.get_column(roles.weight))
    if roles.formula is None:
        cells = frame.get_column(roles.target)
        target = (
            labels_of(cells, roles.columns.target or NUMBER)
            if roles.task == "classification" and not roles.trials
            else cells
        )
    else:
        target = computed_target(frame, roles.formula, roles.columns, place)
    chunk = Chunk.of(
        inputs_of(frame, roles.features, roles.columns, place),
        with_trials(target, None if roles.trials is None else frame.get_column(roles.trials)),
        roles.task,
        None if roles.weight is None else finite_column(frame.get_column(roles.weight), place),
        None if roles.offset is None else finite_column(frame.get_column(roles.offset), place),
    )
    times = None if roles.time is None else np.asarray(polars_cells(frame.get_column(roles.time)), np.float64)
    strata = None if roles.strata is None else keys_of(frame.get_column(roles.strata), place)
    sets = None if roles.matched is None else keys_of(frame.get_column(roles.matched), place)
    groups = _groups(frame, roles, chunk.inputs)
    return replace(chunk, groups=groups, times=times, strata=strata, sets=sets, start=start)


def _with_weightless_filled(frame: pl.DataFrame, roles: Roles, weights: pl.Series) -> pl.DataFrame:
    """A row of weight 0 borrows any offset or group that it lacks, unless it has a place in a stratum."""
    names = {roles.offset, roles.group, None if roles.strata else roles.cluster}
    for cells in (frame.get_column(name) for name in names if name is not None):
        if 0 < cells.null_count() < len(cells):
            filled = cells.fill_null(cells.drop_nulls()[0]).zip_with(weights.eq_missing(0), cells)
            frame = frame.with_columns(filled)
    return frame


def computed_target(frame: pl.DataFrame, formula: str, columns: Columns, place: Place) -> Values | Trials:
    from oddsmith.terms.formula.response import Response

    types = columns.response
    return Response.of(formula).values(inputs_of(frame, list(types), Columns.of(types.values()), place))


def _groups(frame: pl.DataFrame, roles: Roles, inputs: Inputs) -> Array | None:
    if (named := roles.cluster or roles.group) is not None:
        return keys_of(frame.get_column(named), inputs.place)
    if roles.repeated_id is None:
        return None
    # The user did not ask for these groups, so a row with no ID is no error. It belongs only with its copies.
    ids = frame.get_column(roles.repeated_id)
    keys = column_keys([polars_cells(ids)])
    if ids.has_nulls():
        keys = np.where(ids.is_null().to_numpy(), feature_keys(inputs), keys)
    return keys.view(np.int64)


def chunks_of(tables: Iterable[TypedRows], roles: Roles) -> Iterator[Chunk]:
    start = 0
    for table in tables:
        yield chunk_of(table.frame, roles, start, places_of(table))
        start += table.frame.height


def places_of(table: TypedRows) -> Place:
    """Like `table.place`, without keeping the table's rows alive."""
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


def finite_column(series: pl.Series, place: Place) -> Array:
    """Weights or offsets, as a (rows, 1) array. Neither can be imputed."""
    for row in series.is_null().arg_true().head(1):
        raise InputError(f"{place(row)}: column {series.name!r} is empty, but needs a number. Fill it in.")
    return series.cast(pl.Float64).to_numpy()[:, None]


def keys_of(series: pl.Series, place: Place) -> Array:
    """An integer for each value, which is the same in every frame."""
    for row in series.is_null().arg_true().head(1):
        raise InputError(
            f"{place(row)}: column {series.name!r} is empty, so the row belongs to no group. Fill it in."
        )
    return group_keys(_coded(series))
