"""A panel for each column and pair."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from oddsmith import AdditiveClassifier, AdditiveRegressor, LogisticRegression, examples, plots
from oddsmith.errors import InputError


def drawn(ax, name):
    return next(line for line in ax.lines if line.get_gid() == name).get_data()


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"dose": random.integers(0, 10, 800), "site": random.choice(["a", "b", "c"], 800)})
    return X, np.sin(X.dose) + (X.site == "b") * X.dose / 5 + random.normal(0, 0.1, 800)


@pytest.mark.parametrize("estimator", [AdditiveClassifier(pairs=0), LogisticRegression(degree=3)])
def test_a_curve_is_the_models_own_and_the_dots_are_the_rows(estimator, table, ax):
    X, y = table[0], table[1] > 0.5
    model = estimator.fit(X, y)
    x, curve = drawn(plots.effects(model, X, y, features="dose", ax=ax), "effect")
    assert np.ptp(model.decision_function(pd.DataFrame({"dose": x, "site": "a"})) - curve) < 1e-9
    assert_allclose(drawn(ax.figure.axes[-1], "observed"), [range(10), y.groupby(X.dose).mean()])


def test_an_additive_model_gets_every_column_and_pair(table):
    model = AdditiveRegressor(pairs=[("dose", "site")]).fit(*table)
    panels = {ax.get_title("left"): ax for ax in plots.effects(model)}
    assert panels.keys() == {"dose", "site", "dose and site"}
    grid = pd.MultiIndex.from_product([range(10), ["a", "b", "c"]], names=["dose", "site"]).to_frame()
    expected = np.asarray(model.contributions(grid)["dose:site"]).reshape(10, 3)
    assert np.ptp(panels["dose and site"].images[0].get_array() - expected) < 1e-9
    with pytest.raises(InputError, match="no effect of 'age'"):
        plots.effects(model, features="age")


def test_the_boundary_of_an_additive_model_bends_round_a_ring(ax):
    ring = examples.ring(300)
    model = AdditiveClassifier().fit(ring.X, ring.y)
    plots.decision_boundary(model, ring.X, ring.y, ax=ax)
    (boundary,) = (each for each in ax.collections if each.get_gid() == "boundary")
    points = boundary.get_paths()[0].vertices
    assert len({(x > 0, y > 0) for x, y in points}) == 4
    assert np.abs(model.decision_function(points)).max() < 0.05


def test_a_line_that_runs_on_is_drawn_over_the_training_values_only(ax):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"size": random.lognormal(0, 1.5, 500)})
    model = AdditiveRegressor().fit(X, X["size"] + random.normal(size=500))
    x, line = drawn(plots.effects(model, features="size", ax=ax), "effect")
    assert x[-1] == pytest.approx(X["size"].max(), rel=0.25)
    assert np.ptp(model.predict(pd.DataFrame({"size": x})) - line) < 1e-9
