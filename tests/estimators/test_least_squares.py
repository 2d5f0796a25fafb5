"""LinearRegression, the ridge classifiers, LassoCV, ElasticNetCV and an alpha for each target."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn import config_context
from sklearn import linear_model as peer
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import LeaveOneOut, ShuffleSplit, TimeSeriesSplit, cross_val_predict

import oddsmith
from oddsmith import (
    DataWarning,
    ElasticNetCV,
    InputError,
    LassoCV,
    LinearRegression,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
    load,
)
from oddsmith.cli.commands import oddsmith as command
from oddsmith.fitting import least_norm
from oddsmith.selection import fold_grams

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def numbers(rows=80, columns=8, targets=(), seed=0):
    """Correlated columns that lie off zero, and a weight for each row."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1)) + 3
    coef = rng.normal(size=(columns, *targets)) * (rng.random((columns, *targets)) < 0.5)
    return X, X @ coef + rng.normal(size=(rows, *targets)), rng.uniform(0.5, 2, rows)


def assert_attributes_match(ours, theirs, names, tolerance=1e-7):
    for name in names:
        found, expected = getattr(ours, name), getattr(theirs, name)
        assert np.shape(found) == np.shape(expected), name
        np.testing.assert_allclose(found, expected, tolerance, tolerance, err_msg=name)


def with_dependent_columns(X):
    return np.column_stack([X, 2 * X[:, 0] - X[:, 1] + 5, X[:, 2], np.full(len(X), 4.0)])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("targets", [(), (1,), (3,)])
@pytest.mark.parametrize("form", ["tall", "dependent", "wide", "wide, with equal rows"])
def test_linear_regression_has_the_shortest_coefficients(form, targets, intercept):
    X, y, weights = numbers(*((12, 30) if "wide" in form else ()), targets=targets)
    X = with_dependent_columns(X) if form == "dependent" else X
    if "equal" in form:
        X[1] = X[0]
    theirs = peer.LinearRegression(fit_intercept=intercept).fit(X, y, weights)
    for store in (np.asarray, sparse.csr_array):
        ours = LinearRegression(fit_intercept=intercept).fit(store(X), y, weights)
        assert_attributes_match(ours, theirs, ["coef_", "intercept_", "rank_"])
        assert ours.predict(X).shape == y.shape


def test_a_matrix_too_large_to_write_out_has_the_same_answer(monkeypatch):
    monkeypatch.setattr(least_norm, "MOST_DENSE_ENTRIES", 0)
    X, y, weights = numbers(12, 30, (2,))
    ours = LinearRegression().fit(sparse.csr_array(X), y, weights)
    assert_attributes_match(ours, peer.LinearRegression().fit(X, y, weights), ["coef_", "intercept_"])


def test_linear_regression_has_standard_errors_where_its_answer_is_unique():
    X, y, _ = numbers()
    np.testing.assert_array_equal(LinearRegression().fit(X, y).summary().se, Ridge(0).fit(X, y).summary().se)
    assert not LinearRegression().fit(with_dependent_columns(X), y).summary().has_errors


@pytest.mark.parametrize("shape", [(80, 8), (15, 40)])
def test_each_target_can_have_its_own_alpha(shape, tmp_path):
    X, y, weights = numbers(*shape, targets=(4,))
    alphas = [0.1, 30.0, 0.1, 5.0]
    ours = Ridge(alphas).fit(X, y, weights)
    assert_attributes_match(ours, peer.Ridge(np.array(alphas)).fit(X, y, weights), ["coef_", "intercept_"])
    ours.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").alpha == pytest.approx(alphas)
    with pytest.raises(InputError, match="3 != 4"):
        Ridge(alphas[:3]).fit(X, y)


@pytest.mark.parametrize("alpha", [1e-9, 1.0, 1e9])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_wide_ridge_agrees_with_the_singular_values(alpha, intercept):
    X, y, weights = numbers(15, 40)
    X[1], factors = X[0], np.geomspace(0.1, 10, 40)
    model = Ridge(alpha, fit_intercept=intercept, penalty_factor=factors).fit(X, y, weights, offset=X[:, 0])
    theirs = peer.Ridge(alpha, fit_intercept=intercept, solver="svd")
    theirs.fit(X / np.sqrt(factors), y - X[:, 0], weights)
    np.testing.assert_allclose(model.predict(X), theirs.predict(X / np.sqrt(factors)), atol=1e-5)


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("chosen", [{}, {"alpha": 0.0}, {"class_weight": {"a": 3.0}, "fit_intercept": False}])
def test_the_ridge_classifier_matches_scikit_learn(count, chosen):
    X, scores, weights = numbers(targets=(count,))
    y = np.array([*"abcd"])[(scores - scores.mean(axis=0)).argmax(axis=1)]
    ours, theirs = (kind(**chosen).fit(X, y, weights) for kind in (RidgeClassifier, peer.RidgeClassifier))
    assert_attributes_match(ours, theirs, ["coef_"])
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-8)
    assert ours.predict(X).tolist() == theirs.predict(X).tolist()
    assert ours.summary().coef.size == (len(X.T) + ours.fit_intercept) * (1 if count == 2 else count)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("columns", [4, 90])
@pytest.mark.parametrize(
    "chosen",
    [
        {"store_cv_results": True},
        {"store_cv_results": True, "class_weight": {"a": 2.5}},
        {"cv": 3},
        {"cv": 3, "scoring": "balanced_accuracy", "class_weight": {"a": 2.5}},
    ],
)
def test_the_ridge_classifier_chooses_the_alpha_that_scikit_learn_does(count, columns, chosen):
    rng, alphas = np.random.default_rng(count), [0.01, 10.0, 300.0]
    X = rng.normal(size=(60, columns))
    codes = (X[:, :count] + rng.normal(size=(60, count))).argmax(axis=1)
    y = pd.Series(pd.Categorical.from_codes(codes, [*"cab"][:count]))
    ours, theirs = (kind(alphas, **chosen).fit(X, y) for kind in (RidgeClassifierCV, peer.RidgeClassifierCV))
    assert ours.alpha_ == theirs.alpha_
    assert_attributes_match(ours, theirs, ["coef_", "best_score_" if "cv" in chosen else "cv_results_"])


@pytest.mark.parametrize("labels", ["ab", "ba", "cab"])
def test_a_ridge_classifiers_scoring_judges_each_row_by_the_fit_without_it(labels):
    X, scores, _ = numbers(rows=30, targets=(len(labels),))
    codes = (scores - scores.mean(axis=0)).argmax(axis=1)
    y = pd.Series(pd.Categorical.from_codes(codes, [*labels]))
    model = RidgeClassifierCV([3.0], scoring="accuracy", store_cv_results=True).fit(X, y)
    left_out = partial(cross_val_predict, peer.RidgeClassifier(3.0), X, y, cv=LeaveOneOut())
    assert model.best_score_ == pytest.approx(np.mean(left_out() == y))
    np.testing.assert_allclose(model.cv_results_.squeeze(), left_out(method="decision_function"), atol=1e-9)


@pytest.mark.parametrize("routing", [False, True])
def test_a_ridge_classifier_weighs_the_accuracy_of_its_folds(routing):
    X, scores, weights = numbers(targets=(3,))
    y = (scores - scores.mean(axis=0)).argmax(axis=1)
    with config_context(enable_metadata_routing=routing):
        ours, theirs = (
            kind([0.1, 50.0], cv=3, class_weight={0: 3.0}).fit(X, y, sample_weight=weights)
            for kind in (RidgeClassifierCV, peer.RidgeClassifierCV)
        )
    assert (ours.alpha_, ours.best_score_) == pytest.approx((theirs.alpha_, theirs.best_score_))


def test_a_plateau_of_accuracy_does_not_end_the_search():
    X, y = load_breast_cancer(return_X_y=True)
    ours, theirs = (kind(cv=5).fit(X, y) for kind in (RidgeClassifierCV, peer.RidgeClassifierCV))
    assert ours.best_score_ >= theirs.best_score_


def test_a_scoring_uses_folds_where_leave_one_out_would_be_too_large():
    X = sparse.eye_array(3100, format="csr")
    model = RidgeCV([1.0], scoring="r2").fit(X, np.arange(3100.0))
    assert model.search_.method == "5-fold cross-validation"


def test_rows_of_zero_weight_keep_their_places_in_cv_results():
    X, y, weights = numbers()
    weights[::7] = 0
    ours, theirs = (
        kind([0.1, 5.0], store_cv_results=True).fit(X, y, weights) for kind in (RidgeCV, peer.RidgeCV)
    )
    assert_attributes_match(ours, theirs, ["cv_results_"])


def test_a_scorer_copes_with_one_weight_for_all_rows_and_with_weights_that_it_cannot_take():
    X, y, weights = numbers()
    once, each = (
        RidgeCV([1.0], cv=3, scoring="r2").fit(X, y, given) for given in (2.5, np.full(len(y), 2.5))
    )
    assert once.best_score_ == pytest.approx(each.best_score_)
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        model = RidgeCV([1.0], cv=2, scoring=lambda model, X, y: len(y)).fit(X, y, weights)
    assert model.best_score_ == len(y) / 2


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso"])
def test_a_column_of_targets_may_be_a_list_of_lists(name):
    X, y, _ = numbers(targets=(1,))
    ours, theirs = (getattr(module, name)().fit(X, y.tolist()) for module in (oddsmith, peer))
    assert (ours.coef_.shape, ours.intercept_.shape) == (theirs.coef_.shape, theirs.intercept_.shape)
    assert ours.predict(X).shape == theirs.predict(X).shape


def test_a_saved_ridge_classifier_predicts_labels_in_python_and_from_the_command(tmp_path):
    X = numbers(columns=2)[0]
    table = pd.DataFrame({"size": X[:, 0], "side": np.where(X[:, 1] > 3, "up", "down")})
    model = RidgeClassifier().fit(table, np.array([*"abc"])[np.argsort(X.sum(axis=1)).argsort() // 27])
    model.save(tmp_path / "model.json")
    table.to_csv(tmp_path / "rows.csv", index=False)
    loaded, expected = load(tmp_path / "model.json"), model.predict(table).tolist()
    assert not hasattr(loaded, "predict_proba") and loaded.predict(table).tolist() == expected
    result = CliRunner().invoke(
        command, ["predict", str(tmp_path / "model.json"), str(tmp_path / "rows.csv")]
    )
    assert result.stdout.split() == ["prediction", *expected]


@pytest.mark.parametrize("by_grams", [True, False])
@pytest.mark.parametrize(
    ("shape", "chosen"),
    [
        ((80, 8), {"l1_ratio": 1}),
        ((80, 8), {"l1_ratio": [0.2, 0.9], "cv": TimeSeriesSplit(3)}),
        ((80, 8), {"l1_ratio": [0, 1], "alphas": [0.1, 1, 0.01], "fit_intercept": False}),
        ((80, 8), {"cv": ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0)}),
        ((30, 8), {"l1_ratio": 1, "cv": LeaveOneOut(), "positive": True}),
        ((25, 40), {"l1_ratio": 1, "eps": 0.02}),
    ],
)
def test_the_elastic_nets_search_matches_scikit_learn(shape, chosen, by_grams, monkeypatch):
    if not by_grams:
        monkeypatch.setattr(fold_grams, "_MOST_TERMS", 0)
    X, y, weights = numbers(*shape)
    chosen = {"alphas": 12, **chosen}
    ours = ElasticNetCV(**chosen).fit(X, y, weights)
    with warnings.catch_warnings(action="ignore"):  # it warns of any l1_ratio of 0
        theirs = peer.ElasticNetCV(tol=1e-13, max_iter=10**6, **chosen).fit(X, y, weights)
    assert_attributes_match(ours, theirs, ["alphas_", "alpha_", "l1_ratio_", "coef_", "intercept_"], 1e-6)
    assert_attributes_match(ours, theirs, ["mse_path_"], 1e-4)


def test_the_lassos_search_takes_repeated_columns_and_any_storage():
    X, y, _ = numbers()
    expected = peer.LassoCV(tol=1e-13, max_iter=10**6).fit(X, y)
    for form in (sparse.csr_array(X), np.column_stack([X, X[:, :3], np.ones(80)])):
        assert_attributes_match(LassoCV().fit(form, y), expected, ["alpha_", "mse_path_"], 1e-6)


@pytest.mark.parametrize(
    "chosen", [{"alphas": 0}, {"alphas": [-1]}, {"l1_ratio": 0}, {"l1_ratio": [2]}, {"eps": 0}]
)
def test_a_bad_grid_is_refused(chosen):
    with pytest.raises(InputError):
        ElasticNetCV(**chosen).fit(*numbers())


def test_the_lassos_search_takes_one_target():
    with pytest.raises(InputError, match="one target"):
        LassoCV().fit(*numbers(targets=(2,)))


@pytest.mark.parametrize("alphas", [[0, 2], [2, 0]])
def test_a_target_with_no_penalty_leaves_its_dependent_columns_at_zero(alphas):
    X, y, _ = numbers(targets=(2,))
    X = with_dependent_columns(X)
    with pytest.warns(DataWarning, match="Not estimable"):
        together = Ridge(alphas).fit(X, y).coef_
        apart = [Ridge(alpha).fit(X, own).coef_ for alpha, own in zip(alphas, y.T, strict=True)]
    np.testing.assert_allclose(together, apart, atol=1e-8)
