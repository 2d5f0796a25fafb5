"""Starting a fit from coefficients that are already known."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Objective, evaluate_together
from oddsmith.terms.encoding import Encoding


class WarmStart(NamedTuple):
    coef: Array
    """(scores, coefficients), as users see them."""
    intercept: Array

    def thetas(self, encoding: Encoding, objectives: list[Objective]) -> list[Array] | None:
        """A start for each objective. None where it belongs to another model, or is worse than none."""
        first = objectives[0]
        if self.coef.shape != (len(objectives) * first.family.width, len(encoding.places)):
            return None
        theta = np.vstack([self.intercept, encoding.in_block_order(self.coef.T)])
        theta = first.design.from_user_units(theta) * first.free[:, None]
        if first.family.base_scores and not first.penalty.has_l1:
            theta -= theta.mean(axis=1, keepdims=True)  # as at the optimum, and no step would change it
        thetas = [first.penalty.feasible(own) for own in np.hsplit(theta, len(objectives))]
        return thetas if np.isfinite(theta).all() and _beats_null(objectives, thetas) else None


def _beats_null(objectives: list[Objective], thetas: list[Array]) -> bool:
    """Judged on the survey's few rows, and by the loss alone."""
    design = replace(objectives[0].design, dataset=objectives[0].design.survey)
    losses = [replace(each, design=design, penalty=each.penalty.scaled(0.0)) for each in objectives]
    points = evaluate_together(losses * 2, thetas + [each.null_theta() for each in objectives])
    values = [point.value for point in points]
    return sum(values[: len(thetas)]) <= sum(values[len(thetas) :])
