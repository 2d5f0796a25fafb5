"""Contrasts, nested models, tests of terms and effects, against statsmodels and finite differences."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.special import expit
from statsmodels.stats.anova import anova_lm

import oddsmith
from oddsmith import InputError, LogisticRegression, plots


@pytest.fixture(scope="module")
def data():
    rng, rows = np.random.default_rng(0), 500
    table = pd.DataFrame({"x": rng.uniform(1, 5, rows), "z": rng.normal(size=rows)})
    table["f"], table["g"] = rng.choice(["a", "b", "c"], rows), rng.choice(["u", "v"], rows)
    table["k"], table["family"] = rng.integers(1, 4, rows), np.arange(rows) // 4
    table["size"] = np.sin(table.x) + table.z * (table.f == "b") + rng.logistic(size=rows)
    return table.assign(y=(table["size"] > 0).astype(int), kind=np.digitize(table["size"], [-1, 1]))


def theirs(formula, data, **options):
    return smf.logit(formula, data).fit(disp=False, tol=1e-12, **options)


def test_the_covariance_follows_the_summary(data):
    model = oddsmith.fit("kind ~ f + x", data)
    assert_allclose(
        model.covariance_, smf.mnlogit("kind ~ f + x", data).fit(disp=False).cov_params(), rtol=1e-6
    )
    aliased = oddsmith.fit("y ~ x + I(2 * x) + z", data)
    assert_allclose(np.sqrt(np.diag(aliased.covariance_)), aliased.summary().se)
    assert not hasattr(LogisticRegression().fit(data[["x"]], data.y), "covariance_")


def test_a_contrast_goes_through_interactions(data):
    model, expected = oddsmith.fit("y ~ f * z + log(x)", data), theirs("y ~ f * z + np.log(x)", data)
    found = model.contrast({"z": 2}, {"z": -1})
    wanted = expected.t_test(["3 * z", "3 * z + 3 * f[T.b]:z", "3 * z + 3 * f[T.c]:z"])
    assert found.contrasts[1] == "z=2 against z=-1 at f=b" and "odds ratio" in str(found)
    assert_allclose([found.estimate, found.se, found.p], [wanted.effect, wanted.sd, wanted.pvalue], rtol=1e-6)
    assert_allclose(np.log([found.odds_low, found.odds_high]).T, wanted.conf_int(), rtol=1e-6)
    with pytest.raises(InputError, match="depends on 'z'"):
        model.contrast({"f": "b"}, {"f": "a"})
    with pytest.raises(InputError, match="not a level of 'f'"):
        model.contrast({"f": "d"}, {"f": "a"}, at={"z": 0})


def test_a_contrast_is_the_difference_of_two_scores(data):
    dated = data.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(data.family, "D"))
    first, second = {"x": 4.5, "day": "2024-03-01"}, {"x": 2, "day": pd.Timestamp("2024-01-05")}
    plain = LogisticRegression(alpha=0, degree=2).fit(dated[["x", "g", "z", "day"]], data.y)
    for model in (oddsmith.fit("y ~ ns(x, 3) * g + z + day + offset(x * z)", dated), plain):
        scores = [model.decision_function(dated[:1].assign(g="v", z=0.5, **each)) for each in (first, second)]
        found = model.contrast(first, second, at={"g": "v", "z": 0.5})
        assert_allclose(found.estimate, scores[0] - scores[1], rtol=1e-6)


def test_nested_models_are_compared_by_their_kind_of_errors(data):
    small, large = "~ z + f", "~ f * z + x"
    found = oddsmith.fit(f"y {large}", data).compare(oddsmith.fit(f"y {small}", data))
    assert_allclose(found.statistic, 2 * (theirs(f"y {large}", data).llf - theirs(f"y {small}", data).llf))
    assert (found.df, found.added) == (3, "x + f:z") and "LR χ²" in str(found)
    found = oddsmith.fit(f"size {small}", data).compare(oddsmith.fit(f"size {large}", data))
    expected = anova_lm(*(smf.ols(f"size {right}", data).fit() for right in (small, large))).iloc[1]
    assert_allclose([found.statistic, found.p], [expected["F"], expected["Pr(>F)"]])
    first, second = (oddsmith.fit(f"y {right}", data, errors="robust") for right in (small, large))
    expected = theirs(f"y {large}", data, cov_type="HC0").wald_test("x, f[T.b]:z, f[T.c]:z", scalar=True)
    assert_allclose(first.compare(second).statistic, expected.statistic, rtol=1e-6)


@pytest.mark.parametrize(
    ("other", "rows", "words"),
    [
        ("y ~ z + f", 500, "only the smaller has 'x'"),
        ("y ~ x + z", 499, "rows"),
        ("g ~ x + z", 500, "same target"),
    ],
)
def test_models_that_are_not_nested_are_refused(data, other, rows, words):
    with pytest.raises(InputError, match=words):
        oddsmith.fit("y ~ x", data).compare(oddsmith.fit(other, data[:rows]))


def test_a_term_is_tested_without_the_interactions_that_hold_it(data):
    found = oddsmith.fit("size ~ f * g * z + x", data).column_tests(data)
    expected = anova_lm(smf.ols("size ~ f * g * z + x", data).fit(), typ=2).loc[found.columns]
    assert_allclose([found.statistic, found.df], [expected["F"], expected["df"]], rtol=1e-7)
    # With an empty cell, the interaction has a coefficient fewer.
    gapped = data[(data.f != "c") | (data.g != "v")]
    found = oddsmith.fit("y ~ f * g", gapped).column_tests(gapped)
    deviances = [
        oddsmith.fit(f"y ~ {right}", gapped).summary().deviance for right in ("g", "f", "f + g", "f * g")
    ]
    assert found.df.tolist() == [2, 1, 1]
    assert_allclose(found.statistic, np.subtract(deviances[:3], np.take(deviances, [2, 2, 3])), atol=1e-6)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ ns(x, 4) * f + poly(z, 3):g + factor(k) + offset(x / 10)",
        "y ~ log(x) * z + sqrt(x):f:g + exp(z) + I(x^2 / z^2 > 4) + I(f == 'b'):scale(z) + factor(k) - 1",
        "kind ~ ns(log(x), 2) + f / z + g + factor(k):pmin(x, 3)",
        "size ~ (x + z + f)^2 + g + abs(z) + factor(k) + ifelse(g == 'u', x, 2 * z)",
    ],
)
def test_marginal_effects_are_finite_differences_under_every_kind_of_term(data, formula):
    model = oddsmith.fit(formula, data)

    def mean(**changed):
        rows = data.assign(**changed)
        return model.predict(rows).mean() if formula[0] == "s" else model.predict_proba(rows).mean(axis=0)

    expected = {
        name: (mean(**{name: data[name] + 1e-7}) - mean(**{name: data[name] - 1e-7})) / 2e-7 for name in "xz"
    }
    for name, (first, *levels) in {"f": "abc", "g": "uv", "k": (1, 2, 3)}.items():
        expected |= {f"{name}={level}": mean(**{name: level}) - mean(**{name: first}) for level in levels}
    found = model.marginal_effects(data)
    assert found.terms.tolist() == list(expected)
    by_class = np.atleast_2d(np.transpose(list(expected.values())))
    assert_allclose(np.atleast_2d(found.effect), by_class[formula[0] == "y" :], atol=1e-6)


def test_average_predictions_follow_the_delta_method_and_are_drawn(data):
    model = oddsmith.fit("y ~ z * g + x", data)
    found = model.average_predictions(data, at={"g": "v", "z": [0, 1]})
    X = np.column_stack([np.ones((len(data), 3)), data.x, np.ones(len(data))])
    p = expit(X @ model.summary().coef)
    gradient = (p * (1 - p)) @ X / len(X)
    assert_allclose(
        [found.estimate[1], found.se[1]], [p.mean(), np.sqrt(gradient @ model.covariance_ @ gradient)]
    )
    ax = plots.predictions(model, data, "z", by="g")
    z, drawn = ax.lines[1].get_data()
    assert_allclose(drawn[-1], model.predict_proba(data.assign(g="v", z=z[-1]))[:, 1].mean())
    assert len(ax.collections) == 2 and len(plots.predictions(model, data, "g", by="z").lines) == 3
