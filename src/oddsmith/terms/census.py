"""The sums over the rows from which terms are learnt, so that the rows need not be in memory together."""

from dataclasses import dataclass, field, replace
from typing import Any

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.levels import level_names
from oddsmith.terms.cells import MissingPolicy, column_name
from oddsmith.terms.numbers import power_sums


def merged_totals(left: dict[Any, Any], right: dict[Any, Any]) -> dict[Any, Any]:
    return left | {key: left[key] + total if key in left else total for key, total in right.items()}


@dataclass(frozen=True)
class Census:
    n_columns: int
    names: tuple[str, ...] | None
    levels: dict[int, dict[str | None, float]] = field(default_factory=dict)
    """The weight of each level, by column."""
    sums: dict[int, Array] = field(default_factory=dict)
    """The `power_sums` of each number column, where cells may be missing."""
    orders: dict[int, list[str]] = field(default_factory=dict)
    """The levels of each column whose order was declared."""
    pools: dict[int, dict[str, str]] = field(default_factory=dict)
    """Where rare levels were pooled: the one of `levels` that stands for each."""
    booleans: set[int] = field(default_factory=set)
    """The columns that arrived as true and false."""

    def name(self, column: int) -> str:
        return column_name(self.names, column)

    def __add__(self, other: "Census") -> "Census":
        levels = {
            column: merged_totals(self.levels.get(column, {}), other.levels.get(column, {}))
            for column in sorted(self.levels.keys() | other.levels.keys())
        }
        # Partitions that each made up their own categories have declared no order.
        orders = {column: order for column, order in self.orders.items() if other.orders.get(column) == order}
        return replace(self, levels=levels, sums=merged_totals(self.sums, other.sums), orders=orders)


def take_census(inputs: Inputs, weights: Array | None, degree: int, missing: MissingPolicy) -> Census:
    census = Census(inputs.n_columns, inputs.names)
    if inputs.matrix is not None and (missing == "error" or not isinstance(inputs.matrix, DenseBlock)):
        return census  # nothing to learn, and the first pass of the fit will notice a NaN
    for position, column in enumerate(inputs.as_columns()):
        if isinstance(column, Coded):
            census.levels[position] = column._replace(values=level_names(column.values)).totals(weights)
            if column.ordered:
                census.orders[position] = [level for level in level_names(column.values) if level is not None]
        elif missing != "error":
            census.sums[position] = power_sums(column, weights, degree)
        if not isinstance(column, Coded) and column.dtype == bool:
            census.booleans.add(position)
    return census
