"""A fitted model at work: why each row scores as it does, its points, and how the rows have drifted."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.frames import library_of
from oddsmith.columns.inputs import Inputs
from oddsmith.diagnostics.contributions import BASELINE, OFFSET, Contributions
from oddsmith.diagnostics.drift import Drift
from oddsmith.diagnostics.guard import frame_notes
from oddsmith.diagnostics.points import USUAL_SCALE, Points
from oddsmith.diagnostics.reasons import Reasons
from oddsmith.errors import InputError
from oddsmith.estimators.elsewhere import is_elsewhere, offset_for
from oddsmith.estimators.parameters import documented, refuse_file_options
from oddsmith.estimators.warning import warn
from oddsmith.fitting.table_profile import profile_of_rows
from oddsmith.model import Model
from oddsmith.model.model import by_class
from oddsmith.model.spec import require_count
from oddsmith.notes import Note
from oddsmith.readers.options import ReadOptions
from oddsmith.sources.per_row import per_row_numbers

_ROWS = "array, sparse matrix or data frame: The rows, with the columns that the model was fitted to."
_LABEL = (
    "class label: With three classes or more, the one whose score is meant; by default, each row's "
    "predicted class. With several targets, one's position."
)
_SCALE = (
    "three numbers: The points, the odds against the event at which they are given, and the points for "
    "each doubling of those odds."
)
_MOST_CELLS = 2**30


class ScoringMixin:
    _model: Callable[[], Model]

    @documented(X=_ROWS, label=_LABEL)
    def contributions(self, X: Any, offset: Any = None, *, label: Any = None) -> Any:
        """What each column or pair adds to each row's score, measured from the average training row.

        Returns
        -------
        data frame
            "(baseline)", which is the mean training score, then a column for each input column or pair,
            and "(offset)" if there is one. Each row adds up to the event's score. It is a pandas frame if
            X is one, and otherwise a Polars frame.
        """
        parts = Contributions.of(self._model(), "contributions")
        inputs, scores, offsets = _scored(parts.model, X, offset)
        if inputs.n_rows * len(parts.parts) > _MOST_CELLS:
            raise InputError(
                f"{inputs.n_rows:,} rows of {len(parts.parts):,} contributions pass the limit of "
                f"{_MOST_CELLS:,} cells. Pass fewer rows at a time, or ask for reasons."
            )
        explained = parts.explained(scores, label)
        columns = {BASELINE: np.zeros(inputs.n_rows) + parts.baseline[explained]}
        columns |= dict(zip(parts.names, parts.values(inputs, explained), strict=True))
        if offsets is not None:
            by_score = np.broadcast_to(by_class(offsets, parts.model.sorting), scores.shape)
            columns[OFFSET] = by_score[np.arange(inputs.n_rows), explained]
        return _frame_like(X, columns)

    @documented(X=_ROWS, count="int: How many reasons to give for each row.", label=_LABEL)
    def reasons(self, X: Any, count: int = 3, offset: Any = None, *, label: Any = None) -> Any:
        """The columns or pairs that raise each row's score most, as `oddsmith predict --reasons` gives.

        Returns
        -------
        data frame
            "reason_1" to "reason_K", as categories. A cell is missing where nothing more raises the score.
        """
        require_count("count", count)
        parts = Contributions.of(self._model(), "reasons")
        inputs, scores, _ = _scored(parts.model, X, offset)
        found = Reasons(parts, count).columns(inputs, scores, label)
        return _frame_like(X, {names.name: names for names in found})

    @documented(X="array, sparse matrix or data frame, optional: Other rows to measure it on.")
    def importance(self, X: Any = None) -> dict[str, float]:
        """The standard deviation of each column's or pair's contribution over the training rows.

        Returns
        -------
        dict
            By name, the largest first, in the units of the score. A pair is named "a:b".
        """
        model = self._model()
        if X is None:
            return Contributions.of(model, "importance").importance()
        inputs, _, _ = _scored(model, X, None)
        return Contributions(model, profile_of_rows(model, inputs)).importance()

    @documented(
        X="array, sparse matrix, data frame or path: The new rows. A file is streamed.",
        label="class label: With three classes or more, whose score is meant; by default, the most changed.",
        reading="options: For a file, `separator`, `encoding` and the command's other flags for reading.",
    )
    def drift(self, X: Any, *, label: Any = None, **reading: Any) -> dict[str, Any]:
        """How the rows have moved from those of training, just as `oddsmith drift --json` gives it.

        Returns
        -------
        dict
            "columns" holds, by name, each one's population stability index "psi", the shares of rows that
            are "missing", "unseen" and "out_of_range", and its "score_change" and "share_of_change".
            "score" holds the score's "psi", "mean", "training_mean" and "change".
        """
        if isinstance(X, str | os.PathLike):
            from oddsmith.files.drifting import drift_of_files

            return drift_of_files(self._model(), X, ReadOptions(**reading), label)[0]
        refuse_file_options(reading)
        drift = Drift(self._model())
        drift.add(_read(self._model(), X, []))
        return drift.figures(label)

    @documented(X=_ROWS, scale=_SCALE)
    def points(self, X: Any, scale: Sequence[float] = USUAL_SCALE, offset: Any = None) -> Array:
        """Each row's points, which rise as the event grows less likely.

        Returns
        -------
        array
            For a model of steps, the sums of the scorecard's lines. Otherwise the score, rescaled.
        """
        return Points.of(self._model(), scale).of_rows(*_scored(self._model(), X, offset))

    @documented(scale=_SCALE)
    def scorecard(self, scale: Sequence[float] = USUAL_SCALE) -> Any:
        """The whole points for each bin and level of a two-class model that was fitted with `steps=True`.

        Returns
        -------
        Polars data frame
            "column", "bin" and "points", with a bin's "lower" and "upper" ends or its "level".
        """
        return Points.of(self._model(), scale).table()


def _read(model: Model, X: Any, notes: list[Note]) -> Inputs:
    if is_elsewhere(X):
        raise InputError("This needs rows in memory. Pass a sample, or one partition at a time.")
    return model.read(X, notes)


def _scored(model: Model, X: Any, offset: Any) -> tuple[Inputs, Array, Array | None]:
    """The rows as the model reads them, their scores and their offsets."""
    notes: list[Note] = []
    inputs, offset = _read(model, X, notes), offset_for(model, X, offset)
    offsets = None if offset is None else per_row_numbers(offset, "offset", inputs)
    scores = model.apply(lambda scores: scores, inputs, notes, offsets)
    warn([*frame_notes(model, inputs), *notes])
    return inputs, scores, offsets


def _frame_like(X: Any, columns: dict[str, Any]) -> Any:
    import polars as pl

    frame = pl.DataFrame(columns)
    return frame.to_pandas().set_axis(X.index) if library_of(X) == "pandas" else frame
