"""The benchmark's referee, against closed forms and independent routes to the same numbers."""

import json

import numpy as np
import pytest
from scipy import optimize, sparse, special

from benchmarks import contest, page, referee
from benchmarks.referee import Referee
from benchmarks.rows import ROWS


def problem(classes=2, rows=200):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 3))
    return X, (X @ rng.standard_normal((3, classes)) + rng.gumbel(size=(rows, classes))).argmax(axis=1)


def from_zero(judge):
    return judge.optimum(np.zeros((judge.X.shape[1], judge.Y.shape[1])), np.zeros(judge.Y.shape[1]))


def test_a_two_by_two_table_has_its_closed_form():
    X = np.repeat([0.0, 1.0], 10)[:, None]
    y = np.repeat([1, 0, 1, 0], [2, 8, 7, 3])
    entropy = 10 * special.entr(np.array([0.2, 0.8, 0.7, 0.3])).sum()
    assert from_zero(Referee(X, y, "logistic", 0)) == pytest.approx(entropy, rel=1e-10)
    b = special.logit([0.2])
    errors = referee.standard_errors(X, special.logit([[0.7]]) - b, b)
    assert errors**2 == pytest.approx([1 / 2 + 1 / 8, 1 / 2 + 1 / 8 + 1 / 7 + 1 / 3])


def test_ridge_matches_the_normal_equations():
    X, _ = problem()
    y = X @ [1, 2, 3] + np.sin(np.arange(len(X))) + 50
    centred, target = X - X.mean(axis=0), y - y.mean()
    w = np.linalg.solve(centred.T @ centred + 3 * np.eye(3), centred.T @ target)
    least = (target @ target - target @ centred @ w) / 2
    assert from_zero(Referee(X + 1000, y, "squared", 3)) == pytest.approx(least, rel=1e-9)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(("loss", "classes"), [("logistic", 2), ("logistic", 3), ("multinomial", 3)])
def test_the_optimum_is_a_tight_floor(storage, loss, classes):
    X, y = problem(classes)
    judge = Referee(storage(X), y, loss, 0.5)
    K = judge.Y.shape[1]
    assert judge.objective(np.zeros((3, K)), np.zeros(K)) == pytest.approx(
        200 * (np.log(3) if loss == "multinomial" else K * np.log(2))
    )
    found = optimize.minimize(lambda t: judge.objective(t[K:].reshape(3, K), t[:K]), np.zeros(4 * K))
    assert -1e-14 <= found.fun / from_zero(judge) - 1 < 1e-9


def test_the_path_error_is_the_breach_of_the_optimality_conditions():
    # One balanced ±1 column that agrees with 8 labels in 10: the optimum has g(w) = 0.8 - λ/20.
    X = np.repeat([1.0, -1.0], 10)[:, None]
    y = np.repeat([1, 0, 1, 0], [8, 2, 2, 8])
    lambdas, b = np.array([7.0, 2.0]), np.zeros(2)
    assert referee.path_error(X, y, lambdas, special.logit([[0.5, 0.7]]), b) < 1e-12
    assert referee.path_error(X, y, lambdas, special.logit([[0.5, 0.71]]), b) == pytest.approx(0.1)
    assert referee.path_error(X, y, lambdas, np.zeros((1, 2)), b) == pytest.approx(2)


@pytest.mark.parametrize("copies", [1, 2])
def test_the_lasso_optimum_has_its_closed_form(copies):
    # The same column at λ = 2. A copy of it changes nothing, and a column of noise stays out.
    X = np.column_stack([np.repeat([1.0, -1.0], 10)] * copies + [np.tile([0.1, -0.1], 10)])
    y = np.repeat([1, 0, 1, 0], [8, 2, 2, 8])
    least = -16 * np.log(0.7) - 4 * np.log(0.3) + 2 * special.logit(0.7)
    assert from_zero(referee.LassoReferee(X, y, 2.0)) == pytest.approx(least, rel=1e-10)


def test_the_least_squares_errors_have_their_closed_forms():
    # With X = y = ±1 on 4 rows, the ridge at λ = 4 has w = 1/2, and the net at λ = 2 has w = 3/5.
    X = np.array([[1.0], [-1.0], [1.0], [-1.0]])
    assert referee.ridge_error(X, X, 4.0, np.array([[0.5]]), 0.0) == pytest.approx(0, abs=1e-14)
    assert referee.ridge_error(X, X, 4.0, np.array([[1.0]]), 0.0) == pytest.approx(1)
    assert referee.elastic_net_error(X, X[:, 0], 2.0, 0.5, np.array([[0.6]]), 0.0) < 1e-14
    assert referee.elastic_net_error(X, X[:, 0], 2.0, 0.5, np.array([[0.0]]), 0.0) == pytest.approx(1.5)


def test_one_step_of_descent_from_zero():
    X, y = problem()
    expected = 0.1 * np.append((y - 0.5).mean(), (y - 0.5) @ X / len(y))
    assert referee.descend(X, y, 0.1, 1) == pytest.approx(expected)


@pytest.mark.parametrize("needed", [-2, 1, 3, 4, 9])
def test_the_search_finds_the_loosest_tolerance_that_is_right(needed, tmp_path, monkeypatch):
    def run(self, peer, digits, threads, limit):
        error = 0.9e-8 * 100.0 ** (needed - digits)
        return {"seconds": 10 + digits, "error": error, "peer": peer, "digits": digits, "threads": threads}

    monkeypatch.setattr(contest, "CACHE", tmp_path)
    monkeypatch.setattr(contest, "numbers", lambda name: None)
    monkeypatch.setattr(contest.Contest, "_run", run)
    monkeypatch.setattr(contest.Contest, "adopt_leader", lambda self: None)
    contest.Contest(ROWS["small"], None).search("sklearn:lbfgs")
    assert contest.Contest(ROWS["small"], None).best["digits"] == needed


def test_the_page_shows_losses_and_gives_wrong_answers_no_credit(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "CACHE", tmp_path)
    (tmp_path / "results").mkdir()
    side = {"error": 0.0, "memory": 0, "passes": 4, "peer": "sklearn:lbfgs", "digits": 4, "threads": 1}
    for name, seconds, right in [
        ("wide", 18, True),
        ("small", 0.5, True),
        ("descent", 3 * 8, True),
        ("a9a", 99, False),
    ]:
        result = {"ours": side | {"seconds": 1}, "peer": side | {"seconds": seconds}, "right": right}
        (tmp_path / "results" / f"{name}.json").write_text(json.dumps(result))
    (tmp_path / "benchmarks.md").write_text(f"before\n{page.START}\nstale\n{page.END}\nafter\n")
    page.write(tmp_path)
    text = (tmp_path / "benchmarks.md").read_text()
    assert text.startswith("before\n") and text.endswith("\nafter\n") and "stale" not in text
    assert "**6.0x**, or **3.0x** without" in text
    assert "0.50x*" in text and "missed the target" in text
    assert all(f"`{name}`" in text for name in ROWS if ROWS[name].peers)
    assert "700 x 12" in (tmp_path / "figures" / "benchmarks.svg").read_text()
