"""Costs and gradients in the (w, b) form."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oddsmith import families
from oddsmith.arrays import Array
from oddsmith.textbook.cost import Cost
from oddsmith.textbook.shapes import shaped_like


def sigmoid(z: ArrayLike) -> Any:
    """g(z) = 1 / (1 + exp(-z)), of a number or of each entry of an array. It never overflows.

    >>> sigmoid(0)
    0.5
    >>> sigmoid([-2000, 1, 2000]).round(4).tolist()
    [0.0, 0.7311, 1.0]
    """
    scores = np.asarray(z, float)
    probabilities = families.sigmoid(np.atleast_1d(scores))
    return probabilities if scores.ndim else probabilities.item()


def compute_cost_logistic(X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike) -> float:
    """J = (1/m) Σ [-y log g(z) - (1 - y) log(1 - g(z))], which is finite for any finite z.

    >>> round(compute_cost_logistic([[1, 1], [2, 2]], [0, 1], w=[1, 1], b=-3), 4)
    0.3133
    """
    return compute_cost_logistic_reg(X, y, w, b, 0)


def compute_gradient_logistic(X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike) -> tuple[float, Array]:
    """`(dj_db, dj_dw)`: dJ/db = (1/m) Σ (g(z) - y) and dJ/dw = (1/m) Σ (g(z) - y) x.

    >>> compute_gradient_logistic([[1, 1], [2, 3]], [0, 1], w=[0, 0], b=0)
    (0.0, array([-0.25, -0.5 ]))
    """
    return compute_gradient_logistic_reg(X, y, w, b, 0)


def compute_cost_logistic_reg(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike, lambda_: float = 1
) -> float:
    """J = (1/m) Σ [-y log g(z) - (1 - y) log(1 - g(z))] + λ/(2m) Σ w². b is not penalised.

    >>> round(compute_cost_logistic_reg([[1, 1], [2, 2]], [0, 1], w=[1, 1], b=-3, lambda_=1), 4)
    0.8133
    """
    return Cost(X, y, "logistic", lambda_).at(w, b)[0]


def compute_gradient_logistic_reg(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike, lambda_: float = 1
) -> tuple[float, Array]:
    """`(dj_db, dj_dw)`: dJ/db = (1/m) Σ (g(z) - y) and dJ/dw = (1/m) Σ (g(z) - y) x + (λ/m) w.

    >>> compute_gradient_logistic_reg([[1, 1], [2, 2]], [0, 1], w=[1, -1], b=0, lambda_=1)
    (0.0, array([ 0.25, -0.75]))
    """
    _, dj_db, dj_dw = Cost(X, y, "logistic", lambda_).at(w, b)
    return dj_db, shaped_like(w, dj_dw)


def compute_cost_linear_reg(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike, lambda_: float = 1
) -> float:
    """J = 1/(2m) Σ (z - y)² + λ/(2m) Σ w². b is not penalised.

    >>> compute_cost_linear_reg([1, 2], [2, 5], w=[2], b=0, lambda_=1)
    1.25
    """
    return Cost(X, y, "linear", lambda_).at(w, b)[0]


def compute_gradient_linear_reg(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike, lambda_: float = 1
) -> tuple[float, Array]:
    """`(dj_db, dj_dw)`: dJ/db = (1/m) Σ (z - y) and dJ/dw = (1/m) Σ (z - y) x + (λ/m) w.

    >>> compute_gradient_linear_reg([1, 2], [2, 5], w=[2], b=0, lambda_=3)
    (-0.5, array([2.]))
    """
    _, dj_db, dj_dw = Cost(X, y, "linear", lambda_).at(w, b)
    return dj_db, shaped_like(w, dj_dw)
