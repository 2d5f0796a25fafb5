"""Loosening the priors where wide margins separate the classes.

The likelihood then bounds the scores on one side only. The posterior's mode lies well inside its mass, so
Laplace's approximation shrinks too much. Rows left out say by how much, with one factor for all the terms.
"""

from collections.abc import Callable

from oddsmith.arrays import Array
from oddsmith.fitting.choosing import LambdaSearch
from oddsmith.fitting.problem import Problem
from oddsmith.objective import Objective
from oddsmith.selection.leave_one_out import trial_of
from oddsmith.selection.path import at_strength
from oddsmith.solvers import Solution
from oddsmith.tuning.choices import Tuning

_STEP, _MOST_STEPS = 3.0, 4
# In log-likelihood. The priors have seen the rows that are left out, so a slight gain is no gain.
_LEAST_GAIN = 1.0
# Leaving rows out needs the whole Hessian. These bound its side, and the rows times its entries.
_MOST_UNKNOWNS, _MOST_WORK = 2500, 2e10


def loosened(
    problem: Problem,
    objective: Objective,
    solution: Solution,
    solve: Callable[[Objective, Array], Solution],
    weights_are_counts: bool,
) -> Solution:
    """The `solution`, or that of a weaker penalty, for as long as each step predicts clearly better."""
    unknowns = solution.theta.size
    if unknowns > _MOST_UNKNOWNS or problem.design.dataset.n_rows * unknowns**2 > _MOST_WORK:
        return solution
    removal = LambdaSearch(problem, Tuning(weights_are_counts=weights_are_counts)).removal
    if removal is None or not objective.penalty.is_smooth:
        return solution
    loss, cases = trial_of(1.0, [objective], [solution], removal).held_out, int(removal.cases.sum())
    for step in range(1, _MOST_STEPS + 1):
        factor = _STEP**-step
        found = solve(at_strength(objective, factor), solution.theta)
        held_out = trial_of(factor, [objective], [found], removal).held_out
        if not problem.family.log_likelihood_gain(loss, held_out, cases) > _LEAST_GAIN:
            break
        solution, loss = found, held_out
    return solution
