"""An exported model gives what `predict` gives, on the real engines."""

import sqlite3
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import oddsmith
from oddsmith import (
    AdditiveClassifier,
    AdditiveRegressor,
    InputError,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
)
from oddsmith.cli.commands import oddsmith as command

pytestmark = pytest.mark.filterwarnings("ignore::oddsmith.DataWarning")
NAME, LEVELS = 'it\'s "größe"; --', ["O'Neil; DROP TABLE t", 'say "hi" \\', "東京", "50%"]


def table(rows, seed):
    rng = np.random.default_rng(seed)
    columns = {"x": rng.uniform(1, 9, rows), NAME: rng.normal(size=rows), "k": rng.integers(1, 4, rows)}
    columns |= {"город": rng.choice(LEVELS, rows), "flag": rng.random(rows) < 0.5}
    X = pd.DataFrame(
        columns | {"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(26_000, size=rows), "h")}
    )
    score = np.sin(X.x) * 2 + X[NAME] * (X["город"] == "東京") * 2 + X.flag + (X.day.dt.day_of_week > 4)
    X.loc[::9, NAME], X.loc[::11, "город"] = None, None
    return X, score + rng.logistic(size=rows) / 2


def classes(score, count):
    return np.array(LEVELS)[pd.qcut(score, count, labels=False)]


MODELS = {
    "polynomial": lambda X, y: LogisticRegression(missing="impute", degree=2).fit(
        X.drop(columns="day"), y > 1
    ),
    "multinomial": lambda X, y: LogisticRegression(np.inf, missing="impute").fit(X, classes(y, 3)),
    "one-vs-all": lambda X, y: LogisticRegression(missing="impute", multiclass="ovr").fit(X, classes(y, 4)),
    "signs": lambda X, y: RidgeClassifier(missing="impute").fit(X, classes(y, 2)),
    "two targets": lambda X, y: Ridge(missing="impute").fit(X, np.c_[y, y**2]),
    "additive": lambda X, y: AdditiveClassifier(pairs=[("x", NAME), (NAME, "город")]).fit(X, classes(y, 2)),
    "additive classes": lambda X, y: AdditiveClassifier(pairs=0).fit(X, classes(y, 3)),
    "additive regression": lambda X, y: AdditiveRegressor().fit(X, y),
    "steps": lambda X, y: AdditiveClassifier(steps=True).fit(X, y > 1),
    "formula": lambda X, y: oddsmith.fit(
        f"y ~ ns(x, 3) * flag + C(k) * `город` + poly(`{NAME}`, 2) + I(x > 4) + offset(log(x))",
        X.assign(y=y > 1),
    ),
}


@cache
def fitted(name):
    return MODELS[name](*table(900, 0))


def assert_same_as_predict(found, model, new):
    names = model.model_.output_names
    assert list(found) == [*new, *names]
    if hasattr(model, "predict_proba"):
        columns = [f"probability_{label}" for label in model.classes_.tolist()]
        assert_allclose(found[columns].to_numpy(float), model.predict_proba(new), rtol=0, atol=1e-9)
    if hasattr(model, "classes_"):
        assert found["prediction"].tolist() == model.predict(new).tolist()
    else:
        assert_allclose(found[names].to_numpy(float).squeeze(), model.predict(new), rtol=1e-12, atol=1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_model_on_gaps_new_levels_and_far_values(name, engine):
    new = table(60, 1)[0]
    new.loc[1, "город"], new.loc[2, "x"], new.loc[3, NAME], new.loc[4, "x"] = "new", 1e4, -1e5, None
    assert_same_as_predict(engine(fitted(name), new), fitted(name), new)


def test_a_cell_that_the_model_refuses_gives_null_and_not_a_guess():
    X, y = pd.DataFrame({"x": [0.0, 1, 2, 3]}), [0, 1, 0, 1]
    with sqlite3.connect(":memory:") as database:
        pd.DataFrame({"x": [np.nan]}).to_sql("t", database, index=False)
        assert database.execute(LogisticRegression().fit(X, y).to_sql("t")).fetchall() == [(None,) * 4]
    database.close()


def test_the_command_keeps_a_files_markers_offset_and_threshold(engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = table(300, 0)
    X = X[["x", "k", "город"]].fillna("?").assign(base=y / 9, y=y > 1)
    X.to_csv("data.csv", index=False)
    flags = {"offset": "base", "na": ["k=3"], "error_costs": (1, 4), "lambda_": 1}
    oddsmith.fit_files("data.csv", **flags).save("model.json")
    model = oddsmith.load("model.json")
    assert_same_as_predict(engine(model, X), model, X)
    shown = CliRunner().invoke(command, ["export", "model.json", "--to", "sql", "--table", "t"])
    assert shown.stdout == model.to_sql("t") + "\n"
    assert (
        CliRunner().invoke(command, ["export", "model.json", "--to", "onnx", "-o", "m.onnx"]).exit_code == 0
    )
    assert (tmp_path / "m.onnx").read_bytes() == model.to_onnx().SerializeToString()


@pytest.mark.parametrize("options", [{"lambda_": 1}, {}])
def test_levels_that_a_file_spells_in_several_ways_are_matched(options, engine, tmp_path):
    rng = np.random.default_rng(0)
    shops = ["Web", "WEB", "web ", "Kiosk", " kiosk", "Οδός", "Οδός".upper(), "Café", "CAFÉ"]
    shop, gene = rng.integers(len(shops), size=600), rng.integers(3, size=600)
    X = pd.DataFrame({"shop": np.take(shops, shop), "gene": np.take(["AA", "Aa", "aa"], gene)})
    X.assign(y=shop / 2 + gene + rng.logistic(size=600) > 3).to_csv(tmp_path / "t.csv", index=False)
    model = oddsmith.fit_files(tmp_path / "t.csv", "y", **options)
    assert len(model.model_.encoding.categories[0].levels) == 4
    assert_same_as_predict(engine(model, X), model, X)


def test_bad_requests_are_named():
    for arguments, words in (
        (("t", "oracle"), "sqlite, duckdb"),
        (("",), "needs a name"),
        (("a\0b",), "NUL"),
    ):
        with pytest.raises(InputError, match=words):
            fitted("signs").to_sql(*arguments)


@pytest.mark.parametrize("options", [None, {"zipmap": False}])
@pytest.mark.parametrize("count", [0, 2, 3])
def test_skl2onnx_converts_a_pipeline(count, options):
    runtime = pytest.importorskip("onnxruntime", reason="ONNX Runtime has no build for this Python")
    from skl2onnx import to_onnx

    X = np.random.default_rng(0).normal(3, 2, (200, 3)).astype(np.float32)
    y = X @ [1, -1, 0.5] + np.random.default_rng(1).logistic(size=200)
    last = LogisticRegression() if count else Ridge()
    pipeline = make_pipeline(StandardScaler(), last).fit(X, classes(y, count) if count else y)
    with warnings.catch_warnings(action="ignore"):
        graph = to_onnx(pipeline, X[:1], options=options)
    found = runtime.InferenceSession(graph.SerializeToString()).run(None, {"X": X})
    assert_allclose(
        found[-1].squeeze(), pipeline.predict_proba(X) if count else pipeline.predict(X), atol=1e-5
    )
    assert not count or found[0].tolist() == pipeline.predict(X).tolist()
