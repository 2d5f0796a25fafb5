"""Figures about a whole fit, as R defines them."""

from math import log, nan, pi
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.inference.covariance import degrees_of_freedom, is_reweighted, survey_weight_unit
from oddsmith.model import Model
from oddsmith.model.parameters import model_sizes, parameter_count

# Residuals this far below the targets' own variation are rounding.
_EXACT_FIT = 1e-26


class Goodness(NamedTuple):
    """An array over the outputs for each figure; NaN where a figure does not apply."""

    deviance: Array
    null_deviance: Array
    df_residual: Array
    log_likelihood: Array
    aic: Array
    bic: Array
    pseudo_r2: Array
    """McFadden's; for a linear model, R² itself."""
    adjusted_r2: Array
    residual_sd: Array

    @property
    def is_exact(self) -> bool:
        return bool((self.deviance <= _EXACT_FIT * self.null_deviance).any())


def goodness_of(model: Model) -> Goodness:
    statistics, absent = model.statistics, np.full(model_sizes(model)[0], nan)
    if statistics is None:
        return Goodness(*[absent] * len(Goodness._fields))
    is_survey, parameters = statistics.errors == "survey", parameter_count(model)
    rows = model.record.rows_used if is_survey else statistics.observations
    # Where rows hold many trials, these are of the trials taken one by one.
    ungrouped, ungrouped_null = np.array([statistics.deviance, statistics.null_deviance])
    deviance, null = (
        np.maximum(each - statistics.saturated_deviance, 0) / survey_weight_unit(model)
        for each in (ungrouped, ungrouped_null)
    )
    residual_df = np.full(len(absent), degrees_of_freedom(model) if is_survey else rows - parameters, float)
    log_likelihood, adjusted, residual_sd = statistics.log_orderings - ungrouped / 2, absent, absent
    with np.errstate(all="ignore"):
        explained = np.where(ungrouped_null > 0, 1 - ungrouped / ungrouped_null, nan)
        if model.family.has_dispersion:
            log_likelihood = -rows / 2 * (np.log(2 * pi * deviance / rows) + 1)
            variance = deviance / (rows - parameters) if rows > parameters else absent
            adjusted = 1 - variance / np.where(null > 0, null, nan) * (rows - model.spec.intercept)
            residual_sd = np.sqrt(variance)
            parameters += 1  # the variance of the errors
    if is_survey or is_reweighted(model):
        log_likelihood = absent
    aic, bic = (cost * parameters - 2 * log_likelihood for cost in (2, log(rows)))
    return Goodness(deviance, null, residual_df, log_likelihood, aic, bic, explained, adjusted, residual_sd)
