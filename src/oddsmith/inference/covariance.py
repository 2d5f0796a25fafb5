"""The covariance of a model's coefficients, kept as a root.

A root L is (unknowns, estimated terms, equations), in the user's units and order, and the covariance is
L'L. A variance is then a sum of squares, which keeps its digits where the covariance itself would cancel.
An ordinal model's cut-points follow its terms.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import zip_longest
from math import inf, sqrt
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.inference.information import Information
from oddsmith.inference.sandwich import (
    cluster_keys,
    clustered_covariance,
    robust_covariance,
    row_weights,
    square_root,
)
from oddsmith.inference.survey import Sampling, survey_covariance
from oddsmith.model import Model
from oddsmith.model.parameters import estimated_terms, model_sizes, parameter_count
from oddsmith.model.spec import AskedErrors
from oddsmith.model.statistics import Errors, Statistics
from oddsmith.objective import Objective
from oddsmith.partitions import Partitions
from oddsmith.solvers.factor import Triangle


@dataclass(frozen=True)
class Optimum:
    """An unpenalised model beside the rows that it was fitted to. The sequences run over its outputs."""

    model: Model
    objectives: Sequence[Objective]
    thetas: Sequence[Array]
    losses: Sequence[float]
    errors: Errors
    by_cluster: bool
    given: Partitions[Any]
    """The rows before any were left out, which are all part of a survey's design."""
    factors: Sequence[Triangle | None] = ()
    """Of the exact Hessian at each theta, where the solver has made it already."""

    @cached_property
    def class_weights(self) -> Array | None:
        weights = self.model.class_weights
        return None if weights is None else np.array(weights)

    @cached_property
    def observations(self) -> float:
        totals = self.objectives[0].design.totals
        return float((totals if self.class_weights is None else totals / self.class_weights).sum())

    @cached_property
    def clusters(self) -> Array:
        return cluster_keys(self.objectives[0].dataset) if self.errors == "clustered" else np.empty(0)

    def counts(self) -> dict[str, int]:
        """The clusters, strata and sampling units that count, as `Statistics` names them."""
        if self.errors != "survey":
            return {"clusters": len(self.clusters)}
        found = Sampling.of(self.objectives[0].dataset, self.by_cluster, weighted_only=True)
        units = int(found.units.sum()) // (1 if self.by_cluster else self.model.family.rows_per_case)
        return {"clusters": units * self.by_cluster, "strata": len(found.strata), "units": units}

    @cached_property
    def _sampling(self) -> Sampling:
        return Sampling.of(self.given, self.by_cluster)

    def informations(self) -> Iterator[Information]:
        shared = None
        for objective, theta, known in zip_longest(self.objectives, self.thetas, self.factors):
            if objective.family.quadratic:
                shared = shared or Information.at(objective, theta, known)
                yield shared._replace(objective=objective)
            else:
                yield Information.at(objective, theta, known)

    def roots(self) -> Iterator[Array]:
        for information, theta, loss in zip(self.informations(), self.thetas, self.losses, strict=True):
            spare = self.observations - len(information.half)
            if self.errors == "plain":
                root = self.root_of(information)
                if self.model.family.has_dispersion:
                    root *= sqrt(2 * loss / spare) if spare > 0 else 0.0
                yield root
                continue
            if self.errors == "robust":
                weights = partial(row_weights, class_weights=self.class_weights)
                covariance = robust_covariance(information, theta, weights)
            elif self.errors == "survey":
                covariance = survey_covariance(information, theta, self._sampling)
            else:
                # The small-sample correction of statsmodels, and of Stata's `regress`.
                covariance = clustered_covariance(information, theta, self.clusters)
                covariance *= len(self.clusters) / (len(self.clusters) - 1)
                covariance *= (self.observations - 1) / spare if spare > 0 else 1.0
            yield self.root_of(information, square_root(covariance))

    def root_of(self, information: Information, whitened: Array | None = None) -> Array:
        """The root that is `whitened` in whitened coordinates; by default that of the inverse Hessian."""
        steps = information.steps(whitened)
        steps[:, 0] -= information.objective.design.shift @ steps[:, 1:]
        steps = np.hstack([steps[:, theta_rows(self.model)], information.objective.family.cut_changes(steps)])
        return steps[:, :, 1:] - steps[:, :, :1] if steps.shape[2] > 1 else steps


def is_reweighted(model: Model) -> bool:
    """Class weights are not counts of rows, so under them the loss is no likelihood."""
    return any(weight != 1 for weight in model.class_weights or ())


def errors_for(model: Model, asked: AskedErrors, has_fractional_weights: bool) -> Errors:
    """Fractions cannot be counts of rows, so they are taken for a survey's weights."""
    if asked != "plain" and (model.spec.survey or has_fractional_weights):
        if model.family.compares_within_sets:
            raise InputError('Matched sets have no survey errors. Pass whole weights, or errors="plain".')
        return "survey"
    if asked in ("robust", "clustered"):
        return asked
    return "robust" if is_reweighted(model) else "plain"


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
    return np.append(
        np.ones(len(model.family.cuts), bool), estimated_terms(model)[not model.spec.intercept :]
    )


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
        flat, own = root.transpose(0, 2, 1).reshape(len(root), len(root)), np.flatnonzero(estimated)
        flat = cuts_first(model, flat)
        covariance[np.ix_(*[own + output * len(estimated)] * 2)] = flat.T @ flat
    return covariance


def degrees_of_freedom(model: Model) -> float:
    """The degrees of freedom of t and F tests: NaN if none are left, and infinite where z and χ² serve."""
    statistics = statistics_of(model)
    if statistics.errors == "survey":
        left = statistics.units - statistics.strata + 1 - parameter_count(model) // model_sizes(model)[1]
        return left if left > 0 else np.nan
    if not model.family.has_dispersion:
        return inf
    spare = statistics.observations - int(estimated_terms(model).sum())
    return np.nan if spare <= 0 else statistics.clusters - 1 if statistics.clusters else spare
