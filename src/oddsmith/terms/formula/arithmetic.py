"""The inside of I( ) and of other functions, where operators have their ordinary meaning."""

from collections.abc import Callable
from math import log

from oddsmith.terms.calculus import ONE, ZERO, at_least, scaled, shifted
from oddsmith.terms.expression import Call, Constant, Expression, product, total
from oddsmith.terms.formula.syntax import Node

_OF_ONE: dict[str, Callable[[Expression], Expression]] = {
    "I": lambda x: x,
    "log": lambda x: Call("log", (x,)),
    "log2": lambda x: scaled(1 / log(2), Call("log", (x,))),
    "log10": lambda x: scaled(1 / log(10), Call("log", (x,))),
    "log1p": lambda x: Call("log", (shifted(x, 1),)),
    "sqrt": lambda x: Call("sqrt", (x,)),
    "exp": lambda x: Call("exp", (x,)),
    "floor": lambda x: Call("floor", (x,)),
    "abs": lambda x: Call("max", (x, scaled(-1, x))),
    "+": lambda x: x,
    "-": lambda x: Constant(-x.value) if isinstance(x, Constant) else scaled(-1, x),
}
_OF_TWO: dict[str, Callable[[Expression, Expression], Expression]] = {
    "*": lambda x, y: product([x, y]),
    "/": lambda x, y: Call("divide", (x, y)),
    "^": lambda x, y: Call("power", (x, y)),
    "log": lambda x, base: Call("divide", (Call("log", (x,)), Call("log", (base,)))),
    "pmin": lambda x, y: Call("min", (x, y)),
    "pmax": lambda x, y: Call("max", (x, y)),
    ">=": at_least,
    "<=": lambda x, y: at_least(y, x),
    ">": lambda x, y: at_least(y, x, ZERO, ONE),
    "<": lambda x, y: at_least(x, y, ZERO, ONE),
    "==": lambda x, y: at_least(x, y, at_least(y, x)),
    "!=": lambda x, y: at_least(x, y, at_least(y, x, ZERO, ONE), ONE),
}
_WHOLE_TERMS = ("C", "factor", "as.factor", "relevel", "ns", "poly", "offset", "cbind")


def arithmetic(node: Node, cell: Callable[[Node], Expression]) -> Expression:
    """`cell` gives the value of a column's name."""
    if node.kind == "name":
        return cell(node)
    if node.kind == "number":
        return Constant(float(node.value))
    if node.kind in ("text", "keyword") or node.value in (*_WHOLE_TERMS, ":", "%in%"):
        raise node.error("A number is needed here.")
    if node.kind == "call" and node.value not in _OF_ONE and node.value not in _OF_TWO:
        raise node.unknown(
            "function", [name for name in (*_OF_ONE, *_OF_TWO, *_WHOLE_TERMS) if name[0].isalpha()]
        )
    parts = [arithmetic(part, cell) for part in node.parts]
    if node.kind == "sum":
        return total(_OF_ONE[sign](part) for sign, part in zip(node.value, parts, strict=True))
    if len(parts) == 1 and node.value in _OF_ONE:
        return _OF_ONE[node.value](*parts)
    if len(parts) == 2 and node.value in _OF_TWO:
        return _OF_TWO[node.value](*parts)
    raise node.error(f"{node.value}( ) has the wrong number of arguments.")
