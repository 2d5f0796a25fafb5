"""The statistics of an unpenalised fit."""

from oddsmith.fitting.problem import Problem
from oddsmith.model import Model
from oddsmith.objective import Objective
from oddsmith.solvers import Settings, Solution


def solve_firth(problem: Problem, objectives: list[Objective], settings: Settings) -> list[Solution]:
    raise NotImplementedError


def with_statistics(
    problem: Problem, objectives: list[Objective], solutions: list[Solution], model: Model
) -> Model:
    return model
