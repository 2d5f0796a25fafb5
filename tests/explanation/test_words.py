"""What is said of each column, against effects that are known or that `predict` gives."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from oddsmith import AdditiveClassifier, AdditiveRegressor, LinearRegression, LogisticRegression, load
from oddsmith.columns.column import Column
from oddsmith.explanation import Explanation
from oddsmith.explanation.units import Units


def said(model):
    found = Explanation(model.model_).to_dict()
    return dict(zip(found["column"], found["effect"], strict=True))


def test_lines_are_given_in_their_columns_own_units():
    random = np.random.default_rng(0)
    days, points, dollars = (random.integers(0, most, 500) for most in (1200, 40, 200))
    flag = random.random(500) < 0.5
    X = pd.DataFrame(
        {
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "discount": [f"{each}%" for each in points],
            "price": [f"${each}" for each in dollars],
            "member": np.where(flag, "true", "false"),
        }
    )
    words = said(LinearRegression().fit(X, 2 * days / 365.2425 + 0.3 * points - 0.1 * dollars + 7 * flag))
    assert words == {
        "price": "a straight line, -5 for each $50 more",
        "discount": "a straight line, +3 for each 10 percentage points more",
        "member": "+7 for true, against false",
        "day": "a straight line, +2 for each year later",
    }


def test_a_hump_is_told_by_its_top_and_a_line_stays_a_line():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": random.integers(20, 81, 3000), "dose": random.uniform(0, 7, 3000)})
    model = AdditiveRegressor().fit(X, 30 - abs(X.age - 50) + 2 * X.dose + random.normal(0, 0.01, 3000))
    words = said(model)
    found = re.fullmatch(
        r"rises between (\d+) and 50 \((.*)\), then falls until (\d+) \((.*)\)", words["age"]
    )
    start, rise, stop, fall = map(float, found.groups())
    assert (rise, fall) == pytest.approx((50 - start, 50 - stop), abs=0.1)
    assert words["dose"] == "a straight line, +4 for each 2 more"
    assert list(words) == list(model.importance())
    assert words["age"] in str(model.summary())
    assert model.summary().to_frame()["effect"].tolist() == list(words.values())


@pytest.mark.parametrize("estimator", [AdditiveClassifier(pairs=0), LogisticRegression()])
def test_of_many_classes_the_ratio_is_that_of_the_two_named(estimator):
    random = np.random.default_rng(1)
    X = pd.DataFrame({"shop": random.choice(["north", "south", "west"], 900)})
    scores = pd.get_dummies(X.shop).to_numpy() @ [[1.0, 0, -1], [0, 0, 0], [-0.5, 0.2, 1]]
    model = estimator.fit(X, np.array(["a", "b", "c"])[(scores + random.gumbel(size=(900, 3))).argmax(1)])
    pattern = r"(\w) against (\w): highest for (\w+), lowest for (\w+) \(odds ×(.*)\)"
    one, other, high, low, ratio = re.fullmatch(pattern, said(model)["shop"]).groups()
    p = pd.DataFrame(model.predict_proba(pd.DataFrame({"shop": [high, low]})), columns=model.classes_)
    assert {one, other} == {"a", "c"}
    assert float(ratio) == pytest.approx((p[one] / p[other])[0] / (p[one] / p[other])[1], rel=0.005)


@pytest.mark.parametrize("estimator", [AdditiveClassifier(pairs=0), LogisticRegression()])
def test_levels_that_always_occur_together_are_one_effect(estimator, tmp_path):
    random = np.random.default_rng(0)
    online = random.random(2000) < 0.7
    extras = {
        name: np.where(online, random.choice(["yes", "no"], 2000), "offline") for name in ("tv", "mail")
    }
    X = pd.DataFrame({**extras, "internet": np.where(online, "fibre", "none")})
    estimator.fit(X, random.random(2000) < expit(2 * online - 1)).save(tmp_path / "model.json")
    words, scores = said(load(tmp_path / "model.json")), estimator.decision_function(X)
    assert next(iter(words)) == "internet" and "offline" not in words["tv"] + words["mail"]
    ratio = re.fullmatch(r"odds ×(.*) for fibre, against none", words["internet"])[1]
    assert float(ratio) == pytest.approx(np.exp(scores[online].mean() - scores[~online].mean()), rel=0.005)
    assert "internet=none always occurs together with tv=offline" in Explanation(estimator.model_).notes[0]


def test_levels_that_are_only_equally_common_stay_apart():
    X = pd.DataFrame({"a": ["x", "x", "y", "y"] * 50, "b": ["x", "y"] * 100})
    assert Explanation(LogisticRegression().fit(X, np.arange(200) % 3 == 0).model_).notes == ()


def test_a_lines_band_is_its_slopes_error_times_the_distance_from_the_mean():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 2))
    model = LogisticRegression(np.inf).fit(X, random.random(300) < expit(X[:, 0]))
    (trace,) = Explanation(model.model_).driver_of((0,)).traces
    distances = np.abs(trace.values[:-1, 0] / model.coef_[0, 0])
    np.testing.assert_allclose(trace.errors[:-1, 0], model.summary().se[1] * distances, atol=1e-12)


@pytest.mark.parametrize(
    ("units", "value", "text"),
    [
        (Units(Column("date"), 400), 19_723, "2024-01-01"),
        (Units(Column("date"), 1), 19_723.5, "2024-01-01 12:00"),
        (Units(Column("date"), 365, "season"), 190, "July"),
        (Units(Column(unit="%"), 0.4), 0.125, "12.5%"),
        (Units(Column(unit="$"), 5000), -1234.5678, "-$1,235"),
        (Units(Column("duration")), 0.125, "3 hours"),
        (Units(Column(), 30), 2019, "2019"),
        (Units(Column(), 0.05), 51.5072, "51.507"),
    ],
)
def test_values_are_written_as_their_column_wrote_them(units, value, text):
    assert units.value(value) == text
