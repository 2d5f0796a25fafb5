"""Which of a model's coefficients were estimated, and so have statistics."""

from math import inf

import numpy as np

from oddsmith.arrays import Array
from oddsmith.model.model import Model
from oddsmith.model.statistics import Statistics


def model_sizes(model: Model) -> tuple[int, int, int]:
    """How many outputs, equations in each output, and terms."""
    scores, terms = model.coef.shape
    return scores // model.family.width, model.family.width - model.family.base_scores, terms


def estimated_terms(model: Model) -> Array:
    """A mask over the intercept and the terms that users see."""
    estimated = np.ones(model.coef.shape[1] + 1, bool)
    estimated[0] = model.spec.intercept
    for term in model.not_estimable:
        estimated[1 + term] = False
    return estimated


def parameter_count(model: Model) -> int:
    """How many were estimated for each output."""
    return int(estimated_terms(model).sum()) * model_sizes(model)[1] + len(model.family.cuts)


def check_statistics(statistics: Statistics, model: Model) -> None:
    """Raise a ValueError unless these could be the statistics of `model`."""
    outputs, equations, terms = model_sizes(model)
    unknowns = parameter_count(model)
    figures = [*statistics.deviance, *statistics.null_deviance, *(se for row in statistics.se for se in row)]
    figures += [*statistics.cut_se, statistics.saturated_deviance, abs(statistics.log_orderings)]
    figures.append(statistics.mean_weight)
    is_sound = (
        model.spec.strength == 0
        and 0 < statistics.observations < inf
        and statistics.clusters
        in {"clustered": range(2, 2**63), "survey": (0, statistics.units)}.get(statistics.errors, (0,))
        and (
            0 < statistics.strata <= statistics.units < 2**63
            if statistics.errors == "survey"
            else not statistics.units
        )
        and len(statistics.deviance) == len(statistics.null_deviance) == outputs
        and [len(row) for row in statistics.se] == [terms + 1] * (outputs * equations)
        and len(statistics.cut_se) == len(model.family.cuts)
        and all(0 <= figure < inf for figure in figures)
        and len(statistics.roots) in (0, 8 * outputs * unknowns**2)
        and np.isfinite(np.frombuffer(statistics.roots, "<f8")).all()
    )
    if not is_sound:
        raise ValueError("its statistics do not suit its coefficients")
