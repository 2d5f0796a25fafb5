"""`oddsmith fit --formula`, and what follows it."""

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import oddsmith
from oddsmith import examples
from oddsmith.cli.commands import oddsmith as commands


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    pl.DataFrame(examples.customers()).drop_nulls().head(400).write_csv(
        file := tmp_path_factory.mktemp("f") / "c.csv"
    )
    return file


@pytest.mark.parametrize(
    "formula", ["left ~ ns(months, 3) * plan + factor(support_calls > 1)", "bill > 60 ~ 1"]
)
def test_a_saved_formula_predicts_as_in_python(formula, path, cli, tmp_path):
    cli("fit", path, "--formula", formula, "--held-out", "--model", saved := tmp_path / "model.json")
    expected = oddsmith.fit(formula, data := pl.read_csv(path)).predict_proba(data)
    assert_allclose(np.array(cli.table("predict", saved, path))[:, 1:].astype(float), expected, rtol=1e-7)


def test_an_error_points_at_its_place(path):
    message, shown, carets = (
        CliRunner().invoke(commands, ["fit", str(path), "--formula", "left ~ moths"]).stderr.splitlines()
    )
    assert "Did you mean 'months'" in message and shown[carets.index("^") :] == "moths"
