"""What `oddsmith fit` says to people, on the terminal and in the report."""

import re
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import oddsmith


def test_the_first_screen_has_the_verdict_the_figures_and_the_effects(cli):
    shown = cli("fit", "customers.csv", "--model", "model.json").stdout
    assert shown.index("Verdict") < shown.index("held out") < shown.index("Columns by importance")
    assert oddsmith.load("model.json").summary().tables()[0].text() in "\n".join(shown.splitlines()[:30])
    assert "coef" not in shown


def test_the_report_of_an_additive_model_names_no_rare_level(cli):
    random = np.random.default_rng(0)
    who = np.r_[np.arange(100), random.integers(100, 110, 300)]
    table = pd.DataFrame({"email": [f"person{at}@example.org" for at in who], "age": np.arange(400) % 50})
    table.loc[0, "email"] = "Person1@example.org"  # which is merged, with a note
    table.assign(pay=who + table.age + random.normal(size=400)).to_csv("pay.csv", index=False)
    cli("fit", "pay.csv", "--features", "email,age", "--pairs", "email:age", "--report", "report.html")
    page = Path("report.html").read_text()
    assert "(rare levels)" in page and "person105@" in page
    assert not re.search(r"person\d\d?@", page, re.IGNORECASE)
    sections = re.findall(r"<h2>(.*?)</h2>", page)
    assert sections[:3] == ["How good is it?", "What drives it?", "What to beware of"]
    assert sections[3:5] == ["Each column", "Pairs of columns"] and sections[-1] == "Method"
    assert f"{date.today().year}-" in page and oddsmith.__version__ in page


def test_without_a_penalty_columns_are_ranked_by_their_tests(cli):
    random = np.random.default_rng(0)
    # The two copies have the largest effects, but neither can be shown to matter beside the other.
    x, other = random.normal(size=(2, 300))
    table = pd.DataFrame({"copy": x, "twin": x + random.normal(0, 0.001, 300), "other": other})
    table.assign(y=other + random.normal(size=300)).to_csv("rows.csv", index=False)
    found = cli.json("fit", "rows.csv", "--marginal-effects", "--no-held-out", "--report", "report.html")
    page = Path("report.html").read_text()
    assert next(iter(found["importance"])) != "other" and "lr_tests" not in found
    assert re.findall(r"<h3>(.*?)</h3>", page)[0] == "other"
    assert "<h2>Tests of each column" in page and "<h2>Marginal effects" in page


def without_its_origin(path):
    return re.sub(
        r'<h3>To reproduce this</h3>\s*<pre id="command">.*?</pre>\s*', "", Path(path).read_text("utf-8")
    )


@pytest.mark.parametrize(
    ("flags", "options"), [(["--linear"], {"linear": True}), (["--firth"], {"firth": True})]
)
def test_python_writes_the_commands_report(cli, flags, options):
    cli("fit", "exams.csv", *flags, "--report", "command.html")
    oddsmith.fit_files("exams.csv", **options).write_report("python.html", "exams.csv")
    assert without_its_origin("python.html") == without_its_origin("command.html")


def test_fit_files_takes_a_test_file_and_a_report(cli):
    oddsmith.examples.write_csv(oddsmith.examples.exams(60, seed=1), "new.csv")
    found = cli.json("fit", "exams.csv", "--test", "new.csv", "--report", "command.html")
    model = oddsmith.fit_files("exams.csv", test="new.csv", report="python.html")
    assert without_its_origin("python.html") == without_its_origin("command.html")
    assert (model.test_.figures["auc"], model.notes_) == (found["test"]["auc"], found["notes"])


def test_evaluate_says_that_it_leaves_out_the_training_weights(cli):
    pl.read_csv("exams.csv").with_columns(w=pl.int_range(100) % 3 + 1).write_csv("weighted.csv")
    cli(
        "fit", "weighted.csv", "--target", "admitted", "--weight", "w", "--lambda", 1, "--model", "model.json"
    )
    assert "--weight" in cli("evaluate", "model.json", "weighted.csv").stderr
    assert "--weight" not in cli("evaluate", "model.json", "weighted.csv", "--weight", "w").stderr


def test_python_writes_the_report_of_new_rows(cli):
    cli("fit", "exams.csv", "--lambda", 1, "--model", "model.json")
    cli("evaluate", "model.json", "exams.csv", "--report", "command.html")
    oddsmith.evaluate(oddsmith.load("model.json"), "exams.csv", report="python.html")
    assert without_its_origin("python.html") == without_its_origin("command.html")


def test_a_report_needs_the_training_rows_and_spares_them(cli):
    model, before = oddsmith.fit_files("exams.csv", lambda_=1), Path("exams.csv").read_bytes()
    with pytest.raises(oddsmith.InputError, match="not the rows"):
        model.write_report("report.html", pl.read_csv("exams.csv").head(50))
    with pytest.raises(oddsmith.InputError, match=r"exams\.csv"):
        model.write_report("exams.csv", "exams.csv")
    assert Path("exams.csv").read_bytes() == before
    assert ".html" in cli.error("fit", "exams.csv", "--report", "report.pdf")


def test_an_additive_fit_does_not_claim_standardised_terms(cli):
    assert cli.json("fit", "exams.csv", "--no-held-out")["standardize"] is False


def test_the_pictures_of_trials_count_them(cli):
    doses, trials = np.arange(12), np.tile([20, 30], 6)
    table = {"dose": doses, "sex": np.tile(["f", "m"], 6), "n": trials, "dead": doses + 3 + doses % 3}
    pl.DataFrame(table).write_csv("trials.csv")
    cli("fit", "trials.csv", "--trials", "n", "--report", "report.html")
    page = Path("report.html").read_text("utf-8")
    assert ">120</text>" in page and ">180</text>" in page and "Grey bars count the trials" in page


def test_a_matched_model_is_drawn_by_its_effects(cli):
    dose = np.random.default_rng(0).normal(size=60)
    pl.DataFrame({"set": np.arange(60) // 2, "dose": dose, "case": np.arange(60) % 2}).write_csv("sets.csv")
    cli("fit", "sets.csv", "--matched", "set", "--model", "model.json", "--json")
    cli("plot", "model.json", "sets.csv", "-o", "picture.svg")
    assert "odds ratio" in Path("picture.svg").read_text("utf-8")
