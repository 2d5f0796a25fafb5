"""Each way of scoring λ, against fits that really leave the rows out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, cross_val_predict, cross_val_score

from oddsmith import LogisticRegression, LogisticRegressionCV, RidgeCV
from oddsmith.fitting import Chunk, MemorySource, Spec
from oddsmith.fitting.selection.tuned import fit_tuned
from oddsmith.selection.grid import Span, search_among, search_briefly, search_thoroughly
from oddsmith.selection.shared_curvature import SharedCurvature
from oddsmith.selection.trials import Trial, best_of
from oddsmith.tuning.choices import Tuning

STRENGTHS = [100.0, 10.0, 1.0]


def classes(rows, columns, count=2):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, columns))
    scores = X @ rng.normal(size=(columns, count)) * 1.5 / columns**0.5
    return X + 2, (scores + rng.gumbel(size=(rows, count))).argmax(axis=1)


def searched(X, y, weights=None, strengths=STRENGTHS, **options):
    options = Spec(**options)
    return fit_tuned(
        MemorySource(Chunk.of(X, y, options.task, weights)),
        options,
        Tuning(strengths=strengths, weights_are_counts=True),
    )[1]


def brute_force(X, y, **chosen):
    models = (LogisticRegression(1 / strength, **chosen) for strength in STRENGTHS)
    guesses = [cross_val_predict(model, X, y, cv=LeaveOneOut(), method="predict_proba") for model in models]
    return np.array([-np.log(p[np.arange(len(y)), y]).mean() for p in guesses])


@pytest.mark.parametrize(
    ("shape", "mode"),
    [
        ((60, 4), "multinomial"),
        ((40, 38), "multinomial"),
        ((30, 600), "multinomial"),
        ((45, 4, 3), "multinomial"),
        ((45, 4, 3), "ovr"),
    ],
)
def test_approximate_leave_one_out_is_close_to_brute_force(shape, mode):
    X, y = classes(*shape)
    search, expected = searched(X, y, multiclass=mode), brute_force(X, y, multiclass=mode)
    assert search.method == "approximate leave-one-out"
    # The error is measured against what there is to get right: the distance from the training loss.
    assert (abs(search.held_out - expected) < 0.1 * (expected - search.training)).all()
    np.testing.assert_allclose(
        search.coefs[-1], LogisticRegression(multiclass=mode).fit(X, y).coef_, atol=1e-4
    )


def test_levels_seen_once_do_not_score_themselves():
    X, y = classes(50, 2)
    table = pd.DataFrame(
        {"x": X[:, 0], "who": [f"p{row}" if row < 30 else f"q{row % 3}" for row in range(50)]}
    )
    search, expected = searched(table, y), brute_force(pd.get_dummies(table).to_numpy(float), y)
    assert (abs(search.held_out - expected) < 0.05 * (expected - search.training)).all()


@pytest.mark.parametrize("shape", [(30, 4), (20, 19), (15, 40)])
def test_linear_leave_one_out_is_exact_with_weights_and_offsets(shape):
    rng = np.random.default_rng(0)
    X, offset, weights = rng.normal(size=shape) + 5, rng.normal(size=shape[0]), rng.uniform(0.2, 3, shape[0])
    y, strengths = X[:, 0] + rng.normal(size=shape[0]) + 100, [1e6, 10.0, 1e-5]
    found = RidgeCV(strengths).fit(X, y + offset, weights, offset).search_
    for strength, loss, coef in zip(strengths, found.held_out, found.coefs, strict=True):
        peer = linear_model.Ridge(strength, solver="svd")
        guesses = cross_val_predict(peer, X, y, cv=LeaveOneOut(), params={"sample_weight": weights})
        assert loss == pytest.approx(np.average((guesses - y) ** 2, weights=weights), rel=1e-6)
        np.testing.assert_allclose(coef[0], peer.fit(X, y, weights).coef_, 1e-5, 1e-9)


def test_linear_leave_one_out_holds_in_mixed_units():
    rng = np.random.default_rng(0)
    plain = rng.normal(size=(40, 3))
    y, X = plain.sum(axis=1) + rng.normal(size=40), plain * [1e-6, 1, 1e6] + [0, 0, 1.7e9]
    guesses = cross_val_predict(linear_model.LinearRegression(), plain, y, cv=LeaveOneOut())
    search = searched(X, y, strengths=[1e12, 1.0, 1e-20], task="regression")
    assert search.held_out[-1] == pytest.approx(np.mean((guesses - y) ** 2), rel=1e-7)


@pytest.mark.parametrize("columns", [4, 50])
@pytest.mark.parametrize(
    "options", [{}, {"class_weight": "balanced"}, {"l1_ratio": 1.0}, {"task": "regression"}], ids=str
)
def test_counts_give_the_curve_of_repeated_rows(options, columns):
    X, y = classes(30, columns)
    counts = np.random.default_rng(0).integers(0, 4, 30)
    chosen = {"standardize": True, "strengths": [5.0, 1.0], **options}
    weighted, repeated = (
        searched(X, y, counts, **chosen),
        searched(X.repeat(counts, 0), y.repeat(counts), **chosen),
    )
    np.testing.assert_allclose(weighted.held_out, repeated.held_out, rtol=1e-4)


def test_sparse_rows_give_the_curve_of_dense_ones():
    X, y = classes(3000, 200)
    X[X < 3.7] = 0
    np.testing.assert_allclose(searched(sparse.csr_array(X), y).held_out, searched(X, y).held_out, rtol=1e-5)


@pytest.mark.parametrize("cv", [KFold(4), ShuffleSplit(6, test_size=0.4, random_state=0)])
def test_folds_that_share_curvature_score_as_separate_fits_do(cv, monkeypatch):
    X, y = classes(12_000, 20)
    X[3000:, 0] = 0  # the first of the K folds never sees this column
    answers, solve, Cs = [], SharedCurvature.solve, [1e-4, 1e-2, 1.0]
    monkeypatch.setattr(SharedCurvature, "solve", lambda *given: answers.append(solve(*given)) or answers[-1])
    model = LogisticRegressionCV(Cs=Cs, cv=cv, use_legacy_attributes=False).fit(X, y)
    expected = [cross_val_score(LogisticRegression(C), X, y, cv=cv, scoring="neg_log_loss") for C in Cs]
    assert any(answers)
    np.testing.assert_allclose(model.scores_[:, 0].T, expected, atol=5e-5)


SPAN = Span(ceiling=8, top=5, start=1, low=-1, floor=-7, step=1)


@pytest.mark.parametrize("power", [-4.3, 0.2, 6.4])
def test_every_search_goes_on_until_it_passes_the_best(power):
    def cv_scorer(strengths):
        return [Trial(strength, 1 + (np.log10(strength) - power) ** 2, 0.0) for strength in strengths]

    for trials in (search_briefly(cv_scorer, SPAN), search_thoroughly(cv_scorer, SPAN, 0.5)):
        assert np.log10(best_of(trials).strength) == pytest.approx(power, abs=0.05)
    assert np.log10(best_of(search_among(cv_scorer, [10, 100], SPAN)).strength) == pytest.approx(round(power))
    assert len(search_among(cv_scorer, [10, 100], None)) == 2


def test_a_loss_that_falls_for_ever_stops_at_the_floor():
    def cv_scorer(strengths):
        return [Trial(strength, strength, 0.0) for strength in strengths]

    assert best_of(search_briefly(cv_scorer, replace(SPAN, floor=-3))).strength == 1e-3
    assert best_of(search_thoroughly(cv_scorer, SPAN, 0.5)).strength == 1e-7


def test_thousands_of_levels_are_scored_by_folds_unless_the_strengths_are_given():
    rng = np.random.default_rng(0)
    codes = rng.integers(900, size=2000)
    X, y = sparse.identity(900, format="csr")[codes], rng.normal(size=900)[codes] + rng.normal(size=2000)
    search = searched(X, y, strengths=None, task="regression")
    # As a prior, the best λ is the variance of the noise over that of the levels.
    assert "fold" in search.method and 0.5 < search.strength < 2
    assert searched(X, y, strengths=[1.0], task="regression").method == "exact leave-one-out"
