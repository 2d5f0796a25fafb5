"""What the Newton loop asks of a quadratic model, and what all models made from rows share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass
from enum import Enum, auto
from math import inf, log
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Hessian, Objective, Point
from oddsmith.objective.damping import Damping, can_damp, damping_after
from oddsmith.objective.drift import drift, overstatement
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.factor import Triangle
from oddsmith.solvers.solution import PROMISED_GAP

Built = TypeVar("Built")

# Toward an infinite optimum, or behind one huge cell, every Newton step has a drift of at least 1.
_SETTLED_DRIFT = 0.9
_STILL_DRIFT = 0.1
# A row whose curvature has underflowed is still far from mattering after its score moves this much.
_HARMLESS_MOVE = 10.0
_SHORT_STEP = 0.3
# One short step is common, and needs no cure. Damping starts at the next, and ends after a run of full ones.
_SHORT_STEPS_TO_DAMP, _FULL_STEPS_TO_UNDAMP = 2, 12


class Step(NamedTuple):
    end: Array
    """The theta that minimises the model."""
    change: Array
    gain: float
    """How much lower the model is there: half the squared Newton decrement."""
    length: float = 1.0
    """The share of the step to try first."""
    stretch: bool = False
    """Whether a step costs enough to be worth a second pass to choose its length."""
    chord: float | None = None
    """The change in the L1 term, for a step that ends at corners and so cannot be lengthened."""
    doubt: float = 0.0
    """What an unfinished solve might still hide."""

    @classmethod
    def against(cls, point: Point, solved: Array, length: float = 1.0, stretch: bool = False) -> "Step":
        """From H⁻¹ g."""
        change = -solved
        return cls(
            point.theta + change, change, abs(float(np.vdot(point.gradient, solved))) / 2, length, stretch
        )


class GainShows(Enum):
    """What a small gain shows."""

    PROVED = auto()
    PROVED_HERE = auto()
    """The proof covers the point, and not the step from it."""
    STEP_ON = auto()
    RENEW = auto()
    GIVE_WAY = auto()


class Strategy(ABC):
    """A source of curvature, with a way to find the minimum of the model that it gives."""

    age: int | None = None
    """Steps taken since the model was built; None while there is none."""
    builds = 0
    damping: Damping | None = None
    finest_gap = inf
    """Where steps are cheap, the share of the objective that is worth going on to."""
    drift = inf
    is_coarse = False
    shows_rounding = False
    """Whether only rounding can keep the gains of its exact steps from falling."""

    @property
    def factor(self) -> Triangle | None:
        return None

    @property
    def is_exact(self) -> bool:
        """Whether a fresh model gives Newton's own step."""
        return False

    @property
    def is_fresh(self) -> bool:
        return self.age == 0

    def renew(self, point: Point, gain: float) -> bool:
        """Build the model at a point that is thought to be `gain` above the optimum. False if it cannot."""
        self.age, self.builds = 0, self.builds + 1
        return self._build(point, gain)

    @abstractmethod
    def _build(self, point: Point, gain: float) -> bool: ...

    @abstractmethod
    def step(self, point: Point, enough: float) -> Step:
        """It claims a gain below `enough` only once an unfinished solve cannot hide more."""

    @abstractmethod
    def learn(self, point: Point, step: Step, reached: Point, length: float) -> None:
        """Take note of a step, of which the share `length` was taken."""

    @abstractmethod
    def judge(self, point: Point, step: Step, allowed: float) -> GainShows:
        """Whether the gap is surely below `allowed`, given that the step expects to gain less."""

    def is_settled(self, step: Step) -> bool:
        """Whether the curvature holds to the end of the step."""
        return True

    def serves(self, point: Point) -> bool:
        return self.age is not None

    def is_stale(self, gain: float, last_gain: float, target: float) -> bool:
        """Whether a new model would repay its cost."""
        return False

    def is_spent(self, point: Point, gain: float) -> bool:
        """Whether it should give way, rather than build again."""
        return False

    def gives_way_to(self, other: "Strategy") -> bool:
        return True

    def discard(self) -> None:
        self.age = None


@dataclass(eq=False)
class OnRows(Strategy):
    """A model from the objective's own Hessian: on all rows or a sample, in single or double precision.

    Where rows have next to no curvature, steps are far too long. Damping then lends some to the rows in
    the way, and ends once good steps follow, so that the last steps are Newton's own.
    """

    objective: Objective
    costs: Costs
    rows: int
    single: bool = False
    pilot: bool = False
    """Whether the sample is drawn from the pilot's rows, which takes no pass."""
    shared: dict[Hashable, Any] | None = None
    """What is the same for all the outputs of a linear model."""

    short_steps = full_steps = 0
    has_failed = False

    def aimed_at(self, objective: Objective) -> Self:
        """A copy, with its model, for the same rows at another λ."""
        other = copy(self)
        other.objective, other.age, other.damping = objective, self.age if self.age is None else 1, None
        return other

    @property
    def is_sampled(self) -> bool:
        return self.rows < self.costs.rows

    @property
    def is_fresh(self) -> bool:
        return not self.damping and (self.age == 0 or (self.objective.family.quadratic and self.is_exact))

    def _hessian_at(self, point: Point) -> Hessian:
        self.__dict__.pop("hessian", None)  # frees the old sample before the new one is drawn
        if self.is_sampled:
            self.hessian = Hessian.sampled(self.objective, point, self.rows, self.single, self.pilot)
        else:
            point = point._replace(scores=self.damping.scores) if self.damping else point
            self.hessian = Hessian.exact(self.objective, point, self.single)
        return self.hessian

    def _once(self, key: Hashable, build: Callable[[], Built]) -> Built:
        if self.shared is None or self.is_sampled:
            return build()
        key = type(self), self.objective.fold, self.single, key
        if key not in self.shared:
            self.shared[key] = build()
        built: Built = self.shared[key]
        return built

    def learn(self, point: Point, step: Step, reached: Point, length: float) -> None:
        assert self.age is not None
        was_new, self.age, self.drift = self.age == 0, self.age + 1, inf
        is_short = length < _SHORT_STEP and step.gain > PROMISED_GAP * point.value
        if is_short and was_new and self.is_sampled:
            self.has_failed = True  # the sample missed the rows that stopped the step
        elif self.damping or (is_short and was_new):
            self._damp(point, step, reached, length)
        elif not is_short:
            return
        self.age = None

    def _damp(self, point: Point, step: Step, reached: Point, length: float) -> None:
        self.short_steps += length < _SHORT_STEP
        self.full_steps = self.full_steps + 1 if length >= 1 else 0
        is_needed = self.damping or self.short_steps >= _SHORT_STEPS_TO_DAMP
        if is_needed and self.full_steps < _FULL_STEPS_TO_UNDAMP and can_damp(self.objective):
            self.damping = damping_after(
                self.objective, self.damping, point, step.end, reached.theta, step.gain
            )
        else:
            self.damping = None

    def discard(self) -> None:
        self.age = self.damping = None

    def is_spent(self, point: Point, gain: float) -> bool:
        return self.has_failed

    def gives_way_to(self, other: Strategy) -> bool:
        return not isinstance(other, OnRows) or other.rows >= self.rows

    def _steps_saved(self, gain: float, last_gain: float, target: float, fresh_rate: float) -> float:
        """By a new model, each of whose steps would leave `fresh_rate` of the gap."""
        age = self.age or 0
        if self.is_fresh or last_gain == inf:
            return 0.0
        if not gain < last_gain:
            return inf if age > 1 or not gain <= 4 * last_gain else 0.0
        # Far from the optimum, even a fresh Hessian gains only so much a step.
        to_go = log(target / gain)
        return min(to_go / log(gain / last_gain) - to_go / log(fresh_rate), 3.0 * age + 2)

    def judge(self, point: Point, step: Step, allowed: float) -> GainShows:
        """Newton's step gives a feasible dual point, and so bounds the gap, if its drift is below 1."""
        if self.damping:
            return GainShows.RENEW
        moved = drift(self.hessian, point.theta, step.change)
        self.drift = moved.since + moved.step
        # How many times the Hessian may overstate the curvature. The last step closes part of the gap.
        room = min(2 * allowed / (step.gain + 1e-300), _SETTLED_DRIFT / (moved.step + 1e-300))
        # The diagonal gives a tighter figure, but can miss a row that is still creeping along one direction.
        may_ask_diagonal = self.age and moved.step < _STILL_DRIFT
        if moved.since < log(room or 1e-300) or (
            may_ask_diagonal and overstatement(self.hessian, point.theta) < room
        ):
            return GainShows.PROVED if moved.of_any_row < _HARMLESS_MOVE else GainShows.PROVED_HERE
        return GainShows.RENEW if self.age else GainShows.STEP_ON

    def is_settled(self, step: Step) -> bool:
        self.drift = drift(self.hessian, self.hessian.theta, step.end - self.hessian.theta).step
        return self.drift < _SETTLED_DRIFT
