"""Traces of any other model, found by scoring made-up rows in which one or two columns move."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.explanation.traces import Ruler, Trace, against_average_class, missing_share, ranges_of
from oddsmith.inference.covariance import stored_roots, theta_rows
from oddsmith.model import Model
from oddsmith.terms.axes import Knots, Levels

_POINTS_PER_DECILE, _PAIR_POINTS_PER_DECILE = 6, 2
_MOST_PAIRED_LEVELS = 32
# A sparse column whose other cells are of about this size is shown from 0 to 1.
_FLAG_SIZES = 0.1, 3.0
# A category with more levels gets no standard errors, since its rows are written out in full.
_MOST_BANDED_LEVELS = 400


def made_up_rows(
    model: Model, typical: Mapping[int, float], moved: Mapping[int, Array], count: int
) -> Inputs:
    """Each column has its `typical` value unless it is moved. A category's values are its levels' codes."""
    repeated = {value: np.broadcast_to(float(value), count) for value in set(typical.values())}
    columns: list[Any] = [moved.get(column, repeated[value]) for column, value in typical.items()]
    for column, category in model.encoding.categories.items():
        levels = category.levels or ("",)  # they may all have been pooled
        codes = np.clip(np.round(columns[column]), 0, len(levels) - 1).astype(int)
        columns[column] = Coded(codes, list(levels), declared=True)
    return Inputs(count, None, columns, model.encoding.names)


class Probe:
    """The other numbers are held at their means, and the other categories at their commonest levels."""

    def __init__(self, model: Model) -> None:
        assert model.profile is not None
        self.model, self.profile = model, model.profile

    def traces(self, columns: tuple[int, ...]) -> list[Trace]:
        with np.errstate(all="ignore"):
            if len(columns) == 1:
                found = self._own(*columns) if self._has_ranges else self._line(*columns)
                return [found] if found.in_view.size else []
            return [self._pair(*columns)] if len(columns) == 2 else []

    @cached_property
    def _has_ranges(self) -> bool:
        return not self.model.encoding.is_plain or ranges_of(self.model, 0) is not None

    @cached_property
    def _typical(self) -> dict[int, float]:
        encoding = self.model.encoding
        typical = dict.fromkeys(range(encoding.n_columns), 0.0)
        typical |= zip(encoding.numbers, self.profile.ranges.means.tolist(), strict=False)
        return typical | {at: int(np.argmax(each.shares)) for at, each in encoding.categories.items()}

    def _line(self, column: int) -> Trace:
        """For a column of a wide or sparse matrix, of which only the mean and deviation are known."""
        mean, deviation = self.profile.means[column], self.profile.deviations[column]
        # Where most cells are zero, as a word's counts are, E[x²] / E[x] is the size of the others.
        is_like_a_flag = 0 < mean < 1 and _FLAG_SIZES[0] <= mean + deviation**2 / mean <= _FLAG_SIZES[1]
        half_width = 2 * deviation or abs(mean) or 1.0
        ends = (0.0, 1.0) if is_like_a_flag else (mean - half_width, mean + half_width)
        ruler = Ruler.of(Knots(column, ends), self.model)
        values = np.outer(np.array([*ends, mean]) - mean, self.model.coef[:, column])
        return Trace((ruler,), against_average_class(self.model, values))

    def _slots(self, column: int, points_per_decile: int) -> tuple[Ruler, Array]:
        """With the value that stands for each slot. One that training never had gets the typical value."""
        if category := self.model.encoding.categories.get(column):
            ruler = Ruler.of(Levels(column, category.levels, category.shares), self.model)
            return ruler, np.append(np.arange(len(category.levels)), self._typical[column])
        ranges, row = self.profile.ranges, self.model.encoding.numbers.index(column)
        low, high = ranges.ends[row, 1:3]
        marks = np.unique([low, *ranges.cuts[row][ranges.shares[row, :-2] > 0].clip(low, high), high])
        steps = np.linspace(0, len(marks) - 1, points_per_decile * (len(marks) - 1) + 1)
        points = np.interp(steps, np.arange(len(marks)), marks)
        points = np.unique(points if (marks % 1).any() else points.round())  # a flag is never a half
        points = points[np.isfinite(self._added({column: points})).all(axis=1)]  # such as the log of 0
        points = points if len(points) else np.array([self._typical[column]])
        had_missing = missing_share(self.model, column) > 0 and self.model.encoding.takes_missing(column)
        ruler = Ruler.of(Knots(column, tuple(points.tolist()), had_missing), self.model)
        return ruler, np.append(points, np.nan if had_missing else self._typical[column])

    def _rows(self, moved: Mapping[int, Array]) -> Inputs:
        return made_up_rows(self.model, self._typical, moved, len(next(iter(moved.values()))))

    def _added(self, moved: Mapping[int, Array]) -> Array:
        rows = self._rows(moved)
        parts = self.model.encoding.contributions(rows, self.model.coef, moved.keys()).values()
        return against_average_class(self.model, sum(parts, np.zeros((rows.n_rows, len(self.model.coef)))))

    def _own(self, column: int) -> Trace:
        ruler, slots = self._slots(column, _POINTS_PER_DECILE)
        # A number is measured from its mean, and a level from the average of all levels.
        moved = {column: np.append(slots, self._typical[column])}
        is_category = column in self.model.encoding.categories
        weights = np.append(ruler.shares, 0) if is_category else np.append(np.zeros(len(slots)), 1)
        added = self._added(moved)
        return Trace((ruler,), (added - weights @ added)[:-1], self._errors(moved, weights))

    def _errors(self, moved: Mapping[int, Array], weights: Array) -> Array | None:
        model = self.model
        roots = stored_roots(model) if model.statistics and len(weights) <= _MOST_BANDED_LEVELS else None
        if not roots:
            return None
        rows = np.pad(model.encoding.block(self._rows(moved)).dense(), ((0, 0), (1, 0)))[:, theta_rows(model)]
        roots = [root[:, : rows.shape[1]] for root in roots]  # any cut-points cancel
        changes = np.concatenate([(rows - weights @ rows)[:-1] @ root for root in roots], axis=2)
        changes = np.pad(changes, ((0, 0), (0, 0), (model.family.base_scores, 0)))
        return np.asarray(np.linalg.norm(against_average_class(model, changes), axis=0))

    def _pair(self, first: int, second: int) -> Trace:
        """What is left when each column's own effect, at the other's typical value, is taken away."""
        (down, rows), (across, columns) = map(self._paired_slots, (first, second))
        grid = np.meshgrid([*rows, self._typical[first]], [*columns, self._typical[second]], indexing="ij")
        added = self._added({first: grid[0].ravel(), second: grid[1].ravel()}).reshape(*grid[0].shape, -1)
        return Trace((down, across), added[:-1, :-1] - added[-1:, :-1] - added[:-1, -1:] + added[-1, -1])

    def _paired_slots(self, column: int) -> tuple[Ruler, Array]:
        ruler, slots = self._slots(column, _PAIR_POINTS_PER_DECILE)
        if (category := self.model.encoding.categories.get(column)) is None:
            return ruler, slots
        kept = np.sort(np.argsort(-ruler.shares[:-1], kind="stable")[:_MOST_PAIRED_LEVELS])
        levels = tuple(category.levels[at] for at in kept)
        axis = Levels(column, levels, tuple(ruler.shares[kept].tolist()))
        return Ruler.of(axis, self.model), slots[[*kept, -1]]
