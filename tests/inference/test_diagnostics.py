import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats.outliers_influence import variance_inflation_factor

import oddsmith
from oddsmith import AdditiveClassifier, InputError, LogisticRegression, Ridge
from oddsmith.checks import rows
from oddsmith.files.opening import open_data

FORMULA = "y ~ age + region + dose"


@pytest.fixture
def data(study):
    X, _, targets = study
    random = np.random.default_rng(1)
    trials = random.integers(1, 9, len(X))
    return X.assign(
        y=targets["binary"],
        size=targets["linear"],
        kind=targets["multinomial"],
        w=random.integers(1, 4, len(X)),
        o=random.normal(0, 0.3, len(X)),
        n=trials,
        hits=random.binomial(trials, 1 / (1 + np.exp(1 - 0.3 * X.dose))),
    )


@pytest.mark.parametrize("name", ["reference_level", "interaction", "natural_spline"])
def test_figures_match_r(reference, name):
    case = json.loads((reference / "models/models.json").read_text())[name]
    path = reference / "models" / case["file"]
    for given in (path, pd.read_csv(path)):
        model = oddsmith.fit(case["formula"], given)
        found = {f"{kind}_residuals": model.residuals(given, kind=kind) for kind in ("deviance", "pearson")}
        found |= {"leverage": model.leverage(given), "cooks_distance": model.cooks_distance(given)}
        for key, values in found.items():
            np.testing.assert_allclose(values[: len(case[key])], case[key], rtol=1e-6)
        if "gvif" in case:
            np.testing.assert_allclose([*model.vif(given).values()], [*case["gvif"].values()], rtol=1e-6)


@pytest.mark.parametrize("target", ["y", "hits"])
def test_rows_match_statsmodels_with_weights_offsets_and_gaps(study, data, target):
    data.loc[[3, 50], "age"], data.loc[7, "w"] = np.nan, 0
    kept = data.age.notna() & (data.w > 0)
    trials = data.n if target == "hits" else 1
    options = {"trials": "n"} if target == "hits" else {}
    model = oddsmith.fit(f"{target} ~ age + region + dose + offset(o)", data, weights="w", **options)
    share, weights = (data[target] / trials)[kept], (data.w * trials)[kept]
    fit = sm.GLM(share, study[1][kept], sm.families.Binomial(), offset=data.o[kept], var_weights=weights).fit(
        tol=1e-13
    )
    influence = fit.get_influence(observed=False)
    pairs = [
        (model.residuals(data), fit.resid_deviance),
        (model.residuals(data, "pearson"), fit.resid_pearson),
        (model.residuals(data, kind="response"), fit.resid_response),
        (model.residuals(data, kind="working"), fit.resid_working),
        (model.leverage(data), influence.hat_matrix_diag),
        (model.cooks_distance(data), influence.cooks_distance[0]),
    ]
    for ours, theirs in pairs:
        assert np.isnan(ours[~kept]).all()
        np.testing.assert_allclose(ours[kept], theirs, rtol=1e-6, atol=1e-9)


def test_regression_matches_statsmodels(study, data):
    X, design, _ = study
    model, influence = Ridge(0).fit(X, data["size"]), sm.OLS(data["size"], design).fit().get_influence()
    given = X, data["size"]
    np.testing.assert_allclose(
        model.residuals(*given, kind="standardized"), influence.resid_studentized_internal
    )
    np.testing.assert_allclose(
        model.residuals(*given, kind="studentized"), influence.resid_studentized_external
    )
    np.testing.assert_allclose(model.cooks_distance(*given), influence.cooks_distance[0])
    found = model.vif(*given)
    assert [found["age"], found["dose"]] == pytest.approx(
        [variance_inflation_factor(design, at) for at in (1, 4)]
    )
    correlations, others = np.corrcoef(design[:, 1:].T), [0, 3]
    parts = np.linalg.det(correlations[1:3, 1:3]) * np.linalg.det(correlations[np.ix_(others, others)])
    assert found["region"] == pytest.approx(parts / np.linalg.det(correlations))


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"survey_weights": "w"}, {"firth": True}])
def test_squared_residuals_are_the_deviance_and_leverages_the_coefficients(data, options):
    model = oddsmith.fit(FORMULA, data, **options)
    assert np.square(model.residuals(data)).sum() == pytest.approx(model.summary().deviance)
    assert model.leverage(data).sum() == pytest.approx(5)


def test_streamed_files_keep_the_order_of_their_rows(data, tmp_path):
    data.loc[[0, 150, 399], "dose"] = np.nan
    for at in range(4):
        data[100 * at : 100 * at + 100].to_csv(tmp_path / f"{at}.csv", index=False)
    model = oddsmith.fit(FORMULA, data)
    with open_data(tmp_path, model.model_.spec.files, memory=1000) as opened:
        assert not opened.source.resident
        streamed = rows.cooks_distance(model.model_, opened.source)
    np.testing.assert_allclose(streamed, model.cooks_distance(data))


def test_residuals_serve_any_model_and_new_rows(study, data):
    X, events = study[0], data.y == 1
    for model in (LogisticRegression(), LogisticRegression(np.inf), AdditiveClassifier()):
        found = model.fit(X, data.y).residuals(X[events], data.y[events], kind="response")
        np.testing.assert_allclose(found, model.predict_proba(X[events])[:, 0])
    model = oddsmith.fit("kind ~ age", data, reference={"kind": 2})
    expected = np.eye(3)[data.kind] - model.predict_proba(data)
    np.testing.assert_allclose(model.residuals(data, kind="response"), expected)


def test_figures_with_no_meaning_are_refused(data):
    refusals = [
        ("kind ~ age", {}, "residuals", "three or more classes"),
        ("kind ~ age", {}, "vif", "no meaning"),
        ("kind ~ age", {"order": [0, 1, 2]}, "leverage", "three or more classes"),
        ("kind ~ age", {}, "validate", "two classes"),
        ("y ~ age", {"matched": "n"}, "cooks_distance", "matched model"),
        ("y ~ age", {"alpha": 1}, "leverage", "penalty"),
        ("y ~ age", {"alpha": 1}, "calibration_test", "new_rows=True"),
        ("y ~ age", {"cluster": "n"}, "calibration_test", "independent rows"),
        ("size ~ age", {}, "calibration_test", "probability of an event"),
    ]
    for formula, options, method, words in refusals:
        with pytest.raises(InputError, match=words):
            getattr(oddsmith.fit(formula, data, **options), method)(data)
    for method in ("leverage", "validate"):
        with pytest.raises(InputError, match="not the rows"):
            getattr(oddsmith.fit("y ~ age", data), method)(data.assign(age=data.dose))


def test_calibration_test_follows_its_definition_and_counts_weights_as_rows(data):
    model = oddsmith.fit(FORMULA, data, weights="w")
    repeated = data.loc[data.index.repeat(data.w)]
    risks = model.predict_proba(repeated)[:, 1]
    groups = pd.DataFrame({"y": repeated.y, "p": risks, "n": 1}).groupby(pd.qcut(risks, 10).codes).sum()
    statistic = (np.square(groups.y - groups.p) / (groups.p * (1 - groups.p / groups.n))).sum()
    for new_rows, df in ((False, 8), (True, 10)):
        found = model.calibration_test(data, new_rows=new_rows)
        assert (found.statistic, found.p) == pytest.approx((statistic, stats.chi2.sf(statistic, df)))


def test_trials_are_checked_as_their_single_rows(data):
    single = pd.concat([data.assign(y=1, w=data.hits), data.assign(y=0, w=data.n - data.hits)])
    grouped, plain = (
        oddsmith.fit("hits ~ dose", data, trials="n"),
        oddsmith.fit("y ~ dose", single, weights="w"),
    )
    assert grouped.calibration_test(data).p == pytest.approx(plain.calibration_test(single).p)
    assert grouped.validate(data, resamples=2).apparent == pytest.approx(
        plain.validate(single, resamples=2).apparent
    )


def test_validation_equals_a_bootstrap_by_hand(study, data):
    design, y, random, gaps = study[1], data.y.to_numpy(), np.random.default_rng(3), []
    for _ in range(10):
        drawn = np.repeat(np.arange(len(y)), random.multinomial(len(y), np.full(len(y), 1 / len(y))))
        scores = design @ sm.Logit(y[drawn], design[drawn]).fit(disp=0).params
        slope = sm.Logit(y, sm.add_constant(scores)).fit(disp=0).params[1]
        gaps.append([roc_auc_score(y[drawn], scores[drawn]) - roc_auc_score(y, scores), 1 - slope])
    found = oddsmith.fit(FORMULA, data).validate(data, resamples=10, seed=3)
    assert [found.optimism["auc"], found.optimism["slope"]] == pytest.approx(np.mean(gaps, axis=0), abs=1e-5)


def test_validation_survives_separated_resamples_and_lost_levels(data):
    data = data[:80].copy()
    data.loc[[data.y.idxmax(), data.y.idxmin()], "region"] = "a rare baseline"
    found = oddsmith.fit(FORMULA, data).validate(data, resamples=25)
    assert found.resamples == 25 and found.separated > 5 and "Firth" in repr(found)
    assert 0.4 < found.corrected["auc"] < found.apparent["auc"] and 0 < found.corrected["slope"] < 1


def test_copies_of_a_cluster_are_drawn_together(data):
    copies = data[:60].assign(person=range(60)).loc[np.repeat(range(60), 5)]
    apart, together = (
        oddsmith.fit("size ~ age + region + o", copies, **options)
        .validate(copies, resamples=40)
        .optimism["r2"]
        for options in ({}, {"cluster": "person"})
    )
    assert together > 2.5 * apart > 0
