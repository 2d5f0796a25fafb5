"""The few rows that are drawn, with their classes, and their columns as axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.columns.column import NUMBER, Column
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.levels import class_codes, level_name, sorted_levels
from oddsmith.columns.tables import as_numbers, columns_of
from oddsmith.errors import InputError
from oddsmith.explanation.units import Units
from oddsmith.fitting import Chunk
from oddsmith.model import Model
from oddsmith.notes import listing
from oddsmith.plots.inputs import column_of, drawn, numbers_of
from oddsmith.sources.sample import SAMPLE_ROWS
from oddsmith.terms.encoding import Encoding

MOST_LEVELS = 30
_MOST_CLASSES = 1000
_MOST_NUMBERED_CLASSES = 20
_MOST_POINTS = 1500
_RARE_POINTS = 300


@dataclass(frozen=True)
class Feature:
    """A column as an axis. A category's levels lie at 0, 1, 2 and so on, with their points spread out."""

    position: int
    name: str
    values: Array
    levels: Sequence[str | None] = ()
    column: Column = NUMBER

    @property
    def units(self) -> Units:
        low, high = self.limits
        return Units(self.column, high - low)

    @property
    def limits(self) -> tuple[float, float]:
        if self.levels:
            return -0.5, len(self.levels) - 0.5
        return padded(self.values, 0.05)


def padded(values: Array, share: float) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    margin = share * (high - low) or share * abs(high) or 1.0
    return low - margin, high + margin


@dataclass(frozen=True)
class PlottedRows:
    everything: Inputs
    shown: Inputs
    targets: Array | None
    """Of the rows shown: positions in `classes`, or numbers."""
    classes: list[Any] | None
    target: str
    favours_rare: bool = False

    @classmethod
    def of(cls, inputs: Inputs, y: Any, model: Model | None = None) -> "PlottedRows":
        """Without a model, a y of few whole numbers, or of anything else, is classes."""
        target = getattr(y, "name", None)
        if not (target and isinstance(target, str)):
            target = model.target if model else "y"
        classes = None if model is None or model.classes is None else model.classes.tolist()
        if y is None:
            return cls(inputs, inputs.take(drawn(inputs.n_rows, _MOST_POINTS)), None, classes, target)
        task = _task_of(y) if model is None else model.spec.task
        if task == "regression" and isinstance(y, Coded):
            y = as_numbers(y, target, inputs)
        targets = Chunk.of(inputs, y, task, known=model.columns if model else None).targets
        if not isinstance(targets, Coded):
            rows = drawn(inputs.n_rows, _MOST_POINTS)
            return cls(inputs, inputs.take(rows), targets[rows, 0], None, target)
        classes = classes or _classes_of(targets)
        codes = _class_codes(targets, classes, bool(model and model.against_rest))
        rows, favours_rare = _thinned(codes, len(classes))
        return cls(inputs, inputs.take(rows), codes[rows], classes, target, favours_rare)

    def feature(self, position: int, encoding: Encoding | None = None) -> Feature:
        name, column = self.shown.name(position), column_of(self.shown, position)
        levels: Sequence[str | None] = ()
        if encoding and position in encoding.categories:
            levels = encoding.categories[position].levels
        elif not encoding and isinstance(column, Coded):
            levels = sorted_levels(filter(None, map(level_name, column.totals())))
        if not levels:
            return Feature(
                position, name, numbers_of(self.shown, position), (), columns_of(self.shown)[position]
            )
        if len(levels) > MOST_LEVELS:
            raise InputError(f"{name!r} has {len(levels):,} levels; an axis can show {MOST_LEVELS}.")
        coded = column if isinstance(column, Coded) else Coded.of(column)
        places = {level: place for place, level in enumerate(levels)}
        values = np.array([places.get(level_name(value), np.nan) for value in coded.values])[coded.codes]
        jitter = np.random.default_rng(position).uniform(-0.35, 0.35, len(values))
        return Feature(position, name, values + jitter, levels)

    def caption(self, count: int) -> str:
        """What to say where only `count` of the rows are drawn."""
        if count == self.everything.n_rows:
            return ""
        rare = ", with more than their share of rare classes" if self.favours_rare else ""
        return f"{count:,} of {self.everything.n_rows:,} rows are shown{rare}."


def _task_of(y: Any) -> str:
    values = np.asarray(y.codes if isinstance(y, Coded) else y)
    if isinstance(y, Coded) or values.dtype.kind not in "iuf":
        return "classification"
    known = values[np.isfinite(values)]
    distinct = np.unique(known[:: len(known) // SAMPLE_ROWS + 1])
    are_labels = (
        len(distinct) <= _MOST_NUMBERED_CLASSES and len(distinct) < len(known) and not (distinct % 1).any()
    )
    return "classification" if are_labels or len(distinct) <= 2 else "regression"


def _classes_of(labels: Coded) -> list[Any]:
    by_name = {level_name(label) or "": label for label in labels.totals() if label is not None}
    if len(by_name) > _MOST_CLASSES:
        raise InputError(f"y has {len(by_name):,} different labels; a plot can show {_MOST_CLASSES:,}.")
    return [by_name[name] for name in sorted_levels(by_name)]


def _class_codes(labels: Coded, classes: list[Any], against_rest: bool) -> Array:
    """Each row's position in `classes`, or -1 for a label that is missing or not among them."""
    found = class_codes(labels.values, classes, against_rest)
    codes = labels.recoded([max(code, -1) for code in found], np.int16)
    if codes.max() < 0:
        raise InputError(f"No label in y is one of the classes {listing(classes)}.")
    return codes


def _thinned(codes: Array, n_classes: int) -> tuple[Array, bool]:
    """The same share of each class, except that a rare one keeps enough points to be seen."""
    counts = np.bincount(codes + 1, minlength=n_classes + 1)[1:]
    fair = np.minimum(counts, np.round(counts * _MOST_POINTS / counts.sum())).astype(int)
    sizes = np.maximum(fair, np.minimum(counts, max(_RARE_POINTS // n_classes, 1)))
    by_class = np.argsort(codes, kind="stable")[len(codes) - counts.sum() :]
    groups = np.split(by_class, np.cumsum(counts)[:-1])
    rows = [group[drawn(len(group), size)] for group, size in zip(groups, sizes, strict=True)]
    return np.sort(np.concatenate(rows)), bool((sizes > fair).any())
