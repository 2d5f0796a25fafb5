"""The covariance of a model's coefficients, kept as a root.

A root L is (unknowns, estimated terms, equations), in the user's units and order, and the covariance is
L'L. A variance is then a sum of squares, which keeps its digits where the covariance itself would cancel.
An ordinal model's cut-points follow its terms.
"""

from collections.abc import Sequence
from math import inf

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.model import Model
from oddsmith.model.parameters import estimated_terms, model_sizes, parameter_count
from oddsmith.model.statistics import Statistics


def is_reweighted(model: Model) -> bool:
    """Class weights are not counts of rows, so under them the loss is no likelihood."""
    return any(weight != 1 for weight in model.class_weights or ())


def theta_rows(model: Model) -> Array:
    """The row of theta that holds each estimated term."""
    return np.concatenate([[0], 1 + model.encoding.places])[estimated_terms(model)]


def equation_coefficients(model: Model) -> Array:
    """(equations, terms + 1), with multinomial classes against the first."""
    return model.family.equations(np.column_stack([model.intercept, model.coef]))


def statistics_of(model: Model) -> Statistics:
    if model.spec.strength:
        raise InputError(
            "A penalty shrinks the coefficients, so tests and intervals do not hold. "
            f"Fit without one: {how_to_unpenalise(model)}."
        )
    if model.statistics is None:
        raise InputError(f"This model has no standard errors. {why_no_errors(model)}")
    return model.statistics


def why_no_errors(model: Model) -> str:
    if model.spec.least_squares:
        return "They do not hold for classes that are fitted by least squares. Use LogisticRegression."
    if model.spec.bounds or model.spec.nonnegative:
        return (
            "They do not hold where a bound stops a coefficient, or where terms repeat each other. "
            "Fit without the bounds, or without those terms."
        )
    return (
        "They hold only at the optimum, which gradient descent, a fit that stopped early and coefficients "
        "set by hand may not have reached, and not where dependent terms share an effect. "
        f'Fit again with the "auto" solver and its default limits, as {how_to_unpenalise(model)} does.'
    )


def how_to_unpenalise(model: Model) -> str:
    return f"{'Ridge(alpha=0)' if model.classes is None else 'LogisticRegression(C=np.inf)'} or --lambda 0"


def stored_roots(model: Model) -> list[Array] | None:
    """A root for each output; None where they were too large to keep."""
    outputs, equations, _ = model_sizes(model)
    terms, stored = parameter_count(model) // equations, statistics_of(model).roots
    if terms and not stored:
        return None
    return list(np.frombuffer(stored, "<f8").reshape(outputs, terms * equations, terms, equations))


def estimable_in_summary(model: Model) -> Array:
    """A mask over the summary's terms, which begin with the intercept or with the cut-points."""
    estimated = estimated_terms(model)
    if model.spec.intercept:
        return estimated
    return np.append(np.ones(len(model.family.cuts), bool), estimated[1:])


def cuts_first(model: Model, by_unknown: Array) -> Array:
    """From the order of a root to that of the summary, along the last axis."""
    return np.roll(by_unknown, len(model.family.cuts), axis=-1)


def covariance_of(model: Model, roots: Sequence[Array]) -> Array:
    """Over the summary's terms, one equation after another. NaN for a term that is not estimable."""
    outputs, equations, _ = model_sizes(model)
    estimated = np.tile(estimable_in_summary(model), equations)
    # Outputs are fitted apart, so nothing is known of the covariance between two.
    covariance = np.full((outputs * len(estimated),) * 2, np.nan)
    for output, root in enumerate(roots):
        flat = cuts_first(model, root.transpose(0, 2, 1).reshape(len(root), len(root)))
        positions = np.flatnonzero(estimated) + output * len(estimated)
        covariance[np.ix_(positions, positions)] = flat.T @ flat
    return covariance


def degrees_of_freedom(model: Model) -> float:
    """The degrees of freedom of t and F tests: NaN if none are left, and infinite where z and χ² serve."""
    statistics = statistics_of(model)
    if statistics.errors == "survey":
        left = statistics.units - statistics.strata + 1 - parameter_count(model) // model_sizes(model)[1]
        return left if left > 0 else np.nan
    if not model.family.has_dispersion:
        return inf
    residual_df = statistics.observations - int(estimated_terms(model).sum())
    if residual_df <= 0:
        return np.nan
    return statistics.clusters - 1 if statistics.clusters else residual_df


def has_variance(model: Model) -> bool:
    """Without residual degrees of freedom a survey still has errors, though no tests."""
    statistics = statistics_of(model)
    return statistics.most_tested > 0 if statistics.errors == "survey" else degrees_of_freedom(model) > 0


def survey_weight_unit(model: Model) -> float:
    """As in R, a survey's weights are divided by their mean. Other weights are taken as they stand."""
    statistics = model.statistics
    if statistics is None or statistics.errors != "survey":
        return 1.0
    return statistics.mean_weight or statistics.observations / model.record.rows_used
