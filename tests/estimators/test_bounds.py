"""Bounds and positive=True, against SciPy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special
from sklearn import linear_model

import oddsmith
from oddsmith import LogisticRegression, Ridge, SeparationError

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)) + rng.normal(size=(400, 1)) + 3, columns=["a", "b", "c"])
    return X, (X @ [-1, 1, 0.5] - 1.5 + rng.logistic(size=400) > 0).astype(int)


@pytest.mark.parametrize("C", [0.1, np.inf])
def test_a_bounded_logistic_fit_matches_a_general_minimiser(table, C):
    X, y = table
    model = LogisticRegression(C, bounds={"a": (0, None), "b": (None, 0.2), "c": (-5, 5)}).fit(X, y)

    def cost(theta):
        scores = X.to_numpy() @ theta[1:] + theta[0]
        residuals = special.expit(scores) - y
        gradient = np.append(residuals.sum(), residuals @ X + theta[1:] / C)
        return np.sum(np.logaddexp(0, scores) - y * scores) + theta[1:] @ theta[1:] / C / 2, gradient

    limits = [(None, None), (0, None), (None, 0.2), (-5, 5)]
    best = optimize.minimize(cost, np.zeros(4), jac=True, bounds=limits, tol=1e-15)
    assert_allclose(np.append(model.intercept_, model.coef_), best.x, atol=1e-5)
    assert model.coef_[0, :2].tolist() == [0, 0.2]


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", ["Ridge", "Lasso", "ElasticNet"])
def test_positive_matches_scikit_learn(name, store):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 10)) + rng.normal(size=(200, 1))
    y = X @ rng.normal(size=10) + rng.normal(size=200)
    ours = getattr(oddsmith, name)(0.05, positive=True).fit(store(X), y)
    theirs = getattr(linear_model, name)(0.05, positive=True, tol=1e-12, max_iter=10**5).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert ours.coef_.min() == 0


@pytest.mark.parametrize("l1_ratio", [0.5, 1.0])
def test_columns_that_push_against_a_bound_do_not_crowd_out_those_that_can_move(l1_ratio):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 420))
    y = X @ rng.normal(size=420) / 10 + rng.normal(size=150)
    chosen = {"alpha": 0.01, "l1_ratio": l1_ratio, "positive": True}
    theirs = linear_model.ElasticNet(**chosen, tol=1e-12, max_iter=10**5).fit(X, y)
    assert_allclose(oddsmith.ElasticNet(**chosen).fit(X, y).coef_, theirs.coef_, atol=1e-6)


@pytest.mark.parametrize("rows", [8, 100])
def test_a_column_that_others_determine_may_still_be_needed(rows):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(rows, 6))
    X, y = np.hstack([X, -X[:, :4]]), X @ [-1, -2, 1, 1, -1, 2] + rng.normal(size=rows)
    model = Ridge(0, positive=True, fit_intercept=False).fit(X, y)
    assert np.linalg.norm(model.predict(X) - y) == pytest.approx(optimize.nnls(X, y)[1], rel=1e-9)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(6))
def test_a_bounded_constant_column_adds_nothing_to_the_intercept(seed, store):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(90, 4)), rng.uniform(0.2, 3, 90)
    y = X @ [1, -1, 2, 0] + rng.normal(size=90)
    theirs = linear_model.LinearRegression(positive=True).fit(X, y, weights)
    padded = store(np.column_stack([X, np.full((90, 2), [3.0, 0.1])]))
    ours = oddsmith.LinearRegression(positive=True).fit(padded, y, weights)
    assert_allclose(ours.coef_, [*theirs.coef_, 0, 0], atol=1e-9)
    assert ours.intercept_ == pytest.approx(theirs.intercept_)


def test_standard_errors_are_given_only_where_no_bound_is_reached(table):
    plain = LogisticRegression(np.inf).fit(*table).summary()
    assert_allclose(LogisticRegression(np.inf, bounds={"b": (0, None)}).fit(*table).summary().se, plain.se)
    held = LogisticRegression(np.inf, bounds={"a": (0, None)}).fit(*table)
    assert held.model_.statistics is None
    assert "bound" in str(held.summary())


def test_only_a_direction_within_the_bounds_separates(table):
    X, _ = table
    y = X["a"] > 3
    assert LogisticRegression(np.inf, bounds={"a": (None, 4)}).fit(X, y).coef_[0, 0] == 4
    with pytest.raises(SeparationError, match="'a'"):
        LogisticRegression(np.inf, bounds={"a": (0, None)}).fit(X, y)


def test_a_category_is_bounded_level_by_level_but_for_its_baseline():
    X, y = pd.DataFrame({"g": list("pqr") * 2}), [5.0, 1.0, 9.0] * 2
    assert_allclose(Ridge(0, bounds={"g": (1, None)}).fit(X, y).predict(X[:3]), [2.5, 3.5, 9])


def test_bounds_refer_to_the_event(table):
    X, y = table
    labels = pd.Categorical.from_codes(y, ["control", "case"])
    model = LogisticRegression(bounds={"a": (0, None), "b": (0, None)}).fit(X, labels)
    expected = LogisticRegression(bounds=model.bounds).fit(X, y)
    assert_allclose(model.predict_proba(X)[:, 0], expected.predict_proba(X)[:, 1])


def test_bounds_are_saved(table, tmp_path):
    LogisticRegression(bounds={"a": (0, np.inf)}).fit(*table).save(tmp_path / "m.json")
    assert list(oddsmith.load(tmp_path / "m.json").model_.spec.bounds["a"]) == [0, None]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bounds": {"z": (0, 1)}}, "'z'"),
        ({"bounds": {"a": (1, 0)}}, "lowest, highest"),
        ({"bounds": {"a": 0}}, "lowest, highest"),
        ({"bounds": {"a": (np.nan, 1)}}, "lowest, highest"),
        ({"bounds": (0, 1)}, "a dict"),
        ({"bounds": {"a": (0, 1)}, "firth": True}, "Firth"),
        ({"bounds": {"a": (0, 1)}, "solver": "gd"}, "Gradient descent"),
    ],
)
def test_bad_bounds_are_refused(table, options, words):
    with pytest.raises(ValueError, match=words):
        LogisticRegression(**options).fit(*table)


def test_many_classes_have_no_event_to_bound(table):
    with pytest.raises(ValueError, match="two classes"):
        LogisticRegression(bounds={"a": (0, 1)}).fit(table[0], np.arange(400) % 3)
