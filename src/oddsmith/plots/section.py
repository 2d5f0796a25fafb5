"""A model's scores along one or two columns, with all the others held at typical values."""

from math import prod

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import SparseBlock
from oddsmith.columns.inputs import Inputs
from oddsmith.model import Model
from oddsmith.plots.canvas import exact_enough, short
from oddsmith.plots.rows import Feature, percentiles

_NAMED_VALUES = 4


class Section:
    """The held columns are folded into the coefficients once, so a grid costs the same for any model."""

    def __init__(self, model: Model, features: list[Feature], sample: Inputs) -> None:
        self.features, self.sample, self.categories = features, sample, model.encoding.categories
        positions = [feature.position for feature in features]
        self.held = _typical_values(model, sample)
        for position in positions:
            del self.held[position]
        self.monomials = {(0,) * len(features): model.intercept.astype(float)}
        self.level_scores = [np.zeros((len(feature.levels), len(model.coef))) for feature in features]
        for term, coef in zip(model.encoding.terms, model.coef.T, strict=True):
            column = term.columns[0]
            if term.kind == "number":
                powers = tuple(term.columns.count(position) for position in positions)
                factor = prod(self.held.get(column, 1.0) for column in term.columns)
                self.monomials[powers] = self.monomials.get(powers, 0) + factor * coef
            elif term.kind == "level":
                code = self.categories[column].codes[term.level]
                if column in positions:
                    self.level_scores[positions.index(column)][code] = coef
                elif code == self.held[column]:
                    self.monomials[(0,) * len(features)] += coef

    def scores(self, *coordinates: Array) -> Array:
        """(points, scores), given each feature's value at each point."""
        total = np.zeros((len(coordinates[0]), self.level_scores[0].shape[1]))
        for powers, coef in self.monomials.items():
            total += np.outer(prod(map(np.power, coordinates, powers)), coef)
        for values, table in zip(coordinates, self.level_scores, strict=True):
            if len(table):
                total += table[np.clip(np.round(values), 0, len(table) - 1).astype(int)]
        return total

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
            return exact_enough(self.held[column])
        level = self.categories[column].levels[int(self.held[column])]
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
        typical[column] = int(np.argmax(category.shares))
    return typical
