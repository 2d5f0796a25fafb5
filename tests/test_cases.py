"""Small hard inputs, whose answers come from 80-digit Newton steps."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oddsmith import LogisticRegression, SeparationError

CASES = sorted((Path(__file__).parent / "cases").iterdir())


def read(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def run(case, expected, stage, solver):
    X = read(case / "data.csv")
    y = X.pop("y")
    weights = X.pop(expected["weight_column"]) if expected["weight_column"] else None
    X = X.astype(expected["dtype"]) if "dtype" in expected else X
    model = LogisticRegression(1 / expected["lam"] if expected["lam"] else np.inf, solver=solver).fit(
        X, y, weights
    )
    if stage == "predict":
        model.predict_proba(read(case / "new.csv"))
    return model, X, y, weights


def check_fit(case, expected, solver):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model, X, y, weights = run(case, expected, "fit", solver)
    assert len(caught) == ("not_unique" in expected), [str(warning.message) for warning in caught]
    logs = model.predict_log_proba(X)[np.arange(len(y)), np.searchsorted(model.classes_, y)]
    objective = -np.sum(logs * (1 if weights is None else weights)) + expected["lam"] / 2 * np.sum(
        model.coef_**2
    )
    assert objective == pytest.approx(expected["objective"], rel=1e-9)
    columns = 1 if len(model.classes_) == 2 else slice(None)
    np.testing.assert_allclose(model.predict_proba(X)[:10, columns], expected["probabilities"], atol=1e-7)
    if "new_probabilities" in expected:
        new = model.predict_proba(read(case / "new.csv"))[:, columns]
        np.testing.assert_allclose(new, expected["new_probabilities"], atol=1e-7)


@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case_has_its_expected_outcome(case, solver):
    expected = json.loads((case / "expected.json").read_text())
    if expected["outcome"] == "fit":
        check_fit(case, expected, solver)
        return
    if expected["outcome"] == "notice":
        with pytest.warns(UserWarning) as caught:
            run(case, expected, expected["stage"], solver)
        message = " ".join(str(warning.message) for warning in caught)
    else:
        with pytest.raises(SeparationError if expected["outcome"] == "separation" else ValueError) as raised:
            run(case, expected, expected.get("stage"), solver)
        message = str(raised.value)
    assert all(word in message for word in expected["must_name"]), message
