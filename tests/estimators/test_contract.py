"""The estimators behave as scikit-learn expects, alone and inside its other tools."""

import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn.linear_model
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import oddsmith
from oddsmith import DataWarning, InputError, Lasso, LogisticRegression, Ridge, RidgeClassifier

ESTIMATORS = [
    oddsmith.AdditiveClassifier,
    oddsmith.AdditiveRegressor,
    oddsmith.LogisticRegression,
    oddsmith.LogisticRegressionCV,
    oddsmith.LinearRegression,
    oddsmith.Ridge,
    oddsmith.RidgeCV,
    oddsmith.RidgeClassifier,
    oddsmith.RidgeClassifierCV,
    oddsmith.Lasso,
    oddsmith.LassoCV,
    oddsmith.ElasticNet,
    oddsmith.ElasticNetCV,
]


@pytest.mark.filterwarnings("ignore::oddsmith.DataWarning")
@parametrize_with_checks([LogisticRegression(multiclass="ovr"), *(kind() for kind in ESTIMATORS)])
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("subject", [*ESTIMATORS, *(kind.fit for kind in ESTIMATORS), oddsmith.logistic_path])
def test_help_describes_every_parameter(subject):
    section = subject.__doc__.split("Parameters\n----------\n")[1].split("\n\n")[0]
    listed = [line.split(" : ")[0].lstrip("*") for line in section.splitlines() if not line.startswith(" ")]
    assert listed == [name for name in inspect.signature(subject).parameters if name != "self"]


@pytest.mark.filterwarnings("ignore::oddsmith.DataWarning")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_bagging_copes_with_samples_that_miss_a_class(classes, class_weight):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 2)), np.append(classes - 1, rng.integers(classes - 1, size=59))
    bag = BaggingClassifier(LogisticRegression(class_weight=class_weight), 12, random_state=0).fit(X, y)
    assert any(0 not in rows for rows in bag.estimators_samples_)
    assert bag.predict_proba(X).sum(axis=1) == pytest.approx(np.ones(60))


@pytest.mark.parametrize("kind", [LogisticRegression, RidgeClassifier, oddsmith.AdditiveClassifier])
def test_weights_that_leave_one_class_predict_it_and_say_so(kind):
    X, y = np.arange(6.0)[:, None], np.array([*"aaabbb"])
    with pytest.warns(DataWarning, match="zero weight"):
        model = kind().fit(X, y, sample_weight=y == "b")
    assert model.classes_.tolist() == ["a", "b"] and set(model.predict(X)) == {"b"}
    assert model.coef_ == pytest.approx(0, abs=1e-9)


def test_without_a_penalty_weights_that_leave_one_class_are_refused():
    with pytest.raises(InputError, match="weight"):
        LogisticRegression(alpha=0).fit([[0.0], [1.0], [2.0]], [0, 1, 1], sample_weight=[0, 1, 1])


def only_the_last_column_matters():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    y = 3 * X[:, -1] + rng.normal(size=300)
    X[::5, 0] = np.nan
    return X, y


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(missing="impute"),
        LogisticRegression(missing="impute", degree=2),
        Ridge(missing="impute", degree=2),
        Lasso(0.3, missing="impute"),
    ],
)
def test_selectors_name_columns_and_not_terms(model):
    X, y = only_the_last_column_matters()
    y = y > 0 if isinstance(model, LogisticRegression) else y
    for selector in (SelectFromModel(model), RFE(model, n_features_to_select=1)):
        assert selector.fit(X, y).get_support().tolist() == [False, False, False, True]
    assert selector.estimator_.coef_.shape[-1] == len(selector.estimator_.terms_)


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(standardize=True),
        LogisticRegression(degree=2),
        oddsmith.AdditiveClassifier(),
    ],
)
def test_selectors_are_not_misled_by_units(model):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 3)) * [1e-3, 1, 1e3]
    y = X[:, 2] / 400 + random.logistic(size=400) > 0
    for selector in (SelectFromModel(model), RFE(model, n_features_to_select=1)):
        assert selector.fit(X, y).get_support().tolist() == [False, False, True]


@pytest.mark.parametrize("name", ["LogisticRegression", "RidgeClassifier", "Ridge"])
@pytest.mark.parametrize("labels", [["no", "yes"], ["c", "a", "b"]])
def test_assigned_coefficients_predict_as_in_scikit_learn(name, labels):
    random = np.random.default_rng(0)
    X, scores = random.normal(size=(30, 4)), 1 if len(labels) == 2 else 3
    ours, theirs = getattr(oddsmith, name)(), getattr(sklearn.linear_model, name)()
    ours.coef_ = random.normal(size=(scores, 4))
    with pytest.raises(NotFittedError, match="needs intercept_"):
        ours.predict(X)
    ours.intercept_, ours.classes_ = random.normal(size=scores), np.array(labels)
    products = np.squeeze(X @ ours.coef_.T + ours.intercept_)
    np.testing.assert_allclose((ours.predict if name == "Ridge" else ours.decision_function)(X), products)
    if name == "LogisticRegression":
        theirs.coef_, theirs.intercept_, theirs.classes_ = ours.coef_, ours.intercept_, ours.classes_
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
        assert ours.score(X, theirs.predict(X)) == 1


@pytest.mark.parametrize("kind", [LogisticRegression, RidgeClassifier, Ridge, Lasso])
def test_assigned_coefficients_can_be_saved_and_loaded(kind, tmp_path):
    model, X = kind(), np.random.default_rng(0).normal(size=(30, 2))
    model.coef_, model.intercept_, model.classes_ = np.array([1.0, -2.0]), 0.5, np.array(["no", "yes"])
    model.save(tmp_path / "model.json")
    loaded = oddsmith.load(tmp_path / "model.json")
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    assert type(loaded) is kind and not len(loaded.cost_history_)


@pytest.mark.parametrize("kind", [LogisticRegression, Ridge, RidgeClassifier])
def test_a_warning_points_at_the_line_that_the_user_wrote(kind):
    with pytest.warns(DataWarning) as caught:
        kind(alpha=0).fit([[0.0, 0.0], [1.0, 1.0], [2.0, 2.0], [3.0, 3.0]], [0, 1, 0, 1])
    assert {each.filename for each in caught} == {__file__}


def test_sparse_coefficients_change_no_prediction():
    X, y = only_the_last_column_matters()
    model = LogisticRegression(0.1, l1_ratio=1, missing="impute").fit(X, y > 0)
    coef, expected = model.coef_, model.predict_proba(X)
    assert model.sparsify().coef_.nnz == np.count_nonzero(coef) < coef.size
    np.testing.assert_array_equal(model.predict_proba(X), expected)
    np.testing.assert_array_equal(model.densify().coef_, coef)


def test_a_formula_is_never_dropped_by_another_fit():
    table = pd.DataFrame(oddsmith.examples.exams().columns).set_axis(["a", "b", "y"], axis=1)
    model = oddsmith.fit("y ~ log(a)", table)
    for refit in (lambda: clone(model), lambda: model.fit(table[["a", "b"]], table.y)):
        with pytest.raises(InputError, match="formula"):
            refit()


def test_a_scorer_may_call_the_estimators_own_score():
    exams = oddsmith.examples.exams()
    own, named = (
        oddsmith.LogisticRegressionCV(Cs=3, cv=3, scoring=scoring, use_legacy_attributes=False)
        for scoring in (lambda estimator, X, y: estimator.score(X, y), "accuracy")
    )
    np.testing.assert_allclose(own.fit(exams.X, exams.y).scores_, named.fit(exams.X, exams.y).scores_)
    assert own.score(exams.X, exams.y) == named.score(exams.X, exams.y)


def test_parameters_with_no_effect_are_pointed_out():
    exams = oddsmith.examples.exams()
    for ignored in ({"learning_rate": 0.1}, {"penalty": None, "l1_ratio": 0.5}):
        with pytest.warns(UserWarning, match="is ignored"):
            LogisticRegression(**ignored).fit(exams.X, exams.y)
    with pytest.raises(InputError, match="nothing to choose"):
        oddsmith.LogisticRegressionCV(penalty=None).fit(exams.X, exams.y)


def test_a_selector_keeps_a_category_whole_inside_a_pipeline():
    X, y = only_the_last_column_matters()
    table = pd.DataFrame({"noise": np.digitize(X[:, 1], [-1, 0, 1]).astype(str), "size": X[:, 3]})
    selector = SelectFromModel(make_pipeline(Ridge()), importance_getter="named_steps.ridge.coef_")
    assert selector.fit(table, y).get_support().tolist() == [False, True]


def test_a_long_repr_is_wrapped_as_scikit_learn_wraps_it():
    given = {
        "class_weight": "balanced",
        "fit_intercept": False,
        "max_iter": 500,
        "random_state": 1,
        "tol": 1e-3,
    }
    expected = repr(sklearn.linear_model.LogisticRegression(**given))
    assert "\n" in expected
    assert repr(LogisticRegression(**given)) == expected
