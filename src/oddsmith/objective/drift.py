"""How far a Hessian can be trusted away from the point where it was made."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import Family
from oddsmith.objective.curved_rows import curvature_of
from oddsmith.objective.hessian import Hessian
from oddsmith.partitions import Batch


class Drift(NamedTuple):
    """What a change of theta does to the rows of a Hessian."""

    curvature: float
    """No row's curvature changes by more than a factor of exp(this) on the way."""
    score: float
    """The furthest that a score moves, which counts the rows that have no curvature too."""


def drift(hessian: Hessian, change: Array) -> Drift:
    family, curved = hessian.objective.family, hessian.curved
    if family.quadratic:
        return Drift(0.0, 0.0)
    if hessian.gathered is not None:
        columns, batch = hessian.gathered
        hessian.rows.count.passes += 1
        return _drift(family, batch, change.T.dot(columns).T)
    change = hessian.objective.design.centred_step(change)

    def of_tile(batch: Batch) -> list[Drift]:
        batch = curved(batch)
        return [_drift(family, batch, _moves(batch, change))]

    return Drift(*np.max(hessian.rows.total(of_tile, width=family.width), axis=0))


def outlook(hessian: Hessian, theta: Array, change: Array) -> tuple[float, Drift]:
    """How many times the Hessian may overstate a term's curvature at theta, and the drift from there."""
    objective, curved = hessian.objective, hessian.curved
    family = objective.family
    since, change = map(objective.design.centred_step, (theta - hessian.theta, change))

    def sums(batch: Batch) -> tuple[Array, list[Drift]]:
        batch = curved(batch)
        curvature, squares = curvature_of(batch), batch.block.squared()
        then = batch.weights_in(None) * family.diagonal(curvature).sum(axis=1)
        now = then * np.exp(-family.curvature_drift(curvature, _moves(batch, since)))
        diagonals = [np.append(each.sum(), squares.t_times(each[:, None])) for each in (then, now)]
        return np.array(diagonals), [_drift(family, batch, _moves(batch, change))]

    diagonals, drifts = hessian.rows.total(sums, width=family.width, result_size=2 * len(theta))
    then, now = (diagonals + objective.penalty.diagonal[:, 0])[:, objective.free] + 1e-300
    return float((then / now).max(initial=1.0)), Drift(*np.max(drifts, axis=0))


def _moves(batch: Batch, change: Array) -> Array:
    moves: Array = batch.block.times(change[1:]) + change[0]
    return moves


def _drift(family: Family, batch: Batch, moves: Array) -> Drift:
    curvature = curvature_of(batch)
    drifts = family.curvature_drift(curvature, moves)
    if batch.weights is not None:
        drifts = np.where(batch.weights > 0, drifts, 0.0)
    furthest = float(drifts.max(initial=0.0))
    if furthest < 1e-6:
        return Drift(furthest, furthest)
    return Drift(float(drifts.max(where=family.is_curved(curvature), initial=0.0)), furthest)
