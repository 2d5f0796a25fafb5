"""Formulas and surveys give R's answers, from a frame and from the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import oddsmith
from oddsmith.cli.commands import oddsmith as command

FLAGS = {"survey_weights": "--survey-weight", "survey_strata": "--survey-strata", "cluster": "--cluster"}


@pytest.mark.parametrize(
    "name",
    ["reference_level", "interaction", "natural_spline", "nested_slopes", "survey_strata", "survey_clusters"],
)
def test_models_match(name, reference):
    expected = json.loads((reference / "models" / "models.json").read_text())[name]
    path, options = reference / "models" / expected["file"], expected.get("options", {})
    model = oddsmith.fit(expected["formula"], data := pd.read_csv(path), **options)
    flags = [word for option, column in options.items() for word in (FLAGS[option], column)]
    run = CliRunner().invoke(command, ["fit", str(path), "--formula", expected["formula"], "--json", *flags])
    printed, summary = json.loads(run.stdout)["summary"], model.summary()
    for figure in ("coef", "se"):
        for found in (getattr(summary, figure), np.array([row[figure] for row in printed["table"]])):
            assert_allclose(found, expected[figure], rtol=1e-6)
    for figure in expected.keys() & {"deviance", "df_residual", "aic"}:
        assert_allclose([getattr(summary, figure), printed[figure]], expected[figure], rtol=1e-9)
    if fitted := expected.get("fitted"):
        assert_allclose(model.predict_proba(data)[: len(fitted), 1], fitted, rtol=1e-7)
    if tests := expected.get("type2_tests"):
        assert_allclose(model.column_tests(path).statistic, tests["chisq"], atol=1e-6)
        assert model.column_tests(data).df.tolist() == tests["df"]
