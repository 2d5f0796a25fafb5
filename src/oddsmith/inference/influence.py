"""How badly each row is fitted, and how far it moves the fit, as R's `glm` and `lm` define them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.families import Family
from oddsmith.inference.covariance import survey_weight_unit
from oddsmith.inference.display import Result, Table, table_of
from oddsmith.inference.goodness import goodness_of
from oddsmith.inference.information import Information
from oddsmith.inference.optimum import Optimum
from oddsmith.model import Model
from oddsmith.model.parameters import parameter_count
from oddsmith.objective import Objective, scores_of
from oddsmith.partitions import Batch, Dataset

SCALED_KINDS = ("standardized", "studentized")
KINDS = ("deviance", "pearson", "response", "working", *SCALED_KINDS)

# A row this close to a leverage of 1 is fitted exactly whatever its target, so its residual says nothing.
_WHOLE_LEVERAGE = 1 - 1e-10


def has_one_mean(model: Model) -> bool:
    """Whether each of its outputs predicts one number for each row, whatever the other rows."""
    return model.family.width == 1 and not model.family.couples_rows


def require_one_mean(model: Model, wanted: str) -> None:
    """`wanted` completes "There are no ..."."""
    if model.family.compares_within_sets:
        raise InputError(
            f"There are no {wanted} for a matched model, where a row is fitted only with its set."
        )
    if not has_one_mean(model):
        advice = '. It has residuals(kind="response"), for each class' if model.family.width > 1 else ""
        raise InputError(f"There are no {wanted} for three or more classes, which have no one mean{advice}.")


def by_row(dataset: Dataset, function: Callable[[Batch], Array], width: int = 1) -> Array:
    """`function` of each batch, joined in the order of the rows."""
    parts = dataset.total(lambda batch: [(batch.start, function(batch))], width=width)
    return np.concatenate([values for _, values in sorted(parts, key=lambda part: part[0])])


def residuals(model: Model, objectives: Sequence[Objective], thetas: Sequence[Array], kind: str) -> Array:
    """(rows, scores). They need no optimum, so they serve a penalised model and new rows too."""
    scale = 1 / survey_weight_unit(model)
    return np.hstack(
        [
            by_row(each.dataset, partial(_residuals, each.family, each.output, theta, kind, scale))
            for each, theta in zip(objectives, thetas, strict=True)
        ]
    )


def _residuals(family: Family, output: int, theta: Array, kind: str, scale: float, batch: Batch) -> Array:
    scores, weights = scores_of(batch, theta), scale * batch.weights_in(None)[:, None]
    losses, gradients = family.value_and_gradient(scores, family.expected(batch.targets, np.array([output])))
    if kind == "response":
        trials = 1 if family.takes_class_codes else batch.targets.sum(axis=1, keepdims=True)
        return np.asarray(-gradients / trials)
    if kind == "deviance":
        excess = np.maximum(losses - family.saturated(batch.targets)[0][:, None], 0)
        return np.asarray(np.copysign(np.sqrt(2 * weights * excess), -gradients))
    curvature = family.curvature(scores, batch.targets)
    scaled = -gradients / curvature if kind == "working" else -gradients * np.sqrt(weights / curvature)
    return np.where(gradients == 0, 0.0, scaled)  # far on its own side, a row has no curvature left either


def _leverages(information: Information, theta: Array) -> Array:
    family, variances = information.objective.family, information.score_variances()

    def of_batch(batch: Batch) -> Array:
        curvature = family.curvature(scores_of(batch, theta), batch.targets)[:, 0]
        return np.asarray(batch.weights_in(None) * curvature * variances(batch))

    return by_row(information.objective.dataset, of_batch, information.size)


@dataclass(frozen=True)
class Influence:
    """Each figure is (rows, outputs)."""

    optimum: Optimum

    @cached_property
    def leverage(self) -> Array:
        """The diagonal of the hat matrix (Pregibon 1981). It adds up to the number of coefficients."""
        pairs = zip(self.optimum.informations(), self.optimum.thetas, strict=True)
        return np.column_stack([_leverages(*pair) for pair in pairs]).clip(max=1.0)

    @property
    def cooks_distance(self) -> Array:
        return np.asarray(
            self._standardized("pearson") ** 2
            * self.leverage
            / self._one_less_leverage
            / self._n_coefficients
        )

    def plain_residuals(self, kind: str) -> Array:
        return residuals(self.optimum.model, self.optimum.objectives, self.optimum.thetas, kind)

    def scaled_residuals(self, kind: str) -> Array:
        """R's `rstandard`, or its `rstudent`, which measures a row against the fit of the others."""
        standardized = self._standardized("deviance")
        if kind == "standardized":
            return standardized
        if self.optimum.model.family.has_dispersion:
            df = self.optimum.observations / survey_weight_unit(self.optimum.model) - self._n_coefficients
            return np.asarray(standardized * np.sqrt((df - 1) / (df - standardized**2)))
        squares = (
            self._one_less_leverage * standardized**2 + self.leverage * self._standardized("pearson") ** 2
        )
        return np.asarray(np.copysign(np.sqrt(squares), standardized))

    @property
    def _n_coefficients(self) -> int:
        return parameter_count(self.optimum.model)

    @cached_property
    def _one_less_leverage(self) -> Array:
        return np.where(self.leverage < _WHOLE_LEVERAGE, 1 - self.leverage, np.nan)

    def _standardized(self, kind: str) -> Array:
        model = self.optimum.model
        noise = goodness_of(model).residual_sd if model.family.has_dispersion else 1.0
        return np.asarray(self.plain_residuals(kind) / noise / np.sqrt(self._one_less_leverage))


@dataclass(frozen=True, eq=False, repr=False)
class InfluentialRows(Result):
    """The few rows with the largest Cook's distance, the largest first."""

    places: Array
    residual: Array
    leverage: Array
    cooks_distance: Array

    equations, notes = ("The most influential rows",), ()

    def _fields(self) -> dict[str, Array]:
        names = ("residual", "leverage", "cooks_distance")
        return {"row": self.places} | {name: getattr(self, name) for name in names}

    def tables(self) -> list[Table]:
        labels = ("Cook's distance", "leverage", "deviance residual")
        figures = list(zip(labels, (self.cooks_distance, self.leverage, self.residual), strict=True))
        return [table_of(self.equations[0], ("row", self.places), figures)]
