"""The text of a formula as a tree, by R's grammar. What an operator means depends on where it stands."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any, Literal

from oddsmith.errors import InputError, PointingError
from oddsmith.printable import printable

LONGEST_FORMULA = 100_000
# Trees are walked by recursion. This depth allows for some thirty pairs of brackets.
_DEEPEST_TREE = 90
# How much of a long formula an error shows before its place, at it and after it.
_SHOWN_BEFORE, _SHOWN_AT, _SHOWN_AFTER = 60, 60, 30
_CONSTANTS = {"FALSE": "0.0", "TRUE": "1.0", "Inf": "inf"}

# From the loosest operator to the tightest. A run of + and - is one node, so that a long formula is not deep.
_GRAMMAR = r"""
formula: either "~" either
?either: both | either OR both -> infix
?both: negation | both AND negation -> infix
?negation: comparison | NOT negation -> prefix
?comparison: sum | sum COMPARE sum -> infix
?sum: product | product ((PLUS | MINUS) product)+
?product: within | product (TIMES | DIVIDE) within -> infix
?within: interaction | within WITHIN interaction -> infix
?interaction: signed | interaction COLON signed -> infix
?signed: power | (PLUS | MINUS) signed -> prefix
?power: atom | atom POWER signed -> infix
?atom: NAME -> name | QUOTED -> quoted | NUMBER -> number | STRING -> text
    | NAME "(" (argument ("," argument)*)? ")" -> call | "(" either ")" -> brackets
?argument: either | NAME "=" either -> keyword
OR: "|"
AND: "&"
NOT: "!"
PLUS: "+"
MINUS: "-"
TIMES: "*"
DIVIDE: "/"
COLON: ":"
POWER: "^" | "**"
WITHIN: "%in%" | "%%" | "%/%"
COMPARE: "<=" | ">=" | "==" | "!=" | "<" | ">"
NAME: /([^\W\d]|\.(?!\d))[\w.]*(::[\w.]+)?/
QUOTED: /`[^`]+`/
NUMBER: /(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?L?/
STRING: /"[^"]*"/ | /'[^']*'/
%ignore /\s+/
"""


@dataclass(frozen=True)
class Node:
    """Nodes are equal when they say the same, wherever they stand and however they are spaced."""

    kind: Literal["name", "number", "text", "operator", "sum", "call", "keyword"]
    value: str
    """The name, the literal, the operator or the function. For a sum, the sign of each part."""
    parts: tuple["Node", ...] = ()
    formula: str = field(default="", compare=False, repr=False)
    start: int = field(default=0, compare=False)
    stop: int = field(default=0, compare=False)

    @property
    def label(self) -> str:
        return self.value if self.kind == "name" else " ".join(self.formula[self.start : self.stop].split())

    def walk(self) -> Iterator["Node"]:
        """Itself and all that it holds, but for the values of keywords, which are settings."""
        yield self
        if self.kind != "keyword":
            for part in self.parts:
                yield from part.walk()

    def names(self) -> Iterator["Node"]:
        """The columns that it reads."""
        return (node for node in self.walk() if node.kind == "name")

    def is_call(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def listed(self) -> tuple["Node", ...]:
        """What is inside c( ), or else itself."""
        return self.parts if self.is_call("c") else (self,)

    def number(self) -> float:
        if (self.kind, self.value, len(self.parts)) == ("operator", "-", 1):
            return -self.parts[0].number()
        if self.kind != "number":
            raise self.error("A number is needed here.")
        return float(self.value)

    def level(self) -> str:
        return self.value if self.kind in ("text", "name") else f"{self.number():.15g}"

    def error(self, text: str) -> InputError:
        return _pointing(text, self.formula, self.start, self.stop)

    def unknown(self, what: str, known: Collection[str]) -> InputError:
        by_lower_case = {name.lower(): name for name in known}
        nearest = get_close_matches(self.value.lower(), by_lower_case, 1)
        hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
        return self.error(f"There is no {what} {self.value!r}.{hint}")


def _pointing(text: str, formula: str, start: int, stop: int) -> InputError:
    """The message, above the formula with carets under the place."""
    line = formula.replace("\n", " ")
    before = printable(line[max(start - _SHOWN_BEFORE, 0) : start])
    at = printable(line[start:stop][:_SHOWN_AT])
    after = printable(line[stop : stop + _SHOWN_AFTER])
    return PointingError(f"{text}\n  {before}{at}{after}\n  {' ' * len(before)}{'^' * max(len(at), 1)}")


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, start="formula", parser="lalr", propagate_positions=True)


@lru_cache(64)
def parse(formula: str) -> tuple[Node, Node]:
    """The two sides of the ~."""
    from lark import UnexpectedInput

    if len(formula) > LONGEST_FORMULA:
        raise InputError(f'A formula is text of up to {LONGEST_FORMULA:,} characters, such as "y ~ a + b".')
    try:
        left, right = _parser().parse(formula).children
    except UnexpectedInput as cause:
        raise _unreadable(formula, cause) from None
    return _node(left, formula, 0), _node(right, formula, 0)


def _unreadable(formula: str, cause: Any) -> InputError:
    has_ended = hasattr(cause, "token") and cause.token.type == "$END"
    at = len(formula) if has_ended else cause.pos_in_stream or 0
    if has_ended and "~" in formula:
        text = "The formula ends too soon."
    elif "~" in formula[1:]:
        text = "The formula cannot be read here. Put a name with spaces or signs in `backticks`."
    else:
        text = "The formula cannot be read here. It needs TARGET ~ TERMS."
    return _pointing(text, formula, at, at + 1)


def _node(tree: Any, formula: str, depth: int) -> Node:
    """From a tree of lark's, whose rules are those of the grammar above."""
    start, stop = tree.meta.start_pos, tree.meta.end_pos
    if depth > _DEEPEST_TREE:
        raise _pointing("The formula is nested too deeply.", formula, start, stop)

    def node(kind: Any, value: str, *parts: Any) -> Node:
        children = tuple(_node(part, formula, depth + 1) for part in parts)
        return Node(kind, str(value), children, formula, start, stop)

    first, *rest = tree.children
    match tree.data:
        case "name":
            return node("number", _CONSTANTS[first]) if first in _CONSTANTS else node("name", first)
        case "quoted":
            return node("name", first[1:-1])
        case "text":
            return node("text", first[1:-1])
        case "number":
            return node("number", repr(float(first.rstrip("L"))))
        case "call":  # without any package's name, as in splines::ns
            return node("call", first.rpartition("::")[2], *rest)
        case "keyword":
            return node("keyword", first, *rest)
        case "prefix":
            return node("operator", first, *rest)
        case "infix":
            return node("operator", rest[0].replace("**", "^"), first, rest[1])
        case "sum":
            return node("sum", "+" + "".join(rest[::2]), first, *rest[1::2])
    return node("sum", "+", first)  # brackets
