"""Files as people save them. Expected figures are R's or statsmodels', on the table as its owner meant it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import oddsmith
from oddsmith import DataWarning, fit_files

FIT = ("--target", "y", "--lambda", 0)


def coefficients():
    model = oddsmith.load("model.json")
    return dict(zip(model.terms_, model.coef_[0], strict=True))


def slope(values, y):
    return sm.Logit(np.asarray(y), sm.add_constant(np.asarray(values, float))).fit(disp=0).params[1]


def saved(name="data.csv", **columns):
    rows = len(next(iter(columns.values())))
    pd.DataFrame({**columns, "y": columns.get("y", np.arange(rows) % 3 % 2)}).to_csv(name, index=False)
    return name


def test_per_cent_signs_are_never_guessed(cli, files):
    train, new, mixed = (files / "percent_sign" / name for name in ("train.csv", "new.csv", "mixed.csv"))
    cli.plain(train)
    signed = saved("signed.csv", rate=["6.5%", "12.25%", "22.1%"])
    rate, expected = coefficients()["rate"], cli.table("predict", "model.json", signed)["probability_1"]
    flags = cli.advised("predict", "model.json", new)
    np.testing.assert_allclose(cli.table("predict", "model.json", new, *flags)["probability_1"], expected)
    cli.plain(mixed, *cli.advised("fit", mixed, *FIT))
    assert coefficients()["rate"] == pytest.approx(rate)
    Path("bare.csv").write_text(train.read_text().replace("%", ""))
    cli.plain("bare.csv")
    flags = cli.advised("predict", "model.json", signed)
    np.testing.assert_allclose(cli.table("predict", "model.json", signed, *flags)["probability_1"], expected)


def test_a_column_has_one_currency(cli):
    assert "'€7' has a € sign" in cli.error("fit", saved(price=["$5", "$6", "€7", "8"]), *FIT)


def test_births_are_not_in_the_future(cli, files):
    path = files / "two_digit_birth_year/data.csv"
    cli.plain(path, *cli.advised("fit", path, *FIT))
    assert coefficients()["born"] == pytest.approx(-2.480e-4, rel=1e-3)
    short, full = (saved(f"{len(day)}.csv", born=[day]) for day in ("13/02/50", "1950-02-13"))
    assert cli.table("predict", "model.json", short).equals(cli.table("predict", "model.json", full))


def test_a_missing_code_is_pointed_out(cli, files):
    path = files / "missing_code_999/data.csv"
    with pytest.warns(DataWarning, match="'age' is 999 in 16 rows.*--na age=999"):
        fit_files(path, "y", lambda_=0)
    notes = cli.plain(path, "--na", "age=999", "--missing", "drop")["notes"]
    assert coefficients()["age"] == pytest.approx(0.04527, rel=1e-3)
    assert "999 in" not in str(notes)


def test_a_marker_can_belong_to_one_column(cli, files):
    path = files / "missing_code_in_one_column/data.csv"
    assert "'age' has 16 missing" in str(cli.plain(path, "--na", "age=99")["notes"])
    assert "income is missing" not in coefficients()
    assert fit_files(path, "y", lambda_=0, na={"age": 99}).terms_ == list(coefficients())
    assert "Did you mean 'age'" in cli.error("fit", path, "--na", "aeg=99")


def test_a_code_is_missing_with_a_decimal_comma_too(tmp_path):
    rows = [f"{20 + row},5;{row % 2}" for row in range(30)]
    (tmp_path / "ages.csv").write_text("\n".join(["age;y", *rows, "-99,0;1", "-99,00;0"]))
    model = fit_files(tmp_path / "ages.csv", lambda_=1, na={"age": -99}, missing="drop")
    assert model.model_.record.rows_used == 30


def test_stata_codes_are_missing(cli, files):
    cli.plain(files / "stata_missing_codes/data.csv")
    assert {"age", "age is missing", "visits"} <= coefficients().keys()
    assert cli.plain(files / "stata_missing_codes/target_dots.csv")["classes"] == [0, 1]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("month_year_dates/data.csv", "%Y-%m"),
        ("month_year_dates/mon_year.csv", "%b-%Y"),
        ("measurements/chinese_dates.csv", "%Y年%m月%d日"),
        ("measurements/sas_datetimes.csv", "%d%b%Y:%H:%M:%S"),
        ("measurements/stata_dates.csv", "%d%b%Y"),
        ("measurements/timedelta.csv", ""),
        ("measurements/minutes_seconds.csv", "00:"),
    ],
)
def test_dates_and_durations_are_read(cli, files, name, form):
    table = pd.read_csv(files / name)
    cells = table.iloc[:, 0]
    spans = (
        pd.to_datetime(cells, format=form) - pd.Timestamp(0) if "%" in form else pd.to_timedelta(form + cells)
    )
    cli.plain(files / name, "--drop", "x")
    assert coefficients() == {cells.name: pytest.approx(slope(spans / pd.Timedelta(days=1), table.y))}


def test_a_limit_of_measurement_gets_advice(cli, files):
    path = files / "measurements/below_limit.csv"
    cli.plain(path, "--drop", "age", *cli.advised("fit", path, *FIT))
    table = pd.read_csv(path)
    assert coefficients() == {"crp": pytest.approx(slope(table.crp.str.lstrip("<"), table.y))}


@pytest.mark.parametrize(
    "cells",
    [
        [f"{n}.5" for n in range(40)] + ["not done"] * 40,
        [f"2020-01-{n:02}" for n in range(1, 29)] + ["ongoing"] * 9,
        [f"Sat Sep {n} 10:00:00 EST 2019" for n in range(1, 29)],
        [f"{n} kg" for n in range(1, 29)],
    ],
)
def test_a_form_that_is_not_understood_is_neither_dropped_nor_levels(cli, cells):
    assert "column 'a'" in cli.error("fit", saved(a=cells, x=np.arange(len(cells)) % 5))


@pytest.mark.parametrize("codes", [[f"{n}xx" for n in range(860, 890)], [*range(1, 23), "X", "Y"]])
def test_codes_are_categories(cli, codes):
    assert len(fit_files(saved(a=codes * 4), lambda_=1).terms_) == len(codes)


def test_leading_zeros_make_codes(cli, files):
    folder = files / "leading_zero_codes"
    cli.plain(folder / "data.csv")
    assert all(term == "x" or term.startswith("zip=") for term in coefficients())
    new, known = (cli.table("predict", "model.json", folder / name) for name in ("new.csv", "data.csv"))
    assert new.equals(known.head(len(new)))
    cli.plain(folder / "data.csv", "--numeric", "zip")
    assert list(coefficients()) == ["zip", "x"]


def test_case_is_kept_where_it_matters(cli, files):
    cli.plain(files / "genotype_case/data.csv")
    found = coefficients()
    assert (found["genotype=Aa"], found["genotype=aa"]) == pytest.approx((0.0941, 3.0671), abs=1e-4)
    path = saved(unit=["mW", "MW", "kW"] * 9)
    assert len(fit_files(path, lambda_=1).terms_) == 2
    assert len(fit_files(path, lambda_=1, keep_spelling="unit").terms_) == 3


@pytest.mark.parametrize(
    ("name", "counter"), [("chinese.csv", "编号"), ("row_names.csv", "row.names"), ("headerless.csv", "x1")]
)
def test_a_count_of_the_rows_is_left_out(cli, files, name, counter):
    path = files / "row_counter" / name
    assert f"Left out '{counter}'" in str(cli.plain(path, "--lambda", 1)["notes"])
    assert counter not in coefficients()
    assert fit_files(path, "y", lambda_=1, features=[counter]).terms_ == [counter]


def test_a_count_is_kept_where_it_is_the_only_feature(cli):
    assert fit_files(saved(x=range(21)), lambda_=1).terms_ == ["x"]


def test_a_full_stop_makes_no_new_class(cli, files):
    train, test = (files / "labels_with_full_stop" / name for name in ("train.csv", "test.csv"))
    both = cli.plain(train, test)
    assert both["classes"] == ["high", "low"]
    assert "'high.' into 'high'" in str(both["notes"])
    cli.plain(train)
    table = pd.read_csv(test)
    accuracy = np.mean(oddsmith.load("model.json").predict(table) == table.y.str.rstrip("."))
    assert cli.json("evaluate", "model.json", test)["accuracy"] == pytest.approx(accuracy)


def test_quotes_are_no_part_of_a_label(cli, files):
    assert cli.plain(files / "single_quoted_cells/data.csv")["classes"] == [-1, 1]


def test_advice_on_a_long_cell_works(cli, files):
    path = files / "long_bad_cell/data.csv"
    assert cli.plain(path, "--lambda", 1, *cli.advised("fit", path, *FIT))["rows_used"] == 300


def test_advice_never_erases_a_column(cli):
    flags = np.arange(30) % 2
    cli.plain(saved(smoker=flags, y=(flags + (np.arange(30) % 5 == 0)) % 2))
    words = saved("words.csv", smoker=np.array(["No", "Yes"])[flags])
    advice = cli.advised("predict", "model.json", words)
    assert advice == ["--map", "smoker:No=0", "--map", "smoker:Yes=1"]
    expected = cli.table("predict", "model.json", "data.csv")
    assert cli.table("predict", "model.json", words, *advice).equals(expected)
    assert cli.table("predict", "model.json", saved("truths.csv", smoker=flags > 0)).equals(expected)


def test_a_mapping_is_kept_in_the_model(cli):
    path = saved(pay=["<=50K", ">50K", "low", "high"] * 6)
    cli.plain(path, "--map", "pay:<=50K=low", "--map", "pay:>50K=high")
    assert list(coefficients()) == ["pay=low"]
    scores = cli.table("predict", "model.json", path)["probability_1"]
    assert scores[:2].equals(scores[2:4])
    assert fit_files(path, lambda_=0, map={"pay": {"<=50K": "low", ">50K": "high"}}).terms_ == ["pay=low"]


def test_one_piece_of_advice_covers_all_of_a_columns_odd_cells(cli):
    path = saved(crp=[f"{n}.5" for n in range(40)] + ["< 0.5", "ND", ">90", "trace"] * 3)
    cli.plain(path, "--lambda", 1, *cli.advised("fit", path, *FIT))
    assert list(coefficients()) == ["crp", "crp is missing"]


@pytest.mark.parametrize("estimator", [oddsmith.LogisticRegression, oddsmith.AdditiveClassifier])
def test_predict_reads_as_missing_the_levels_that_pandas_did(cli, estimator):
    sex = np.resize(["male", "female", "male", "NA", "female"], 200)
    frame = pd.read_csv(saved(sex=sex, y=(sex == "NA") | (np.arange(200) % 7 == 0)))
    options = {"missing": "impute"} if estimator is oddsmith.LogisticRegression else {}
    model = estimator(**options).fit(frame[["sex"]], frame["y"].astype(int))
    model.save("model.json")
    scored = cli.table("predict", "model.json", "data.csv")["probability_1"]
    np.testing.assert_allclose(scored, model.predict_proba(frame[["sex"]])[:, 1])


@pytest.mark.parametrize("site", [str, int])
def test_a_row_of_no_weight_needs_no_offset_or_cluster(cli, site):
    rng = np.random.default_rng(0)
    whole = pd.DataFrame(rng.normal(size=(90, 2)), columns=["x", "base"])
    whole = whole.assign(site=[site(row % 9) for row in range(90)], w=1, y=rng.integers(0, 2, 90))
    whole["site"] = "s" + whole["site"] if site is str else whole["site"]
    padded = pd.concat([pd.DataFrame({"x": [1.0], "w": 0, "y": 1}), whole], ignore_index=True)
    padded.to_csv("data.csv", index=False)
    cli.plain("data.csv", "--weight", "w", "--offset", "base", "--cluster", "site")

    def fitted(rows):
        given = {"sample_weight": rows["w"], "offset": rows["base"], "cluster": rows["site"]}
        return oddsmith.LogisticRegression(C=np.inf).fit(rows[["x"]], rows["y"], **given)

    for model in (oddsmith.load("model.json"), fitted(padded)):
        np.testing.assert_allclose(model.summary().coef, fitted(whole).summary().coef, rtol=1e-6)
        np.testing.assert_allclose(model.summary().se, fitted(whole).summary().se, rtol=1e-6)


def test_a_target_that_may_be_misread_is_pointed_out(cli):
    x = np.arange(60) * 7 % 11
    assert "--task regression" in str(cli.plain(saved(x=x, y=np.arange(60) % 9))["notes"])
    with pytest.warns(DataWarning, match="--map y:No=0 --map y:Y=1 --map y:Yes=1"):
        fit_files(saved(x=x, y=["Yes", "Y", "No"] * 20), lambda_=1)
    pd.DataFrame({"target": x % 2, "x": x, "age": x + 0.5}).to_csv("first.csv", index=False)
    with pytest.warns(DataWarning, match="--target target"):
        fit_files("first.csv", lambda_=1)


def test_a_target_that_is_ticked_or_blank(cli):
    path = saved(x=np.arange(60) * 7 % 11, y=["X", "", ""] * 20)
    fitted = cli.plain(path, *cli.advised("fit", path, *FIT))
    assert (fitted["rows_used"], sorted(fitted["classes"])) == (60, ["0", "X"])


def test_serial_numbers_in_place_of_dates_are_named(cli):
    cli.plain(saved(day=[f"2024-01-{n:02}" for n in range(1, 29)]))
    assert "serial number" in cli.error("predict", "model.json", saved("new.csv", day=[45322, 45323]))
