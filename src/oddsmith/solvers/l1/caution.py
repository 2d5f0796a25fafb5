"""Reining in a model whose steps are far too long, which happens where rows have next to no curvature.

The first wild step gives badly misfitted rows more curvature. Each later one lends some to every row.
Both fade as good steps follow, so the last steps are Newton's own.
"""

from dataclasses import dataclass, replace
from math import log

import numpy as np

from oddsmith.objective import Hessian, Objective, Point
from oddsmith.partitions import Batch

# Floors are measured against the mean loss, which is about the mean curvature.
_FIRST_FLOOR = 0.01
_LAST_FLOOR = 1e-5
_EASING = 5
_NEAR = 1e-6


@dataclass(frozen=True)
class Caution:
    worst_loss: float = 0.0
    """No row is curved as if its loss were above this; 0 for no limit."""
    floor: float = 0.0
    """The share of its curvature at a score of zero that every row keeps."""

    def __bool__(self) -> bool:
        return bool(self.worst_loss or self.floor)

    def raised(self, length: float, mean_loss: float) -> "Caution":
        """After a step of which only the share `length` was any good."""
        floor = max(self.floor / max(length, 0.03), _FIRST_FLOOR * mean_loss) if self else 0.0
        return Caution(2.0, min(floor, 1.0))

    def eased(self, gain: float, mean_loss: float) -> "Caution":
        """After a full step, which gained the share `gain` of the objective."""
        worst_loss = max(2.0, -log(gain) / 2) if self.worst_loss and gain > _NEAR else 0.0
        return Caution(worst_loss, self.floor / _EASING if self.floor > _LAST_FLOOR * mean_loss else 0.0)

    def tempered(self, objective: Objective, point: Point) -> Point:
        """The point with the scores of badly misfitted rows pulled back."""
        scores, family, outputs = point.scores, objective.family, np.array([objective.output])
        if scores is None or not self.worst_loss:
            return point
        pulled = scores.copy(order="K")

        def pull(batch: Batch) -> int:
            values, slopes = family.value_and_gradient(
                scores[batch.span], family.expected(batch.targets, outputs)
            )
            pulled[batch.span] -= np.maximum(values - self.worst_loss, 0) * slopes / min(family.width, 2)
            return 0

        objective.dataset.total(pull, width=family.width)
        return point._replace(scores=pulled)

    def floored(self, hessian: Hessian) -> Hessian:
        curved, family, floor = hessian.curved, hessian.objective.family, self.floor
        if not floor:
            return hessian
        even = family.curvature(np.zeros((1, family.width)), np.zeros(1))

        def lend(batch: Batch) -> Batch:
            batch = curved(batch)
            assert batch.curvature is not None
            return batch._replace(curvature=(1 - floor) * batch.curvature + floor * even)

        return replace(hessian, curved=lend)
