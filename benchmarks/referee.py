"""Scores everyone's answers. It shares no code with oddsmith or with any peer.

The objective is Σ loss + λ/2 Σ w², or the lasso's, with a free intercept. W is (columns, K) and b is (K,).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse, special
from scipy.sparse.linalg import LinearOperator, cg

CERTAINTY = 1e-11


class Referee:
    """`loss` is "logistic" (one-vs-all from three classes up), "multinomial" or "squared"."""

    def __init__(self, X: Any, y: Any, loss: str, lam: float) -> None:
        self.X, self.loss, self.lam = X.astype(np.float64, copy=False), loss, lam
        one_column = loss == "squared" or (loss == "logistic" and y.max() == 1)
        self.Y = (y[:, None] if one_column else y[:, None] == np.unique(y)).astype(np.float64)

    def objective(self, W: Any, b: Any) -> float:
        Z = self.X @ W + b
        if self.loss == "squared":
            losses = (Z - self.Y) ** 2 / 2
        elif self.loss == "multinomial":
            losses = special.logsumexp(Z, axis=1) - (Z * self.Y).sum(axis=1)
        else:
            losses = np.logaddexp(0, (1 - 2 * self.Y) * Z)
        return float(losses.sum() + self.lam / 2 * (W**2).sum())

    def optimum(self, W: Any, b: Any) -> float:
        """A floor under the objective, within CERTAINTY of its minimum. The start only saves time.

        With the intercept minimised out, the objective is λ-strongly convex, so no point is more than
        |gradient|²/2λ below the present one. At λ = 0 the Newton decrement stands in for that bound.
        """
        for _ in range(200):
            b = self._best_intercept(self.X @ W, b)
            P, value = self._means(self.X @ W + b), self.objective(W, b)
            gradient = self.X.T @ (P - self.Y) + self.lam * W
            if self.lam and (excess := (gradient**2).sum() / (2 * self.lam)) <= CERTAINTY * value:
                return float(value - excess)
            dW, db = self._newton_step(P, gradient)
            if not self.lam and (excess := abs((gradient * dW).sum())) <= CERTAINTY * value:
                return float(value - excess)
            while self.objective(W - dW, b - db) > value * (1 + 1e-14):
                dW, db = dW / 2, db / 2
            W, b = W - dW, b - db
        raise ArithmeticError("the referee could not certify an optimum")

    def _means(self, Z: Any) -> Any:
        if self.loss == "squared":
            return Z
        return special.softmax(Z, axis=1) if self.loss == "multinomial" else special.expit(Z)

    def _variances(self, P: Any) -> Any:
        return np.ones_like(P) if self.loss == "squared" else P * (1 - P)

    def _best_intercept(self, Z: Any, b: Any) -> Any:
        for _ in range(200):
            P = self._means(Z + b)
            curvature = np.diag(self._variances(P).sum(axis=0))
            if self.loss == "multinomial":  # The ones fix the shift that all classes share.
                curvature = np.diag(P.sum(axis=0)) - P.T @ P + 1
            step = np.linalg.solve(curvature, (P - self.Y).sum(axis=0))
            b = b - step / (1 if self.loss == "squared" else max(1, abs(step).max()))
            if abs(step).max() < 1e-9:
                return b
        raise ArithmeticError("the referee could not settle the intercept")

    def _newton_step(self, P: Any, gradient: Any) -> tuple[Any, Any]:
        """Conjugate gradients on centred columns. The last row of the unknown is the intercept."""
        variances = self._variances(P)
        weights = variances.mean(axis=1)
        centre = self.X.T @ weights / weights.sum()
        solve = self._preconditioner(weights, centre)

        def hessian_times(V: Any) -> Any:
            Z = self.X @ V[:-1] + (V[-1] - centre @ V[:-1])
            R = P * (Z - (P * Z).sum(axis=1, keepdims=True)) if self.loss == "multinomial" else variances * Z
            total = R.sum(axis=0)
            return np.vstack([self.X.T @ R - np.outer(centre, total) + self.lam * V[:-1], total])

        right = np.vstack([gradient, np.zeros(P.shape[1])])

        def flat(fn: Callable[[Any], Any]) -> Any:
            return LinearOperator(
                (right.size,) * 2, lambda v: fn(v.reshape(right.shape)).ravel(), dtype=float
            )

        inverse = flat(lambda V: np.vstack([solve(V[:-1]), V[-1] / weights.sum()]))
        solved, _ = cg(flat(hessian_times), right.ravel(), rtol=1e-2, maxiter=500, M=inverse)
        step = solved.reshape(right.shape)
        return step[:-1], step[-1] - centre @ step[:-1]

    def _preconditioner(self, weights: Any, centre: Any) -> Callable[[Any], Any]:
        rows, columns = self.X.shape
        if columns > 1000:
            return lambda V: V
        stride = max(1, rows // 15_000)
        sample = self.X[::stride].toarray() if sparse.issparse(self.X) else self.X[::stride]
        sample = (sample - centre) * np.sqrt(stride * weights[::stride, None])
        factor = linalg.cho_factor(sample.T @ sample + self.lam * np.eye(columns))
        return lambda V: linalg.cho_solve(factor, V)


class LassoReferee(Referee):
    """Two classes, under the penalty λ Σ |w|."""

    def __init__(self, X: Any, y: Any, lam: float) -> None:
        super().__init__(sparse.csc_matrix(X), y, "logistic", 0.0)
        self.l1 = lam

    def objective(self, W: Any, b: Any) -> float:
        return super().objective(W, b) + self.l1 * float(abs(W).sum())

    def optimum(self, W: Any, b: Any) -> float:
        """A floor by duality: the entropy of any probabilities whose gradient is nowhere above λ."""
        for _ in range(200):
            b = self._best_intercept(self.X @ W, b)
            P, value = self._means(self.X @ W + b), self.objective(W, b)
            gradient = self.X.T @ (P - self.Y)
            miss = abs(P - self.Y) * min(1, self.l1 / abs(gradient).max())
            floor = (special.entr(miss) + special.entr(1 - miss)).sum()
            if value - floor <= CERTAINTY * value:
                return float(floor)
            signs = np.where(W == 0, -np.sign(gradient) * (abs(gradient) > self.l1), np.sign(W))
            dW, db = self._orthant_step(P, gradient + self.l1 * signs, np.flatnonzero(signs))
            while self.objective(_in_orthant(W - dW, signs), b - db) > value * (1 + 1e-14):
                dW, db = dW / 2, db / 2
            W, b = _in_orthant(W - dW, signs), b - db
        raise ArithmeticError("the referee could not certify an optimum")

    def _orthant_step(self, P: Any, gradient: Any, free: Any) -> tuple[Any, Any]:
        """Newton's step in the free coefficients. The slight ridge is for columns that repeat."""
        design = sparse.hstack([self.X[:, free], np.ones_like(P)], format="csc")
        hessian = (design.T @ design.multiply(self._variances(P))).toarray() + 1e-7 * np.eye(len(free) + 1)
        step = linalg.solve(hessian, np.append(gradient[free], 0), assume_a="pos")
        dW = np.zeros_like(gradient)
        dW[free, 0] = step[:-1]
        return dW, step[-1:]


def _in_orthant(W: Any, signs: Any) -> Any:
    return signs * np.maximum(signs * W, 0)


def path_error(X: Any, y: Any, lambdas: Any, W: Any, b: Any) -> float:
    """The worst violation of the lasso's optimality conditions along a path, as a share of its λ."""
    residuals = special.expit(X @ W + b) - y[:, None]
    gradient = X.T @ residuals
    violation = np.where(W == 0, np.maximum(abs(gradient) - lambdas, 0), abs(gradient + lambdas * np.sign(W)))
    return float((np.maximum(violation.max(axis=0), abs(residuals.sum(axis=0))) / lambdas).max())


def ridge_error(X: Any, Y: Any, lambdas: Any, W: Any, b: Any) -> float:
    """The worst relative gap of ridge fits to the columns of Y, with one λ or one for each."""
    centred, targets = X - X.mean(axis=0), Y - Y.mean(axis=0)
    left, values, _ = np.linalg.svd(centred, full_matrices=False)
    explained = (left.T @ targets) ** 2 * values[:, None] ** 2 / (values[:, None] ** 2 + lambdas)
    least = (targets**2).sum(axis=0) - explained.sum(axis=0)
    return float(((((X @ W + b - Y) ** 2).sum(axis=0) + lambdas * (W**2).sum(axis=0)) / least).max() - 1)


def elastic_net_error(X: Any, y: Any, lam: float, l1_ratio: float, W: Any, b: Any) -> float:
    """The worst violation of a least-squares elastic net's optimality conditions, as a share of its λ."""
    residuals = X @ W + b - y[:, None]
    gradient, l1 = X.T @ residuals + lam * (1 - l1_ratio) * W, lam * l1_ratio
    violation = np.where(W == 0, np.maximum(abs(gradient) - l1, 0), abs(gradient + l1 * np.sign(W)))
    return float(max(violation.max(), abs(residuals.sum())) / lam)


def standard_errors(X: Any, W: Any, b: Any) -> Any:
    """Of a binary model, the intercept first."""
    p = special.expit(X @ W + b)
    design = np.column_stack([np.ones(len(X)), X]) * np.sqrt(p * (1 - p))
    return np.sqrt(np.diag(np.linalg.inv(design.T @ design)))


def unpenalised(design: Any, y: Any) -> tuple[Any, Any]:
    """The coefficients and their standard errors, by plain Newton steps. The first column is of ones."""
    X, theta, step = design.astype(float), np.zeros(design.shape[1]), np.ones(1)
    while abs(step).max() > 1e-10:
        p = special.expit(X @ theta)
        step = np.linalg.solve(X.T * (p * (1 - p)) @ X, X.T @ (y - p))
        theta = theta + step
    return theta, standard_errors(X[:, 1:], theta[1:, None], theta[:1])


def descend(X: Any, y: Any, rate: float, steps: int) -> Any:
    """Plain gradient descent from zero, the intercept first."""
    design, theta = np.column_stack([np.ones(len(X)), X]), np.zeros(X.shape[1] + 1)
    for _ in range(steps):
        theta -= rate * design.T @ (special.expit(design @ theta) - y) / len(X)
    return theta
