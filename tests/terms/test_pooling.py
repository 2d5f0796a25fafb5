import sqlite3

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith import DataWarning, LogisticRegression, SeparationError


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    shop = np.repeat([10, 20, 30, 5, 6, 7], [150, 100, 38, 5, 4, 3])
    frame = pd.DataFrame({"x": random.normal(size=300), "shop": [f"s{each}" for each in shop], "code": shop})
    frame["y"] = np.where(shop < 10, shop == 6, frame.x + random.logistic(size=300) > 0).astype(int)
    return frame.assign(merged=frame.shop.where(shop >= 10, "z"))


@pytest.mark.parametrize("term", ["shop", "factor(code)", "x * shop"])
def test_pooling_equals_merging_by_hand(data, term, tmp_path):
    with pytest.raises(SeparationError):
        oddsmith.fit(f"y ~ x + {term}", data)
    by_hand = oddsmith.fit("y ~ x * merged" if "*" in term else "y ~ x + merged", data)
    data.to_csv(tmp_path / "d.csv", index=False)
    for given in (data, tmp_path / "d.csv"):
        oddsmith.fit(f"y ~ x + {term}", given, min_level=10).save(tmp_path / "m.json")
        model = oddsmith.load(tmp_path / "m.json")
        assert model.summary().terms[4].endswith("=(other)")
        np.testing.assert_allclose(model.summary().se, by_hand.summary().se)
        np.testing.assert_allclose(model.predict_proba(data), by_hand.predict_proba(data))
        np.testing.assert_allclose(model.column_tests(given).p, by_hand.column_tests(data).p)
    database = sqlite3.connect(":memory:")
    data.to_sql("t", database)
    exported = pd.read_sql(model.to_sql("t"), database).probability_1
    np.testing.assert_allclose(exported, by_hand.predict_proba(data)[:, 1])


def levels(data, **options):
    return oddsmith.fit("y ~ shop", data, alpha=1, **options).summary().terms[1:].tolist()


def test_a_pool_that_is_too_small_takes_the_next_rarest(data):
    assert levels(data, min_level=13) == ["shop=s20", "shop=(other)"]
    with pytest.warns(DataWarning, match="No other level is left"):
        assert levels(data, min_level=200) == []


def test_counts_are_rows_but_survey_weights_are_not(data):
    assert len(levels(data.assign(w=10), weights="w", min_level=10)) == 5
    assert len(levels(data.assign(w=10), survey_weights="w", min_level=10)) == 3


def test_estimators_pool_too_and_still_know_a_new_level(data):
    X = data[["x", "shop"]]
    model = LogisticRegression(np.inf, min_level=10, reference={"shop": "s5"}).fit(X, data.y)
    assert model.summary().reference[-1] == "(other)"
    model.predict(X.tail(12))
    with pytest.warns(DataWarning, match="s99"):
        model.predict(X.head(1).assign(shop="s99"))
