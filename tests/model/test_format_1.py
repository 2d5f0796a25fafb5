"""Models that release 0.1.0 saved still predict and summarise as they did there (see format-1/record.py)."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import oddsmith
from oddsmith.cli.commands import oddsmith as command

FOLDER = Path(__file__).parent / "format-1"
EXPECTED = {
    path.name.removesuffix(".expected.json"): json.loads(path.read_text())
    for path in sorted(FOLDER.glob("*.expected.json"))
}

# The new rows hold a level that training never saw.
pytestmark = pytest.mark.filterwarnings("ignore::oddsmith.DataWarning")


def having(key):
    return [name for name, expected in EXPECTED.items() if key in expected]


@pytest.fixture(params=["as saved", "saved again"])
def model_path(request, name, tmp_path):
    """The old file, or what today's format makes of it."""
    path = FOLDER / f"{name}.model.json"
    assert json.loads(path.read_text())["version"] == 1
    if request.param == "as saved":
        return path
    oddsmith.load(path).save(tmp_path / "again.json")
    return tmp_path / "again.json"


@pytest.fixture(scope="module")
def new_rows():
    return pd.read_csv(FOLDER / "new.csv", parse_dates=["joined"])


def assert_same(found, expected, what):
    found, expected = np.asarray(found), np.asarray(expected)
    assert found.shape == expected.shape, what
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12, err_msg=what)
    else:
        assert found.tolist() == expected.tolist(), what


@pytest.mark.parametrize("name", having("summary"))
def test_the_summary_is_as_it_was(name, model_path):
    summary = oddsmith.load(model_path).summary()
    said = dict(EXPECTED[name]["summary"])
    if summary.shrunk:  # that release took odds ratios against a baseline which the coefficients lacked
        said["reference"] = [None] * len(said["reference"])
        said |= {"odds_ratio": np.exp(said["coef"])} if "odds_ratio" in said else {}
    for figure, expected in said.items():
        assert_same(getattr(summary, figure), expected, figure)


@pytest.mark.parametrize("name", having("predict"))
def test_python_predicts_as_it_did(name, model_path, new_rows):
    model, expected = oddsmith.load(model_path), EXPECTED[name]
    X = new_rows[expected["array_of"]].to_numpy() if "array_of" in expected else new_rows
    assert_same(model.predict(X), expected["predict"], "predict")
    if "classes" not in expected:
        order = slice(None)
    else:
        # That release put the positive class last, whatever its sorted place.
        order = [model.classes_.tolist().index(label) for label in expected["classes"]]
        assert_same(model.predict_proba(X)[:, order], expected["predict_proba"], "predict_proba")
    if "predict_interval" in expected:
        found = np.array(model.predict_interval(X))[..., order]
        assert_same(found, expected["predict_interval"], "predict_interval")


@pytest.mark.parametrize("name", having("command"))
def test_the_command_predicts_as_it_did(name, model_path):
    result = CliRunner().invoke(command, ["predict", str(model_path), str(FOLDER / EXPECTED[name]["file"])])
    assert result.exit_code == 0, result.stderr
    found, expected = (pd.read_csv(io.StringIO(text)) for text in (result.stdout, EXPECTED[name]["command"]))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9, atol=1e-12)
