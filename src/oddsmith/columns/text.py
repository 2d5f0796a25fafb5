"""Text columns in Python: which are really numbers, and what each level is called."""

import datetime
from math import nan
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.levels import level_name as level_name
from oddsmith.columns.levels import level_names as level_names
from oddsmith.columns.levels import sorted_levels as sorted_levels
from oddsmith.columns.levels import spelling_notes as spelling_notes
from oddsmith.errors import InputError

_NUMBER_SHARE = 0.95
_MISSING_MARKERS = {"", "na", "n/a", "nan", "null", "?"}


def _number(value: Any) -> float | None:
    """NaN for a missing cell, and None for text that is not a number."""
    if value is None or (isinstance(value, str) and value.strip().lower() in _MISSING_MARKERS):
        return nan
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(days=1)
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date(1970, 1, 1), value)
    if isinstance(value, datetime.date):
        moment = value if isinstance(value, datetime.datetime) else datetime.datetime(*value.timetuple()[:3])
        return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp() / 86400
    try:
        return None if isinstance(value, str) and "_" in value else float(value)
    except (ValueError, TypeError):
        return None


def holds_numbers(column: Coded) -> bool:
    """Whether undeclared text is a number column in disguise. Whole numbers alone are codes."""
    return not column.declared and are_numbers(number_evidence(column))


def number_evidence(column: Coded) -> Array:
    """How many cells are numbers, words, and anything but codes. It adds up over the parts of a column."""
    numbers = words = not_codes = 0.0
    for value, count in column.totals().items():
        number = _number(value)
        if number is None:
            words += count
        elif number == number:
            numbers += count
        if not (value is None or (isinstance(value, str) and value.strip().isdigit())):
            not_codes += count
    return np.array([numbers, words, not_codes])


def are_numbers(evidence: Array) -> bool:
    numbers, words, not_codes = evidence.tolist()
    return bool(numbers > 0 and not_codes > 0 and numbers >= _NUMBER_SHARE * (numbers + words))


def as_numbers(column: Coded, name: str, inputs: Inputs) -> Array:
    numbers = [_number(value) for value in column.values]
    typos = np.array([number is None for number in numbers], bool).take(column.codes)
    if typos.any():
        row = int(typos.argmax())
        raise InputError(
            f"Column {name!r} holds numbers, but {inputs.place(row)} has "
            f"{column.values[column.codes[row]]!r}. Correct the cell, or declare the column a category."
        )
    return np.array(numbers, float).take(column.codes)


def plain_spelling(level: str) -> str:
    return level.strip().casefold()
