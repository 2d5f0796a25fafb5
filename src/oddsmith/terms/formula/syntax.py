"""The text of a formula as a tree, by R's grammar. What an operator means depends on where it stands."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any, Literal

from oddsmith.errors import InputError, PointingError
from oddsmith.printable import printable

LONGEST_FORMULA = 100_000
_DEEPEST_BRACKETS = 30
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
WITHIN: "%in%"
COMPARE: "<=" | ">=" | "==" | "!=" | "<" | ">"
NAME: /([^\W\d]|\.(?!\d))[\w.]*/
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
    """The name, the literal, the operator or the function."""
    parts: tuple["Node", ...] = ()
    formula: str = field(default="", compare=False, repr=False)
    start: int = field(default=0, compare=False)
    stop: int = field(default=0, compare=False)

    @property
    def label(self) -> str:
        return self.value if self.kind == "name" else " ".join(self.formula[self.start : self.stop].split())

    def names(self) -> Iterator["Node"]:
        """The columns that it reads. A keyword's value is a setting, and names none."""
        if self.kind == "name":
            yield self
        for part in self.parts if self.kind != "keyword" else ():
            yield from part.names()

    def listed(self) -> tuple["Node", ...]:
        """What is inside c( ), or else itself."""
        return self.parts if (self.kind, self.value) == ("call", "c") else (self,)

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
    first = max(start - 60, 0)
    before, at = (
        printable(" ".join(part.split("\n"))) for part in (formula[first:start], formula[start:stop][:60])
    )
    after = printable(formula[stop : stop + 30].replace("\n", " "))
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
        left, right = (_node(side, formula, 0) for side in _parser().parse(formula).children)
    except UnexpectedInput as cause:
        has_ended = getattr(getattr(cause, "token", None), "type", "") == "$END"
        at = len(formula) if has_ended else cause.pos_in_stream or 0
        hint = (
            "Put a name with spaces or signs in `backticks`."
            if "~" in formula[1:]
            else "It needs TARGET ~ TERMS."
        )
        text = (
            "The formula ends too soon."
            if has_ended and "~" in formula
            else f"The formula cannot be read here. {hint}"
        )
        raise _pointing(text, formula, at, at + 1) from None
    return left, right


def _node(tree: Any, formula: str, depth: int) -> Node:
    def node(kind: Any, value: str, *parts: Any) -> Node:
        return Node(kind, value, tuple(_node(part, formula, depth + 1) for part in parts), *place)

    place, (first, *rest) = (formula, tree.meta.start_pos, tree.meta.end_pos), tree.children
    if depth > 3 * _DEEPEST_BRACKETS:
        raise _pointing("The formula is nested too deeply.", *place)
    match tree.data:
        case "name" if first in _CONSTANTS:
            return node("number", _CONSTANTS[first])
        case "name" | "call" | "keyword":
            return node(tree.data.strip(), str(first), *rest)
        case "number":
            return node("number", repr(float(first.rstrip("L"))))
        case "quoted" | "text":
            return node("text" if tree.data == "text" else "name", first[1:-1])
        case "prefix":
            return node("operator", str(first), *rest)
        case "infix":
            return node("operator", rest[0].replace("**", "^"), first, rest[1])
        case "sum":
            return node("sum", "+" + "".join(rest[::2]), first, *rest[1::2])
    return node("sum", "+", first)
