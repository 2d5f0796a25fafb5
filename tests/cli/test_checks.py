from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import oddsmith


@pytest.fixture
def data(cli):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(600, 3)), columns=["a", "b", "c"])
    frame["twin"] = frame.a + random.normal(0, 0.05, 600)
    frame["y"] = 1 * (frame.a + random.logistic(size=600) > 0)
    frame["bent"] = 1 * (2 * frame.b**2 + frame.b - 2 + random.logistic(size=600) > 0)
    frame["rare"] = 1 * (np.arange(600) % 75 == 0)
    frame["wild"] = frame.a.mask(frame.index == frame.y.idxmin(), 40)
    frame["shop"] = np.repeat(["s1", "s2", "s3", "s4"], [300, 270, 15, 15])
    frame.to_csv("d.csv", index=False)
    return frame


@pytest.mark.parametrize(
    ("formula", "alarm"),
    [
        ("y ~ a * b + c", None),
        ("y ~ I(a + 50) + I((a + 50)^2)", None),
        ("y ~ a + twin + b", "Collinearity: other columns nearly determine"),
        ("bent ~ b", "Poor calibration"),
        ("rare ~ a + b + c", "the rarer outcome occurs 8 times, for 3 coefficients"),
        ("y ~ wild", "Influential rows"),
    ],
)
def test_only_what_is_alarming_is_mentioned(cli, data, formula, alarm):
    alarms = cli.json("fit", "d.csv", "--formula", formula)["alarms"]
    assert any(alarm in text for text in alarms) if alarm else alarms == []
    assert oddsmith.fit(formula, "d.csv").alarms("d.csv") == alarms


def test_summary_and_report_name_an_influential_row(cli, data):
    flags = "--formula", "y ~ wild", "--report", "r.html", "--no-held-out", "--diagnostics"
    shown, line = cli("fit", "d.csv", *flags).stdout, f"line {data.y.idxmin() + 2}"
    assert line in shown.partition("\n\n")[0] and "Hosmer-Lemeshow" in shown
    page = Path("r.html").read_text()
    assert "Influential rows, by" in page and line in page and "Hosmer-Lemeshow" in page


def test_streamed_rows_are_not_read_again_for_collinearity(cli, data):
    assert "twin" in cli.json("fit", "d.csv", "--formula", "y ~ a + twin", "--memory", "1KB")["alarms"][0]


def test_flags_give_what_python_gives(cli, data):
    flags = "fit", "d.csv", "--formula", "y ~ a + shop", "--min-level", 20
    model = oddsmith.fit("y ~ a + shop", data, min_level=20)
    found = cli.json(*flags, "--diagnostics", "--bootstrap", 5, "--table", "t.tex")
    assert [row["gvif"] for row in found["vif"]] == pytest.approx([*model.vif(data).values()])
    assert found["calibration_test"]["p"] == pytest.approx(model.calibration_test(data).p)
    assert found["influential_rows"][0]["cooks_distance"] == pytest.approx(model.cooks_distance(data).max())
    assert found["validation"][0]["corrected"] == pytest.approx(
        model.validate(data, resamples=5).corrected["auc"]
    )
    table = model.publication_table(data)
    assert Path("t.tex").read_text() == table.latex() + "\n"
    assert cli(*flags, "--table", "markdown").stdout == table.markdown() + "\n"
    assert "must end in" in cli.error(*flags, "--table", "t.docx")
    assert "without a penalty" in cli.error(*flags, "--table", "text", "--lambda", 1)


def test_the_additive_model_pools_at_the_level_asked_for(cli, data):
    found = cli.json(
        "fit", "d.csv", "--target", "y", "--features", "a,shop", "--min-level", 20, "--no-held-out"
    )
    assert found["form"] == "additive" and "2 levels with under 20 rows" in " ".join(found["notes"])
