"""Separation is found exactly where a linear programme on all the rows finds it."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import oddsmith
from oddsmith import LogisticRegression, SeparationError

pytestmark = pytest.mark.filterwarnings("error")


def is_separated(X, y):
    terms, classes = np.column_stack([np.ones(len(X)), X]), np.eye(y.max() + 1)
    margins = np.array(
        [
            np.kron(row, (classes[own] - other)[1:])
            for row, own in zip(terms, y, strict=True)
            for other in np.delete(classes, own, axis=0)
        ]
    )
    limits = np.repeat([0, 1], len(margins))
    return (
        linprog(-margins.sum(axis=0), np.vstack([-margins, margins]), limits, bounds=(None, None)).fun < -0.5
    )


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
@pytest.mark.parametrize("seed", range(40))
def test_heavy_tails_and_several_classes(seed, solver):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((rng.choice([25, 150]), 4)).round(1)
    scores = X @ rng.integers(-2, 3, (4, 3 + seed % 2)) * rng.choice([1, 5])
    y = np.unique((scores + rng.gumbel(size=scores.shape)).argmax(axis=1), return_inverse=True)[1]
    model = LogisticRegression(np.inf, solver=solver)
    if is_separated(X, y):
        with pytest.raises(SeparationError):
            model.fit(X, y)
    else:
        assert np.isfinite(model.fit(X, y).summary().se).all()


@pytest.mark.parametrize("absent", range(3))
def test_a_level_that_lacks_one_class_is_named(absent):
    rng = np.random.default_rng(0)
    y, region = rng.integers(3, size=200), rng.choice(["east", "west"], 200)
    region[np.flatnonzero(y != absent)[:12]] = "mid"
    with pytest.raises(SeparationError, match="'region=mid' can"):
        LogisticRegression(np.inf).fit(pd.DataFrame({"x": rng.normal(size=200), "region": region}), y)


def test_a_row_with_a_term_of_its_own_is_separated_however_far_out():
    rng = np.random.default_rng(1)
    x = np.append(rng.normal(size=99), 1e7)
    with pytest.raises(SeparationError, match="'x2' can"):
        LogisticRegression(np.inf).fit(np.column_stack([x, x > 10]), x + rng.logistic(size=100) > 0)


def test_among_many_columns_those_that_separate_come_first():
    X = np.random.default_rng(2).normal(size=(1000, 50))
    with pytest.raises(SeparationError, match="Separation: 'x50', 'x45'"):
        LogisticRegression(np.inf).fit(X, X[:, 44] + 2 * X[:, 49] > 0)


@pytest.mark.parametrize("kind", ["complete", "on a few rows", "none"])
def test_separation_in_sets_with_too_many_pairs_to_list(kind, monkeypatch):
    monkeypatch.setattr("oddsmith.families.matched._MOST_PAIRED_CELLS", 0)
    rng = np.random.default_rng(0)
    X, sets = rng.normal(size=(400, 3)), np.arange(400) % 4
    y = X[:, 0] + (kind != "complete") * rng.logistic(size=400) > sets / 4
    if kind == "on a few rows":
        X[:, 1] = y & (np.arange(400) < 20)
    table = pd.DataFrame(X, columns=["x1", "x2", "x3"]).assign(y=y, set=sets)
    fit = partial(oddsmith.fit, "y ~ x1 + x2 + x3", table, matched="set")
    if kind == "none":
        assert abs(fit().coef_).max() < 2
    else:
        with pytest.raises(SeparationError, match="'x1'" if kind == "complete" else ": 'x2' can tell cases"):
            fit()


@pytest.mark.parametrize("far", [30, 100, 300])
def test_a_level_that_lacks_a_class_is_found_beside_a_badly_fitted_row(far):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(3000, 2)), np.arange(3000) < 100])
    y = (X @ [[2, 0, 0], [0, 0, 2], [0, 0, -1000]] + rng.gumbel(size=(3000, 3))).argmax(axis=1)
    # The first class is by far the likeliest for this row, and its own is even less likely than the third.
    X[0], y[0] = [2 * far, far, 1], 1
    with pytest.raises(SeparationError, match="x3"):
        LogisticRegression(C=np.inf).fit(X, y, sample_weight=np.append(1e-3, np.ones(2999)))
