"""A model's scores along one or two columns, with all the others held at typical values."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import SparseBlock
from oddsmith.columns.inputs import Inputs
from oddsmith.explanation.probing import made_up_rows
from oddsmith.explanation.traces import POOLED
from oddsmith.explanation.units import Units
from oddsmith.model import Model
from oddsmith.plots.canvas import exact_enough, short
from oddsmith.plots.inputs import percentiles
from oddsmith.plots.rows import Feature

_NAMED_VALUES = 4


class CrossSection:
    """Only the terms that hold the drawn columns are worked out, so a grid costs the same for any model."""

    def __init__(self, model: Model, features: list[Feature], sample: Inputs) -> None:
        self.model, self.sample, self.categories = model, sample, model.encoding.categories
        self.positions = [feature.position for feature in features]
        self.typical = _typical_values(model, sample)
        self.held = {column: value for column, value in self.typical.items() if column not in self.positions}
        typical_row = self._rows({}, 1)
        self.rest = model.apply(np.asarray, typical_row, []) - self._drawn_part(typical_row)

    def _rows(self, moved: dict[int, Array], count: int) -> Inputs:
        return made_up_rows(self.model, self.typical, moved, count)

    def _drawn_part(self, rows: Inputs) -> Array:
        parts = self.model.encoding.contributions(rows, self.model.coef, self.positions).values()
        return sum(parts, np.zeros((rows.n_rows, len(self.model.coef))))

    def scores(self, *coordinates: Array) -> Array:
        """(points, scores), given each feature's value at each point."""
        moved = dict(zip(self.positions, coordinates, strict=True))
        return np.asarray(self.rest + self._drawn_part(self._rows(moved, len(coordinates[0]))))

    @property
    def caption(self) -> str:
        if not self.held:
            return ""
        if len(self.held) > _NAMED_VALUES:
            how = "median or commonest level" if self.categories.keys() & self.held.keys() else "median"
            return f"The other {len(self.held):,} columns are held at typical values (each one's {how})."
        values = [f"{short(self.sample.name(column), 30)} = {self._value(column)}" for column in self.held]
        values = [value.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}") for value in values]
        return f"Held at typical values: {', '.join(values)}."

    def _value(self, column: int) -> str:
        if column not in self.categories:
            record, value = self.model.columns[column], self.held[column]
            return exact_enough(value) if Units(record).is_plain else Units(record).value(value)
        level = (self.categories[column].levels or (POOLED,))[int(self.held[column])]
        return "missing" if level is None else short(level, 30)


def _typical_values(model: Model, sample: Inputs) -> dict[int, float]:
    """Each number's median, and the code of each category's commonest level in training."""
    typical = dict.fromkeys(range(sample.n_columns), 0.0)
    numbers = model.encoding.numbers
    if isinstance(sample.matrix, SparseBlock):  # a column that is mostly empty has a median of 0
        filled = np.bincount(sample.matrix.to_scipy().tocoo().col, minlength=sample.n_columns)
        numbers = np.flatnonzero(2 * filled >= sample.n_rows).tolist()
    for column in numbers:
        (typical[column],) = percentiles(sample, column, [50])
    for column, category in model.encoding.categories.items():
        typical[column] = int(np.argmax(category.shares or [0]))
    return typical
