"""Learning an encoding from sums over the rows, so that they need not be in memory together."""

from dataclasses import dataclass, field, replace
from math import log10
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.text import as_numbers, holds_numbers, level_names, sorted_levels, spelling_notes
from oddsmith.errors import InputError
from oddsmith.notes import Note, counted
from oddsmith.terms.encoding import Category, Encoding, MissingPolicy

MOST_MONOMIALS = 200_000


def merged_totals(left: dict[Any, Any], right: dict[Any, Any]) -> dict[Any, Any]:
    return left | {key: left[key] + total if key in left else total for key, total in right.items()}


@dataclass(frozen=True)
class Census:
    n_columns: int
    names: tuple[str, ...] | None
    levels: dict[int, dict[str | None, float]] = field(default_factory=dict)
    """The weight of each level, by column."""
    sums: dict[int, Array] = field(default_factory=dict)
    """By number column: the count of missing cells, then Σ weight · x^k from k = 0."""

    def __add__(self, other: "Census") -> "Census":
        levels = {
            column: merged_totals(self.levels.get(column, {}), other.levels.get(column, {}))
            for column in sorted(self.levels.keys() | other.levels.keys())
        }
        return replace(self, levels=levels, sums=merged_totals(self.sums, other.sums))


def typed(inputs: Inputs) -> Inputs:
    """With every text column that really holds numbers turned into them."""
    if inputs.matrix is not None:
        return inputs
    columns = [
        as_numbers(column, inputs.name(at), inputs)
        if isinstance(column, Coded) and holds_numbers(column)
        else column
        for at, column in enumerate(inputs.columns)
    ]
    return replace(inputs, columns=columns)


def take_census(inputs: Inputs, weights: Array | None, degree: int, missing: MissingPolicy) -> Census:
    census = Census(inputs.n_columns, inputs.names)
    if inputs.matrix is not None and (missing == "error" or not isinstance(inputs.matrix, DenseBlock)):
        return census  # nothing to learn, and the first pass of the fit will notice a NaN
    for position, column in enumerate(inputs.as_columns()):
        if isinstance(column, Coded):
            census.levels[position] = column._replace(values=level_names(column.values)).totals(weights)
        elif missing != "error":
            census.sums[position] = _power_sums(column, weights, degree)
    return census


def _power_sums(column: Array, weights: Array | None, degree: int) -> Array:
    values, absent = column.astype(np.float64, copy=False), 0
    with np.errstate(all="ignore"):  # an infinite cell is reported later, with its place
        if np.isnan(values.sum()):
            present = ~np.isnan(values)
            absent = int(np.count_nonzero(~present if weights is None else ~present & (weights > 0)))
            values, weights = values[present], None if weights is None else weights[present]
        powers = (values if power == 1 else values**power for power in range(1, degree + 1))
        sums = [power.sum() if weights is None else power @ weights for power in powers]
    return np.array([absent, len(values) if weights is None else weights.sum(), *sums])


def _rounded(count: int) -> str:
    return f"{count:,}" if count < 10**18 else f"over 10^{int(log10(count))}"


def learn_encoding(
    census: Census, degree: int, missing: MissingPolicy, baselines: bool, intercept: bool
) -> tuple[Encoding, list[Note]]:
    """With `baselines`, each category's first level gets no term, as an unpenalised fit needs."""
    categories: dict[int, Category] = {}
    notes = []
    named = Encoding(census.n_columns, census.names)
    for column, totals in census.levels.items():
        levels: list[str | None] = [*sorted_levels([level for level in totals if level is not None])]
        notes += spelling_notes(levels, f"Levels of column {named.name(column)!r}")
        if None in totals and missing == "impute":
            levels.append(None)
            notes.append(
                Note(f"Missing cells of {named.name(column)!r} form a level of their own.", "decision")
            )
        shares = np.fromiter(map(totals.get, levels), float, len(levels)) / sum(totals.values())
        # Without an intercept, the first category stands in for it and keeps every level.
        has_baseline = baselines and (intercept or bool(categories))
        categories[column] = Category(tuple(levels), tuple(shares.tolist()), has_baseline)
    sums = {column: found for column, found in census.sums.items() if column not in categories}
    means = {column: tuple((found[2:] / (found[1] or 1.0)).tolist()) for column, found in sums.items()}
    imputed = tuple(column for column, found in sorted(sums.items()) if found[0] and missing == "impute")
    for column in imputed:
        text = f"Column {named.name(column)!r} has {counted(int(sums[column][0]), 'missing cell')}"
        notes.append(
            Note(f"{text}: filled with its mean, {means[column][0]:.6g}, and given a term.", "decision")
        )
    encoding = Encoding(census.n_columns, census.names, degree, missing, categories, imputed, means)
    if degree > 1 and encoding.number_terms.stop > MOST_MONOMIALS:
        raise InputError(
            f"Degree {degree} on {len(encoding.numbers):,} number columns makes "
            f"{_rounded(encoding.number_terms.stop)} terms, and the limit is {MOST_MONOMIALS:,}. "
            "Lower the degree, or use fewer columns."
        )
    return encoding, notes
