"""Average marginal effects, with errors by the delta method.

A number's effect is the derivative of the prediction in it, through every term that holds it. A level's is
the change in the prediction when a row moves to it from its column's first level.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.inference.caveats import error_notes
from oddsmith.inference.delta_method import Slab, Sums, averaged, response_names
from oddsmith.inference.display import Table, as_given, tables_of
from oddsmith.inference.optimum import Optimum
from oddsmith.inference.wald import WaldResult, wald
from oddsmith.model import Model
from oddsmith.partitions import Partitions
from oddsmith.terms.term import level_label


@dataclass(frozen=True, eq=False, repr=False)
class MarginalEffects(WaldResult):
    """Each array runs over `terms`, with a row for each of `equations` where there are several."""

    terms: Array
    effect: Array

    def _fields(self) -> dict[str, Array]:
        names = ("effect", "se", "z", "p", "low", "high")
        return {"term": self.terms} | {name: getattr(self, name) for name in names}

    def tables(self) -> list[Table]:
        figures = [
            ("effect", self.effect),
            *self._test_columns(),
            *self._interval_columns(self.low, self.high),
        ]
        return tables_of(self.equations, ("term", self.terms), figures)


def _effects(slab: Slab) -> Iterator[Sums]:
    """For each number column, and then for each level but the first of each category."""
    yield from slab.derivatives()
    for column, category in sorted(slab.encoding.categories.items()):
        first, *others = slab.responses([{column: level} for level in category.levels])
        yield from ((value - first[0], gradient - first[1]) for value, gradient in others)


def _subjects(model: Model) -> list[tuple[int, str]]:
    """The column and the name of each effect, in the order of `_effects`."""
    encoding = model.encoding
    subjects = [(column, encoding.name(column)) for column in encoding.numbers]
    for column, category in sorted(encoding.categories.items()):
        subjects += [(column, level_label(encoding.name(column), level)) for level in category.levels[1:]]
    return subjects


def average_effects(
    optimum: Optimum, rows: Partitions[Any], roots: Sequence[Array] | None, level: float
) -> MarginalEffects:
    model, subjects = optimum.model, _subjects(optimum.model)
    order = np.argsort([column for column, _ in subjects], kind="stable")
    terms = np.array([name for _, name in subjects], object)[order]
    estimable = ~np.isin(terms, np.array(model.term_names, object)[list(model.not_estimable)])
    found = averaged(optimum, rows, roots, _effects, len(subjects))
    effect, se = (as_given(np.where(estimable, each[:, order], np.nan)) for each in found)
    titles = tuple(f"Average effect on {outcome}" for outcome in response_names(model))
    tests = wald(model, effect, se, level)
    return MarginalEffects(terms, effect, equations=titles, notes=_notes(optimum), **tests)


def _notes(optimum: Optimum) -> tuple[str, ...]:
    notes = ["A number's effect is per unit, and a level's is against the first level of its column."]
    if optimum.model.family.fits_classes_apart:
        notes.append("Each probability is that of the class's own model, before they are scaled to sum to 1.")
    if optimum.model.not_estimable:
        notes.append("A term that determines one that is not estimable carries the effects of both.")
    return (*notes, *error_notes(optimum.model))
