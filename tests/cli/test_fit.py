from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn import linear_model
from sklearn.datasets import dump_svmlight_file

import oddsmith
from oddsmith import examples

EXAMS = examples.exams()


def scikit_learn(X, y, weights=None, **options):
    model = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12, **options)
    return model.fit(X, y, weights)


def with_columns(**columns):
    examples.write_csv(columns | EXAMS.columns, "more.csv")
    return "more.csv"


def test_json_has_the_textbook_optimum(cli):
    found, expected = cli.json("fit", "exams.csv", "--lambda", 4), scikit_learn(EXAMS.X, EXAMS.y, C=0.25)
    about = [found[key] for key in ("task", "target", "classes", "lambda", "rows_used", "terms", "notes")]
    assert about == ["classification", "admitted", [0, 1], 4, 100, list(EXAMS.names), []]
    assert [found["intercept"], *found["coef"]] == pytest.approx([*expected.intercept_, *expected.coef_[0]])
    losses = -expected.predict_log_proba(EXAMS.X)[np.arange(100), EXAMS.y]
    assert found["cost"] == pytest.approx(losses.mean() + 4 / 200 * (expected.coef_**2).sum())
    assert found["accuracy"] == pytest.approx(expected.score(EXAMS.X, EXAMS.y))
    assert not {"se", "p", "held_out"} & found.keys()


@pytest.mark.parametrize("multiclass", ["multinomial", "ovr"])
def test_three_classes_have_a_list_each(cli, multiclass):
    fruit = examples.three_classes()
    examples.write_csv(fruit, "fruit.csv")
    found = cli.json("fit", "fruit.csv", "--lambda", 1, "--multiclass", multiclass)
    assert found["classes"] == ["apple", "lemon", "pear"]
    one_vs_all = [scikit_learn(fruit.X, fruit.y == label).coef_[0] for label in found["classes"]]
    expected = one_vs_all if multiclass == "ovr" else scikit_learn(fruit.X, fruit.y).coef_
    np.testing.assert_allclose(found["coef"], expected, rtol=1e-6)
    lemons = cli.json("fit", "fruit.csv", "--lambda", 1, "--positive", "LEMON")
    assert lemons["coef"] == pytest.approx(one_vs_all[1])


def test_the_flags_shown_reproduce_the_choice(cli):
    examples.write_csv(examples.ring(), "ring.csv")
    tuned = cli.json("fit", "ring.csv", "--degree", "auto")
    assert tuned["degree"] > 1
    assert tuned["held_out"]["auc"] > 0.8
    assert tuned["held_out"]["log_loss"] > tuned["training"]["log_loss"]
    assert cli.json("fit", "ring.csv", *tuned["flags"].split())["coef"] == pytest.approx(tuned["coef"])


def test_readable_output_states_the_decisions(cli):
    result = cli("fit", "customers.csv", "--linear")
    for words in ("left", "classification", "yes (against no)", "--standardize", "plan=monthly", "held out"):
        assert words in result.stdout
    assert "Left out 'customer_id'" in result.stderr
    assert "customer_id" not in result.stdout


def test_names_reach_the_terminal_as_text(cli):
    examples.write_csv({"[red]a\x1b[2J:smile:": EXAMS.X[:, 0], "y\x07": EXAMS.y}, "odd.csv")
    shown = cli("fit", "odd.csv", "--lambda", 0).output
    assert "[red]a\\x1b[2J:smile:" in shown
    assert not {"\x1b", "\x07"} & set(shown)


def test_weights_offsets_and_errors_match_statsmodels(cli):
    random = np.random.default_rng(0)
    weights, shift, school = random.integers(1, 4, 100), random.normal(size=100), np.arange(100) // 4
    path, X = with_columns(w=weights, shift=shift, school=school), sm.add_constant(EXAMS.X)
    plain = sm.GLM(EXAMS.y, X, sm.families.Binomial())
    clustered = plain.fit(cov_type="cluster", cov_kwds={"groups": school}, tol=1e-12)
    weighted = sm.GLM(EXAMS.y, X, sm.families.Binomial(), offset=shift, freq_weights=weights).fit(tol=1e-12)
    for flags, expected in [
        (["--errors", "robust"], plain.fit(cov_type="HC0", tol=1e-12)),
        (["--cluster", "school"], clustered),
        (["--lambda", 0, "--weight", "w", "--offset", "shift"], weighted),
    ]:
        found = cli.json("fit", path, "--features", ",".join(EXAMS.names), *flags, "--model", "model.json")
        assert [found["intercept"], *found["coef"]] == pytest.approx(expected.params)
        assert [found["intercept_se"], *found["se"]] == pytest.approx(expected.bse, rel=1e-5)
    assert cli.table("predict", "model.json", path)["probability_1"].to_list() == pytest.approx(weighted.mu)
    assert "'shift'" in cli.error("predict", "model.json", "exams.csv")


def test_further_statistics(cli):
    flags = ["--profile", "--lr-tests", "--marginal-effects"]
    found = cli.json("fit", "exams.csv", *flags)
    full = sm.Logit(EXAMS.y, sm.add_constant(EXAMS.X)).fit(disp=0)
    without_first = sm.Logit(EXAMS.y, sm.add_constant(EXAMS.X[:, 1])).fit(disp=0)
    assert pytest.approx(2 * (full.llf - without_first.llf)) in found["lr_tests"][0].values()
    assert pytest.approx(full.get_margeff().margeff[0]) in found["marginal_effects"][0].values()
    shown = cli("fit", "exams.csv", *flags).stdout
    assert shown.count("written exam") == 4
    assert "profile" in shown.lower()


def test_separation_points_to_firth_which_answers(cli):
    examples.write_csv(examples.six_points(), "six.csv")
    assert "--firth" in cli.error("fit", "six.csv", "--lambda", 0)
    assert min(cli.json("fit", "six.csv", "--firth")["se"]) > 0


def test_class_weights_and_penalty_factors(cli):
    for typed, given in (("balanced", "balanced"), ("1=3, 0=0.5", {1: 3, 0: 0.5})):
        found = cli.json("fit", "exams.csv", "--lambda", 1, "--class-weight", typed)
        assert found["coef"] == pytest.approx(scikit_learn(EXAMS.X, EXAMS.y, class_weight=given).coef_[0])
    # Four times the penalty is the same as a column half the size.
    found = cli.json("fit", "exams.csv", "--lambda", 50, "--penalty-factor", "written exam=4")
    assert found["coef"] == pytest.approx(scikit_learn(EXAMS.X / [2, 1], EXAMS.y, C=0.02).coef_[0] / [2, 1])


def test_error_costs_set_the_stored_threshold(cli):
    found = cli.json("fit", "exams.csv", "--lambda", 1, "--error-costs", "1,4", "--model", "model.json")
    assert found["threshold"] == pytest.approx(0.2)
    scored = cli.table("predict", "model.json", "exams.csv")
    assert (scored["prediction"] == (scored["probability_1"] >= 0.2)).all()


def test_groups_stop_copies_from_flattering(cli):
    random = np.random.default_rng(1)
    rows = pl.DataFrame(random.normal(size=(40, 30))).with_columns(person=np.arange(40), y=np.arange(40) % 2)
    pl.concat([rows] * 4).write_csv("copies.csv")
    assert cli.json("fit", "copies.csv", "--drop", "person", "--folds", 4)["held_out"]["auc"] < 0.75
    pl.concat([rows] * 4).insert_column(0, pl.Series("visit", np.arange(160) // 40)).write_csv("copies.csv")
    assert cli.json("fit", "copies.csv", "--drop", "person", "--folds", 4)["held_out"]["auc"] < 0.75
    assert cli.json("fit", "copies.csv", "--group", "person", "--folds", 4)["held_out"]["auc"] < 0.7


def test_gradient_descent_takes_the_steps_asked_for(cli):
    flags = ["--lambda", 0, "--solver", "gd", "--learning-rate", 1e-4, "--iterations", 3]
    X, theta = sm.add_constant(EXAMS.X), np.zeros(3)
    for _ in range(3):
        theta -= 1e-4 * X.T @ (1 / (1 + np.exp(-X @ theta)) - EXAMS.y) / 100
    found = cli.json("fit", "exams.csv", *flags)
    assert [found["intercept"], *found["coef"]] == pytest.approx(theta)
    assert "did not converge" in found["notes"][-1]


def test_accuracy_is_of_the_rows_used(cli):
    found = cli.json("fit", "customers.csv", "--lambda", 1, "--missing", "drop", "--model", "model.json")
    rows = pd.read_csv("customers.csv").dropna()
    assert found["rows_used"] == len(rows)
    assert found["accuracy"] == pytest.approx(oddsmith.load("model.json").score(rows, rows["left"]))


def test_every_form_of_a_table_gives_one_model(cli):
    frame, flags = pl.read_csv("customers.csv"), ["--lambda", 1]
    frame.write_parquet("same.parquet")
    frame.write_excel("same.xlsx", float_precision=9)
    frame.write_csv("same.txt", separator=";", decimal_comma=True, line_terminator="\r\n", include_bom=True)
    Path("wide.csv").write_text(frame.write_csv(separator="\t", null_value="?"), "utf-16")
    expected = cli.json("fit", "-", *flags, input=Path("customers.csv").read_bytes())
    for path in (["same.parquet"], ["same.xlsx"], ["same.txt"], ["wide.csv", "--encoding", "utf-16"]):
        found = cli.json("fit", *path, *flags)
        assert (found["terms"], found["coef"]) == (expected["terms"], pytest.approx(expected["coef"]))


def test_libsvm_text(cli):
    dump_svmlight_file(EXAMS.X, 2 * EXAMS.y - 1, "exams.svm", zero_based=False)
    found = cli.json("fit", "exams.svm", "--lambda", 1, "--model", "model.json")
    expected = scikit_learn(EXAMS.X, EXAMS.y)
    assert found["coef"] == pytest.approx(expected.coef_[0])
    scored = cli.table("predict", "model.json", "exams.svm")
    assert scored["probability_1"].to_list() == pytest.approx(expected.predict_proba(EXAMS.X)[:, 1])
    assert cli.json("evaluate", "model.json", "exams.svm")["accuracy"] == found["accuracy"]


def test_a_name_with_a_comma_can_be_quoted(cli):
    assert cli.json("fit", with_columns(**{"a, b": EXAMS.X.sum(1)}), "--lambda", 1, "--features", '"a, b"')[
        "terms"
    ] == ["a, b"]


def test_fit_files_is_the_command(cli):
    fitted = oddsmith.fit_files(Path("customers.csv"), "left", drop="region", class_weight={"yes": 2})
    found = cli.json("fit", "customers.csv", "--drop", "region", "--class-weight", "yes=2", "--no-held-out")
    assert (fitted.terms_, fitted.coef_[0].tolist()) == (found["terms"], found["coef"])
    with pytest.raises(TypeError, match="'lamda'"):
        oddsmith.fit_files("customers.csv", lamda=1)


def test_a_local_cluster_needs_named_files(cli):
    assert "standard input" in cli.error("fit", "-", "--scheduler", "local")
