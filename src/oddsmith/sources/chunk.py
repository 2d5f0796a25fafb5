"""Rows as users give them, before they are encoded. They may come in many chunks."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded, Trials, Values
from oddsmith.columns.column import Columns
from oddsmith.columns.inputs import Inputs, as_inputs
from oddsmith.sources.per_row import as_keys, as_offsets, as_targets, as_weights, in_training_spelling

PER_ROW = ("weights", "offsets", "roles", "groups", "times", "segments", "strata", "sets")
"""What a chunk may know of each row, beside its features and target."""


@dataclass(frozen=True)
class Chunk:
    inputs: Inputs
    targets: Values
    """Coded labels, or (rows, outputs) numbers, or the two columns of `Trials`."""
    weights: Array | None = None
    offsets: Array | None = None
    roles: Array | None = None
    groups: Array | None = None
    """These last four pass straight into a `Batch`."""
    start: int = 0
    """The position of its first row in its source, before any rows were left out."""
    unlabelled: int = 0
    incomplete: int = 0
    weightless: int = 0
    """How many of its rows do not count, for want of a target, a feature or any weight."""
    times: Array | None = None
    """What puts the rows in order, where later ones are held out. NaN for a row with no time."""
    segments: Coded | None = None
    """The month or segment of each row, where figures are wanted for each."""
    strata: Array | None = None
    """Of a survey, as keys like those of `groups`."""
    sets: Array | None = None
    """The key of each row's matched set."""

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        task: str,
        weights: Any = None,
        offsets: Any = None,
        groups: Any = None,
        *,
        known: Columns | None = None,
        strata: Any = None,
        sets: Any = None,
    ) -> "Chunk":
        """From users' arrays, series and frames, with their shapes and weights checked.

        A fitted model's Columns are `known`, and X and y are then read as its own were.
        """
        inputs = as_inputs(X)
        if known is not None and known.target is not None:
            y = in_training_spelling(known.target, y, task, inputs)
        if known is not None and inputs.raw:
            inputs = replace(inputs, types=known)
        targets = as_targets(y, task, inputs)
        if weights is not None:
            weights = as_weights(weights, inputs)
        if offsets is not None:
            offsets = as_offsets(offsets, inputs, weights)
        if groups is not None:
            # A survey's rows of weight 0 are still part of its design.
            groups = as_keys(groups, "group", inputs, weights if strata is None else None)
        if strata is not None:
            strata = as_keys(strata, "stratum", inputs)
        if sets is not None:
            sets = as_keys(sets, "matched set", inputs)
        return cls(inputs, targets, weights, offsets, None, groups, strata=strata, sets=sets)

    @property
    def n_rows(self) -> int:
        return self.inputs.n_rows

    @property
    def cells(self) -> int:
        """How many of X's cells are stored."""
        matrix = self.inputs.matrix
        return int(self.n_rows * (self.inputs.n_columns if matrix is None else matrix.entries_per_row))

    @property
    def row_weights(self) -> Array:
        return np.ones(self.inputs.n_rows) if self.weights is None else self.weights

    def take(self, rows: Array) -> "Chunk":
        rest = {name: _taken(part, rows) for name in PER_ROW if (part := getattr(self, name)) is not None}
        return replace(self, inputs=self.inputs.take(rows), targets=_taken(self.targets, rows), **rest)


def with_trials(y: Any, trials: Any) -> Any:
    """The target as `Chunk.of` takes it, where there may be trials beside it."""
    return y if trials is None else Trials(y, trials)


def _taken(column: Values, rows: Array) -> Any:
    return column.take(rows) if isinstance(column, Coded) else column[rows]
