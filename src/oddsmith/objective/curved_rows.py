"""The rows of a Hessian: each with its curvature, centred, and in the right precision."""

from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective.objective import Objective, Point, scores_of
from oddsmith.partitions import Batch

BatchMap = Callable[[Batch], Batch]


def curvature_of(batch: Batch) -> Array:
    assert batch.curvature is not None
    return batch.curvature


def curvature_at(objective: Objective, point: Point) -> BatchMap:
    """Gives a batch the weights of the objective's fold, and its curvature at the point."""
    family, fold, theta, kept = objective.family, objective.fold, point.theta, point.scores

    def curve(batch: Batch) -> Batch:
        if family.quadratic:
            scores = np.zeros((batch.block.n_rows, 1))
        else:
            scores = scores_of(batch, theta) if kept is None else kept[batch.span]
        weights = batch.weights if fold is None else batch.weights_in(fold)
        curvature = family.curvature(scores, batch.targets)
        return Batch(
            batch.block, batch.targets, weights, curvature=curvature, sets=batch.sets, start=batch.start
        )

    return curve


def centred_batch(batch: Batch, centre: Array, single: bool) -> Batch:
    block = batch.block.shifted(centre)
    if not single:
        return batch._replace(block=block)
    # Curvature this small adds nothing, and would be a slow subnormal number in single precision.
    curvature = curvature_of(batch).astype(np.float32)
    curvature[curvature < 1e-15] = 0
    weights = batch.weights_in(None).astype(np.float32)
    return batch._replace(block=block.single(), weights=weights, curvature=curvature)
