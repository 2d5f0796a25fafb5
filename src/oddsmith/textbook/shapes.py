"""Learners' arrays, checked so that nothing can broadcast into a wrong number."""

from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oddsmith.arrays import Array
from oddsmith.errors import InputError


def _floats(name: str, given: ArrayLike) -> Array:
    try:
        return np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}.") from None


def numbers(name: str, given: ArrayLike) -> Array:
    array = _floats(name, given)
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise InputError(f"{name} has a missing or infinite value (NaN or inf) at {place}.")
    return array


def matrix(X: ArrayLike) -> Array:
    """A row for each example. A flat X is one feature. What is made of it must go through `from_finite`."""
    rows = _floats("X", X)
    if rows.ndim not in (1, 2) or not len(rows):
        raise InputError(f"X must have shape (m, n) or (m,), with at least one row, not {rows.shape}.")
    return rows.reshape(len(rows), -1)


def from_finite(X: ArrayLike, product: Array) -> Array:
    """A NaN or inf in X shows in any product of it, so X is searched only then, which spares a pass."""
    if not np.isfinite(product).all():
        numbers("X", X)
    return product


def as_rows(X: ArrayLike, width: int) -> ArrayLike:
    """A flat X is one feature, unless the model has several and it can only be one row."""
    return np.reshape(X, (1, width)) if width > 1 and np.shape(X) == (width,) else X


def vector(name: str, given: ArrayLike, X: ArrayLike, per: str) -> Array:
    """Flat, with one entry `per` "row" or "column" of X."""
    array, shape = numbers(name, given), np.shape(X)
    length = shape[0] if per == "row" else (*shape, 1)[1]
    if array.size != length or array.squeeze().ndim > 1:
        lacks_ones = name == "theta" and array.size == length + 1
        hint = " In the theta form, X starts with a column of ones." if lacks_ones else ""
        raise InputError(
            f"{name} has shape {array.shape} and X has shape {shape}: {name} needs one entry for each {per} "
            f"of X, so shape ({length},) or ({length}, 1).{hint}"
        )
    return array.ravel()


def scalar(name: str, given: ArrayLike) -> float:
    if isinstance(given, float | int) and isfinite(given):
        return float(given)
    array = numbers(name, given)
    if array.size != 1:
        raise InputError(f"{name} must be a single number, but it has shape {array.shape}.")
    return float(array.item())


def count(name: str, given: ArrayLike) -> int:
    number = scalar(name, given)
    if number < 0 or number % 1:
        raise InputError(f"{name} must be a whole number, 0 or more; got {number:g}.")
    return int(number)


def shaped_like(given: ArrayLike, entries: Array) -> Any:
    """So that `w - alpha * dj_dw` keeps the shape of w."""
    return entries.reshape(np.shape(given))[()]
