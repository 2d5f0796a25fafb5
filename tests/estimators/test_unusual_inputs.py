"""Inputs that are rare but legitimate get the plain answer, and the rest a clear error."""

import datetime
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from oddsmith import DataWarning, InputError, LogisticRegression, Ridge, load, logistic_path

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 2))
Y = (X[:, 0] + RNG.logistic(size=200) > 0).astype(int)
DAYS = RNG.integers(3, size=200)
DATES = pd.Series(pd.to_datetime(DAYS, unit="D"))


@pytest.mark.parametrize(
    "columns",
    [
        [X[:, 0], X[:, 1], X[:, 0] + 1e7],
        [1.7e9 + 1e3 * X[:, 0], 60 * X[:, 1], 1.7e9 + 1e3 * X[:, 0] + 60 * X[:, 1]],
        [1.7e9 + 1e3 * X[:, 0], 1.7e9 + 1e3 * X[:, 0] + 60 * X[:, 1], 60 * X[:, 1]],
        [X[:, 0], X[:, 1], X[:, 0] + (1 - X[:, 0])],
    ],
    ids=["shifted copy", "start, length, end", "start, end, length", "shares that add to 1"],
)
def test_a_column_that_differs_only_by_rounding_is_dependent(columns):
    with pytest.warns(DataWarning, match="left at 0: 'x3'"):
        model = LogisticRegression(np.inf).fit(np.column_stack(columns), Y)
    expected = LogisticRegression(np.inf).fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(np.column_stack(columns)), expected, atol=1e-6)


def test_rounding_is_not_standardised_into_a_feature():
    model = LogisticRegression(standardize=True).fit(np.column_stack([X, np.where(Y, 0.1 + 0.2, 0.3)]), Y)
    np.testing.assert_allclose(
        model.coef_[0], [*LogisticRegression(standardize=True).fit(X, Y).coef_[0], 0], atol=1e-9
    )


@pytest.mark.parametrize("rows", [100, 60_000])
@pytest.mark.parametrize("store", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("bad", [(np.nan, 0), (np.inf, 0), (0, np.nan)])
def test_a_weightless_row_is_absent_whatever_it_holds(rows, store, bad):
    rng = np.random.default_rng(1)
    features, y = rng.normal(size=(rows, 2)), rng.normal(size=rows)
    features[0, 0], y[0] = bad
    model = Ridge().fit(store(features), y, np.arange(rows) > 0)
    np.testing.assert_allclose(model.coef_, Ridge().fit(features[1:], y[1:]).coef_, atol=1e-6)


@pytest.mark.parametrize(
    ("column", "numbers"),
    [
        (DATES.astype("date32[pyarrow]"), DAYS),
        (DATES.dt.to_period("D"), DAYS),
        (pd.Series([datetime.timedelta(int(day)) for day in DAYS], dtype=object), DAYS),
        (pd.Series([datetime.time(6 * day) for day in DAYS]), DAYS / 4),
    ],
)
def test_every_kind_of_time_is_in_days(column, numbers):
    found = Ridge().fit(pd.DataFrame({"when": column}), X[:, 0])
    np.testing.assert_allclose(found.coef_, Ridge().fit(numbers[:, None], X[:, 0]).coef_)


def test_an_arrow_dictionary_of_numbers_is_a_category():
    table = pa.table({"shop": pa.array(DAYS).dictionary_encode()})
    for data in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert LogisticRegression().fit(data, Y).terms_ == ["shop=0", "shop=1", "shop=2"]


def test_wide_integers_and_lazy_frames_are_read():
    frame = pl.DataFrame({"count": pl.Series(DAYS).cast(pl.Int128)}).lazy()
    np.testing.assert_allclose(Ridge().fit(frame, Y).coef_, Ridge().fit(DAYS[:, None], Y).coef_)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"tags": [[1], [2]]}), "'tags' holds a list"),
        (np.array([[{}], [{}]]), "number or text"),
        ([[1, 2], [3]], "same length"),
    ],
)
def test_cells_that_are_not_values_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression().fit(data, [0, 1])


@pytest.mark.parametrize("labels", [Y.astype(object), Y + 0.5, np.array([b"no", b"yes"])[Y]])
def test_labels_that_can_be_fitted_can_be_scored(labels):
    expected = np.average(LogisticRegression().fit(X, Y).predict(X) == Y, weights=DAYS)
    assert LogisticRegression().fit(X, labels).score(X, labels, DAYS) == pytest.approx(expected)


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_dates_as_labels_come_back_as_dates(unit):
    dates = np.array(["2020-01-01", "2021-01-01"], f"datetime64[{unit}]")
    model, codes = LogisticRegression().fit(X, dates[Y]), LogisticRegression().fit(X, Y).predict(X)
    assert (model.predict(X) == dates[codes]).all()
    assert model.score(X, dates[Y]) == np.mean(codes == Y)


@pytest.mark.parametrize("labels", [np.where(Y, "a", "b"), X[:, 0], np.where(Y, 1, np.nan)])
def test_labels_of_another_type_are_not_scored_as_all_wrong(labels):
    with pytest.raises(InputError, match="the model's are 0, 1"):
        LogisticRegression().fit(X, Y).score(X, labels)


def test_the_rest_are_right_when_predicted_as_the_rest():
    model = LogisticRegression().fit(X, Y)
    expected = np.mean(model.predict(X) == Y)
    model._adopt(replace(model.model_, classes=np.array(["not 7", "7"], object), against_rest=True))
    assert model.score(X, np.where(Y, 7, DAYS)) == pytest.approx(expected)


def test_assigned_classes_are_predicted():
    model = LogisticRegression().fit(X, Y)
    codes, model.classes_ = model.predict(X), np.array(["stay", "leave"])
    assert (model.predict(X) == model.classes_[codes]).all()


def test_an_offset_of_the_wrong_width_is_refused():
    with pytest.raises(InputError, match="offset has 2 columns"):
        LogisticRegression().fit(X, Y).predict(X, offset=X)


def test_a_loaded_model_keeps_its_kind_of_errors(tmp_path):
    Ridge(0, errors="robust").fit(X, Y).save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").errors == "robust"


def test_no_intercept_is_a_plain_zero():
    assert np.shape(Ridge(fit_intercept=False).fit(X, X).intercept_) == ()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_jobs", "all"),
        ("degree", None),
        ("degree", 1001),
        ("fit_intercept", "no"),
        ("standardize", "False"),
        ("class_weight", {0: "a"}),
        ("class_weight", np.ones(2)),
        ("penalty_factor", 2),
        ("penalty_factor", "ab"),
    ],
)
def test_a_parameter_of_the_wrong_type_is_named(name, value):
    with pytest.raises(InputError, match=name.replace("_", ".")):
        LogisticRegression(**{name: value}).fit(X, Y)


def test_a_model_that_could_not_be_loaded_is_not_saved(tmp_path):
    model = LogisticRegression().fit(X, Y)
    model.intercept_ = np.array([np.nan])
    with pytest.raises(InputError, match="missing or infinite"):
        model.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_list_of_too_many_penalties_is_refused():
    with pytest.raises(InputError, match="10,001 values"):
        logistic_path(X, Y, lambdas=np.ones(10_001))
