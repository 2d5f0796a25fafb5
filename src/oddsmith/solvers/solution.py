"""What a solver is asked, and what it answers."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import inf

from oddsmith.arrays import Array
from oddsmith.objective import Point
from oddsmith.solvers.factor import Triangle

PROMISED_GAP = 1e-9
"""A converged objective is within this share of its minimum."""


@dataclass(frozen=True)
class Settings:
    method: str = "auto"
    """A solver's name, or "cholesky", which is "auto" with a factor wherever one fits."""
    tolerance: float | None = None
    """The gap to stop at, as a share of the objective. It can only tighten the promise."""
    max_iterations: int | None = None
    learning_rate: float | None = None
    scaled_steps: bool = False
    """Whether gradient descent steps as if every term had been standardised."""
    promise: float = PROMISED_GAP
    """The gap to prove, as a share of the objective. Fits that only compare λ need less than the usual."""
    exact_finish: bool = False
    """Whether to end on the exact Hessian, which proves an unpenalised optimum finite."""
    suspicious_gap: float = 0.0
    """Stop as DIVERGING where less than this is left to gain, yet steps stay long."""
    rough_gap: float = 0.0
    """For a mere start: stop, with no proof, once a step expects to gain less than this."""
    on_step: Callable[[float], None] | None = None
    """Told the objective after each step."""


class Status(Enum):
    CONVERGED = auto()
    DIVERGING = auto()
    OUT_OF_STEPS = auto()
    STALLED = auto()


@dataclass
class Solution:
    theta: Array
    value: float
    gap: float
    """The most that `value` can be above the minimum; 0 where that is within the promise."""
    status: Status
    history: Sequence[float] = ()
    """The objective after each step."""
    factor: Triangle | None = None
    """Of the last Hessian, where it was exact."""
    drift: float = inf
    """`factor` is right at theta to a factor of exp(drift)."""
    is_coarse: bool = False
    """Whether the search came near the limits of float64, so that rounding may hide a direction."""
    cell_limits: Array | None = None
    """Where huge cells stalled the search: for each term, the size beyond which a cell is one of them."""


Search = Generator[Array, Point, Solution]
"""A solver yields each theta that it wants evaluated, so that many can share each pass."""
