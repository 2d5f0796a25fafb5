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
    outputs, _, _ = model_sizes(model)
    statistics, absent = model.statistics, np.full(outputs, nan)
    if statistics is None:
        return Goodness(*[absent] * len(Goodness._fields))
    deviance, null = np.array(statistics.deviance), np.array(statistics.null_deviance)
    rows, parameters = statistics.observations, parameter_count(model)
    log_likelihood = statistics.log_orderings - deviance / 2
    deviance, null = (np.maximum(each - statistics.saturated_deviance, 0) for each in (deviance, null))
    is_survey = statistics.errors == "survey"
    if is_survey:
        unit = survey_weight_unit(model)
        rows, deviance, null = model.record.rows_used, deviance / unit, null / unit
    residual_df = np.full(outputs, rows - parameters)
    adjusted, residual_sd = absent, absent
    with np.errstate(all="ignore"):
        explained = np.where(null > 0, 1 - deviance / null, nan)
        if model.family.has_dispersion:
            log_likelihood = -rows / 2 * (np.log(2 * pi * deviance / rows) + 1)
            parameters += 1  # the variance of the errors
            variance = np.where(residual_df > 0, deviance / residual_df, nan)
            adjusted = 1 - variance / np.where(null > 0, null, nan) * (rows - model.spec.intercept)
            residual_sd = np.sqrt(variance)
    if is_survey:
        residual_df = np.full(outputs, degrees_of_freedom(model), float)
    if is_survey or is_reweighted(model):
        log_likelihood = absent
    aic, bic = (cost * parameters - 2 * log_likelihood for cost in (2, log(rows)))
    return Goodness(deviance, null, residual_df, log_likelihood, aic, bic, explained, adjusted, residual_sd)
