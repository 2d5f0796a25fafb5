"""The inside of I( ) and of other functions, where operators have their ordinary meaning."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from math import isfinite, isnan, log

import numpy as np

from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.levels import Matcher, level_names, nearest
from oddsmith.terms.calculus import ONE, ZERO, at_least, difference, scaled, shifted, squared
from oddsmith.terms.distribution import Distribution
from oddsmith.terms.expression import ByLevel, Call, Cell, Constant, Expression, IfMissing, product, total
from oddsmith.terms.formula.smooth import mean_and_deviation
from oddsmith.terms.formula.syntax import Node


def _equal(x: Expression, y: Expression, then: Expression = ONE, otherwise: Expression = ZERO) -> Expression:
    return at_least(ZERO, squared(difference(x, y)), then, otherwise)


def _choice(condition: Expression, then: Expression, otherwise: Expression) -> Expression:
    return _equal(condition, ZERO, otherwise, then)


def _floor(x: Expression) -> Expression:
    return Call("floor", (x,))


def _quotient(x: Expression, y: Expression) -> Expression:
    return _floor(Call("divide", (x, y)))


def _rounded(x: Expression) -> Expression:
    """As in R, a half goes to the even number."""
    up = _floor(shifted(x, 0.5))
    return _equal(difference(up, x), Constant(0.5), scaled(2, _floor(scaled(0.5, up))), up)


# By name and number of arguments. A condition is 1 where it holds, and otherwise 0.
_CONDITIONS: dict[tuple[str, int], Callable[..., Expression]] = {
    (">=", 2): at_least,
    ("<=", 2): lambda x, y: at_least(y, x),
    (">", 2): lambda x, y: at_least(y, x, ZERO, ONE),
    ("<", 2): lambda x, y: at_least(x, y, ZERO, ONE),
    ("==", 2): _equal,
    ("!=", 2): lambda x, y: _equal(x, y, ZERO, ONE),
    ("!", 1): lambda x: _equal(x, ZERO),
    ("&", 2): lambda x, y: _equal(product([x, y]), ZERO, ZERO, ONE),
    ("|", 2): lambda x, y: _choice(x, ONE, _choice(y, ONE, ZERO)),
}
_FUNCTIONS: dict[tuple[str, int], Callable[..., Expression]] = _CONDITIONS | {
    ("I", 1): lambda x: x,
    ("log", 1): lambda x: Call("log", (x,)),
    ("log", 2): lambda x, base: Call("divide", (Call("log", (x,)), Call("log", (base,)))),
    ("log2", 1): lambda x: scaled(1 / log(2), Call("log", (x,))),
    ("log10", 1): lambda x: scaled(1 / log(10), Call("log", (x,))),
    ("log1p", 1): lambda x: Call("log", (shifted(x, 1),)),
    ("sqrt", 1): lambda x: Call("sqrt", (x,)),
    ("exp", 1): lambda x: Call("exp", (x,)),
    ("floor", 1): _floor,
    ("ceiling", 1): lambda x: scaled(-1, _floor(scaled(-1, x))),
    ("round", 1): _rounded,
    ("abs", 1): lambda x: Call("max", (x, scaled(-1, x))),
    ("as.numeric", 1): lambda x: x,
    ("pmin", 2): lambda x, y: Call("min", (x, y)),
    ("pmax", 2): lambda x, y: Call("max", (x, y)),
    ("ifelse", 3): _choice,
    ("+", 1): lambda x: x,
    ("-", 1): lambda x: Constant(-x.value) if isinstance(x, Constant) else scaled(-1, x),
    ("*", 2): lambda x, y: product([x, y]),
    ("/", 2): lambda x, y: Call("divide", (x, y)),
    ("^", 2): lambda x, y: Call("power", (x, y)),
    ("%/%", 2): _quotient,
    ("%%", 2): lambda x, y: difference(x, product([y, _quotient(x, y)])),
}
STATISTICS: dict[str, Callable[[Distribution], float]] = {
    "mean": lambda found: mean_and_deviation(found)[0],
    "sd": lambda found: mean_and_deviation(found)[1],
    "median": lambda found: found.quantiles(np.array([0.5]))[0],
    "min": lambda found: found.values[0],
    "max": lambda found: found.values[-1],
}
"""Functions of all the training rows, whose values the model keeps as constants."""
_WHOLE_TERMS = ("C", "factor", "as.factor", "relevel", "ns", "bs", "poly", "scale", "cut", "offset", "cbind")
# What to do in place of some of R's other functions.
_SUBSTITUTES = dict.fromkeys(("cr", "rcs", "s"), "For a spline, write ns(x, 4) or bs(x, 5).") | {
    "is.na": 'Pass missing="impute" (--missing impute), which gives each column a term for missing cells.',
    "interaction": "Write a * b, which fits each combination of their levels.",
    "ordered": "Write factor(x, levels=c(...)), or for the target pass order= (--order).",
    "strata": "For matched sets, pass matched= (--matched).",
}
_NAMES = dict.fromkeys((*(name for name, _ in _FUNCTIONS), *STATISTICS, *_WHOLE_TERMS))


def is_condition(node: Node) -> bool:
    """Whether its value is true or false."""
    if (node.kind, node.value, len(node.parts)) in (("call", "I", 1), ("sum", "+", 1)):
        return is_condition(node.parts[0])
    return node.kind == "operator" and ((node.value, len(node.parts)) in _CONDITIONS or node.value == "%in%")


@dataclass(frozen=True)
class Arithmetic:
    """Turns nodes into expressions in some columns."""

    positions: Mapping[str, int]
    levels: Mapping[int, Collection[str | None]]
    """Of the columns that are categories."""
    fills: Mapping[int, float] = field(default_factory=dict)
    """What stands in for a number column's missing cells."""
    has_every_level: bool = True
    """Otherwise a level that is not listed may be in other rows."""
    distributions: Mapping[Node, Distribution] = field(default_factory=dict)
    """Of the argument of each of the `STATISTICS`."""

    @classmethod
    def over(cls, inputs: Inputs) -> "Arithmetic":
        """For some typed rows."""
        coded = ((at, cells) for at, cells in enumerate(inputs.columns) if isinstance(cells, Coded))
        levels = {at: level_names(cells.values) for at, cells in coded}
        return cls({inputs.name(at): at for at in range(inputs.n_columns)}, levels, has_every_level=False)

    def value(self, node: Node) -> Expression:
        if node.kind == "name":
            return self._cell(node)
        if node.kind == "number":
            if not isfinite(node.number()):
                raise node.error("A finite number is needed here.")
            return Constant(node.number())
        if node.kind in ("text", "keyword") or node.value in (*_WHOLE_TERMS, ":"):
            raise node.error("A number is needed here.")
        if node.value == "%in%":
            return self._among(node.parts[0], node.parts[1].listed(), ONE, ZERO)
        if node.value in ("==", "!=") and any(part.kind == "text" for part in node.parts):
            subject, level = sorted(node.parts, key=lambda part: part.kind == "text")
            then, otherwise = (ONE, ZERO) if node.value == "==" else (ZERO, ONE)
            return self._among(subject, (level,), then, otherwise)
        if node.is_call(*STATISTICS):
            return self._statistic(node)
        return self._function(node)

    def _statistic(self, call: Node) -> Expression:
        for part in call.parts:
            if part.kind == "keyword" and part.value != "na.rm":
                raise part.unknown(f"setting of {call.value}( ) called", ["na.rm"])
        if [part.kind == "keyword" for part in call.parts] not in ([False], [False, True]):
            raise call.error(f"{call.value}( ) takes one column. To compare two, use pmin( ) or pmax( ).")
        if call.parts[0] not in self.distributions:
            raise call.error(f"{call.value}( ) cannot be used here. Write its value, or use it inside I( ).")
        found = self.distributions[call.parts[0]]
        return Constant(float(STATISTICS[call.value](found)) if len(found.values) else np.nan)

    def _function(self, node: Node) -> Expression:
        """Of a call, an operator or a sum."""
        if node.is_call(*_SUBSTITUTES):
            raise node.error(f"There is no {node.value}( ). {_SUBSTITUTES[node.value]}")
        if node.kind == "call" and node.value not in _NAMES:
            raise node.unknown("function", [name for name in _NAMES if name[0].isalpha()])
        parts = [self.value(part) for part in node.parts]
        if node.kind == "sum":
            return total(_FUNCTIONS[sign, 1](part) for sign, part in zip(node.value, parts, strict=True))
        if (node.value, len(parts)) not in _FUNCTIONS:
            raise node.error(f"{node.value}( ) has the wrong number of arguments.")
        return _FUNCTIONS[node.value, len(parts)](*parts)

    def _cell(self, name: Node) -> Expression:
        column = self.positions[name.value]
        if column in self.levels and not _are_numbers(self.levels[column]):
            raise name.error(f"Column {name.value!r} is a category, and a number is needed here.")
        fill = self.fills.get(column)
        return Cell(column) if fill is None else IfMissing(column, Constant(fill), Cell(column))

    def _among(
        self, subject: Node, options: Collection[Node], then: Expression, otherwise: Expression
    ) -> Expression:
        column = self.positions[subject.value] if subject.kind == "name" else None
        if column is None or column not in self.levels:
            value, found = self.value(subject), otherwise
            for option in options:
                found = _equal(value, self.value(option), then, found)
            return found
        chosen = tuple(dict.fromkeys(self._level(subject, option) for option in options))
        return ByLevel(column, chosen, (then,) * len(chosen), otherwise)

    def _level(self, subject: Node, option: Node) -> str | None:
        known, typed = list(self.levels[self.positions[subject.value]]), option.level()
        at = Matcher(known).find(typed)
        if at is None and self.has_every_level:
            meant = nearest(typed, known)
            hint = f" Did you mean {meant!r}?" if meant else ""
            raise option.error(f"Column {subject.value!r} has no level {typed!r}.{hint}")
        return typed if at is None else known[at]


def _are_numbers(levels: Collection[str | None]) -> bool:
    try:
        return not any(isnan(float(level)) for level in levels if level is not None)
    except ValueError:
        return False
