"""Public data, against the answers of R and NIST."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from oddsmith import DataWarning, LogisticRegression, Ridge

pytestmark = pytest.mark.filterwarnings("ignore:Not estimable")
NIST = ["norris", "pontius", "noint1", "noint2", "filip", "longley", *(f"wampler{k}" for k in range(1, 6))]


def fits(kind):
    folder = os.environ.get("ODDSMITH_REFERENCE_DATA")
    found = [
        (path.stem, name)
        for path in (sorted(Path(folder, "tables").glob("*.json")) if folder else [])
        for name, model in json.loads(path.read_text())["models"].items()
        if model["kind"] == kind and not model.get("separation")
    ]
    return pytest.mark.parametrize(("table", "name"), found or [("", "")])


def read(reference, table, name):
    about = json.loads((reference / f"tables/{table}.json").read_text())
    expected = about["models"][name]
    frame = pd.read_csv(
        reference / "tables" / about["file"],
        sep=about["separator"],
        skipinitialspace=True,
        keep_default_na=False,
        na_values=[cell.strip() for cell in about["missing"]],
        dtype=dict.fromkeys(expected["categorical"], "category"),
    )[[*expected["features"], expected["target"]]].dropna()
    y = frame.pop(expected["target"])
    rows = y.isin(expected.get("only_classes", y))
    return frame[rows], (y == expected["positive"] if "positive" in expected else y)[rows], expected


def in_order(summary, expected):
    """R joins a column to its level with nothing between."""
    names = [term.replace("=", "", 1) for term in summary.terms]
    return [names.index(term) for term in expected["terms"]]


@fits("glm")
def test_glm(reference, table, name):
    X, y, expected = read(reference, table, name)
    model = LogisticRegression(np.inf).fit(X, y)
    summary = model.summary()
    order = in_order(summary, expected)
    for figure in ("coef", "se", "z"):
        assert_allclose(getattr(summary, figure)[order], expected[figure], rtol=1e-5, err_msg=figure)
    # R's errors come from the iteration before its last, and are up to 3e-7 off. A p-value magnifies
    # that z² times, so far in the tail only the exponent can be compared.
    p, is_tail = np.maximum(expected["p"], np.finfo(float).tiny), np.abs(expected["z"]) > 10
    assert_allclose(summary.p[order][~is_tail], p[~is_tail], rtol=1e-5)
    assert_allclose(np.log(summary.p[order][is_tail]), np.log(p[is_tail]), rtol=1e-5)
    for figure in ("deviance", "null_deviance", "aic", "bic", "df_residual"):
        assert getattr(summary, figure) == pytest.approx(expected[figure], rel=1e-9)
    assert_allclose(model.with_errors(X, y).summary().se[order], expected["se_hc0"], rtol=1e-5)
    if "ci95_profile_exact" in expected:
        profile = model.profile_intervals(X, y)
        assert_allclose(
            np.column_stack([profile.low, profile.high])[order], expected["ci95_profile_exact"], rtol=1e-4
        )


@fits("multinom")
def test_multinomial(reference, table, name):
    X, y, expected = read(reference, table, name)
    summary = LogisticRegression(np.inf).fit(X, y).summary()
    order = in_order(summary, expected)
    assert_allclose(summary.coef[:, order], expected["newton"]["coef"], rtol=1e-5)
    assert_allclose(summary.se[:, order], expected["newton"]["se"], rtol=1e-5)
    assert summary.deviance == pytest.approx(expected["newton"]["deviance"], rel=1e-9)
    assert summary.aic == pytest.approx(expected["aic"], rel=1e-6)


@fits("firth")
def test_firth(reference, table, name):
    X, y, expected = read(reference, table, name)
    model = LogisticRegression(firth=True).fit(X, y)
    summary = model.profile_intervals(X, y)
    assert_allclose(summary.coef, expected["coef"], rtol=1e-6)
    assert_allclose(summary.se, expected["se"], rtol=1e-6)
    assert summary.deviance == pytest.approx(expected["deviance"], rel=1e-7)
    if limits := expected["logistf"].get("ci95_profile"):
        assert_allclose(np.column_stack([summary.low, summary.high]), limits, rtol=1e-4)
    assert (summary.low < summary.coef).all() and (summary.coef < summary.high).all()
    assert_allclose(summary.p, expected["logistf"]["p_penalized_lr"], rtol=1e-5, atol=1e-15)
    assert_allclose(
        model.column_tests(X, y).p, expected["logistf"]["p_penalized_lr"][1:], rtol=1e-5, atol=1e-15
    )


def test_telco_names_its_aliased_terms(reference):
    X, y, expected = read(reference, "telco_churn", "main")
    with pytest.warns(DataWarning, match="Not estimable"):
        summary = LogisticRegression(np.inf).fit(X, y).summary()
    assert [term.replace("=", "") for term in summary.terms[~summary.estimable]] == expected["aliased"]
    assert str(summary).count("not estimable") == 7


@pytest.mark.parametrize("name", NIST)
def test_standard_errors_have_five_digits_on_nist(reference, name):
    certified = json.loads((reference / "nist/certified.json").read_text())[name]
    X = pd.read_csv(reference / "nist" / certified["file"])
    y = X.pop("y")
    summary = (
        Ridge(0, fit_intercept=certified["intercept"], degree=certified["degree"] or 1).fit(X, y).summary()
    )
    se = np.array(certified["se"], float)
    assert_allclose(summary.se, se, rtol=1e-5, atol=0 if se.any() else 1e-5)
    assert summary.r2 == pytest.approx(float(certified["r_squared"]), rel=1e-7)
