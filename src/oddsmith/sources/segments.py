"""The month or segment of each row, for figures that are wanted for each."""

from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded, Values
from oddsmith.columns.levels import level_name
from oddsmith.errors import InputError

MOST_SEGMENTS = 500
_MISSING = "(missing)"


def segments_of(column: Values, is_date: bool) -> Coded:
    """A segment is a value, by its name, or the month of a date."""
    if not isinstance(column, Coded):
        column = _months(column) if is_date else Coded.of(column)
    named = Coded.of(np.array([level_name(value) or _MISSING for value in column.values], object))
    return Coded(named.codes.take(column.codes), named.values)


def rows_by_segment(segments: Coded) -> dict[Any, Array]:
    """The positions of the rows of each segment that has any."""
    counts = np.bincount(segments.codes)
    present = np.flatnonzero(counts)
    refuse_too_many_segments(len(present))
    rows = np.split(np.argsort(segments.codes, kind="stable"), np.cumsum(counts[present]))
    return {segments.values[code]: own for code, own in zip(present.tolist(), rows, strict=False)}


def refuse_too_many_segments(count: int) -> None:
    if count > MOST_SEGMENTS:
        raise InputError(f"--by takes a column of at most {MOST_SEGMENTS} values or months. Name another.")


def _months(days: Array) -> Coded:
    months, codes = np.unique(
        np.floor(days).astype("datetime64[D]").astype("datetime64[M]"), return_inverse=True
    )
    return Coded(codes, [None if np.isnat(month) else str(month) for month in months])
