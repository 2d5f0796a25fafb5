"""An unpenalised model beside its training rows, from which every kind of standard error is computed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import zip_longest
from math import sqrt
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.inference.covariance import is_reweighted, theta_rows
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
from oddsmith.model.spec import AskedErrors
from oddsmith.model.statistics import Errors
from oddsmith.objective import Objective
from oddsmith.partitions import Partitions
from oddsmith.solvers.factor import Triangle


@dataclass(frozen=True)
class Optimum:
    """The sequences run over the model's outputs. `inference.covariance` says what a root is."""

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
        """The sum of the row weights, before class weights."""
        totals = self.objectives[0].design.totals
        return float((totals if self.class_weights is None else totals / self.class_weights).sum())

    @cached_property
    def clusters(self) -> Array:
        return cluster_keys(self.objectives[0].dataset) if self.errors == "clustered" else np.empty(0)

    @cached_property
    def _sampling(self) -> Sampling:
        return Sampling.of(self.given, self.by_cluster)

    def informations(self) -> Iterator[Information]:
        shared = None
        for objective, theta, known in zip_longest(self.objectives, self.thetas, self.factors):
            if objective.family.quadratic:  # every output then has the same Hessian
                shared = shared or Information.at(objective, theta, known)
                yield shared._replace(objective=objective)
            else:
                yield Information.at(objective, theta, known)

    def roots(self) -> Iterator[Array]:
        """The root of each output's covariance, with the kind of errors that was asked for."""
        for information, theta, loss in zip(self.informations(), self.thetas, self.losses, strict=True):
            if self.errors == "plain":
                yield self._plain_root(information, loss)
            else:
                yield self.root_of(information, square_root(self._sandwich(information, theta)))

    def _plain_root(self, information: Information, loss: float) -> Array:
        root = self.root_of(information)
        if self.model.family.has_dispersion:
            residual_df = self.observations - information.size
            root *= sqrt(2 * loss / residual_df) if residual_df > 0 else 0.0
        return root

    def _sandwich(self, information: Information, theta: Array) -> Array:
        """The covariance, in whitened coordinates."""
        if self.errors == "robust":
            weights = partial(row_weights, class_weights=self.class_weights)
            return robust_covariance(information, theta, weights)
        if self.errors == "survey":
            return survey_covariance(information, theta, self._sampling)
        # The small-sample correction of statsmodels, and of Stata's `regress`.
        residual_df = self.observations - information.size
        correction = len(self.clusters) / (len(self.clusters) - 1)
        if residual_df > 0:
            correction *= (self.observations - 1) / residual_df
        return correction * clustered_covariance(information, theta, self.clusters)

    def root_of(self, information: Information, whitened: Array | None = None) -> Array:
        """The root that is `whitened` in whitened coordinates; by default that of the inverse Hessian."""
        steps = information.steps(whitened)
        steps[:, 0] -= information.objective.design.shift @ steps[:, 1:]
        of_cuts = information.objective.family.cut_changes(steps)
        steps = np.concatenate([steps.take(theta_rows(self.model), axis=1), of_cuts], axis=1)
        return steps[:, :, 1:] - steps[:, :, :1] if steps.shape[2] > 1 else steps


def errors_for(model: Model, asked: AskedErrors, has_fractional_weights: bool) -> Errors:
    """Fractions cannot be counts of rows, so they are taken for a survey's weights."""
    if asked != "plain" and (model.spec.survey or has_fractional_weights):
        if model.family.compares_within_sets:
            raise InputError('Matched sets have no survey errors. Pass whole weights, or errors="plain".')
        return "survey"
    if asked in ("robust", "clustered"):
        return asked
    return "robust" if is_reweighted(model) else "plain"
