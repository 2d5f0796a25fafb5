"""The command on public files as they are, against the course's answers and R's."""

import json

import numpy as np
import polars as pl
import pytest

TARGETS = {
    "adult": "income",
    "bank": "y",
    "birthwt": "low",
    "default": "default",
    "endometrial": "HG",
    "german_credit": "default",
    "iris": "Species",
    "penguins": "species",
    "pima": "diabetes",
    "saheart": "chd",
    "sex2": "case",
    "spector": "GRADE",
    "telco_churn": "Churn",
    "titanic": "survived",
    "ucla_admissions": "admit",
}


@pytest.mark.parametrize(
    ("file", "flags", "cost", "accuracy"),
    [
        ("ex2data1.txt", ["--lambda", 0], 0.2034977, 0.89),
        ("ex2data2.txt", ["--lambda", 1, "--degree", 6], 0.5290027, 0.8305),
    ],
)
def test_the_course_figures(reference, cli, file, flags, cost, accuracy):
    path = reference / "course" / file
    found = cli.json("fit", path, *flags, "--model", "model.json")
    assert (round(found["cost"], 7), round(found["accuracy"], 4)) == (cost, accuracy)
    predicted = cli.table("predict", "model.json", path)["prediction"].to_numpy()
    assert np.mean(predicted == np.loadtxt(path, delimiter=",")[:, -1]) == pytest.approx(found["accuracy"])


def test_house_prices_are_least_squares(reference, cli):
    path = reference / "course/ex1data2.txt"
    found, table = cli.json("fit", path, "--lambda", 0), np.loadtxt(path, delimiter=",")
    expected = np.linalg.lstsq(np.column_stack([np.ones(len(table)), table[:, :2]]), table[:, 2])[0]
    assert found["task"] == "regression"
    np.testing.assert_allclose([found["intercept"], *found["coef"]], expected, rtol=1e-9)


@pytest.mark.parametrize("name", TARGETS)
def test_each_table_fits_given_only_its_target(reference, cli, name):
    found = cli.json("fit", reference / f"tables/{name}.csv", "--target", TARGETS[name])
    assert found["task"] == "classification"
    assert found["rows_used"] == json.loads((reference / f"tables/{name}.json").read_text())["rows"]
    promised = {"adult": 0.322, "telco_churn": 0.420}.get(name, found["held_out"]["baseline"]["log_loss"])
    assert found["held_out"]["log_loss"] <= promised


@pytest.mark.parametrize("name", sorted(TARGETS.keys() - {"endometrial", "sex2"}))
def test_coefficients_and_errors_match_r(reference, cli, name):
    models = json.loads((reference / f"tables/{name}.json").read_text())["models"].values()
    models = [model for model in models if model["kind"] == "glm" and not model["separation"]]
    assert models
    for model in models:
        path, target = reference / f"tables/{name}.csv", model["target"]
        if "only_classes" in model:
            pl.read_csv(path).filter(pl.col(target).is_in(model["only_classes"])).write_csv(
                path := "some.csv"
            )
        flags = [
            "--target",
            target,
            "--positive",
            model["positive"],
            "--features",
            ",".join(model["features"]),
        ]
        flags += ["--categorical", ",".join(model["categorical"])] * bool(model["categorical"])
        found = cli.json("fit", path, *flags, "--lambda", 0, "--missing", "drop")
        assert found["rows_used"] == model["rows_used"]
        assert found["deviance"] == pytest.approx(model["deviance"], rel=1e-8)
        terms = ["(Intercept)", *(term.replace("=", "", 1) for term in found["terms"])]
        for key, aliased, tolerance in (("coef", 0, 1e-6), ("se", None, 1e-5)):
            intercept = "intercept" if key == "coef" else "intercept_se"
            ours = dict(zip(terms, [found[intercept], *found[key]], strict=True))
            assert [ours.pop(term) for term in model["aliased"]] == [aliased] * len(model["aliased"])
            expected = {term: value for term, value in zip(model["terms"], model[key], strict=True) if value}
            assert ours == pytest.approx(expected, rel=tolerance)
