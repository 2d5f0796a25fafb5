"""An effect as a table of scores along one column, or over the grid of two."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self, cast

import numpy as np

from oddsmith.arrays import Array
from oddsmith.explanation.units import Units
from oddsmith.model import Model
from oddsmith.model.ranges import Ranges
from oddsmith.terms.axes import Axis, Levels, NumberAxis

MISSING, POOLED = "(missing)", "(rare levels)"

# A curve this near to a line is one, to the digits that are shown.
_STRAIGHT = 1e-4
# Points follow the rows. Where half of them lie in this first share of the range, the axis is stretched.
_CROWDED = 0.12


@dataclass(frozen=True, eq=False)
class Ruler:
    """An axis as a reader sees it. The slots of `points` come first, and the others have names."""

    axis: Axis
    title: str
    units: Units
    points: Array
    labels: list[str]
    """For every slot."""
    shares: Array
    """Each slot's share of the training rows: NaN where it is not known, and 0 if it is not worth showing."""
    is_ordered: bool = True

    @classmethod
    def of(cls, axis: Axis, model: Model) -> Self:
        if axis.column in model.encoding.categories:
            return cls._of_levels(cast(Levels, axis), model)
        return cls._of_numbers(cast(NumberAxis, axis), model)

    @classmethod
    def _of_levels(cls, axis: Levels, model: Model) -> Self:
        name, column = model.encoding.name(axis.column), model.columns[axis.column]
        labels = [MISSING if level is None else level for level in axis.levels]
        shares = np.array([*axis.shares, axis.pooled_share])
        return cls(axis, name, Units(column), np.zeros(0), [*labels, POOLED], shares, column.ordered)

    @classmethod
    def _of_numbers(cls, axis: NumberAxis, model: Model) -> Self:
        name, column = model.encoding.name(axis.column), model.columns[axis.column]
        units = Units(column, axis.points[-1] - axis.points[0] if axis.points else 0.0, axis.cycle)
        title = name if axis.cycle is None else f"{name} ({axis.cycle})"
        shares = np.full(axis.size, np.nan)
        shares[-1] = missing_share(model, axis.column) if axis.had_missing else 0.0
        labels = [*map(units.value, axis.points)] if axis.interpolates else _bin_labels(axis, units)
        is_curve = axis.interpolates and column.kind != "boolean"
        return cls(axis, title, units, np.array(axis.points if is_curve else ()), [*labels, MISSING], shares)

    @property
    def shown(self) -> Array:
        return np.flatnonzero(self.shares != 0)

    @property
    def named(self) -> Array:
        """The slots in view that are no point on a curve."""
        return self.shown[self.shown >= len(self.points)]

    def is_line(self, curve: Array) -> bool:
        """Whether these values at the points lie on a straight line."""
        line = np.interp(self.points, self.points[[0, -1]], curve[[0, -1]])
        return bool(np.abs(curve - line).max() <= _STRAIGHT * np.abs(curve).max())


class Stretch(NamedTuple):
    """Where values go along a picture: evenly, or else as their logarithms do beyond a `knee`."""

    low: float = 0.0
    knee: float | None = None

    def places(self, values: Array) -> Array:
        return values if self.knee is None else np.log1p((values - self.low) / self.knee)

    def values(self, places: Array) -> Array:
        return places if self.knee is None else self.low + self.knee * np.expm1(places)


def _bin_labels(axis: NumberAxis, units: Units) -> list[str]:
    if axis.cycle is not None:
        return [label.partition("=")[2] for label in axis.labels("")[:-1]]
    if units.column.kind == "boolean" and len(axis.points) == 1:
        return ["false", "true"]
    cuts = [*map(units.value, axis.points)]
    between = [f"{low} to {high}" for low, high in pairwise(cuts)]
    return [f"under {cuts[0]}", *between, f"{cuts[-1]} or more"] if cuts else ["a known value"]


def ranges_of(model: Model, column: int) -> tuple[Ranges, int] | None:
    """What the model knows of a number column's training values, and the row that holds it."""
    if model.profile is None or len(model.profile.ranges.means) == len(model.intercept):
        return None
    return model.profile.ranges, model.encoding.numbers.index(column)


def missing_share(model: Model, column: int) -> float:
    found = ranges_of(model, column)
    if found is None:
        return 0.0
    ranges, row = found
    return float(ranges.shares[row, -1])


@dataclass(frozen=True, eq=False)
class Trace:
    rulers: tuple[Ruler, ...]
    values: Array
    """As (slots, scores) or (slots, slots, scores), measured from an average row."""
    errors: Array | None = None
    """The standard errors of `values`."""

    @property
    def title(self) -> str:
        return " and ".join(ruler.title for ruler in self.rulers)

    @property
    def in_view(self) -> Array:
        """As (cells, scores)."""
        cells = self.values[np.ix_(*(ruler.shown for ruler in self.rulers))]
        return cells.reshape(-1, self.values.shape[-1])

    @property
    def stretch(self) -> Stretch:
        """A long thin tail must not squeeze the rows into a corner, but a line must still look straight."""
        ruler = self.rulers[0]
        points = ruler.points
        if not len(points) or ruler.units.is_date or ruler.is_line(self.values[: len(points), 0]):
            return Stretch()
        middle = float(np.median(points) - points[0])
        return Stretch(points[0], middle / 2) if middle < _CROWDED * np.ptp(points) else Stretch()

    @property
    def scores_by_effect(self) -> list[int]:
        """The scores, those that it moves most first."""
        return [*np.argsort(-self.in_view.std(axis=0), kind="stable").tolist()]


def against_average_class(model: Model, scores: Array) -> Array:
    """Where only the differences between classes mean anything, no class is made the baseline."""
    return scores - scores.mean(axis=-1, keepdims=True) if model.family.base_scores else scores


def shape_traces(model: Model, columns: tuple[int, ...]) -> list[Trace]:
    """Of an additive model, which stores just such tables. A date has one for each of its cycles too."""
    encoding, by_place, traces = model.encoding, model.theta[1:], []
    for whole in encoding.shapes:
        if tuple(whole.inputs) == columns:
            shape, coef = whole.as_seen(by_place[encoding.span_of(whole)])
            values = coef.reshape(*(axis.size for axis in shape.axes), -1)
            errors = np.array(shape.standard_errors).T if shape.standard_errors else None
            rulers = tuple(Ruler.of(axis, model) for axis in shape.axes)
            traces.append(Trace(rulers, against_average_class(model, values), errors))
    return traces
