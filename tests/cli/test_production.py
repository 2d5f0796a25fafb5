"""The guard, drift, reasons and points, from the command line and from Python."""

import json
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import oddsmith
from oddsmith import DataWarning, InputError, examples

TRAIN = pl.DataFrame(examples.loans(1500)).with_columns(
    year=2019 + pl.int_range(pl.len()) % 2,
    period=202301 + pl.int_range(pl.len()) * 7 % 12,
    opened=pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(pl.len()) * 37 % 300),
)
NEW = TRAIN.head(300)
FORMAT_1 = Path(__file__).parents[1] / "model" / "format-1"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    TRAIN.write_csv(folder / "train.csv")
    for name, options in {"steps": {"steps": True}, "plain": {"lambda_": 1}}.items():
        oddsmith.fit_files(folder / "train.csv", "bad", **options).save(folder / f"{name}.json")
    return folder


@pytest.fixture(params=["steps", "plain"])
def saved(request, models):
    return models / f"{request.param}.json"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (pl.col("income") * 100, ["'income'", "far outside", "cents"]),
        (pl.col("age") / 100, ["'age'", "100 times smaller"]),
        (pl.lit(None, pl.Int64).alias("income"), ["'income'", "missing in 300 of 300"]),
        (pl.lit(None, pl.String).alias("home"), ["'home'", "missing"]),
        (pl.col("home").str.head(1), ["'home'", "--map"]),
    ],
)
def test_a_plain_mismatch_stops_before_any_output(cli, saved, change, words):
    NEW.with_columns(change).write_csv("new.csv")
    for command in (["predict", "-o", "out.csv"], ["evaluate"]):
        message = cli.error(*command, saved, "new.csv")
        assert all(word in message for word in [*words, "--allow-drift"])
        assert words[1] in cli(*command, saved, "new.csv", "--allow-drift").stderr
        Path("out.csv").unlink(missing_ok=True)
    with pytest.warns(DataWarning) as caught:
        oddsmith.load(saved).predict(NEW.with_columns(change))
    assert any(words[1] in str(each.message) for each in caught)


def test_nothing_reaches_standard_output_or_a_file(cli, models):
    NEW.with_columns(pl.col("income") * 100).write_csv("new.csv")
    cli.error("predict", models / "plain.json", "new.csv", "-o", "out.csv")
    process = cli.start("predict", models / "plain.json", "new.csv")
    assert (process.communicate()[0], process.returncode, Path("out.csv").exists()) == (b"", 1, False)


@pytest.mark.parametrize(
    "change",
    [
        pl.lit(2021).alias("year"),
        pl.lit(202401).alias("period"),
        pl.col("opened") + pl.duration(days=5000),
        pl.when(pl.int_range(pl.len()) < 90).then(pl.col("income") * 100).otherwise("income"),
        pl.when(pl.int_range(pl.len()) > 120).then("income"),
    ],
)
def test_later_times_and_lesser_drift_only_warn(cli, saved, change):
    NEW.with_columns(change).write_csv("new.csv")
    told = cli("predict", saved, "new.csv").stderr
    assert f"Warning: Column {change.meta.output_name()!r}" in told
    assert "of 300 rows" in told


def test_a_few_rows_are_scored_as_in_a_batch(cli, saved):
    wrong = NEW.with_columns(pl.col("income") * 100)
    wrong.write_csv("all.csv")
    wrong.head(19).write_csv("few.csv")
    assert "far outside" in cli("predict", saved, "few.csv").stderr
    batch = cli.table("predict", saved, "all.csv", "--allow-drift")["probability_1"]
    np.testing.assert_allclose(
        cli.table("predict", saved, "few.csv")["probability_1"], batch[:19], rtol=1e-12
    )


def test_samples_of_the_population_get_no_warning(saved):
    model, rng = oddsmith.load(saved), np.random.default_rng(0)
    fresh = pl.DataFrame(examples.loans(1500, seed=1)).hstack(TRAIN.select("year", "period", "opened"))
    with warnings.catch_warnings(action="error"):
        for size in rng.integers(20, 200, 30):
            assert len(model.predict(fresh.sample(size, seed=size))) == size


def test_the_file_holds_no_single_value(cli):
    values = np.random.default_rng(0).lognormal(10, 1, 200).round(2)
    pl.DataFrame({"x": values, "y": np.arange(200) % 2}).write_csv("t.csv")
    cli("fit", "t.csv", "--lambda", 1, "--model", "m.json")
    ranges = json.loads(Path("m.json").read_text())["profile"]["ranges"]
    assert not set(values) & {*ranges["ends"][0], *ranges["cuts"][0]}
    assert ranges["ends"][0][1] < values.min() < values.max() < ranges["ends"][0][2]


def psi(before, after):
    bins = sorted({*before, *after})
    p, q = (
        np.array([max(list(cells).count(b) / len(cells), 1e-4) for b in bins]) for cells in (before, after)
    )
    return ((q - p) * np.log(q / p)).sum()


def test_drift_matches_a_calculation_by_hand(cli, saved):
    new = pl.DataFrame(examples.loans(1500, 2, downturn=1)).hstack(TRAIN.select("year", "period", "opened"))
    new = new.with_columns(pl.col("home").replace("own", "boat"))
    new.write_csv("new.csv")
    found, model = cli.json("drift", saved, "new.csv"), oddsmith.load(saved)
    assert found == model.drift("new.csv")
    assert found["columns"]["card_use"] == pytest.approx(model.drift(new)["columns"]["card_use"])
    assert found["columns"]["home"]["psi"] == pytest.approx(psi(TRAIN["home"], new["home"]))
    assert found["columns"]["home"]["unseen"] == (new["home"] == "boat").mean()
    assert found["columns"]["income"]["missing"] == new["income"].is_null().mean()
    deciles = np.quantile(TRAIN["card_use"], np.arange(1, 10) / 10, method="nearest")
    expected = psi(*(np.searchsorted(deciles, rows["card_use"]) for rows in (TRAIN, new)))
    assert found["columns"]["card_use"]["psi"] == pytest.approx(expected, rel=1e-6)
    with warnings.catch_warnings(action="ignore"):
        before, after = model.decision_function(TRAIN), model.decision_function(new)
    deciles = np.quantile(before, np.arange(1, 10) / 10, method="averaged_inverted_cdf")
    assert found["score"]["psi"] == pytest.approx(psi(*map(deciles.searchsorted, (before, after))), rel=1e-6)
    assert found["score"]["change"] == pytest.approx(after.mean() - before.mean())
    assert sum(each["share_of_change"] for each in found["columns"].values()) == pytest.approx(1)
    assert "large shift" in cli("drift", saved, "new.csv").stdout


def test_the_training_rows_have_not_drifted(saved):
    found = oddsmith.load(saved).drift(TRAIN)
    assert max(each["psi"] + each["out_of_range"] for each in found["columns"].values()) < 1e-9
    assert found["score"]["psi"] < 1e-9


def test_drift_of_a_matrix():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    model = oddsmith.Ridge().fit(X, X @ [1, 2])
    found = model.drift(X + np.array([0, 1]))
    deciles = np.quantile(X[:, 1], np.arange(1, 10) / 10)
    expected = psi(deciles.searchsorted(X[:, 1]), deciles.searchsorted(X[:, 1] + 1))
    assert found["columns"]["x1"]["psi"] < 0.002
    assert found["columns"]["x2"]["psi"] == pytest.approx(expected, rel=0.05)
    assert found["columns"]["x2"]["share_of_change"] == pytest.approx(1)
    before, after = model.predict(X), model.predict(X + np.array([0, 1]))
    deciles = np.quantile(before, np.arange(1, 10) / 10)
    assert found["score"]["psi"] == pytest.approx(psi(*map(deciles.searchsorted, (before, after))), rel=0.02)


def test_points_are_the_sum_of_the_scorecards_lines(cli, models):
    NEW.write_csv("new.csv")
    path, scale = models / "steps.json", "500,20,40"
    cli("scorecard", path, "--points", scale, "-o", "card.csv")
    card, scored = pl.read_csv("card.csv"), cli.table("predict", path, "new.csv", "--points", scale)
    totals = np.full(NEW.height, card["points"][0])
    for (name,), lines in card[1:].group_by("column"):
        for row, cell in enumerate(NEW[name].to_physical()):
            if name == "home":
                met = lines.filter(level=cell)
            elif cell is None:
                met = lines[-1]
            else:
                met = lines[:-1].filter(pl.col("upper").fill_null(np.inf) > cell)[0]
            totals[row] += met["points"].item()
    model = oddsmith.load(path)
    assert scored["points"].to_list() == totals.tolist() == model.points(NEW, (500, 20, 40)).tolist()
    assert card["bin"].equals(model.scorecard((500, 20, 40))["bin"])
    odds = scored["probability_0"] / scored["probability_1"]
    np.testing.assert_allclose(totals, 500 + 40 * np.log2(odds / 20), atol=card["column"].n_unique() / 2)
    assert "home=rent" in cli("scorecard", path).stdout


def test_other_models_points_rescale_the_score(cli, models):
    NEW.write_csv("new.csv")
    scored = cli.table("predict", models / "plain.json", "new.csv", "--points", "600,50,20")
    odds = scored["probability_0"] / scored["probability_1"]
    np.testing.assert_allclose(scored["points"], 600 + 20 * np.log2(odds / 50))
    assert "--steps" in cli.error("scorecard", models / "plain.json")
    assert "three numbers" in cli.error("predict", models / "plain.json", "new.csv", "--points", "600,0,20")


def test_reasons_are_those_of_python_and_stay_text(cli):
    table = NEW.select("age", "bad", pl.col("card_use").alias("=use"))
    table.write_csv("t.csv")
    assert (
        next(iter(cli.json("fit", "t.csv", "--target", "bad", "--model", "m.json")["importance"])) == "=use"
    )
    found = cli.table("predict", "m.json", "t.csv", "--reasons", 2).select("reason_1", "reason_2")
    in_python = oddsmith.load("m.json").reasons(table, 2).cast(pl.String)
    assert found.equals(in_python.select(pl.all().replace("=use", "'=use")))


@pytest.mark.parametrize("kind", ["default", "positive-first", "multinomial", "linear", "imputed"])
def test_a_model_of_format_1_is_explained_from_its_stored_means(cli, kind):
    path, rows = FORMAT_1 / f"command-{kind}.model.json", pl.read_csv(FORMAT_1 / "rows.csv")
    model = oddsmith.load(path)
    found = model.contributions(rows, label="gold" if kind == "multinomial" else None)
    for name in found.columns[1:]:
        had_it = rows[name].is_not_null() | (rows[name].dtype == pl.String)
        assert found[name].filter(had_it).mean() == pytest.approx(0, abs=1e-12)
    if kind == "positive-first":
        assert np.allclose(found.sum_horizontal(), -model.decision_function(rows), rtol=0, atol=1e-12)
    reasons = cli.table("predict", path, FORMAT_1 / "rows.csv", "--reasons", 1)["reason_1"]
    assert reasons.equals(model.reasons(rows, 1)["reason_1"].cast(pl.String))
    drift = cli.json("drift", path, FORMAT_1 / "rows.csv")["columns"]
    assert drift["plan"]["psi"] == pytest.approx(0, abs=1e-12) and drift["age"]["psi"] is None


@pytest.mark.parametrize(
    ("name", "ask"),
    [
        ("command-default", lambda model: model.importance()),
        ("command-polynomial", lambda model: model.contributions(NEW)),
        ("python-array", lambda model: model.drift(np.zeros((1, 2)))),
    ],
)
def test_a_model_of_format_1_says_what_it_lacks(name, ask):
    with pytest.raises(InputError, match="earlier release"):
        ask(oddsmith.load(FORMAT_1 / f"{name}.model.json"))


@pytest.mark.parametrize(("form", "labels"), [([], (0, 1)), (["--linear"], ("good", "bad"))])
def test_naming_the_base_class_is_naming_the_other_as_positive(cli, form, labels):
    NEW.select("card_use", "age", pl.col("bad").replace_strict([0, 1], labels)).write_csv("t.csv")
    by_base, by_event = (
        cli.json("fit", "t.csv", "--target", "bad", *form, *naming)["held_out"]
        for naming in (["--reference", f"bad={labels[1]}"], ["--positive", labels[0]])
    )
    assert by_base == by_event and by_base["auc"] > 0.55


def test_the_top_of_a_regression_has_its_highest_predictions(cli):
    NEW.select("age", "home", "income").drop_nulls().write_csv("t.csv")
    cli("fit", "t.csv", "--target", "income", "--lambda", 1, "--model", "m.json")
    everyone = cli.table("predict", "m.json", "t.csv")["prediction"]
    top = cli.table("predict", "m.json", "t.csv", "--top", 5)
    assert top["prediction"].to_list() == everyone.sort(descending=True)[:5].to_list()
    assert everyone.gather(top["row"] - 1).equals(top["prediction"])


def test_values_that_shrink_within_their_range_get_a_warning(cli, saved):
    NEW.with_columns(pl.col("card_use") / 12 + 0.01).write_csv("new.csv")
    assert "'card_use' is at most" in cli("predict", saved, "new.csv").stderr


@pytest.mark.parametrize("kind", ["default", "polynomial"])
def test_a_model_of_format_1_has_importance_on_given_rows(kind):
    model, rows = oddsmith.load(FORMAT_1 / f"command-{kind}.model.json"), pl.read_csv(FORMAT_1 / "rows.csv")
    moved = model.decision_function(rows.with_columns(pl.col("plan").first())) - model.decision_function(rows)
    found = model.importance(rows)
    assert found["plan"] == pytest.approx(moved.std()) and found["age"] > 0


def test_a_scorecard_names_the_two_values_of_a_flag(tmp_path):
    TRAIN.select("bad", late=pl.col("late_payments") > 0).write_csv(tmp_path / "t.csv")
    model = oddsmith.fit_files(tmp_path / "t.csv", "bad", steps=True)
    assert model.scorecard()["bin"].to_list()[1:3] == ["late=false", "late=true"]
    assert "for true, against false" in " ".join(str(model.summary()).split())
