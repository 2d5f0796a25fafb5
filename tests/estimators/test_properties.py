"""Changes to the input that must leave predictions as they were."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.preprocessing import PolynomialFeatures

from oddsmith import DataWarning, InputError, LogisticRegression, Ridge, SeparationError

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=range(8))
def problem(request):
    """A maker of estimators, X, y and a generator: binary, multinomial, one-vs-all and linear in turn."""
    rng, kind = np.random.default_rng(request.param), request.param % 4
    X = rng.normal(size=(rng.integers(150, 400), rng.integers(1, 6)))
    scores = X @ rng.normal(size=(X.shape[1], 3 if kind else 2)) / 2
    noisy = scores + rng.gumbel(size=scores.shape)

    def make(strength):
        if kind == 3:
            return Ridge(strength)
        return LogisticRegression(
            1 / strength if strength else np.inf, multiclass="ovr" if kind == 2 else "multinomial"
        )

    return make, X, noisy[:, 0] if kind == 3 else noisy.argmax(axis=1), rng


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8)


def test_units_and_origins_do_not_matter_without_a_penalty(problem):
    make, X, y, rng = problem
    moved = (X + rng.normal(size=X.shape[1]) * 1e5) * 10.0 ** rng.integers(-12, 12, X.shape[1])
    assert_same(outputs(make(0).fit(moved, y), moved), outputs(make(0).fit(X, y), X))


def test_the_order_of_rows_does_not_matter(problem):
    make, X, y, rng = problem
    order = rng.permutation(len(y))
    assert_same(outputs(make(1).fit(X[order], y[order]), X), outputs(make(1).fit(X, y), X))


@pytest.mark.parametrize("strength", [0, 2])
def test_weights_are_repeated_rows(problem, strength):
    make, X, y, rng = problem
    counts = rng.integers(0, 4, len(y))
    repeated = make(strength).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_same(outputs(make(strength).fit(X, y, counts), X), outputs(repeated, X))


def test_the_container_does_not_matter(problem):
    make, X, y, _ = problem
    X = np.round(X * 4)
    expected, columns = outputs(make(1).fit(X, y), X), {f"c{at}": cells for at, cells in enumerate(X.T)}
    frozen = X.copy()
    frozen.flags.writeable = False
    arrays = [
        frozen,
        np.asfortranarray(X),
        X.astype("f4"),
        X.astype("i1"),
        X.repeat(2, 1)[:, ::2],
        X.tolist(),
    ]
    matrices = [sparse.csr_matrix(X), sparse.csc_array(X), sparse.coo_array(X)]
    for data in [*arrays, *matrices, pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)]:
        assert_same(outputs(make(1).fit(data, y), data), expected)


def test_degree_is_explicit_polynomial_columns(problem):
    make, X, y, _ = problem
    terms = PolynomialFeatures(3, include_bias=False).fit_transform(X)
    assert_same(outputs(make(1).set_params(degree=3).fit(X, y), X), outputs(make(1).fit(terms, y), terms))


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}, {"fit_intercept": False, "C": 0.1}])
@pytest.mark.parametrize("classes", [2, 3])
def test_scikit_learn_agrees_once_it_converges(options, classes):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(300, 4))
    y = (X[:, :classes] + rng.gumbel(size=(300, classes))).argmax(axis=1)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # its newer releases prefer alpha
        theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-13, **options).fit(X, y)
    ours = LogisticRegression(**options).fit(X, y)
    assert_same(ours.coef_, theirs.coef_)
    assert_same(ours.intercept_, theirs.intercept_)


def test_an_offset_takes_the_place_of_part_of_a_coefficient():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 2)), rng.integers(2, size=200)
    plain, offset = (LogisticRegression(np.inf).fit(X, y, offset=part * X[:, 0]) for part in (0, 0.5))
    assert_same(offset.coef_ + np.array([0.5, 0]), plain.coef_)


def test_unsorted_and_repeated_sparse_entries_are_summed_without_changing_the_input():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=120_000), rng.integers(300, size=120_000), np.arange(0, 120_001, 40)
    X, y = sparse.csr_array(tuple(part.copy() for part in parts)), rng.integers(2, size=3000)
    found = LogisticRegression().fit(X, y).predict_proba(X)
    assert np.array_equal(X.data, parts[0]) and np.array_equal(X.indices, parts[1])
    np.testing.assert_allclose(found, LogisticRegression().fit(X.toarray(), y).predict_proba(X), atol=1e-6)


def test_terms_follow_the_columns_with_levels_sorted():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": rng.normal(size=90), "size": ["10", "9", "100"] * 30, "b": rng.normal(size=90)}
    )
    frame.loc[3, "a"] = np.nan
    model = LogisticRegression(degree=2, missing="impute").fit(frame, rng.integers(2, size=90))
    assert model.terms_ == ["a", "a is missing", "size=9", "size=10", "size=100", "b", "a^2", "a*b", "b^2"]


def test_an_unseen_level_scores_at_the_average_effect():
    frame = pd.DataFrame({"kind": ["a"] * 30 + ["b"] * 10})
    model = LogisticRegression().fit(frame, [0, 1] * 15 + [1] * 9 + [0])
    with pytest.warns(DataWarning, match="'kind' has 'c' in 1 row"):
        score = model.decision_function(pd.DataFrame({"kind": ["c"]}))
    assert_same(score, model.decision_function(frame).mean())


def test_too_many_terms_or_classes_are_refused_with_the_count():
    with pytest.raises(InputError, match="15,363,284,301,455 terms"):
        LogisticRegression(degree=12).fit(np.eye(60), [0, 1] * 30)
    with pytest.raises(InputError, match="6,000 different values"):
        LogisticRegression().fit(np.ones((6000, 1)), [f"id{row}" for row in range(6000)])


def test_a_column_missing_in_just_one_class_is_named():
    X, y = pd.DataFrame({"age": [30, 41, 35, np.nan, np.nan, np.nan]}), [1, 1, 1, 0, 0, 0]
    with pytest.raises(SeparationError, match="age is missing"):
        LogisticRegression(np.inf, missing="impute").fit(X, y)


@pytest.mark.parametrize("C", [1e13, 1e15, 1e20, 1e42])
def test_a_huge_c_on_dependent_terms_is_the_unpenalised_fit(C):
    rng = np.random.default_rng(0)
    X, y = (
        pd.DataFrame({"u": rng.normal(size=300), "c": rng.choice(list("abc"), 300)}),
        rng.integers(2, size=300),
    )
    model = LogisticRegression(C).fit(X, y)
    assert_same(model.predict_proba(X), LogisticRegression(np.inf).fit(X, y).predict_proba(X))
    assert np.abs(model.coef_).max() < 1
