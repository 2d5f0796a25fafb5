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
from oddsmith.textbook.parameters import NUMERIC_Y, WITH_ONES, documented
from oddsmith.textbook.shapes import as_rows, from_finite, matrix, numbers, scalar, shaped_like, vector

_HIGHEST_DEGREE = 200


@documented(X=WITH_ONES)
def cost_function(theta: ArrayLike, X: ArrayLike, y: ArrayLike, lambda_: float = 0) -> tuple[float, Array]:
    """The logistic cost at z = X theta, and its gradient.

    J = (1/m) Σ [-y log g(z) - (1 - y) log(1 - g(z))] + λ/(2m) Σ theta[1:]², and
    grad = (1/m) X'(g(z) - y), plus (λ/m) theta in every place but the first.

    Returns
    -------
    tuple
        `(J, grad)`, with `grad` shaped like theta.

    Examples
    --------
    >>> J, grad = cost_function([0, 0], [[1, 1], [1, 3]], [0, 1])
    >>> round(J, 4), grad.tolist()
    (0.6931, [0.0, -0.5])
    """
    return _cost_and_gradient(theta, X, y, "logistic", lambda_)


@documented(X=WITH_ONES, y=NUMERIC_Y)
def linear_reg_cost_function(
    X: ArrayLike, y: ArrayLike, theta: ArrayLike, lambda_: float = 0
) -> tuple[float, Array]:
    """The regularised linear cost at z = X theta, and its gradient. As in the course, theta comes third.

    J = 1/(2m) Σ (z - y)² + λ/(2m) Σ theta[1:]², and grad = (1/m) X'(z - y), plus (λ/m) theta in every
    place but the first.

    Returns
    -------
    tuple
        `(J, grad)`, with `grad` shaped like theta.

    Examples
    --------
    >>> linear_reg_cost_function([[1, 1], [1, 2]], [2, 5], [0, 2], lambda_=1)
    (1.25, array([-0.5,  0. ]))
    """
    return _cost_and_gradient(theta, X, y, "linear", lambda_)


def _cost_and_gradient(
    theta: ArrayLike, X: ArrayLike, y: ArrayLike, loss: str, lambda_: float
) -> tuple[float, Array]:
    J, _, grad = Cost(X, y, loss, lambda_, spared=1).at(theta, 0.0, "theta")
    return J, shaped_like(theta, grad)


@documented(
    x1="array: The first feature.",
    x2="array: The second feature, with a value for each of the first.",
    degree="int: The highest total power.",
)
def map_feature(x1: ArrayLike, x2: ArrayLike, degree: int = 6) -> Array:
    """The columns 1, x1, x2, x1², x1·x2, x2², ... x2^degree, with a row for each pair of values.

    Returns
    -------
    array
        The mapped matrix, which starts with a column of ones.

    Examples
    --------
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


@documented(y="array of shape (m,): The class of each example, as numbers or text.")
def one_vs_all(X: ArrayLike, y: ArrayLike, lambda_: float) -> Array:
    """A row of theta for each sorted class k: the minimum of the logistic cost of the labels y == k.

    X has no column of ones here, and each theta starts with its intercept.

    Returns
    -------
    array of shape (classes, n + 1)
        `all_theta`, with the classes in sorted order.

    Examples
    --------
    >>> one_vs_all([0, 1, 4, 5, 8, 9], ["a", "a", "b", "b", "c", "c"], lambda_=1).shape
    (3, 2)
    """
    rows, labels = matrix(numbers("X", X)), np.asarray(y)
    vector("y", np.zeros(labels.shape), X, "row")
    spec = Spec(strength=scalar("lambda_", lambda_), multiclass="ovr")
    model = fit(MemorySource(Chunk.of(rows, labels.ravel(), "classification")), spec)
    for note in model.record.notes:
        if note.kind != "decision":
            category = ConvergenceWarning if note.kind == "convergence" else DataWarning
            warnings.warn(note.text, category, stacklevel=2)
    all_theta = np.column_stack([model.intercept, model.coef])
    return np.vstack([-all_theta, all_theta]) if model.family.has_event else all_theta


@documented(
    all_theta="array of shape (classes, n + 1): A theta for each class, as `one_vs_all` returns them."
)
def predict_one_vs_all(all_theta: ArrayLike, X: ArrayLike) -> Array:
    """For each row, the index k that maximises g(all_theta[k] · [1, x]). X has no column of ones.

    Returns
    -------
    array of shape (m,)
        The position of each row's class among the sorted classes, counting from 0.

    Examples
    --------
    >>> predict_one_vs_all([[2, -1], [0.5, 0], [-2, 1]], [0, 2, 4]).tolist()
    [0, 1, 2]
    """
    thetas = np.atleast_2d(numbers("all_theta", all_theta))
    rows = matrix(as_rows(X, thetas.shape[1] - 1))
    if thetas.shape[1:] != (rows.shape[1] + 1,):
        raise InputError(
            f"all_theta has shape {np.shape(all_theta)} and X has shape {np.shape(X)}: each row of "
            "all_theta needs an intercept, then one entry for each column of X. X has no ones here."
        )
    # Scores rank as probabilities do, and do not tie where those round to 0 or 1.
    with np.errstate(all="ignore"):
        return np.asarray(from_finite(X, rows @ thetas[:, 1:].T + thetas[:, 0]).argmax(axis=1))
