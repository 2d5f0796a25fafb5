"""Measuring an optimum: the standard errors and deviances that a model keeps."""

from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.inference.optimum import Optimum
from oddsmith.inference.survey import Sampling, mean_weight
from oddsmith.model.parameters import estimated_terms, model_sizes
from oddsmith.model.statistics import Statistics
from oddsmith.partitions import Batch, Dataset
from oddsmith.solvers import Settings, solve

MOST_KEPT_COVARIANCES = 400**2
"""They then take 1.7 MB of a model file."""
# Deviances are read by their differences, which need nearly all of their digits.
_NULL_TOLERANCE = 1e-13


def measure(optimum: Optimum) -> Statistics | None:
    """None where a figure is too large for a float."""
    outputs, equations, terms = model_sizes(optimum.model)
    estimated = estimated_terms(optimum.model)
    count = np.count_nonzero(estimated)
    se, kept = np.zeros((outputs, equations, terms + 1)), []
    for own, root in zip(se, optimum.roots(), strict=True):
        found = np.sqrt(np.einsum("jte,jte->et", root, root))
        own[:, estimated], cut_se = found[:, :count], found[:, count:]
        if outputs * root.size <= MOST_KEPT_COVARIANCES:
            kept.append(root.astype("<f8", copy=False).tobytes())
    null_deviances = _null_deviances(optimum).tolist()
    if not isfinite(se.sum() + sum(null_deviances)):
        return None
    return Statistics(
        optimum.errors,
        optimum.observations,
        deviance=tuple(2 * float(loss) for loss in optimum.losses),
        null_deviance=tuple(null_deviances),
        se=se.reshape(-1, terms + 1).tolist(),
        roots=b"".join(kept),
        cut_se=tuple(cut_se[0].tolist()),
        **_sampling_design(optimum),
        **_saturated(optimum),
    )


def _sampling_design(optimum: Optimum) -> dict[str, Any]:
    """The clusters, strata and sampling units that count, as `Statistics` names them."""
    if optimum.errors != "survey":
        return {"clusters": len(optimum.clusters)}
    sampling = Sampling.of(optimum.objectives[0].dataset, optimum.by_cluster, weighted_only=True)
    units = int(sampling.units.sum())
    if not optimum.by_cluster:
        units //= optimum.model.family.rows_per_case
    return {
        "clusters": units if optimum.by_cluster else 0,
        "strata": len(sampling.strata),
        "units": units,
        "mean_weight": mean_weight(optimum.given),
    }


def _saturated(optimum: Optimum) -> dict[str, Any]:
    family = optimum.model.family
    if not optimum.model.spec.grouped:
        return {}
    loss, orderings = optimum.objectives[0].dataset.total(
        lambda batch: family.saturated(batch.targets) @ batch.weights_in(None)
    )
    return {"saturated_deviance": 2 * float(loss), "log_orderings": float(orderings)}


def _null_deviances(optimum: Optimum) -> Array:
    """Of the model with the intercept and offsets alone, where it has them."""
    design, family = optimum.objectives[0].design, optimum.model.family
    if family.has_dispersion:
        return _total_squares(design.dataset, design.intercept)
    known = family.null_deviances(design.totals, design.intercept)
    if known is not None and not design.survey.total(lambda batch: int(batch.offsets is not None)):
        return known
    free = np.append(design.intercept, np.zeros(design.dataset.n_terms, bool))
    free[len(free) - family.own_terms :] = True
    nulls = [replace(objective, free=free) for objective in optimum.objectives]
    if not design.intercept:
        return np.array([2 * null.evaluate(null.null_theta()).value for null in nulls])
    return np.array([2 * solution.value for solution in solve(nulls, Settings(tolerance=_NULL_TOLERANCE))])


def _total_squares(dataset: Dataset, about_mean: bool) -> Array:
    """Each batch's squares are taken about its own mean, so that a large mean cancels nothing."""

    def sums(batch: Batch) -> list[tuple[float, Array, Array]]:
        weights = batch.weights_in(None)
        targets = batch.targets if batch.offsets is None else batch.targets - batch.offsets
        weight = float(weights.sum())
        mean = weights @ targets / weight if about_mean and weight else np.zeros(targets.shape[1])
        return [(weight, mean, weights @ np.square(targets - mean))]

    weights, means, squares = map(np.array, zip(*dataset.total(sums), strict=True))
    return np.asarray(squares.sum(axis=0) + weights @ np.square(means - weights @ means / weights.sum()))
