"""Figures by segment, for a budget, on a test file and over time."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import oddsmith


def loans(name="loans.csv", rows=1000, turn=1.0):
    """From the share `turn` of the days on, the effect of x is reversed. The rows are shuffled."""
    rng = np.random.default_rng(0)
    order, x = rng.permutation(rows), rng.normal(size=rows)
    table = pd.DataFrame(
        {
            "loan_id": np.arange(rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(order * 200 // rows, "D"),
            "x": x,
            "region": rng.choice(["North", "South"], rows),
            "bad": (np.where(order < turn * rows, 2, -2) * x - 1 + rng.logistic(size=rows) > 0) * 1,
        }
    )
    table.to_csv(name, index=False)
    return table


@pytest.fixture
def scored(cli):
    """The rows of loans.csv, with their probabilities under model.json."""
    table = loans()
    cli("fit", "loans.csv", "--features", "x", "--lambda", 1, "--model", "model.json")
    return table.assign(p=oddsmith.load("model.json").predict_proba(table)[:, 1])


@pytest.mark.parametrize("by", ["day", "region"])
def test_each_segment_has_its_own_figures_from_a_file_and_from_python(cli, scored, by):
    found = cli.json("evaluate", "model.json", "loans.csv", "--by", by, "--top", 10, "--memory", "20KB")
    segments = scored.groupby(scored.day.dt.strftime("%Y-%m") if by == "day" else by)
    assert list(found["by"]) == list(segments.groups)
    model = oddsmith.load("model.json")
    forms = (scored, pd.read_csv("loans.csv"), "loans.csv")
    in_python = [oddsmith.evaluate(model, data, by=by).segments for data in forms]
    for name, rows in segments:
        own = found["by"][name]
        assert own["rows_used"] == len(rows) and own["top"]["events"] == rows.nlargest(10, "p").bad.sum()
        ginis = [own["gini"], *(each[name].figures["gini"] for each in in_python)]
        assert ginis == pytest.approx([2 * roc_auc_score(rows.bad, rows.p) - 1] * 4)
    assert len(found["deciles"]) == 10 and found["intervals"]["auc"][0] < found["auc"]


def test_tables_and_the_report_show_deciles_the_budget_and_segments(cli, scored):
    shown = cli(
        "evaluate", "model.json", "loans.csv", "--by", "day", "--top", "5%", "--report", "r.html"
    ).stdout
    for text in (shown, Path("r.html").read_text()):
        assert all(word in text for word in ("Gini", "95% interval", "lift", "The top 50 rows", "2024-07"))
    assert "no column 'dya'" in cli.error("evaluate", "model.json", "loans.csv", "--by", "dya")


@pytest.mark.parametrize("top", ["25", "2.5%"])
def test_predict_writes_the_top_rows_in_order(cli, scored, top):
    result = cli("predict", "model.json", "loans.csv", "--top", top, "--keep", "loan_id", "--memory", "20KB")
    found, expected = pd.read_csv(io.StringIO(result.stdout)), scored.nlargest(25, "p")
    assert found.loan_id.tolist() == expected.loan_id.tolist() == (found.row - 1).tolist()
    assert (found.prediction == 1).all() and f"{expected.p.min():.6g}" in result.stderr
    assert "Give one" in cli.error("predict", "model.json", "loans.csv", "--top", top, "--threshold", 0.3)


def test_costs_set_the_threshold_unless_one_is_given(cli, scored):
    for flags, cut in (([], 0.1), (["--threshold", 0.5], 0.5)):
        found = cli.json("evaluate", "model.json", "loans.csv", "--error-costs", "1,9", *flags)
        called = scored.p >= cut
        assert found["threshold"] == pytest.approx(cut)
        assert found["error_cost"] == pytest.approx(
            np.mean((called > scored.bad) + 9 * (called < scored.bad))
        )


def test_a_test_file_is_scored_beside_the_development_rows(cli):
    table = loans()
    table[700:].to_csv("test.csv", index=False)
    table[:700].assign(x=table.x.mask(table.index < 13)).to_csv("train.csv", index=False)
    flags = ["--lambda", 1, "--drop", "day", "--model", "model.json"]
    found = cli.json("fit", "train.csv", *flags, "--test", "test.csv", "--report", "both.html")
    alone = cli.json("evaluate", "model.json", "test.csv", "--report", "test.html")
    assert found["test"] == {name: alone[name] for name in found["test"]} and alone["rows_used"] == 300
    both, test = Path("both.html").read_text(), Path("test.html").read_text()
    assert f"{found['test']['gini']:.4f}" in both and f"{found['held_out']['gini']:.4f}" in both
    assert "13 missing" in both and "13 missing" not in test
    assert "would be lost" in cli.error("fit", "train.csv", "--test", "test.csv", "--model", "test.csv")


@pytest.mark.parametrize(("turn", "kind"), [(1.0, "good"), (0.8, "unstable")])
def test_the_verdict_heeds_the_latest_rows(cli, turn, kind):
    loans(turn=turn)
    found = cli.json("fit", "loans.csv")
    assert (found["verdict"]["kind"], found["latest"]["column"]) == (kind, "day")
    assert found["latest"]["rows_used"] == 200 and (found["latest"]["auc"] > 0.5) == (kind == "good")


@pytest.mark.parametrize("flags", [[], ["--memory", "20KB"], ["--drop", "day"], ["--features", "x"]], ids=str)
def test_time_scores_the_latest_rows_by_a_fit_to_the_earlier(cli, flags):
    table = loans(turn=0.8).sort_values("day")
    table[:800].to_csv("past.csv", index=False)
    table[800:].to_csv("future.csv", index=False)
    found = cli.json("fit", "loans.csv", "--time", "day", "--lambda", 1, *flags)
    expected = cli.json("fit", "past.csv", "--lambda", 1, "--test", "future.csv", *flags)["test"]
    for name in ("log_loss", "auc", "ks"):
        assert found["held_out"][name] == pytest.approx(expected[name], rel=1e-6)
    assert found["verdict"]["kind"] != "good" and found["rows_used"] == 1000 and "latest" not in found


def test_time_chooses_the_penalty_too_and_python_agrees(cli):
    loans(turn=0.8)
    timed, shuffled = (cli.json("fit", "loans.csv", "--linear", *flags) for flags in (["--time", "day"], []))
    assert timed["lambda"] > 100 * shuffled["lambda"]
    fitted = oddsmith.fit_files("loans.csv", time="day", linear=True)
    assert fitted.assessment_.held_out.figures["auc"] == pytest.approx(timed["held_out"]["auc"])
    assert "needs dates or numbers" in cli.error("fit", "loans.csv", "--time", "region")


@pytest.mark.parametrize("flags", [[], ["--memory", "50KB"], ["--drop", "patient_id"], ["--linear"]], ids=str)
def test_a_patients_visits_do_not_give_each_other_away(cli, flags):
    rng = np.random.default_rng(0)
    people = np.arange(80).repeat(5)
    visits = pd.DataFrame(rng.normal(size=(80, 30))[people] + 0.05 * rng.normal(size=(400, 30))).add_prefix(
        "x"
    )
    ids = pd.Series(people, dtype="Int64").mask(np.arange(400) == 7)
    visits.assign(patient_id=ids, y=rng.integers(0, 2, 80)[people]).to_csv("visits.csv", index=False)
    found = cli.json("fit", "visits.csv", *flags)
    assert found["held_out"]["auc"] < 0.65 and "by group" in found["held_out"]["method"]
    assert "--group" in str(found["notes"]) and "patient_id" not in str(found["terms"])


@pytest.mark.parametrize("form", [[], ["--linear"]], ids=["additive", "linear"])
def test_copies_give_the_same_fit_wherever_the_rows_live(cli, cluster, form):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(60, 12))).add_prefix("x").assign(y=rng.integers(0, 2, 60))
    pd.concat([rows] * 4).to_csv("copies.csv", index=False)
    places = ([], ["--memory", "50KB"], ["--scheduler", cluster.scheduler.address])
    first, *others = (cli.json("fit", "copies.csv", *form, *place) for place in places)
    assert first["verdict"]["kind"] == "nothing learnt" and "copies" in str(first["notes"])
    for other in others:
        assert other["held_out"]["log_loss"] == pytest.approx(first["held_out"]["log_loss"], rel=1e-6)
        assert other["training"]["log_loss"] == pytest.approx(first["training"]["log_loss"], rel=1e-6)


def test_noise_with_an_offset_teaches_nothing(cli):
    loans().to_csv("offset.csv", index=False)
    flags = ["--offset", "x", "--features", "region"]
    for more in ([], ["--linear"], ["--task", "regression"]):
        verdict = cli.json("fit", "offset.csv", *flags, *more)["verdict"]
        assert verdict["kind"] == "nothing learnt" and "offset alone" in verdict["text"]


def test_a_linear_fit_is_told_when_curves_would_gain_much(cli):
    table = loans()
    straight = cli.json("fit", "loans.csv", "--linear", "--drop", "day")["verdict"]
    table.assign(x=np.exp(2 * table.x)).to_csv("bent.csv", index=False)
    bent, default = (
        cli.json("fit", "bent.csv", "--drop", "day", *flags)["verdict"] for flags in (["--linear"], [])
    )
    assert (straight["kind"], bent["kind"], default["kind"]) == ("good", "underfit", "good")
    assert "leave out --linear" in bent["advice"]


def test_a_likely_leak_is_never_good(cli):
    table = loans()
    table.assign(status=table.bad.map({0: "open", 1: "written off"})).to_csv("leak.csv", index=False)
    verdict = cli.json("fit", "leak.csv", "--target", "bad", "--drop", "day")["verdict"]
    assert verdict["kind"] == "leak" and "'status'" in verdict["text"]
