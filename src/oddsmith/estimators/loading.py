"""A saved model as a fitted estimator."""

import os
from math import inf
from typing import Any

from oddsmith.estimators.additive import additive_estimator
from oddsmith.estimators.base import Estimator
from oddsmith.estimators.lasso import ElasticNet, Lasso
from oddsmith.estimators.linear import Ridge
from oddsmith.estimators.logistic import LogisticRegression
from oddsmith.estimators.parameters import documented
from oddsmith.estimators.ridge_classifier import RidgeClassifier
from oddsmith.model import Model
from oddsmith.model.file import load_model


@documented(path="str or path: The model file.")
def load(path: str | os.PathLike[str]) -> Estimator:
    """The estimator saved by `.save` or by `oddsmith fit --model`. It predicts as it did then."""
    return estimator_of(load_model(path))


def estimator_of(model: Model) -> Estimator:
    """A fitted estimator whose parameters would fit the model again."""
    spec = model.spec
    if spec.form == "additive":
        return additive_estimator(spec)._adopt(model)
    shared: dict[str, Any] = {
        "fit_intercept": spec.intercept,
        "degree": spec.degree,
        "standardize": spec.standardize,
        "missing": spec.missing,
        "penalty_factor": spec.penalty_factor,
        "reference": spec.reference,
    }
    if spec.nonnegative:
        shared["positive"] = True
    if model.classes is None and spec.l1_ratio:
        per_row = spec.strength / model.record.weight
        if spec.l1_ratio == 1:
            return Lasso(per_row, **shared)._adopt(model)
        return ElasticNet(per_row, l1_ratio=spec.l1_ratio, **shared)._adopt(model)
    factors = spec.output_factors
    alpha = [spec.strength * factor for factor in factors] if factors else spec.strength
    if spec.least_squares:
        return RidgeClassifier(alpha, class_weight=spec.class_weight, **shared)._adopt(model)
    if spec.bounds:
        shared["bounds"] = spec.bounds
    if spec.errors in ("plain", "robust"):
        shared["errors"] = spec.errors
    if model.classes is None:
        return Ridge(alpha, **shared)._adopt(model)
    return LogisticRegression(
        1 / spec.strength if spec.strength else inf,
        l1_ratio=spec.l1_ratio,
        class_weight=spec.class_weight,
        multiclass="ovr" if model.family.fits_classes_apart else "multinomial",
        firth=spec.firth,
        min_level=spec.min_level,
        **shared,
    )._adopt(model)
