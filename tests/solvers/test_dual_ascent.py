"""Dual ascent on wide sparse rows. Optima come from Newton's method on the rows' kernel, in plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, special

from oddsmith import LogisticRegression
from oddsmith.blocks import SparseBlock
from oddsmith.blocks.row_sweeps import SweptRows, plan_visits
from oddsmith.families import family_for
from oddsmith.objective import Design, Objective, Penalty
from oddsmith.objective.dual import Dual
from oddsmith.partitions import TRAIN, Batch, InMemory
from oddsmith.solvers import Settings, solve
from oddsmith.solvers.dual_ascent import by_dual_ascent

ROWS, TERMS = 90, 2500


def documents(classes, seed=0):
    """Words of very uneven frequency, and one empty row."""
    rng = np.random.default_rng(seed)
    X = (rng.random((ROWS, TERMS)) < 2 / np.arange(3, TERMS + 3)) * rng.lognormal(size=(ROWS, TERMS)) / 4
    X[5] = 0
    return X, (X @ rng.normal(size=(TERMS, classes)) + rng.gumbel(size=(ROWS, classes))).argmax(axis=1)


def objective_of(X, y, l2, weights=None, offsets=None, intercept=True):
    family, totals = family_for(y.max() + 1), np.bincount(y, weights).astype(float)
    rows = InMemory([Batch(SparseBlock.from_scipy(sparse.csr_array(X)), y, weights, offsets)])
    free = np.append(intercept, np.ones(TERMS, bool))
    return Objective(
        Design.of(rows, totals, intercept), family, Penalty.of(1, 0, np.ones(TERMS), l2), free, 1
    )


def cost(scores, y, weights):
    scores = np.column_stack([0 * scores, scores]) if scores.shape[1] == 1 else scores
    return weights @ (special.logsumexp(scores, axis=1) - scores[np.arange(len(y)), y])


def minimum(X, y, l2, weights, offsets, intercept):
    left, singular, _ = np.linalg.svd(X / np.sqrt(l2), full_matrices=False)
    Z, ridge = (
        np.column_stack([np.full(ROWS, 1.0 * intercept), left * singular]),
        np.append(1e-13, np.ones(ROWS)),
    )
    width = y.max() + 1 if y.max() > 1 else 1
    theta, expected = np.zeros((ROWS + 1, width)), np.eye(y.max() + 1)[y][:, -width:]

    def value(theta):
        return cost(Z @ theta + offsets, y, weights) + ridge @ (theta**2).sum(axis=1) / 2

    for _ in range(40):
        scores = Z @ theta + offsets
        p = special.softmax(scores, axis=1) if width > 1 else special.expit(scores)
        curvature = weights[:, None, None] * p[:, :, None] * (np.eye(width) - p[:, None, :])
        hessian = np.block([[Z.T * curvature[:, a, b] @ Z for b in range(width)] for a in range(width)])
        gradient = Z.T * weights @ (p - expected) + ridge[:, None] * theta
        step = np.linalg.solve(hessian + np.diag(np.tile(ridge + 1e-9, width)), gradient.T.ravel())
        step = step.reshape(width, -1).T
        if np.vdot(step, gradient) < 1e-15 * value(theta):
            return value(theta)
        while value(theta - step) > value(theta) * (1 + 1e-14):
            step /= 2
        theta -= step
    raise AssertionError("the reference did not converge")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("seed", range(6))
def test_the_floor_is_never_above_the_minimum_and_closes_on_it(classes, seed):
    (X, y), rng, intercept = documents(classes, seed), np.random.default_rng(seed), seed % 3 > 0
    l2 = 10 ** rng.uniform(-0.5, 2) * rng.uniform(0.5, 2, TERMS) ** (seed % 2)
    weights, offsets = rng.integers(0, 4, ROWS) * 1.0, rng.normal(size=(ROWS, 1 if classes == 2 else 3))
    least = minimum(X, y, l2, weights, offsets, intercept)
    dual = Dual(objective_of(X, y, l2, weights, offsets, intercept))
    with np.errstate(all="ignore"):
        floors = [(dual.sweep(), dual.floor())[1] for _ in range(60)]
    theta = dual.theta()
    reached = cost(X @ theta[1:] + theta[0] + offsets, y, weights) + (l2 @ theta[1:] ** 2).sum() / 2
    assert floors[0] < least * (1 - 1e-6) and max(floors) <= least * (1 + 1e-12)
    assert [floors[-1], reached] == pytest.approx([least, least], rel=1e-9)
    assert intercept or not theta[0].any()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("strength", [1e5, 1.0, 1e-5])
def test_repeated_rows_of_opposite_classes_do_not_stop_a_fit(classes, strength):
    X, y = documents(classes)
    X[:3], y[:3] = X[10:13], (y[10:13] + 1) % classes
    model = LogisticRegression(1 / strength).fit(sparse.csr_array(X), y)
    ones = np.ones(ROWS)
    reached = cost(X @ model.coef_.T + model.intercept_, y, ones) + strength * (model.coef_**2).sum() / 2
    assert reached == pytest.approx(minimum(X, y, strength, ones, 0.0, True), rel=1e-9)
    assert classes > 2 or model.n_passes_ < 60


def test_a_fold_sees_only_its_training_rows():
    X, y = documents(2)
    whole, trains = objective_of(X, y, 1.0), np.arange(ROWS) % 4 > 0
    rows = whole.dataset.mapped(lambda batch: batch._replace(roles=TRAIN * trains[:, None]))
    fold = replace(whole, design=Design.of(rows, whole.design.totals), fold=0)
    assert by_dual_ascent([fold], Settings())
    (found,) = solve([fold], Settings())
    assert found.value == pytest.approx(minimum(X, y, 1.0, 1.0 * trains, 0.0, True), rel=1e-9)


def test_it_leaves_alone_what_it_cannot_prove():
    X, y = documents(2)
    ridge = objective_of(X, y, 1.0)
    lasso = replace(ridge, penalty=Penalty.of(1.0, 0.5, np.ones(TERMS)))
    one_free = objective_of(X, y, 1.0 * (np.arange(TERMS) > 0))
    assert [by_dual_ascent([each], Settings()) is None for each in (ridge, lasso, one_free)] == [0, 1, 1]


@pytest.mark.parametrize("largest", [0.0, 0.3, 1e6, np.nan])
def test_every_row_with_weight_is_visited_and_coupled_ones_more(largest):
    weights = np.arange(100.0) % 5
    rows = SweptRows.of(np.zeros(100), weights, weights, None, np.zeros(1))
    rows.couplings[1::5] = largest
    visits = np.bincount(plan_visits(rows.table, 2.0, 3), minlength=100)
    assert ((visits > 0) == (weights > 0)).all() and visits.sum() <= 181
    assert (visits[1::5].sum() > 20) == (largest > 0)
