"""Lasso, ElasticNet and logistic_path, against scikit-learn and glmnet."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.utils.estimator_checks import parametrize_with_checks

from oddsmith import (
    ConvergenceWarning,
    ElasticNet,
    InputError,
    Lasso,
    LogisticRegression,
    SeparationError,
    load,
    logistic_path,
)

RNG = np.random.default_rng(0)
X = RNG.standard_normal((120, 8)) * RNG.uniform(0.5, 3, 8) + 1
VALUES = X[:, :3] @ RNG.standard_normal((3, 2)) + RNG.standard_normal((120, 2))
LABELS = np.where(VALUES[:, 0] > np.median(VALUES[:, 0]), "yes", "no")


@pytest.mark.filterwarnings("ignore::oddsmith.DataWarning")
@parametrize_with_checks([LogisticRegression(l1_ratio=1.0)])
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("y", [VALUES[:, 0], VALUES[:, :1], VALUES], ids=["flat", "column", "two"])
@pytest.mark.parametrize("weights", [None, RNG.uniform(0, 9, 120)], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("name", "options"),
    [("Lasso", {}), ("Lasso", {"fit_intercept": False}), ("ElasticNet", {"l1_ratio": 0.3})],
)
def test_alpha_means_what_it_does_in_scikit_learn(name, options, weights, y):
    ours = {"Lasso": Lasso, "ElasticNet": ElasticNet}[name](0.2, **options).fit(X, y, weights)
    theirs = getattr(linear_model, name)(0.2, tol=1e-14, max_iter=10**5, **options).fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-8, strict=True)
    assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-8)
    assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-8, strict=True)
    assert_allclose(ours.sparse_coef_.toarray(), theirs.sparse_coef_.toarray(), rtol=1e-8)


def test_scikit_learn_parameters_are_accepted():
    for ours, theirs in ((Lasso, linear_model.Lasso), (ElasticNet, linear_model.ElasticNet)):
        model = ours(**theirs(0.1).get_params()).fit(X, VALUES)
        assert_allclose(model.coef_, ours(0.1).fit(X, VALUES).coef_, rtol=1e-12)


def test_without_a_penalty_it_is_least_squares():
    expected = np.linalg.lstsq(np.column_stack([X, np.ones(120)]), VALUES[:, 0])[0]
    assert_allclose(Lasso(0).fit(X, VALUES[:, 0]).coef_, expected[:-1], rtol=1e-10)


@pytest.mark.parametrize("model", [Lasso(-1), Lasso("1"), ElasticNet(l1_ratio=2)], ids=str)
def test_bad_parameters_are_refused(model):
    with pytest.raises(InputError, match=r"alpha|l1_ratio|positive"):
        model.fit(X, VALUES)


@pytest.mark.parametrize(
    "model", [Lasso(0.2, degree=2), ElasticNet(0.1, l1_ratio=0.3, standardize=True)], ids=str
)
def test_a_loaded_model_is_of_the_same_kind(model, tmp_path):
    model.fit(X, VALUES[:, 0], np.full(120, 2.5)).save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert type(loaded) is type(model)
    assert loaded.get_params() == pytest.approx(model.get_params())
    assert_array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
def test_a_path_holds_the_single_fits_in_the_order_given(l1_ratio):
    lambdas = [1.0, 30.0, 0.0, 1.0, 5.0]
    path = logistic_path(X, LABELS, lambdas=lambdas, l1_ratio=l1_ratio, standardize=True)
    assert (path.lambdas.tolist(), path.coefs.shape, path.intercepts.shape) == (lambdas, (5, 8), (5,))
    assert (path.classes.tolist(), path.terms[0]) == (["no", "yes"], "x1")
    for at, strength in enumerate(lambdas):
        single = LogisticRegression(1 / strength if strength else np.inf, l1_ratio=l1_ratio, standardize=True)
        single.fit(X, LABELS)
        assert_allclose(path.coefs[at], single.coef_[0], rtol=1e-6)
        assert_allclose(path.costs[at], single.cost_history_[-1], rtol=1e-12)
        assert_allclose(path.estimator(at).predict_proba(X), single.predict_proba(X), atol=1e-7)
        assert path.estimator(at).C == single.C


def test_the_default_grid_starts_where_the_first_coefficient_enters():
    path, positive = logistic_path(X, LABELS, l1_ratio=0.5), LABELS == "yes"
    largest = abs(X.T @ (positive - positive.mean())).max() / 0.5
    assert_allclose(path.lambdas, largest * np.logspace(0, -3, 100))
    assert np.count_nonzero(path.coefs[:2], axis=1).tolist() == [0, 1]


@pytest.mark.parametrize(
    "options",
    [{"lambdas": bad} for bad in ([], [-1], [np.nan], [np.inf], ["a"], [[1, 2]])]
    + [{"n_lambdas": 0}, {"n_lambdas": 10**9}, {"lambda_min_ratio": 1}, {"l1_ratio": -1}],
    ids=str,
)
def test_bad_path_options_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        logistic_path(X, LABELS, **options)


@pytest.mark.parametrize("columns", [8, 800])
def test_a_path_names_a_missing_cell(columns):
    damaged = np.tile(X, columns // 8)
    damaged[5, 2] = np.nan
    with pytest.raises(InputError, match="x3"):
        logistic_path(damaged, LABELS)


@pytest.mark.parametrize("options", [{"lambdas": [1, 0]}, {"penalty_factor": {"x1": 0}}], ids=str)
def test_a_path_refuses_separation_that_no_penalty_holds_back(options):
    with pytest.raises(SeparationError, match="x1"):
        logistic_path(X[:, :2], X[:, 0] > 1, **options)


def test_a_path_warns_when_it_stops_short():
    with pytest.warns(ConvergenceWarning, match="above its minimum"):
        logistic_path(X, LABELS, lambdas=[0.1], max_iter=1)


@pytest.mark.parametrize(
    ("table", "name"),
    [
        ("birthwt", "bwt_lasso"),
        ("german_credit", "lasso"),
        ("saheart", "lasso"),
        ("saheart", "lasso_unstandardized"),
        ("saheart", "elastic_net"),
    ],
)
def test_glmnet_paths(reference, table, name):
    expected = json.loads((reference / f"tables/{table}.json").read_text())["models"][name]
    frame = pd.read_csv(reference / f"tables/{table}.csv", keep_default_na=False)
    columns = []
    for feature in expected["features"]:
        levels = expected["categorical"].get(feature)
        columns += (
            [frame[feature].astype(str) == level for level in levels[1:]] if levels else [frame[feature]]
        )
    matrix, y, alphas = np.array(columns, float).T, frame[expected["target"]], np.array(expected["lambda"])
    if expected["family"] == "gaussian":
        fits = [Lasso(alpha, standardize=True).fit(matrix, y) for alpha in alphas]
        found = np.array([[model.intercept_, *model.coef_] for model in fits])
    else:
        options = {"l1_ratio": expected["alpha"], "standardize": expected["standardize"]}
        path = logistic_path(matrix, y, lambdas=len(y) * alphas, **options)
        found = np.column_stack([path.intercepts, path.coefs])
    assert_allclose(found, expected["coef"], rtol=0, atol=1e-5)
    assert np.count_nonzero(found[:, 1:], axis=1).tolist() == expected["nonzero"]
