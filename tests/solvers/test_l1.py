"""L1 fits meet the optimality conditions, as checked here in plain NumPy."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special

from oddsmith import ConvergenceWarning, ElasticNet, Lasso, LassoCV, LogisticRegression, logistic_path
from oddsmith.fitting import Chunk, MemorySource, Spec, fit
from oddsmith.partitions.streamed import Streamed
from oddsmith.solvers.l1.factored import FactoredGram

pytestmark = pytest.mark.filterwarnings("error")
KINDS = ["binary", "multinomial", "ovr", "linear"]


def made(storage, kind, rows=300, columns=12, seed=0):
    """X as a user holds it, the same as a matrix of numbers, and y."""
    rng = np.random.default_rng(seed)
    if storage == "sparse":
        X = matrix = sparse.random_array(
            (rows, columns), density=min(0.3, 20 / columns), rng=rng, format="csr"
        )
    else:
        X = matrix = rng.standard_normal((rows, columns)) + 0.7 * rng.standard_normal((rows, 1)) + 2
    if storage == "category":
        levels = {name: rng.integers(count, size=rows) for name, count in (("a", 3), ("b", rows // 20))}
        X = (
            pd.DataFrame(matrix)
            .add_prefix("x")
            .assign(**{k: [f"v{c:04}" for c in v] for k, v in levels.items()})
        )
        matrix = pd.get_dummies(X).to_numpy(float)
    truth = rng.standard_normal((matrix.shape[1], 3)) * (rng.random((matrix.shape[1], 1)) < 0.5)
    scores = matrix @ truth
    scores = 2 * (scores - scores.mean(axis=0)) / scores.std() + rng.gumbel(size=scores.shape)
    return X, matrix, {"linear": scores[:, 0], "binary": scores[:, :2].argmax(1)}.get(kind, scores.argmax(1))


def fitted(kind, X, y, strength, l1_ratio=1.0, weights=None, offset=None, **options):
    if kind == "linear":
        model = ElasticNet(
            strength / (len(y) if weights is None else weights.sum()), l1_ratio=l1_ratio, **options
        )
    else:
        mode = "ovr" if kind == "ovr" else "multinomial"
        model = LogisticRegression(1 / strength, l1_ratio=l1_ratio, multiclass=mode, **options)
    return model.fit(X, y, weights, offset)


def breach(kind, matrix, y, coef, intercept, l1, l2=0.0, weights=None, offset=None, has_intercept=True):
    """The largest amount by which a slope misses its condition."""
    coef = np.atleast_2d(coef)
    scores = matrix @ coef.T + intercept + (0 if offset is None else offset.reshape(len(y), -1))
    means = {"linear": scores, "multinomial": special.softmax(scores, axis=1)}.get(
        kind, special.expit(scores)
    )
    residuals = means - (y[:, None] if kind in ("linear", "binary") else y[:, None] == np.unique(y))
    residuals *= 1 if weights is None else weights[:, None]
    slope = (matrix.T @ residuals).T + l2 * coef
    misses = np.where(coef == 0, abs(slope) - l1, abs(slope + l1 * np.sign(coef)))
    return max(misses.max(), has_intercept * abs(residuals.sum(axis=0)).max())


@pytest.mark.parametrize("l1_ratio", [1.0, 0.4])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("storage", "rows", "columns", "strength"),
    [
        ("dense", 300, 12, 30),
        ("dense", 60, 900, 1),
        ("dense", 20_000, 30, 150),
        ("sparse", 300, 12, 6),
        ("sparse", 1500, 3000, 0.5),
        ("category", 300, 4, 3),
        ("category", 6000, 2, 2),
    ],
)
def test_conditions_hold(storage, rows, columns, strength, kind, l1_ratio):
    X, matrix, y = made(storage, kind, rows, columns)
    model = fitted(kind, X, y, strength, l1_ratio)
    l1, l2 = strength * l1_ratio, strength * (1 - l1_ratio)
    assert breach(kind, matrix, y, model.coef_, model.intercept_, l1, l2) < 1e-5 * l1
    assert 0 < np.count_nonzero(model.coef_) < model.coef_.size


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_conditions_hold_under_any_options(seed, kind):
    rng = np.random.default_rng([1, seed])
    X, matrix, y = made(["dense", "sparse", "category"][seed % 3], kind, 200, 8, seed)
    weights, intercept, standardize = rng.integers(0, 4, 200) / 2, bool(seed % 4), seed % 2 == 1
    offset = rng.standard_normal((200, 3 if kind == "multinomial" else 1))
    factors, l1_ratio = rng.uniform(0.2, 3, matrix.shape[1]), rng.choice([1, 0.5, 0.01])
    factors[seed % 8] *= seed % 5 > 1
    strength, scales = 10 ** rng.uniform(-3, 1.5), np.ones(matrix.shape[1])
    if standardize:
        numbers = sparse.csr_array(matrix)[:, :8].toarray()
        scales[:8] = np.sqrt(np.cov(numbers.T, aweights=weights, ddof=0).diagonal())
    options = {"fit_intercept": intercept, "standardize": standardize, "penalty_factor": factors}
    model = fitted(kind, X, y, strength, l1_ratio, weights, offset, **options)
    l1, l2 = strength * factors * l1_ratio * scales, strength * factors * (1 - l1_ratio) * scales**2
    assert breach(kind, matrix, y, model.coef_, model.intercept_, l1, l2, weights, offset, intercept) < 1e-7


@pytest.mark.parametrize("rows", [300, 40_000])
@pytest.mark.parametrize("kind", KINDS)
def test_units_do_not_matter(kind, rows):
    X, _, y = made("dense", kind, rows, 6)
    units, origins = np.array([1e-9, 1e7, 1, 1e-3, 1e12, 5]), np.array([0, 1.7e9, 2020, 0, 0, -1e6])
    plain = fitted(kind, X, y, rows / 50)
    moved = fitted(kind, X * units + origins, y, rows / 50, penalty_factor=units)
    assert moved.cost_history_[-1] == pytest.approx(plain.cost_history_[-1], rel=1e-9)
    np.testing.assert_allclose(moved.coef_ * units, plain.coef_, rtol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_repeated_and_constant_columns_change_nothing(kind):
    X, _, y = made("dense", kind)
    plain = fitted(kind, X, y, 2)
    padded = fitted(kind, np.column_stack([X, X[:, :5], -X[:, 0] / 2, np.full((300, 2), [0.1, 0])]), y, 2)
    assert padded.cost_history_[-1] == pytest.approx(plain.cost_history_[-1], rel=1e-12)
    assert not padded.coef_[..., -3:].any()


@pytest.mark.parametrize("kind", ["binary", "multinomial", "linear"])
@pytest.mark.parametrize("degree", [3, 4])
def test_powers_of_a_year_reach_the_fit_on_a_sound_basis(kind, degree):
    """In such units the penalty is next to nothing, so the optimum is that of the centred powers."""
    rng = np.random.default_rng(0)
    year = rng.integers(1900, 2025, (400, 1)).astype(float)
    scores = np.sin((year - 1960) / [20, 30, -25]) + rng.gumbel(size=(400, 3))
    y = {"linear": scores[:, 0], "binary": scores[:, 1:].argmax(1)}.get(kind, scores.argmax(1))
    sound = fitted(kind, (year - 1960) / 60, y, 1e-13, 0.0, degree=degree)
    raw = fitted(kind, year, y, 1e-13, degree=degree)
    assert raw.cost_history_[-1] == pytest.approx(sound.cost_history_[-1], rel=1e-9)


@pytest.mark.parametrize("kind", ["binary", "multinomial"])
@pytest.mark.parametrize("strength", [1e-2, 1e-8])
def test_separable_classes(kind, strength):
    X, _, _ = made("dense", kind, 100, 5)
    y = X[:, : 2 if kind == "binary" else 3].argmax(axis=1)
    model = fitted(kind, X, y, strength)
    assert breach(kind, X, y, model.coef_, model.intercept_, strength) < 1e-4 * strength


def test_a_far_row_does_not_hide_the_optimum():
    X, _, y = made("dense", "binary", 200, 3, seed=3)
    plain = fitted("binary", X, y, 1)
    far = fitted("binary", np.vstack([X, 1e12 * plain.coef_]), np.append(y, 1), 1)
    np.testing.assert_allclose(far.coef_, plain.coef_, rtol=1e-6)


@pytest.mark.parametrize("kind", ["binary", "linear"])
def test_a_column_that_a_sample_would_miss(kind):
    X, _, y = made("dense", kind, 100_000, 20)
    X[:, 0] = 0
    X[np.argsort(y)[-5:], 0] = 1
    model = fitted(kind, X, y, 0.5)
    assert model.coef_.flat[0] > 0
    assert breach(kind, X, y, model.coef_, model.intercept_, 0.5) < 1e-4


def test_orthogonal_columns_are_soft_thresholded():
    X = np.linalg.qr(np.random.default_rng(0).standard_normal((50, 4)))[0] * np.sqrt(50)
    model = Lasso(1.0, fit_intercept=False).fit(X, X @ [3, -1.5, 0.5, 1])
    np.testing.assert_allclose(model.coef_, [2, -0.5, 0, 0], rtol=1e-12)


def test_stopping_early_is_never_silent():
    X, _, y = made("dense", "binary")
    with pytest.warns(ConvergenceWarning, match="above its minimum"):
        fitted("binary", X, y, 1, max_iter=1)


@pytest.mark.parametrize("kind", KINDS[:3])
@pytest.mark.parametrize(
    ("storage", "rows", "columns", "l1_ratio"),
    [
        ("dense", 200, 10, 0.0),
        ("dense", 20_000, 15, 1.0),
        ("dense", 50, 2000, 1.0),
        ("dense", 50, 600, 0.3),
        ("sparse", 600, 2000, 1.0),
        ("category", 400, 3, 0.7),
    ],
)
def test_conditions_hold_along_a_path(storage, rows, columns, l1_ratio, kind):
    X, matrix, y = made(storage, kind, rows, columns)
    mode = "ovr" if kind == "ovr" else "multinomial"
    path = logistic_path(X, y, l1_ratio=l1_ratio, n_lambdas=20, multiclass=mode)
    for strength, coef, intercept in zip(path.lambdas, path.coefs, path.intercepts, strict=True):
        l1, l2 = strength * l1_ratio, strength * (1 - l1_ratio)
        assert breach(kind, matrix, y, coef, intercept, l1, l2) < 1e-4 * strength
    assert path.coefs[0].any() == (l1_ratio == 0)
    assert path.coefs[1].any()


def test_a_small_fit_loads_no_compiler():
    script = (
        "import sys, numpy as np; from oddsmith.fitting import *\n"
        "X = np.random.default_rng(0).standard_normal((300, 200))\n"
        "fit(MemorySource(Chunk.of(X, X[:, 0] > X[:, 1], 'classification')), Spec(l1_ratio=0.5))\n"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("value", [0.0, 1.0])
def test_nothing_to_fit(kind, value):
    y = np.arange(6) % (2 if kind == "binary" else 3)
    assert not fitted(kind, np.full((6, 900), value), y, 100, fit_intercept=False).coef_.any()


@pytest.mark.parametrize("kind", ["binary", "linear"])
def test_of_two_nearly_equal_columns_among_many_the_larger_is_kept(kind):
    """It gives the same scores for less penalty, but each sweep moves next to nothing toward it."""
    X, _, y = made("dense", kind, 6000, 250)
    strongest = abs(fitted(kind, X, y, 3).coef_).argmax()
    model = fitted(kind, np.column_stack([X, X[:, strongest] * (1 + 1e-5)]), y, 3)
    assert model.coef_.flat[strongest] == 0 != model.coef_.flat[-1]


def test_rare_indicators_that_nearly_repeat_each_other():
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((20_000, 100)) + 100 * rng.standard_normal((20_000, 1)) > 230).astype(float)
    y = (X[:, :30].sum(axis=1) / 10 + rng.logistic(size=20_000) > 0).astype(int)
    model = fitted("binary", X, y, 0.05)
    assert breach("binary", X, y, model.coef_, model.intercept_, 0.05) < 1e-5
    assert model.n_iter_[0] < 40


class ByBatch(MemorySource):
    """Rows that a solver may only read batch by batch."""

    def mapped(self, function):
        return ByBatch(function(self.chunk))

    def dataset(self, encode, n_rows):
        batch, cuts = encode(self.chunk), [0, n_rows // 3, n_rows]
        return Streamed(lambda: (batch.rows(*span) for span in pairwise(cuts))).dataset(
            lambda part: part, n_rows
        )


@pytest.mark.parametrize("kind", ["binary", "multinomial", "linear"])
@pytest.mark.parametrize(
    ("storage", "rows", "columns", "l1_ratio"),
    [("dense", 20_000, 10, 1.0), ("category", 4000, 3, 1.0), ("sparse", 1000, 6000, 0.02)],
)
def test_conditions_hold_on_streamed_rows(storage, rows, columns, l1_ratio, kind):
    X, matrix, y = made(storage, kind, rows, columns)
    task = "regression" if kind == "linear" else "classification"
    model = fit(ByBatch(Chunk.of(X, y, task)), Spec(task, 2.0, l1_ratio))
    l1, l2 = 2 * l1_ratio, 2 * (1 - l1_ratio)
    assert breach(kind, matrix, y, model.coef, model.intercept, l1, l2) < 1e-4 * l1
    assert not model.record.notes


def test_conditions_hold_along_a_path_on_few_rows_with_every_option():
    rng = np.random.default_rng(0)
    X, _, y = made("dense", "binary", 90, 6000)
    weights, offset, factors = rng.integers(0, 3, 90), rng.standard_normal(90), rng.uniform(0.5, 2, 6000)
    factors[17] = 0
    path = logistic_path(X, y, l1_ratio=0.9, sample_weight=weights, offset=offset, penalty_factor=factors)
    for strength, coef, intercept in zip(path.lambdas, path.coefs, path.intercepts, strict=True):
        l1, l2 = 0.9 * strength * factors, 0.1 * strength * factors
        assert breach("binary", X, y, coef, intercept, l1, l2, weights, offset) < 1e-6 * strength
    assert np.flatnonzero(path.coefs[0]).tolist() == [17]


def test_a_term_that_screening_would_drop_is_found():
    """The last column says nothing alone. It only cancels the noise in the first, once that has entered."""
    rng = np.random.default_rng(0)
    X, signal, noise = rng.standard_normal((200, 3000)), *rng.standard_normal((2, 200))
    y = (signal > 0).astype(int)
    noise -= np.where(y, noise[y == 1].mean(), noise[y == 0].mean())
    X[:, 0], X[:, -1] = 3 * (signal + noise), 3 * noise
    path = logistic_path(X, y, lambdas=[150, 70, 30])
    assert path.coefs[1, -1] < 0
    for strength, coef, intercept in zip(path.lambdas, path.coefs, path.intercepts, strict=True):
        assert breach("binary", X, y, coef, intercept, strength) < 1e-6 * strength


def test_a_factor_follows_its_active_set():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((150, 100))
    gram = FactoredGram(rows.T @ rows, np.arange(100) / 10)
    for _ in range(6):
        face = np.flatnonzero(rng.random(100) < 0.85)
        right, ridge = rng.random(len(face)), face / 10
        expected = np.linalg.solve(rows[:, face].T @ rows[:, face] + np.diag(ridge), right)
        np.testing.assert_allclose(gram.solve(face, ridge, right), expected, atol=1e-14)


def test_a_loose_tolerance_does_not_loosen_the_fit():
    X, _, y = made("dense", "binary")
    model, path = fitted("binary", X, y, 1, tol=0.1), logistic_path(X, y, lambdas=[1], tol=0.1)
    assert breach("binary", X, y, model.coef_, model.intercept_, 1) < 1e-8
    assert breach("binary", X, y, path.coefs, path.intercepts, 1) < 1e-8


def test_a_factor_that_is_kept_along_a_path_gives_each_fold_its_optimum():
    """The active set nearly fills the training rows, so that sweeps give way to exact solves."""
    X, _, y = made("sparse", "linear", 700, 1600)
    train, test = np.arange(500), np.arange(500, 700)
    search = LassoCV(alphas=60, cv=[(train, test)] * 2).fit(X, y)
    alone = Lasso(search.alphas_[-1]).fit(X[train], y[train])
    assert breach("linear", X[train], y[train], alone.coef_, alone.intercept_, 500 * alone.alpha) < 1e-7
    assert search.mse_path_[-1, 0] == pytest.approx(
        np.mean((alone.predict(X[test]) - y[test]) ** 2), rel=1e-4
    )
