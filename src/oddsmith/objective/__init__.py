"""Losses, the penalty and the change of coordinates, combined into what a solver minimises."""

from oddsmith.objective.design import Design, NotFinite
from oddsmith.objective.hessian import Hessian
from oddsmith.objective.objective import Objective, Point, evaluate_together, scores_of
from oddsmith.objective.penalty import Bounds, Penalty, PenaltyBlock
from oddsmith.objective.start import Start

__all__ = [
    "Bounds",
    "Design",
    "Hessian",
    "NotFinite",
    "Objective",
    "Penalty",
    "PenaltyBlock",
    "Point",
    "Start",
    "evaluate_together",
    "scores_of",
]
