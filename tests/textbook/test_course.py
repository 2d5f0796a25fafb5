"""The per-row loss, squared error on a sigmoid, both forms of `predict`, and the optimiser's options."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from oddsmith import ConvergenceWarning, InputError, examples
from oddsmith import textbook as tb

RANDOM = np.random.default_rng(0)
X, Y, W, B = RANDOM.normal(size=(30, 2)), RANDOM.integers(2, size=30), np.array([0.7, -1.2]), 0.3
ONES, F = np.column_stack([np.ones(30), X]), expit(X @ W + B)


def exam_cost(theta):
    exams = examples.exams()
    return tb.cost_function(theta, np.column_stack([np.ones(100), exams.X]), exams.y)


def test_the_loss_of_each_row_follows_the_formula():
    expected = -Y * np.log(F) - (1 - Y) * np.log(1 - F)
    assert_allclose(tb.logistic_loss(F, Y[:, None]), expected, rtol=1e-12)
    assert tb.logistic_loss(F[:, None], Y).shape == (30, 1)
    assert_allclose(tb.logistic_loss(F, 1), -np.log(F), rtol=1e-12)
    assert_allclose(tb.logistic_loss(0.2, [0, 1]), -np.log([0.8, 0.2]), rtol=1e-12)
    assert tb.logistic_loss([0, 1, 0, 1], [0, 1, 1, 0]).tolist() == [0, 0, np.inf, np.inf]
    assert tb.logistic_loss(1e-320, 1) == pytest.approx(-np.log(1e-320))


@pytest.mark.parametrize(
    ("f", "y", "words"), [(2.5, 1, "sigmoid"), (0.5, 2, "0 or 1"), ([0.1, 0.2], [0, 1, 1], r"\(2,\).*\(3,\)")]
)
def test_the_loss_refuses_what_it_cannot_price(f, y, words):
    with pytest.raises(InputError, match=words):
        tb.logistic_loss(f, y)


def test_squared_error_on_a_sigmoid_and_a_step_down_it():
    assert tb.compute_cost_logistic_sq_err(X, Y, W, B) == pytest.approx(((F - Y) ** 2).mean() / 2, rel=1e-12)
    assert tb.compute_cost_logistic_sq_err([2000], [0], [1], 0) == 0.5
    w, b, _ = tb.gradient_descent(X, Y, W, B, 0.5, 1, loss="squared_sigmoid", verbose=False)
    assert_allclose([b, *w], [B, *W] - 0.5 * ONES.T @ ((F - Y) * F * (1 - F)) / 30, rtol=1e-12)


def test_the_linear_theta_form_is_least_at_the_normal_equations():
    theta = np.array([B, *W])
    J, grad = tb.linear_reg_cost_function(ONES, F, theta[:, None], 3)
    errors = ONES @ theta - F
    assert_allclose(J, (errors @ errors + 3 * W @ W) / 60, rtol=1e-12)
    assert_allclose(grad, (ONES.T @ errors + [0, *3 * W])[:, None] / 30, rtol=1e-12)
    found, _ = tb.fminunc(lambda theta: tb.linear_reg_cost_function(ONES, F, theta, 3), np.zeros(3))
    assert_allclose(found, np.linalg.solve(ONES.T @ ONES + np.diag([0, 3, 3]), ONES.T @ F), rtol=1e-7)


def test_every_form_of_predict_agrees():
    for predicted in (
        tb.predict(X, W, B),
        tb.predict(X, w=W[:, None], b=[B]),
        tb.predict((W, B), X),
        tb.predict([W.tolist(), B], X),
        tb.predict(theta=[B, *W], X=ONES),
    ):
        assert predicted.tolist() == (F >= 0.5).tolist()
    assert tb.predict([1, 2, 3], 1, -2).tolist() == tb.predict([[1], -2], [1, 2, 3]).tolist() == [0, 1, 1]
    assert tb.predict([[-2], [1]], [[1, 1], [1, 2]]).tolist() == [0, 1]  # a column, and so a theta


def test_octaves_options_find_the_same_minimum(capsys):
    options = tb.optimset("GradObj", "on", "MaxIter", 400, display="final")
    theta, J, flag = tb.fminunc(exam_cost, np.zeros(3), options, exit_flag=True)
    assert_allclose(theta, tb.fminunc(exam_cost, np.zeros(3))[0], rtol=1e-7)
    assert flag == 1 and capsys.readouterr().out == f"Converged: Cost {J:.10g}\n"


@pytest.mark.parametrize("steps", [0, 1, 5])
def test_max_iter_is_the_most_steps(steps, capsys):
    with pytest.warns(ConvergenceWarning, match="MaxIter"):
        *_, flag = tb.fminunc(exam_cost, np.zeros(3), {"MaxIter": steps, "Display": "iter"}, exit_flag=True)
    assert flag == 0 and capsys.readouterr().out.count("Iteration") == steps


@pytest.mark.parametrize("options", [{"Steps": 1}, {"MaxIter": -1}, {"GradObj": "off"}, {"Display": 1}, 400])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        tb.fminunc(exam_cost, np.zeros(3), options)
