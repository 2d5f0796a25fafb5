"""A model's coefficients as effects that a reader can compare: each a named change in one column."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.explanation.twins import twins_of
from oddsmith.explanation.units import round_step
from oddsmith.inference import Summary
from oddsmith.model import Model
from oddsmith.objective.moments import moments
from oddsmith.partitions import Batch, InMemory
from oddsmith.plots.canvas import exact_enough
from oddsmith.plots.fitted import class_names
from oddsmith.plots.inputs import numbers_of, percentiles
from oddsmith.terms.term import Coefficient


@dataclass(frozen=True)
class Effect:
    subject: str
    """The column, or a polynomial term."""
    level: str | None
    reference: str | None
    """For a level, a missing cell or a move of a polynomial's column: what it is compared with."""
    outcome: str
    """Where the model has several equations: which one."""
    coef: float
    """The change in the log odds, or in a linear model's target, for one unit."""
    step: float
    """A round number of units, near the term's standard deviation; 1 for a level."""
    rows: float
    """About how many training rows have the level or the missing cell; all of them, for a number."""
    low: float
    high: float
    p: float
    """These three are NaN where the model has no standard errors."""


class RankedEffects:
    """Effects by how much they move the score over the data: coefficient times standard deviation."""

    def __init__(self, model: Model, sample: Inputs | None, summary: Summary | None = None) -> None:
        self.model, self.sample, self.summary = model, sample, summary
        self.terms = model.encoding.coefficients
        self.deviations = _standard_deviations(model, sample, self.terms)
        self.coef = model.coef.copy()
        self.references = {column: self._reference(column) for column in model.encoding.categories}
        self.moves: dict[int, tuple[float, float]] = {}
        self.is_listed = np.array([term.kind != "basis" for term in self.terms])
        self.is_listed[list(model.not_estimable)] = False
        self._contrast_levels()
        if model.spec.degree > 1 and sample is not None:
            self._move_whole_columns(sample)
        self.coef = model.family.equations(self.coef)
        self.is_listed = self.is_listed & (self.coef != 0)
        self.sizes = np.abs(self.coef) * self.deviations * self.is_listed

    def _contrast_levels(self) -> None:
        levels = {
            (term.columns[0], term.level): at for at, term in enumerate(self.terms) if term.kind == "level"
        }
        for (column, _), at in levels.items():
            if (reference := levels.get((column, self.references[column]))) is not None:
                self.coef[:, at] -= self.model.coef[:, reference]
        # Without a penalty, the first of some twins has all of their effect already.
        for first, *others in twins_of(self.model) if self.model.spec.strength else ():
            if first in levels and first[1] != self.references[first[0]]:
                for at in (levels[other] for other in others if other in levels):
                    self.coef[:, levels[first]] += self.coef[:, at]
                    self.is_listed[at] = False

    def _move_whole_columns(self, sample: Inputs) -> None:
        """No polynomial term can change alone. So the places of x and x² go to two moves of x itself.

        They are from its median to its 10th and its 90th percentile, with the others at their medians.
        """
        encoding = self.model.encoding
        places = [at for at, term in enumerate(self.terms) if term.kind == "number"]
        self.is_listed[places] = False
        places = [at for at in places if _is_own_power(self.terms[at])]
        columns: dict[int, Any] = {
            column: Coded(np.zeros(len(places) + 1, int), [category.levels[0]])
            for column, category in encoding.categories.items()
        }
        marks = {column: percentiles(sample, column, [50, 10, 90]) for column in encoding.numbers}
        columns |= {column: np.full(len(places) + 1, mark[0]) for column, mark in marks.items()}
        for row, at in enumerate(places, 1):
            column, power = self.terms[at].columns[0], len(self.terms[at].columns)
            columns[column][row] = marks[column][power]
            self.moves[at] = marks[column][power], marks[column][0]
        rows = Inputs(len(places) + 1, None, [columns[column] for column in sorted(columns)])
        scores = self.model.apply(np.asarray, rows, [])
        self.coef[:, places], self.deviations[places] = (scores[1:] - scores[0]).T, 0.5
        self.is_listed[places] = [self.moves[at][0] != self.moves[at][1] for at in places]

    def _reference(self, column: int) -> str | None:
        """Under a penalty every level has a term, so the commonest can serve, which is the steadiest."""
        category = self.model.encoding.categories[column]
        twins = {level for each in twins_of(self.model) for at, level in each if at == column}
        if category.has_baseline:
            return category.levels[0]
        shares = dict(zip(category.levels, category.shares, strict=True))
        return max(shares, key=lambda level: (level is not None, level not in twins, shares[level]))

    @property
    def count(self) -> int:
        return int(self.is_listed.sum())

    def columns(self) -> list[int]:
        """The input columns, those that move the score most first."""
        squares = np.zeros(self.model.encoding.n_columns)
        for term, square in zip(self.terms, np.square(self.sizes).sum(axis=0), strict=True):
            for column in set(term.columns):
                squares[column] += square
        return list(np.argsort(-squares, kind="stable").tolist())

    def effects(self, start: int, stop: int) -> list[Effect]:
        """Those of the given ranks, with each column's kept together."""
        order = np.argsort(np.where(self.is_listed, -self.sizes, 1).ravel(), kind="stable")
        groups: dict[tuple[str, frozenset[int]], list[tuple[int, int]]] = {}
        for place in order[start : min(stop, self.count)].tolist():
            equation, at = divmod(place, len(self.terms))
            term = self.terms[at]
            groups.setdefault((term.kind, frozenset(term.columns)), []).append((at, equation))
        return [self._effect(*pair) for group in groups.values() for pair in sorted(group)]

    def _effect(self, at: int, equation: int) -> Effect:
        term, model = self.terms[at], self.model
        subject, level, reference, step = model.encoding.name(term.columns[0]), None, None, 1.0
        if at in self.moves:
            level, reference = map(exact_enough, self.moves[at])
        elif term.kind == "number":
            subject, step = term.name, 1.0 if self._is_count(term) else round_step(self.deviations[at])
        else:
            level = "missing" if term.level is None else term.level
            reference = "the mean" if term.kind == "missing" else self.references[term.columns[0]]
        low = high = p = np.nan
        if self.summary is not None and self.summary.has_errors and at not in self.moves:
            place = equation, at + self.summary.leading
            low, high, p = (
                np.atleast_2d(of)[place] for of in (self.summary.low, self.summary.high, self.summary.p)
            )
        coef, rows = float(self.coef[equation, at]), self._share(term) * model.record.rows_used
        return Effect(subject, level, reference, self._outcome(equation), coef, step, rows, low, high, p)

    def _share(self, term: Coefficient) -> float:
        if term.kind == "level":
            category = self.model.encoding.categories[term.columns[0]]
            return category.shares[category.levels.index(term.level)]
        if term.kind == "missing" and self.sample is not None:
            return float(np.isnan(numbers_of(self.sample, term.columns[0])).mean()) or 1.0
        return 1.0

    def _is_count(self, term: Coefficient) -> bool:
        """Whether the column holds a few whole numbers, as a flag does, so that half a step is no step."""
        if self.sample is None or len(term.columns) > 1:
            return False
        values = numbers_of(self.sample, term.columns[0])
        known = values[np.isfinite(values)]
        return bool(len(known) and not (known % 1).any() and known.std() < 1.5)

    def _outcome(self, equation: int) -> str:
        if len(self.model.coef) == 1:
            return ""
        if not self.model.family.has_odds:
            return f"target {equation + 1}"
        return class_names(self.model)[equation + self.model.family.base_scores]


def _is_own_power(term: Coefficient) -> bool:
    """Whether it is x or x²."""
    return len(term.columns) <= 2 and len(set(term.columns)) == 1


def _standard_deviations(model: Model, sample: Inputs | None, terms: list[Coefficient]) -> Array:
    """Each term's standard deviation. With no rows to go by, a number's is taken as 1."""
    deviations = np.ones(len(terms))
    if sample is not None and model.encoding.numbers:
        block = model.encoding.block(sample)
        first_row = block.rows(0, 1).dense()[0] * (np.arange(block.n_terms) < block.dense_terms)
        # The levels' deviations are known already, and would need the compiled kernels.
        numbers = block if not model.encoding.categories else block.columns(np.arange(block.dense_terms))
        rows = InMemory([Batch(numbers, np.zeros(block.n_rows))])
        found = moments(rows, around=first_row[: numbers.n_terms] if first_row.any() else None).deviation
        deviations = model.encoding.in_user_order(
            np.pad(np.nan_to_num(found), (0, block.n_terms - len(found)))
        )
    shares = {
        (column, level): share
        for column, category in model.encoding.categories.items()
        for level, share in zip(category.levels, category.shares, strict=True)
    }
    for at, term in enumerate(terms):
        if term.kind == "level":
            share = shares[term.columns[0], term.level]
            deviations[at] = np.sqrt(max(share * (1 - share), 0.0))
    return deviations
