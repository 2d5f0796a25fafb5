"""Penalties, choosing λ, held-out figures and standard errors give the same answers wherever the rows are."""

from types import SimpleNamespace

import array_api_strict
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import oddsmith
from oddsmith import LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV
from oddsmith.errors import InputError
from oddsmith.estimators.elsewhere import source_elsewhere
from oddsmith.fitting import Chunk, MemorySource, Spec, choosing
from oddsmith.fitting.selection.held_out import assess
from oddsmith.fitting.selection.tuned import fit_tuned
from oddsmith.tuning.choices import Tuning


@pytest.fixture(params=["cluster", "device"])
def there(request):
    if request.param == "device":
        yield lambda X: array_api_strict.asarray(X, device=array_api_strict.Device("device1"))
    else:
        with request.getfixturevalue("cluster").as_current():
            yield lambda X: da.from_array(X, ((0, 130, 1, len(X) - 131), -1))


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 400
    X = rng.normal(size=(n, 4))
    values = X @ [1, -0.5, 0.1, 0] + rng.logistic(size=n)
    return SimpleNamespace(
        X=X * [1, 5, 1, 1] + 2,
        values=values,
        y=(values > 0) * 1,
        three=np.digitize(values, [-1, 1]),
        groups=np.array([f"school {at}" for at in rng.integers(0, 30, n)]),
    )


@pytest.mark.parametrize(
    ("make", "target"),
    [
        (lambda: LogisticRegression(C=0.05, l1_ratio=1.0, standardize=True), "y"),
        (lambda: LogisticRegression(C=0.1, l1_ratio=0.5), "three"),
        (lambda: oddsmith.Lasso(0.2), "values"),
    ],
    ids=["lasso", "multinomial elastic net", "linear lasso"],
)
def test_l1_penalties(there, data, make, target):
    found, expected = (make().fit(X, getattr(data, target)) for X in (there(data.X), data.X))
    assert found.model_.record.cost == pytest.approx(expected.model_.record.cost, rel=1e-9)
    assert_array_equal(found.coef_ == 0, expected.coef_ == 0)
    assert (found.coef_ == 0).any()


def test_a_path(there, data):
    found, expected = (oddsmith.logistic_path(X, data.y, n_lambdas=3) for X in (there(data.X), data.X))
    assert_allclose(found.lambdas, expected.lambdas, rtol=1e-9)
    assert_allclose(found.costs, expected.costs, rtol=1e-9)


@pytest.mark.parametrize(
    ("model", "target", "clustered"),
    [
        (LogisticRegression(C=np.inf), "three", False),
        (LogisticRegression(C=np.inf), "y", True),
        (LogisticRegression(firth=True), "y", False),
        (Ridge(0, errors="robust"), "values", False),
    ],
    ids=["multinomial", "clustered", "firth", "robust linear"],
)
def test_standard_errors(there, data, model, target, clustered):
    y, groups = getattr(data, target), data.groups if clustered else None
    found, expected = (model.fit(X, y, cluster=groups).summary() for X in (there(data.X), data.X))
    assert np.isfinite(expected.se).all()
    assert_allclose(found.se, expected.se, rtol=1e-6)
    assert found.deviance == pytest.approx(expected.deviance, rel=1e-9)


def test_statistics_that_read_the_rows_again(there, data):
    X = data.X[:, :2].copy()
    model = LogisticRegression(C=np.inf).fit(X, data.y)
    for method in (model.profile_intervals, model.column_tests, model.marginal_effects):
        found, expected = (method(rows, data.y).records() for rows in (there(X), X))
        assert_frame_equal(pd.DataFrame(found), pd.DataFrame(expected), rtol=1e-5)


@pytest.mark.parametrize(("kind", "target"), [(LogisticRegressionCV, "three"), (RidgeCV, "values")])
def test_choosing_the_penalty(there, data, kind, target):
    found, expected = (kind().fit(X, getattr(data, target)).model_ for X in (there(data.X), data.X))
    assert found.spec.strength == expected.spec.strength
    assert found.record.cost == pytest.approx(expected.record.cost, rel=1e-9)


@pytest.mark.parametrize("grouped", [False, True], ids=["leave-one-out", "folds by group"])
def test_trying_penalties_on_rows_too_many_to_sample(there, data, monkeypatch, grouped):
    rows = (data.y, "classification", None, None, data.groups if grouped else None)
    tuning = Tuning(strengths=[1.0, 30.0])
    _, expected = fit_tuned(MemorySource(Chunk.of(data.X, *rows)), Spec(), tuning)
    monkeypatch.setattr(choosing.LambdaSearch, "_sample", lambda _: None)
    _, found = fit_tuned(source_elsewhere(there(data.X), *rows), Spec(), tuning)
    assert found.method == expected.method
    assert_allclose(found.held_out, expected.held_out, rtol=1e-4)


def test_held_out_figures(there, data):
    rows, options, tuning = (data.y, "classification", None, None, None), Spec(), Tuning(False, folds=2)
    found, expected = (
        assess(source, options, tuning, fit_tuned(source, options, tuning)[0]).held_out
        for source in (source_elsewhere(there(data.X), *rows), MemorySource(Chunk.of(data.X, *rows)))
    )
    assert found.figures == pytest.approx(expected.figures, rel=1e-6)


def test_a_scorer_is_refused_with_the_reason(there, data):
    with pytest.raises(InputError, match="default scoring"):
        LogisticRegressionCV(scoring="accuracy").fit(there(data.X), data.y)
