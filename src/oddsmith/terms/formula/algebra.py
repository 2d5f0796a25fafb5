"""What a formula's operators make of its variables, by the rules of R's `terms`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain

from oddsmith.terms.formula.arithmetic import is_condition
from oddsmith.terms.formula.syntax import Node, parse

MOST_TERMS = 10_000
Variables = frozenset[Node]


@dataclass(frozen=True)
class Formula:
    response: Node
    terms: tuple[tuple[Node, ...], ...]
    """Main effects first, and then interactions by their order. Variables keep their first order."""
    offsets: tuple[Node, ...]
    intercept: bool

    @cached_property
    def variables(self) -> list[Node]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))

    @cached_property
    def columns(self) -> list[str]:
        """Those that the right side reads."""
        nodes = [*self.variables, *self.offsets]
        return list(dict.fromkeys(name.value for node in nodes for name in node.names()))

    def has_margin(self, term: int, variable: Node) -> bool:
        """Whether an earlier term holds the rest of this one. A category then needs a baseline in it."""
        rest = set(self.terms[term]) - {variable}
        return not rest or any(rest <= set(earlier) for earlier in self.terms[:term])


@lru_cache(64)
def expand(text: str, columns: tuple[str, ...], spare: tuple[str, ...] | None = None) -> Formula:
    """For a table with these `columns`. A dot stands for the `spare` ones, or all but the response."""
    response, right = parse(text)
    for name in (*response.names(), *right.names()):
        if name.value not in columns and name.value != ".":
            raise name.unknown("column", columns)
    targets = {name.value for name in response.names()}
    expansion = _Expansion([name for name in (columns if spare is None else spare) if name not in targets])
    found = sorted((term for term in expansion.terms(right) if term != {response}), key=len)
    terms = tuple(tuple(sorted(term, key=expansion.order.__getitem__)) for term in found)
    return Formula(response, terms, tuple(dict.fromkeys(expansion.offsets)), expansion.intercept)


@lru_cache(64)
def named_columns(text: str) -> tuple[str, ...]:
    """Those that either side spells out."""
    return tuple(
        dict.fromkeys(name.value for side in parse(text) for name in side.names() if name.value != ".")
    )


def has_intercept(text: str) -> bool:
    return expand(text, named_columns(text), ()).intercept


@dataclass
class _Expansion:
    spare: Sequence[str]
    """The columns that a dot stands for."""
    order: dict[Node, int] = field(default_factory=dict)
    """The variables, numbered as they are first met."""
    offsets: list[Node] = field(default_factory=list)
    intercept: bool = True

    def terms(self, node: Node, adding: bool = True) -> list[Variables]:
        """`adding` is false after a minus sign, where a 1 takes the intercept away."""
        if node.kind == "sum" or (node.kind == "operator" and len(node.parts) == 1):
            return self._sum(node, adding)
        if node.kind == "number" and float(node.value) in (0, 1):
            self.intercept = bool(float(node.value)) == adding
            return []
        if node.is_call("offset") and len(node.parts) == 1:
            if adding:
                self.offsets.append(node.parts[0])
            return []
        if node.value == "|" and node.kind == "operator":
            raise node.error("Random effects are not fitted. To allow for groups, pass cluster= (--cluster).")
        if node.kind in ("name", "call") or (is_condition(node) and node.value != "%in%"):
            return self._variables(node)
        if node.kind == "operator" and node.value in ("*", ":", "/", "%in%", "^"):
            return _distinct(node, self._combined(node, adding))
        raise node.error("This is no term. For arithmetic, write it inside I( ).")

    def _variables(self, node: Node) -> list[Variables]:
        variables = [replace(node, value=name) for name in self.spare] if node.value == "." else [node]
        for variable in variables:
            self.order.setdefault(variable, len(self.order))
        return [frozenset([variable]) for variable in variables]

    def _sum(self, node: Node, adding: bool) -> list[Variables]:
        found: dict[Variables, None] = {}
        for sign, part in zip(node.value, node.parts, strict=True):
            for term in self.terms(part, adding == (sign == "+")):
                if sign == "+":
                    found[term] = None
                else:
                    found.pop(term, None)
        return list(found)

    def _combined(self, node: Node, adding: bool) -> Iterable[Variables]:
        left = self.terms(node.parts[0], adding)
        if node.value == "^":
            crossed = left
            for _ in range(1, min(_power(node.parts[1]), len(left))):
                crossed = _distinct(node, _interactions(left, crossed))
            return crossed
        right = self.terms(node.parts[1], adding)
        match node.value:
            case "*":
                return chain(left, right, _interactions(left, right))
            case "/":
                return chain(left, _interactions([frozenset().union(*left)], right))
            case "%in%":
                return _interactions(left, [frozenset().union(*right)])
        return _interactions(left, right)


def _interactions(left: list[Variables], right: list[Variables]) -> Iterator[Variables]:
    return (first | second for first in left for second in right)


def _power(node: Node) -> int:
    if node.kind != "number" or float(node.value) % 1 or float(node.value) < 1:
        raise node.error("Terms can be crossed only a whole number of times. For a power, write I(x^2).")
    return int(float(node.value))


def _distinct(node: Node, terms: Iterable[Variables]) -> list[Variables]:
    found: dict[Variables, None] = {}
    for term in terms:
        found[term] = None
        if len(found) > MOST_TERMS:
            raise node.error(f"This makes more than the limit of {MOST_TERMS:,} terms.")
    return list(found)
