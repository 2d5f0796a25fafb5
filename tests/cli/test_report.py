"""What `oddsmith fit` says to people, on the terminal and in the report."""

import re
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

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
