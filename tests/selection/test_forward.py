"""Folds that train on the past and score what follows."""

from functools import reduce

import numpy as np
import pytest

from oddsmith.partitions import TEST, TRAIN, add
from oddsmith.selection.folds import RowCounts, Rows
from oddsmith.selection.forward import forward_folds


def roles_of(times, periods=None, groups=None, pieces=1):
    classes = np.arange(len(times)) % 2
    runs = [
        Rows(int(at[0]), classes[at], None, None if groups is None else groups[at], times[at])
        for at in np.array_split(np.arange(len(times)), pieces)
    ]

    def total(function):
        return reduce(add, map(function, runs))

    folds = forward_folds(total, RowCounts.of(total, 2), periods, seed=0)
    return np.vstack([folds.roles(run)[1] for run in runs])


@pytest.mark.parametrize(("periods", "share"), [(None, 0.2), (4, 0.5)])
@pytest.mark.parametrize("distinct", [50, 10**9])
def test_every_scored_row_is_later_than_every_training_row(periods, share, distinct):
    times = np.random.default_rng(0).integers(-distinct, distinct, 30_000).astype(float)
    roles = roles_of(times, periods)
    assert roles.shape[1] == (periods or 1)
    for fold in roles.T:
        assert ((fold == TRAIN) == (times < times[fold == TEST].min())).all()
    assert (roles == TEST).sum(axis=1).max() == 1
    assert (roles == TEST).sum() / len(times) == pytest.approx(share, abs=0.02)
    np.testing.assert_array_equal(roles, roles_of(times, periods, pieces=7))


def test_a_group_is_scored_by_a_model_that_saw_none_of_it():
    times, groups = np.arange(1000.0), np.arange(1000) % 51
    roles = roles_of(times, groups=groups)
    assert ((roles == TEST).sum(axis=1) == (times >= 800)).all()
    for fold in roles.T:
        assert times[fold == TRAIN].max() < 800 and not set(groups[fold == TRAIN]) & set(groups[fold == TEST])


def test_undated_rows_have_no_role_and_one_date_gives_no_fold():
    times = np.where(np.arange(100) < 10, np.nan, np.arange(100.0))
    assert (roles_of(times)[:, 0] == 0).tolist() == np.isnan(times).tolist()
    assert roles_of(np.ones(100)).shape[1] == 0
