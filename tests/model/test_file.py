"""The model file: it keeps everything, old ones stay readable, and damaged ones are refused."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from oddsmith import InputError, LogisticRegression, Ridge, load

VERSION_1 = Path(__file__).with_name("version-1.json")


def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(40, 9, 300), "plan": rng.choice(["basic", "pro", None], 300)})
    X.loc[::7, "age"] = np.nan
    return X, rng


@pytest.mark.parametrize(
    ("estimator", "labels"),
    [
        (LogisticRegression(np.inf, missing="impute", degree=2), ["no", "yes"]),
        (LogisticRegression(missing="impute", standardize=True, class_weight="balanced"), [3, 5, 9]),
        (LogisticRegression(missing="impute", multiclass="ovr", l1_ratio=0.5), ["a", "b", "c"]),
        (LogisticRegression(missing="impute"), [False, True]),
        (Ridge(0, missing="impute"), [0.5, 1.5, 4.0]),
    ],
)
def test_a_loaded_model_is_the_saved_one(estimator, labels, tmp_path):
    X, rng = table()
    estimator.fit(X, rng.choice(labels, len(X))).save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert np.array_equal(loaded.coef_, estimator.coef_)
    assert loaded.predict(X).tolist() == estimator.predict(X).tolist()
    assert str(loaded.summary()) == str(estimator.summary())


def test_version_1_means_what_its_documentation_says():
    stored, model = json.loads(VERSION_1.read_text()), load(VERSION_1)
    coef, mean = (
        dict(zip(stored["terms"], stored["coef"][0], strict=True)),
        stored["encoding"]["means"]["0"][0],
    )
    scores = [30 * coef["age"] + coef["plan=pro"], mean * coef["age"] + coef["age is missing"]]
    found = model.predict_proba(pd.DataFrame({"plan": ["pro", "basic"], "age": [30, None]}))
    np.testing.assert_allclose(found[:, 1], expit(np.add(scores, stored["intercept"])))
    assert model.classes_.tolist() == ["no", "yes"]
    assert (model.summary().se > 0).all()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer"),
        (lambda text: text.replace("oddsmith-model", "other"), "not an oddsmith model"),
    ],
)
def test_a_bad_file_gets_a_clear_error(change, words, tmp_path):
    (path := tmp_path / "model.json").write_text(change(VERSION_1.read_text()))
    with pytest.raises(InputError, match=words):
        load(path)


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


@pytest.mark.parametrize("version", [1, 2])
def test_any_one_damaged_field_is_refused_or_harmless(version, tmp_path):
    (X, rng), path, refused = table(), tmp_path / "model.json", 0
    load(VERSION_1).save(path)
    text = (VERSION_1 if version == 1 else path).read_text()
    junk = [None, -1, 0, 3, 10**30, 1e308, "", "x", [], [[]], {}, True, [1, 2]]
    for _ in range(600):
        stored = json.loads(text)
        everywhere = list(places(stored))
        node, key = everywhere[rng.integers(len(everywhere))]
        if rng.random() < 0.15:
            del node[key]
        else:
            node[key] = junk[rng.integers(len(junk))]
        path.write_text(json.dumps(stored))
        try:
            with warnings.catch_warnings(action="ignore"):
                model = load(path)
                assert np.isfinite(model.predict_proba(X)).all()
                assert "(Intercept)" in str(model.summary()) or not model.fit_intercept
        except InputError:
            refused += 1
    assert refused > 300
