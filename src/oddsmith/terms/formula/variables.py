"""What each variable of a formula asks for: a category, a spline, a polynomial, or plain arithmetic."""

from dataclasses import dataclass, field

import numpy as np

from oddsmith.terms.distribution import Distribution
from oddsmith.terms.expression import Call, Constant, Expression
from oddsmith.terms.formula.arithmetic import is_condition
from oddsmith.terms.formula.bands import MOST_BANDS, Indicators, bands, equal_breaks, truths
from oddsmith.terms.formula.smooth import (
    Mixing,
    natural_mixing,
    natural_spline,
    orthogonal_polynomials,
    polynomial_mixing,
    polynomial_spline,
    standardised,
)
from oddsmith.terms.formula.syntax import Node

_CATEGORY_FUNCTIONS = ("C", "factor", "as.factor", "relevel")
# Each function's settings, in the order in which they may be given without their names.
_SETTINGS = {
    "C": ("ref",),
    "relevel": ("ref",),
    "factor": ("levels", "labels"),
    "as.factor": (),
    "cut": ("breaks", "labels", "include.lowest", "right"),
    "ns": ("df", "knots", "Boundary.knots"),
    "bs": ("df", "knots", "degree", "Boundary.knots"),
    "poly": ("degree", "raw"),
    "scale": (),
}
_LARGEST_COUNT = {"df": 100, "degree": 20, "breaks": MOST_BANDS}
# A spline's truncated powers lose too many digits at higher degrees.
_HIGHEST_SPLINE_DEGREE = 3


@dataclass(frozen=True)
class Variable:
    node: Node
    argument: Node
    """What the function is applied to, or the node itself."""
    function: str = ""
    settings: dict[str, Node] = field(default_factory=dict)

    @classmethod
    def of(cls, node: Node) -> "Variable":
        if node.kind != "call" or node.value not in _SETTINGS:
            return cls(node, node)
        if not node.parts:
            raise node.error(f"{node.value}( ) needs a column.")
        argument, settings = node.parts[0], _settings(node)
        if node.value not in _CATEGORY_FUNCTIONS:
            return cls(node, argument, node.value, settings)
        inner = cls.of(argument)
        if inner.function == "cut" and not settings:
            return inner
        is_bare_condition = is_condition(argument) and not settings
        if inner.column is None and not is_bare_condition:
            raise argument.error(f"{node.value}( ) takes the name of a column, or a condition.")
        return cls(node, inner.argument, "factor", inner.settings | settings)

    @property
    def column(self) -> str | None:
        """The name of the column that it is, as that stands or as a category."""
        return self.argument.value if self.argument.kind == "name" and not self.learns_from_values else None

    @property
    def learns_from_values(self) -> bool:
        return self.function not in ("", "factor")

    @property
    def reference(self) -> str | None:
        return self.settings["ref"].level() if "ref" in self.settings else None

    @property
    def levels(self) -> list[str] | None:
        if "levels" not in self.settings:
            return None
        return [each.level() for each in self.settings["levels"].listed()]

    def functions(self, argument: Expression, found: Distribution | None) -> tuple[Expression, ...]:
        """Its basis, given the argument's value, and that value's distribution if it learns from it."""
        if found is None:
            return (argument,)
        if self.function == "scale" and len(found.values) > 1:
            return (standardised(argument, found),)
        count = self._count("df" if self.function in ("ns", "bs") else "degree")
        if len(found.values) <= count:
            raise self.node.error(
                f"This needs more than {count} distinct values, and has {len(found.values)}."
            )
        if self.function == "ns":
            return natural_spline(argument, self._knots(found))
        if self.function == "bs":
            return polynomial_spline(argument, self._knots(found), self._spline_degree)
        if self._is_set("raw"):
            return tuple(Call("power", (argument, Constant(power + 1.0))) for power in range(count))
        return orthogonal_polynomials(argument, count, found)

    def indicators(self, argument: Expression, found: Distribution | None, is_boolean: bool) -> Indicators:
        """Of the levels that it computes; none unless it is `cut`, a condition or a boolean column."""
        if found is None:
            return truths(argument) if is_boolean or is_condition(self.argument) else {}
        if self.function != "cut":
            return {}
        breaks = self._numbers("breaks")
        if len(breaks) == 1 and len(found.values):
            breaks = equal_breaks(self._count("breaks"), found)
        right, lowest = self._is_set("right", True), self._is_set("include.lowest")
        return bands(self.node, argument, breaks, found, right, lowest)

    def _numbers(self, setting: str) -> list[float]:
        return [each.number() for each in self.settings[setting].listed()] if setting in self.settings else []

    def _is_set(self, setting: str, default: bool = False) -> bool:
        return self.settings[setting].value in ("1.0", "T", "True") if setting in self.settings else default

    def mixing(self, found: Distribution | None) -> Mixing:
        if found is not None and self.function == "ns":
            return natural_mixing(self._knots(found))
        if found is not None and self.function == "bs":
            return polynomial_mixing(self._knots(found), self._spline_degree)
        return ()

    def _count(self, setting: str, default: int = 1, most: int | None = None) -> int:
        given, most = self.settings.get(setting), most or _LARGEST_COUNT[setting]
        count = default if given is None else given.number()
        if count % 1 or not 1 <= count <= most:
            raise self.node.error(f"The {setting} must be a whole number from 1 to {most}.")
        return int(count)

    @property
    def _spline_degree(self) -> int:
        """Of a spline with no inner knots. A natural one is then a line."""
        return self._count("degree", 3, _HIGHEST_SPLINE_DEGREE) if self.function == "bs" else 1

    def _knots(self, found: Distribution) -> list[float]:
        ends = self._numbers("Boundary.knots") or found.values[[0, -1]].tolist()
        low, high = min(ends), max(ends)
        inside = (low <= found.values) & (found.values <= high)
        if not inside.any():
            raise self.node.error("No value lies within the Boundary.knots.")
        if "knots" in self.settings:
            inner = sorted(self._numbers("knots"))
        else:
            within = Distribution(found.values[inside], found.counts[inside])
            pieces = max(self._count("df") - self._spline_degree, 0) + 1
            inner = within.quantiles(np.arange(1, pieces) / pieces).tolist()
        knots = [low, *inner, high]
        if not (np.diff(knots) > 0).all():
            shown = ", ".join(f"{knot:g}" for knot in knots)
            raise self.node.error(
                f"The knots must rise, but are {shown}. Ask for fewer, or give knots=c(...)."
            )
        return knots


def _settings(call: Node) -> dict[str, Node]:
    """The arguments after the first, by name."""
    known, settings = _SETTINGS[call.value], dict[str, Node]()
    for at, part in enumerate(call.parts[1:]):
        if part.kind == "keyword" and part.value not in known:
            raise part.unknown(f"setting of {call.value}( ) called", known)
        if at >= len(known):
            raise part.error(f"{call.value}( ) has too many arguments.")
        if part.kind == "keyword":
            settings[part.value] = part.parts[0]
        else:
            settings[known[at]] = part
    if "labels" in settings:
        raise settings["labels"].error("Levels keep their own names. Leave out labels, or recode the column.")
    return settings
