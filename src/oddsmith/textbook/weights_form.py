"""Costs and gradients in the (w, b) form."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oddsmith import families
from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.textbook.cost import Cost
from oddsmith.textbook.parameters import NUMERIC_Y, documented
from oddsmith.textbook.shapes import numbers, shaped_like


@documented(z="float or array: The scores.")
def sigmoid(z: ArrayLike) -> Any:
    """g(z) = 1 / (1 + exp(-z)), of a number or of each entry of an array. It never overflows.

    Returns
    -------
    float or array
        The probabilities, shaped like z.

    Examples
    --------
    >>> sigmoid(0)
    0.5
    >>> sigmoid([-2000, 1, 2000]).round(4).tolist()
    [0.0, 0.7311, 1.0]
    """
    scores = np.asarray(z, float)
    probabilities = families.sigmoid(np.atleast_1d(scores))
    return probabilities if scores.ndim else probabilities.item()


@documented(
    f_wb="float or array: The predicted probabilities f = g(z) that y = 1.",
    y="int or array: The label of each prediction, 0 or 1, or one label for them all.",
)
def logistic_loss(f_wb: ArrayLike, y: ArrayLike) -> Any:
    """The loss of each prediction: -log(f) where y = 1, and -log(1 - f) where y = 0.

    The mean of the losses is the cost. A prediction that is certain and wrong has an infinite loss.

    Returns
    -------
    float or array
        A loss for each prediction.

    Examples
    --------
    >>> logistic_loss([0.9, 0.9, 1.0], [1, 0, 1]).round(4).tolist()
    [0.1054, 2.3026, 0.0]
    """
    f, labels = numbers("f_wb", f_wb), numbers("y", y)
    if 1 not in (f.size, labels.size) and f.squeeze().shape != labels.squeeze().shape:
        raise InputError(f"f_wb has shape {f.shape} and y has shape {labels.shape}: they must pair up.")
    if ((f < 0) | (f > 1)).any():
        raise InputError("f_wb must hold probabilities, from 0 to 1. For a score z, pass sigmoid(z).")
    if not np.isin(labels, (0, 1)).all():
        raise InputError("The logistic loss needs each y to be 0 or 1.")
    with np.errstate(divide="ignore"):
        scores = (np.log(f) - np.log1p(-f)).ravel()
    losses, _ = families.Logistic().value_and_gradient(scores, 1 - 2 * labels.ravel())
    return shaped_like(f if f.size == losses.size else labels, losses)


@documented()
def compute_cost_logistic(X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike) -> float:
    """J = (1/m) Σ [-y log g(z) - (1 - y) log(1 - g(z))], which is finite for any finite z.

    Returns
    -------
    float
        The cost J.

    Examples
    --------
    >>> round(compute_cost_logistic([[1, 1], [2, 2]], [0, 1], w=[1, 1], b=-3), 4)
    0.3133
    """
    return compute_cost_logistic_reg(X, y, w, b, 0)


@documented()
def compute_cost_logistic_sq_err(X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike) -> float:
    """J = 1/(2m) Σ (g(z) - y)², the squared error on a sigmoid. It is not convex, and so is not used.

    Returns
    -------
    float
        The cost J.

    Examples
    --------
    >>> compute_cost_logistic_sq_err([1, 2], [0, 1], w=[0], b=0)
    0.125
    """
    return Cost(X, y, "squared_sigmoid", 0).at(w, b)[0]


@documented()
def compute_gradient_logistic(X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike) -> tuple[float, Array]:
    """dJ/db = (1/m) Σ (g(z) - y) and dJ/dw = (1/m) Σ (g(z) - y) x.

    Returns
    -------
    tuple
        `(dj_db, dj_dw)`, in that order, with `dj_dw` shaped like w.

    Examples
    --------
    >>> compute_gradient_logistic([[1, 1], [2, 3]], [0, 1], w=[0, 0], b=0)
    (0.0, array([-0.25, -0.5 ]))
    """
    return compute_gradient_logistic_reg(X, y, w, b, 0)


@documented()
def compute_cost_logistic_reg(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike, lambda_: float = 1
) -> float:
    """J = (1/m) Σ [-y log g(z) - (1 - y) log(1 - g(z))] + λ/(2m) Σ w².

    Returns
    -------
    float
        The cost J.

    Examples
    --------
    >>> round(compute_cost_logistic_reg([[1, 1], [2, 2]], [0, 1], w=[1, 1], b=-3, lambda_=1), 4)
    0.8133
    """
    return Cost(X, y, "logistic", lambda_).at(w, b)[0]


@documented()
def compute_gradient_logistic_reg(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike, lambda_: float = 1
) -> tuple[float, Array]:
    """dJ/db = (1/m) Σ (g(z) - y) and dJ/dw = (1/m) Σ (g(z) - y) x + (λ/m) w.

    Returns
    -------
    tuple
        `(dj_db, dj_dw)`, in that order, with `dj_dw` shaped like w.

    Examples
    --------
    >>> compute_gradient_logistic_reg([[1, 1], [2, 2]], [0, 1], w=[1, -1], b=0, lambda_=1)
    (0.0, array([ 0.25, -0.75]))
    """
    _, dj_db, dj_dw = Cost(X, y, "logistic", lambda_).at(w, b)
    return dj_db, shaped_like(w, dj_dw)


@documented(y=NUMERIC_Y)
def compute_cost_linear_reg(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike, lambda_: float = 1
) -> float:
    """J = 1/(2m) Σ (z - y)² + λ/(2m) Σ w².

    Returns
    -------
    float
        The cost J.

    Examples
    --------
    >>> compute_cost_linear_reg([1, 2], [2, 5], w=[2], b=0, lambda_=1)
    1.25
    """
    return Cost(X, y, "linear", lambda_).at(w, b)[0]


@documented(y=NUMERIC_Y)
def compute_gradient_linear_reg(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, b: ArrayLike, lambda_: float = 1
) -> tuple[float, Array]:
    """dJ/db = (1/m) Σ (z - y) and dJ/dw = (1/m) Σ (z - y) x + (λ/m) w.

    Returns
    -------
    tuple
        `(dj_db, dj_dw)`, in that order, with `dj_dw` shaped like w.

    Examples
    --------
    >>> compute_gradient_linear_reg([1, 2], [2, 5], w=[2], b=0, lambda_=3)
    (-0.5, array([2.]))
    """
    _, dj_db, dj_dw = Cost(X, y, "linear", lambda_).at(w, b)
    return dj_db, shaped_like(w, dj_dw)
