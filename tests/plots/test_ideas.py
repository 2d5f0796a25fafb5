"""The pictures of the course's ideas, against their formulas."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from oddsmith import LogisticRegression, examples, plots, textbook

X, Y = np.arange(6), examples.six_points().y


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_sigmoid(ax):
    z, g = plots.sigmoid(ax=ax, linewidth=3).lines[0].get_data()
    assert_allclose(g, 1 / (1 + np.exp(-z)))
    assert ax.lines[0].get_linewidth() == 3


def test_the_two_branches_of_the_loss(ax):
    (f, if_zero), (_, if_one) = (line.get_data() for line in plots.loss(ax=ax).lines)
    assert_allclose([if_zero, if_one], [-np.log(1 - f), -np.log(f)])


def test_a_diverging_cost_is_marked_and_does_not_flatten_the_others(ax):
    model = LogisticRegression(solver="gd").fit(X[:, None], Y)
    plots.cost_history({"_gd": model, "wild": 10.0 ** np.arange(50)}, ax=ax)
    assert_allclose(ax.lines[0].get_ydata(), model.cost_history_)
    assert labels(ax) == ["_gd", "wild (diverges)"]
    assert ax.get_ylim()[1] < 2


@pytest.mark.parametrize(("y", "loss"), [(Y, "logistic"), (X * 0.7 + Y, "linear")])
def test_the_path_is_gradient_descents_and_the_contours_are_the_costs(ax, y, loss):
    plots.cost_surface(X, y, alpha=0.1, num_iters=50, start=(-1, 2), lambda_=0.5, ax=ax)
    path = next(line for line in ax.lines if line.get_gid() == "path").get_xydata()
    w, b, _ = textbook.gradient_descent(X, y, -1, 2, 0.1, 50, lambda_=0.5, loss=loss, verbose=False)
    assert_allclose(path[[0, -1]], [[-1, 2], [w, b]])
    contours, cost = ax.collections[-1], getattr(textbook, f"compute_cost_{loss}_reg")
    on_line = np.vstack(contours.allsegs[-2])[::10]
    assert_allclose([cost(X, y, w, b, 0.5) for w, b in on_line], contours.levels[-2], rtol=0.01)


def test_the_cost_surface_can_be_three_dimensional():
    ax = plots.cost_surface(X, Y, num_iters=20, ax=Figure().add_subplot(projection="3d"))
    w, b, J = next(line for line in ax.lines if line.get_gid() == "path").get_data_3d()
    assert J[-1] == pytest.approx(textbook.compute_cost_logistic(X, Y, w[-1], b[-1]))


def test_only_log_loss_is_convex():
    squared, logistic = (ax.lines[0].get_ydata() for ax in plots.convexity(ax=Figure().subplots(1, 2)))
    assert np.diff(squared, 2).min() < -1e-4
    assert np.diff(logistic, 2).min() > 0


@pytest.mark.parametrize("lambdas", [None, (1e-6, 100, 0.1)])
@pytest.mark.parametrize(("data", "sign"), [(examples.ring(), 1), (examples.curve(), -1)])
def test_the_training_fit_tightens_from_underfit_to_overfit(data, sign, lambdas):
    titles = [
        ax.get_title("left") for ax in plots.overfitting(data.X, data.y, lambdas, ax=Figure().subplots(1, 3))
    ]
    assert [title.partition(":")[0] for title in titles] == ["Underfit", "Good fit", "Overfit"]
    assert (sign * np.diff([float(title.split()[-1].rstrip("%")) for title in titles]) > 0).all()
