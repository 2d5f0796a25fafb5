"""What is drawn is checked against the model's own predictions."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from oddsmith import InputError, LogisticRegression, Ridge, examples, plots, textbook

EXAMS, RING, FRUIT = examples.exams(), examples.ring(), examples.three_classes()


def boundary(ax):
    drawn = [contour for contour in ax.collections if contour.get_gid() == "boundary"]
    lines = [line for contour in drawn for line in contour.allsegs[0]]
    assert lines
    return np.vstack(lines)


def caption(ax):
    return " ".join(ax.get_legend().get_title().get_text().split())


def line(ax, gid):
    return next(line for line in ax.lines if line.get_gid() == gid)


@pytest.mark.parametrize(("data", "degree", "tolerance"), [(EXAMS, 1, 1e-9), (RING, 6, 1e-3)])
def test_points_on_the_boundary_have_probability_one_half(ax, data, degree, tolerance):
    model = LogisticRegression(degree=degree).fit(data.X, data.y)
    assert plots.decision_boundary(model, data.X, data.y, names=data.names, ax=ax) is ax
    assert_allclose(model.predict_proba(boundary(ax))[:, 1], 0.5, atol=tolerance)
    assert (ax.get_xlabel(), ax.get_ylabel()) == data.names
    for label, points in enumerate(ax.lines):
        assert_allclose(points.get_xydata(), data.X[data.y == label])


def test_the_boundary_follows_the_models_threshold(ax):
    model = LogisticRegression().fit(EXAMS.X, EXAMS.y)
    plots.decision_boundary(replace(model.model_, threshold=0.2), EXAMS.X, ax=ax)
    assert_allclose(model.predict_proba(boundary(ax))[:, 1], 0.2)


@pytest.mark.parametrize("multiclass", ["multinomial", "ovr"])
def test_the_two_likeliest_classes_tie_on_the_boundary(ax, multiclass):
    model = LogisticRegression(multiclass=multiclass).fit(FRUIT.X, FRUIT.y)
    plots.decision_boundary(model, FRUIT.X, FRUIT.y, ax=ax)
    second, best = np.sort(model.predict_proba(boundary(ax)))[:, -2:].T
    assert np.median(best - second) < 1e-9
    assert (best - second).max() < 0.02  # within a cell of the point where three regions meet
    assert len({points.get_marker() for points in ax.lines}) == 3


def test_the_textbooks_parameters_can_be_drawn(ax):
    six = examples.six_points()
    assert_allclose(boundary(plots.decision_boundary(([1, 1], -3), six.X, six.y, ax=ax)).sum(axis=1), 3)
    ax.clear()
    theta = np.array([0.5, 0, 0, -1, 0.3, -2])
    points = boundary(plots.decision_boundary(theta, RING.X, RING.y, ax=ax))
    assert_allclose(textbook.map_feature(*points.T, 2) @ theta, 0, atol=1e-3)


@pytest.mark.parametrize("degree", [1, 2])
def test_other_columns_are_held_where_the_plot_says(ax, customers, degree):
    _, X, y = customers
    X, y = X.drop(columns="age")[:399], y[:399]
    model = LogisticRegression(degree=degree, missing="impute").fit(X, y)
    plots.decision_boundary(model, X, y, features=["bill", "months"], ax=ax)
    held = {
        "plan": X.plan.mode()[0],
        "support_calls": int(X.support_calls.median()),
        "region": X.region.mode()[0],
    }
    assert all(f"{name} = {value}" in caption(ax) for name, value in held.items())
    rows = pd.DataFrame(boundary(ax), columns=["bill", "months"]).assign(**held)
    assert_allclose(model.predict_proba(rows)[:, 1], 0.5, atol=1e-3)


def test_a_category_can_be_an_axis(ax, customers):
    _, X, y = customers
    model = LogisticRegression().fit(X[["plan"]], y)
    plots.fitted_curve(model, X, y, ax=ax)
    levels = [text.get_text() for text in ax.get_xticklabels()]
    heights = np.interp(range(3), *line(ax, "curve").get_data())
    assert_allclose(heights, model.predict_proba(pd.DataFrame({"plan": levels}))[:, 1])


def test_sparse_rows_are_drawn_over_their_two_strongest_columns(ax):
    X = sparse.random_array((300, 50), density=0.3, rng=0, format="csr")
    y = X[:, [7]].toarray()[:, 0] - X[:, [31]].toarray()[:, 0] > 0.1
    model = LogisticRegression().fit(X, y)
    plots.decision_boundary(model, X, y, ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x8", "x32")
    rows = np.zeros((len(boundary(ax)), 50))
    rows[:, [7, 31]] = boundary(ax)
    assert_allclose(model.predict_proba(rows), 0.5)


def test_one_feature_gives_the_sigmoid_and_its_threshold(ax):
    x, y = np.arange(6), examples.six_points().y
    model = LogisticRegression().fit(x[:, None], y)
    plots.decision_boundary(model, x, y, ax=ax)
    across, heights = line(ax, "curve").get_data()
    assert_allclose(heights, model.predict_proba(across[:, None])[:, 1])
    assert_allclose(line(ax, "boundary").get_xdata(), 2.5)


def test_a_regression_is_drawn_as_its_curve(ax):
    data = examples.curve()
    model = Ridge(0.01, degree=5).fit(data.X, data.y)
    across, heights = line(plots.fitted_curve(model, data.X, data.y, ax=ax), "curve").get_data()
    assert_allclose(heights, model.predict(across[:, None]))


def test_large_data_is_thinned_but_keeps_a_rare_class(ax):
    X, y = np.random.default_rng(0).normal(size=(200_000, 2)), np.arange(200_000) < 20
    common, rare = plots.data(X, y, ax=ax).lines
    assert_allclose(rare.get_xydata(), X[:20])
    assert len(common.get_xdata()) <= 1500
    assert "of 200,000 rows" in caption(ax)


def test_styling_keywords_reach_the_points_and_the_boundary(ax):
    look = {"lw": 4, "ms": 11, "edgecolor": "black", "facecolor": ["red", "yellow"]}
    plots.decision_boundary(([1, 1], -130), EXAMS.X, EXAMS.y, ax=ax, **look)
    looks = [(one.get_markersize(), one.get_markeredgecolor(), one.get_markerfacecolor()) for one in ax.lines]
    assert looks == [(11, "black", "red"), (11, "black", "yellow")]
    assert ax.collections[-1].get_linewidth() == [4]


@pytest.mark.parametrize("name", [r"$\frac{a", r"$\frac{a$", "_x", "$1 to $2"])
def test_names_are_drawn_as_typed(name, tmp_path):
    from matplotlib import rc_context

    X = pd.DataFrame({name: FRUIT.X[:, 0], "kind": np.where(FRUIT.X[:, 1] > 8, name, "b"), name + "!": 1.0})
    y = pd.Series(np.where(FRUIT.y == "pear", name, FRUIT.y), name=name)
    figure = plots.model_figure(LogisticRegression().fit(X, y), X, y, features=[name, "kind"])
    with rc_context({"svg.fonttype": "none"}):
        plots.save(figure, tmp_path / "plot.svg")
    text = (tmp_path / "plot.svg").read_text()
    assert text.count(f">{name}</text>") == 3  # an axis, a level and a class
    assert f"{name}!" in text


@pytest.mark.filterwarnings("error:Glyph")
def test_a_character_that_the_default_font_lacks_is_found_in_another(ax, tmp_path):
    name = "\N{SCRIPT SMALL G}"  # in the STIX fonts that come with Matplotlib, and not in DejaVu Sans
    plots.save(plots.data(EXAMS.X, EXAMS.y, names=[name, "b"], ax=ax), tmp_path / "plot.png")
    assert len(ax.xaxis.label.get_fontfamily()) == 2


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?xml")])
def test_the_suffix_chooses_the_format(ax, tmp_path, suffix, start):
    plots.save(plots.sigmoid(ax=ax), tmp_path / f"plot.{suffix}")
    assert (tmp_path / f"plot.{suffix}").read_bytes().startswith(start)


def test_bad_requests_are_explained(ax, customers, tmp_path):
    model, X, y = customers
    for call, message in [
        (lambda: plots.decision_boundary(model, X, y, features=["monhts"], ax=ax), "monhts.*months"),
        (lambda: plots.decision_boundary(model, X, y, features=[0, 1, 2], ax=ax), "one feature"),
        (lambda: plots.decision_boundary(model, X, y[:5], ax=ax), "400 rows"),
        (lambda: plots.decision_boundary(model, X, y + "?", ax=ax), "No label"),
        (lambda: plots.decision_boundary(np.ones(5), EXAMS.X, EXAMS.y, ax=ax), "5 parameters"),
        (lambda: plots.decision_boundary("model.json", X, y, ax=ax), "fitted oddsmith"),
        (lambda: plots.save(ax, tmp_path / "plot.bmp"), r"\.png"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_drawing_needs_neither_pyplot_nor_scikit_learn(tmp_path):
    code = (
        "import sys; from oddsmith import plots; plots.save(plots.loss(), 'loss.png');"
        "assert not {'matplotlib.pyplot', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "loss.png").stat().st_size
