"""How far a Hessian can be trusted away from the point where it was made."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective.curved_rows import curvature_of
from oddsmith.objective.hessian import Hessian
from oddsmith.partitions import Batch


def drift(hessian: Hessian, theta: Array) -> float:
    """The furthest that a score which adds curvature moves between the Hessian's point and theta.

    No row's curvature changes by more than a factor of exp(drift) on the way.
    """
    family, curved, step = (
        hessian.objective.family,
        hessian.curved,
        _in_its_coordinates(hessian, theta - hessian.theta),
    )
    if family.quadratic:
        return 0.0
    return max(hessian.rows.total(lambda batch: [_furthest(curved(batch), step)], width=family.width))


def outlook(hessian: Hessian, theta: Array, step: Array) -> tuple[float, float]:
    """How many times the Hessian may overstate a term's curvature at theta, and a step's drift."""
    family, curved = hessian.objective.family, hessian.curved
    since, step = (
        _in_its_coordinates(hessian, theta - hessian.theta),
        _in_its_coordinates(hessian, step.copy()),
    )

    def sums(batch: Batch) -> tuple[Array, list[float]]:
        batch = curved(batch)
        then = batch.weights_in(None) * family.diagonal(curvature_of(batch)).sum(axis=1)
        now, squares = then * np.exp(-_moves(batch, since)), batch.block.squared()
        diagonals = [np.append(each.sum(), squares.t_times(each[:, None])) for each in (then, now)]
        return np.array(diagonals), [_furthest(batch, step)]

    diagonals, drifts = hessian.rows.total(sums, width=family.width, result_size=2 * len(theta))
    then, now = (diagonals + hessian.objective.penalty.diagonal[:, 0])[:, hessian.objective.free] + 1e-300
    return float((then / now).max(initial=1.0)), max(drifts)


def _in_its_coordinates(hessian: Hessian, step: Array) -> Array:
    step[0] += hessian.objective.design.centre @ step[1:]
    return step


def _moves(batch: Batch, step: Array) -> Array:
    change = batch.block.times(step[1:]) + step[0]
    return np.asarray(np.abs(change[:, 0]) if change.shape[1] == 1 else np.ptp(change, axis=1))


def _furthest(batch: Batch, step: Array) -> float:
    counts = (batch.weights_in(None) > 0) & curvature_of(batch).any(axis=1)
    return float((_moves(batch, step) * counts).max(initial=0.0))
