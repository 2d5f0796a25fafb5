"""A ridge problem with far more terms than rows, restated in few enough for leave-one-out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from oddsmith.arrays import Array
from oddsmith.families import Family
from oddsmith.objective import Design, Objective
from oddsmith.objective.narrowing import moved, narrowed_objectives
from oddsmith.selection.path import at_strength
from oddsmith.selection.trials import Judge, Penalised, Trial


@dataclass(frozen=True)
class RowSpace:
    """Every row keeps its scores and its leverage."""

    design: Design
    family: Family
    units: list[Objective]
    widen: Callable[[Array], Array]

    @classmethod
    def of(cls, problem: Penalised) -> "RowSpace | None":
        if (narrowed := narrowed_objectives(problem.objectives(1.0, 0.0))) is None:
            return None
        units, terms = narrowed
        return cls(units[0].design, problem.family, units, terms.widen)

    def objectives(self, strength: float, l1_ratio: float, fold: int | None = None) -> list[Objective]:
        return [replace(at_strength(unit, strength), fold=fold) for unit in self.units]

    def widened(self, judge: Judge, strengths: Sequence[float]) -> list[Trial]:
        """The judge's trials, with their fits in the real terms."""
        return [
            trial if trial.theta is None else replace(trial, theta=moved(trial.theta, self.widen))
            for trial in judge(strengths)
        ]
