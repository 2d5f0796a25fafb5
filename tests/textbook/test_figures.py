"""The course's own figures: the six points, and its exercises where their data is at hand."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oddsmith import LogisticRegression, Ridge, examples
from oddsmith import textbook as tb

X, y = examples.six_points().X, examples.six_points().y


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def agrees(value, entry, rtol=1e-9):
    assert_allclose(value, entry["computed"], rtol=rtol, atol=1e-14)


@pytest.fixture(scope="module")
def expected(reference):
    return json.loads((reference / "course/expected.json").read_text())


@pytest.fixture(scope="module")
def exercise(reference):
    def read(name):
        table = np.loadtxt(reference / "course" / name, delimiter=",")
        return table[:, :-1], table[:, -1]

    return read


def test_cost_and_gradient_of_the_six_points():
    assert tb.compute_cost_logistic(X, y, [1, 1], -3) == pytest.approx(0.3668667864055175, rel=1e-14)
    dj_db, dj_dw = tb.compute_gradient_logistic(X, y, [2, 3], 1)
    assert dj_db == pytest.approx(0.49861806546, abs=1e-11)
    assert_allclose(dj_dw, [0.49833339, 0.49883943], atol=1e-8, rtol=0)


def test_ten_thousand_steps_on_the_six_points(capsys):
    w, b, history = tb.gradient_descent(X, y, np.zeros(2), 0, 0.1, 10_000)
    assert_allclose([*w, b], [5.28123029, 5.07815608, -14.22240998], atol=1e-8, rtol=0)
    assert_allclose([history[0], history[-1]], [0.68461046856, 0.01711776889], atol=1e-11, rtol=0)
    assert len(history) == 10_000
    assert len(capsys.readouterr().out.splitlines()) == 11


def test_the_estimator_takes_the_same_steps():
    with pytest.warns(UserWarning, match="did not converge"):
        model = LogisticRegression(C=np.inf, solver="gd", learning_rate=0.1, max_iter=10_000).fit(X, y)
    assert_allclose([*model.coef_[0], *model.intercept_], [5.28123029, 5.07815608, -14.22240998], atol=1e-8)


def test_the_default_estimator_predicts_the_six_points():
    model = LogisticRegression().fit(X, y)
    assert model.predict(X).tolist() == y.tolist()
    assert model.score(X, y) == 1.0


def test_ex1(expected, exercise):
    want, (X, y) = expected["ex1"], exercise("ex1data1.txt")
    agrees(tb.compute_cost_linear_reg(X, y, [0], 0, 0), want["cost_at_zero"])
    agrees(tb.compute_cost_linear_reg(X, y, [2], -1, 0), want["cost_at_test_theta"])
    w, b, history = tb.gradient_descent(X, y, [0], 0, 0.01, 1500, loss="linear", verbose=False)
    agrees([b, *w], want["gradient_descent_theta"])
    agrees(history[-1], want["gradient_descent_cost"])
    agrees(b + w * [3.5, 7], want["gradient_descent_prediction_3.5_and_7"])
    exact = Ridge(alpha=0).fit(X, y)
    agrees([exact.intercept_, *exact.coef_], want["least_squares_theta"])
    agrees(tb.compute_cost_linear_reg(X, y, exact.coef_, exact.intercept_, 0), want["least_squares_cost"])


def test_ex1_with_several_features(expected, exercise):
    want, (X, y) = expected["ex1_multi"], exercise("ex1data2.txt")
    exact = Ridge(alpha=0).fit(X, y)
    agrees([exact.intercept_, *exact.coef_], want["normal_equation_theta"])
    agrees(exact.predict([[1650, 3]]), want["price_1650_sqft_3_bedrooms"])
    scaled = (X - want["mean"]["computed"]) / want["std_ddof1"]["computed"]
    w, b, _ = tb.gradient_descent(scaled, y, [0, 0], 0, 0.3, 400, loss="linear", verbose=False)
    agrees([b, *w], want["theta_on_normalised_features"])


def test_ex2(expected, exercise):
    want, (X, y) = expected["ex2"], exercise("ex2data1.txt")
    X = with_ones(X)
    for name, theta in (("zero", [0, 0, 0]), ("test_theta", [-24, 0.2, 0.2])):
        J, grad = tb.cost_function(theta, X, y)
        agrees(J, want[f"cost_at_{name}"])
        agrees(grad, want[f"gradient_at_{name}"])
    theta, J = tb.fminunc(lambda theta: tb.cost_function(theta, X, y), np.zeros(3))
    agrees(J, want["optimum_cost"])
    agrees(theta, want["optimum_theta"], rtol=1e-7)
    agrees(tb.sigmoid(theta @ [1, 45, 85]), want["probability_45_85"], rtol=1e-7)
    agrees(100 * (tb.predict(theta, X) == y).mean(), want["accuracy"])


def test_ex2_regularised_cost(expected, exercise):
    want, (X, y) = expected["ex2_reg"], exercise("ex2data2.txt")
    mapped = tb.map_feature(*X.T)
    assert_allclose(mapped, (X[:, None] ** np.array(want["powers_x1_x2"])).prod(axis=2), rtol=1e-14)
    for name, theta, lambda_ in (("zero", np.zeros(28), 1), ("ones", np.ones(28), 10)):
        J, grad = tb.cost_function(theta, mapped, y, lambda_)
        agrees(J, want[f"cost_at_{name}"])
        agrees(grad, want[f"gradient_at_{name}"])


@pytest.mark.parametrize("lambda_", [0, 0.01, 1, 10, 100])
def test_ex2_regularised_optimum(expected, exercise, lambda_):
    want, (X, y) = expected["ex2_reg"]["optimum_by_lambda"][str(lambda_)], exercise("ex2data2.txt")
    X = tb.map_feature(*X.T)
    theta, J = tb.fminunc(lambda theta: tb.cost_function(theta, X, y, lambda_), np.zeros(28))
    agrees(J, want["cost"])
    agrees(100 * (tb.predict(theta, X) == y).mean(), want["accuracy"])
    assert_allclose(theta, want["theta"]["computed"], rtol=1e-6, atol=1e-7)


def test_ex3(expected, reference):
    want, case = expected["ex3"], expected["ex3"]["test_case"]
    J, grad = tb.cost_function(case["theta"], case["X_with_intercept"], case["y"], case["lambda"])
    agrees(J, case["cost"])
    agrees(grad, case["gradient"])
    digits = np.load(reference / "course/ex3data1_8bit.npz")
    X, y = digits["X"] / 255, digits["y"].ravel()
    all_theta = tb.one_vs_all(X, y, 0.1)
    agrees(100 * (tb.predict_one_vs_all(all_theta, X) + 1 == y).mean(), want["one_vs_all_accuracy"])
    costs = [tb.cost_function(theta, with_ones(X), y == k, 0.1)[0] for k, theta in enumerate(all_theta, 1)]
    agrees(costs, want["one_vs_all_cost_labels_1_to_10"])


@pytest.fixture(scope="module")
def dam(reference):
    table = np.genfromtxt(reference / "course/ex5data1.csv", delimiter=",", names=True, dtype=None)
    x = next(table[name] for name in table.dtype.names if name not in ("y", "split"))
    rows = {split: table["split"] == split for split in ("train", "val", "test")}
    return {split: (x[chosen, None], table["y"][chosen]) for split, chosen in rows.items()}


def error(model, X, y):
    return tb.compute_cost_linear_reg(X, y, model.coef_, model.intercept_, 0)


def test_ex5_straight_line(expected, dam):
    want, (X, y) = expected["ex5"], dam["train"]
    agrees(tb.compute_cost_linear_reg(X, y, [1], 1), want["cost_at_ones"])
    agrees(np.append(*tb.compute_gradient_linear_reg(X, y, [1], 1)), want["gradient_at_ones"])
    curve = want["linear_learning_curve"]
    models = {rows: Ridge(alpha=0).fit(X[:rows], y[:rows]) for rows in curve["rows"]}
    agrees([models[12].intercept_, *models[12].coef_], want["linear_theta"])
    agrees([error(model, X[:rows], y[:rows]) for rows, model in models.items()], curve["train_error"])
    agrees([error(model, *dam["val"]) for model in models.values()], curve["val_error"])


def test_ex5_degree_eight(expected, dam):
    want, powers = expected["ex5"]["degree_8"], dam["train"][0] ** np.arange(1, 9)
    mean, spread = powers.mean(axis=0), powers.std(axis=0, ddof=1)
    data = {split: ((X ** np.arange(1, 9) - mean) / spread, y) for split, (X, y) in dam.items()}
    models = {lambda_: Ridge(lambda_).fit(*data["train"]) for lambda_ in want["lambdas"]}
    for split in ("train", "val"):
        agrees([error(model, *data[split]) for model in models.values()], want[f"{split}_error"], rtol=1e-7)
    agrees([models[3].intercept_, *models[3].coef_], want["theta_lambda_3"])
    agrees(error(models[3], *data["test"]), want["test_error_lambda_3"])
