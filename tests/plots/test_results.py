"""The report's plots, called from Python."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import oddsmith
from oddsmith import LogisticRegression, Ridge, examples, plots
from oddsmith.plots.inputs import inputs_of
from oddsmith.plots.ranking import RankedEffects

EXAMS = examples.exams()


def test_the_area_under_each_curve_is_scikit_learns(ax, customers):
    model, X, y = customers
    truth, p = y == "yes", model.predict_proba(X)[:, 1]
    false, true = plots.roc(model, X, y, ax=ax).lines[0].get_data()
    assert np.trapezoid(true, false) == pytest.approx(metrics.roc_auc_score(truth, p), abs=1e-3)
    ax.clear()
    recall, precision = plots.precision_recall(model, X, y, ax=ax).lines[0].get_data()
    assert np.diff(recall) @ precision[1:] == pytest.approx(
        metrics.average_precision_score(truth, p), abs=1e-3
    )


def test_a_true_model_lies_on_the_calibration_diagonal(ax):
    data = examples.exams(20_000)
    plots.calibration(LogisticRegression().fit(data.X, data.y), data.X, data.y, ax=ax)
    assert_allclose(*ax.lines[0].get_data(), atol=0.03)


def test_the_lambda_curve_marks_its_minimum(ax):
    model = oddsmith.LogisticRegressionCV().fit(EXAMS.X, EXAMS.y)
    held_out, _, chosen = plots.lambda_curve(model, ax=ax).lines
    strengths, losses = held_out.get_data()
    assert chosen.get_xdata()[0] == pytest.approx(1 / np.ravel(model.C_)[0], rel=1e-2)
    assert losses[strengths == chosen.get_xdata()[0]] == pytest.approx(losses.min(), rel=0.02)


def test_a_path_is_drawn_largest_term_first(ax):
    path = oddsmith.logistic_path(EXAMS.X * [100, 1], EXAMS.y)
    plots.coefficient_path(path, ax=ax)
    assert_allclose([line.get_ydata() for line in ax.lines], path.coefs.T[::-1])


def test_the_learning_curves_close_with_more_rows(ax):
    data = examples.ring(400)
    model = LogisticRegression(10, degree=4).fit(data.X, data.y)
    held_out, training, _ = plots.learning_curve(model, data.X, data.y, ax=ax).lines
    gap = held_out.get_ydata() - training.get_ydata()
    assert gap[0] > 2 * gap[-1] > 0


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("C", [1, np.inf])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_each_effect_is_the_change_in_log_odds_that_it_names(customers, degree, C, n_classes):
    _, X, y = customers
    X = X[["months", "plan", "bill"]]
    y = y.where((np.arange(400) % 4 > 0) | (n_classes == 2), "perhaps")
    model = LogisticRegression(C, degree=degree).fit(X, y)
    effects = RankedEffects(model.model_, inputs_of(X)).effects(0, 100)
    assert len(effects) == (n_classes - 1) * (2 + 2 * degree)
    typical = {name: np.quantile(X[name], 0.5, method="lower") for name in ("months", "bill")}
    for effect in effects:
        pair = [0, 1] if effect.level is None else [effect.reference, effect.level]
        rows = pd.DataFrame(typical | {"plan": "monthly"} | {effect.subject: pair})
        logs = model.predict_log_proba(rows.astype({"months": float, "bill": float}))
        odds = logs[:, list(model.classes_).index(effect.outcome or "yes")] - logs[:, 0]
        assert effect.coef == pytest.approx(odds[1] - odds[0], abs=1e-3 if degree > 1 else 1e-9)


def test_effects_are_ranked_whatever_the_units_and_carry_their_intervals(ax):
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 2)) * [0.001, 1000] + [0, 1e9]
    model = Ridge(0).fit(X, 100 * X[:, 0] + 0.001 * X[:, 1] + random.normal(size=500))
    plots.effects(model, X, ax=ax)
    assert [text.get_text() for text in ax.get_yticklabels()] == ["x2 +1,000", "x1 +0.001"]
    summary, steps = model.summary(), np.array([[1000], [0.001]])
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert_allclose(ends, steps * np.column_stack([summary.low, summary.high])[[2, 1]])
