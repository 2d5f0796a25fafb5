"""Every shortcut still ends at the optimum, as judged by a Newton step that shares no code with ours."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, softmax

from oddsmith import ConvergenceWarning, DataWarning, LogisticRegression, Ridge, SeparationError

pytestmark = pytest.mark.filterwarnings("error")


def labels(rng, scores):
    return (scores + rng.logistic(size=len(scores)) > 0).astype(int)


def relative_gap(X, y, coef, intercept, strength, weights=1.0, offset=0.0):
    """The share of the objective that damped Newton steps on standardised columns can still gain."""
    mean, scale = X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1.0)
    A = np.column_stack([np.ones(len(X)), (X - mean) / scale])
    l2, sign = np.append(0, strength / scale**2), 1 - 2.0 * y

    def value(theta):
        return np.sum(weights * np.logaddexp(0, sign * (A @ theta + offset))) + l2 @ theta**2 / 2

    theta = start = np.append(intercept + mean @ coef, coef * scale)
    for _ in range(3):
        wrong = expit(sign * (A @ theta + offset))
        hessian = (A.T * (weights * wrong * (1 - wrong))) @ A + np.diag(l2)
        step = np.linalg.solve(hessian, A.T @ (weights * sign * wrong) + l2 * theta)
        theta = min((theta - length * step for length in (1, 0.1, 0)), key=value)
    return value(start) / value(theta) - 1


def sorted_by_class(rng, X):
    y = labels(rng, X[:, 0] - X[:, 1])
    return X[np.argsort(y)], np.sort(y)


def five_rows_in_a_column(rng, X):
    y = labels(rng, X[:, 0])
    rows = rng.choice(len(X), 5, replace=False)
    X[:, 3], X[rows, 3], y[rows] = 0, 40.0, [1, 1, 1, 1, 0]
    return X, y


def twenty_positives(rng, X):
    return X, (np.argsort(np.argsort(X[:, 0] + rng.normal(size=len(X)))) < 20).astype(int)


def heavy_tails(rng, X):
    X[:, :3] = rng.standard_cauchy((len(X), 3))
    X[:, 3] = np.exp(3 * X[:, 3])
    return X, labels(rng, X[:, 0] / 2 + X[:, 4])


def timestamps(rng, X):
    y = labels(rng, X[:, 0] + X[:, 1])
    X[:, 0], X[:, 1] = 1.7e9 + 3600 * X[:, 0], 1e-9 * X[:, 1]
    return X, y


def nearly_dependent(rng, X):
    y = labels(rng, X[:, 0] + X[:, 1])
    X[:, 1] = X[:, 0] + 1e-5 * X[:, 1]
    return X, y


def one_outlier(rng, X):
    y = labels(rng, X[:, 0])
    X[len(X) // 3, 0], y[len(X) // 3] = 1e9, 1
    return X, y


@pytest.mark.parametrize("strength", [0, 1])
@pytest.mark.parametrize(
    "spoil",
    [
        sorted_by_class,
        five_rows_in_a_column,
        twenty_positives,
        heavy_tails,
        timestamps,
        nearly_dependent,
        one_outlier,
    ],
)
def test_the_sampled_path_is_exact_on_large_hard_cases(spoil, strength):
    rng = np.random.default_rng(0)
    X, y = spoil(rng, rng.normal(size=(500_000, 6)))
    model = LogisticRegression(1 / strength if strength else np.inf).fit(X, y)
    assert relative_gap(X, y, model.coef_[0], model.intercept_[0], strength) < 1e-9


@pytest.mark.parametrize("strength", [1e-4, 1, 100])
def test_rare_levels_that_hold_one_class(strength):
    rng = np.random.default_rng(1)
    codes = np.minimum(rng.zipf(1.3, (12_000, 3)), 250)
    codes[:, 2] = codes[:, 1] // 3  # one category nested in another
    y = labels(rng, rng.normal(size=251)[codes].sum(axis=1) * 2)
    frame = pd.DataFrame(codes, columns=list("abc")).astype("category")
    weights = rng.exponential(size=len(y))
    model = LogisticRegression(1 / strength).fit(frame, y, weights)
    X = pd.get_dummies(frame).to_numpy(float)
    assert relative_gap(X, y, model.coef_[0], model.intercept_[0], strength, weights) < 1e-9


def gradient_bound(X, y, model, strength):
    """The penalty makes the objective strongly convex, so the gap is at most |g|² / 2λ."""
    scores = X @ model.coef_.T + model.intercept_
    chances = softmax(np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores, axis=1)
    residuals = (chances - np.eye(chances.shape[1])[y])[:, -scores.shape[1] :]
    value = -np.log(chances[np.arange(len(y)), y]).sum() + strength / 2 * np.sum(model.coef_**2)
    gradient = np.vstack([residuals.sum(axis=0), X.T @ residuals + strength * model.coef_.T])
    return np.sum(gradient**2) / (2 * strength) / value


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("shape", ["wide dense", "words seen once", "many words"])
def test_more_terms_than_a_hessian_can_hold(shape, classes):
    rng = np.random.default_rng(2)
    if shape == "wide dense":
        X = rng.normal(size=(60, 9000)) + 3
    else:
        words = np.minimum(rng.zipf(1.15, (1500, 30)), 60_000) % (60_000 if "once" in shape else 4500)
        X = sparse.csr_array((rng.random(words.size), words.ravel(), np.arange(1501) * 30))
    scores = X @ rng.normal(size=(X.shape[1], classes))
    y = (scores - scores.mean(axis=0) + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert gradient_bound(X, y, LogisticRegression(0.5).fit(X, y), 2.0) < 1e-8


def test_narrowing_respects_uneven_penalties():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(40, 400)) * 10 ** rng.uniform(-2, 2, 400)
    y, offset = labels(rng, X[:, 0]), rng.normal(size=40)
    model = LogisticRegression(standardize=True).fit(X, y, offset=offset)
    scaled = model.coef_[0] * X.std(axis=0)
    assert relative_gap(X / X.std(axis=0), y, scaled, model.intercept_[0], 1, offset=offset) < 1e-9


def test_many_classes_on_many_rows():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(30_000, 40)) @ rng.normal(size=(40, 40)) / 6
    y = (X @ rng.normal(size=(40, 8)) / 3 + rng.gumbel(size=(30_000, 8))).argmax(axis=1)
    exact = LogisticRegression(solver="newton").fit(X, y)
    assert gradient_bound(X, y, exact, 1.0) < 1e-9
    assert LogisticRegression().fit(X, y).cost_history_[-1] == pytest.approx(
        exact.cost_history_[-1], rel=1e-9
    )


@pytest.mark.parametrize("noise", [1, 1e-6])
def test_a_large_ridge_matches_least_squares(noise):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(50_000, 50)) @ rng.normal(size=(50, 50)) + 100
    y = X @ rng.normal(size=50) + noise * rng.normal(size=len(X))
    stacked = np.vstack([X - X.mean(axis=0), 0.1 * np.eye(50)])
    expected = np.linalg.lstsq(stacked, np.append(y - y.mean(), np.zeros(50)))[0]
    np.testing.assert_allclose(Ridge(0.01).fit(X, y).coef_, expected, atol=1e-7)


@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs", "gd"])
def test_stopping_early_says_how_far_off_it_is(solver):
    rng = np.random.default_rng(6)
    X = rng.normal(size=(300, 4))
    with pytest.warns(ConvergenceWarning, match=r"about \d\.\de-\d+ of itself"):
        model = LogisticRegression(solver=solver, max_iter=1).fit(X, labels(rng, X @ [3, 2, 1, 0]))
    assert len(model.cost_history_) == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_faint_penalty_on_rare_words(seed):
    rng = np.random.default_rng(seed)
    words = rng.zipf(1.2, 30_000) % 900
    X = sparse.csr_array((np.exp(seed * rng.normal(size=30_000)), words, np.arange(3001) * 10))
    y = labels(rng, np.tanh(X @ rng.normal(size=900) / 5) * 6)
    model = LogisticRegression(1e6).fit(X, y)
    assert relative_gap(X.toarray(), y, model.coef_[0], model.intercept_[0], 1e-6) < 1e-9


def many_levels(rng):
    codes = np.arange(40_000) % 400
    return pd.DataFrame({"shop": codes, "town": codes // 20}).astype("category"), rng.integers(2, size=40_000)


def test_a_category_nested_in_another_is_not_estimable():
    frame, y = many_levels(np.random.default_rng(7))
    with pytest.warns(DataWarning, match="'town=1', 'town=2'"):
        model = LogisticRegression(np.inf).fit(frame, y)
    assert not model.coef_[0, 399:].any()
    shares = np.bincount(frame["shop"], y) / 100
    np.testing.assert_allclose(model.predict_proba(frame[:400])[:, 1], shares, atol=1e-6)


def test_one_level_of_many_that_holds_one_class_is_named():
    frame, y = many_levels(np.random.default_rng(8))
    with pytest.raises(SeparationError, match=r"'shop=77' can .* 100 rows of 40,000"):
        LogisticRegression(np.inf).fit(frame, y | (frame["shop"] == 77))
