"""What a solver is asked, and what it answers."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from enum import Enum, auto
from math import inf

from oddsmith.arrays import Array
from oddsmith.objective import Point
from oddsmith.solvers.factor import Factor

PROMISED_GAP = 1e-9
"""A converged objective is within this share of its minimum."""


@dataclass(frozen=True)
class Settings:
    method: str = "auto"
    tolerance: float | None = None
    """The gap to stop at, as a share of the objective. By default it suits the cost of a step."""
    max_iterations: int | None = None
    learning_rate: float | None = None
    scaled_steps: bool = False
    """Whether gradient descent steps as if every term had been standardised."""
    exact_finish: bool = False
    """Whether to end on the exact Hessian, which proves an unpenalised optimum finite."""
    suspicious_gap: float = 0.0
    """Stop as DIVERGING where less than this is left to gain, yet steps stay long."""
    rough_gap: float = 0.0
    """Stop, with no further check, once less than this is left to gain."""
    on_step: Callable[[float], None] | None = None
    """Told the objective after each step."""


class Status(Enum):
    CONVERGED = auto()
    DIVERGING = auto()
    OUT_OF_STEPS = auto()
    STALLED = auto()


@dataclass(frozen=True)
class Solution:
    theta: Array
    value: float
    gap: float
    """An estimate of how far `value` is above the minimum."""
    status: Status
    history: list[float] = field(default_factory=list)
    """The objective after each step."""
    factor: Factor | None = None
    """The last Hessian, where it was exact."""
    drift: float = inf
    """How far any score has moved since `factor`, which is therefore right to a factor of exp(drift)."""


Search = Generator[Array, Point, Solution]
"""A solver yields each theta that it wants evaluated, so that many can share each pass."""
