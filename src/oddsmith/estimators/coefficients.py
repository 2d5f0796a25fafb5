"""`coef_`, and what scikit-learn and its users expect to do with it."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import NotFittedError

from oddsmith.arrays import Array
from oddsmith.diagnostics.contributions import Contributions
from oddsmith.errors import InputError
from oddsmith.model import Model, Spec
from oddsmith.model.by_hand import model_by_hand
from oddsmith.terms.encoding import Encoding


class CoefficientsMixin:
    _model: Callable[[], Model]
    _spec: Callable[[], Spec]

    @property
    def coef_(self) -> Any:
        """A coefficient for each of `terms_`, in the units of X."""
        if "coef_" not in vars(self):
            raise AttributeError(f"This {type(self).__name__} has no coef_ until it is fitted.")
        # RFE and SelectFromModel take entry j of coef_ for column j of X, and would name the wrong column
        # where one has several terms. They read feature_importances_ only if there is no coef_ at all,
        # and no tag says otherwise, so the only way to answer them rightly is to see who is asking.
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if caller.startswith("sklearn.feature_selection") and not _ranks_its_columns(self._model()):
            return _column_importances(self._model())
        return vars(self)["coef_"]

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        vars(self)["coef_"] = coef

    def _dense_coef(self) -> Array:
        return np.asarray(self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_, float)

    def _model_by_hand(self) -> Model:
        """For an estimator that was never fitted, but was given its coefficients."""
        given, name = vars(self), type(self).__name__
        if "coef_" not in given:
            raise NotFittedError(f"This {name} is not fitted yet. Call fit first.")
        spec, coef = self._spec(), np.atleast_2d(self._dense_coef())
        needed = ["intercept_", "classes_"] if spec.task == "classification" else ["intercept_"]
        if not all(attribute in given for attribute in needed):
            raise NotFittedError(f"This {name} has a coef_, but needs {' and '.join(needed)} too.")
        if spec.form != "linear" or spec.degree > 1:
            raise NotFittedError(f"This {name} learns its terms from the rows. Call fit first.")
        classes = None
        if spec.task == "classification":
            classes = np.arange(max(len(coef), 2))  # they stand for classes_, in its own order
            if len(given["classes_"]) != len(classes):
                raise InputError(f"coef_ is for {len(classes)} classes, but classes_ has another number.")
        names = tuple(given["feature_names_in_"]) if "feature_names_in_" in given else None
        encoding = Encoding.of_numbers(coef.shape[1], names=names)
        return model_by_hand(spec, encoding, coef, np.zeros(len(coef)) + given["intercept_"], classes)


def _ranks_its_columns(model: Model) -> bool:
    """Whether `coef_` is what scikit-learn's would be: one for each column, in the units of the penalty."""
    own_columns = [tuple(term.columns) for term in model.encoding.coefficients]
    is_plain = model.spec.form == "linear" and not model.spec.standardize
    return is_plain and own_columns == [(column,) for column in range(model.encoding.n_columns)]


def _column_importances(model: Model) -> Array:
    """As `importance()` gives them, but with each pair's counted toward both of its columns."""
    contributions = Contributions.of(model, "Selecting columns")
    variances = np.zeros(model.encoding.n_columns)
    for columns, deviation in zip(contributions.parts, contributions.deviations, strict=True):
        variances[list(columns)] += deviation**2
    return np.sqrt(variances)
