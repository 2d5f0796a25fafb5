"""Plain, robust and clustered standard errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from oddsmith import InputError, LogisticRegression, Ridge
from oddsmith.inference import sandwich


def test_plain_errors_match_statsmodels(study, kind, ours, theirs):
    X, design, targets = study
    summary, expected = ours().fit(X, targets[kind]).summary(0.9), theirs(targets[kind], design)
    assert_allclose(summary.coef, expected.params.T, rtol=1e-7)
    assert_allclose(summary.se, expected.bse.T, rtol=1e-8)
    assert_allclose(summary.p, expected.pvalues.T, rtol=1e-6)
    assert_allclose(np.stack([summary.low, summary.high], -1), expected.conf_int(0.1), rtol=1e-6)
    assert summary.log_likelihood == pytest.approx(expected.llf)
    if kind == "linear":
        # R counts the variance of the errors as a parameter.
        assert (summary.aic, summary.bic) == pytest.approx((expected.aic + 2, expected.bic + np.log(len(X))))
        assert (summary.r2, summary.adjusted_r2) == pytest.approx((expected.rsquared, expected.rsquared_adj))
    else:
        assert (summary.aic, summary.bic) == pytest.approx((expected.aic, expected.bic))
        assert summary.pseudo_r2 == pytest.approx(expected.prsquared, rel=1e-5)


def test_robust_errors_match_statsmodels(study, kind, ours, theirs):
    X, design, targets = study
    y = targets[kind]
    expected = theirs(y, design, cov_type="HC0").bse.T
    assert_allclose(ours(errors="robust").fit(X, y).summary().se, expected, rtol=1e-8)
    plain = ours().fit(X, y)
    assert_allclose(plain.with_errors(X, y).summary().se, expected, rtol=1e-8)
    assert plain.model_.statistics.errors == "plain"


@pytest.mark.parametrize(("clusters", "at_once"), [(40, 10**6), (40, 60), (3, 10**6)])
def test_clustered_errors_match_statsmodels(study, kind, ours, theirs, clusters, at_once, monkeypatch):
    monkeypatch.setattr(sandwich, "CLUSTER_SUMS_AT_ONCE", at_once)
    X, design, targets = study
    y, cluster = targets[kind], np.random.default_rng(1).integers(clusters, size=len(X))
    expected = theirs(y, design, cov_type="cluster", cov_kwds={"groups": cluster})
    for model in (ours().fit(X, y, cluster=cluster), ours().fit(X, y).with_errors(X, y, cluster=cluster)):
        assert_allclose(model.summary().se, expected.bse.T, rtol=1e-6)
        assert_allclose(model.summary().p, expected.pvalues.T, rtol=1e-4)
        assert list(np.isnan(model.column_tests(X, y).p)) == list(model.column_tests(X, y).df >= clusters)


@pytest.mark.parametrize("errors", ["plain", "robust", "clustered"])
def test_weights_count_as_repeated_rows(study, kind, ours, errors):
    X, _, targets = study
    y, weights = targets[kind], np.random.default_rng(2).integers(4, size=len(X))
    cluster, rows = np.arange(len(X)) // 2, np.repeat(np.arange(len(X)), weights)
    clusters = (cluster, cluster[rows]) if errors == "clustered" else (None, None)
    weighted = ours(errors=errors).fit(X, y, weights, cluster=clusters[0]).summary()
    repeated = ours(errors=errors).fit(X.iloc[rows], y[rows], cluster=clusters[1]).summary()
    for figure in ("se", "p", "null_deviance", "bic"):
        assert_allclose(getattr(weighted, figure), getattr(repeated, figure), rtol=1e-6)


def test_class_weights_bring_robust_errors(study):
    X, design, targets = study
    y = targets["binary"]
    summary = LogisticRegression(np.inf, class_weight={0: 1, 1: 5}).fit(X, y).summary()
    weights, p = np.where(y, 5, 1), expit(design @ summary.coef)
    bread = np.linalg.inv(design.T * (weights * p * (1 - p)) @ design)
    meat = design.T * (weights * (y - p)) ** 2 @ design
    assert_allclose(summary.se, np.sqrt(np.diag(bread @ meat @ bread)), rtol=1e-8)
    assert np.isnan(summary.aic)
    assert "robust" in str(summary)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("has_offset", [True, False])
def test_the_null_model_keeps_the_intercept_and_offset(study, intercept, has_offset):
    _, design, targets = study
    y, offset = targets["binary"], np.sin(design[:, 1]) * has_offset
    model = LogisticRegression(np.inf, fit_intercept=intercept)
    summary = model.fit(design[:, 1:], y, offset=offset if has_offset else None).summary()
    expected = GLM(y, design[:, int(not intercept) :], Binomial(), offset).fit(tol=1e-13)
    null = 2 * np.logaddexp(0, np.where(y, -offset, offset)).sum()
    assert_allclose(summary.se, expected.bse, rtol=1e-6)
    assert summary.null_deviance == pytest.approx(expected.null_deviance if intercept else null)


def test_each_output_has_the_errors_of_its_own_fit(study):
    X, _, targets = study
    labels, numbers = targets["multinomial"], np.column_stack([targets["linear"], targets["binary"]])
    for errors in ("plain", "robust"):
        pairs = [
            (LogisticRegression(np.inf, multiclass="ovr", errors=errors), labels, np.eye(3)[labels].T),
            (Ridge(0, errors=errors), numbers, numbers.T),
        ]
        for model, y, each in pairs:
            together, apart = model.fit(X, y).summary(), [model.fit(X, one).summary() for one in each]
            for figure in ("se", "p", "null_deviance", "aic"):
                assert_allclose(getattr(together, figure), [getattr(one, figure) for one in apart], rtol=1e-6)


@pytest.mark.parametrize("errors", ["plain", "robust"])
def test_errors_keep_their_digits_in_any_units_and_on_nearly_equal_columns(study, kind, ours, errors):
    _, design, targets = study
    a, b = np.round(design[:, 1] * 64) / 64, np.round(design[:, 4] * 64) / 64
    expected = ours(errors=errors).fit(np.column_stack([a, b]), targets[kind]).summary().z[..., 2]
    for columns in ([a + 2.0**31, b * 1e-9], [a, a + b * 2.0**-22]):
        found = ours(errors=errors).fit(np.column_stack(columns), targets[kind]).summary().z[..., 2]
        assert_allclose(found, expected, rtol=1e-5)


def test_a_large_fit_uses_every_row_for_its_errors():
    random = np.random.default_rng(3)
    X = random.normal(size=(60_000, 30))
    y = X[:, 0] + random.logistic(size=len(X)) > 0
    summary = LogisticRegression(np.inf).fit(X, y).summary()
    design = np.column_stack([np.ones(len(X)), X])
    p = expit(design @ summary.coef)
    assert_allclose(summary.se, np.sqrt(np.diag(np.linalg.inv(design.T * (p * (1 - p)) @ design))), rtol=1e-6)


def test_clustered_errors_need_clusters(study):
    X, _, targets = study
    with pytest.raises(InputError, match="each row's cluster"):
        LogisticRegression(np.inf, errors="clustered").fit(X, targets["binary"])
    with pytest.raises(InputError, match="at least two clusters"):
        LogisticRegression(np.inf).fit(X, targets["binary"], cluster=np.zeros(len(X)))
