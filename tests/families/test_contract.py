"""What every family must do, with every storage, penalty and solver. A new family adds a line to `CASES`.

Each case states its likelihood again in the plainest NumPy. Its gradient comes by a complex step, so the
referee shares nothing with the family or the solver. Poisson's is here to keep the solvers general.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, xlogy

from oddsmith.blocks import DenseBlock, SideBySide, SparseBlock
from oddsmith.families import (
    FAMILIES,
    Binomial,
    Family,
    Gaussian,
    Logistic,
    Matched,
    Multinomial,
    OneVsAll,
    Ordinal,
    Signs,
)
from oddsmith.objective import Bounds, Design, Hessian, Objective, Penalty, PenaltyBlock
from oddsmith.partitions import Batch, InMemory
from oddsmith.partitions.streamed import Streamed
from oddsmith.solvers import Settings, Status, solve

TERMS = 5


class Poisson(Family):
    def expected(self, targets, outputs):
        return targets[:, outputs]

    def value_and_gradient(self, scores, expected):
        means = np.exp(scores)
        return means - expected * (1 + scores) + xlogy(expected, expected), means - expected

    def curvature(self, scores, targets):
        return np.exp(scores)

    def null_scores(self, totals, output):
        return np.zeros(1)


class Case(NamedTuple):
    """Any columns of X beyond `TERMS` are the family's own, and have no penalty."""

    family: Family
    X: np.ndarray
    targets: np.ndarray
    losses: Callable
    """From the scores to the loss of each row, or of each set."""
    output: int = 0
    weights: np.ndarray | None = None
    offsets: np.ndarray | None = None
    sets: np.ndarray | None = None
    intercept: bool = True


def classes(family, count, output, losses):
    def case(rng, X, signal):
        y = (signal[:, None] * np.arange(count) + rng.gumbel(size=(len(X), count))).argmax(axis=1)
        return Case(family, X, y, lambda z: losses(z, y), output)

    return case


def amounts(rng, X, signal):
    y = 100 + signal + rng.normal(size=len(X))
    return Case(Gaussian(), X, y[:, None], lambda z: (z[:, 0] - y) ** 2 / 2)


def counts(intercept):
    def case(rng, X, signal):
        y = rng.poisson(np.exp(intercept + signal / 2)).astype(float)
        return Case(Poisson(), X, y[:, None], lambda z: np.exp(z[:, 0]) - y * z[:, 0] - y + xlogy(y, y))

    return case


def trials(rng, X, signal):
    tried = rng.integers(1, 20, len(X))
    y = rng.binomial(tried, expit(signal))
    targets = 1.0 * np.column_stack([y, tried - y])
    return Case(Binomial(), X, targets, lambda z: tried * softplus(z[:, 0]) - y * z[:, 0])


def ordered(rng, X, signal):
    """Each row becomes two, which the intercept and two more terms move from its cut-points."""
    y = np.digitize(signal + rng.logistic(size=len(X)), [-1, 0, 1])
    family, edges = Ordinal(np.array([-1.0, 0, 1])), np.array([-300.0, -1, 0, 1, 300])
    rows = family.arranged(Batch(DenseBlock(X), y))

    def losses(z):
        return -np.log(1 / (1 + np.exp(edges[y] - z[::2, 0])) - 1 / (1 + np.exp(edges[y + 1] - z[1::2, 0])))

    return Case(family, rows.block.dense(), rows.targets, losses, sets=rows.sets)


def matched(rng, X, signal):
    """Sets of five, with from one to four cases."""
    sets, noisy = np.arange(len(X)) // 5, (signal + rng.logistic(size=len(X))).reshape(-1, 5)
    counts = rng.integers(1, 5, len(noisy))
    is_case, choices = (-noisy).argsort().argsort() < counts[:, None], np.array([*product([0, 1], repeat=5)])

    def losses(z):
        odds = np.exp(z.reshape(-1, 5) @ choices.T) * (choices.sum(axis=1) == counts[:, None])
        return np.log(odds.sum(axis=1)) - (z.reshape(-1, 5) * is_case).sum(axis=1)

    targets = 1.0 * np.column_stack([is_case.ravel(), sets])
    return Case(Matched(), X, targets, losses, sets=sets, intercept=False)


def softplus(z):
    return np.log(1 + np.exp(z))


CASES = {
    "binary": classes(Logistic(), 2, 1, lambda z, y: softplus(z[:, 0]) - y * z[:, 0]),
    "one against the rest": classes(OneVsAll(), 3, 2, lambda z, y: softplus(z[:, 0]) - (y == 2) * z[:, 0]),
    "multinomial": classes(
        Multinomial(3), 3, 0, lambda z, y: np.log(np.exp(z).sum(1)) - z[np.arange(len(y)), y]
    ),
    "signs": classes(Signs(), 2, 1, lambda z, y: (z[:, 0] - (2 * y - 1)) ** 2 / 2),
    "linear": amounts,
    "counts": counts(1),
    "large counts": counts(4),
    "trials": trials,
    "ordered": ordered,
    "matched": matched,
}


@cache
def made(name, rows=300):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(rows, TERMS)) + 0.5 * rng.normal(size=(rows, 1))) * (
        rng.random((rows, TERMS)) < 0.8
    )
    X[:, 1] += 3
    return CASES[name](rng, X, X @ [1, -0.5, 0, 0.3, 0] + 1.5)


def stored(case, storage):
    block = DenseBlock(case.X)
    if storage == "sparse":
        block = SparseBlock.from_scipy(sparse.csr_array(case.X))
    elif storage == "side by side":
        block = SideBySide(DenseBlock(case.X[:, :2]), SparseBlock.from_scipy(sparse.csr_array(case.X[:, 2:])))
    batch = Batch(block, case.targets, case.weights, case.offsets, sets=case.sets)
    if storage != "streamed":
        return InMemory([batch])
    chunks = Streamed(lambda: (batch.rows(*span) for span in batch.spans([0, 103, batch.n_rows])))
    return chunks.dataset(lambda chunk: chunk, batch.n_rows)


def penalised(case, kind):
    terms, strength = case.X.shape[1], len(case.X) / 50
    is_slope = np.arange(terms) < TERMS
    share = {"L2": 0.0, "L1": 1.0, "elastic net": 0.5}.get(kind)
    if share is not None:
        return Penalty.of(strength, share, np.ones(terms), is_slope)
    walk = np.diff(np.eye(3), axis=0)
    blocks = (PenaltyBlock(slice(1, 4), strength * walk.T @ walk),) * ("block" in kind)
    bounds = Bounds.of(np.where(is_slope, -0.2, -np.inf), np.where(is_slope, 0.25, np.inf))
    return replace(Penalty.none(terms), blocks=blocks, bounds=bounds if "bounds" in kind else None)


def objective_of(case, storage, penalty):
    weights = np.ones(len(case.X)) if case.weights is None else case.weights
    totals = np.bincount(case.targets, weights) if case.targets.ndim == 1 else weights.sum(keepdims=True)
    free = np.append(case.intercept, np.ones(case.X.shape[1], bool))
    return Objective(
        Design.of(stored(case, storage), totals, case.intercept), case.family, penalty, free, case.output
    )


def smooth_cost(case, penalty, theta):
    losses = case.losses(theta[0] + case.X @ theta[1:] + (0 if case.offsets is None else case.offsets))
    quadratic = np.sum(penalty.l2 * theta**2) + sum(
        np.sum(theta[1:][at] * (A @ theta[1:][at])) for at, A in penalty.blocks
    )
    return np.sum(losses * (1 if case.weights is None else case.weights)) + quadratic / 2


def gradient(case, penalty, theta):
    units = np.eye(theta.size).reshape(-1, *theta.shape)
    return (
        np.reshape([smooth_cost(case, penalty, theta + 1e-30j * unit).imag for unit in units], theta.shape)
        * 1e30
    )


def assert_optimal(case, objective, solution):
    """The optimum is where a proximal gradient step goes nowhere."""
    penalty, theta = objective.penalty, objective.design.in_user_units(solution.theta)
    cost = smooth_cost(case, penalty, theta) + np.sum(penalty.l1 * abs(theta))
    assert solution.status is Status.CONVERGED
    assert solution.value == pytest.approx(cost, rel=1e-9)
    moved = theta - gradient(case, penalty, theta) / cost
    moved = np.sign(moved) * np.maximum(abs(moved) - penalty.l1 / cost, 0)
    moved = moved.clip(*penalty.bounds) if penalty.bounds else moved
    assert_allclose(moved[objective.free], theta[objective.free], rtol=0, atol=2e-5)


def test_every_family_has_a_case():
    assert set(FAMILIES.values()) <= {type(made(name).family) for name in CASES}


@pytest.mark.parametrize("name", CASES)
def test_the_hessian_is_the_change_in_the_gradient(name):
    case = made(name)
    objective = objective_of(case, "sparse", penalty := penalised(case, "block"))
    theta, change = np.random.default_rng(1).normal(size=(2, len(objective.free), case.family.width)) / 10
    change = objective.from_unknowns(objective.unknowns(change))
    expected = (
        gradient(case, penalty, theta + 1e-5 * change) - gradient(case, penalty, theta - 1e-5 * change)
    ) / 2e-5
    hessian, expected = Hessian.at(objective, theta), objective.unknowns(expected)
    assert_allclose(objective.evaluate(theta).gradient, gradient(case, penalty, theta), atol=1e-8)
    assert_allclose(objective.unknowns(hessian.kept().times(change)), expected, atol=1e-4)
    assert_allclose(hessian.matrix() @ objective.unknowns(change), expected, atol=1e-4)
    assert_allclose(hessian.triangle().T @ hessian.triangle(), hessian.matrix(), atol=1e-8)


@pytest.mark.parametrize("name", CASES)
def test_curvature_changes_no_faster_than_the_family_says(name):
    case, rng = made(name), np.random.default_rng(2)
    family, shape = case.family, (len(case.X), case.family.width)
    scores = (0 if case.offsets is None else case.offsets) + rng.normal(size=shape) / 10
    change, direction = rng.normal(size=shape) / 20, rng.normal(size=shape)
    sets = np.arange(len(scores)) if case.sets is None else case.sets
    before, after = (family.curvature(each, case.targets) for each in (scores, scores + change))
    forms = [
        np.bincount(sets, (direction * family.hessian_times(each, direction)).sum(1))
        for each in (before, after)
    ]
    drifts = np.zeros(sets.max() + 1)
    np.maximum.at(drifts, sets, family.curvature_drift(before, change))
    assert (abs(np.log(forms[1] / forms[0])) <= drifts + 1e-9).all()


@pytest.mark.parametrize("kind", ["none", "L2", "L1", "elastic net", "block", "block and bounds"])
@pytest.mark.parametrize("storage", ["dense", "sparse", "side by side", "streamed"])
@pytest.mark.parametrize("name", CASES)
def test_every_storage_and_penalty(name, storage, kind):
    case = made(name)
    objective = objective_of(case, storage, penalised(case, kind))
    assert_optimal(case, objective, *solve([objective], Settings(exact_finish=kind == "none")))


@pytest.mark.parametrize("kind", ["L2", "L1"])
@pytest.mark.parametrize("name", CASES)
def test_enough_rows_for_samples_and_tiles(name, kind):
    case = made(name, 70_000 if made(name).sets is not None else 20_000)
    objective = objective_of(case, "dense", penalised(case, kind))
    assert objective.design.pilot_rows is not None
    assert_optimal(case, objective, *solve([objective], Settings()))


@pytest.mark.parametrize("method", ["newton", "lbfgs"])
@pytest.mark.parametrize("name", CASES)
def test_every_solver_with_shared_passes(name, method):
    case = made(name)
    first = objective_of(case, "dense", penalised(case, "L2"))
    objectives = [first, replace(first, penalty=first.penalty.scaled(0.01))]
    for objective, solution in zip(objectives, solve(objectives, Settings(method)), strict=True):
        assert_optimal(case, objective, solution)


@pytest.mark.parametrize("method", ["auto", "gd"])
@pytest.mark.parametrize("name", CASES)
def test_a_fit_that_is_cut_short_never_understates_its_gap(name, method):
    case = made(name)
    objective = objective_of(case, "dense", penalty := penalised(case, "L2"))
    found = [solve([objective], each)[0] for each in (Settings(method, None, 1, 1e-3), Settings())]
    short, best = (smooth_cost(case, penalty, objective.design.in_user_units(each.theta)) for each in found)
    assert short - best <= found[0].gap + 1e-9 * best <= 2 * (short - best) + 2e-9 * best
