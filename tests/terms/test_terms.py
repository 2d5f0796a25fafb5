"""Whatever terms a model has, its block, expressions, contributions and derivatives tell one story."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from oddsmith import DataWarning, InputError, LogisticRegression, Ridge, SeparationError, load
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs, as_inputs
from oddsmith.terms import plain
from oddsmith.terms.factor import Factor


def table(rows=300, seed=0, gaps=("b", "plan")):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=rows), "plan": rng.choice(["x", "y", "z"], rows)})
    X = X.assign(b=rng.normal(3, 1, rows), shop=rng.choice(["p", "q"], rows))
    for name in gaps:
        X.loc[rng.random(rows) < 0.1, name] = None
    return X, rng


@pytest.fixture(params=[(1, 1.0, 2), (3, 1.0, 3), (2, np.inf, 2)], ids=str)
def fitted(request):
    """A model, and new rows with cells and levels that it has not met."""
    degree, C, n_classes = request.param
    X, rng = table()
    model = (
        LogisticRegression(C, degree=degree, missing="impute").fit(X, rng.choice(n_classes, len(X))).model_
    )
    new = table(60, 1, gaps=list(X))[0].replace({"z": "new"})
    return model, as_inputs(new), model.apply(np.asarray, as_inputs(new), []) - model.intercept


def test_expressions_give_the_scores(fitted):
    model, inputs, scores = fitted
    cells = model.encoding.cells(inputs)
    found = [sum(part.evaluate(cells) for part in model.encoding.expressions(coef)) for coef in model.coef]
    assert_allclose(np.transpose(found), scores, atol=1e-12)


def test_contributions_add_up_to_the_scores(fitted):
    model, inputs, scores = fitted
    parts = model.encoding.contributions(inputs, model.coef)
    assert_allclose(sum(parts.values()), scores, atol=1e-12)
    of_b = model.encoding.contributions(inputs, model.coef, [2])
    assert list(of_b) == [columns for columns in parts if 2 in columns]
    assert all(np.allclose(of_b[columns], parts[columns]) for columns in of_b)


def test_derivatives_match_finite_differences(fitted):
    model, X = fitted[0], table(40, 2, gaps=())[0]
    for column, name in ((0, "a"), (2, "b")):
        up, down = (model.apply(np.asarray, X.assign(**{name: X[name] + h}), []) for h in (1e-6, -1e-6))
        moving = model.encoding.derivatives(as_inputs(X), column)
        found = sum(rates @ model.theta[1 + places] for places, rates in moving)
        assert_allclose(found, (up - down) / 2e-6, atol=1e-6)


def doses():
    """The odds are 1:3 with no dose, 1:1 with a low one, and 3:1 with a high one."""
    dose = np.repeat(["none", "low", "high"], 8)
    return dose, np.array([1, 0, 0, 0] * 2 + [1, 0] * 4 + [1, 1, 1, 0] * 2)


class Smoothed(Factor):
    """A category whose penalty also draws neighbouring levels together."""

    def penalty(self):
        steps = np.diff(np.eye(self.width), axis=0)
        return 30 * steps.T @ steps


def test_a_terms_own_penalty_is_added_to_the_ridge(monkeypatch):
    monkeypatch.setattr(plain, "Factor", Smoothed)
    X, rng = table(gaps=())
    y, levels = rng.normal(size=len(X)), pd.get_dummies(X.plan).to_numpy(float)
    model = Ridge(2.0, fit_intercept=False).fit(X[["plan"]], y)
    (term,) = model.model_.encoding.terms
    hessian = levels.T @ levels + 2 * (np.eye(3) + term.penalty())
    assert_allclose(model.coef_, np.linalg.solve(hessian, levels.T @ y))


def test_a_declared_order_sets_the_baseline_and_the_order_of_terms():
    dose, y = doses()
    order = ["none", "unused", "low", "high"]
    column = Coded(np.array([order.index(each) for each in dose]), order, declared=True, ordered=True)
    X = Inputs(len(y), columns=[column], names=("dose",))
    summary = LogisticRegression(np.inf).fit(X, y).summary()
    assert summary.terms.tolist() == ["(Intercept)", "dose=low", "dose=high"]
    assert_allclose(summary.odds_ratio, [1 / 3, 3, 9])


def test_a_reference_sets_the_baseline_and_is_saved(tmp_path):
    dose, y = doses()
    X = pd.DataFrame({"dose": dose})
    LogisticRegression(np.inf, reference={"dose": "None"}).fit(X, y).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert model.terms_ == ["dose=high", "dose=low"] and model.reference == {"dose": "None"}
    assert_allclose(np.exp(model.coef_[0]), [9, 3])
    for reference, words in (({"dose": "mid"}, "is not a level of 'dose'"), ({"doze": "low"}, "'doze'")):
        with pytest.raises(InputError, match=words):
            LogisticRegression(reference=reference).fit(X, y)


def test_missing_cells_that_separate_cost_only_their_own_rows():
    X, rng = table(400, gaps=["b"])
    y = rng.random(400) < 0.4
    X.loc[np.flatnonzero(y)[:2], "a"] = None
    with pytest.warns(DataWarning) as caught:
        model = LogisticRegression(np.inf, missing="impute").fit(X, y)
    assert "'a'" in str(caught[0].message) and model.model_.record.rows_used == 398
    kept = X["a"].notna()
    assert_allclose(model.coef_, LogisticRegression(np.inf, missing="impute").fit(X[kept], y[kept]).coef_)
    assert np.isfinite(model.column_tests(X, y).p).all()


@pytest.mark.parametrize("wild", [1e200, 1e40, np.nan])
@pytest.mark.parametrize("where", ["X", "y"])
def test_a_row_of_no_weight_is_absent_from_a_large_fit(wild, where):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 10))
    y, weights = X[:, 0] + rng.normal(size=len(X)), np.r_[0, np.ones(len(X) - 1)]
    expected = np.linalg.lstsq(np.c_[X, np.ones(len(X))][1:], y[1:])[0][:-1]
    (X if where == "X" else y).flat[0] = wild
    assert_allclose(Ridge(0).fit(X, y, weights).coef_, expected, atol=1e-10)


def test_an_error_that_zero_weights_cause_says_so():
    X, y = np.arange(6.0)[:, None], np.array([0, 0, 1, 0, 1, 1])
    with pytest.raises(InputError, match=r"one class.*3 rows whose weight is zero"):
        LogisticRegression(np.inf).fit(X, y, 1 - y)
    with pytest.raises(SeparationError, match="1 row whose weight is zero"), warnings.catch_warnings():
        LogisticRegression(np.inf).fit(X, y, [1, 1, 1, 0, 1, 1])
