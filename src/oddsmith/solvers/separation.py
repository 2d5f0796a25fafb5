"""Proof that an unpenalised optimum is infinite.

The proof is a direction that moves some rows toward their own class, and moves no other row at all.
A divergent fit suggests which rows those are. Its theta is then projected onto the directions that
leave all the other rows still, and checked on every row.
"""

from collections.abc import Callable, Iterator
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
Split = Callable[[Batch], Iterator[tuple[Array, Array]]]
"""For each contrast, the rows thought separated, and the others."""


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
    for found in zip(*(_margins(batch, theta, loss, output) for theta, _ in tests), strict=True):
        passes = np.all(
            [margins > least for (_, margins), (_, least) in zip(found, tests, strict=True)], axis=0
        )
        yield found[0][0] & passes, found[0][0] & ~passes


def certificate(objective: Objective, theta: Array) -> Certificate | None:
    """Seek a proof near `theta`, where a fit seemed to diverge."""
    objective = replace(objective, free=unpenalised_terms(objective))
    hessian = Hessian.exact(objective, Point(theta, 0.0, theta))
    loss, output = objective.loss, objective.output
    centred = theta.copy()
    centred[0] += objective.design.centre @ theta[1:]
    tests = [(centred, _CERTAIN_MARGIN)]
    for _ in range(_MOST_ROUNDS):
        split = partial(_split, tests=tests, loss=loss, output=output)
        direction, involved = _still_direction(hessian, split, centred)
        if not involved.any():
            return None
        wrong, rows, elsewhere = _check(hessian, split, direction)
        if not rows:
            return None
        if not wrong:
            return Certificate(rows, involved[1:], elsewhere == 0)
        tests = [*tests, (direction, _ROUNDING)]
    return None


def _check(hessian: Hessian, split: Split, direction: Array) -> tuple[int, int, Array]:
    """How many of the rows thought separated the direction fails, their count, and the others' `_spans`."""
    objective, curved = hessian.objective, hessian.curved
    loss, output, origin = objective.loss, objective.output, objective.design.centre + objective.design.shift

    def sums(batch: Batch) -> tuple[int, int, Array]:
        batch = curved(batch)
        wrong, separated = 0, np.zeros(batch.block.n_rows, bool)
        moves = _margins(batch, direction, loss, output)
        for (thought, _), (_, margins) in zip(split(batch), moves, strict=True):
            wrong += int(np.count_nonzero(thought & (margins <= _ROUNDING)))
            separated |= thought
        return wrong, int(separated.sum()), _spans(batch, (batch.weights_in(None) > 0) & ~separated, origin)

    return objective.dataset.total(sums, width=loss.width)


def _spans(batch: Batch, rows: Array, centre: Array) -> Array:
    """Each term's sum of squares over `rows`, as the user gave it."""
    squares: Array = batch.block.shifted(-centre).squared().t_times(rows[:, None].astype(float))[:, 0]
    return np.where(squares < 1e-20 * centre**2, 0.0, squares)


def _still_direction(hessian: Hessian, split: Split, theta: Array) -> tuple[Array, Array]:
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
    sizes = np.abs(unknowns) * lengths
    unknowns[bound & (sizes <= _ROUNDING * sizes[~bound].sum())] = 0
    direction[free] = unknowns.reshape(-1, basis.shape[1]) @ basis.T
    involved[free] = unknowns.reshape(-1, basis.shape[1]).any(axis=1)
    return direction, involved


def one_class_indicators(objective: Objective) -> Certificate | None:
    """A proof that needs no fit: unpenalised terms that are 0 or 1, and are 1 in a single class only."""
    shift = objective.design.shift
    classes = np.arange(objective.loss.width) if objective.loss.width > 1 else np.array([objective.output])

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
    pure = unpenalised_terms(objective)[1:] & is_indicator & (np.count_nonzero(by_side, axis=1) == 1)
    if not pure.any():
        return None

    def rows(batch: Batch) -> int:
        held = batch.block.shifted(-shift).times(pure[:, None].astype(float))[:, 0]
        return int(np.count_nonzero((held > 0.5) & (batch.weights_in(None) > 0)))

    return Certificate(objective.dataset.total(rows), pure, pure)


def separating_alone(objective: Objective, terms: Array) -> Array:
    """Those of `terms` in which some threshold has a whole class on one side and the rest on the other."""
    classes = [objective.output] if objective.loss.width == 1 else range(objective.loss.width)
    fold = objective.fold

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
