"""`oddsmith.fit` reads a formula's columns alike from frames and files."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import oddsmith
from oddsmith import InputError, LinearRegression, LogisticRegression


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 300
    data = pd.DataFrame({"id": np.arange(rows), "x": rng.uniform(1, 5, rows), "z": rng.normal(size=rows)})
    data["f"], data["n"] = rng.choice(["a", "b", "c"], rows), rng.integers(1, 4, rows)
    data["cost"] = np.exp(data.x / 3 + rng.normal(size=rows))
    data["y"] = (rng.logistic(size=rows) < data.z + data.x - 3).astype(int)
    data["word"] = np.where(data.y, "yes", "no")
    return data


@pytest.fixture(scope="module")
def path(table, tmp_path_factory):
    table.to_csv(path := tmp_path_factory.mktemp("formula") / "table.csv", index=False)
    return path


@pytest.mark.parametrize(
    ("left", "target"),
    [
        ("y", lambda d: d.y),
        ("I(1 - y)", lambda d: 1 - d.y),
        ("word == 'no'", lambda d: d.y == 0),
        ("I(cost > 3 & !(n %in% c(1, 7)))", lambda d: (d.cost > 3) & (d.n != 1)),
        ("relevel(factor(word), ref = 'yes')", lambda d: 1 - d.y),
        ("factor(n)", lambda d: d.n),
        ("log(cost)", lambda d: np.log(d.cost)),
        ("I(cost - x)", lambda d: d.cost - d.x),
    ],
)
def test_the_left_side_is_computed_wherever_the_rows_are(left, target, table, path, tmp_path):
    y, X = target(table), table[["x", "z"]]
    by_hand = (LinearRegression() if y.dtype == float else LogisticRegression(alpha=0)).fit(X, y)
    expected, figures = by_hand.summary(), oddsmith.evaluate(by_hand, X, y).figures
    for data in (table, pl.from_pandas(table), pa.Table.from_pandas(table), path):
        oddsmith.fit(f"{left} ~ x + z", data).save(tmp_path / "model.json")
        model = oddsmith.load(tmp_path / "model.json")
        assert_allclose([model.summary().coef, model.summary().se], [expected.coef, expected.se], rtol=1e-7)
    for data in (table, path):
        assert_allclose(model.column_tests(data).p, by_hand.column_tests(X, y).p, rtol=1e-5)
        found = oddsmith.evaluate(model, data).figures
        name = "rmse" if y.dtype == float else "log_loss"
        assert_allclose(found[name], figures[name])


def test_streaming_gives_the_same_fit(table, path):
    text = "y ~ ns(x, 3) * f + scale(z) + offset(z / 2)"
    streamed, whole = (
        oddsmith.fit(text, path, memory="20kB", weights="n"),
        oddsmith.fit(text, table, weights="n"),
    )
    assert_allclose(streamed.summary().se, whole.summary().se, rtol=1e-7)
    assert_allclose(streamed.predict_proba(table), whole.predict_proba(table), atol=1e-8)


def test_a_dot_leaves_out_ids_of_files_and_other_uses_but_a_name_does_not(path, table):
    assert oddsmith.fit("y ~ . - word - cost - f", path, weights="n").terms_ == ["x", "z"]
    assert oddsmith.fit("y ~ id + n", path, weights="n").terms_ == ["id", "n"]
    assert oddsmith.fit("log(cost) ~ . - word - f", table).terms_ == ["id", "x", "z", "n", "y"]


def test_an_intercept_alone_predicts_the_share(table, path):
    for data in (table, path):
        assert_allclose(oddsmith.fit("y ~ 1", data).predict_proba(table)[:, 1], table.y.mean())


def test_only_rows_that_lack_a_used_column_are_left_out(table):
    gaps = table.assign(x=table.x.mask(table.id < 7), z=np.nan, y=table.y.mask(table.id == 50))
    model = oddsmith.fit("y ~ log(x) + f - 1", gaps)
    assert model.terms_ == ["log(x)", "f=a", "f=b", "f=c"] and model.model_.record.rows_used == 292
    assert "7 rows" in " ".join(note.text for note in model.model_.record.notes)
    assert_allclose(
        model.summary().coef, oddsmith.fit("y ~ log(x) + f - 1", table[7:].drop(50)).summary().coef
    )
    assert len(model.column_tests(gaps).p) == 2


def test_conditions_and_scale_are_the_columns_that_they_spell(table):
    model = oddsmith.fit("y ~ I(f == 'b') + ifelse(z > 0, z, 0) + scale(x) + (n >= 2)", table)
    columns = [table.f == "b", table.z.clip(0), (table.x - table.x.mean()) / table.x.std(), table.n >= 2]
    by_hand = LogisticRegression(alpha=0).fit(np.column_stack(columns).astype(float), table.y)
    assert_allclose(model.coef_, by_hand.coef_, rtol=1e-7)


def test_numbers_stored_as_text_are_a_regression_as_in_a_file(table):
    as_text = oddsmith.fit("cost ~ x", table.assign(cost=table.cost.astype(str)))
    assert_allclose(as_text.coef_, np.polyfit(table.x, table.cost, 1)[:1])


def test_alpha_is_the_penalty(table):
    by_hand = LogisticRegression(alpha=30).fit(table[["x", "z"]], table.y)
    assert_allclose(oddsmith.fit("y ~ x + z", table, alpha=30).coef_, by_hand.coef_, rtol=1e-4)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("y ~ x + costs", {}, "Did you mean 'cost'"),
        ("y ~ I(f == 'bb')", {}, "no level 'bb'"),
        ("y ~ x + (1 | f)", {}, "Random effects"),
        ("log(z) ~ x", {}, "no finite value"),
        ("log(x) ~ x", {}, "nothing left to predict"),
        ("y ~ x", {"weights": "nn"}, "Did you mean 'n'"),
        ("y ~ x", {"degree": 2}, "formula gives the degree"),
    ],
)
def test_mistakes_are_named(text, options, words, table, path):
    for data in (table, path):
        with pytest.raises(InputError, match=words):
            oddsmith.fit(text, data, **options)


def test_family_says_what_a_numbered_target_is():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.normal(size=200), "visits": random.integers(0, 4, 200)})
    with pytest.warns(oddsmith.DataWarning, match='family="gaussian"'):
        assert len(oddsmith.fit("visits ~ age", table).classes_) == 4
    line = oddsmith.fit("visits ~ age", table, family="gaussian").summary().coef
    np.testing.assert_allclose(line, np.polyfit(table.age, table.visits, 1)[::-1])
    for family, words in (("binomial", "two classes"), ("poisson", "must be one of")):
        with pytest.raises(oddsmith.InputError, match=words):
            oddsmith.fit("visits ~ age", table, family=family)
