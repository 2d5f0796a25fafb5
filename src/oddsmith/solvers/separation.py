"""Proof that an unpenalised optimum is infinite.

The proof is a direction that moves some rows toward their own class, and moves no other row at all.
A divergent fit suggests which rows those are. Its theta is then projected onto the directions that
leave all the other rows still, and checked on every row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.datasets import Batch
from oddsmith.objective import Hessian, Objective, Point
from oddsmith.objective.losses import Loss
from oddsmith.solvers.factor import Triangle
from oddsmith.solvers.rank import independent_columns, unpenalised_terms

_CERTAIN_MARGIN = 7.0
_ROUNDING = 1e-7
_MOST_ROUNDS = 12

Tests = list[tuple[Array, float]]
"""A row is thought separated if its margin under each of these thetas is above the number beside it."""


@dataclass(frozen=True)
class Certificate:
    rows: int
    """How many rows it separates from at least one other class."""
    involved: Array
    """A mask of the terms that the direction uses."""
    pure: Array
    """A mask of the terms that are zero on every row that it does not separate."""


def _margins(batch: Batch, theta: Array, loss: Loss, output: int) -> Iterator[tuple[Array, Array]]:
    """For each contrast, the rows that it concerns, and how far each lies on its own class's side."""
    scores = batch.block.times(theta[1:]) + theta[0]
    for contrast, sides in zip(loss.contrasts, loss.contrast_sides(batch.targets, output), strict=True):
        yield (sides != 0) & (batch.weights_in(None) > 0), sides * (scores @ contrast)


def _split(batch: Batch, tests: Tests, loss: Loss, output: int) -> Iterator[tuple[Array, Array]]:
    """For each contrast, the rows thought separated, and the others."""
    for found in zip(*(_margins(batch, theta, loss, output) for theta, _ in tests), strict=True):
        passes = np.all(
            [margins > least for (_, margins), (_, least) in zip(found, tests, strict=True)], axis=0
        )
        yield found[0][0] & passes, found[0][0] & ~passes


def certificate(objective: Objective, theta: Array) -> Certificate | None:
    """Seek a proof near `theta`, where a fit seemed to diverge."""
    objective = replace(objective, free=unpenalised_terms(objective))
    hessian = Hessian.exact(objective, Point(theta, 0.0, theta))
    loss, output, curved = objective.loss, objective.output, hessian.curved
    centred = theta.copy()
    centred[0] += objective.design.centre @ theta[1:]
    tests = [(centred, _CERTAIN_MARGIN)]
    for _ in range(_MOST_ROUNDS):
        split = partial(_split, tests=tests, loss=loss, output=output)
        direction, involved = _still_direction(hessian, split, centred)
        if not involved.any():
            return None

        def check(
            batch: Batch, split: partial = split, direction: Array = direction
        ) -> tuple[int, int, Array]:  # type: ignore[type-arg]
            batch = curved(batch)
            wrong, separated = 0, np.zeros(batch.block.n_rows, bool)
            for (thought, _), (_, margins) in zip(
                split(batch), _margins(batch, direction, loss, output), strict=True
            ):
                wrong += int(np.count_nonzero(thought & (margins <= _ROUNDING)))
                separated |= thought
            others = (batch.weights_in(None) > 0) & ~separated
            return wrong, int(separated.sum()), _spans(batch, others, objective_centre)

        objective_centre = objective.design.centre + objective.design.shift
        wrong, rows, elsewhere = objective.dataset.total(check, width=loss.width)
        if not rows:
            return None
        if not wrong:
            return Certificate(rows, involved[1:], elsewhere == 0)
        tests = [*tests, (direction, _ROUNDING)]
    return None


def _spans(batch: Batch, rows: Array, centre: Array) -> Array:
    """Each term's sum of squares over `rows`, as the user gave it."""
    squares: Array = batch.block.shifted(-centre).squared().t_times(rows[:, None].astype(float))[:, 0]
    return np.where(squares < 1e-20 * centre**2, 0.0, squares)


def _still_direction(hessian: Hessian, split: partial, theta: Array) -> tuple[Array, Array]:  # type: ignore[type-arg]
    """A direction like `theta` that moves none of the other rows, and the rows of theta that it uses."""
    objective = hessian.objective
    free, basis = objective.free, objective.loss.basis
    direction, involved = np.zeros_like(theta), np.zeros(len(theta), bool)

    def parts(batch: Batch) -> Iterator[Array]:
        return (others.astype(float) for _, others in split(batch))

    if Triangle.by_cholesky(hessian.matrix(parts), 1e-4):
        return direction, involved
    columns = hessian.triangle(parts)
    lengths = np.linalg.norm(columns, axis=0)
    bound = independent_columns(columns)
    # The unbound unknowns keep their values, and the others cancel them on the rows that must stay still.
    unknowns = (theta[free] @ basis).ravel()
    moved = columns[:, ~bound] @ unknowns[~bound]
    unknowns[bound] = -np.linalg.lstsq(columns[:, bound] / lengths[bound], moved, rcond=0)[0] / lengths[bound]
    unknowns[
        bound & (np.abs(unknowns) * lengths <= _ROUNDING * (np.abs(unknowns) * lengths)[~bound].sum())
    ] = 0
    direction[free] = unknowns.reshape(-1, basis.shape[1]) @ basis.T
    involved[free] = unknowns.reshape(-1, basis.shape[1]).any(axis=1)
    return direction, involved


def separating_alone(objective: Objective, terms: Array) -> Array:
    """Those of `terms` in which some threshold has a whole class on one side and the rest on the other."""
    classes = [objective.output] if objective.loss.width == 1 else range(objective.loss.width)
    fold = objective.fold

    def ranges(batch: Batch) -> list[Array]:
        values, counts = batch.block.columns(terms).dense(), batch.weights_in(fold) > 0
        sides = [[counts & (batch.targets == code), counts & (batch.targets != code)] for code in classes]
        return [
            np.array(
                [
                    [
                        [(sign * values[rows]).max(axis=0, initial=-np.inf) for sign in (1, -1)]
                        for rows in pair
                    ]
                    for pair in sides
                ]
            )
        ]

    extremes = np.max(objective.dataset.total(ranges), axis=0)
    highest, lowest = extremes[:, :, 0], -extremes[:, :, 1]
    alone: Array = terms[(highest < lowest[:, ::-1]).any(axis=(0, 1))]
    return alone
