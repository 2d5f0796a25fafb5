"""A warm start saves steps, and never changes the answer."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from oddsmith import ElasticNet, LogisticRegression

pytestmark = pytest.mark.filterwarnings("error")

MODELS = [
    (LogisticRegression(), 2),
    (LogisticRegression(), 3),
    (LogisticRegression(alpha=0), 3),
    (LogisticRegression(multiclass="ovr", fit_intercept=False), 3),
    (LogisticRegression(l1_ratio=0.5), 3),
    (ElasticNet(0.01), 3),
]


def rows(count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 5))
    return X + 20, (X @ rng.normal(size=(5, count)) + rng.gumbel(size=(300, count))).argmax(axis=1)


@pytest.mark.parametrize(("model", "count"), MODELS)
def test_a_second_fit_starts_at_the_optimum(model, count):
    X, y = rows(count)
    warm = clone(model).set_params(warm_start=True).fit(X, y)
    coef, passes, cost = warm.coef_, warm.n_passes_, warm.cost_history_[-1]
    warm.fit(X, y)
    assert warm.cost_history_[0] == pytest.approx(cost, 1e-9) and warm.n_passes_ <= passes
    np.testing.assert_allclose(warm.coef_, coef, atol=1e-7)


@pytest.mark.parametrize(("model", "count"), MODELS)
@pytest.mark.parametrize("change", ["rows", "units", "columns", "assigned"])
def test_any_start_reaches_the_same_optimum(model, count, change):
    X, y = rows(count)
    warm = clone(model).set_params(warm_start=True).fit(X, y)
    if change == "assigned":
        warm.coef_ = warm.coef_ + 0.001
    X, y = {"rows": rows(count, 1), "units": (X * 1e4, y), "columns": (X[:, :3], y)}.get(change, (X, y))
    np.testing.assert_allclose(warm.fit(X, y).coef_, clone(model).fit(X, y).coef_, 1e-5, 1e-7)


def test_a_declared_order_of_classes_starts_warm_too():
    X, y = rows(2)
    labels = pd.Series(pd.Categorical(np.where(y, "case", "control"), ["control", "case"]))
    model = LogisticRegression(warm_start=True).fit(X, labels)
    assert model.n_iter_ > 1 and model.fit(X, labels).n_iter_ == 1
