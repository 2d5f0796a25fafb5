"""Conditional logistic regression: -log of the chance that a set's cases are the rows that they are.

Given that a set has m cases, each choice of m rows has odds of exp(the sum of their scores). A set's own
intercept cancels, so a score has a meaning only beside others of its set.
"""

from collections.abc import Iterator
from functools import cached_property, reduce

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.errors import InputError
from oddsmith.families.family import Family
from oddsmith.partitions import Batch

MOST_STATES = 20_000_000
"""The limit on a set's rows times its cases, or times its controls where those are fewer."""
_STATES_AT_ONCE = 1_000_000
# Sets of one size, up to this, are summed by strides.
_SMALL_SET = 12
# It stands for the logarithm of 0, and unlike -inf may be taken from itself.
_IMPOSSIBLE = -1e100
# Odds smaller than exp(-this) change no digit, and those that underflow are slow to work with.
_NEGLIGIBLE = 100.0
_MOST_PAIRED_CELLS = 50_000_000


class Matched(Family):
    """The targets are whether a row is a case, and the number of its set.

    The curvature state is each row's chance of being a case, its score, and its targets.
    """

    kind = "matched"
    title = "Conditional logistic regression"
    couples_rows = True
    keeps_class_order = True
    takes_class_codes = False
    rivals_apply = False
    compares_within_sets = True
    separated_unit = "comparison within a set", "comparisons within sets"

    def arranged(self, batch: Batch) -> Batch:
        """Only sets with both a case and a control tell anything. Their terms are centred, so that one
        that is constant within every set is exactly zero."""
        assert batch.sets is not None
        sets = Sets(batch.targets, batch.sets)
        if not sets.are_mixed.all():
            batch = batch.take(np.flatnonzero(sets.by_row(sets.are_mixed)))
            assert batch.sets is not None
            sets = Sets(batch.targets, batch.sets)
        sets.refuse_too_large()
        values = np.array(batch.block.dense(), float, order="F")
        values -= sets.by_row(values[sets.starts])
        values -= sets.by_row(sets.sums(values) / sets.sizes[:, None])
        targets = np.array([batch.targets, sets.by_row(np.arange(len(sets.starts)))], float).T
        return batch._replace(block=DenseBlock(values), targets=targets)

    def as_two_classes(self, batch: Batch, scores: Array) -> Batch:
        """Each case less each control of its set, as an event.

        Where those are too many, each row is compared with a point between its set's lowest case and
        highest control. A direction that keeps every row on its own side of that point orders every pair.
        """
        sets, values = Sets(*batch.targets.T), batch.block.dense()
        if (sets.sizes - sets.cases) @ sets.cases * values.shape[1] <= _MOST_PAIRED_CELLS:
            cases, controls = sets.pairs()
            differences = values[cases] - values[controls]
        else:
            # In each set, the controls come first by rising score, and then the cases.
            order = np.lexsort([scores[:, 0], sets.is_case, sets.by_row(sets.starts)])
            lowest_cases = sets.starts + sets.sizes - sets.cases
            middles = (values[order[lowest_cases]] + values[order[lowest_cases - 1]]) / 2
            differences = (values - sets.by_row(middles)) * np.where(sets.is_case, 1, -1)[:, None]
        return Batch(DenseBlock(differences), np.ones(len(differences), np.uint8))

    def expected(self, targets: Array, outputs: Array) -> Array:
        return targets

    def value_and_gradient(self, scores: Array, expected: Array) -> tuple[Array, Array]:
        sets, values, gradients = Sets(*expected.T), np.zeros(scores.shape), np.empty(scores.shape)
        for model, own in enumerate(scores.T):
            values[sets.starts, model], chances = sets.losses_and_chances(own)
            gradients[:, model] = chances - expected[:, 0]
        return values, gradients

    def curvature(self, scores: Array, targets: Array) -> Array:
        return np.vstack([Sets(*targets.T).losses_and_chances(scores[:, 0])[1], scores.T, targets.T]).T

    def null_scores(self, totals: Array, output: int) -> Array:
        return np.zeros(1)

    def diagonal(self, curvature: Array) -> Array:
        return np.asarray(curvature[:, :1] * np.maximum(1 - curvature[:, :1], 0))

    def hessian_times(self, curvature: Array, change: Array) -> Array:
        sets, chances = Sets(*curvature.T[2:]), curvature[:, :1]
        product: Array = chances * change
        product -= chances * sets.by_row(sets.sums(product))
        for rows, _, draws in sets.of_several_cases(curvature[:, 1]):
            is_row = rows >= 0
            step = max(_STATES_AT_ONCE // draws.chosen.size, 1)
            for first in range(0, change.shape[1], step):
                own = slice(first, first + step)
                moves = draws.covariance_times(np.moveaxis(change[rows, own], 2, 1))
                product[rows[is_row], own] = np.moveaxis(moves, 1, 2)[is_row]
        return product

    def curvature_drift(self, curvature: Array, change: Array) -> Array:
        """The most by which the change can favour one choice of cases over another."""
        sets, moves = Sets(*curvature.T[2:]), change[:, 0]
        ranges = sets.reduced(np.maximum, moves) - sets.reduced(np.minimum, moves)
        return sets.by_row(ranges * sets.fewer)


class Sets:
    """Rows in runs of equal keys."""

    def __init__(self, is_case: Array, keys: Array) -> None:
        self.is_case = is_case > 0
        self.starts = np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1]))
        self.sizes = np.diff(self.starts, append=len(keys))
        self.cases = self.sums(self.is_case.astype(np.intp))

    @cached_property
    def fewer(self) -> Array:
        """Each set's cases, or its controls where those are fewer."""
        return np.asarray(np.minimum(self.cases, self.sizes - self.cases))

    @property
    def are_mixed(self) -> Array:
        return np.asarray(self.fewer > 0)

    def sums(self, values: Array) -> Array:
        return self.reduced(np.add, values)

    def reduced(self, ufunc: np.ufunc, values: Array) -> Array:
        if size := self._common_size:  # several times quicker than so many short reductions
            return reduce(ufunc, (values[first::size] for first in range(size)))
        return np.asarray(ufunc.reduceat(values, self.starts))

    @cached_property
    def _common_size(self) -> int:
        """0 unless the sets are small and alike."""
        are_alike = len(self.sizes) and self.sizes.max() == self.sizes.min() <= _SMALL_SET
        return int(self.sizes[0]) if are_alike else 0

    def by_row(self, by_set: Array) -> Array:
        """From a value for each set to one for each row."""
        return by_set.T.repeat(self._common_size or self.sizes, axis=-1).T

    def pairs(self) -> tuple[Array, Array]:
        """The rows of each case and each control of its set."""
        cases, n_controls = np.flatnonzero(self.is_case), self.sizes - self.cases
        # Each case meets a run of the controls: so many of them, from such a position.
        counts = self.by_row(n_controls)[cases]
        firsts = self.by_row(np.cumsum(n_controls) - n_controls)[cases]
        within_run = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)
        return cases.repeat(counts), np.flatnonzero(~self.is_case)[firsts.repeat(counts) + within_run]

    def refuse_too_large(self) -> None:
        is_too_large = self.sizes * self.fewer > MOST_STATES
        if is_too_large.any():
            at = is_too_large.argmax()
            raise InputError(
                f"A set has {self.sizes[at]:,} rows and {self.cases[at]:,} cases, and their product is past "
                f"the limit of {MOST_STATES:,}. Sets so large need no conditioning: make the set a category."
            )

    def losses_and_chances(self, scores: Array) -> tuple[Array, Array]:
        """Each set's loss, and each row's chance of being among its cases. The sets must be mixed."""
        scores = scores - self.by_row(self.reduced(np.maximum, scores))
        odds, observed = np.exp(scores), self.sums(scores * self.is_case)
        totals = self.sums(odds)
        logs, chances = np.log(totals), odds / self.by_row(totals)
        for rows, signs, draws in self.of_several_cases(scores):
            own, is_row = self.starts.searchsorted(rows[0]), rows >= 0
            # Where the controls were drawn, a choice's odds lack the factor that all the rows make up.
            logs[own] = draws.log_totals + np.where(signs < 0, (scores[rows] * is_row).sum(axis=0), 0.0)
            chances[rows[is_row]] = (signs * draws.chances() + (signs < 0))[is_row]
        return np.maximum(logs - observed, 0.0), chances

    def of_several_cases(self, scores: Array) -> Iterator[tuple[Array, Array, "_Draws"]]:
        """Sets of like size side by side: their rows, padded with -1, and -1 where controls are drawn."""
        several = np.flatnonzero(self.cases > 1)
        sizes = np.log2(self.sizes[several]).astype(np.intp)
        for size in np.flatnonzero(np.bincount(sizes)):
            alike = several[sizes == size]
            places = np.arange(self.sizes[alike].max())[:, None]
            step = max(_STATES_AT_ONCE // (len(places) * (self.fewer[alike].max() + 1)), 1)
            for own in np.split(alike, range(step, len(alike), step)):
                rows = np.where(places < self.sizes[own], self.starts[own] + places, -1)
                signs = np.where(self.cases[own] > self.fewer[own], -1.0, 1.0)
                padded = np.where(rows < 0, _IMPOSSIBLE, signs * scores[rows])
                yield rows, signs, _Draws(padded, self.fewer[own])


class _Draws:
    """The ways to draw so many rows from each set, by the recursion of Gail, Lubin and Rubinstein (1981).

    It is kept in logarithms and chances, so that nothing overflows in a large set. Arrays run over the rows
    of a set, then any count of rows drawn, and last the sets.
    """

    def __init__(self, scores: Array, counts: Array) -> None:
        n_rows, n_sets = scores.shape
        logs = np.full((counts.max() + 1, n_sets), _IMPOSSIBLE)
        logs[0] = 0.0
        self.chosen = np.empty((n_rows, counts.max(), n_sets))
        """At [j, k]: the chance that row j is drawn, given that k + 1 of the rows up to it are."""
        for own, chosen in zip(scores, self.chosen, strict=True):
            with_it, without = own + logs[:-1], logs[1:]
            smaller = np.exp(np.maximum(-np.abs(with_it - without), -_NEGLIGIBLE))
            np.divide(np.maximum(smaller, with_it > without), 1 + smaller, out=chosen)
            np.add(np.maximum(with_it, without), np.log1p(smaller), out=without)
        self.log_totals = logs[counts, np.arange(n_sets)]
        self._counts = counts

    def _backward(self) -> Iterator[tuple[int, Array]]:
        """From the last row to the first, the chance that k + 1 of the rows up to it are drawn."""
        left = (np.arange(1, self.chosen.shape[1] + 1)[:, None] == self._counts).astype(float)
        for row in reversed(range(len(self.chosen))):
            yield row, left
            left = _moved_down(left, left * self.chosen[row])

    def chances(self) -> Array:
        chances = np.empty(self.chosen[:, 0].shape)
        for row, left in self._backward():
            chances[row] = (left * self.chosen[row]).sum(axis=0)
        return chances

    def covariance_times(self, change: Array) -> Array:
        """How `chances` moves with each of some changes in the scores, all as (rows, changes, sets)."""
        n_rows, n_counts, n_sets = self.chosen.shape
        chosen, means = self.chosen[:, :, None], np.zeros((n_counts + 1, change.shape[1], n_sets))
        moves = np.empty((n_rows, *means[1:].shape))
        for row in range(n_rows):  # `means` are of the summed change over the rows drawn so far
            gain = change[row] + means[:-1] - means[1:]
            gain *= chosen[row]
            means[1:] += gain
            np.multiply(gain, 1 - chosen[row], out=moves[row])
        product, left_moves = np.empty(change.shape), np.zeros(means[1:].shape)
        for row, left in self._backward():
            drawn = left_moves * chosen[row] + left[:, None] * moves[row]
            product[row], left_moves = drawn.sum(axis=0), _moved_down(left_moves, drawn)
        return product


def _moved_down(left: Array, drawn: Array) -> Array:
    """Where a row is drawn, one fewer is left to draw."""
    left = left - drawn
    left[:-1] += drawn[1:]
    return left
