"""The Octave edition's form, where theta[0] is the intercept."""

import warnings
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from oddsmith.arrays import Array
from oddsmith.blocks import PolynomialBlock
from oddsmith.errors import ConvergenceWarning, DataWarning, InputError
from oddsmith.fitting import Chunk, MemorySource, Spec, fit
from oddsmith.textbook.cost import Cost
from oddsmith.textbook.shapes import matrix, numbers, scalar, shaped_like, vector

_HIGHEST_DEGREE = 200


def cost_function(theta: ArrayLike, X: ArrayLike, y: ArrayLike, lambda_: float = 0) -> tuple[float, Array]:
    """`(J, grad)` of the logistic cost at z = X theta, where X starts with a column of ones.

    J = (1/m) Σ [-y log g(z) - (1 - y) log(1 - g(z))] + λ/(2m) Σ theta[1:]², and
    grad = (1/m) X'(g(z) - y), plus (λ/m) theta in every place but the first.

    >>> J, grad = cost_function([0, 0], [[1, 1], [1, 3]], [0, 1])
    >>> round(J, 4), grad.tolist()
    (0.6931, [0.0, -0.5])
    """
    J, _, grad = Cost(X, y, "logistic", lambda_, spared=1).at(theta, 0.0, "theta")
    return J, shaped_like(theta, grad)


def predict(theta: ArrayLike, X: ArrayLike) -> Array:
    """1 for each row where z = X theta >= 0, and otherwise 0. X starts with a column of ones.

    >>> predict([-3, 1, 1], [[1, 1, 1], [1, 2, 1], [1, 2, 2]]).tolist()
    [0, 1, 1]
    """
    X = _as_rows(X, np.size(theta))
    return (matrix(X) @ vector("theta", theta, X, "column") >= 0).astype(int)


def map_feature(x1: ArrayLike, x2: ArrayLike, degree: int = 6) -> Array:
    """The columns 1, x1, x2, x1², x1·x2, x2², ... x2^degree, with a row for each pair of values.

    >>> map_feature([2], [3], degree=2).tolist()
    [[1.0, 2.0, 3.0, 4.0, 6.0, 9.0]]
    """
    first, second = numbers("x1", x1), numbers("x2", x2)
    if first.squeeze().shape != second.squeeze().shape:
        raise InputError(f"x1 has shape {first.shape} and x2 has shape {second.shape}: they must pair up.")
    if not (isinstance(degree, int | Integral) and 1 <= degree <= _HIGHEST_DEGREE):
        raise InputError(f"degree must be a whole number from 1 to {_HIGHEST_DEGREE}; got {degree!r}.")
    terms = PolynomialBlock(np.column_stack([first.ravel(), second.ravel()]), degree).dense()
    return np.column_stack([np.ones(first.size), terms])


def one_vs_all(X: ArrayLike, y: ArrayLike, lambda_: float) -> Array:
    """A row of theta for each sorted class k: the minimum of the logistic cost of the labels y == k.

    X has no column of ones here, and each theta starts with its intercept.

    >>> one_vs_all([0, 1, 4, 5, 8, 9], ["a", "a", "b", "b", "c", "c"], lambda_=1).shape
    (3, 2)
    """
    rows, labels = matrix(X), np.asarray(y)
    vector("y", np.zeros(labels.shape), X, "row")
    options = Spec(strength=scalar("lambda_", lambda_), multiclass="ovr")
    model = fit(MemorySource(Chunk.of(rows, labels.ravel(), "classification")), options)
    for note in model.record.notes:
        category = ConvergenceWarning if note.kind == "convergence" else DataWarning
        warnings.warn(note.text, category, stacklevel=2)
    all_theta = np.column_stack([model.intercept, model.coef])
    return np.vstack([-all_theta, all_theta]) if model.family.has_event else all_theta


def predict_one_vs_all(all_theta: ArrayLike, X: ArrayLike) -> Array:
    """For each row, the index k that maximises g(all_theta[k] · [1, x]). X has no column of ones.

    >>> predict_one_vs_all([[2, -1], [0.5, 0], [-2, 1]], [0, 2, 4]).tolist()
    [0, 1, 2]
    """
    thetas = np.atleast_2d(numbers("all_theta", all_theta))
    rows = matrix(_as_rows(X, thetas.shape[1] - 1))
    if thetas.shape[1:] != (rows.shape[1] + 1,):
        raise InputError(
            f"all_theta has shape {np.shape(all_theta)} and X has shape {np.shape(X)}: each row of "
            "all_theta needs an intercept, then one entry for each column of X. X has no ones here."
        )
    # Scores rank as probabilities do, and do not tie where those round to 0 or 1.
    return np.asarray((rows @ thetas[:, 1:].T + thetas[:, 0]).argmax(axis=1))


def _as_rows(X: ArrayLike, width: int) -> ArrayLike:
    """A flat X is one feature, unless the model has several and it can only be one row."""
    return np.reshape(X, (1, width)) if width > 1 and np.shape(X) == (width,) else X
