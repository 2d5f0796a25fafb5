"""Marginal effects and intervals on predictions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit, softmax
from statsmodels.discrete.discrete_model import Logit
from statsmodels.regression.linear_model import OLS

from oddsmith import InputError, LogisticRegression, Ridge
from oddsmith.inference import measure


@pytest.mark.parametrize("kind", ["binary", "multinomial"])
@pytest.mark.parametrize("errors", ["plain", "robust"])
def test_slopes_match_statsmodels(study, kind, errors, ours, theirs):
    _, design, targets = study
    X, y = design[:, 1:], targets[kind]
    found = ours(errors=errors).fit(X, y).marginal_effects(X, y)
    expected = theirs(y, design, cov_type="HC0" if errors == "robust" else "nonrobust").get_margeff()
    assert_allclose(found.effect, expected.margeff.T, rtol=1e-6)
    assert_allclose(found.se, expected.margeff_se.T, rtol=1e-6)


def test_a_level_matches_the_discrete_change_of_statsmodels(study):
    X, design, targets = study
    X, y = X.assign(region=np.where(X.region == "north", "north", "else")), targets["binary"]
    found = LogisticRegression(np.inf).fit(X, y).marginal_effects(X, y)
    expected = Logit(y, np.delete(design, 3, axis=1)).fit(disp=0).get_margeff(dummy=True)
    assert list(found.terms) == ["age", "region=north", "dose"]
    assert_allclose([found.effect, found.se], [expected.margeff, expected.margeff_se], rtol=1e-6)


def delta_method(function, fit):
    """By central differences, around a statsmodels fit."""
    shape, coef = fit.params.T.shape, fit.params.T.ravel()
    steps = np.diag(fit.bse.T.ravel() * 1e-4)
    changes = [
        function((coef + step).reshape(shape)) - function((coef - step).reshape(shape)) for step in steps
    ]
    gradient = np.stack(changes, axis=-1) / (2 * steps.diagonal())
    return function(coef.reshape(shape)), np.sqrt(((gradient @ fit.cov_params()) * gradient).sum(axis=-1))


def predictions(kind, design, coef):
    scores = design @ np.atleast_2d(coef).T
    return scores if kind == "linear" else softmax(np.column_stack([np.zeros(len(design)), scores]), axis=1)


@pytest.mark.parametrize("per_pass", [1, 10**6])
def test_effects_run_through_powers_and_move_whole_categories(
    study, kind, ours, theirs, per_pass, monkeypatch
):
    monkeypatch.setattr("oddsmith.inference.delta_method._SLAB_NUMBERS", per_pass)
    X, _, targets = study

    def terms(frame):
        a, d, region = frame.age, frame.dose, frame.region
        return np.column_stack([a**0, a, region == "north", region == "west", d, a * a, a * d, d * d])

    step = 1e-3
    changes = [
        (X.assign(age=X.age + step), X.assign(age=X.age - step), 2 * step),
        *((X.assign(region=level), X.assign(region="east"), 1) for level in ("north", "west")),
        (X.assign(dose=X.dose + step), X.assign(dose=X.dose - step), 2 * step),
    ]
    changes = [(terms(after), terms(before), size) for after, before, size in changes]

    def averages(coef):
        moves = [(predictions(kind, a, coef) - predictions(kind, b, coef)) / size for a, b, size in changes]
        return np.mean(moves, axis=1).T[int(kind == "binary") :].squeeze()

    found = ours(degree=2).fit(X, targets[kind]).marginal_effects(X, targets[kind])
    assert_allclose(
        [found.effect, found.se], delta_method(averages, theirs(targets[kind], terms(X))), rtol=1e-5
    )


def test_effects_average_over_row_weights_but_not_class_weights(study):
    _, design, targets = study
    X, y, weights = design[:, 1:], targets["binary"], 1 + np.arange(len(design)) % 3
    model = LogisticRegression(np.inf, class_weight={1: 6}).fit(X, y, weights)
    slope = np.average(model.predict_proba(X).prod(axis=1), weights=weights)
    assert_allclose(model.marginal_effects(X, y, weights).effect, slope * model.coef_[0], rtol=1e-9)


@pytest.mark.parametrize("kind", ["binary", "multinomial"])
def test_intervals_on_probabilities_are_those_of_the_log_odds(study, kind, ours, theirs):
    X, design, targets = study
    model = ours().fit(X, targets[kind])
    centre, se = delta_method(
        lambda coef: logit(predictions(kind, design, coef)), theirs(targets[kind], design)
    )
    estimate, low, high = model.predict_interval(X)
    assert_allclose(estimate, model.predict_proba(X))
    assert_allclose(logit([low, high]), [centre - 1.959964 * se, centre + 1.959964 * se], atol=1e-6)


def test_intervals_on_a_mean_match_statsmodels(study):
    X, design, targets = study
    y, offset = targets["linear"], np.cos(design[:, 1])
    _, low, high = Ridge(0).fit(X, y, offset=offset).predict_interval(X, offset, level=0.8)
    expected = OLS(y - offset, design).fit().get_prediction(design).conf_int(alpha=0.2) + offset[:, None]
    assert_allclose(np.column_stack([low, high]), expected, atol=1e-9)


def test_a_model_too_large_to_keep_its_covariance_gets_it_from_the_rows(study, monkeypatch):
    X, _, targets = study
    y = targets["multinomial"]
    kept = LogisticRegression(np.inf, errors="robust").fit(X, y)
    monkeypatch.setattr(measure, "MOST_KEPT_COVARIANCES", 10)
    large = LogisticRegression(np.inf, errors="robust").fit(X, y)
    with pytest.raises(InputError, match="training="):
        large.predict_interval(X)
    assert_allclose(large.predict_interval(X, training={"X": X, "y": y}), kept.predict_interval(X))
    assert_allclose(large.marginal_effects(X, y).se, kept.marginal_effects(X, y).se)
    assert_allclose(large.column_tests(X, y).p, kept.column_tests(X, y).p)
