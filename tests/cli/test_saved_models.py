"""`predict`, `evaluate`, `plot` and `demo`."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import oddsmith
from oddsmith import examples

EXAMS = examples.exams()


def test_predictions_are_those_of_python(cli, model):
    scored, rows = cli.table("predict", model, "customers.csv"), pd.read_csv("customers.csv")
    assert scored.columns == ["prediction", "probability_no", "probability_yes"]
    assert scored["prediction"].to_list() == oddsmith.load(model).predict(rows).tolist()
    np.testing.assert_allclose(scored[:, 1:], oddsmith.load(model).predict_proba(rows), rtol=1e-12)


def test_a_row_scores_the_same_alone_and_reordered(cli, model):
    frame = pl.read_csv("customers.csv")
    frame[7, frame.columns[-2::-1]].with_columns(extra=1).write_csv("one.csv")
    alone, among = (cli.table("predict", model, path) for path in ("one.csv", "customers.csv"))
    assert alone["probability_yes"].to_list() == pytest.approx([among["probability_yes"][7]])


def test_kept_columns_stay_as_typed(cli, model):
    ids = ["007", "=1+1", "1.50", "-5"]
    pl.read_csv("customers.csv").head(4).with_columns(customer_id=pl.Series(ids)).write_csv("new.csv")
    as_csv = cli.table("predict", model, "new.csv", "--keep", "customer_id", infer_schema=False)
    assert as_csv["customer_id"].to_list() == ["007", "'=1+1", "1.50", "-5"]
    cli("predict", model, "new.csv", "--keep", "customer_id", "-o", "scored.parquet")
    assert pl.read_parquet("scored.parquet")["customer_id"].to_list() == ids


def test_the_threshold_moves_predictions(cli, model):
    scored = cli.table("predict", model, "customers.csv", "--threshold", 0.2)
    assert ((scored["prediction"] == "yes") == (scored["probability_yes"] >= 0.2)).all()


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_unseen_levels_are_counted_over_the_whole_file(cli, model, command):
    examples.write_csv(
        examples.customers(9000) | {"plan": ["weekly", "monthly", "monthly"] * 3000}, "new.csv"
    )
    (warning,) = cli(command, model, "new.csv", "--memory", "1MB").stderr.splitlines()
    assert "'plan' has 'weekly' in 3,000 rows" in warning


def test_a_header_alone_gives_a_header(cli, model):
    pl.read_csv("customers.csv").clear().write_csv("none.csv")
    assert cli("predict", model, "none.csv").stdout == "prediction,probability_no,probability_yes\n"


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_model_from_python_scores_files(cli, as_frame):
    X = pd.DataFrame(EXAMS.X, columns=EXAMS.names) if as_frame else EXAMS.X
    fitted = oddsmith.LogisticRegression().fit(X, EXAMS.y)
    fitted.save("model.json")
    scored = cli.table("predict", "model.json", "exams.csv")
    assert scored["probability_1"].to_list() == pytest.approx(fitted.predict_proba(X)[:, 1])
    assert cli.json("evaluate", "model.json", "exams.csv")["accuracy"] == pytest.approx(
        fitted.score(X, EXAMS.y)
    )


def test_figures_match_scikit_learn(cli, model):
    examples.write_csv(examples.customers(300, seed=5), "new.csv")
    found, truth = cli.json("evaluate", model, "new.csv"), pl.read_csv("new.csv")["left"] == "yes"
    chances = cli.table("predict", model, "new.csv")["probability_yes"]
    assert found["log_loss"] == pytest.approx(metrics.log_loss(truth, chances))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, chances), abs=1e-4)
    assert found["confusion"] == metrics.confusion_matrix(truth, chances >= 0.5).tolist()
    assert f"{found['accuracy']:.2%}" in cli("evaluate", model, "new.csv").stdout


def test_regression_from_fit_to_picture(cli):
    curve = examples.curve(40)
    examples.write_csv(curve, "curve.csv")
    cli("fit", "curve.csv", "--lambda", 0, "--degree", 3, "--model", "model.json")
    expected = np.polyval(np.polyfit(curve.X[:, 0], curve.y, 3), curve.X[:, 0])
    assert cli.table("predict", "model.json", "curve.csv").to_dict(as_series=False) == {
        "prediction": pytest.approx(expected)
    }
    assert cli.json("evaluate", "model.json", "curve.csv")["r2"] == pytest.approx(
        metrics.r2_score(curve.y, expected)
    )
    cli("plot", "model.json", "curve.csv", "-o", "curve.svg")
    assert "response" in Path("curve.svg").read_text()


def test_rows_without_labels_can_be_drawn(cli, model):
    pl.read_csv("customers.csv").drop("left").write_csv("new.csv")
    cli("plot", model, "new.csv", "--features", "months,bill", "-o", "picture.svg")
    assert "months" in Path("picture.svg").read_text(encoding="utf-8")


def test_a_boolean_prediction_names_its_probability(cli):
    examples.write_csv(EXAMS.columns | {"admitted": np.where(EXAMS.y, "TRUE", "false")}, "exams.csv")
    cli("fit", "exams.csv", "--lambda", 1, "--model", "model.json")
    rows = cli.table("predict", "model.json", "exams.csv", infer_schema=False).to_dicts()
    assert min(float(row[f"probability_{row['prediction']}"]) for row in rows) >= 0.5


def test_evaluate_writes_a_report(cli, model):
    cli("evaluate", model, "customers.csv", "--report", "report.html")
    assert "oddsmith evaluate model.json customers.csv" in Path("report.html").read_text(encoding="utf-8")


def test_the_demo_keeps_clear_of_earlier_files(cli):
    Path("oddsmith-demo").mkdir()
    Path("oddsmith-demo/model.json").write_text("mine")
    assert "oddsmith-demo-2" in cli("demo").stdout.splitlines()[-2]
    assert Path("oddsmith-demo/model.json").read_text() == "mine"
    assert {path.suffix for path in Path("oddsmith-demo-2").iterdir()} == {".csv", ".json", ".html", ".png"}
    assert "new folder" in cli.error("demo", "-o", "oddsmith-demo")


def test_a_first_column_of_labels_is_not_taken_for_an_unnamed_feature(cli):
    exams = examples.exams()
    X, y = np.asarray(exams.X), np.asarray(exams.y)
    fitted = oddsmith.LogisticRegression().fit(X, y)
    fitted.save("model.json")
    pl.DataFrame({"Label": y, "a": X[:, 0], "b": X[:, 1]}).write_csv("usual.csv")
    pl.DataFrame({"passed": y, "a": X[:, 0], "b": X[:, 1]}).write_csv("other.csv")
    assert cli.table("predict", "model.json", "usual.csv")[:, -1].to_numpy() == pytest.approx(
        fitted.predict_proba(X)[:, 1]
    )
    assert "2 unnamed columns" in cli.error("predict", "model.json", "other.csv")


def test_a_letter_that_no_font_has_gets_a_plain_warning(cli):
    pl.read_csv("exams.csv").rename(lambda name: name + "\U0010ff00").write_csv("odd.csv")
    cli("fit", "odd.csv", "--lambda", 1, "--model", "model.json")
    cli("fit", "odd.csv", "--lambda", 1, "--report", "report.html")
    assert cli("plot", "model.json", "odd.csv", "-o", "plot.png").stderr.count("Warning: Glyph") == 1
