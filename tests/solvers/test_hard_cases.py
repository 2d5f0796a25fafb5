"""Exact, or you are told: on awkward columns, uneven weights and faint penalties.

The referee is a general minimiser, started from our answer. Any lower cost that it finds was really reached.
"""

import re
import warnings
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, special
from sklearn.preprocessing import PolynomialFeatures

from oddsmith import (
    ConvergenceWarning,
    Lasso,
    LogisticRegression,
    LogisticRegressionCV,
    Ridge,
    SeparationError,
)
from oddsmith.fitting import Chunk, MemorySource, Spec
from oddsmith.fitting.preparing import prepare
from oddsmith.objective import Hessian
from oddsmith.objective.damping import damping_after
from oddsmith.objective.huge_cells import huge_cells
from oddsmith.solvers import Settings, Status, solve
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.elimination import Eliminated
from oddsmith.solvers.iterative import ConjugateGradient
from oddsmith.solvers.preconditioner import Preconditioning


def awkward(seed):
    """Each seed spoils the columns, the weights and the penalty in some of the ways that real data does."""
    rng = np.random.default_rng(seed)
    rows, classes = int(rng.choice([40, 150, 600])), int(rng.choice([2, 3]))
    X = rng.normal(size=(rows, 6)) + rng.choice([0, 10]) * rng.normal(size=(rows, 1))
    if rng.random() < 0.4:
        X[:, 0] = rng.standard_cauchy(rows)
    if rng.random() < 0.4:
        X[:, 1] = np.arange(rows) < 3
    scores = np.tanh(X) @ rng.normal(size=(6, classes)) * rng.choice([1, 20])
    y = np.append(np.arange(classes), (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)[classes:])
    if rng.random() < 0.5:
        X *= 10 ** rng.uniform(-3, 5, 6)
    weights = rng.lognormal(0, rng.choice([0, 4]), rows)
    return X, y, weights, 10.0 ** rng.integers(-7, 3), rng.choice([0, 0, 0.5, 1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_no_lower_cost_is_to_be_found(seed):
    X, y, weights, strength, share = awkward(seed)
    model = LogisticRegression(1 / strength, l1_ratio=share)
    model.fit(sparse.csr_array(X) if seed % 3 == 0 else X, y, weights)
    units, width = np.append(1, X.std(axis=0))[:, None], len(model.coef_)
    terms, own = np.column_stack([np.ones(len(X)), X]) / units.T, np.eye(y.max() + 1)[y]
    pull = strength * (np.arange(7) > 0)[:, None] / units

    def cost(halves):
        """Each coefficient is the difference of two that are not negative, so that the cost is smooth."""
        up, down = halves.reshape(2, 7, width)
        scores = np.hstack([np.zeros((len(X), int(width == 1))), terms @ (up - down)])
        leads = np.where(own, -np.inf, scores - (scores * own).sum(axis=1, keepdims=True))
        value = weights @ np.logaddexp(0, special.logsumexp(leads, axis=1))
        value += np.sum(pull * (share * (up + down) + (1 - share) * (up - down) ** 2 / units / 2))
        residuals = weights[:, None] * (special.softmax(scores, axis=1) - own)[:, -width:]
        smooth = terms.T @ residuals + pull * (1 - share) * (up - down) / units
        return value, np.ravel([pull * share + smooth, pull * share - smooth])

    theta = np.vstack([model.intercept_, model.coef_.T]) * units
    start = np.ravel([theta.clip(min=0), (-theta).clip(min=0)])
    best = optimize.minimize(
        cost, start, jac=True, bounds=[(0, None)] * len(start), tol=0, options={"maxiter": 40}
    )
    assert cost(start)[0] <= best.fun * (1 + 2e-9)
    assert model.n_iter_[0] < 150


def filled(value, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    y = np.digitize(X[:, 0] - X[:, 1] + X[:, 2] + rng.logistic(size=400), [-1, 1])
    X[:3, :columns], y[:3] = value, [0, 0, 2]
    return X, y


def exact_cost(X, y, coef, intercept, share):
    """With the scores summed in rational arithmetic, where huge cells cancel nothing."""
    exact = np.vectorize(Fraction, otypes=[object])
    scores = exact(X) @ exact(coef.T) + exact(intercept)
    leads = (scores - scores[np.arange(len(y)), y][:, None]).astype(float)
    return special.logsumexp(leads, axis=1).sum() + np.sum(share * abs(coef) + (1 - share) * coef**2 / 2)


@pytest.mark.parametrize("share", [0, 1])
@pytest.mark.parametrize("value", [-(2.0**63), np.finfo(np.float32).min])
def test_fill_values_that_defeat_float64_are_named_and_the_gap_is_not_understated(value, share):
    X, y = filled(value, 2)
    with pytest.warns(ConvergenceWarning, match=r"huge cells in 'x1'.* 'x1' is -\d.* in row 0") as caught:
        model = LogisticRegression(l1_ratio=share).fit(X, y)
    # Equal and opposite coefficients cancel the huge cells, so this cost can be reached.
    merged = LogisticRegression(0.5, l1_ratio=share).fit(np.column_stack([X[:, 0] - X[:, 1], X[:, 2:]]), y)
    reached = exact_cost(X, y, merged.coef_[:, [0, 0, 1, 2]] * [1, -1, 1, 1], merged.intercept_, share)
    told = float(re.search(r"about (\S+) of itself", str(caught[0].message))[1])
    assert exact_cost(X, y, model.coef_, model.intercept_, share) / reached - 1 <= told


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("share", [0, 1])
def test_fill_values_on_the_side_of_their_own_class_change_nothing(share):
    X, y = filled(1e18, 1)
    y[:3] = 2
    model, rest = (LogisticRegression(l1_ratio=share).fit(X[first:], y[first:] == 2) for first in (0, 3))
    np.testing.assert_allclose(model.coef_, rest.coef_, atol=1e-6)


def test_fill_values_do_not_pass_for_separation():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        assert np.isfinite(LogisticRegression(np.inf).fit(*filled(np.finfo(np.float32).min, 1)).coef_).all()


@pytest.mark.parametrize(("solver", "advises_auto"), [("auto", False), ("newton", True), ("gd", True)])
def test_a_warning_never_advises_the_solver_in_use(solver, advises_auto):
    with pytest.warns(ConvergenceWarning) as caught:
        LogisticRegression(solver=solver, max_iter=1).fit(*filled(0, 1))
    assert ('"auto"' in str(caught[0].message)) == advises_auto


def test_every_fit_on_a_fine_grid_is_checked():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 20))
    y = X @ rng.normal(size=20) / 2 + rng.logistic(size=12_000) > 0
    train, test = np.arange(8000), np.arange(8000, 12_000)
    folds, grid = [(train, test), (train + 4000, test - 8000)], np.logspace(-4, 4, 200)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        search = LogisticRegressionCV(
            Cs=grid, cv=folds, scoring="neg_log_loss", use_legacy_attributes=True
        ).fit(X, y)
    chances = LogisticRegression(grid[-1]).fit(X[train], y[train]).predict_proba(X[test])
    assert search.scores_[True][0, -1] == pytest.approx(
        np.log(chances[np.arange(4000), 1 * y[test]]).mean(), abs=2e-7
    )


@pytest.mark.parametrize("intercept", [True, False])
def test_eliminating_a_category_solves_the_same_equations(intercept):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"x": rng.normal(size=300), "a": rng.choice([*"pqr"], 300), "b": rng.choice([*"stuvwxyz"], 300)}
    )
    source = MemorySource(Chunk.of(X, rng.integers(4, size=300), "classification"))
    (objective,) = prepare(source, Spec(intercept=intercept)).objectives(0.5, 0.0)
    hessian = Hessian.at(objective, rng.normal(size=objective.null_theta().shape))
    right = rng.normal(size=len(hessian.matrix()))
    np.testing.assert_allclose(hessian.matrix() @ Eliminated(hessian, 0.0).solve(right), right, atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_a_truncated_solve_is_not_taken_for_the_last(seed):
    """Nearly as many terms as rows, and next to no noise, leave directions that only the penalty curves."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, 901)
    words = rng.choice(900, 6000, p=shares / shares.sum())
    X = sparse.csr_array((np.ones(6000), (np.arange(6000) // 5, words)), (1200, 900))
    y = X @ rng.normal(size=900) + 1e-4 * rng.normal(size=1200)
    centred = X.toarray() - X.mean(axis=0)
    best = np.linalg.solve(centred.T @ centred + 1e-6 * np.eye(900), centred.T @ y)
    costs = [
        np.sum((centred @ w - y + y.mean()) ** 2) + 1e-6 * w @ w for w in (Ridge(1e-6).fit(X, y).coef_, best)
    ]
    assert costs[0] <= costs[1] * (1 + 2e-9)


@pytest.mark.parametrize("classes", [2, 4])
def test_damping_lends_curvature_only_to_the_row_in_the_way(classes):
    X, y = np.array([[-1.0], [1.0], [0.0], [0.0], [1e4], [-1e4]]), np.arange(6) % classes
    (objective,) = prepare(MemorySource(Chunk.of(X, y, "classification")), Spec()).objectives(1.0, 0.0)
    theta = np.zeros_like(objective.null_theta())
    theta[1, -1] = 1.0
    start, family = objective.evaluate(theta), objective.family
    # The step would carry the row at 1e4 across its boundary, and the row at -1e4 further from it.
    end, damping, lent = theta.copy(), None, []
    end[0, -1] = -1e5
    for _ in range(3):
        damping = damping_after(objective, damping, start, end, theta, 1e-6)
        lent.append(family.diagonal(family.curvature(damping.scores, y))[-2:, -1])
    assert lent[2][0] > 50 * lent[0][0] > 0
    assert lent[2][1] == pytest.approx(lent[0][1])


def test_separation_is_found_in_rare_columns_that_were_shifted():
    """Centring leaves their other rows a hair from zero, which must not count as moving."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40_000, 3)), rng.integers(3, size=40_000)
    X[:, 0] = 0.3
    X[np.flatnonzero(y < 2)[[5, 9]], 0] += 1
    with pytest.raises(SeparationError, match="x1"):
        LogisticRegression(np.inf).fit(X, y)


def exact_lasso_cost(terms, y, strength, start):
    """The costs at `start` and at the optimum, by an active set that works to 120 digits."""
    exact = np.vectorize(Decimal, otypes=[object])
    terms, y, strength, theta = exact(terms), exact(y), Decimal(strength), exact(start)
    gram, signs = terms.T @ terms, np.sign(start).astype(int).astype(object)

    def cost():
        return np.sum((terms @ theta - y) ** 2) / 2 + strength * abs(theta).sum()

    first = cost()
    while True:
        face = np.flatnonzero(signs)
        system = np.column_stack([gram[np.ix_(face, face)], (y @ terms - strength * signs)[face]])
        for at in range(len(face)):
            pivot = system[at] / system[at, at]
            system -= np.outer(system[:, at], pivot)
            system[at] = pivot
        step = system[:, -1] - theta[face]
        stops = [(-theta[j] / move, j) for j, move in zip(face, step, strict=True) if move * signs[j] < 0]
        length, leaving = min([*stops, (1, -1)])
        theta[face] += length * step
        if leaving >= 0:
            theta[leaving] = signs[leaving] = 0
            continue
        gradient = (gram @ theta - y @ terms) * (signs == 0)
        entering = abs(gradient).argmax()
        if abs(gradient[entering]) <= strength:
            return float(first), float(cost())
        signs[entering] = -1 if gradient[entering] > 0 else 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(6))
def test_a_faint_lasso_on_powers_of_shifted_columns_reaches_the_optimum(seed):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(60, 3)) + 10 * rng.normal(size=(60, 1))) / 10
    y = X @ rng.normal(size=3) + 0.01 * rng.normal(size=60)
    terms = PolynomialFeatures(3, include_bias=False).fit_transform(X + np.array([150, 13, 75]))
    model = Lasso(1e-7 / 60, fit_intercept=False).fit(terms, y)
    with localcontext(prec=120):
        cost, least = exact_lasso_cost(terms, y, 1e-7, model.coef_)
    # Rounding the coefficients to float64 moves the scores by this much, and the cost with them.
    rounding = np.finfo(float).eps * np.linalg.norm(abs(terms) @ abs(model.coef_)) * np.sqrt(2 * least)
    assert cost - least <= 1e-9 * least + 10 * rounding
    assert model.n_iter_ < 50


@pytest.mark.filterwarnings("error")
def test_targets_that_share_a_nudged_factor_are_fitted_as_if_alone(monkeypatch):
    monkeypatch.setattr("oddsmith.solvers.planner._SLOW_QR_PRODUCTS", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 20))
    X[:, 1] = X[:, 0] + 1e-7 * rng.normal(size=2000)
    y = X[:, :3] + rng.normal(size=(2000, 3))
    terms = np.column_stack([np.ones(2000), X])
    best = terms @ np.linalg.lstsq(terms, y, rcond=0)[0]
    np.testing.assert_allclose(Ridge(1e-22).fit(X, y).predict(X), best, atol=1e-4)


@pytest.mark.filterwarnings("error")
def test_the_ones_of_a_shifted_indicator_are_not_huge_cells():
    X, y = filled(0, 1)
    X[:, 0] = 0.3
    X[:5, 0] += 1
    weights = np.where(X[:, 0] > 1, 1e-9, 1.0)
    source = MemorySource(Chunk.of(X, y, "classification", weights))
    (objective,) = prepare(source, Spec()).objectives(1.0, 0.0)
    assert huge_cells(objective, objective.null_theta()) is None


@pytest.mark.filterwarnings("error")
def test_conjugate_gradients_remove_what_the_classes_have_in_common():
    X, y = filled(0, 1)
    (objective,) = prepare(MemorySource(Chunk.of(X, y, "classification")), Spec()).objectives(1.0, 0.0)
    costs = Costs(objective)
    only = ConjugateGradient(objective, costs, costs.rows, preconditioning=Preconditioning(costs))
    (found,) = solve([objective], Settings(), [objective.null_theta() + 1], [[only]])
    assert found.status is Status.CONVERGED
    np.testing.assert_allclose(found.theta[1:].sum(axis=1), 0, atol=1e-12)
