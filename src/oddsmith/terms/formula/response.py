"""The left side of a formula: a column, a category made of one, arithmetic, or cbind(successes, failures)."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from oddsmith.columns.coded import Coded, Trials, Values
from oddsmith.columns.inputs import Inputs, missing_cells
from oddsmith.terms.basis import evaluated, no_value
from oddsmith.terms.cells import Cells
from oddsmith.terms.formula.arithmetic import Arithmetic, is_condition
from oddsmith.terms.formula.syntax import Node, parse
from oddsmith.terms.formula.variables import Variable


@dataclass(frozen=True)
class Response:
    node: Node

    @staticmethod
    @lru_cache(64)
    def of(formula: str) -> "Response":
        response = Response(parse(formula)[0])
        if not response.columns or "." in response.columns:
            raise response.node.error("The left side must name the column to predict.")
        if response.is_counts and len(response.node.parts) != 2:
            raise response.node.error("cbind( ) takes the successes and the failures.")
        return response

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name.value for name in self.node.names()))

    @cached_property
    def _variable(self) -> Variable:
        return Variable.of(self.node)

    @property
    def is_computed(self) -> bool:
        """Otherwise the target is its one column, as that stands."""
        return self._variable.column is None

    @property
    def is_counts(self) -> bool:
        return self.node.is_call("cbind")

    @property
    def has_classes(self) -> bool:
        """Whether the formula itself says so, whatever the cells hold."""
        return self._variable.function == "factor" or is_condition(self.node)

    @property
    def label(self) -> str:
        return self.node.label if self.is_computed else self.columns[0]

    @property
    def base_class(self) -> str | None:
        variable = self._variable
        if variable.reference is not None:
            return variable.reference
        return variable.levels[0] if variable.levels else None

    def values(self, inputs: Inputs) -> Values | Trials:
        """Of a computed one, from typed rows of its `columns`.

        A row has no value where any of its cells is missing.
        """
        cells = Cells(inputs, inputs.names)
        node = self._variable.argument if self._variable.function == "factor" else self.node
        parts = node.parts if self.is_counts else (node,)
        values = evaluated([Arithmetic.over(inputs).value(part) for part in parts], cells)
        is_missing = np.any([missing_cells(column) for column in inputs.as_columns()], axis=0)
        has_no_value = ~is_missing & ~np.isfinite(values).all(axis=1)
        if has_no_value.any():
            raise no_value(self.label, range(inputs.n_columns), cells, int(has_no_value.argmax()))
        if is_condition(node):
            return Coded(np.where(is_missing, 2, values[:, 0]).astype(np.uint8), [False, True, None])
        values = np.where(is_missing[:, None], np.nan, values)
        return Trials(values[:, 0], values.sum(axis=1)) if self.is_counts else values[:, 0]
