"""Separation by a single term, which takes no fit to prove."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.inference.separation import Certificate, count_by_class
from oddsmith.objective import Objective
from oddsmith.partitions import Batch


def one_class_indicators(objective: Objective) -> Certificate | None:
    """From unpenalised terms that are 0 or 1, and are 1 in a single class only."""
    shift, classes = objective.design.shift, _scored_classes(objective)

    def sums(batch: Batch) -> tuple[Array, Array]:
        powers, counts = [batch.block.shifted(-shift)], (batch.weights_in(None)[:, None] > 0) * 1.0
        for _ in range(3):
            powers.append(powers[-1].squared())
        sides = batch.targets[:, None] == classes
        sides = np.column_stack([sides, ~sides.any(axis=1)])
        return powers[1].t_times(sides * counts), np.hstack([power.t_times(counts) for power in powers])

    by_side, totals = objective.dataset.total(sums, width=len(classes), result_size=len(classes) * len(shift))
    # Equal sums of x, x², x⁴ and x⁸ leave only zeros and ones.
    is_indicator = (totals == totals[:, :1]).all(axis=1)
    pure = objective.unpenalised[1:] & is_indicator & (np.count_nonzero(by_side, axis=1) == 1)
    if not pure.any():
        return None

    family, output = objective.family, objective.output  # the objective itself cannot go to workers

    def rows(batch: Batch) -> Array:
        held = batch.block.shifted(-shift).times(pure[:, None].astype(float))[:, 0]
        return count_by_class(family, output, batch.targets[(held > 0.5) & (batch.weights_in(None) > 0)])

    counts = objective.dataset.total(rows)
    are_apart = (np.add.outer(counts, counts) > 0) & ~np.eye(len(counts), dtype=bool)
    return Certificate(counts, are_apart, pure.astype(float), pure)


def separating_alone(objective: Objective, terms: Array) -> Array:
    """Those of `terms` in which some threshold has a whole class on one side and the rest on the other."""
    classes, fold = _scored_classes(objective), objective.fold

    def ranges(batch: Batch) -> list[Array]:
        values, counts = batch.block.columns(terms).dense(), batch.weights_in(fold) > 0
        extremes = np.empty((len(classes), 2, 2, len(terms)))  # by class, then in it or not, then sign
        for found, code in zip(extremes, classes, strict=True):
            for side, rows in enumerate([batch.targets == code, batch.targets != code]):
                found[side] = [
                    (sign * values[rows & counts]).max(axis=0, initial=-np.inf) for sign in (1, -1)
                ]
        return [extremes]

    extremes = np.max(objective.dataset.total(ranges), axis=0)
    highest, lowest = extremes[:, :, 0], -extremes[:, :, 1]
    alone: Array = terms[(highest < lowest[:, ::-1]).any(axis=(0, 1))]
    return alone


def _scored_classes(objective: Objective) -> Array:
    width = objective.family.width
    return np.arange(width) if width > 1 else np.array([objective.output])
