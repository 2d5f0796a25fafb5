"""The terms of a linear model: each category's levels, and the numbers with their products."""

from collections.abc import Mapping, Sequence
from math import log10
from typing import Any

from oddsmith.columns.levels import level_name, spelling_notes
from oddsmith.errors import InputError
from oddsmith.notes import Note, counted, listing
from oddsmith.terms.cells import MissingPolicy
from oddsmith.terms.census import Census
from oddsmith.terms.encoding import Encoding
from oddsmith.terms.factor import Factor, levels_in_order
from oddsmith.terms.numbers import Numbers

MOST_MONOMIALS = 200_000


def plain_encoding(
    census: Census,
    notes: list[Note],
    *,
    degree: int,
    missing: MissingPolicy,
    baselines: bool,
    intercept: bool,
    reference: Mapping[str, Any],
) -> Encoding:
    """With `baselines`, each category's first level gets no coefficient, as an unpenalised fit needs."""
    check_references(census, reference)
    factors: list[Factor] = []
    for column in census.levels:
        levels = levels_of(census, column, reference.get(census.name(column)), missing, notes)
        # Without an intercept, the first category stands in for it and keeps every level.
        factors.append(Factor.learn(column, census, levels, baselines and (intercept or bool(factors))))
    columns: Sequence[int] = range(census.n_columns)
    if factors:
        columns = [column for column in columns if column not in census.levels]
    numbers = [_numbers(census, columns, degree, missing, notes)] if columns else []
    return Encoding(census.n_columns, census.names, (*numbers, *factors), missing)


def check_references(census: Census, reference: Mapping[str, Any]) -> None:
    if unknown := reference.keys() - {census.name(column) for column in census.levels}:
        raise InputError(
            f"A reference level is given for {listing(sorted(unknown))}, which is no category among "
            "the features. Numbers become one with --categorical, or with a category type."
        )


def levels_of(
    census: Census, column: int, reference: Any, missing: MissingPolicy, notes: list[Note]
) -> list[str | None]:
    """A category's levels in their order, with one for missing cells if those are kept."""
    name, totals = census.name(column), census.levels[column]
    found = [level for level in totals if level is not None]
    reference = census.pools.get(column, {}).get(level_name(reference) or "", reference)
    levels: list[str | None] = [*levels_in_order(name, found, census.orders.get(column, ()), reference)]
    notes += spelling_notes(levels, f"Levels of column {name!r}")
    if None in totals and missing == "impute":
        levels.append(None)
        notes.append(Note(f"Missing cells of {name!r} form a level of their own.", "decision"))
    return levels


def _numbers(
    census: Census, columns: Sequence[int], degree: int, missing: MissingPolicy, notes: list[Note]
) -> Numbers:
    sums = {column: found for column, found in census.sums.items() if column not in census.levels}
    numbers = Numbers.learn(columns, degree, sums, indicators=missing == "impute")
    for column in numbers.imputed:
        text = f"Column {census.name(column)!r} has {counted(int(sums[column][0]), 'missing cell')}"
        mean = numbers.means[column][0]
        notes.append(Note(f"{text}: filled with its mean, {mean:.6g}, and given a term.", "decision"))
    if degree > 1 and numbers.width > MOST_MONOMIALS:
        count = f"{numbers.width:,}" if numbers.width < 10**18 else f"over 10^{int(log10(numbers.width))}"
        raise InputError(
            f"Degree {degree} on {len(columns):,} number columns makes {count} terms, and the limit is "
            f"{MOST_MONOMIALS:,}. Lower the degree, or use fewer columns."
        )
    return numbers
