"""Figures and curves, against scikit-learn's."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn import calibration, metrics

import oddsmith
from oddsmith import InputError
from oddsmith.diagnostics.ranking import Ranking
from oddsmith.fitting import Chunk, MemorySource, Spec, fit
from oddsmith.fitting.selection.scoring import evaluate
from oddsmith.partitions.streamed import Streamed


def labelled(count, rows=300):
    rng = np.random.default_rng(count)
    X = rng.integers(0, 6, size=(rows, 3)).astype(float)  # few values, so that scores tie
    y = (X @ rng.normal(size=(3, count)) * 0.3 + rng.gumbel(size=(rows, count))).argmax(axis=1)
    return X, y, rng.uniform(0, 2, rows) * (rng.random(rows) > 0.1)


def source(X, y, weights=None, task="classification"):
    return MemorySource(Chunk.of(X, y, task, weights))


def in_pieces(whole, cuts):
    pieces = np.split(np.arange(whole.chunk.inputs.n_rows), cuts)
    return Streamed(lambda: (whole.chunk.take(rows) for rows in pieces))


def expected_figures(y, p, weights):
    given, truth = {"sample_weight": weights}, np.eye(p.shape[1])[y]
    ranked = slice(p.shape[1] == 2, None)
    return {
        "log_loss": metrics.log_loss(y, p, **given),
        "accuracy": metrics.accuracy_score(y, p.argmax(axis=1), **given),
        "auc": metrics.roc_auc_score(truth[:, ranked], p[:, ranked], **given),
        "average_precision": metrics.average_precision_score(truth[:, ranked], p[:, ranked], **given),
        "brier": metrics.brier_score_loss(y, p, **given),
    }


@pytest.mark.parametrize(("count", "mode"), [(2, "multinomial"), (4, "multinomial"), (3, "ovr")])
def test_class_figures_match_scikit_learn_however_the_rows_are_cut(count, mode):
    X, y, weights = labelled(count)
    rows = source(X, y, weights)
    model = fit(rows, Spec(multiclass=mode))
    p = model.apply(model.probabilities, X, [])
    shares = np.tile(np.bincount(y, weights) / weights.sum(), (len(y), 1))
    for each in (rows, in_pieces(rows, [0, 1, 120])):
        found = evaluate(model, each)
        for figures, probabilities in ((found.figures, p), (found.baseline, shares)):
            expected = expected_figures(y, probabilities, weights)
            assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-10)
        assert found.rows == np.count_nonzero(weights)
        np.testing.assert_allclose(
            found.confusion, metrics.confusion_matrix(y, p.argmax(1), sample_weight=weights)
        )


def test_regression_figures_match_scikit_learn_far_from_zero():
    X, _, weights = labelled(2)
    y = 1e7 + X[:, 0] + np.random.default_rng(0).normal(size=len(X))
    rows = source(X, y, weights, "regression")
    model = fit(rows, Spec("regression"))
    given = (y, model.apply(lambda scores: scores[:, 0], X, []))
    scorers = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    found = evaluate(model, in_pieces(rows, [50, 51]))
    assert found.figures == pytest.approx(
        {name: of(*given, sample_weight=weights) for name, of in scorers.items()}
    )
    assert found.baseline["r2"] == 0
    assert "r2" not in evaluate(model, source(X, np.ones(len(X)), task="regression")).figures


def test_curves_match_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 2))
    y = (X[:, 0] + rng.logistic(size=100) > 0).astype(int)
    model = fit(source(X, y), Spec())
    p = model.apply(model.probabilities, X, [])[:, 1]
    (curves,) = evaluate(model, source(X, y), curves=True).curves
    expected = metrics.roc_curve(y, p, drop_intermediate=False)
    np.testing.assert_allclose(
        [curves.false_positive_rate, curves.true_positive_rate, curves.thresholds], expected
    )
    np.testing.assert_allclose(curves.precision[1:], metrics.precision_recall_curve(y, p)[0][-2::-1])
    expected = calibration.calibration_curve(y, p, n_bins=10, strategy="quantile")
    np.testing.assert_allclose([curves.observed, curves.predicted], expected)


@pytest.mark.parametrize("spread", [1e-7, 1.0, 30.0])
def test_a_ranking_stays_small_and_close_at_any_scale(spread):
    rng = np.random.default_rng(1)
    signal = rng.normal(size=40_000)
    y, logs = signal + rng.logistic(size=len(signal)) > 0, -np.logaddexp(0, 2 - spread * signal)
    first, *rest = (Ranking.of(logs[at::8], y[at::8], np.ones(5000), limit=2000) for at in range(8))
    ranking = sum(rest, first)
    assert len(ranking.keys) <= 2000
    assert ranking.auc == pytest.approx(metrics.roc_auc_score(y, signal), abs=1e-4)


def test_unknown_and_missing_labels_are_left_out_and_counted():
    X, y, _ = labelled(2)
    labels = np.array(["no", "yes"], object)[y]
    model, later = fit(source(X, labels), Spec()), labels.copy()
    later[:5] = ["maybe", "maybe", None, labels[3].upper(), labels[4] + " "]
    found = evaluate(model, in_pieces(source(X, later), [1]))
    assert found.figures == pytest.approx(evaluate(model, source(X[3:], labels[3:])).figures)
    assert "1 row with a missing" in found.notes[0].text
    assert "2 rows" in found.notes[1].text and "'maybe'" in found.notes[1].text
    with pytest.raises(InputError, match="'maybe'"):
        evaluate(model, source(X[:2], later[:2]))


def test_a_new_label_is_among_the_rest():
    X, y, _ = labelled(3)
    model = fit(source(X, y), Spec(positive=1))
    found = evaluate(model, source(X, np.where(y == 2, 7, y)))
    assert found.confusion.sum(axis=1).tolist() == [(y != 1).sum(), (y == 1).sum()] and not found.notes


def test_the_cost_of_errors_follows_the_threshold():
    X, y, _ = labelled(2)
    model = replace(fit(source(X, y), Spec()), threshold=0.2)
    called = model.apply(model.probabilities, X, [])[:, 1] >= 0.2
    found = evaluate(model, source(X, y), error_costs=(1, 4))
    assert found.figures["error_cost"] == pytest.approx(np.mean((called > y) + 4 * (called < y)))
    assert found.baseline["error_cost"] == pytest.approx(min(np.mean(y == 0), 4 * np.mean(y)))
    assert "auc" not in evaluate(model, source(X[y == 1], y[y == 1])).figures


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("amount ~ x", {}),
        ("amount ~ x + offset(o)", {}),
        ("event ~ x + offset(o)", {}),
        ("event ~ x + offset(o)", {"trials": "n"}),
        ("grade ~ x + offset(o)", {"order": [0, 1, 2]}),
    ],
)
def test_a_segment_has_the_figures_of_its_rows_alone(formula, options, tmp_path):
    rng = np.random.default_rng(0)
    shop, (x, o) = rng.integers(3, size=600), rng.normal(size=(2, 600))
    amount = x + o + 2 * shop + rng.logistic(size=600)
    amount[:10], shop[:10] = -1, 3  # a segment with one class
    columns = {"amount": amount, "event": 1 * (amount > 2), "grade": np.digitize(amount, [1, 3])}
    data = pl.DataFrame({"shop": shop, "x": x, "o": o, "n": rng.integers(1, 4, 600), **columns})
    data.write_csv(path := tmp_path / "rows.csv")
    model = oddsmith.fit(formula, data, **options)
    for found in (
        oddsmith.evaluate(model, data, by="shop"),
        oddsmith.evaluate(model, path, by="shop"),
    ):
        assert found.baseline == pytest.approx(oddsmith.evaluate(model, data).baseline)
        assert list(found.segments) == ["0", "1", "2", "3"]
        for name, segment in found.segments.items():
            alone = oddsmith.evaluate(model, data.filter(pl.col("shop") == int(name)))
            assert segment.baseline == pytest.approx(alone.baseline)
            assert segment.figures == pytest.approx(alone.figures)
