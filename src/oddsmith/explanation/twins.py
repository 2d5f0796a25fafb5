"""Levels of different columns that always occur together, shown as one effect.

The data cannot say how that effect divides among them, so the first of them is given all of it.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.explanation.traces import MISSING, Trace
from oddsmith.model import Model
from oddsmith.model.profile import Level
from oddsmith.notes import counted
from oddsmith.terms.term import level_label

_NAMED_TWINS = 3


def twins_of(model: Model) -> tuple[tuple[Level, ...], ...]:
    return () if model.profile is None else model.profile.twins


def twin_columns(model: Model) -> list[int]:
    return sorted({column for twins in twins_of(model) for column, _ in twins})


def joined(model: Model, traces: Mapping[int, Trace]) -> dict[int, Trace]:
    """The traces of `twin_columns`, each still measured from the average row."""
    values = {column: trace.values.copy() for column, trace in traces.items()}
    shares = {column: trace.rulers[0].shares.copy() for column, trace in traces.items()}
    errors = {column: _errors(model, trace) for column, trace in traces.items()}

    def slot(column: int, level: str | None) -> int:
        return traces[column].rulers[0].labels.index(MISSING if level is None else level)

    moves = [(first, other) for first, *others in twins_of(model) for other in others]
    for _, (column, level) in moves:
        shares[column][slot(column, level)] = 0
    for (first, first_level), (column, level) in moves:
        usual = shares[column] @ values[column] / (shares[column].sum() or 1)
        values[first][slot(first, first_level)] += values[column][slot(column, level)] - usual
        values[column][slot(column, level)] = usual
        own = errors[first]
        if own is not None:
            own[slot(first, first_level)] = np.nan
    return {
        column: Trace(
            (replace(trace.rulers[0], shares=shares[column]),),
            values[column] - trace.rulers[0].shares @ values[column],
            errors[column],
        )
        for column, trace in traces.items()
    }


def _errors(model: Model, trace: Trace) -> Array | None:
    """An additive model's hold the other terms still, so they outlast the move. Those of a test do not."""
    return trace.errors.copy() if trace.errors is not None and model.statistics is None else None


def twin_notes(model: Model) -> list[str]:
    notes = []
    for twins in twins_of(model):
        first, *others = (level_label(model.encoding.name(column), level) for column, level in twins)
        named = ", ".join(others[:_NAMED_TWINS])
        if rest := len(others[_NAMED_TWINS:]):
            named += f" and {counted(rest, 'more level')}"
        notes.append(f"{first} always occurs together with {named}, and is shown with their whole effect.")
    return notes
