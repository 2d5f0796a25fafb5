"""`oddsmith fit` makes the additive model unless something asks for plain terms."""

import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from oddsmith import AdditiveClassifier, examples, fit_files, load
from oddsmith.files import flags
from oddsmith.fitting.additive import fit, sample

QUICK = "--no-held-out"


def test_the_ring_is_found_with_no_flags(cli):
    examples.write_csv(examples.ring(), "ring.csv")
    found = cli.json("fit", "ring.csv")
    assert (found["form"], found["lambda"]) == ("additive", None)
    assert found["held_out"]["auc"] > 0.8 > 0.6 > cli.json("fit", "ring.csv", "--linear")["held_out"]["auc"]


def test_the_courses_ring_is_found_with_no_flags(cli, reference):
    found = cli.json("fit", reference / "course" / "ex2data2.txt")
    # The course's own polynomial gets 83% of its training rows right.
    assert found["held_out"]["accuracy"] > 0.79 and found["verdict"]["kind"] == "good"


@pytest.mark.parametrize(
    "flag",
    [
        *("--linear", "--lambda 1", "--l1-ratio 0", "--degree 1", "--standardize", "--penalty-factor bill=2"),
        *("--no-intercept", "--multiclass ovr", "--solver auto", "--iterations 50", "--errors robust"),
    ],
)
def test_flags_that_ask_for_plain_terms(cli, flag):
    assert cli.json("fit", "customers.csv", QUICK, *flag.split())["form"] == "linear"
    assert "--steps is for the additive" in cli.error("fit", "customers.csv", "--steps", *flag.split())


def test_wide_and_sparse_files_stay_linear_with_a_note(cli, monkeypatch):
    Path("rows.svm").write_text("1 1:1 3:2\n0 2:1\n1 1:2\n0 2:3 3:1\n")
    monkeypatch.setattr(flags, "MOST_COLUMNS", 1)
    for name, reason in (("rows.svm", "sparse"), ("exams.csv", "2 features")):
        found = cli.json("fit", name, QUICK)
        assert found["form"] == "linear" and any(reason in note for note in found["notes"])
    assert "--steps cannot be used" in cli.error("fit", "exams.csv", "--steps")


def test_the_command_and_python_give_the_same_model(cli):
    asked = ["--pairs", "bill:plan", "--monotone", "bill=up,months=down"]
    cli("fit", "customers.csv", QUICK, *asked, "--model", "model.json", "--json")
    options = {"pairs": [("bill", "plan")], "monotone": {"bill": "up", "months": "down"}}
    saved, frame = load("model.json"), pd.read_csv("customers.csv")
    X = frame[saved.feature_names_in_]
    for model in (fit_files("customers.csv", **options), AdditiveClassifier(**options).fit(X, frame.left)):
        assert_allclose(model.predict_proba(X), saved.predict_proba(X), atol=1e-9)
    assert "a number, or pairs" in cli.error("fit", "customers.csv", "--pairs", "bill")
    assert "income=down" in cli.error("fit", "customers.csv", "--monotone", "bill=rising")


def test_on_a_plain_fit_a_direction_bounds_the_sign(cli):
    def months(*more):
        found = cli.json("fit", "customers.csv", "--lambda", 1, *more)
        return found["coef"][found["terms"].index("months")]

    assert months() == pytest.approx(months("--monotone", "months=down"), rel=1e-4)
    assert months() < 0 == months("--monotone", "months=up")
    assert "number column" in cli.error("fit", "customers.csv", "--linear", "--monotone", "plan=up")
    assert "--degree" in cli.error("fit", "customers.csv", "--degree", 2, "--monotone", "months=up")


@pytest.mark.parametrize("target", ["left", "bill"])
def test_streamed_files_give_the_model_of_memory(cli, target):
    examples.write_csv(examples.customers(6000), "many.csv")
    whole, streamed = (fit_files("many.csv", target, memory=memory) for memory in (None, "900kB"))
    assert streamed.terms_ == whole.terms_
    assert_allclose(streamed.coef_, whole.coef_, atol=1e-4 * abs(whole.coef_).max())


def test_the_sample_that_chooses_the_terms_grows_with_the_memory_given(cli, monkeypatch):
    sizes, choose = [], fit.choose
    monkeypatch.setattr(sample, "_BYTES_IN_ANY_MEMORY", 0)
    monkeypatch.setattr(sample, "_ROWS_IN_ANY_MEMORY", 1)
    monkeypatch.setattr(
        fit, "choose", lambda cells, *rest: sizes.append(cells.n_rows) or choose(cells, *rest)
    )
    examples.write_csv(examples.customers(6000), "many.csv")
    for memory in ("450kB", "900kB"):
        assert fit_files("many.csv", "left", memory=memory).model_.record.rows_used == 6000
    assert sizes[0] == sizes[-1] // 2 < 3000


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc keeps a heap for each thread")
def test_the_threads_of_a_command_with_a_memory_limit_share_one_heap(cli):
    script = (
        "import atexit, ctypes, oddsmith.cli\n"
        "atexit.register(ctypes.CDLL(None).malloc_stats)\n"
        "oddsmith.cli.main()"
    )
    line = [sys.executable, "-c", script, "fit", "customers.csv", "--memory", "20kB", QUICK]
    assert subprocess.run(line, capture_output=True, text=True, check=True).stderr.count("Arena") == 1


@pytest.mark.filterwarnings("ignore:Column .at. is outside")
def test_a_timestamp_beside_its_own_month_does_not_run_away_next_year(cli):
    rng = np.random.default_rng(0)
    at = pd.Series(pd.Timestamp("2013-01-01") + pd.to_timedelta(rng.integers(0, 365 * 24, 3000), "h"))
    frame = pd.DataFrame({"month": at.dt.month, "day": at.dt.day, "at": at})
    frame.assign(late=np.sin(frame.month) - 1.5 + rng.logistic(size=3000) > 0).to_csv("late.csv", index=False)
    model, january = fit_files("late.csv"), frame[frame.month == 1]
    later = model.predict_proba(january.assign(at=january["at"] + pd.Timedelta(days=365)))
    assert 0.1 < later[:, 1].mean() < 0.45


def test_one_wild_cell_is_named_and_spoils_no_fold(cli):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 3))).add_prefix("x")
    frame["y"] = 2 * frame.x0 + 0.1 * frame.x1 + rng.logistic(size=600) > 0
    frame.to_csv("clean.csv", index=False)
    frame.assign(x1=frame.x1.mask(frame.index == frame.y.idxmin(), 99999)).to_csv("wild.csv", index=False)
    clean, wild = cli.json("fit", "clean.csv"), cli.json("fit", "wild.csv")
    assert wild["held_out"]["log_loss"] == pytest.approx(clean["held_out"]["log_loss"], rel=0.02)
    assert any("'x1' has 1 value far outside" in note for note in wild["notes"])


def test_the_names_of_rare_levels_reach_neither_the_model_nor_the_report(cli):
    rng = np.random.default_rng(0)
    who = np.append(np.arange(150), rng.integers(150, 180, 250))
    frame = pd.DataFrame(
        {"email": [f"person{at}@example.org" for at in who], "age": rng.integers(20, 70, 400)}
    )
    frame.assign(pay=500 * frame.age + 15000 * rng.normal(size=180)[who]).to_csv("pay.csv", index=False)
    result = cli("fit", "pay.csv", "--model", "model.json", "--report", "report.html")
    written = result.output + Path("model.json").read_text() + Path("report.html").read_text("utf-8")
    assert "person170@" in written and not any(f"person{at}@" in written for at in range(150))
