"""Successes out of trials, ordered classes and matched sets, from the front doors."""

import json
import sqlite3
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logsumexp

import oddsmith
from oddsmith.errors import DataWarning, InputError, SeparationError
from tests.cli.conftest import Command
from tests.families.simulated import KINDS, LEVELS, coverage

FORMULA = "y ~ x + g"
IN_R = [
    "trials",
    "trials_categories",
    "ordinal",
    "ordinal_weighted",
    "matched_one_case",
    "matched_many_cases",
]
cli = Command()


def table(kind, rows=None):
    return KINDS[kind][0](np.random.default_rng(0), *filter(None, [rows]))


def fitted(kind, data=None, formula=FORMULA, **options):
    return oddsmith.fit(formula, table(kind) if data is None else data, **KINDS[kind][1] | options)


def flags(options):
    return [
        word
        for name, value in options.items()
        for word in (f"--{name.replace('weights', 'weight')}", ",".join(value) if name == "order" else value)
    ]


def design(data):
    return np.column_stack([data["x"], data["g"] == "b", data["g"] == "c"]).astype(float)


def jacobian(function, at, step=1e-5):
    return (
        np.array([function(at + each) - function(at - each) for each in step * np.eye(len(at))]).T / step / 2
    )


def ordinal_shares(cuts, scores):
    """`scores` may have a column for each cut-point."""
    return np.diff(expit(cuts - scores), prepend=0, append=1)


def log_likelihoods(kind, data):
    """A function of the summary's coefficients, with a value for each row or set, written out plainly."""
    X, y = design(data), data["y"].to_numpy()
    if kind == "trials":
        return lambda at: y * (z := at[0] + X @ at[1:]) - data["n"].to_numpy() * np.logaddexp(0, z)
    if kind == "ordinal":
        is_own = y[:, None] == LEVELS
        return lambda at: np.log(ordinal_shares(at[:3], X @ at[3:, None])[is_own])
    sets = [np.flatnonzero(data["set"] == key) for key in data["set"].unique()]
    choices = [
        np.array([X[[*chosen]].sum(axis=0) for chosen in combinations(rows, y[rows].sum())])
        - y[rows] @ X[rows]
        for rows in sets
    ]
    return lambda at: np.array([-np.logaddexp.reduce(each @ at) for each in choices])


@pytest.mark.parametrize("name", IN_R)
def test_as_in_r(reference, name):
    case = json.loads((reference / "models/models.json").read_text())[name]
    path = reference / "models" / case["file"]
    summary = oddsmith.fit(case["formula"], pl.read_csv(path), **case["options"]).summary()
    shown = cli.json("fit", path, "--formula", case["formula"], *flags(case["options"]))["summary"]
    for key in ("coef", "se"):
        assert_allclose(getattr(summary, key), case[key], atol=1e-8)
        assert_allclose([row[key] for row in shown["table"]], case[key], atol=1e-8)
    for key in case.keys() & {"deviance", "aic", "df_residual"}:
        assert_allclose([getattr(summary, key), shown[key]], case[key], atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_the_optimum_and_its_plain_and_robust_covariance(kind):
    data = table(kind, 120)
    model, logs = fitted(kind, data), log_likelihoods(kind, data)
    at = model.summary().coef
    gradients = jacobian(logs, at)
    covariance = np.linalg.inv(-jacobian(lambda near: jacobian(logs, near, 1e-4).sum(axis=0), at, 1e-4))
    assert_allclose(gradients.sum(axis=0), 0, atol=1e-6)
    assert_allclose(model.covariance_, covariance, atol=1e-6)
    robust = covariance @ gradients.T @ gradients @ covariance
    assert_allclose(fitted(kind, data, errors="robust").covariance_, robust, atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_a_penalty_spares_the_intercept_and_the_cut_points(kind):
    data = table(kind, 120)
    at = fitted(kind, data, "y ~ x", alpha=7).summary().coef
    gradient = jacobian(log_likelihoods(kind, data), np.append(at, [0, 0])).sum(axis=0)[: len(at)]
    assert_allclose(gradient, np.eye(len(at))[-1] * 7 * at[-1], atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_column_tests_are_falls_in_deviance(kind):
    data = table(kind)
    model = fitted(kind, data)
    falls = [model.compare(fitted(kind, data, f"y ~ {other}")).statistic for other in "gx"]
    assert_allclose(model.column_tests(data).statistic, falls, atol=1e-6)
    assert fitted(kind, data, "y ~ 1").summary().deviance == pytest.approx(model.summary().null_deviance)


@pytest.mark.parametrize("kind", KINDS)
def test_weights_are_repeats(kind):
    data = table(kind)
    twice = pl.concat([data, data.with_columns(pl.col("^set$") + 10_000)])
    weighted, repeated = (
        fitted(kind, data.with_columns(w=2), weights="w").summary(),
        fitted(kind, twice).summary(),
    )
    for key in ("coef", "se", "deviance", "aic"):
        assert_allclose(getattr(weighted, key), getattr(repeated, key), atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_files_streamed_saved_exported_and_reported(kind, tmp_path):
    data, path, saved = table(kind), tmp_path / "rows.csv", tmp_path / "model.json"
    data.write_csv(path)
    model, options = fitted(kind, data), ["--target", "y", *flags(KINDS[kind][1])]
    found = cli.json("fit", path, *options, "--model", saved, "--report", tmp_path / "report.html")
    streamed, loaded = oddsmith.fit_files(path, "y", memory="1KB", **KINDS[kind][1]), oddsmith.load(saved)
    for each in (streamed, loaded):
        assert_allclose(each.summary().coef, model.summary().coef, atol=1e-7)
        assert_allclose(each.covariance_, model.covariance_, atol=1e-7)
    figures = oddsmith.evaluate(model, data).figures
    loss = next(iter(figures))
    assert cli.json("evaluate", saved, path)[loss] == pytest.approx(figures[loss])
    assert figures[loss] < found["held_out"][loss] < found["held_out"]["baseline"][loss]
    written = cli.table("predict", saved, path)
    with sqlite3.connect(":memory:") as database:
        database.execute("CREATE TABLE rows (x REAL, g TEXT)")
        database.executemany("INSERT INTO rows VALUES (?, ?)", data["x", "g"].rows())
        exported = pl.DataFrame(database.execute(loaded.to_sql("rows")).fetchall(), orient="row")[:, 2:]
    database.close()
    expected = model.predict(data)[:, None] if kind == "matched" else model.predict_proba(data)
    for each in (written, exported):
        assert_allclose(each[:, -expected.shape[1] :].to_numpy(), expected, atol=1e-7)
        assert kind == "matched" or each[:, 0].to_list() == model.predict(data).tolist()
    assert_allclose(model.contributions(data).sum_horizontal(), model.decision_function(data), atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_separation_is_proved_and_a_penalty_mends_it(kind):
    data = table(kind)
    is_lowest = pl.col("y") == ("low" if kind == "ordinal" else 0)
    data = data.with_columns(rare=(is_lowest & (pl.col("x") > 0)).cast(int))
    with pytest.raises(SeparationError, match="'rare'"):
        fitted(kind, data, "y ~ x + rare")
    assert fitted(kind, data, "y ~ x + rare", alpha=1).coef_[0, -1] < 0


@pytest.mark.parametrize("kind", KINDS)
def test_intervals_cover(kind):
    assert 0.9 < coverage(kind, 150).mean() < 0.99


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        ("trials", {"order": [0, 1]}, "not both"),
        ("trials", {"positive": "1"}, "--positive cannot be used with trials"),
        ("trials", {"task": "regression"}, "for classification"),
        ("trials", {"trials": "x", "formula": "y ~ g"}, "Both must be whole numbers"),
        ("trials", {"formula": "cbind(y, n - y) ~ x"}, "already gives the trials"),
        ("ordinal", {"order": LEVELS[:3]}, "also has 'top'"),
        ("ordinal", {"order": [*LEVELS, "low"]}, "twice"),
        ("ordinal", {"order": "low"}, "two or more levels"),
        ("ordinal", {"firth": True}, "--firth cannot"),
        ("matched", {"matched": "x", "formula": "y ~ g"}, "No matched set has both"),
        ("matched", {"cluster": "g"}, "must lie within one"),
        ("matched", {"formula": "g ~ x"}, "need cases and controls"),
    ],
)
def test_what_has_no_meaning_is_refused(kind, options, words):
    with pytest.raises(InputError, match=words):
        fitted(kind, **options)


# ------------------------------------------------------------------------------------------- trials


def test_counts_shares_and_single_trials_agree():
    data = table("trials").with_columns(share=pl.col("y") / pl.col("n"))
    counts, outcomes = fitted("trials", data).summary(), {1: pl.col("y"), 0: pl.col("n") - pl.col("y")}
    singly = pl.concat([data.with_columns(y=label, w=count) for label, count in outcomes.items()])
    one_by_one = oddsmith.fit(FORMULA, singly, weights="w")
    assert_allclose(one_by_one.covariance_.diagonal(), counts.se**2)
    untried = pl.concat([data, data[:1].with_columns(pl.col("y", "n") * 0)])
    for same in (
        fitted("trials", data, "share ~ x + g"),
        oddsmith.fit("cbind(y, n - y) ~ x + g", data),
        fitted("trials", untried),
    ):
        for key in ("coef", "se", "deviance", "aic", "df_residual"):
            assert_allclose(getattr(same.summary(), key), getattr(counts, key))
        for key in ("log_loss", "auc"):
            expected = oddsmith.evaluate(one_by_one, singly, weight="w").figures[key]
            assert oddsmith.evaluate(same, data).figures[key] == pytest.approx(expected)


def test_a_two_by_two_table_is_fitted_exactly():
    data = pl.DataFrame({"x": [0, 1], "y": [3, 9], "n": [20, 15]})
    summary = fitted("trials", data, "y ~ x").summary()
    assert_allclose(summary.coef[1], np.log(9 / 6 / (3 / 17)))
    assert_allclose(summary.se[1] ** 2, 1 / 3 + 1 / 17 + 1 / 9 + 1 / 6)
    assert summary.deviance == pytest.approx(0, abs=1e-9) and summary.df_residual == 0
    firth = fitted("trials", data, "y ~ x", firth=True)
    assert_allclose(firth.coef_[0, 0], np.log(9.5 / 6.5 / (3.5 / 17.5)), atol=1e-7)


def test_a_target_of_shares_alone_gets_a_note():
    data = table("trials").with_columns(y=pl.col("y") / pl.col("n"))
    with pytest.warns(DataWarning, match="--trials"):
        oddsmith.fit(FORMULA, data)
    assert not oddsmith.fit("x ~ y", data).model_.record.notes


# ------------------------------------------------------------------------------------------ ordinal


def test_cut_points_come_first_and_classes_follow_the_order():
    data = table("ordinal")
    model = fitted("ordinal", data)
    summary, scores = model.summary(), model.decision_function(data)
    assert summary.terms.tolist() == ["low|medium", "medium|high", "high|top", "x", "g=b", "g=c"]
    assert model.classes_.tolist() == LEVELS
    assert_allclose(scores, design(data) @ summary.coef[3:])
    assert_allclose(model.predict_proba(data), ordinal_shares(summary.coef[:3], scores[:, None]))
    assert np.isfinite(model.predict_log_proba(data[:3].with_columns(x=1e4))).all()


def test_two_ordered_classes_are_logistic_regression_with_any_errors():
    data = table("ordinal").with_columns(
        y=pl.col("y") != "low", w=pl.col("x").abs() + 0.1, o=pl.col("x").sin()
    )
    for options in ({}, {"survey_weights": "w", "survey_strata": "g"}, {"cluster": "g"}):
        ordered, plain = (
            oddsmith.fit("y ~ x + offset(o)", data, order=order, **options).summary()
            for order in ([False, True], None)
        )
        assert_allclose(ordered.coef * [-1, 1], plain.coef, atol=1e-7)
        for key in ("se", "null_deviance", "df_residual"):
            assert_allclose(getattr(ordered, key), getattr(plain, key), atol=1e-7)


def test_ordinal_effects_and_intervals_follow_the_delta_method():
    data = table("ordinal")
    model, X = fitted("ordinal", data), design(data)
    at, found = model.summary().coef, model.marginal_effects(data)

    def shares(at, shift=0.0):
        return ordinal_shares(at[:3], (X + np.array([shift, 0, 0])) @ at[3:, None])

    def effects(at):
        return (shares(at, 1e-4) - shares(at, -1e-4)).mean(axis=0) / 2e-4

    def errors(function):
        return np.sqrt(np.diag((rates := jacobian(function, at)) @ model.covariance_ @ rates.T))

    assert_allclose(found.effect[:, 0], effects(at), atol=1e-7)
    assert_allclose(found.se[:, 0], errors(effects), atol=1e-6)

    def log_odds(at):
        return -np.log(1 / shares(at)[0] - 1)

    high = expit(log_odds(at) + 1.959964 * errors(log_odds))
    assert_allclose(model.predict_interval(data[:1]).high[0], high, atol=1e-6)


def test_the_test_of_proportional_odds_is_the_score_test_of_the_wider_model():
    data = table("ordinal")
    model, X, is_own = fitted("ordinal", data), design(data), data["y"].to_numpy()[:, None] == LEVELS

    def log_likelihood(at):
        slopes = at[3:6, None] + np.pad(at[6:].reshape(3, 2), ((0, 0), (1, 0)))
        return np.log(ordinal_shares(at[:3], X @ slopes)[is_own]).sum()

    at = np.append(model.summary().coef, np.zeros(6))
    gradient = jacobian(log_likelihood, at)
    information = -jacobian(lambda near: jacobian(log_likelihood, near, 1e-4), at, 1e-4)
    wider = [np.r_[:12], np.r_[:8], np.r_[:6, 8:12]]
    expected = [
        gradient[own] @ np.linalg.solve(information[np.ix_(own, own)], gradient[own]) for own in wider
    ]
    found = model.proportional_odds_test(data)
    assert_allclose(found.statistic, expected, rtol=1e-4)
    assert found.df.tolist() == [6, 2, 4]
    spread = data.with_columns(
        z=pl.col("y").is_in(["low", "top"]) + np.random.default_rng(1).normal(size=400)
    )
    assert fitted("ordinal", spread, "y ~ x + z").proportional_odds_test(spread).p[2] < 1e-6


def test_the_pseudo_r2_of_trials_is_that_of_the_trials_one_by_one():
    data = table("trials")
    single = data.with_columns(at=pl.int_ranges("n")).explode("at").with_columns(y=pl.col("at") < pl.col("y"))
    expected = oddsmith.fit(FORMULA, single.drop_nulls()).summary().pseudo_r2
    assert fitted("trials", data).summary().pseudo_r2 == pytest.approx(expected)


def patterned_classes():
    i = np.arange(150)
    a, b = i * 7 % 11 / 5, 1.0 * (i % 3 == 0)
    y = np.minimum((i * 13 % 17 + 2 * a + 5 * b * (i % 2)) // 5, 3).astype(int)
    return pl.DataFrame({"a": a, "b": b, "o": i % 4 / 2, "y": y})


def test_the_test_of_proportional_odds_matches_r():
    """From the gradient and Hessian of clm(nominal=) in R's ordinal 2025.12, at the proportional fit."""
    data = patterned_classes()
    found = oddsmith.fit("y ~ a + b", data, order=[0, 1, 2, 3]).proportional_odds_test(data)
    assert_allclose(found.statistic, [6.40856752805, 3.49238513393, 2.06332796206], rtol=1e-7)


def test_an_ordinal_baseline_keeps_the_offset():
    """The figure is the mean log loss of clm(y ~ offset(o)) in R."""
    data = patterned_classes()
    model = oddsmith.fit("y ~ a + b + offset(o)", data, order=[0, 1, 2, 3])
    assert oddsmith.evaluate(model, data).baseline["log_loss"] == pytest.approx(1.38098064791, rel=1e-9)


def test_many_levels_and_a_far_off_column():
    rng = np.random.default_rng(1)
    data = table("ordinal", 8000).with_columns(g=rng.integers(80, size=8000).astype(str))
    near, far = (fitted("ordinal", data.with_columns(pl.col("x") + shift)).summary() for shift in (0, 1e6))
    assert_allclose(far.coef[3:], near.coef[3:], atol=1e-6)
    assert_allclose(far.se[3:], near.se[3:], rtol=1e-6)


def test_an_ordered_target_of_a_multinomial_model_gets_a_note():
    with pytest.warns(DataWarning, match="--order 'low,medium,high'"):
        oddsmith.fit(FORMULA, table("ordinal").filter(pl.col("y") != "top"))
    assert not oddsmith.fit("g ~ x", table("ordinal")).model_.record.notes


# ------------------------------------------------------------------------------------------ matched


def test_a_term_that_is_constant_within_sets_is_not_estimable():
    data = table("matched").with_columns(age=pl.col("set") * 0.1)
    with pytest.warns(DataWarning, match="the sets or earlier terms determine them.*'age'"):
        model = fitted("matched", data, "y ~ age + x + g")
    assert_allclose(model.summary().coef[1:], fitted("matched", data).summary().coef)
    for method in (model.predict_proba, model.marginal_effects):
        with pytest.raises(InputError, match="gives no probabilities"):
            method(data)


def test_the_label_of_the_cases_can_be_named():
    data = table("matched")
    worded = data.with_columns(pl.col("y").replace_strict({1: "case", 0: "control"}))
    with pytest.warns(DataWarning, match="positive='case'"):
        fitted("matched", worded)
    assert_allclose(fitted("matched", worded, positive="case").predict(data), fitted("matched").predict(data))


def test_one_large_set_is_the_conditional_odds_ratio_of_fishers_test():
    from scipy.stats import hypergeom

    counts = {(1, 1): 260, (1, 0): 140, (0, 1): 190, (0, 0): 210}
    data = pl.DataFrame([cell for cell, n in counts.items() for _ in range(n)], ["x", "y"], orient="row")
    summary, exposed = fitted("matched", data.with_columns(set=1), "y ~ x").summary(), np.arange(50, 401)
    logs = hypergeom.logpmf(exposed, 800, 400, 450) + summary.coef[0] * exposed
    chances = np.exp(logs - logsumexp(logs))
    assert_allclose([chances @ exposed, chances @ (exposed - 260) ** 2], [260, summary.se[0] ** -2])


def test_concordance_counts_the_pairs_within_sets():
    data = table("matched").with_columns(pl.col("x").round())
    model = fitted("matched", data)
    scores, y, sets = model.predict(data), data["y"].to_numpy(), data["set"].to_numpy()
    signs = np.sign(scores[:, None] - scores)[(sets[:, None] == sets) & (y[:, None] > y)]
    assert oddsmith.evaluate(model, data).figures["concordance"] == pytest.approx((1 + signs.mean()) / 2)
