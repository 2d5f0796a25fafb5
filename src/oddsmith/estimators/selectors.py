"""`coef_`, which scikit-learn's feature selectors take to have an entry for each column of X."""

import sys
from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Array
from oddsmith.model import Model


class CoefficientsMixin:
    _model: Callable[[], Model]

    @property
    def coef_(self) -> Array:
        """A coefficient for each of `terms_`, in the units of X.

        `SelectFromModel` and `RFE` offer an estimator no other way to rank its columns, and would pick the
        wrong ones where a column has several terms. So they alone are given a size for each column.
        """
        if "coef_" not in vars(self):
            raise AttributeError(f"This {type(self).__name__} has no coef_ until it is fitted.")
        coef: Array = vars(self)["coef_"]
        if sys._getframe(1).f_globals.get("__name__", "").startswith("sklearn.feature_selection"):
            return _by_column(self._model(), coef)
        return coef

    @coef_.setter
    def coef_(self, coef: Array) -> None:
        vars(self)["coef_"] = coef


def _by_column(model: Model, coef: Array) -> Array:
    """The length of the coefficients of all the terms that each column takes part in."""
    terms, n_columns = model.encoding.coefficients, model.encoding.n_columns
    if [tuple(term.columns) for term in terms] == [(column,) for column in range(n_columns)]:
        return coef
    squares = np.zeros((n_columns, len(model.coef)))
    for term, own in zip(terms, model.coef.T, strict=True):
        squares[list(set(term.columns))] += np.square(own)
    return np.sqrt(squares.T)
