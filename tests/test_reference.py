"""Fits of public data, against answers from NIST, R and the course."""

import json

import numpy as np
import pandas as pd
import pytest

from oddsmith import LogisticRegression, Ridge, SeparationError

NIST = ["norris", "pontius", "noint1", "noint2", "filip", "longley", *(f"wampler{k}" for k in range(1, 6))]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NIST)
def test_least_squares_has_five_digits_on_nist(reference, name):
    certified = json.loads((reference / "nist/certified.json").read_text())[name]
    X = pd.read_csv(reference / "nist" / certified["file"])
    y = X.pop("y")
    model = Ridge(0, fit_intercept=certified["intercept"], degree=certified["degree"] or 1).fit(X, y)
    found = np.append(model.intercept_, model.coef_)[not certified["intercept"] :]
    np.testing.assert_allclose(found, np.array(certified["coef"], float), rtol=1e-5)


def test_one_vs_all_on_the_digits(reference):
    digits = np.load(reference / "course/ex3data1_8bit.npz")
    X, y = digits["X"] / 255, digits["y"]
    model = LogisticRegression(C=10, multiclass="ovr").fit(X, y)
    assert model.score(X, y) == pytest.approx(0.9636)
    costs = json.loads((reference / "course/expected.json").read_text())["ex3"][
        "one_vs_all_cost_labels_1_to_10"
    ]
    assert model.cost_history_[-1] == pytest.approx(sum(costs["computed"]), rel=1e-9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("strength", [0, 0.01, 1, 10, 100])
def test_degree_six_chip_tests(reference, strength):
    expected = json.loads((reference / "course/expected.json").read_text())["ex2_reg"]["optimum_by_lambda"]
    table = np.loadtxt(reference / "course/ex2data2.txt", delimiter=",")
    model = LogisticRegression(1 / strength if strength else np.inf, degree=6).fit(table[:, :2], table[:, 2])
    assert model.cost_history_[-1] == pytest.approx(expected[str(strength)]["cost"]["computed"], rel=1e-9)
    accuracy = 100 * model.score(table[:, :2], table[:, 2])
    assert accuracy == pytest.approx(expected[str(strength)]["accuracy"]["computed"])


@pytest.mark.filterwarnings("ignore:Not estimable")
@pytest.mark.parametrize(
    ("table", "model"),
    [("endometrial", "main"), ("sex2", "main"), ("adult", "all_columns"), ("iris", "main")],
)
def test_separation_names_what_diverges_in_r(reference, table, model):
    expected = json.loads((reference / f"tables/{table}.json").read_text())["models"][model]
    frame = pd.read_csv(reference / f"tables/{table}.csv", skipinitialspace=True, na_values="?").dropna()
    features = frame.columns[:4] if table == "iris" else expected["features"]
    with pytest.raises(SeparationError) as raised:
        LogisticRegression(np.inf).fit(frame[features], frame[expected["target"]])
    named = str(raised.value).partition(" can tell")[0].removeprefix("Separation: ").replace("=", "")
    diverging = expected.get("diverging_terms", ["Petal.Length", "Petal.Width"])  # each splits off setosa
    assert {name.strip("'") for name in named.split(", ")} == set(diverging)
