"""`predict`, whose arguments differ between the two editions of the course."""

from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from oddsmith.arrays import Array, is_w_and_b
from oddsmith.textbook.parameters import documented
from oddsmith.textbook.shapes import as_rows, from_finite, matrix, scalar, vector


@overload
def predict(X: ArrayLike, w: ArrayLike, b: ArrayLike) -> Array: ...
@overload
def predict(theta: Any, X: ArrayLike) -> Array: ...
@documented(
    arguments="arrays: `X, w, b` as in the NumPy edition, or `theta, X` as in the Octave edition, where X "
    "starts with a column of ones. `(w, b)` or `[w, b]` may stand for theta, and X then has no ones.",
    named="arrays: The same, by name.",
)
def predict(*arguments: Any, **named: Any) -> Array:
    """The label of each row, as `predict(X, w, b)` or `predict(theta, X)`.

    Returns
    -------
    array of shape (m,)
        1 where the score z is 0 or more, and otherwise 0.

    Examples
    --------
    >>> predict([[1, 1], [2, 1], [2, 2]], [1, 1], -3).tolist()
    [0, 1, 1]
    >>> predict([-3, 1, 1], [[1, 1, 1], [1, 2, 1], [1, 2, 2]]).tolist()
    [0, 1, 1]
    """
    form: Any = _from_w_and_b if len(arguments) + len(named) == 3 else _from_theta
    scores: Array = form(*arguments, **named)
    return (scores >= 0).astype(int)


def _from_w_and_b(X: ArrayLike, w: ArrayLike, b: ArrayLike) -> Array:
    return _product(X, w, "w") + scalar("b", b)


def _from_theta(theta: Any, X: ArrayLike) -> Array:
    return _from_w_and_b(X, *theta) if is_w_and_b(theta) else _product(X, theta, "theta")


def _product(X: ArrayLike, weights: ArrayLike, name: str) -> Array:
    X = as_rows(X, np.size(weights))
    with np.errstate(all="ignore"):
        return from_finite(X, matrix(X) @ vector(name, weights, X, "column"))
