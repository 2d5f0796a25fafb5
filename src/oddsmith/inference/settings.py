"""Values that the user gives to some of a model's columns, such as {"smoke": 1, "race": "white"}."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import product
from math import isfinite, prod
from typing import Any

import numpy as np

from oddsmith.columns.coded import Coded
from oddsmith.columns.column import Columns
from oddsmith.columns.inputs import Inputs, as_inputs
from oddsmith.columns.levels import date_of, position_of
from oddsmith.columns.names import require_columns
from oddsmith.columns.tables import as_numbers, read_inputs
from oddsmith.errors import InputError
from oddsmith.model import Model

MOST_SETTINGS = 10_000

Setting = dict[int, float | str | None]
"""By column: a number in the model's own units, or a level."""


def settings_of(model: Model, given: Mapping[str, Any]) -> list[Setting]:
    """Every combination of the values, where a column is given a list of them."""
    if not isinstance(given, Mapping):
        raise InputError(f'Give the values by column, as in {{"age": 30}}; got {given!r}.')
    columns = positions_of(model, given)
    lists = [[values] if np.ndim(values) == 0 else list(values) for values in given.values()]
    count = prod(map(len, lists))
    if not 0 < count <= MOST_SETTINGS:
        raise InputError(f"The values make {count:,} combinations, and 1 to {MOST_SETTINGS:,} are allowed.")
    read = [[_read(model, at, value) for value in values] for at, values in zip(columns, lists, strict=True)]
    return [dict(zip(columns, values, strict=True)) for values in product(*read)]


def positions_of(model: Model, names: Collection[str]) -> list[int]:
    known = [model.encoding.name(column) for column in range(model.encoding.n_columns)]
    require_columns(map(str, names), known, "The model")
    return [known.index(str(name)) for name in names]


def _read(model: Model, column: int, value: Any) -> float | str | None:
    """As a cell of that column would be read."""
    name, category = model.encoding.name(column), model.encoding.categories.get(column)
    value = value.item() if isinstance(value, np.generic) else value
    if category is not None:
        return category.levels[position_of(value, category.levels, "The value", f"level of {name!r}")]
    given = as_inputs(np.array([[value]], None if isinstance(value, int | float) else object))
    given = replace(given, names=None if given.matrix is not None else (name,), place=lambda _: "the setting")
    cells = read_inputs(Columns({0: model.columns[column]}), given, []).as_columns()[0]
    number = float(as_numbers(cells, name, given)[0])
    if not isfinite(number):
        raise InputError(f"Column {name!r} needs a finite number; got {value!r}.")
    return number


def shown(model: Model, column: int, value: float | str | None) -> Any:
    """As the user would give it."""
    return date_of(value) if isinstance(value, float) and model.columns[column].kind == "date" else value


def described(model: Model, setting: Setting) -> str:
    def text(value: Any) -> str:
        if value is None:
            return "missing"
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    return ", ".join(
        f"{model.encoding.name(at)}={text(shown(model, at, value))}" for at, value in setting.items()
    )


def set_to(inputs: Inputs, setting: Setting) -> Inputs:
    """The same rows, each with these values."""
    columns, rows = [*inputs.as_columns()], inputs.n_rows
    if not columns:
        raise InputError("Columns can be set only in a table or a NumPy array.")
    for column, value in setting.items():
        if isinstance(value, float):
            columns[column] = np.full(rows, value)
        else:
            columns[column] = Coded(np.zeros(rows, np.uint8), [value], declared=True)
    return replace(inputs, matrix=None, columns=columns)
