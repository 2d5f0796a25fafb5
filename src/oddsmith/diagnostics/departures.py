"""How far the cells of new rows depart from those of training, column by column."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded, count_codes
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.levels import level_names
from oddsmith.model import Model
from oddsmith.model.profile import Profile
from oddsmith.terms.term import Category

_UNSEEN_KEPT = 20


@dataclass
class NumberCounts:
    row: int
    """Of the profile's ranges."""
    missing: int = 0
    outside: Array = field(default_factory=lambda: np.zeros(4, np.int64))
    """How many cells lie past each of the range's four ends."""
    total: float = 0.0
    greatest: float = -np.inf

    @property
    def out_of_range(self) -> int:
        return int(self.outside[1] + self.outside[2])

    def add(self, values: Array, ends: Array) -> None:
        least, greatest = values.min(), values.max()
        if np.isnan(least):
            present = values[~np.isnan(values)]
            self.missing += len(values) - len(present)
            if len(present):
                self.add(present, ends)
            return
        self.greatest = max(self.greatest, float(greatest))
        with np.errstate(all="ignore"):
            self.total += float(values.sum())
        far_below, low, high, far_above = ends.tolist()
        if least < max(far_below, low):
            self.outside[:2] += np.count_nonzero(values < far_below), np.count_nonzero(values < low)
        if greatest > min(high, far_above):
            self.outside[2:] += np.count_nonzero(values > high), np.count_nonzero(values > far_above)


class LevelCounts:
    def __init__(self, category: Category) -> None:
        self.category = category
        self.known: dict[str | None, int] = dict.fromkeys((*category.levels, None), 0)
        self.unseen = 0
        self.examples = Counter[str]()
        """The commonest of the unseen levels."""

    @property
    def missing(self) -> int:
        return self.known[None]

    def add(self, coded: Coded) -> None:
        present, counts = count_codes(coded.codes, len(coded.values))
        levels = level_names([coded.values[code] for code in present.tolist()])
        for level, count in zip(levels, counts.tolist(), strict=True):
            known = self.category.pools.get(level or "", level)
            if known in self.known:
                self.known[known] += count
            else:
                self.examples[str(level)] += count
                self.unseen += count
        self.examples = Counter(dict(self.examples.most_common(_UNSEEN_KEPT)))


class Departures:
    """Counts over any number of batches, which the model has read."""

    def __init__(self, model: Model, profile: Profile) -> None:
        self.model = model
        self.ranges = profile.ranges
        self.n_rows = 0
        has_ranges = len(self.ranges.means) > len(model.intercept)
        numbers = model.encoding.numbers if has_ranges else []
        self.numbers = {column: NumberCounts(row) for row, column in enumerate(numbers)}
        self.levels = {column: LevelCounts(each) for column, each in model.encoding.categories.items()}

    def add(self, inputs: Inputs) -> None:
        if not inputs.n_rows:
            return
        cells = self.model.encoding.cells(inputs)
        self.n_rows += inputs.n_rows
        for column, counts in self.numbers.items():
            counts.add(np.ascontiguousarray(cells.numbers(column)), self.ranges.ends[counts.row])
        for column, levels in self.levels.items():
            levels.add(cells.coded(column))
