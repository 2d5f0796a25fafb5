"""Splitting rows into folds."""

from functools import reduce
from itertools import pairwise

import numpy as np
import pytest

from oddsmith.partitions import TEST, add
from oddsmith.selection.folds import RowCounts, Rows, StratifiedSplitter


def held_out(classes, weights=None, groups=None, cuts=(), seed=0):
    """The weight with which each row is held out of each fold."""
    spans = [slice(*ends) for ends in pairwise([0, *cuts, len(classes)])]
    runs = [
        Rows(span.start, classes[span], *(None if part is None else part[span] for part in (weights, groups)))
        for span in spans
    ]

    def total(function):
        return reduce(add, map(function, runs))

    folds = StratifiedSplitter.of(RowCounts.of(total, classes.max() + 1), 5, seed).folds(total)
    found = np.zeros((len(classes), folds.table.shape[2]))
    for run in runs:
        split, roles = folds.roles(run)
        rows = run.start + (np.arange(len(roles)) if split.rows is None else split.rows)
        np.add.at(found, rows, (roles == TEST) * (1 if split.weights is None else split.weights[:, None]))
    return found


@pytest.mark.parametrize("seed", range(5))
def test_folds_are_even_in_every_class_and_ignore_chunks(seed):
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.repeat(np.arange(4), [2, 7, 33, rng.integers(50, 60)]))
    found = held_out(classes, seed=seed)
    assert (found.sum(axis=1) == 1).all() and np.ptp(found.sum(axis=0)) <= 1
    assert all(np.ptp(found[classes == code].sum(axis=0)) <= 1 for code in range(4))
    np.testing.assert_array_equal(found, held_out(classes, cuts=(3, 3, 40), seed=seed))
    assert (found != held_out(classes, seed=seed + 1)).any()


def test_counts_are_split_as_repeated_rows_and_other_weights_whole():
    rng = np.random.default_rng(0)
    classes, counts = rng.integers(0, 3, 40), rng.integers(0, 13, 40)
    repeated = np.zeros((40, 5))
    np.add.at(repeated, np.repeat(np.arange(40), counts), held_out(np.repeat(classes, counts)))
    np.testing.assert_array_equal(held_out(classes, counts * 1.0, cuts=(11,)), repeated)
    assert (np.count_nonzero(held_out(classes, counts + 0.5), axis=1) == 1).all()


@pytest.mark.parametrize("n_groups", [3, 6, 200, 60_000])
def test_a_group_stays_in_one_fold(n_groups):
    rng = np.random.default_rng(1)
    groups = np.tile(rng.integers(-(2**63), 2**63, n_groups), 4)
    classes = (np.arange(len(groups)) // n_groups % 2).astype(np.uint8)
    found = held_out(classes, groups=groups, cuts=(5,))
    assert found.shape[1] == min(5, n_groups) and (found.sum(axis=1) == 1).all()
    assert np.ptp(found.argmax(axis=1).reshape(4, -1), axis=0).max() == 0
    assert found.sum(axis=0).max() <= 4 * (1.05 * n_groups / found.shape[1] + 1)


def test_no_fold_trains_without_a_class():
    classes = np.array([0, 1] * 10 + [2, 2])
    assert held_out(classes[:-1]).sum(axis=1).tolist() == [1] * 20 + [0]
    by_group = held_out(classes, groups=np.arange(22) // 2)
    assert by_group.shape[1] == 4 and not by_group[20:].any()
