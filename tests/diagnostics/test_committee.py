"""Gini, KS, deciles, calibration and intervals, each against a calculation from its definition."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn import metrics

import oddsmith
from oddsmith import InputError, LogisticRegression, Ridge
from oddsmith.diagnostics.budget import Budget
from oddsmith.diagnostics.calibration import calibration_line
from oddsmith.diagnostics.ranking import Ranking


def scored(rows=500, seed=0, shift=0.0, digits=8):
    """A model that is too sure of itself, with new rows and its probabilities for them."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2 * rows, 2)).round(digits)
    y = (np.repeat([2.0, 1.0], rows) * X[:, 0] + shift + rng.logistic(size=2 * rows) > 0).astype(int)
    model = LogisticRegression().fit(X[:rows], y[:rows])
    return model, X[rows:], y[rows:], model.predict_proba(X[rows:])[:, 1]


def line_of(y, log_odds):
    def gradient(line):
        residuals = special.expit(line[0] + line[1] * log_odds) - y
        return [residuals.sum(), residuals @ log_odds]

    return optimize.root(gradient, [0.0, 0.0], tol=1e-13).x


@pytest.mark.parametrize("digits", [8, 0], ids=["distinct", "tied"])
def test_figures_follow_their_definitions(digits):
    model, X, y, p = scored(digits=digits)
    figures = oddsmith.evaluate(model, X, y).figures
    intercept, slope = line_of(y, special.logit(p))
    expected = {
        "gini": 2 * metrics.roc_auc_score(y, p) - 1,
        "ks": stats.ks_2samp(p[y == 1], p[y == 0]).statistic,
        "predicted": p.mean(),
        "observed": y.mean(),
        "calibration_intercept": intercept,
        "calibration_slope": slope,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("digits", [8, 0], ids=["distinct", "tied"])
def test_intervals_are_delongs_and_the_normal_one(digits):
    model, X, y, p = scored(digits=digits)
    wins = (np.sign(p[y == 1, None] - p[y == 0]) + 1) / 2
    error = np.hypot(stats.sem(wins.mean(axis=1)), stats.sem(wins.mean(axis=0)))
    losses = -np.log(np.where(y, p, 1 - p))
    found = oddsmith.evaluate(model, X, y).intervals
    assert found["auc"] == pytest.approx(stats.norm.interval(0.95, wins.mean(), error))
    assert found["log_loss"] == pytest.approx(stats.norm.interval(0.95, losses.mean(), stats.sem(losses)))


def test_deciles_and_a_budget_are_those_of_the_sorted_rows():
    model, X, y, p = scored()
    order = np.argsort(-p)
    events, probabilities = y[order].reshape(10, -1), p[order].reshape(10, -1)
    found = oddsmith.evaluate(model, X, y, top=37)
    expected = {
        "rows": 50,
        "events": events.sum(axis=1),
        "cut_off": probabilities[:, -1],
        "predicted": probabilities.mean(axis=1),
        "observed": events.mean(axis=1),
        "lift": events.mean(axis=1) / y.mean(),
        "cumulative_lift": events.mean(axis=1).cumsum() / np.arange(1, 11) / y.mean(),
        "gain": events.sum(axis=1).cumsum() / y.sum(),
    }
    for name, values in expected.items():
        np.testing.assert_allclose([getattr(band, name) for band in found.deciles], values, atol=1e-12)
    top = found.top
    assert (top.rows, top.events, top.cut_off) == pytest.approx((37, y[order[:37]].sum(), p[order[36]]))


def test_rows_that_tie_share_their_events_whatever_their_order():
    model, X, y, _ = scored()
    found = oddsmith.evaluate(model, 0 * X, np.sort(y))
    assert [band.lift for band in found.deciles] == pytest.approx([1] * 10)
    assert "calibration_slope" not in found.figures


def test_whole_weights_are_repeated_rows_and_the_scale_of_others_does_not_matter():
    model, X, y, _ = scored(200)
    counts = np.random.default_rng(0).integers(0, 4, 200)
    weighted = oddsmith.evaluate(model, X, y, weight=counts)
    repeated = oddsmith.evaluate(model, X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted.figures == pytest.approx(repeated.figures)
    assert weighted.intervals["auc"] == pytest.approx(repeated.intervals["auc"])
    assert vars(weighted.deciles[3]) == pytest.approx(vars(repeated.deciles[3]))
    plain, scaled = (oddsmith.evaluate(model, X, y, weight=weight).intervals for weight in (None, 123.4))
    assert all(scaled[name] == pytest.approx(plain[name]) for name in ("auc", "log_loss"))


def test_figures_stay_close_once_scores_are_too_many_to_keep():
    rng = np.random.default_rng(0)
    scores = 2 * rng.normal(size=40_000)
    y = scores / 2 - 1 + rng.logistic(size=len(scores)) > 0
    ranking = Ranking.of(special.log_expit(scores), y, np.ones(len(y)), limit=2000)
    line = calibration_line(ranking.log_odds, ranking.positive, ranking.negative)
    assert line == pytest.approx(line_of(y, scores), abs=2e-4)
    assert ranking.ks == pytest.approx(stats.ks_2samp(scores[y], scores[~y]).statistic, abs=1e-3)


def test_separated_scores_have_no_calibration_line():
    model, X, _, p = scored(50)
    figures = oddsmith.evaluate(model, X, (p > 0.5) * 1).figures
    assert figures["ks"] == pytest.approx(1) and "calibration_slope" not in figures


def test_each_month_has_the_figures_of_its_own_rows():
    model, X, y, _ = scored(300)
    days = pd.Series(pd.date_range("1969-11-20", periods=300, freq="6h")).mask(np.arange(300) < 9)
    months = days.dt.strftime("%Y-%m").fillna("(missing)").to_numpy()
    found = oddsmith.evaluate(model, X, y, by=days)
    assert list(found.segments) == ["(missing)", "1969-11", "1969-12", "1970-01", "1970-02"]
    assert found.figures == pytest.approx(oddsmith.evaluate(model, X, y).figures)
    for month, segment in found.segments.items():
        alone = oddsmith.evaluate(model, X[months == month], y[months == month])
        assert segment.figures == pytest.approx(alone.figures)
    with pytest.raises(InputError, match="at most 500"):
        oddsmith.evaluate(model, np.tile(X, (2, 1)), np.tile(y, 2), by=np.arange(600))


def test_a_rare_class_is_offered_a_threshold_that_flags_its_share():
    model, X, y, _ = scored(3000, shift=-6.5)
    (note,) = oddsmith.evaluate(model, 0.5 * X, y).notes
    offered = float(note.text.split("--threshold ")[1].split()[0])
    assert "flags nobody" in note.text
    assert (model.predict_proba(0.5 * X)[:, 1] >= offered).sum() == pytest.approx(y.sum(), abs=1)
    assert not oddsmith.evaluate(model, 0.5 * X, y, threshold=offered).notes
    assert not oddsmith.evaluate(*scored()[:3]).notes


def test_costs_judge_the_model_at_their_own_threshold():
    model, X, y, p = scored()
    for threshold, cut in ((None, 0.1), (0.5, 0.5)):
        found = oddsmith.evaluate(model, X, y, error_costs=(1, 9), threshold=threshold)
        assert found.figures["error_cost"] == pytest.approx(np.mean(((p >= cut) > y) + 9 * ((p >= cut) < y)))


def test_the_baseline_keeps_the_offset():
    model, X, y, _ = scored()
    offset = X[:, 0]
    intercept = optimize.brentq(lambda shift: (special.expit(offset + shift) - y).sum(), -5, 5)
    baseline = oddsmith.evaluate(model, X, y, offset=offset).baseline
    assert baseline["log_loss"] == pytest.approx(metrics.log_loss(y, special.expit(offset + intercept)))
    assert baseline["auc"] == pytest.approx(metrics.roc_auc_score(y, offset))
    found = oddsmith.evaluate(Ridge().fit(X, y), X, y, offset=offset)
    assert found.baseline["rmse"] == pytest.approx(np.std(y - offset))


@pytest.mark.parametrize(("given", "rows"), [(7, 7), ("900", 200), ("7%", 14), ("0.1%", 1), ("100%", 200)])
def test_a_budget_is_rows_or_a_share(given, rows):
    assert Budget.of(given).rows_of(200) == rows


@pytest.mark.parametrize("given", [0, -1, "0%", "101%", 0.1, "ten", "%"])
def test_other_budgets_are_refused(given):
    with pytest.raises(InputError, match="--top"):
        Budget.of(given)
