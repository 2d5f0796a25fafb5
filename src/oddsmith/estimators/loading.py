"""A saved model as a fitted estimator."""

import os
from math import inf
from typing import Any

from oddsmith.estimators.base import Estimator
from oddsmith.estimators.lasso import ElasticNet, Lasso
from oddsmith.estimators.linear import Ridge
from oddsmith.estimators.logistic import LogisticRegression
from oddsmith.model import Model
from oddsmith.model.file import load_model


def load(path: str | os.PathLike[str]) -> Estimator:
    """The estimator saved by `.save` or by `oddsmith fit --model`. It predicts as it did then."""
    return estimator_of(load_model(path))


def estimator_of(model: Model) -> Estimator:
    """A fitted estimator whose parameters would fit the model again, but for any penalty factors."""
    training = model.training
    shared: dict[str, Any] = {
        "fit_intercept": training.intercept,
        "degree": model.encoding.degree,
        "standardize": training.standardize,
        "missing": model.encoding.missing,
    }
    if model.classes is None and training.l1_ratio:
        alpha = training.strength / model.record.weight
        if training.l1_ratio == 1:
            return Lasso(alpha, **shared)._adopt(model)
        return ElasticNet(alpha, l1_ratio=training.l1_ratio, **shared)._adopt(model)
    if model.statistics and model.statistics.errors == "robust":
        shared["errors"] = "robust"
    if model.classes is None:
        return Ridge(training.strength, **shared)._adopt(model)
    weights = training.class_weights
    return LogisticRegression(
        1 / training.strength if training.strength else inf,
        l1_ratio=training.l1_ratio,
        class_weight=dict(zip(model.classes.tolist(), weights, strict=False)) if weights else None,
        multiclass="ovr" if model.family.fits_classes_apart else "multinomial",
        firth=training.firth,
        **shared,
    )._adopt(model)
