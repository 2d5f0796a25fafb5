import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import oddsmith
from oddsmith import AdditiveClassifier, AdditiveRegressor, InputError, LogisticRegression, Ridge


def table(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(3, 0.5, rows),
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(18, 80, rows)),
            "home": rng.choice(["own", "rent", "other"], rows),
        },
        index=np.arange(rows) * 2,
    )
    score = -np.log(X.income) + 3 + (X.home == "rent") * (1 + (X.income > 20) * 2) + rng.logistic(size=rows)
    return X, score.to_numpy(), rng.integers(1, 4, rows)


def matrix(rows=300, columns=4):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(rows, columns)) * np.arange(1, columns + 1) + 5
    return X, X[:, 0] - X[:, 1] / 2 + rng.logistic(size=rows)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(missing="impute"),
        LogisticRegression(missing="impute", degree=2, class_weight="balanced"),
        AdditiveClassifier(pairs=[("income", "home")]),
        AdditiveClassifier(steps=True),
        AdditiveRegressor(),
        Ridge(missing="impute"),
    ],
)
def test_they_add_up_to_the_score_and_are_measured_from_the_average_row(estimator, tmp_path):
    X, score, weights = table()
    is_classifier = hasattr(estimator, "decision_function")
    estimator.fit(X, score > 1 if is_classifier else score, sample_weight=weights).save(tmp_path / "m.json")
    for model in (estimator, oddsmith.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(estimator))):
        parts = model.contributions(X)
        assert list(parts.columns[:4]) == ["(baseline)", "income", "age", "home"]
        assert parts.index.equals(X.index)
        scores = model.decision_function(X) if is_classifier else model.predict(X)
        np.testing.assert_allclose(parts.sum(axis=1), scores, rtol=0, atol=1e-10)
        own = parts.iloc[:, 1:]
        np.testing.assert_allclose(np.average(own, axis=0, weights=weights), 0, atol=1e-10)
        expected = dict(zip(own.columns, np.sqrt(np.average(own**2, axis=0, weights=weights)), strict=True))
        assert model.importance() == pytest.approx(expected)
        assert list(model.importance()) == sorted(expected, key=expected.get, reverse=True)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pl.DataFrame, lambda X: X + 1e9])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_plain_column_contributes_its_coefficient_times_its_distance_from_the_mean(form, class_weight):
    X, score = matrix()
    model = LogisticRegression(class_weight=class_weight).fit(form(X), score > 4)
    expected = (X - X.mean(axis=0)) * model.coef_
    np.testing.assert_allclose(model.contributions(form(X)).to_numpy()[:, 1:], expected, atol=1e-5)
    assert sorted(model.importance().values()) == pytest.approx(sorted(expected.std(axis=0)))


def test_a_large_matrix_is_centred_on_a_sample():
    X, score = matrix(300_000)
    model = LogisticRegression().fit(X, score > 6)
    parts = model.contributions(X).to_numpy()
    np.testing.assert_allclose(parts.sum(axis=1), model.decision_function(X), atol=1e-10)
    assert (np.abs(parts[:, 1:].mean(axis=0)) < 0.06 * parts[:, 1:].std(axis=0)).all()


@pytest.mark.parametrize("estimator", [LogisticRegression(missing="impute"), AdditiveClassifier()])
def test_many_classes_explain_the_predicted_one_unless_told(estimator):
    X, score, _ = table()
    model = estimator.fit(X, np.array(["low", "mid", "high"])[np.digitize(score, [0, 2])])
    scores = model.decision_function(X)
    np.testing.assert_allclose(model.contributions(X).sum(axis=1), scores.max(axis=1), atol=1e-10)
    np.testing.assert_allclose(model.contributions(X, label="low").sum(axis=1), scores[:, 1], atol=1e-10)
    with pytest.raises(InputError, match="label must be one of"):
        model.contributions(X, label="none")


def test_they_follow_the_event_and_show_an_offset():
    X, score = matrix()
    y = pd.Categorical(np.where(score > 2, "bad", "good"), ["good", "bad"], ordered=True)
    model = LogisticRegression().fit(X, pd.Series(y), offset=X[:, 3] / 10)
    parts = model.contributions(X, offset=X[:, 3] / 10)
    bad = model.predict_proba(X, offset=X[:, 3] / 10)[:, 0]
    assert parts.columns[-1] == "(offset)"
    np.testing.assert_allclose(parts.sum_horizontal(), np.log(bad / (1 - bad)), atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_reasons_are_the_largest_positive_contributions(form, n_classes):
    rng = np.random.default_rng(2)
    X = rng.normal(1, size=(200, 900)) * (rng.random((200, 900)) < 0.005)
    model = LogisticRegression().fit(form(X), rng.integers(0, n_classes, 200))
    parts = model.contributions(X).to_numpy()[:, 1:]
    names = model.reasons(form(X), 3).to_numpy()
    named = np.array([[parts[row, int(name[1:]) - 1] for name in own] for row, own in enumerate(names)])
    np.testing.assert_allclose(named, -np.sort(-parts)[:, :3], rtol=1e-12)


def test_a_column_that_lowers_the_score_is_no_reason():
    X, score = matrix(columns=2)
    model = LogisticRegression().fit(X, score > 2)
    assert model.reasons([[9, 9], [1, 9]], 3).rows() == [("x1", None, None), (None, None, None)]


def test_assigned_coefficients_are_explained_as_they_are():
    X, score = matrix(columns=2)
    model = Ridge().fit(X, score)
    model.coef_ = np.array([0.0, 2.0])
    assert model.importance() == pytest.approx({"x2": 2 * X[:, 1].std(), "x1": 0})


def test_a_model_with_no_columns_has_only_a_baseline(tmp_path):
    frame = pd.DataFrame({"y": [0, 1, 1, 1]})
    oddsmith.fit("y ~ 1", frame).save(tmp_path / "m.json")
    model = oddsmith.load(tmp_path / "m.json")
    np.testing.assert_allclose(model.contributions(frame), np.full((4, 1), np.log(3)))
    assert model.importance() == {}
    assert model.reasons(frame, 1)["reason_1"].isna().all()


@pytest.mark.parametrize(("order", "dtype", "count"), [("C", float, 3), ("F", np.float32, 9)])
def test_a_large_matrix_has_the_reasons_of_a_small_one(order, dtype, count, monkeypatch):
    rng = np.random.default_rng(3)
    X = rng.integers(4, size=(1000, 6)).astype(dtype, order=order)
    X[:, 5] = X[:, 1]
    model = Ridge().fit(X, X @ rng.normal(size=6))
    model.coef_ = np.array([1.0, 2, -1, 0, 0.5, 2])  # so that two columns tie
    expected = model.reasons(X, count)
    monkeypatch.setattr("oddsmith.diagnostics.reasons._COMPILED_CELLS", 0)
    monkeypatch.setattr("oddsmith.diagnostics.reasons._COMPILED_ROWS_AT_A_TIME", 300)
    assert model.reasons(X, count).equals(expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_importance_can_be_measured_on_other_rows(form):
    X, score = matrix(columns=2)
    model, new = Ridge().fit(X, score), X[:50] * [1, 3]
    expected = dict(zip(["x1", "x2"], np.abs(model.coef_) * new.std(axis=0), strict=True))
    assert model.importance(form(new)) == pytest.approx(expected)
