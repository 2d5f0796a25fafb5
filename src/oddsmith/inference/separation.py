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
from oddsmith.inference.rank import DEPENDENT, independent_columns
from oddsmith.objective import Hessian, Objective
from oddsmith.objective.hessian import Parts
from oddsmith.partitions import Batch
from oddsmith.solvers.factor import Triangle

_CERTAIN_MARGIN = 7.0
_ROUNDING = 1e-7
# A row is still if its margin moves by less than this share of the products that make it up.
_CANCELLED = 1e-4
_MOST_ROUNDS = 12
_MOST_PROGRAMMES = 50
_NEW_CONSTRAINTS = 300

Tests = list[tuple[Array, float]]
"""A row is thought separated if its margin under each of these thetas is above the number beside it."""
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
    bound: Array
    """A mask of the unknowns that follow from the others."""

    def like(self, unknowns: Array) -> Array:
        """The unbound unknowns keep their values, and the others cancel them. Each column is a direction."""
        columns, bound, found = self.columns, self.bound, unknowns.reshape(len(unknowns), -1).copy()
        lengths = np.linalg.norm(columns, axis=0)[:, None]
        moved = columns[:, ~bound] @ found[~bound]
        found[bound] = (
            -np.linalg.lstsq(columns[:, bound] / lengths[bound].T, moved, rcond=0)[0] / lengths[bound]
        )
        sizes = np.abs(found) * lengths
        found[bound[:, None] & (sizes <= _ROUNDING * sizes[~bound].sum(axis=0))] = 0
        return found.reshape(unknowns.shape)


def _margins(batch: Batch, theta: Array, family: Family, output: int) -> Iterator[tuple[Array, Array]]:
    """For each contrast, the rows that it concerns, and how far each lies on its own class's side."""
    scores = batch.block.times(theta[1:]) + theta[0]
    for contrast, sides in zip(family.contrasts, family.contrast_sides(batch.targets, output), strict=True):
        yield (sides != 0) & (batch.weights_in(None) > 0), sides * (scores @ contrast)


def _split(batch: Batch, tests: Tests, family: Family, output: int) -> Iterator[tuple[Array, Array]]:
    for found in zip(*(_margins(batch, theta, family, output) for theta, _ in tests), strict=True):
        passes = np.all(
            [margins > least for (_, margins), (_, least) in zip(found, tests, strict=True)], axis=0
        )
        yield found[0][0] & passes, found[0][0] & ~passes


def one_class_indicators(objective: Objective) -> Certificate | None:
    """A proof that needs no fit: unpenalised terms that are 0 or 1, and are 1 in a single class only."""
    shift = objective.design.shift
    classes = (
        np.arange(objective.family.width) if objective.family.width > 1 else np.array([objective.output])
    )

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
        return _count_by_class(family, output, batch.targets[(held > 0.5) & (batch.weights_in(None) > 0)])

    counts = objective.dataset.total(rows)
    are_apart = (np.add.outer(counts, counts) > 0) & ~np.eye(len(counts), dtype=bool)
    return Certificate(counts, are_apart, pure.astype(float), pure)


def _count_by_class(family: Family, output: int, targets: Array) -> Array:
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
    tests = [(centred, _CERTAIN_MARGIN)]
    null_space = _null_space(hessian, tests)
    if null_space is None:
        return None
    if proof := _proof(hessian, tests, null_space, centred):
        return proof
    guess = _by_linear_programme(hessian, tests, null_space)
    if guess is None:
        return None
    tests.append((guess, 10 * _ROUNDING))
    return _proof(hessian, tests, _null_space(hessian, tests), guess)


def _proof(hessian: Hessian, tests: Tests, null_space: _NullSpace | None, guess: Array) -> Certificate | None:
    """Rows that a direction fails are held still in the next round."""
    for _ in range(_MOST_ROUNDS):
        if null_space is None:
            return None
        direction = hessian.objective.from_unknowns(null_space.like(hessian.objective.unknowns(guess)))
        wrong, rows, by_contrast, elsewhere = _check(hessian, _splitter(hessian, tests), direction)
        bounds = hessian.objective.penalty.bounds
        if not rows.any() or (bounds and not bounds.allow(direction)):
            return None
        if not wrong:
            are_apart = np.zeros((len(rows),) * 2, bool)
            are_apart[np.triu_indices(len(rows), 1)] = by_contrast > 0
            return Certificate(
                rows, are_apart | are_apart.T, np.abs(direction[1:]).max(axis=1), elsewhere == 0
            )
        tests = [*tests, (direction, _ROUNDING)]
        null_space = _null_space(hessian, tests)
    return None


def _splitter(hessian: Hessian, tests: Tests) -> Split:
    return partial(_split, tests=tests, family=hessian.objective.family, output=hessian.objective.output)


def _check(hessian: Hessian, split: Split, direction: Array) -> tuple[int, Array, Array, Array]:
    """Rows that it fails; those thought separated, by class and by contrast; and the others' `_spans`."""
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
            wrong += int(
                np.count_nonzero((thought & (margins <= _ROUNDING)) | (others & (margins < -rounding)))
            )
            separated |= thought
            by_contrast.append(np.count_nonzero(thought))
        spans = _spans(batch, (batch.weights_in(None) > 0) & ~separated, origin)
        return wrong, _count_by_class(family, output, batch.targets[separated]), np.array(by_contrast), spans

    return objective.dataset.total(sums, width=family.width)


def _spans(batch: Batch, rows: Array, centre: Array) -> Array:
    """Each term's sum of squares over `rows`, as the user gave it."""
    squares: Array = batch.block.shifted(-centre).squared().t_times(rows[:, None].astype(float))[:, 0]
    return np.where(squares < 1e-20 * centre**2, 0.0, squares)


def _rows_of(hessian: Hessian, tests: Tests, separated: bool) -> Parts:
    split = _splitter(hessian, tests)
    return lambda batch: (
        (thought if separated else others).astype(float) for thought, others in split(batch)
    )


def _null_space(hessian: Hessian, tests: Tests) -> _NullSpace | None:
    """None if every direction moves some row that is not thought separated."""
    parts = _rows_of(hessian, tests, separated=False)
    if Triangle.by_cholesky(hessian.matrix(parts), 1e-4):
        return None
    columns = hessian.triangle(parts)
    bound = independent_columns(columns)
    return None if bound.all() else _NullSpace(columns, bound)


def _by_linear_programme(hessian: Hessian, tests: Tests, null_space: _NullSpace) -> Array | None:
    """The still direction that adds most to the margins and lowers none. Rows join as it fails them."""
    from scipy.optimize import linprog

    span = null_space.like(np.eye(len(null_space.bound))[:, ~null_space.bound])
    # In these units each direction moves a typical row by about 1, which suits the programme's tolerance.
    moves = hessian.triangle(_rows_of(hessian, tests, separated=True)) @ span
    scale = Triangle.from_qr(np.asarray(np.linalg.qr(moves, mode="r")))
    span = scale.half_solve(span.T).T * np.sqrt(hessian.rows.n_rows)
    guess, constraints = np.zeros_like(hessian.theta), np.zeros((0, span.shape[1]))
    for attempt in range(_MOST_PROGRAMMES):
        gain, failed = _gain_and_failures(hessian, _splitter(hessian, tests), guess)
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
        moves, sides = (
            _margins(batch, direction, family, output),
            family.contrast_sides(batch.targets, output),
        )
        for (thought, _), (_, margins), side, contrast in zip(
            split(batch), moves, sides, contrasts, strict=True
        ):
            signs = thought * side.astype(float)
            gain += np.outer(np.append(signs.sum(), batch.block.t_times(signs[:, None])), contrast)
            worst = np.argsort(margins * thought)[:_NEW_CONSTRAINTS]
            if len(worst := np.sort(worst[(margins * thought)[worst] < -3 * _ROUNDING])):
                terms = np.column_stack([np.ones(len(worst)), batch.block.take(worst).dense()])[:, free]
                failed += list(np.kron(terms * signs[worst, None], contrast))
        return gain[free].ravel(), failed

    gain, failed = objective.dataset.total(sums, width=family.width)
    return gain, np.reshape(failed, (-1, len(gain)))


def separating_alone(objective: Objective, terms: Array) -> Array:
    """Those of `terms` in which some threshold has a whole class on one side and the rest on the other."""
    classes = [objective.output] if objective.family.width == 1 else range(objective.family.width)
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
