"""Expressions as the nodes of an ONNX graph, on tensors of shape (rows, 1).

A choice among values of the same form is not a branch for each: it gathers their constants by a position for
each row. So a curve takes a dozen nodes, however many knots it has.
"""

from collections.abc import Hashable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from oddsmith.export import library
from oddsmith.export.program import InputColumn, letter_cases, number_of_level
from oddsmith.terms.expression import ByInterval, ByLevel, Call, Cell, Constant, Expression, IfMissing

_OPERATORS = {"add": "Add", "multiply": "Mul", "divide": "Div", "power": "Pow"}


class Graph:
    def __init__(self, inputs: Sequence[InputColumn], prefix: str = "_") -> None:
        self.onnx, self.inputs = library("onnx"), inputs
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._made: dict[Hashable, str] = {}
        self._prefix = prefix
        while any(column.name.startswith(self._prefix) for column in inputs):
            self._prefix += "_"
        self.cells = [self._cell(column) for column in inputs]
        """The tensor of each input, and then of each result that has been added."""

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """The name of its output. The same node is never made twice."""
        key = operator, inputs, repr(attributes)
        if key not in self._made:
            name = self._made[key] = f"{self._prefix}{len(self._made)}"
            domain = "ai.onnx.ml" if operator == "LabelEncoder" else ""
            self.nodes.append(
                self.onnx.helper.make_node(operator, inputs, [name], domain=domain, **attributes)
            )
        return self._made[key]

    def constant(self, values: Any, dtype: type | None = np.float64) -> str:
        array = np.asarray(values, dtype)
        key = array.dtype.str, array.shape, tuple(array.flat)
        if key not in self._made:
            self._made[key] = f"{self._prefix}{len(self._made)}"
            self.constants.append(self.onnx.numpy_helper.from_array(array, self._made[key]))
        return self._made[key]

    def whole(self, tensor: str) -> str:
        return self.node("Cast", tensor, to=self.onnx.TensorProto.INT64)

    def _cell(self, column: InputColumn) -> str:
        """The input, with NaN for any number that marks a missing cell."""
        value = column.name
        if not column.is_text:
            for marker in column.missing_numbers:
                is_marker = self.node("Equal", value, self.constant(marker))
                value = self.node("Where", is_marker, self.constant(np.nan), value)
        return value

    def add_stages(self, stages: Sequence[Sequence[Expression]]) -> None:
        for stage in stages:
            self.cells += [self.value(result) for result in stage]

    def value(self, expression: Expression) -> str:
        return self._chosen([expression], None)

    def _chosen(self, options: Sequence[Expression], position: str | None) -> str:
        """On each row, the option at its position. There is no position for a single option."""
        forms = [_form(option) for option in options]
        chosen = ""
        for form, example in dict(zip(forms, options, strict=True)).items():
            # An example stands in for the options of other forms, whose rows then take another value.
            has_form = [each == form for each in forms]
            alike = [option if fits else example for option, fits in zip(options, has_form, strict=True)]
            value = self._alike(alike, position)
            if chosen and position:
                on_rows = self.node("Gather", self.constant(has_form, bool), position)
                value = self.node("Where", on_rows, value, chosen)
            chosen = value
        return chosen

    def _alike(self, options: Sequence[Any], position: str | None) -> str:
        """Among options of one form."""
        first = options[0]
        if all(option is first for option in options) or isinstance(first, Cell):
            options, position = [first], None
        match first:
            case Cell(column):
                return self._number(column)
            case Constant():
                table = self.constant([option.value for option in options])
                return table if position is None else self.node("Gather", table, position)
            case Call(function):
                arguments = zip(*(each.arguments for each in options), strict=True)
                parts = [self._chosen(alike, position) for alike in arguments]
                operator = partial(self.node, _OPERATORS.get(function, function.title()))
                return reduce(operator, parts) if len(parts) > 1 else operator(*parts)
        own, count = self._position(first), len(_branches(first))
        if position is not None:
            own = self.node("Add", self.node("Mul", position, self.constant(count, np.int64)), own)
        return self._chosen([branch for option in options for branch in _branches(option)], own)

    def _number(self, at: int) -> str:
        is_text = at < len(self.inputs) and self.inputs[at].is_text
        if is_text:
            return self.node("Cast", self.cells[at], to=self.onnx.TensorProto.DOUBLE)
        return self.cells[at]

    def _position(self, choice: Expression) -> str:
        """Which of its `_branches` each row takes."""
        if isinstance(choice, IfMissing):
            return self.whole(self.node("IsNaN", self._number(choice.column)))
        if isinstance(choice, ByInterval):
            return self._row_sums(
                self.node("GreaterOrEqual", self.value(choice.argument), self.constant([choice.edges]))
            )
        assert isinstance(choice, ByLevel)
        column, cell, count = self.inputs[choice.column], self.cells[choice.column], len(choice.levels)
        if column.is_text:
            codes = {text: at + 1 for at, level in enumerate(choice.levels) for text in _texts(column, level)}
            codes = codes or {"": 0}
            return self.node(
                "LabelEncoder", cell, keys_strings=[*codes], values_int64s=[*codes.values()], default_int64=0
            )
        numbers = [np.nan if level is None else number_of_level(level) for level in choice.levels]
        is_gap = self.node("And", self.node("IsNaN", cell), self.constant(np.isnan(numbers), bool))
        is_level = self.whole(self.node("Or", self.node("Equal", cell, self.constant(numbers)), is_gap))
        return self._row_sums(self.node("Mul", is_level, self.constant(np.arange(count) + 1, np.int64)))

    def _row_sums(self, tensor: str) -> str:
        return self.node("ReduceSum", self.whole(tensor), self.constant([1], np.int64))


def _texts(column: InputColumn, level: str | None) -> list[str]:
    """ONNX cannot trim a string, or lower it without a locale, so the likely spellings are listed."""
    spellings = column.spellings(level)
    if not column.ignores_case:
        return spellings
    cases = [each for text in spellings for each in letter_cases(text)]
    return [padded for text in cases for padded in (text, f" {text}", f"{text} ", f" {text} ")]


def _branches(choice: Any) -> tuple[Expression, ...]:
    if isinstance(choice, IfMissing):
        return choice.otherwise, choice.then
    return (choice.otherwise, *choice.values) if isinstance(choice, ByLevel) else choice.values


def _form(expression: Expression) -> Hashable:
    """Equal for expressions whose outermost step is the same."""
    match expression:
        case Call(function, arguments):
            return function, len(arguments)
        case IfMissing(column):
            return IfMissing, column
        case ByLevel(column, levels):
            return column, levels
        case ByInterval(argument, edges):
            return argument, edges
    return Constant if isinstance(expression, Constant) else expression
