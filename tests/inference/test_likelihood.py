"""Profile intervals, tests of columns and Firth's method, against fits made the slow way."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from scipy.stats import chi2

from oddsmith import InputError, LogisticRegression, Ridge, SeparationError


def lowest_deviance(design, y, held, value, firth=False):
    """With one coefficient held, by a general optimiser. Coefficients run class by class."""
    scale = np.tile(np.sqrt((design**2).mean(axis=0)), y.max())

    def deviance(others):
        coef = np.insert(others, held, value * scale[held]) if held is not None else others
        scores = design @ (coef / scale).reshape(y.max(), -1).T
        logs = log_softmax(np.column_stack([np.zeros(len(y)), scores]), axis=1)
        penalty = np.linalg.slogdet(design.T * np.exp(logs.sum(axis=1)) @ design)[1] if firth else 0
        return -2 * logs[np.arange(len(y)), y].sum() - penalty

    return minimize(deviance, np.zeros(len(scale) - (held is not None)), method="BFGS").fun


@pytest.mark.parametrize(("kind", "firth"), [("binary", False), ("multinomial", False), ("binary", True)])
def test_the_deviance_rises_by_the_quantile_at_each_profile_limit(study, kind, firth):
    X, design, targets = study
    X, design, y = X[:60], design[:60], targets[kind][:60]
    found = LogisticRegression(np.inf, firth=firth).fit(X, y).profile_intervals(X, y, level=0.9)
    lowest = lowest_deviance(design, y, None, 0, firth)
    assert (found.low < found.coef).all() and (found.coef < found.high).all()
    for held in (0, 3, found.coef.size - 1):
        for limit in (found.low.flat[held], found.high.flat[held]):
            rise = lowest_deviance(design, y, held, limit, firth) - lowest
            assert rise == pytest.approx(chi2.ppf(0.9, 1), abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_profiles_and_tests_hold_close_to_separation(seed):
    random = np.random.default_rng(seed)
    X = random.standard_t(2, size=(40, 3))
    y = (X[:, 0] > 0).astype(int)
    X = np.vstack([X, X[np.argsort(np.abs(X[:, 0]))[:4]]])
    y = np.append(y, X[40:, 0] <= 0)
    model = LogisticRegression(np.inf).fit(X, y)
    found, tests = model.profile_intervals(X, y), model.column_tests(X, y)
    for column in range(3):
        others = np.delete(X, column, axis=1)
        for value, rise in [(0, tests.statistic[column])] + [
            (limits[column + 1], chi2.ppf(0.95, 1)) for limits in (found.low, found.high)
        ]:
            held = LogisticRegression(np.inf).fit(others, y, offset=value * X[:, column])
            assert held.summary().deviance - found.deviance == pytest.approx(rise, abs=1e-6)


def test_a_column_test_compares_the_fits_with_and_without_it(study, kind, ours, theirs):
    X, design, targets = study
    y = targets[kind]
    tests, full = ours().fit(X, y).column_tests(X[X.columns[::-1]], y), theirs(y, design)
    assert list(tests.columns) == list(X.columns)
    for at, terms in enumerate([[1], [2, 3], [4]]):
        without = theirs(y, np.delete(design, terms, axis=1))
        df, ratio = full.params.size - without.params.size, 2 * (full.llf - without.llf)
        expected = full.compare_f_test(without) if kind == "linear" else (ratio, chi2.sf(ratio, df), df)
        assert (tests.statistic[at], tests.p[at], tests.df[at]) == pytest.approx(expected, rel=1e-6)


@pytest.mark.filterwarnings("ignore:Not estimable")
@pytest.mark.parametrize("degree", [1, 2])
def test_aliased_terms_step_in_for_a_column_that_is_left_out(study, degree):
    X, _, targets = study
    y = targets["binary"]
    X = X.assign(coast=np.where(X.region == "north", "no", "yes"), one=1.0)
    model = LogisticRegression(np.inf, degree=degree).fit(X, y)
    tests, full = model.column_tests(X, y), model.summary()
    assert list(tests.df[[1, 3, 4]]) == [1, 0, 0]
    for at, column in enumerate(X):
        without = LogisticRegression(np.inf, degree=degree).fit(X.drop(columns=column), y).summary()
        assert tests.df[at] == without.df_residual - full.df_residual
        assert np.nan_to_num(tests.statistic[at]) == pytest.approx(without.deviance - full.deviance, abs=1e-6)
    assert np.isnan(model.profile_intervals(X, y).low).tolist() == (~full.estimable).tolist()


def test_robust_errors_bring_wald_tests_and_no_profile(study):
    from statsmodels.discrete.discrete_model import Logit

    X, design, targets = study
    y = targets["binary"]
    model = LogisticRegression(np.inf, errors="robust").fit(X, y)
    expected = Logit(y, design).fit(disp=0, cov_type="HC0").wald_test(np.eye(5)[2:4], scalar=True)
    assert model.column_tests(X, y).p[1] == pytest.approx(expected.pvalue, rel=1e-6)
    with pytest.raises(InputError, match="rest on the likelihood"):
        model.profile_intervals(X, y)


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    X, y, counts = pd.DataFrame({"arm": ["a", "a", "b"]}), [0, 1, 1], [7, 3, 12]
    with pytest.raises(SeparationError, match="firth=True"):
        LogisticRegression(np.inf).fit(X, y, counts)
    summary = LogisticRegression(firth=True).fit(X, y, counts).summary()
    assert_allclose(summary.odds_ratio, [3.5 / 7.5, (12.5 / 0.5) / (3.5 / 7.5)], rtol=1e-7)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
def test_firth_solves_its_score_equations_under_complete_separation(seed):
    random = np.random.default_rng(seed)
    rows, columns = random.choice([12, 200, 3000]), random.integers(1, 6)
    plain = random.normal(size=(rows, columns))
    y = plain[:, 0] > np.median(plain[:, 0])
    X = plain * 10.0 ** random.integers(-6, 7, columns)
    p = expit(LogisticRegression(firth=True).fit(X, y).decision_function(X))
    design = np.column_stack([np.ones(rows), plain])
    leverage = (np.linalg.qr(design * np.sqrt(p * (1 - p))[:, None])[0] ** 2).sum(axis=1)
    assert_allclose(design.T @ (y - p + leverage * (0.5 - p)), 0, atol=1e-6)


def test_firth_is_the_same_on_nearly_equal_columns(study):
    _, design, targets = study
    a, b, y = np.round(design[:, 1]), np.round(design[:, 4] * 64) / 64, targets["binary"]
    found = []
    for X, unit in [(np.column_stack([a, b]), 1), (np.column_stack([a, a + b * 2.0**-18]), 2.0**-18)]:
        summary = LogisticRegression(firth=True).fit(X, y).profile_intervals(X, y)
        found.append(unit * np.array([summary.coef[2], summary.low[2], summary.high[2]]))
    assert_allclose(*found, rtol=1e-5)


def test_firth_is_for_two_classes(study):
    X, _, targets = study
    with pytest.raises(InputError, match="3 classes"):
        LogisticRegression(firth=True).fit(X, targets["multinomial"])


def test_other_rows_and_penalised_models_are_refused(study):
    X, _, targets = study
    y = targets["binary"]
    model = LogisticRegression(np.inf).fit(X, y)
    for rows in [(X[1:], y[1:]), (X, y[::-1]), (X, y + 1), (X, y, 2.0), (X, y, None, y), (X, 0 * y)]:
        with pytest.raises(InputError, match="not the rows"):
            model.column_tests(*rows)
    with pytest.raises(InputError, match="'dose' has a missing value"):
        model.column_tests(X.assign(dose=np.nan), y)
    with pytest.raises(InputError, match="alpha=0"):
        Ridge().fit(X, y).column_tests(X, y)


def test_95_percent_intervals_cover_the_truth():
    random, truth, trials = np.random.default_rng(0), np.array([-0.5, 0.8, -0.4, 0.0]), 250
    covered = {name: [] for name in ("wald", "profile", "firth", "clustered", "t", "probability")}
    for _ in range(trials):
        X = random.normal(size=(300, 3))
        scores = truth[0] + X @ truth[1:]
        y, twice = scores + random.logistic(size=len(X)) > 0, np.arange(600) // 2
        model = LogisticRegression(np.inf).fit(X, y)
        summaries = {
            "wald": model.summary(),
            "profile": model.profile_intervals(X, y),
            "firth": LogisticRegression(firth=True).fit(X, y).summary(),
            "clustered": LogisticRegression(np.inf).fit(X[twice], y[twice], cluster=twice).summary(),
            "t": Ridge(0).fit(X[:8], scores[:8] + random.normal(size=8)).summary(),
        }
        for name, summary in summaries.items():
            covered[name].append((summary.low < truth) & (truth < summary.high))
        _, low, high = model.predict_interval(X[:4])
        covered["probability"].append((low[:, 1] < expit(scores[:4])) & (expit(scores[:4]) < high[:, 1]))
    for name, hits in covered.items():
        # One trial's intervals are not independent, so the chance error is that of the trials' shares.
        shares = np.mean(hits, axis=1)
        assert abs(shares.mean() - 0.95) < 3 * shares.std() / np.sqrt(trials) < 0.04, name
