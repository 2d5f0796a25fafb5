"""What a summary shows, and what a model file keeps of it."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from oddsmith import ConvergenceWarning, DataWarning, InputError, LogisticRegression, Ridge, load


def test_a_loaded_model_gives_the_same_statistics(study, kind, ours, tmp_path):
    X, _, targets = study
    X, y = X.assign(again=X.age), targets[kind]
    with pytest.warns(DataWarning, match="Not estimable"):
        model = ours().fit(X, y, cluster=np.arange(len(X)) // 4)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert str(loaded.summary()) == str(model.summary())
    assert_array_equal(loaded.summary().se, model.summary().se)
    assert_allclose(loaded.predict_interval(X), model.predict_interval(X), rtol=1e-12)
    assert str(loaded.marginal_effects(X, y)) == str(model.marginal_effects(X, y))
    assert np.isnan(loaded.summary().se[..., -1]).all()
    assert "not estimable" in loaded.summary().tables()[0].rows[-1]


@pytest.mark.parametrize(
    "damage",
    [
        {"se": [[1.0]]},
        {"se": [[-1.0] * 5]},
        {"deviance": []},
        {"observations": 0},
        {"errors": "clustered"},
        {"errors": "other"},
        {"roots": "AAAA"},
        {"roots": "/" * 267 + "="},
    ],
)
def test_damaged_statistics_are_refused(study, tmp_path, damage):
    X, _, targets = study
    path = tmp_path / "model.json"
    LogisticRegression(np.inf).fit(X, targets["binary"]).save(path)
    contents = json.loads(path.read_text())
    contents["statistics"] |= damage
    path.write_text(json.dumps(contents))
    with pytest.raises(InputError, match="damaged"):
        load(path)


def test_the_file_of_a_wide_model_grows_only_with_its_terms(tmp_path):
    random = np.random.default_rng(0)
    Ridge(0).fit(random.normal(size=(600, 450)), random.normal(size=600)).save(tmp_path / "model.json")
    stored = json.loads((tmp_path / "model.json").read_text())
    assert [stored["statistics"]["roots"], len(stored.pop("profile")["ranges"]["ends"])] == [
        "",
        451,
    ]  # and the score
    assert len(json.dumps(stored, indent=1)) < 100 * 450
    assert np.isfinite(load(tmp_path / "model.json").summary().p).all()


def test_a_penalised_summary_has_no_false_precision(study):
    X, _, targets = study
    model = LogisticRegression().fit(X, targets["binary"])
    summary = model.summary()
    assert model.model_.statistics is None
    assert np.isnan([summary.se, summary.z, summary.p, summary.low]).all()
    assert summary.tables()[0].header == ["term", "coef (shrunk)", "odds ratio (shrunk)"]
    assert "C=np.inf" in str(summary) and summary.json_fields() == {}
    odds = np.exp(model.decision_function(X[:1].loc[[0, 0]].assign(region=["east", "west"])))
    ratios = dict(zip(summary.terms, summary.odds_ratio, strict=True))
    assert ratios["region=west"] / ratios["region=east"] == pytest.approx(odds[1] / odds[0])
    assert summary.odds_ratio == pytest.approx(np.exp(summary.coef)) and not any(summary.reference)


def test_there_are_no_errors_away_from_the_optimum(study):
    X, _, targets = study
    with pytest.warns(ConvergenceWarning):
        early = LogisticRegression(np.inf, max_iter=1).fit(X, targets["binary"])
    changed = LogisticRegression(np.inf).fit(X, targets["binary"])
    changed.coef_ = 2 * changed.coef_
    for model in (early, changed):
        assert np.isnan(model.summary().p).all()
        assert "only at the optimum" in str(model.summary())


def test_a_tiny_p_value_is_a_bound():
    x = np.repeat([[0.0], [1.0]], 2, axis=0)
    summary = LogisticRegression(np.inf).fit(x, [0, 1, 0, 1], [9e4, 1e4, 1e4, 9e4]).summary()
    assert 0 < summary.p[1] < 1e-300
    assert "< 1e-300" in str(summary)


@pytest.mark.filterwarnings("error")
def test_fits_with_no_noise_to_measure_say_so():
    saturated = Ridge(0).fit([[0.0], [1.0]], [1.0, 4.0]).summary()
    assert np.isnan(saturated.se).all() and "No rows are left" in str(saturated)
    for y in ([1.0, 3.0, 5.0, 7.0], [0.0] * 4, [0.1] * 4):
        summary = Ridge(0).fit(np.arange(4.0)[:, None], y).summary()
        assert "only rounding" in str(summary)
        json.dumps(summary.json_fields(), allow_nan=False)


def test_names_stay_text(study):
    X, _, targets = study
    X, y = X.rename(columns={"age": "<script>\x1b[2J"}), np.array(["<b>", "<i>"])[targets["binary"]]
    model = LogisticRegression(np.inf).fit(X, y)
    for result in (model.summary(), model.column_tests(X, y), model.marginal_effects(X, y)):
        assert "\x1b" not in str(result)
        assert "&lt;script&gt;" in result._repr_html_()
        assert "<script" not in result._repr_html_() and "<i>" not in result._repr_html_()


def test_frames_and_json_hold_the_same_figures(study):
    X, _, targets = study
    model = LogisticRegression(np.inf).fit(X, targets["multinomial"])
    summary = model.summary()
    frame, fields = summary.to_frame(), summary.json_fields()
    assert isinstance(frame, pd.DataFrame) and summary.to_frame("polars").shape == frame.shape == (10, 11)
    assert list(frame.term[:2]) == ["(Intercept)", "age"] and frame.equation[9] == "y: 2 against 0"
    assert_array_equal(frame.se, summary.se.ravel())
    assert fields["se"] == [[None] * 4, *summary.se[:, 1:].tolist()]
    assert_allclose(fields["coef"], model.coef_ - model.coef_[0])
    assert fields["deviance"] == pytest.approx(summary.deviance)


@pytest.mark.parametrize("level", [0, 1, 95, "high", np.nan])
def test_a_bad_level_is_refused(level):
    with pytest.raises(InputError, match="level must be"):
        Ridge(0).fit([[0.0], [1.0], [2.0]], [1.0, 4.0, 4.0]).summary(level)


def test_a_classifier_is_summarised_without_scipy_or_scikit_learn():
    script = """
import sys
from oddsmith.fitting import Chunk, MemorySource, Spec, fit
from oddsmith.inference import summarise
rows = Chunk.of([[0.0], [1.0], [2.0], [3.0]], [0, 1, 0, 1], "classification")
assert "std error" in str(summarise(fit(MemorySource(rows), Spec(strength=0))))
assert not {"scipy", "sklearn", "numba"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
