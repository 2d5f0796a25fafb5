"""Formulas give R's terms, and those terms keep the contract of every other."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline, CubicSpline

import oddsmith
from oddsmith import InputError
from oddsmith.columns.inputs import as_inputs
from oddsmith.fitting import Chunk, MemorySource, Spec, fit
from oddsmith.model.file import load_model, save_model
from oddsmith.terms.distribution import Distribution
from oddsmith.terms.formula.algebra import expand
from oddsmith.terms.formula.smooth import b_splines


def table(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    columns = {"x": rng.uniform(1, 5, rows), "z": rng.normal(size=rows), "k": rng.integers(1, 4, rows)}
    columns |= {"f": rng.choice(["a", "b", "c"], rows), "g": rng.choice(["u", "v"], rows)}
    return pd.DataFrame(columns | {"y": rng.integers(2, size=rows)})


def fitted(text, data, task="classification", **options):
    formula = expand(text, tuple(data))
    rows = Chunk.of(data[formula.columns], data[formula.response.value], task)
    spec = Spec(task, 0.0, formula=text, intercept=formula.intercept, **{"missing": "drop"} | options)
    return fit(MemorySource(rows), spec)


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("a * b * c - a:b:c", "a b c a:b a:c b:c"),
        ("(a + b + c)^2", "a b c a:b a:c b:c"),
        ("b:a + a + b", "a b b:a"),
        ("(a + b) / c", "a b a:b:c"),
        ("a + b %in% a", "a a:b"),
        (". - b + a : a", "a c"),
        ("a + I(a ^ 2) + I(a^2) + offset(c) + y", "a I(a_^_2)"),
    ],
)
def test_operators_expand_as_in_r(right, terms):
    found = expand(f"y ~ {right}", ("a", "b", "c", "y")).terms
    assert [":".join(node.label.replace(" ", "_") for node in term) for term in found] == terms.split()


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("f * g", "f=b f=c g=v f=b:g=v f=c:g=v"),
        ("g / x", "g=v g=u:x g=v:x"),
        ("x + g + f - 1", "x g=u g=v f=b f=c"),
        ("0 + x:g", "x:g=u x:g=v"),
        ("C(f, ref='c') + factor(k)", "f=a f=b k=2 k=3"),
        ("x:I(z>0)", "x:I(z>0)=False x:I(z>0)=True"),
        (
            "cut(x,c(-Inf,2,4,Inf)) + I(z>0)",
            "cut(x,c(-Inf,2,4,Inf))=(2,4] cut(x,c(-Inf,2,4,Inf))=(4,inf] I(z>0)",
        ),
        ("1", ""),
    ],
)
def test_categories_are_coded_as_in_r(right, names):
    assert fitted(f"y ~ {right}", table()).term_names == names.split()


def test_a_natural_spline_spans_those_through_its_knots():
    data = table()
    knots = np.quantile(data.x, np.linspace(0, 1, 5))
    spline = CubicSpline(knots, [0, 3, -1, 2, 1], bc_type="natural")
    model = fitted("y ~ ns(x, df = 4)", data.assign(y=spline(data.x)), "regression")
    new = pd.DataFrame({"x": [2.0, 3.3, 9.0]})
    beyond = spline(knots[-1]) + spline(knots[-1], 1) * (9 - knots[-1])
    assert_allclose(model.apply(np.ravel, new, []), [*spline([2.0, 3.3]), beyond], atol=1e-8)


@pytest.mark.parametrize(
    ("settings", "degree", "shares"),
    [
        ("", 3, []),
        (", 6", 3, [0.25, 0.5, 0.75]),
        (", df = 3, degree = 2", 2, [0.5]),
        (", 2, degree = 1", 1, [0.5]),
    ],
)
def test_bs_gives_the_b_splines_but_the_first_and_goes_on_beyond_its_knots(settings, degree, shares):
    data, new = table(), pd.DataFrame({"x": np.linspace(0, 6, 25)})
    knots = np.pad(np.quantile(data.x, [0, *shares, 1]), degree, "edge")
    expected = BSpline.design_matrix(new.x, knots, degree, extrapolate=True).toarray()[:, 1:]
    values = fitted(f"y ~ bs(x{settings})", data).encoding.block(as_inputs(new)).dense()
    assert_allclose(values, expected, atol=1e-10)


@pytest.mark.parametrize(("settings", "right"), [("include.lowest = TRUE", True), ("right = FALSE", False)])
def test_cut_closes_its_bands_on_the_side_that_r_does(settings, right):
    data = table().assign(x=lambda rows: rows.x.round())
    model = fitted(f"z ~ cut(x, c(1, 2, 4, 6), {settings}) - 1", data, "regression")
    means = data.z.groupby(pd.cut(data.x, [1, 2, 4, 6], right, labels=False, include_lowest=True)).mean()
    assert_allclose(model.coef[0], means)


def test_a_comparison_does_not_hide_a_missing_cell():
    with pytest.raises(InputError, match="'x' has a missing value"):
        fitted("y ~ I(x > 2)", table().assign(x=lambda rows: rows.x.mask(rows.k == 1)), missing="error")


def test_poly_is_orthonormal_over_the_training_rows():
    data = table()
    values = fitted("y ~ poly(x, 5)", data).encoding.block(as_inputs(data[["x"]])).dense()
    expected, upper = np.linalg.qr(np.vander(data.x - 3, 6, increasing=True))
    assert_allclose(values, (expected * np.sign(upper.diagonal()))[:, 1:], atol=1e-10)


def test_quantiles_add_up_over_chunks():
    values, shares = np.random.default_rng(0).poisson(30, 500) / 7, np.linspace(0, 1, 12)
    merged = Distribution.of(values[:123]) + Distribution.of(values[123:])
    assert_allclose(merged.quantiles(shares), np.quantile(values, shares))


@pytest.mark.parametrize(
    "right",
    [
        "ns(log(x), 3) * g + poly(z, 2):x + offset(z^2 / 10)",
        "bs(x, 5):g + bs(z, degree = 1, knots = 0)",
        "f:g:x + I(x^2/100 - -z) + sqrt(x) + I(z > 0):exp(z) + abs(z) + factor(k)",
    ],
)
def test_every_view_of_a_formula_agrees_after_saving(right, tmp_path):
    save_model(trained := fitted(f"y ~ {right}", table()), tmp_path / "model.json")
    model, new = load_model(tmp_path / "model.json"), table(50, 1).replace({"f": {"c": "new"}})
    encoding, inputs = model.encoding, as_inputs(new, model.encoding.names)
    scores = trained.apply(np.asarray, new, []) - model.intercept
    assert_allclose(sum(encoding.contributions(inputs, model.coef).values()), scores, atol=1e-10)
    parts = [part.evaluate(encoding.cells(inputs)) for part in encoding.expressions(model.coef[0])]
    assert_allclose(sum(parts), scores[:, 0], atol=1e-10)
    for name in ("x", "z"):
        up, down = (model.apply(np.asarray, new.assign(**{name: new[name] + h}), []) for h in (1e-6, -1e-6))
        column = encoding.names.index(name)
        rate = sum(rates @ model.theta[1 + places] for places, rates in encoding.derivatives(inputs, column))
        assert_allclose(rate + encoding.offset_derivative(inputs, column), (up - down) / 2e-6, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "words", "pointed"),
    [
        ("y ~ x + zz", "Did you mean 'z'", "zz"),
        ("y ~ x + lgo(x)", "function 'lgo'", "lgo(x)"),
        ("y ~ x z", "cannot be read", "z"),
        ("y ~ log(f)", "is a category", "f"),
        ("y ~ x^2.5", "I(x^2)", "2.5"),
        ("y ~ cut(x, c(2, 3, 9))", "lies in no band", "cut(x, c(2, 3, 9))"),
        ("y ~ ns(k, 5)", "distinct values", "ns(k, 5)"),
        ("y ~ bs(x, degree = 4)", "from 1 to 3", "bs(x, degree = 4)"),
        ("y ~ I(!is.na(x))", 'missing="impute"', "is.na(x)"),
        ("y ~ x + strata(k)", "matched=", "strata(k)"),
        ("y ~ factor(g, labels = c('a', 'b'))", "Leave out labels", "c('a', 'b')"),
        ("y ~ cut(x, c(0, 2, 9), FALSE)", "Leave out labels", "FALSE"),
        ("y ~ I(x - mean(x, trim = 0.1))", "'trim'", "trim = 0.1"),
        ("y ~ I(__import__('os'))", "no function", "__import__('os')"),
    ],
)
def test_an_error_points_at_its_place(text, words, pointed):
    with pytest.raises(InputError, match=re.escape(words)) as caught:
        fitted(text, table())
    _, shown, carets = str(caught.value).split("\n")
    assert shown[carets.index("^") : len(carets)] == pointed


def test_a_value_outside_a_functions_domain_is_named():
    with pytest.raises(InputError, match=r"log\(z\) has no finite value in row \d+.*'z' is -"):
        fitted("y ~ log(z)", table())


def test_a_missing_cell_is_counted_once_however_many_terms_read_it():
    loans = pl.DataFrame(oddsmith.examples.loans(300))
    model = oddsmith.fit("bad ~ ns(age, 2) * home + age:card_use", loans)
    new = loans.head(5).with_columns(age=pl.Series([None, None, 30, 40, 50]), home=pl.lit("boat"))
    with pytest.warns(oddsmith.DataWarning) as caught:
        model.predict_proba(new)
    said = " ".join(str(each.message) for each in caught)
    assert "'age' has 2 missing cells" in said and "'boat' in 5 rows" in said


@pytest.mark.parametrize(
    ("term", "by_hand"),
    [
        ("I(x - mean(x))", lambda x: x - x.mean()),
        ("I((x - median(x)) / sd(x, na.rm = TRUE))", lambda x: (x - np.median(x)) / x.std(ddof=1)),
        ("I((x - min(x)) / max(log(x + 9)))", lambda x: (x - x.min()) / np.log(x + 9).max()),
        ("round(x)", np.round),
        ("base::ceiling(x)", np.ceil),
        ("I(x %% 1.5)", lambda x: x % 1.5),
        ("I(2 * x %/% 1.5)", lambda x: 2 * (x // 1.5)),
    ],
)
def test_arithmetic_is_that_of_r_and_is_replayed_on_new_rows(term, by_hand):
    x = np.random.default_rng(0).integers(-20, 30, 200) / 4
    model = oddsmith.fit(f"y ~ {term}", pl.DataFrame({"x": x, "y": 3 + 2 * by_hand(x)}), task="regression")
    assert_allclose(model.summary().coef, [3, 2])
    assert_allclose(model.predict(pl.DataFrame({"x": x[:5]})), 3 + 2 * by_hand(x)[:5], atol=1e-9)


@pytest.mark.parametrize("shift", [0, 1e9])
def test_cut_makes_bands_of_equal_width(shift):
    data = table().assign(x=lambda rows: rows.x + shift)
    means = data.z.groupby(pd.cut(data.x, 3, labels=False)).mean()
    assert_allclose(fitted("z ~ cut(x, 3) - 1", data, "regression").coef[0], means)


@pytest.mark.parametrize("formula", ["y ~ ns(x - mean(x), 2)", "I(z - mean(z)) ~ x", "y ~ I(max(x, z))"])
def test_a_statistic_that_cannot_be_learnt_is_refused(formula):
    with pytest.raises(InputError, match=r"m(ean|ax)\( \)"):
        oddsmith.fit(formula, table())


@pytest.mark.parametrize("count", [2, 3, 9])
@pytest.mark.parametrize("derivative", [0, 2])
def test_b_splines_are_those_of_scipy(count, derivative):
    knots = np.sort(np.random.default_rng(count).normal(size=count))
    expected = BSpline(np.pad(knots, 3, "edge"), np.eye(count + 2), 3)(knots, derivative)
    assert_allclose(b_splines(knots, knots, derivative=derivative), expected, rtol=1e-10, atol=1e-10)
