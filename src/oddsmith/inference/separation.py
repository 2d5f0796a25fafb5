"""Proof that an unpenalised optimum is infinite.

The proof is a direction that moves some rows toward their own class, and moves no other row at all.
A divergent fit suggests which rows those are. Its theta is then projected onto the directions that
leave all the other rows still, and checked on every row. Where that misleads, a linear programme
searches those directions instead.
"""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import Family
from oddsmith.inference.rank import DEPENDENT, factor_of_independent, independent_columns
from oddsmith.objective import Hessian, Objective
from oddsmith.objective.hessian import Parts
from oddsmith.partitions import Batch
from oddsmith.solvers.factor import Triangle

# A row that a fit puts this far on its own side, at odds of a thousand to one, is thought separated.
_CERTAIN_MARGIN = 7.0
# A smaller change in a margin is taken for rounding.
_LEAST_MOVE = 1e-7
# A row is still if its margin moves by less than this share of the products that make it up.
_CANCELLED = 1e-4
_MOST_ROUNDS = 12
_MOST_PROGRAMMES = 50
_NEW_CONSTRAINTS = 300

Thresholds = list[tuple[Array, float]]
"""A row is thought separated if its margin under each of these thetas is above the number beside it.

The first is the fit's own, and the others are directions that were tried.
"""
Split = Callable[[Batch], Iterator[tuple[Array, Array]]]
"""For each contrast, the rows thought separated, and the others."""


@dataclass(frozen=True)
class Certificate:
    rows_by_class: Array
    """How many rows it separates from at least one other class. With one score: the rest, then its class."""
    are_apart: Array
    """For each pair of those classes, whether it tells some row of one from the other."""
    direction: Array
    """How far it moves each term's coefficient; exactly 0 for those that it does not use."""
    pure: Array
    """A mask of the terms that are zero on every row that it does not separate."""

    @property
    def rows(self) -> int:
        return int(self.rows_by_class.sum())


@dataclass(frozen=True)
class _NullSpace:
    """The directions that move none of the rows whose triangular factor is `columns`."""

    columns: Array
    determined: Array
    """A mask of the unknowns that follow from the others."""

    def projected(self, unknowns: Array) -> Array:
        """Each column is a direction. Its determined unknowns are set to cancel the others."""
        columns, determined = self.columns, self.determined
        found, lengths = unknowns.reshape(len(unknowns), -1).copy(), np.linalg.norm(columns, axis=0)[:, None]
        moved, units = columns[:, ~determined] @ found[~determined], lengths[determined]
        found[determined] = -np.linalg.lstsq(columns[:, determined] / units.T, moved, rcond=0)[0] / units
        sizes = np.abs(found) * lengths
        found[determined[:, None] & (sizes <= _LEAST_MOVE * sizes[~determined].sum(axis=0))] = 0
        return found.reshape(unknowns.shape)


def _margins(batch: Batch, theta: Array, family: Family, output: int) -> Iterator[tuple[Array, Array]]:
    """For each contrast, the rows that it concerns, and how far each lies on its own class's side."""
    scores = batch.block.times(theta[1:]) + theta[0]
    for contrast, sides in zip(family.contrasts, family.contrast_sides(batch.targets, output), strict=True):
        yield (sides != 0) & (batch.weights_in(None) > 0), sides * (scores @ contrast)


def _split(
    batch: Batch, thresholds: Thresholds, family: Family, output: int
) -> Iterator[tuple[Array, Array]]:
    (fitted, certain), *tried = thresholds
    limits = [certain - _behind_likeliest(batch, fitted), *(least for _, least in tried)]
    for by_theta in zip(*(_margins(batch, theta, family, output) for theta, _ in thresholds), strict=True):
        concerned, thought = by_theta[0][0], by_theta[0][0].copy()
        for (_, margins), least in zip(by_theta, limits, strict=True):
            thought &= margins > least
        yield thought, concerned & ~thought


def _behind_likeliest(batch: Batch, theta: Array) -> Array | float:
    """How far each row's own class trails. A class that is ruled out may be close to it, if both are."""
    if theta.shape[1] == 1:
        return 0.0
    scores = batch.block.times(theta[1:]) + theta[0]
    return np.asarray(scores.max(axis=1) - scores[np.arange(len(scores)), batch.targets])


def count_by_class(family: Family, output: int, targets: Array) -> Array:
    width = family.width
    return np.bincount(targets if width > 1 else targets == output, minlength=max(width, 2))


def certificate(objective: Objective, theta: Array) -> Certificate | None:
    """Seek a proof near `theta`, where a fit seemed to diverge."""
    family, centred = copy(objective.family), theta.copy()
    centred[0] += objective.design.centre @ theta[1:]
    if family.width > 1:
        # Against the first class, a contrast that leaves an unknown out has an exact zero for it.
        family.basis = np.eye(family.width)[:, 1:]
        centred -= centred[:, :1]
    free, bounds = objective.unpenalised, objective.penalty.bounds
    if bounds:
        free &= ~bounds.are_active(theta) & np.isinf(bounds.upper - bounds.lower)[:, 0]
    hessian = Hessian.at(replace(objective, family=family, free=free), theta)
    thresholds = [(centred, _CERTAIN_MARGIN)]
    null_space = _null_space(hessian, thresholds)
    if null_space is None:
        return None
    if proof := _proof(hessian, thresholds, null_space, centred):
        return proof
    guess = _by_linear_programme(hessian, thresholds, null_space)
    if guess is None:
        return None
    thresholds.append((guess, 10 * _LEAST_MOVE))
    return _proof(hessian, thresholds, _null_space(hessian, thresholds), guess)


def _proof(
    hessian: Hessian, thresholds: Thresholds, null_space: _NullSpace | None, guess: Array
) -> Certificate | None:
    """Rows that a direction fails are held still in the next round."""
    objective, last_outcome = hessian.objective, None
    for _ in range(_MOST_ROUNDS):
        if null_space is None:
            return None
        direction = objective.from_unknowns(null_space.projected(objective.unknowns(guess)))
        failed, rows, by_contrast, elsewhere = _check(hessian, _splitter(hessian, thresholds), direction)
        bounds, outcome = objective.penalty.bounds, (failed, by_contrast.tolist())
        if not rows.any() or (bounds and not bounds.allow(direction)) or outcome == last_outcome:
            return None
        if not failed:
            are_apart = np.zeros((len(rows),) * 2, bool)
            are_apart[np.triu_indices(len(rows), 1)] = by_contrast > 0
            sizes = np.abs(direction[1:]).max(axis=1)
            return Certificate(rows, are_apart | are_apart.T, sizes, elsewhere == 0)
        thresholds, last_outcome = [*thresholds, (direction, _LEAST_MOVE)], outcome
        null_space = _null_space(hessian, thresholds)
    return None


def _splitter(hessian: Hessian, thresholds: Thresholds) -> Split:
    return partial(
        _split, thresholds=thresholds, family=hessian.objective.family, output=hessian.objective.output
    )


def _check(hessian: Hessian, split: Split, direction: Array) -> tuple[int, Array, Array, Array]:
    """Rows that it fails; those thought separated, by class and by contrast; and the others' squares."""
    objective, curved = hessian.objective, hessian.curved
    family, output = objective.family, objective.output
    origin = objective.design.centre + objective.design.shift
    centring_error = DEPENDENT * np.abs(origin) @ np.abs(direction[1:])

    def sums(batch: Batch) -> tuple[int, Array, Array, Array]:
        batch = curved(batch)
        wrong, separated, by_contrast = 0, np.zeros(batch.block.n_rows, bool), []
        moves = _margins(batch, direction, family, output)
        # Beside huge cells, a direction can seem to leave the other rows still when it only moves them less.
        sizes = np.sqrt(batch.block.squared().times(direction[1:] ** 2) + direction[0] ** 2)
        roundings = np.abs(family.contrasts) @ (_CANCELLED * sizes + centring_error).T
        for (thought, others), (_, margins), rounding in zip(split(batch), moves, roundings, strict=True):
            is_wrong = (thought & (margins <= _LEAST_MOVE)) | (others & (margins < -rounding))
            wrong += int(np.count_nonzero(is_wrong))
            separated |= thought
            by_contrast.append(np.count_nonzero(thought))
        squares = _squares_as_given(batch, (batch.weights_in(None) > 0) & ~separated, origin)
        return wrong, count_by_class(family, output, batch.targets[separated]), np.array(by_contrast), squares

    return objective.dataset.total(sums, width=family.width)


def _squares_as_given(batch: Batch, rows: Array, origin: Array) -> Array:
    """Each term's sum of squares over `rows`, as the user gave it."""
    squares: Array = batch.block.shifted(-origin).squared().t_times(rows[:, None].astype(float))[:, 0]
    return np.where(squares < 1e-20 * origin**2, 0.0, squares)


def _row_weights(hessian: Hessian, thresholds: Thresholds, separated: bool) -> Parts:
    split = _splitter(hessian, thresholds)
    return lambda batch: (
        (thought if separated else others).astype(float) for thought, others in split(batch)
    )


def _null_space(hessian: Hessian, thresholds: Thresholds) -> _NullSpace | None:
    """None if every direction moves some row that is not thought separated."""
    parts = _row_weights(hessian, thresholds, separated=False)
    if factor_of_independent(hessian.matrix(parts), hessian.rounding):
        return None
    columns = hessian.triangle(parts)
    determined = independent_columns(columns)
    return None if determined.all() else _NullSpace(columns, determined)


def _by_linear_programme(hessian: Hessian, thresholds: Thresholds, null_space: _NullSpace) -> Array | None:
    """The still direction that adds most to the margins and lowers none. Rows join as it fails them."""
    from scipy.optimize import linprog

    span = null_space.projected(np.eye(len(null_space.determined))[:, ~null_space.determined])
    # In these units each direction moves a typical row by about 1, which suits the programme's tolerance.
    moves = hessian.triangle(_row_weights(hessian, thresholds, separated=True)) @ span
    scale = Triangle.from_qr(np.asarray(np.linalg.qr(moves, mode="r")))
    span = scale.half_solve(span.T).T * np.sqrt(hessian.rows.n_rows)
    guess, constraints = np.zeros_like(hessian.theta), np.zeros((0, span.shape[1]))
    for attempt in range(_MOST_PROGRAMMES):
        gain, failed = _gain_and_failures(hessian, _splitter(hessian, thresholds), guess)
        if attempt and not len(failed):
            return guess
        constraints = np.vstack([constraints, failed @ span])
        found = linprog(-gain @ span, -constraints, np.zeros(len(constraints)), bounds=(-1, 1))
        if not found.success or found.fun > -1e-3:
            return None
        guess = hessian.objective.from_unknowns(span @ found.x)
    return None


def _gain_and_failures(hessian: Hessian, split: Split, direction: Array) -> tuple[Array, Array]:
    """How each unknown moves the margins thought separated: their sum, and some that `direction` lowers."""
    objective, curved = hessian.objective, hessian.curved
    family, output, free = objective.family, objective.output, objective.free
    contrasts = family.contrasts @ family.basis

    def sums(batch: Batch) -> tuple[Array, list[Array]]:
        batch = curved(batch)
        gain, failed = np.zeros((len(free), contrasts.shape[1])), []
        moves = _margins(batch, direction, family, output)
        sides = family.contrast_sides(batch.targets, output)
        by_contrast = zip(split(batch), moves, sides, contrasts, strict=True)
        for (thought, _), (_, margins), side, contrast in by_contrast:
            signs = thought * side.astype(float)
            gain += np.outer(np.append(signs.sum(), batch.block.t_times(signs[:, None])), contrast)
            worst = np.argsort(margins * thought)[:_NEW_CONSTRAINTS]
            worst = np.sort(worst[(margins * thought)[worst] < -3 * _LEAST_MOVE])
            if len(worst):
                terms = np.column_stack([np.ones(len(worst)), batch.block.take(worst).dense()])[:, free]
                failed += list(np.kron(terms * signs[worst, None], contrast))
        return gain[free].ravel(), failed

    gain, failed = objective.dataset.total(sums, width=family.width)
    return gain, np.reshape(failed, (-1, len(gain)))
