"""Estimators read frames as the command line reads files."""

import datetime
import random
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import get_scorer

import oddsmith
from oddsmith import DataWarning, InputError, LogisticRegression, LogisticRegressionCV, fit_files
from oddsmith.files.opening import open_data
from oddsmith.fitting import Chunk
from oddsmith.model.spec import FileSpec

pytestmark = pytest.mark.filterwarnings("error::oddsmith.DataWarning")

RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.normal(size=200)})
Y = (X.x + RNG.logistic(size=200) > 0).to_numpy(int)
LIBRARIES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=3),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_text_is_read_as_in_a_file(files, library):
    path = files / "text_in_frames/data.csv"
    table, expected = pd.read_csv(path), fit_files(path, lambda_=0)
    y, frame = table.pop("y"), LIBRARIES[library](table)
    model = LogisticRegression(np.inf, missing="impute").fit(frame, y.to_numpy())
    assert model.terms_ == expected.terms_ == ["day", "price", "bmi", "bmi is missing"]
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-6)
    np.testing.assert_allclose(model.predict_proba(frame), expected.predict_proba(table), rtol=1e-6)
    assert model.model_.columns[0].kind == "date"


def test_partitions_are_typed_together():
    days = [f"0{1 + row % 9}/03/2020" for row in range(199)] + ["25/03/2020"]
    frame = pd.DataFrame({"day": days, "code": ["12"] * 100 + ["B", "7"] * 50})
    whole, parts = (LogisticRegression().fit(data, Y) for data in (frame, dd.from_pandas(frame, 4)))
    assert parts.model_.columns == whole.model_.columns
    np.testing.assert_allclose(parts.coef_, whole.coef_, rtol=1e-6)


def test_digits_are_codes_and_markers_are_levels_where_no_gap_is_allowed():
    frame = pd.DataFrame({"zip": ["7", "10"] * 100, "job": ["?", "a", "b", "a"] * 50})
    assert LogisticRegression().fit(frame, Y).terms_ == ["zip=7", "zip=10", "job=?", "job=a", "job=b"]
    assert LogisticRegression(missing="impute").fit(frame, Y).terms_[-1] == "job is missing"


def test_plain_words_need_no_polars():
    code = """import sys, pandas as pd, oddsmith
X = pd.DataFrame({"a": ["u", "v"] * 4, "b": ["18-25", "65+"] * 4, "c": ["1.5", "2"] * 4})
oddsmith.LogisticRegression(missing="impute").fit(X, [0, 0, 1, 1] * 2).predict(X)
assert "polars" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("library", [*LIBRARIES, "parquet"])
def test_declared_order_sets_the_baseline(files, tmp_path, library):
    table = pd.read_csv(files / "declared_order/data.csv")
    table["dose"] = pd.Categorical(table.dose, ["none", "low", "high"], ordered=True)
    if library == "parquet":
        table.to_parquet(tmp_path / "t.parquet")
        model = fit_files(tmp_path / "t.parquet", lambda_=0)
    elif library == "polars":
        frame = pl.DataFrame({"dose": table.dose.tolist()}, {"dose": pl.Enum(["none", "low", "high"])})
        model = LogisticRegression(np.inf).fit(frame, table.y)
    else:
        model = LogisticRegression(np.inf).fit(LIBRARIES[library](table[["dose"]]), table.y.to_numpy())
    assert model.terms_ == ["dose=low", "dose=high"]
    np.testing.assert_allclose([*model.intercept_, *model.coef_[0]], [-0.8893, 1.1894, 1.975], atol=1e-4)


@pytest.mark.parametrize("way", ["declared", "reference", "file", "positive", "loaded"])
def test_the_event_is_the_last_class_but_scikit_learns_names_are_sorted(tmp_path, way):
    words = pd.Series(np.array(["control", "case"])[Y], name="y")
    X.assign(y=words).to_csv(path := tmp_path / "t.csv", index=False)
    if way in ("file", "positive"):
        given = {"reference": {"y": "Control"}} if way == "file" else {"positive": "case"}
        model = fit_files(path, lambda_=0, **given)
    elif way == "reference":
        model = LogisticRegression(np.inf, reference={"y": "control"}).fit(X, words)
    else:
        model = LogisticRegression(np.inf).fit(X, words.astype(pd.CategoricalDtype(["control", "case"])))
    if way == "loaded":
        model.save(tmp_path / "model.json")
        model = oddsmith.load(tmp_path / "model.json")
    of_cases, by_alphabet = (LogisticRegression(np.inf).fit(X, labels) for labels in (Y, words))
    np.testing.assert_allclose(model.summary().odds_ratio, of_cases.summary().odds_ratio)
    assert model.classes_.tolist() == ["case", "control"]
    np.testing.assert_allclose(model.coef_, by_alphabet.coef_)
    for name in ("decision_function", "predict_proba", "predict_log_proba"):
        np.testing.assert_allclose(getattr(model, name)(X), getattr(by_alphabet, name)(X))
    np.testing.assert_allclose(model.predict_interval(X).estimate, by_alphabet.predict_interval(X).estimate)
    assert get_scorer("roc_auc")(model, X, words) > 0.7
    assert model.score(X, words) == by_alphabet.score(X, words)


def test_three_declared_classes_change_the_base_and_nothing_that_is_sorted():
    words, offset = np.array(["b", "c", "a"])[np.arange(200) % 3], RNG.normal(size=(200, 3))
    declared = pd.Series(pd.Categorical(words, ["b", "c", "a"]))
    model, plain = (LogisticRegression().fit(X, y, offset=offset) for y in (declared, words))
    assert model.model_.classes.tolist() == ["b", "c", "a"]
    np.testing.assert_allclose(model.coef_, plain.coef_, atol=1e-7)
    np.testing.assert_allclose(model.predict_proba(X, offset), plain.predict_proba(X, offset), atol=1e-7)
    model.coef_[0] = plain.coef_[0] = 5
    assert (model.predict(X) == plain.predict(X)).all()


def test_a_search_keeps_the_declared_event():
    y = pd.Series(pd.Categorical.from_codes(Y, ["control", "case"]))
    model, plain = (
        LogisticRegressionCV(Cs=3, cv=3, scoring="roc_auc").fit(X, labels) for labels in (y, y.astype(str))
    )
    assert model.model_.classes[1] == "case"
    np.testing.assert_allclose(model.coef_, plain.coef_, rtol=1e-6)


def test_an_index_in_another_order_is_pointed_out(files):
    table = pd.read_csv(files / "index_order/data.csv")
    y, by_score = table.pop("y"), table.sort_values("score")
    with pytest.warns(DataWarning, match="index"):
        LogisticRegression().fit(by_score, y)
    LogisticRegression().fit(by_score, y.loc[by_score.index])


def test_a_multiindex_is_matched_by_name():
    names = pd.MultiIndex.from_tuples([("x", "mean"), ("x", "max")])
    frame = pd.DataFrame(np.column_stack([X.x, RNG.normal(size=200)]), columns=names)
    model = LogisticRegression().fit(frame, Y)
    assert model.terms_ == ["x_mean", "x_max"]
    np.testing.assert_allclose(model.predict_proba(frame.iloc[:, ::-1]), model.predict_proba(frame))


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow", "file"])
def test_a_name_is_never_a_pattern(cli, library):
    frame = pd.DataFrame({"^a$": ["u", None, "v", "u"] * 50, "^b$": ["2020-01-31", "2020-03-01"] * 100})
    frame.assign(y=Y).to_csv("t.csv", index=False)
    if library == "file":
        cli.plain("t.csv")
    else:
        LogisticRegression(np.inf, missing="impute").fit(LIBRARIES[library](frame), Y).save("model.json")
    expected = oddsmith.load("model.json").predict_proba(pl.from_pandas(frame))[:, 1]
    np.testing.assert_allclose(cli.table("predict", "model.json", "t.csv")["probability_1"], expected)


@pytest.mark.parametrize("way", ["pandas", "polars", "file"])
def test_date_labels_come_back_as_dates(cli, way):
    days = [datetime.date(2020 + code, 1, 1) for code in Y.tolist()]
    X.assign(y=days).to_csv("t.csv", index=False)
    if way == "file":
        cli.plain("t.csv", "--task", "classification")
    else:
        y = pd.Series(pd.to_datetime(days)) if way == "pandas" else pl.Series(days)
        LogisticRegression(np.inf).fit(X, y).save("model.json")
    model, codes = oddsmith.load("model.json"), LogisticRegression(np.inf).fit(X, Y).predict(X)
    assert (model.predict(X) == np.array(["2020-01-01", "2021-01-01"], "M8[D]")[codes]).all()
    assert cli.table("predict", "model.json", "t.csv")["prediction"][0].startswith(str(2020 + codes[0]))
    accuracy = cli.json("evaluate", "model.json", "t.csv")["accuracy"]
    assert accuracy == pytest.approx(np.mean(codes == Y)) == model.score(X, days)


def test_a_loaded_model_keeps_markers_labels_and_its_offset(cli):
    table = pd.DataFrame({"x": np.where(np.arange(200) < 20, -999, X.x), "o": RNG.normal(size=200)})
    y = np.array(["No", "Yes", "no", "YES"])[Y + 2 * (np.arange(200) % 7 == 0)]
    table.assign(y=y).to_csv("t.csv", index=False)
    cli.plain("t.csv", "--na", "-999", "--offset", "o")
    model, expected = oddsmith.load("model.json"), cli.table("predict", "model.json", "t.csv")
    np.testing.assert_allclose(model.predict_interval(table).estimate[:, 1], expected["probability_Yes"])
    np.testing.assert_allclose(model.predict_proba(table[["x"]].to_numpy(), table.o)[:, 1], expected[:, 2])
    assert model.score(table, y) == pytest.approx(cli.json("evaluate", "model.json", "t.csv")["accuracy"])
    assert model.column_tests(table, y).p[0] < 1e-3


def test_plain_numbers_are_refused_where_training_had_per_cent_signs(files):
    model = fit_files(files / "percent_sign/train.csv", lambda_=0)
    with pytest.raises(InputError, match=r"'rate'.*% sign"):
        model.predict(pd.read_csv(files / "percent_sign/new.csv"))


@pytest.mark.parametrize(("cell", "meant"), [("Londn", "London"), (1, "yes"), ("Ber", "Berlin")])
def test_an_unseen_level_gets_a_suggestion(cell, meant):
    model = LogisticRegression().fit(pd.DataFrame({"a": ["London", "Berlin", "yes", "no"] * 50}), Y)
    with pytest.warns(DataWarning, match=f"Did you mean '{meant}'.*--map a:{cell}={meant}"):
        model.predict(pd.DataFrame({"a": [cell]}))


def test_groups_get_the_same_keys_from_a_file_and_a_frame(cli):
    groups = np.array([f"g{n}" for n in range(20)] + [str(n) for n in range(20)])[np.arange(200) % 40]
    X.assign(g=groups, y=Y).to_csv("t.csv", index=False)
    with open_data("t.csv", FileSpec(group="g")) as data:
        keys = data.source.total(lambda chunk: chunk.groups)
    assert (keys == Chunk.of(X, Y, "classification", groups=groups).groups).all()
    assert keys[20:40].tolist() == list(range(20))


def messy_columns(rng, rows):
    """Each kind of column, in a spelling that is chosen at random, and the flags that they need."""

    def cells(spell, gap=None):
        return [gap if gap is not None and rng.random() < 0.1 else spell() for _ in range(rows)]

    def day():
        return datetime.datetime(2015, 1, 1) + datetime.timedelta(
            rng.randrange(3000), 60 * rng.randrange(999)
        )

    gap = rng.choice(["", "NA", "?", ".", "n/a"])
    money = rng.choice(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:.1f}%", " {:.3e}"])
    form = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %H:%M", "%d%b%Y", "%b-%Y", "%B %d, %Y", "%H:%M"])
    truths = rng.choice([("True", "False"), ("TRUE", "false"), ("1", "0"), ("Yes", "no", "YES")])
    codes = rng.choice([("007", "12", "450"), ("1", "2", "3.0"), ("'a'", "'b c'"), ("AA", "Aa", "aa")])
    columns = {
        "amount": cells(lambda: money.format(rng.uniform(0, 5000)), gap),
        "when": cells(lambda: day().strftime(form), rng.choice([None, gap])),
        "flag": cells(lambda: rng.choice(truths), rng.choice([None, ""])),
        "code": cells(lambda: rng.choice(codes), rng.choice([None, ""])),
        "town": cells(lambda: rng.choice(["Oslo", "oslo ", "OSLO", "Bergen", "Bergen.", "Bgn"]), gap),
        "age": cells(lambda: str(rng.randrange(18, 90)), "-9"),
        "wait": cells(lambda: str(pd.Timedelta(minutes=rng.randrange(5000)))),
    }
    flags = ["--na", "age=-9", "--categorical", "code", "--map", "town:Bgn=Bergen"]
    return columns | {"y": cells(lambda: rng.choice(["no", "Yes", "yes"]))}, flags


@pytest.mark.parametrize("seed", range(12))
def test_a_loaded_model_reads_a_frame_as_predict_reads_the_file(cli, seed):
    rng = random.Random(seed)
    columns, flags = messy_columns(rng, 120)
    separator = rng.choice(",;\t")
    if rng.random() < 0.3:
        columns["amount"] = [
            cell.translate(str.maketrans(".,", ",.")) if cell[1:] else cell for cell in columns["amount"]
        ]
    pd.DataFrame(columns).to_csv("t.csv", index=False, sep=separator)
    cli.plain("t.csv", "--lambda", 1, *flags)
    model = oddsmith.load("model.json")
    assert len(model.terms_) < 20
    expected = cli.table("predict", "model.json", "t.csv")[:, 2]
    for options in ({}, {"dtype": str}, {"dtype": str, "keep_default_na": False}):
        frame = pd.read_csv("t.csv", sep=separator, **options)
        np.testing.assert_allclose(model.predict_proba(frame)[:, 1], expected, rtol=1e-9)
        np.testing.assert_allclose(model.predict_proba(frame[5:6])[:, 1], expected[5], rtol=1e-9)


def test_a_column_with_nothing_in_it_may_later_hold_text():
    model = LogisticRegression(missing="impute").fit(X.assign(note=None), Y)
    with pytest.warns(DataWarning, match="'new' in 200 rows"):
        model.predict(X.assign(note="new"))


def test_a_regression_scores_targets_as_they_were_written(cli):
    X.assign(y=[f"{value:.1f}%" for value in 20 + X.x + Y]).to_csv("t.csv", index=False)
    cli.plain("t.csv")
    table = pd.read_csv("t.csv")
    expected = np.corrcoef(table.x, table.y.str.rstrip("%").astype(float))[0, 1] ** 2
    assert oddsmith.load("model.json").score(table, table.y) == pytest.approx(expected)


def test_dicts_records_and_one_row_are_read_by_name():
    frame = pd.DataFrame({"x": np.arange(30) * 7 % 11, "site": ["a", "b", "b"] * 10, "y": [0, 1] * 15})
    model = oddsmith.LogisticRegression().fit(frame[["x", "site"]], frame["y"])
    expected, reordered = model.predict_proba(frame), frame[["y", "site", "x"]]
    for rows in (reordered.to_dict("list"), reordered.to_dict("records")):
        np.testing.assert_allclose(model.predict_proba(rows), expected)
    for row in (reordered.iloc[0], reordered.to_dict("records")[0]):
        np.testing.assert_allclose(model.predict_proba(row), expected[:1])
    assert oddsmith.fit("y ~ x + site", frame.to_dict("list")).terms_ == ["x", "site=b"]
    with pytest.raises(oddsmith.InputError, match="same length"):
        model.predict_proba({"x": [1, 2], "site": ["a"]})


def test_a_regression_on_words_points_to_a_classifier():
    with pytest.raises(oddsmith.InputError, match="use a classifier"):
        oddsmith.Ridge().fit([[1.0], [2.0]], ["low", "high"])
