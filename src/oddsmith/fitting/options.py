"""Everything that a user can choose about a fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf, nextafter
from numbers import Integral, Real
from typing import Any, Literal

from oddsmith.errors import InputError
from oddsmith.features.encoding import MissingPolicy

SOLVERS = ("auto", "newton", "lbfgs", "gd")


@dataclass(frozen=True)
class Options:
    task: Literal["classification", "regression"] = "classification"
    strength: float = 1.0
    """λ."""
    l1_ratio: float = 0.0
    penalty_factors: Mapping[str, float] | Sequence[float] | None = None
    """Multiplies λ, by column or term name, or as a list with one for each column or each term."""
    standardize: bool = False
    degree: int = 1
    intercept: bool = True
    multiclass: Literal["multinomial", "ovr"] = "multinomial"
    missing: MissingPolicy = "error"
    drop_unlabelled: bool = False
    class_weight: Mapping[Any, float] | str | None = None
    positive: Any = None
    """Fit this label against all the others."""
    firth: bool = False
    errors: Literal["plain", "robust", "clustered"] = "plain"
    solver: str = "auto"
    tolerance: float | None = None
    max_iterations: int | None = None
    learning_rate: float | None = None
    n_jobs: int | None = None
    target: str = "y"
    progress: Callable[[int, int, float], None] | None = None
    """Told the passes so far, the rows, and the cost J after each step."""

    def __post_init__(self) -> None:
        for name, allowed in _CHOICES.items():
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be one of {', '.join(allowed)}; got {getattr(self, name)!r}.")
        require_number("The penalty λ", self.strength, 0, inf, "a finite number, 0 or more")
        require_number("l1_ratio", self.l1_ratio, 0, nextafter(1, 2), "between 0 and 1")
        for name, count in (("degree", self.degree), ("max_iter", self.max_iterations)):
            if count is not None and not (isinstance(count, int | Integral) and count >= 1):
                raise InputError(f"{name} must be a whole number, 1 or more; got {count!r}.")
        if self.learning_rate is not None:
            require_number("The learning rate", self.learning_rate, 1e-300, inf, "a positive number")
        if self.solver == "gd" and self.has_l1:
            raise InputError(
                "Gradient descent needs a smooth cost, and an L1 penalty is not. Use another solver."
            )

    @property
    def has_l1(self) -> bool:
        return self.l1_ratio > 0 and self.strength > 0


_CHOICES = {
    "task": ("classification", "regression"),
    "multiclass": ("multinomial", "ovr"),
    "missing": ("error", "impute", "drop"),
    "errors": ("plain", "robust", "clustered"),
    "solver": SOLVERS,
}


def require_number(name: str, value: Any, low: float, above: float, wanted: str) -> None:
    if not (isinstance(value, float | int | Real) and low <= float(value) < above):
        raise InputError(f"{name} must be {wanted}; got {value!r}.")
