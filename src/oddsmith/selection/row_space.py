"""A ridge problem with far more terms than rows, restated in few enough for leave-one-out."""

from collections.abc import Callable
from dataclasses import replace

from oddsmith.arrays import Array
from oddsmith.objective import Objective
from oddsmith.objective.narrowing import moved, narrowed_objectives
from oddsmith.selection.path import at_strength
from oddsmith.selection.trials import Penalised


class RowSpace:
    """Every row keeps its scores and its leverage. Where little would be saved, the terms stay too."""

    def __init__(self, problem: Penalised) -> None:
        self.units = problem.objectives(1.0, 0.0)
        self.widen: Callable[[Array], Array] = lambda theta: theta
        if narrowed := narrowed_objectives(self.units):
            self.units, terms = narrowed
            self.widen = lambda theta: moved(theta, terms.widen)
        self.design, self.family = self.units[0].design, problem.family

    def objectives(self, strength: float, l1_ratio: float, fold: int | None = None) -> list[Objective]:
        return [replace(at_strength(unit, strength), fold=fold) for unit in self.units]
