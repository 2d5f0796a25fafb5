"""Least squares is solved from one pass of sums where those prove the answer, and checked where not."""

import numpy as np
import pytest

from oddsmith import LinearRegression, Ridge
from oddsmith.blocks import DenseBlock
from oddsmith.families import Gaussian
from oddsmith.objective import Design, Objective, Penalty
from oddsmith.objective.normal_equations import by_normal_equations
from oddsmith.partitions import Batch, InMemory

ROWS = 20_000


def problem(seed, noise=1.0, likeness=1.0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((ROWS, 8))
    X[:, 1] = X[:, 0] + likeness * X[:, 1]
    y = X @ rng.standard_normal(8) + 3 + noise * rng.standard_normal(ROWS)
    return (X + rng.uniform(-50, 50, 8)) * 10 ** rng.uniform(-3, 3, 8), y, rng.uniform(0, 2, ROWS)


def by_svd(X, y, weights):
    """The coefficients and the least sum of squares."""
    roots = np.sqrt(weights)
    X, y = (X - np.average(X, 0, weights)) * roots[:, None], (y - np.average(y, 0, weights)) * roots
    coef, (squares,), *_ = np.linalg.lstsq(X / X.std(axis=0), y)
    return coef / X.std(axis=0), squares


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_sums_give_the_same_point_as_the_rows(seed, single):
    X, y, weights = problem(seed)
    rows = InMemory([Batch(DenseBlock(X), np.column_stack([-y, y]), weights, weights[:, None] ** 2)])
    design = Design.of(rows, np.array([weights.sum()]))
    objective = Objective(design, Gaussian(), Penalty.of(5, 0, np.ones(8)), np.arange(9) != 4, output=1)
    ((_, _, floor, point),) = by_normal_equations([objective], single)
    read, null = objective.evaluate(point.theta), objective.evaluate(0 * point.theta)
    assert point.value == pytest.approx(read.value, rel=1e-12)
    assert (np.abs(point.gradient - read.gradient) <= 1e-9 * np.abs(null.gradient))[objective.free].all()
    assert floor == -np.inf if single else 0 <= point.value - floor <= 1e-9 * point.value


@pytest.mark.parametrize(
    ("noise", "likeness", "is_proved"), [(1.0, 1.0, True), (1e-6, 1.0, False), (1.0, 1e-4, False)]
)
def test_rows_are_read_again_only_where_the_sums_lose_digits(noise, likeness, is_proved):
    X, y, weights = problem(0, noise, likeness)
    coef, squares = by_svd(X, y, weights)
    model = LinearRegression().fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(model.coef_, coef, rtol=1e-7)
    assert model.model_.statistics.deviance[0] == pytest.approx(squares, rel=1e-7)
    design = Design.of(InMemory([Batch(DenseBlock(X), y[:, None], weights)]), np.array([weights.sum()]))
    (start,) = by_normal_equations([Objective(design, Gaussian(), Penalty.none(8), np.ones(9, bool))], False)
    assert (start.floor > -np.inf) == is_proved


def test_targets_with_their_own_penalties_share_the_pass():
    X, y, _ = problem(1)
    alphas, centred = [0.1, 10.0, 10.0], X - X.mean(axis=0)
    several = Ridge(alphas).fit(X, np.outer(y, [1, 2, 3]))
    for alpha, coef in zip(alphas, several.coef_ / [[1], [2], [3]], strict=True):
        expected = np.linalg.solve(centred.T @ centred + alpha * np.eye(8), centred.T @ (y - y.mean()))
        np.testing.assert_allclose(coef, expected, rtol=1e-8)
    assert several.n_passes_ == Ridge().fit(X, y).n_passes_
