"""Objectives with far more terms than their rows can tell apart, restated in fewer."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective.design import Design
from oddsmith.objective.objective import Objective
from oddsmith.objective.penalty import Penalty
from oddsmith.objective.row_space import Narrowed, is_worth_narrowing, narrowed
from oddsmith.partitions import InMemory


def narrowed_objectives(objectives: Sequence[Objective]) -> tuple[list[Objective], Narrowed] | None:
    """None unless it saves time, and the penalties cover every term and differ only by a factor."""
    design, dataset = objectives[0].design, objectives[0].dataset
    sizes = dataset.n_rows, dataset.n_terms, dataset.dense_terms, dataset.entries_per_row
    if not (isinstance(dataset, InMemory) and len(dataset.parts) == 1 and is_worth_narrowing(*sizes)):
        return None
    if not all(each.penalty.is_ridge and each.free[1:].all() for each in objectives):
        return None
    shapes = [each.penalty.l2[1:] / each.penalty.l2[1] for each in objectives]
    if not all(_alike(shape, shapes[0]) for shape in shapes[1:]):
        return None
    (rows,) = dataset.parts
    if not (design.narrowings and _alike(design.narrowings[0][0], shapes[0])):
        strength = float(objectives[0].penalty.l2[1, 0]) * dataset.n_rows / design.weight
        design.narrowings[:] = [(shapes[0], narrowed(rows.block, shapes[0], strength))]
    _, narrow = design.narrowings[0]
    if narrow is None:
        return None
    fewer, zeros = InMemory([rows._replace(block=narrow.block)], dataset.count), 0 * narrow.penalty[:, 0]
    design = Design(fewer, design.totals, design.intercept, zeros, zeros, fewer, None)
    design.narrowings.append((narrow.penalty / narrow.penalty[0], None))  # so that it is not narrowed again

    def restated(objective: Objective) -> Objective:
        l2 = np.vstack([[0.0], narrow.penalty * objective.penalty.l2[1]])
        free = objective.free[: len(l2)].copy()
        return replace(objective, design=design, penalty=Penalty(l2, 0 * l2), free=free)

    return [restated(objective) for objective in objectives], narrow


def moved(theta: Array, change: Callable[[Array], Array]) -> Array:
    """Theta with `change` applied to all but the intercept."""
    return np.vstack([theta[:1], change(theta[1:])])


def _alike(left: Array, right: Array) -> bool:
    return bool(np.allclose(left, right, rtol=1e-13, atol=0))
