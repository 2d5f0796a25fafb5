"""The forms in which a user may hold a fitted model."""

from math import comb
from typing import Any

import numpy as np

from oddsmith.arrays import Array, is_w_and_b
from oddsmith.errors import InputError
from oddsmith.model import Model, Spec
from oddsmith.model.by_hand import model_by_hand
from oddsmith.terms.encoding import Encoding


def is_parameters(fitted: Any) -> bool:
    return isinstance(fitted, tuple | list | np.ndarray)


def as_model(fitted: Any) -> Model:
    """From a Model or a fitted estimator."""
    model = fitted._model() if hasattr(fitted, "_model") else fitted
    if not isinstance(model, Model):
        raise InputError(
            f"Expected a fitted oddsmith estimator, but got a {type(fitted).__name__}. "
            "For a Pipeline, pass its last step and the transformed X."
        )
    return model


def from_parameters(parameters: Any, n_columns: int, classes: list[Any] | None) -> Model:
    """From the textbook's `(w, b)`, theta or all_theta. Their number gives the polynomial's degree."""
    if is_w_and_b(parameters) or (isinstance(parameters, tuple) and len(parameters) == 2):
        parameters = np.append(parameters[1], parameters[0])
    thetas: Array = np.atleast_2d(np.asarray(parameters, float).squeeze())
    width = thetas.shape[-1]
    degree = next(degree for degree in range(1, width + 2) if comb(n_columns + degree, degree) >= width)
    if thetas.ndim > 2 or comb(n_columns + degree, degree) != width:
        raise InputError(
            f"{width} parameters do not suit an X of {n_columns} columns. Pass X with no column of ones "
            "and no mapped features, and either (w, b) or a theta that starts with the intercept."
        )
    if classes is not None and len(classes) != max(len(thetas), 2):
        raise InputError(f"The parameters are for {max(len(thetas), 2)} classes, but y has {len(classes)}.")
    labels = None if classes is None else np.array(classes, object)
    spec = Spec("regression" if classes is None else "classification", degree=degree, multiclass="ovr")
    encoding = Encoding.of_numbers(n_columns, degree=degree)
    return model_by_hand(spec, encoding, thetas[:, 1:], thetas[:, 0], labels)


def class_names(model: Model) -> list[str]:
    return [] if model.classes is None else [str(label) for label in model.classes.tolist()]


def has_effect_per_term(model: Model) -> bool:
    """Whether each coefficient can be read alone, as those of a curve or an interaction cannot."""
    encoding = model.encoding
    if encoding.by_column or encoding.shapes:
        return encoding.by_column
    terms = encoding.coefficients
    return bool(terms) and all(each.kind != "basis" and len(each.columns) == 1 for each in terms)
