"""How far a Hessian can be trusted away from the point where it was made."""

from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import Family
from oddsmith.objective.curved_rows import curvature_of
from oddsmith.objective.hessian import Hessian
from oddsmith.partitions import Batch

# Below this, a drift is too small to be worth leaving out the rows that have no curvature.
_NEGLIGIBLE = 1e-2


class ScoreMovement(NamedTuple):
    """On each leg of the way, no row's curvature changes by more than a factor of exp(drift)."""

    since: float
    """From the Hessian's point to theta."""
    step: float
    """Along a step from there."""
    of_any_row: float
    """Along the step, counting the rows that have no curvature too."""


def drift(hessian: Hessian, theta: Array, change: Array) -> ScoreMovement:
    family, curve = hessian.objective.family, hessian.curve
    if family.quadratic:
        return ScoreMovement(0.0, 0.0, 0.0)
    legs = change if theta is hessian.theta else np.concatenate([change, theta - hessian.theta], axis=1)
    if hessian.gathered is not None:
        hessian.rows.count.passes += 1
        return _drift(family, hessian.gathered.batch, legs.T.dot(hessian.gathered.columns).T)
    legs = legs if curve else hessian.objective.design.centred_step(legs)

    def of_tile(batch: Batch) -> list[ScoreMovement]:
        batch = curve(batch) if curve else batch
        return [_drift(family, batch, _moves(batch, legs))]

    return ScoreMovement(*map(max, zip(*hessian.rows.total(of_tile, width=legs.shape[1]), strict=True)))


def overstatement(hessian: Hessian, theta: Array) -> float:
    """How many times the Hessian may overstate a term's curvature at theta."""
    objective, curved = hessian.objective, hessian.curved
    family, since = objective.family, objective.design.centred_step(theta - hessian.theta)

    def diagonals(batch: Batch) -> Array:
        batch = curved(batch)
        curvature, squares = curvature_of(batch), batch.block.squared()
        then = batch.weights_in(None) * family.diagonal(curvature).sum(axis=1)
        now = then * np.exp(-family.curvature_drift(curvature, _moves(batch, since)))
        return np.array([np.append(each.sum(), squares.t_times(each[:, None])) for each in (then, now)])

    totals = hessian.rows.total(diagonals, width=family.width, result_size=2 * len(theta))
    then, now = (totals + objective.penalty.diagonal[:, 0])[:, objective.free] + 1e-300
    return float((then / now).max(initial=1.0))


def _moves(batch: Batch, change: Array) -> Array:
    moves: Array = batch.block.times(change[1:]) + change[0]
    return moves


def _drift(family: Family, batch: Batch, moves: Array) -> ScoreMovement:
    step, of_any_row = _largest(family, batch, moves[:, : family.width])
    since = _largest(family, batch, moves[:, family.width :])[0] if moves.shape[1] > family.width else 0.0
    return ScoreMovement(since, step, of_any_row)


def _largest(family: Family, batch: Batch, moves: Array) -> tuple[float, float]:
    """The drift of the rows that have curvature, and of all that have weight."""
    curvature = curvature_of(batch)
    drifts = family.curvature_drift(curvature, moves)
    if batch.weights is not None:
        drifts = np.where(batch.weights > 0, drifts, 0.0)
    largest = float(np.maximum.reduce(drifts, initial=0.0))
    if largest < _NEGLIGIBLE:
        return largest, largest
    if np.isnan(largest):
        return np.inf, np.inf
    return float(np.where(family.is_curved(curvature), drifts, 0.0).max()), largest
