"""Survey errors, against their definition, R's survey package and their own promise of coverage."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import oddsmith
from oddsmith import DataWarning, InputError, LogisticRegression, Ridge

TRUTH = np.array([-0.5, 0.8])
DESIGN = {"survey_weights": "w", "survey_strata": "stratum", "cluster": "village"}


def survey(rng, villages=25, size=5):
    """Four strata of unequal weight. Neighbours are alike, and the chance of being drawn depends on y."""
    village = np.arange(4 * villages).repeat(size)
    x = rng.normal(size=len(village)) + rng.normal(size=4 * villages)[village]
    noise = 0.7 * rng.normal(size=4 * villages)[village] + np.sqrt(0.51) * rng.normal(size=len(village))
    y = stats.norm.cdf(noise) < expit(TRUTH[0] + TRUTH[1] * x)
    chance, stratum = np.where(y, 1.0, 0.6), village // villages
    columns = {"x": x, "y": y, "w": (10 + 5 * stratum) / chance, "stratum": stratum}
    return pd.DataFrame(columns | {"village": village % villages})[rng.uniform(size=len(x)) < chance]


def by_definition(data, coef, units):
    X = np.column_stack([np.ones(len(data)), data.x.fillna(0)])
    p, w = expit(X @ coef), (data.w * data.x.notna()).to_numpy()
    totals = pd.DataFrame(X * (w * (data.y - p)).to_numpy()[:, None]).groupby(units).sum()
    meat = sum(len(own) * np.cov(own.T) for _, own in totals.groupby(level=0))
    bread = np.linalg.inv(X.T * (w * p * (1 - p)) @ X)
    return np.sqrt(np.diag(bread @ meat @ bread))


@pytest.mark.parametrize("strata", [None, "stratum"])
@pytest.mark.parametrize("cluster", [None, "village"])
def test_rows_that_are_left_out_stay_in_the_design(strata, cluster, tmp_path):
    data = survey(np.random.default_rng(0))
    data["x"] = data.x.mask(data.village == 3)
    data.to_csv(path := tmp_path / "survey.csv", index=False)
    rows = np.arange(len(data))
    units = [data[strata].to_numpy() if strata else 0 * rows, data[cluster].to_numpy() if cluster else rows]
    df = len(set(zip(*(unit[data.x.notna()] for unit in units), strict=True))) - len(set(units[0])) - 1
    for given, options in ((data, {}), (path, {"memory": "10kB"})):
        model = oddsmith.fit(
            "y ~ x", given, survey_weights="w", survey_strata=strata, cluster=cluster, **options
        )
        model.save(tmp_path / "model.json")
        summary = oddsmith.load(tmp_path / "model.json").summary()
        assert_allclose(summary.se, by_definition(data, summary.coef, units), rtol=1e-7)
        assert summary.df_residual == df and np.isnan(summary.aic)
        assert_allclose(summary.p, 2 * stats.t.sf(abs(summary.z), df))
        assert_allclose(model.column_tests(given).p, summary.p[1:])


def test_intervals_cover_as_often_as_they_say():
    rng = np.random.default_rng(1)
    summaries = [oddsmith.fit("y ~ x", survey(rng), **DESIGN).summary() for _ in range(500)]
    assert 0.935 <= np.mean([(each.low < TRUTH) & (each.high > TRUTH) for each in summaries]) <= 0.965


def test_fractions_are_survey_weights_and_whole_numbers_are_counts():
    data = survey(np.random.default_rng(2))
    X, expected = data[["x"]], oddsmith.fit("y ~ x", data, survey_weights="w").summary()
    for errors, scale in (("auto", 1), ("robust", 1000.1)):
        found = LogisticRegression(np.inf, errors=errors).fit(X, data.y, data.w * scale).summary()
        assert_allclose([*found.se, found.deviance], [*expected.se, expected.deviance], rtol=1e-7)
    counted = LogisticRegression(np.inf).fit(X, data.y, data.w * 3).summary()
    assert "--survey-weight" in str(counted) and f"{data.w.sum() * 3:,.0f} in all" in " ".join(counted.notes)
    plain = LogisticRegression(np.inf, errors="plain").fit(X, data.y, data.w).summary()
    assert_allclose(plain.se, counted.se * np.sqrt(3), rtol=1e-7)


def test_a_stratum_needs_two_units():
    data = survey(np.random.default_rng(3)).query("stratum > 0 or village == 1")
    with pytest.raises(InputError, match="1 of the 4 strata"):
        oddsmith.fit("y ~ x", data, **DESIGN)


@pytest.mark.parametrize("estimator", [LogisticRegression, Ridge])
def test_errors_that_a_penalty_rules_out_are_not_ignored_in_silence(estimator):
    data = survey(np.random.default_rng(4))
    with pytest.warns(DataWarning, match='errors="robust" had no effect'):
        estimator(errors="robust").fit(data[["x"]], data.y)
    with pytest.warns(DataWarning, match="cluster= had no effect"):
        estimator().fit(data[["x"]], data.y, cluster=data.village)


def test_weights_are_scaled_by_their_mean_over_the_incomplete_rows_too():
    """The figures are those of svyglm in R's survey 4.5."""
    i = np.arange(60)
    x, w = i * 7 % 11, 1 + i * 5 % 9
    data = pd.DataFrame({"x": np.where(w == 9, np.nan, x), "w": w, "y": 1.0 * (i * 13 % 17 < 4 + x)})
    data.loc[3, "y"] = np.nan
    model = oddsmith.fit("y ~ x", data, survey_weights="w")
    summary = model.summary()
    assert_allclose([summary.deviance, summary.null_deviance], [57.125885999969, 66.063214225077], rtol=1e-9)
    assert_allclose(summary.se, [0.680112896168, 0.118596400674], rtol=1e-7)
    assert_allclose(model.residuals(data)[:3], [0.818578134499, -1.626207227533, -0.61038503584], rtol=1e-7)
