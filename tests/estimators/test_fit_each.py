import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import sparse, stats

from oddsmith import InputError, SeparationError, fit_each
from oddsmith.fitting.each import together


@pytest.fixture
def screen():
    random, rows = np.random.default_rng(0), 300
    adjust = random.normal(size=(rows, 3)) * [1, 100, 0.01] + [0, 2000, 0]
    X = random.normal(size=(rows, 12)) + adjust[:, :1]
    X[:, 1] = random.binomial(2, 0.1, rows)
    X[:, 2] = random.lognormal(0, 2, rows)
    score = 3 * X[:, 0] - 2 * adjust[:, 0] - 1 + random.logistic(size=rows)
    return X, score, adjust


def one_by_one(model, X, y, adjust, **options):
    fits = [
        model(1.0 * y, sm.add_constant(np.column_stack([adjust, column])), missing="drop").fit(**options)
        for column in X.T
    ]
    return np.array([[each.params[-1], each.bse[-1], each.pvalues[-1]] for each in fits]).T


def figures(found):
    return np.array([found.coef, found.se, found.p])


LOGIT = {"disp": 0, "tol": 1e-12}


@pytest.mark.parametrize("covariates", [0, 1, 3])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_each_column_matches_its_own_fit(screen, covariates, missing):
    X, score, adjust = screen
    X[np.random.default_rng(1).random(X.shape) < missing] = np.nan
    given, adjust = [None, adjust[:, 0], None, adjust][covariates], adjust[:, :covariates]
    found = fit_each(X, score > 0, given)
    np.testing.assert_allclose(figures(found), one_by_one(sm.Logit, X, score > 0, adjust, **LOGIT), 1e-6)
    assert found.rows.tolist() == (X == X).sum(axis=0).tolist()
    np.testing.assert_allclose(found.q, stats.false_discovery_control(found.p))
    np.testing.assert_allclose(figures(fit_each(X, score, given)), one_by_one(sm.OLS, X, score, adjust), 1e-7)


def test_every_route_gives_the_same(screen, monkeypatch):
    X, score, adjust = screen
    expected = figures(fit_each(X, score > 0, adjust))
    for form in (sparse.csr_array(X), pl.DataFrame(X), np.asfortranarray(X), X.tolist()):
        np.testing.assert_allclose(figures(fit_each(form, score > 0, adjust)), expected, 1e-9)
    np.testing.assert_allclose(fit_each(X * 1e-6 + 1, score > 0, adjust).p, expected[2], 1e-6)
    for name in ("_MOST_PRODUCTS", "_MOST_STEPS"):
        monkeypatch.setattr(together, name, 0)
        np.testing.assert_allclose(figures(fit_each(X, score > 0, adjust)), expected, 1e-6)


def test_awkward_columns_are_marked_and_stop_nothing(screen):
    X, score, adjust = screen
    y, wild = score > 0, X[:, 0].copy()
    wild[score.argmax()] = 1e12
    columns = {
        "ok": X[:, 0],
        "constant": np.full(len(y), 0.1),
        "constant, empty": np.full(len(y), np.nan),
        "separated": score,
        "separated, by a rare variant": np.arange(len(y)) == y.argmax(),
        "separated, with a covariate": score + 50 * adjust[:, 0],
        "separated, in the rows that it has": np.where(y, X[:, 3], np.nan),
        "dependent": 2 * adjust[:, 1] - adjust[:, 0],
        "ok, with a wild cell": wild,
    }
    found = fit_each(pd.DataFrame(columns), y, adjust)
    assert found.status.tolist() == [name.partition(",")[0] for name in columns]
    assert np.isnan(figures(found)[:, 1:-1]).all() and "4 columns marked 'separated'" in repr(found)
    rest = wild < 1e12
    np.testing.assert_allclose(
        figures(found)[:, -1:], one_by_one(sm.Logit, X[rest, :1], y[rest], adjust[rest], **LOGIT), 1e-6
    )


def test_frames_with_text_and_gaps(screen):
    X, score, adjust = screen
    random = np.random.default_rng(2)
    sex, site, kind = (random.choice(list(levels), len(X)) for levels in ("fm", "abc", "xyz"))
    data = pd.DataFrame({"x": X[:, 0], "sex": sex, "kind": kind, "site": site, "age": adjust[:, 0]})
    data["y"] = np.where(score > 0, "case", "control")
    data.loc[:4, "age"], data.loc[5:7, "y"], data.loc[8:9, "sex"] = np.nan, None, None
    found = fit_each(data[["x", "sex", "kind"]], data.y, data[["site", "age"]], positive="case")
    assert found.to_frame().term.tolist() == ["x", "sex=m", "kind"]
    assert found.rows.tolist() == [292, 290, 292] and found.status[2] == "joint test"
    data = data.dropna(subset=["y", "age"]).assign(y=lambda rows: 1 * (rows.y == "case"))
    fits = [
        sm.Logit.from_formula(f"y ~ site + age + {x}", data).fit(**LOGIT) for x in (1, "x", "sex", "kind")
    ]
    joint = stats.chi2.sf(2 * (fits[3].llf - fits[0].llf), 2)
    np.testing.assert_allclose(found.p, [fits[1].pvalues["x"], fits[2].pvalues["sex[T.m]"], joint], 1e-6)
    assert found.coef[1] == pytest.approx(fits[2].params["sex[T.m]"])


def test_bad_input_is_named(screen):
    X, score, adjust = screen
    with pytest.raises(InputError, match="needs two classes"):
        fit_each(X, np.arange(len(X)) % 3)
    with pytest.raises(InputError, match="adjust has 299"):
        fit_each(X, score, adjust[1:])
    with pytest.raises(SeparationError):
        fit_each(X, score > 0, score)
    X[7, 4] = np.inf
    with pytest.raises(InputError, match=r"'x5' is infinite .* row 7"):
        fit_each(X, score > 0)
