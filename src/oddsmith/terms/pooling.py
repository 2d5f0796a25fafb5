"""Rare levels, pooled into one before any term is learnt."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate

from oddsmith.notes import Note, counted, listing
from oddsmith.terms.census import Census
from oddsmith.terms.factor import levels_in_order

_POOL = "(other)"


def pooled(census: Census, counts: Census, least: int, notes: list[Note]) -> Census:
    """The census in which no level has under `least` rows, by `counts`. Missing cells are left alone."""
    levels, orders, pools = dict(census.levels), dict(census.orders), {}
    for column, totals in census.levels.items():
        rows = {level: counts.levels[column][level] for level in totals if level is not None}
        if len(rare := _rare_levels(rows, least)) < 2:
            continue
        name, pool = census.name(column), _POOL
        while pool in totals:
            pool = f"({pool})"
        kept = levels_in_order(name, [*rows.keys() - rare], census.orders.get(column, ()), None)
        orders[column], pools[column] = [*kept, pool], dict.fromkeys(rare, pool)
        levels[column] = {level: total for level, total in totals.items() if level not in pools[column]}
        levels[column][pool] = sum(map(totals.__getitem__, rare))
        text = f"Pooled {counted(len(rare), 'level')} of {name!r} as {pool!r}: {listing(rare, 6)}."
        if kept:
            notes.append(Note(f"{text} Each level now has at least {least:,} rows.", "decision"))
        else:
            notes.append(Note(f"{text} No other level is left, so the column has no effect."))
    return replace(census, levels=levels, orders=orders, pools=pools)


def _rare_levels(rows: Mapping[str, float], least: int) -> list[str]:
    """Those with too few rows; and the next rarest, if together they would still have too few."""
    rising = sorted(rows, key=lambda level: (rows[level], level))
    count = sum(rows[level] < least for level in rising)
    short = sum(total < least for total in accumulate(map(rows.__getitem__, rising)))
    return rising[: max(count, short + 1)] if count else []
