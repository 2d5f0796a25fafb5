"""What every family must do, with every storage, penalty and solver. A new family adds a line to `CASES`.

Each case states its likelihood again in the plainest NumPy. Its gradient comes by a complex step, so the
referee shares nothing with the family or the solver. Poisson's is here to keep the solvers general, and
the small ordinal and matched families show the two shapes of docs/architecture.md.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, xlogy

from oddsmith.blocks import DenseBlock, SideBySide, SparseBlock
from oddsmith.families import FAMILIES, Family, Gaussian, Logistic, Multinomial, OneVsAll, Signs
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


class Shares(Poisson):
    """Successes out of trials: the target is the share, and the trials are in the weight."""

    def value_and_gradient(self, scores, expected):
        saturated = xlogy(expected, expected) + xlogy(1 - expected, 1 - expected)
        return np.logaddexp(0, scores) - expected * scores + saturated, expit(scores) - expected

    def curvature(self, scores, targets):
        return expit(scores) * expit(-scores)


class Ordered(Poisson):
    """Rows in pairs: the scores u and l of the cut-points above and below. The loss is -log(g(u) - g(l))."""

    couples_rows = True

    def value_and_gradient(self, scores, expected):
        sides, gaps = np.resize([-1.0, 1.0], len(scores))[:, None], (scores[::2] - scores[1::2]).repeat(2, 0)
        values = np.logaddexp(0, sides * scores) - np.log(-np.expm1(-gaps)) / 2
        return values, sides * (expit(sides * scores) + np.exp(-gaps) / -np.expm1(-gaps))

    def curvature(self, scores, targets):
        gaps = (scores[::2] - scores[1::2]).repeat(2, 0)
        return np.hstack([expit(scores) * expit(-scores), np.exp(-gaps) / np.expm1(-gaps) ** 2, gaps])

    def diagonal(self, curvature):
        return curvature[:, :1] + curvature[:, 1:2]

    def hessian_times(self, curvature, change):
        return curvature[:, :1] * change + curvature[:, 1:2] * (change - change[np.arange(len(change)) ^ 1])

    def curvature_drift(self, curvature, change):
        widening = change[:, 0] - change[np.arange(len(change)) ^ 1, 0]
        return np.maximum(abs(change[:, 0]), 2 * abs(widening) / np.tanh(curvature[:, 2] / 2))


class Matched(Poisson):
    """One case in each set. The targets are whether a row is the case, and its set."""

    couples_rows = True

    def expected(self, targets, outputs):
        return targets

    @staticmethod
    def by_set(ufunc, values, sets):
        is_first = np.diff(sets, prepend=-1) != 0
        return ufunc.reduceat(values, np.flatnonzero(is_first))[np.cumsum(is_first) - 1]

    def log_shares(self, scores, sets):
        return scores - self.by_set(np.logaddexp, scores, sets)

    def value_and_gradient(self, scores, expected):
        logs = self.log_shares(scores, expected[:, 1])
        return -logs * expected[:, :1], np.exp(logs) - expected[:, :1]

    def curvature(self, scores, targets):
        return np.hstack([np.exp(self.log_shares(scores, targets[:, 1])), targets[:, 1:]])

    def diagonal(self, curvature):
        return curvature[:, :1] * (1 - curvature[:, :1])

    def hessian_times(self, curvature, change):
        shares = curvature[:, :1]
        return shares * (change - self.by_set(np.add, shares * change, curvature[:, 1]))

    def curvature_drift(self, curvature, change):
        highest, lowest = (
            self.by_set(each, change[:, 0], curvature[:, 1]) for each in (np.maximum, np.minimum)
        )
        return highest - lowest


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
    y = rng.binomial(tried, expit(signal)) / tried
    saturated = xlogy(y, y) + xlogy(1 - y, 1 - y)
    return Case(
        Shares(), X, y[:, None], lambda z: softplus(z[:, 0]) - y * z[:, 0] + saturated, weights=1.0 * tried
    )


def ordered(rng, X, signal):
    """The intercept is the first cut-point. Offsets hold the others apart at the start, and stand for ±∞."""
    y = np.digitize(signal + rng.logistic(size=len(X)), [-1, 0, 1])
    cuts = np.column_stack([y + 1, y]).ravel()
    X = np.hstack([-X.repeat(2, axis=0), cuts[:, None] == [2, 3]])
    offsets, sets = np.array([-300.0, -1, 0, 1, 300])[cuts, None], np.arange(len(X)) // 2

    def losses(z):
        return -np.log(1 / (1 + np.exp(-z[::2, 0])) - 1 / (1 + np.exp(-z[1::2, 0])))

    return Case(Ordered(), X, cuts[:, None], losses, offsets=offsets, sets=sets)


def matched(rng, X, signal):
    sets, case = np.arange(len(X)) // 5, (signal + rng.gumbel(size=len(X))).reshape(-1, 5).argmax(axis=1)
    is_case = np.eye(5)[case].ravel()

    def losses(z):
        return np.log(np.exp(z).reshape(-1, 5).sum(axis=1)) - z[is_case == 1, 0]

    return Case(Matched(), X, np.column_stack([is_case, sets]), losses, sets=sets, intercept=False)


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
