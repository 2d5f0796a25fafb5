"""Splitting rows into seeded, stratified folds, in the same way however they are cut into chunks.

The rows of each class go to the parts in turn, and each round starts at a random part. Rows of one group
stay together. Where weights are counts, a row's cases are assigned one by one, as repeated rows are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.hashing import hashed_uniform
from oddsmith.partitions import TEST, TRAIN

# More groups than this fall evenly enough by chance.
_LISTED_GROUPS = 50_000
# Sharing out a row's cases repeats the row in each part. With more rows than this allows, it stays whole.
_SPLIT_CELLS = 250_000
_MOST_ROLES = 2_000_000_000


class Rows(NamedTuple):
    """All that a splitter needs to know of a run of rows."""

    start: int
    classes: Array
    """All 0 for regression."""
    weights: Array | None
    groups: Array | None
    times: Array | None = None

    @property
    def present(self) -> Array:
        return np.ones(len(self.classes), bool) if self.weights is None else self.weights > 0


Total = Callable[[Callable[[Rows], Any]], Any]
"""Adds up a function over every run of rows."""


def sampling_keys(rows: Rows, seed: int) -> Array:
    """A number in [0, 1) for drawing samples, which the rows of a group share."""
    positions = rows.start + np.arange(len(rows.classes))
    return hashed_uniform(positions if rows.groups is None else rows.groups, seed + 1_000_003)


def are_whole(weights: Array) -> bool:
    # Class weights that were multiplied in and divided out again leave a little rounding.
    return bool((np.abs(weights - weights.round()) <= 1e-14 * weights).all())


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

    @property
    def classes(self) -> Array:
        """The class nearest to each group's mean."""
        return np.asarray(np.round(self.sums[1] / self.sums[0]).astype(np.intp))

    def parts(self, n_parts: int, seed: int) -> Array:
        """Groups that are alike in class and size go to different parts."""
        order = np.lexsort((hashed_uniform(self.keys, seed), self.sums[0], self.classes))
        return np.asarray(np.argsort(order) % n_parts)


@dataclass(frozen=True)
class RowCounts:
    runs: list[tuple[int, Array]]
    """Where each run starts, with each class's rows above each class's weight."""
    whole: bool
    groups: _Groups | None

    @classmethod
    def of(cls, total: Total, n_classes: int, may_be_counts: bool = True) -> "RowCounts":
        found: RowCounts = total(partial(_count, n_classes=n_classes))
        return replace(found, whole=found.whole and may_be_counts)

    def __add__(self, other: "RowCounts") -> "RowCounts":
        groups = self.groups and other.groups and self.groups + other.groups
        return RowCounts(self.runs + other.runs, self.whole and other.whole, groups)

    @property
    def rows(self) -> Array:
        """Of each class, without those of no weight."""
        return np.asarray(np.sum([sums[0] for _, sums in self.runs], axis=0).astype(np.int64))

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

    def folds_needed(self, n_folds: int, rows: int, of_each_class: int) -> int:
        """How many of `n_folds` hold out that many rows. A group, of whatever size, counts as one."""
        units = self.rows
        if self.groups is not None and self.groups.complete:
            units = np.bincount(self.groups.classes, minlength=len(units))
        share = max(rows / units.sum(), of_each_class / max(units.min(), 1))
        return min(n_folds, int(np.ceil(n_folds * share)))


def _count(rows: Rows, n_classes: int) -> RowCounts:
    present, weights, groups = rows.present, rows.weights, None
    sums = [np.bincount(rows.classes, part, n_classes) for part in (present, weights)]
    if rows.groups is not None:
        groups = _Groups.of(rows.groups[present], np.array([present, rows.classes], float)[:, present])
    return RowCounts([(rows.start, np.array(sums, float))], weights is None or are_whole(weights), groups)


class Assignment(NamedTuple):
    rows: Array | None
    """The row behind each entry, where rows had to be repeated."""
    weights: Array | None
    parts: Array


class Splitter(Protocol):
    """Puts each row in one of `n_parts`."""

    @property
    def n_parts(self) -> int: ...

    def assign(self, rows: Rows) -> Assignment: ...


@dataclass(frozen=True)
class StratifiedSplitter:
    n_parts: int
    seed: int
    splits_rows: bool
    class_sizes: Array
    """How many cases each class has."""
    cases_before: dict[int, Array]
    """Each class's cases ahead of the run that starts at a position. Empty where there are groups."""
    group_keys: Array | None = None
    group_parts: Array | None = None

    @classmethod
    def of(cls, count: RowCounts, n_parts: int, seed: int) -> "StratifiedSplitter":
        """There are fewer parts than asked for where rows or groups are too few."""
        rows, cases = int(count.rows.sum()), int(count.cases.sum())
        if count.groups is not None:
            splitter = cls(n_parts, seed, False, count.rows, {})
            if not count.groups.complete:
                return splitter
            n_parts = min(n_parts, len(count.groups.keys))
            parts = count.groups.parts(n_parts, seed)
            return replace(splitter, n_parts=n_parts, group_keys=count.groups.keys, group_parts=parts)
        splits = cases > rows and rows * n_parts <= _SPLIT_CELLS
        sizes, before = np.zeros(len(count.rows), np.int64), dict[int, Array]()
        for start, sums in sorted(count.runs, key=lambda run: run[0]):
            before.setdefault(start, sizes)
            sizes = sizes + sums[int(splits)].round().astype(np.int64)
        return cls(min(n_parts, int(sizes.sum())), seed, splits, sizes, before)

    def assign(self, rows: Rows) -> Assignment:
        if rows.groups is not None:
            return Assignment(None, rows.weights, self._parts_of_groups(rows.groups))
        classes = rows.classes
        if not len(classes):
            return Assignment(None, rows.weights, np.zeros(0, np.intp))
        counted = rows.weights.round() if self.splits_rows and rows.weights is not None else rows.present
        cases = counted.astype(np.int64)
        first = self.cases_before[rows.start][classes] + _ahead_in_class(classes, cases)
        if not self.splits_rows:
            return Assignment(None, rows.weights, (first + self._first_part(first, classes)) % self.n_parts)
        shares = self._part_sizes(first + cases, classes) - self._part_sizes(first, classes)
        repeated, parts = np.nonzero(shares)
        return Assignment(repeated, shares[repeated, parts].astype(float), parts)

    def folds(self, total: Total, held_out: Sequence[Sequence[int]] | None = None) -> "Folds":
        """A fold for each list of parts to hold out: by default, each part in turn."""
        held_out = [[part] for part in range(self.n_parts)] if held_out is None else held_out
        roles = np.full((self.n_parts, len(held_out)), TRAIN, np.uint8)
        for fold, parts in enumerate(held_out):
            roles[list(parts), fold] = TEST
        if not self.cases_before:
            return Folds.of(self, occupancy(self, total, len(self.class_sizes)), roles, by_group=True)
        occupied = self._part_sizes(self.class_sizes, np.arange(len(self.class_sizes))) > 0
        return replace(Folds.of(self, occupied, roles), splits_rows=self.splits_rows)

    def _parts_of_groups(self, groups: Array) -> Array:
        if self.group_keys is None or self.group_parts is None:
            return (hashed_uniform(groups, self.seed) * self.n_parts).astype(np.intp)
        return self.group_parts.take(np.searchsorted(self.group_keys, groups), mode="clip")

    def _first_part(self, cases: Array, classes: Array) -> Array:
        """The part at which each case's round starts. Short last rounds follow on from one another."""
        rounds, (full, left) = cases // self.n_parts, np.divmod(self.class_sizes, self.n_parts)
        random = hashed_uniform(rounds * len(self.class_sizes) + classes, self.seed) * self.n_parts
        return np.where(rounds < full[classes], random.astype(np.int64), (np.cumsum(left) - left)[classes])

    def _part_sizes(self, cases: Array, classes: Array) -> Array:
        """How many of a class's first `cases` each part holds."""
        turns = (np.arange(self.n_parts) - self._first_part(cases, classes)[:, None]) % self.n_parts
        return np.asarray((cases // self.n_parts)[:, None] + (turns < (cases % self.n_parts)[:, None]))


def _ahead_in_class(classes: Array, cases: Array) -> Array:
    """For each row, the cases of the earlier rows of its class."""
    order = np.argsort(classes, kind="stable")
    totals = np.bincount(classes, cases).astype(np.int64)
    ahead = np.empty(len(cases), np.int64)
    ahead[order] = np.cumsum(cases[order])
    return np.asarray(ahead - cases - (np.cumsum(totals) - totals)[classes])


def occupancy(splitter: Splitter, total: Total, n_classes: int) -> Array:
    """Which classes (rows) are in which parts (columns), for a splitter that keeps rows whole."""
    return np.asarray(total(partial(_cell_sizes, splitter=splitter, n_classes=n_classes)) > 0)


def _cell_sizes(rows: Rows, splitter: Splitter, n_classes: int) -> Array:
    cells = rows.classes.astype(np.intp) * splitter.n_parts + splitter.assign(rows).parts
    return np.bincount(cells, rows.present, n_classes * splitter.n_parts).reshape(n_classes, -1)


@dataclass(frozen=True)
class Folds:
    splitter: Splitter
    table: Array
    """The role of a (class, part) in each fold."""
    scored: Array
    """Which classes are ever held out."""
    by_group: bool
    splits_rows: bool = False
    title: str | None = None
    """For folds that are not those of cross-validation."""

    @classmethod
    def of(cls, splitter: Splitter, occupied: Array, roles: Array, by_group: bool = False) -> "Folds":
        """From the role of each part (rows) in each fold (columns).

        No fold may train without a class, so such a class stays in; with groups, the whole fold does.
        """
        is_trained = (occupied @ (roles == TRAIN)) | ~occupied.any(axis=1, keepdims=True)
        if by_group:
            is_trained &= is_trained.all(axis=0)
        table = np.where(is_trained[:, None, :], roles, TRAIN).astype(np.uint8)
        scored = np.asarray(((table == TEST) & occupied[:, :, None]).any(axis=1))
        return cls(splitter, table[:, :, scored.any(axis=0)], np.asarray(scored.any(axis=1)), by_group)

    @property
    def name(self) -> str:
        parts = self.splitter.n_parts
        name = f"holding out {self.count} of {parts} folds"
        name = self.title or (f"{parts}-fold cross-validation" if self.count == parts else name)
        return name + " by group" * self.by_group

    @property
    def count(self) -> int:
        """0 where too little can be held out to judge a model by."""
        return self.table.shape[2] if self.scored.sum() >= min(2, len(self.scored)) else 0

    def first(self, count: int) -> "Folds":
        return replace(self, table=self.table[:, :, :count])

    def roles(self, rows: Rows) -> tuple[Assignment, Array]:
        found = self.splitter.assign(rows)
        refuse_too_many_roles(len(found.parts), self.count)
        classes = rows.classes if found.rows is None else rows.classes[found.rows]
        return found, self.table[classes, found.parts]


def refuse_too_many_roles(rows: int, folds: int) -> None:
    if rows * folds > _MOST_ROLES:
        raise InputError(f"{folds:,} folds of {rows:,} rows are too many. Use fewer folds.")
