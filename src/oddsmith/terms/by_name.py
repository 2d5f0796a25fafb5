"""Values that the user gives for columns or coefficients by name, laid out by the places of a block."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.notes import listing
from oddsmith.terms.encoding import Encoding


def values_by_place(encoding: Encoding, given: Mapping[str, Any], what: str) -> list[list[Any]]:
    """For each place, the value given for its coefficient, or else each of its columns' value or None."""
    columns = [encoding.name(column) for column in range(encoding.n_columns)]
    coefficients = [encoding.at(place) for place in range(encoding.width)]
    known = {*columns, *(each.name for each in coefficients)}
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{what} names {listing(unknown)}, which is no column or term.")
    return [
        [given[each.name]] if each.name in given else [given.get(columns[at]) for at in each.columns]
        for each in coefficients
    ]


def penalty_factors(encoding: Encoding, given: Mapping[str, float] | Sequence[float]) -> Array:
    """For each place, from factors by name, or from a list with one for each column or coefficient."""
    if isinstance(given, Mapping):
        factors = values_by_place(encoding, given, "penalty_factor")
        return np.array([max(1.0 if factor is None else factor for factor in own) for own in factors], float)
    if len(given) == encoding.n_columns:
        return penalty_factors(encoding, {encoding.name(at): factor for at, factor in enumerate(given)})
    if len(given) != len(encoding.places):
        raise InputError(f"penalty_factor needs a number for each column or term, but has {len(given):,}.")
    return encoding.in_block_order(np.asarray(given, float))
