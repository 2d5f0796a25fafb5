import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from oddsmith import ConvergenceWarning, InputError, LogisticRegression, examples
from oddsmith import textbook as tb

X, y = examples.six_points().X, examples.six_points().y
ONES_X = np.column_stack([np.ones(6), X])
PAIRS = {
    "logistic": (tb.compute_cost_logistic_reg, tb.compute_gradient_logistic_reg),
    "linear": (tb.compute_cost_linear_reg, tb.compute_gradient_linear_reg),
}


def problem(seed, rows=30):
    random = np.random.default_rng(seed)
    columns = random.integers(1, 6)
    X, y = random.normal(size=(rows, columns)), random.integers(0, 2, rows)
    return X, y, random.normal(size=columns), random.normal(), random.uniform(0, 5)


@pytest.mark.parametrize("loss", PAIRS)
@pytest.mark.parametrize("seed", range(8))
def test_gradients_match_finite_differences(loss, seed):
    (cost, gradient), (X, y, w, b, lambda_) = PAIRS[loss], problem(seed)
    theta = np.append(b, w)
    costs = [
        [cost(X, y, moved[1:], moved[0], lambda_) for moved in theta + step * np.eye(len(theta))]
        for step in (1e-6, -1e-6)
    ]
    assert_allclose(np.append(*gradient(X, y, w, b, lambda_)), np.subtract(*costs) / 2e-6, atol=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_both_forms_follow_the_formula_for_any_y_from_0_to_1(seed):
    X, y, w, b, lambda_ = problem(seed)
    y, p = np.where(np.arange(30) < 5 * seed, 0.3, y), 1 / (1 + np.exp(-(X @ w + b)))
    formula = np.mean(-y * np.log(p) - (1 - y) * np.log(1 - p)) + lambda_ / 60 * w @ w
    J, grad = tb.cost_function(np.append(b, w), np.column_stack([np.ones(30), X]), y, lambda_)
    assert_allclose([J, tb.compute_cost_logistic_reg(X, y, w, b, lambda_)], formula, rtol=1e-12)
    assert_allclose(grad, np.append((p - y).sum(), X.T @ (p - y) + lambda_ * w) / 30, atol=1e-14)


def test_costs_are_finite_and_accurate_at_extreme_scores():
    assert tb.compute_cost_logistic([2000, -2000], [0, 1], [1], 0) == 2000
    assert tb.compute_cost_logistic([2000, -2000], [1, 0], [1], 0) == 0
    assert tb.compute_cost_logistic([50], [1], [1], 0) == pytest.approx(np.exp(-50), rel=1e-14, abs=0)
    assert tb.compute_cost_logistic([1], [0], [1e200], 0) == 1e200
    assert tb.compute_gradient_logistic([2000, -2000], [0, 1], 1, 0) == (0, 2000)


def test_columns_and_flat_vectors_agree_and_gradients_keep_their_shape():
    w = np.array([2.0, 3.0])
    assert tb.compute_cost_logistic(X, y[:, None], w[:, None], [1]) == tb.compute_cost_logistic(X, y, w, 1)
    flat = tb.compute_gradient_logistic(X, y, w, 1)[1]
    assert_array_equal(tb.compute_gradient_logistic(X, y[:, None], w, 1)[1], flat, strict=True)
    assert_array_equal(tb.compute_gradient_logistic(X, y, w[:, None], 1)[1], flat[:, None], strict=True)
    assert tb.fminunc(lambda theta: tb.cost_function(theta, ONES_X, y, 1), np.zeros((3, 1)))[0].shape == (
        3,
        1,
    )
    assert tb.predict(np.array([[-3], [1], [1]]), ONES_X).tolist() == y.tolist()
    assert tb.compute_cost_linear_reg(X[:, 0], y, 2, 1) == tb.compute_cost_linear_reg(X[:, :1], y, [2], 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tb.compute_cost_logistic(X, y[:5], [1, 1], 0), r"\(5,\).*\(6, 2\)"),
        (lambda: tb.compute_cost_logistic(X, y.reshape(2, 3), [1, 1], 0), r"\(2, 3\).*\(6, 2\)"),
        (lambda: tb.compute_cost_logistic(X, y, [1, 1, 1], 0), r"\(3,\).*\(6, 2\)"),
        (lambda: tb.compute_cost_logistic(X, y + 1, [1, 1], 0), "0 or 1"),
        (lambda: tb.compute_cost_logistic(X * np.nan, y, [1, 1], 0), "missing"),
        (lambda: tb.cost_function([0, 0, 0], X, y), "column of ones"),
        (lambda: tb.cost_function([0, 0, 0], ONES_X, y, -1), "lambda_"),
        (lambda: tb.map_feature([1, 2], [1, 2, 3]), r"\(2,\).*\(3,\)"),
        (lambda: tb.predict_one_vs_all(np.eye(3), ONES_X), r"\(3, 3\).*\(6, 3\)"),
        (lambda: tb.one_vs_all(X, y[:5], 1), r"\(5,\).*\(6, 2\)"),
        (lambda: tb.gradient_descent(X, y, [0, 0], 0, 0.1, 2.5), "num_iters"),
        (lambda: tb.gradient_descent(X, y, [0, 0], 0, 0.1, 2, loss="hinge"), "hinge"),
        (lambda: tb.fminunc(lambda theta: 1.0, [0]), "pair"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("loss", PAIRS)
@pytest.mark.parametrize("rows", [30, 25_000])
def test_descent_takes_the_steps_of_the_formula(loss, rows, capsys):
    (cost, gradient), (X, y, w_in, b_in, lambda_) = PAIRS[loss], problem(1, rows)
    w_in.flags.writeable = False
    w, b, costs = w_in, b_in, []
    for _ in range(7):
        dj_db, dj_dw = gradient(X, y, w, b, lambda_)
        w, b = w - 0.2 * dj_dw, b - 0.2 * dj_db
        costs.append(cost(X, y, w, b, lambda_))
    found = tb.gradient_descent(X, y, w_in, b_in, 0.2, 7, lambda_=lambda_, loss=loss, verbose=False)
    assert_allclose(np.hstack(found), [*w, b, *costs], rtol=1e-11)
    assert not capsys.readouterr().out


def test_only_the_first_hundred_thousand_costs_are_kept():
    w, _, history = tb.gradient_descent([1, -1], [1, -1], 0, 0, 1e-5, 100_500, loss="linear", verbose=False)
    assert len(history) == 100_000
    assert w == pytest.approx(1 - (1 - 1e-5) ** 100_500, rel=1e-9)


@pytest.mark.parametrize(("loss", "steps"), [("logistic", 200), ("linear", 5), ("linear", 5000)])
def test_a_diverging_learning_rate_is_reported(loss, steps):
    data = examples.exams()
    with pytest.warns(ConvergenceWarning, match="diverged.*smaller learning rate.*scale"):
        found = tb.gradient_descent(data.X, data.y, [0, 0], 0, 0.1, steps, loss=loss, verbose=False)
    assert np.isfinite(np.hstack(found)).all()


def test_a_cost_that_bounces_below_its_start_is_reported():
    data = examples.exams()
    with pytest.warns(ConvergenceWarning, match="diverged"):
        history = tb.gradient_descent(data.X, data.y, [9, 9], 0, 0.01, 300, verbose=False)[2]
    assert history[-1] < history[0]


def test_the_estimator_refuses_a_diverged_fit():
    data = examples.exams()
    with pytest.raises(InputError, match="diverged"):
        LogisticRegression(solver="gd", learning_rate=1, max_iter=100).fit(data.X, data.y)


def test_rounding_at_the_optimum_is_not_divergence():
    with warnings.catch_warnings(action="error"):
        for start in ([0, 0], [0.1, 0.7]):
            w = tb.gradient_descent(X, X @ [0.1, 0.7] + 0.3, start, 0.3, 0.3, 4000, loss="linear")[0]
            assert_allclose(w, [0.1, 0.7])


@pytest.mark.parametrize("units", [(1, 1), (1e5, 1e-4), (1e-6, 1e3)])
def test_fminunc_reaches_the_optimum_in_any_units(units):
    data = examples.exams()
    X = np.column_stack([np.ones(100), data.X * units])
    exact = LogisticRegression(C=np.inf).fit(X[:, 1:], data.y)
    with warnings.catch_warnings(action="error"):
        theta, _ = tb.fminunc(lambda theta: tb.cost_function(theta, X, data.y), np.zeros(3))
        again, _ = tb.fminunc(lambda theta: tb.cost_function(theta, X, data.y), theta)
    assert_allclose([theta, again], [np.append(exact.intercept_, exact.coef_)] * 2, rtol=1e-6)


def test_fminunc_minimises_a_function_that_is_not_convex():
    def rosenbrock(theta):
        a, b = theta
        return 100 * (b - a * a) ** 2 + (1 - a) ** 2 - 5, [
            -400 * a * (b - a * a) - 2 * (1 - a),
            200 * (b - a * a),
        ]

    assert_allclose(np.append(*tb.fminunc(rosenbrock, [-1.2, 1])), [1, 1, -5], rtol=1e-7)


def test_fminunc_says_when_it_has_no_minimum_or_a_wrong_gradient():
    with pytest.warns(ConvergenceWarning, match="separated"):
        theta, _ = tb.fminunc(lambda theta: tb.cost_function(theta, ONES_X, y), np.zeros(3))
    assert tb.predict(theta, ONES_X).tolist() == y.tolist()
    with pytest.warns(ConvergenceWarning, match="check_gradient"):
        tb.fminunc(lambda theta: (theta @ theta, -2 * theta), [1.0, 2.0])


def test_check_gradient_tells_right_from_wrong():
    def right(theta):
        return tb.cost_function(theta, ONES_X * [1, 1000, 1], y, 1)

    def penalises_the_intercept(theta):
        return right(theta)[0], right(theta)[1] + [theta[0] / 6, 0, 0]

    optimum = tb.fminunc(right, np.zeros(3))[0]
    for theta in (optimum, [0.1, 0.001, 0.3]):
        assert tb.check_gradient(right, theta) < 1e-6
        assert tb.check_gradient(penalises_the_intercept, theta) > 1e-2


@pytest.mark.parametrize("data", [examples.three_classes(), examples.exams()])
def test_one_vs_all_minimises_the_cost_of_each_class(data):
    all_theta, classes = tb.one_vs_all(data.X, data.y[:, None], 0.5), np.unique(data.y)
    ones_X = np.column_stack([np.ones(len(data.X)), data.X])
    for theta, label in zip(all_theta, classes, strict=True):
        assert_allclose(tb.cost_function(theta, ones_X, data.y == label, 0.5)[1], 0, atol=1e-8)
    assert (classes[tb.predict_one_vs_all(all_theta, data.X)] == data.y).mean() > 0.8


@pytest.mark.filterwarnings("error")
def test_a_cost_is_finite_where_the_sum_of_its_losses_is_not():
    assert tb.compute_cost_logistic([1, 1, 1], [0, 0, 0], 1e308, 0) == pytest.approx(1e308)
