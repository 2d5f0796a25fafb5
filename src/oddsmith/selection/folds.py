"""Dealing rows into seeded, stratified parts, in the same way however they are cut into chunks.

Each class is dealt like cards, with every round starting at a random part. Rows of one group stay
together. Where weights are counts, a row's copies are dealt one by one, as repeated rows are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.partitions import TEST, TRAIN

# More groups than this fall evenly enough by chance.
_LISTED_GROUPS = 50_000
# Dealing a row's copies repeats the row in each part. With more rows than this allows, it stays whole.
_SPLIT_CELLS = 250_000
_MOST_ROLES = 2_000_000_000


class Rows(NamedTuple):
    """All that dealing needs to know of a run of rows."""

    start: int
    classes: Array
    """All 0 for regression."""
    weights: Array | None
    groups: Array | None

    @property
    def present(self) -> Array:
        return np.ones(len(self.classes), bool) if self.weights is None else self.weights > 0


Total = Callable[[Callable[[Rows], Any]], Any]
"""Adds up a function over every run of rows."""


def scrambled(keys: Array, seed: int) -> Array:
    """A number in [0, 1) for each integer, which looks random and depends on nothing else (SplitMix64)."""
    bits = (keys.astype(np.uint64) + np.uint64((seed + 1) * 0xD1B54A32D192ED03 % 2**64)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray((bits >> np.uint64(11)) * 2.0**-53)


def lots(rows: Rows, seed: int) -> Array:
    """A lot for drawing samples, which the rows of a group share."""
    positions = rows.start + np.arange(len(rows.classes))
    return scrambled(positions if rows.groups is None else rows.groups, seed + 1_000_003)


@dataclass(frozen=True)
class _Groups:
    """Each group's rows and the sum of their classes, until there are too many groups to list."""

    keys: Array
    sums: Array
    complete: bool = True

    @classmethod
    def of(cls, keys: Array, sums: Array, complete: bool = True) -> "_Groups":
        distinct, places = np.unique(keys, return_inverse=True)
        if len(distinct) > _LISTED_GROUPS or not complete:
            return cls(keys[:0], sums[:, :0], False)
        return cls(distinct, np.array([np.bincount(places, line, len(distinct)) for line in sums]))

    def __add__(self, other: "_Groups") -> "_Groups":
        keys, sums = np.append(self.keys, other.keys), np.hstack([self.sums, other.sums])
        return _Groups.of(keys, sums, self.complete and other.complete)

    def parts(self, n_parts: int, seed: int) -> Array:
        """Groups that are alike in class and size go to different parts."""
        rows, classes = self.sums
        order = np.lexsort((scrambled(self.keys, seed), rows, np.round(classes / rows)))
        return np.asarray(np.argsort(order) % n_parts)


@dataclass(frozen=True)
class Headcount:
    runs: list[tuple[int, Array]]
    """Where each run starts, with each class's rows above each class's weight."""
    whole: bool
    groups: _Groups | None

    @classmethod
    def of(cls, total: Total, n_classes: int, may_be_counts: bool = True) -> "Headcount":
        found: Headcount = total(partial(_count, n_classes=n_classes))
        return replace(found, whole=found.whole and may_be_counts)

    def __add__(self, other: "Headcount") -> "Headcount":
        groups = self.groups and other.groups and self.groups + other.groups
        return Headcount(self.runs + other.runs, self.whole and other.whole, groups)

    @property
    def rows(self) -> Array:
        """Of each class, without those of no weight."""
        return np.sum([sums[0] for _, sums in self.runs], axis=0).astype(np.int64)  # type: ignore[no-any-return]

    @property
    def weights(self) -> Array:
        return np.asarray(np.sum([sums[1] for _, sums in self.runs], axis=0))

    @property
    def are_counts(self) -> bool:
        """Whether the weights say how often each row occurs."""
        return self.whole and self.weights.sum() < 2**50

    @property
    def cases(self) -> Array:
        """Each class's rows, with repeats counted."""
        return self.weights.round().astype(np.int64) if self.are_counts else self.rows


def _count(rows: Rows, n_classes: int) -> Headcount:
    present, weights, groups = rows.present, rows.weights, None
    sums = [np.bincount(rows.classes, part, n_classes) for part in (present, weights)]
    # Class weights that were multiplied in and divided out again leave a little rounding.
    whole = weights is None or bool((np.abs(weights - weights.round()) <= 1e-14 * weights).all())
    if rows.groups is not None:
        groups = _Groups.of(rows.groups[present], np.array([present, rows.classes], float)[:, present])
    return Headcount([(rows.start, np.array(sums, float))], whole, groups)


class Dealt(NamedTuple):
    rows: Array | None
    """The row behind each entry, where rows had to be repeated."""
    weights: Array | None
    parts: Array


@dataclass(frozen=True)
class Dealer:
    n_parts: int
    seed: int
    splits_rows: bool
    cards: Array
    """How many each class has."""
    dealt_before: dict[int, Array]
    """Each class's cards ahead of the run that starts at a position."""
    group_keys: Array | None = None
    group_parts: Array | None = None

    @classmethod
    def of(cls, count: Headcount, n_parts: int, seed: int) -> "Dealer":
        """There are fewer parts than asked for where rows or groups are too few."""
        rows, cases = int(count.rows.sum()), int(count.cases.sum())
        if count.groups is not None:
            dealer = cls(n_parts, seed, False, count.rows, {})
            if not count.groups.complete:
                return dealer
            n_parts = min(n_parts, len(count.groups.keys))
            parts = count.groups.parts(n_parts, seed)
            return replace(dealer, n_parts=n_parts, group_keys=count.groups.keys, group_parts=parts)
        splits = cases > rows and rows * n_parts <= _SPLIT_CELLS
        cards, before = np.zeros(len(count.rows), np.int64), dict[int, Array]()
        for start, sums in sorted(count.runs, key=lambda run: run[0]):
            before.setdefault(start, cards)
            cards = cards + sums[int(splits)].round().astype(np.int64)
        return cls(min(n_parts, int(cards.sum())), seed, splits, cards, before)

    def deal(self, rows: Rows) -> Dealt:
        if rows.groups is not None:
            return Dealt(None, rows.weights, self._parts_of_groups(rows.groups))
        classes = rows.classes
        if not len(classes):
            return Dealt(None, rows.weights, np.zeros(0, np.intp))
        counted = rows.weights.round() if self.splits_rows and rows.weights is not None else rows.present
        cards = counted.astype(np.int64)
        first = self.dealt_before[rows.start][classes] + _ahead_in_class(classes, cards)
        if not self.splits_rows:
            return Dealt(None, rows.weights, (first + self._opening(first, classes)) % self.n_parts)
        copies = self._held(first + cards, classes) - self._held(first, classes)
        repeated, parts = np.nonzero(copies)
        return Dealt(repeated, copies[repeated, parts].astype(float), parts)

    def _parts_of_groups(self, groups: Array) -> Array:
        if self.group_keys is None or self.group_parts is None:
            return (scrambled(groups, self.seed) * self.n_parts).astype(np.intp)
        return self.group_parts.take(np.searchsorted(self.group_keys, groups), mode="clip")

    def _opening(self, cards: Array, classes: Array) -> Array:
        """The part at which each card's round starts. Short last rounds follow on from one another."""
        rounds, (full, left) = cards // self.n_parts, np.divmod(self.cards, self.n_parts)
        random = scrambled(rounds * len(self.cards) + classes, self.seed) * self.n_parts
        return np.where(rounds < full[classes], random.astype(np.int64), (np.cumsum(left) - left)[classes])

    def _held(self, cards: Array, classes: Array) -> Array:
        """How many of a class's first `cards` each part holds."""
        turns = (np.arange(self.n_parts) - self._opening(cards, classes)[:, None]) % self.n_parts
        return np.asarray((cards // self.n_parts)[:, None] + (turns < (cards % self.n_parts)[:, None]))

    def _occupied(self, total: Total, grouped: bool) -> Array:
        """Which classes (rows) are in which parts (columns)."""
        if grouped:
            return np.asarray(total(self._occupancy) > 0)
        return self._held(self.cards, np.arange(len(self.cards))) > 0

    def _occupancy(self, rows: Rows) -> Array:
        cells = rows.classes.astype(np.intp) * self.n_parts + self.deal(rows).parts
        return np.bincount(cells, rows.present, len(self.cards) * self.n_parts).reshape(-1, self.n_parts)

    def folds(self, total: Total, held_out: Sequence[Sequence[int]] | None = None) -> "Folds":
        """A fold for each list of parts to hold out: by default, each part in turn.

        No fold may train without a class, so such a class stays in; with groups, the whole fold does.
        """
        grouped = not self.dealt_before
        occupied = self._occupied(total, grouped)
        held_out = [[part] for part in range(self.n_parts)] if held_out is None else held_out
        out = np.zeros((len(self.cards), self.n_parts, len(held_out)), bool)
        for fold, parts in enumerate(held_out):
            trained = np.asarray(np.delete(occupied, parts, axis=1).any(axis=1) | ~occupied.any(axis=1))
            out[:, parts, fold] = trained.all() if grouped else trained[:, None]
        scored: Array = np.asarray((out & occupied[:, :, None]).any(axis=1))
        useful = scored.any(axis=0)
        return Folds(
            self,
            np.where(out[:, :, useful], TEST, TRAIN).astype(np.uint8),
            np.asarray(scored.any(axis=1)),
            grouped,
        )


def _ahead_in_class(classes: Array, cards: Array) -> Array:
    """For each row, the cards of the earlier rows of its class."""
    order = np.argsort(classes, kind="stable")
    totals = np.bincount(classes, cards).astype(np.int64)
    ahead = np.empty(len(cards), np.int64)
    ahead[order] = np.cumsum(cards[order])
    return np.asarray(ahead - cards - (np.cumsum(totals) - totals)[classes])


@dataclass(frozen=True)
class Folds:
    dealer: Dealer
    table: Array
    """The role of a (class, part) in each fold."""
    scored: Array
    """Which classes are ever held out."""
    by_group: bool

    @property
    def name(self) -> str:
        parts = self.dealer.n_parts
        name = (
            f"{parts}-fold cross-validation"
            if self.count == parts
            else f"holding out {self.count} of {parts} folds"
        )
        return name + " by group" * self.by_group

    @property
    def count(self) -> int:
        """0 where too little can be held out to judge a model by."""
        return self.table.shape[2] if self.scored.sum() >= min(2, len(self.scored)) else 0

    def first(self, count: int) -> "Folds":
        return replace(self, table=self.table[:, :, :count])

    def roles(self, rows: Rows) -> tuple[Dealt, Array]:
        dealt = self.dealer.deal(rows)
        refuse_too_many_roles(len(dealt.parts), self.count)
        return dealt, self.table[
            rows.classes if dealt.rows is None else rows.classes[dealt.rows], dealt.parts
        ]


def refuse_too_many_roles(rows: int, folds: int) -> None:
    if rows * folds > _MOST_ROLES:
        raise InputError(f"{folds:,} folds of {rows:,} rows are too many. Use fewer folds.")
