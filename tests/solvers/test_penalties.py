"""Penalties in blocks, and bounds, against SciPy's bounded least squares and the optimality conditions."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from scipy.special import expit

from oddsmith.blocks import DenseBlock
from oddsmith.families import Gaussian, Logistic
from oddsmith.objective import Bounds, Design, Hessian, Objective, Penalty, PenaltyBlock
from oddsmith.partitions import Batch, InMemory
from oddsmith.solvers import Settings, Status, solve


def made(rows, terms, bounded):
    """X, scores, and a random walk on the middle terms, as a penalty and as its root."""
    rng = np.random.default_rng(terms)
    X = rng.normal(size=(rows, terms)) + rng.normal(size=(rows, 1)) + 2
    differences = 3 * np.diff(np.eye(terms), axis=0)[1:-1]
    block = PenaltyBlock(slice(1, terms - 1), (differences.T @ differences)[1:-1, 1:-1])
    lower, upper = rng.choice([-np.inf, 0, 0.05], terms), rng.choice([np.inf, 0.08, 0.3], terms)
    bounds = Bounds.of(lower, upper) if bounded else None
    penalty = replace(Penalty.none(terms), blocks=(block,), bounds=bounds)
    return X, (X - 2) @ rng.normal(size=terms) / terms**0.5 + rng.logistic(size=rows), penalty, differences


def solved(X, targets, totals, family, penalty, output):
    design = Design.of(InMemory([Batch(DenseBlock(X), targets)]), totals)
    objective = Objective(design, family, penalty, np.ones(X.shape[1] + 1, bool), output)
    (solution,) = solve([objective], Settings())
    assert solution.status is Status.CONVERGED
    return objective, solution.theta, design.in_user_units(solution.theta)[:, 0]


@pytest.mark.parametrize("bounded", [False, True])
@pytest.mark.parametrize(("rows", "terms"), [(200, 8), (1500, 150)])
def test_least_squares_with_a_block(rows, terms, bounded):
    X, y, penalty, root = made(rows, terms, bounded)
    *_, theta = solved(X, y[:, None], np.array([float(rows)]), Gaussian(), penalty, 0)
    stacked = np.block([[np.ones((rows, 1)), X], [np.zeros((len(root), 1)), root]])
    limits = (penalty.bounds.lower[:, 0], penalty.bounds.upper[:, 0]) if bounded else (-np.inf, np.inf)
    expected = lsq_linear(stacked, np.append(y, np.zeros(len(root))), limits, method="bvls", tol=1e-14).x
    np.testing.assert_allclose(theta, expected, atol=1e-7)


@pytest.mark.parametrize("l1", [0.0, 4.0])
@pytest.mark.parametrize(("rows", "terms"), [(200, 8), (30_000, 12), (3000, 350)])
def test_a_bounded_logistic_fit_is_a_fixed_point_of_the_proximal_step(rows, terms, l1):
    X, scores, penalty, root = made(rows, terms, True)
    penalty, y = replace(penalty, l1=Penalty.of(l1, 1, np.ones(terms)).l1), (scores > 0).astype(np.uint8)
    objective, found, theta = solved(X, y, np.bincount(y).astype(float), Logistic(), penalty, 1)
    chances, coef = expit(X @ theta[1:] + theta[0]), theta[1:]
    moved = coef - (X.T @ (chances - y) + root.T @ root @ coef) / rows
    moved = np.sign(moved) * np.maximum(abs(moved) - l1 / rows, 0)
    np.testing.assert_allclose(moved.clip(*np.array(penalty.bounds)[:, 1:, 0]), coef, atol=1e-6)
    assert np.array_equal(found, penalty.feasible(found))
    centred = X - objective.design.shift - objective.design.centre
    expected = (centred.T * chances * (1 - chances)) @ centred + root.T @ root
    hessian = Hessian.at(objective, found)
    np.testing.assert_allclose(hessian.matrix()[1:, 1:], expected, atol=1e-7)
    np.testing.assert_allclose((hessian.triangle().T @ hessian.triangle())[1:, 1:], expected, atol=1e-7)
