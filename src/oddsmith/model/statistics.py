"""What an unpenalised fit keeps, so that its summary needs no rows."""

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from oddsmith.model.model import Model

Errors = Literal["plain", "robust", "clustered", "survey"]


@dataclass(frozen=True)
class Statistics:
    """An output is a separately fitted model: one-vs-all and several targets make more than one.

    An equation is an output, or for a multinomial model a class against the first.
    """

    errors: Errors
    observations: float
    """The sum of the row weights, before class weights."""
    clusters: int
    """0 unless the errors allow for clusters."""
    deviance: tuple[float, ...]
    null_deviance: tuple[float, ...]
    """One of each for each output. For a linear model they are sums of squares."""
    se: list[list[float]]
    """For each equation, of the intercept and then each term; 0 for one that was not estimated."""
    roots: bytes = b""
    """For each output, a square L whose L'L is the covariance, as little-endian float64.

    Empty where they would be too large to keep.
    """

    strata: int = 0
    units: int = 0
    """Of a survey: its strata and its sampling units, among the rows that count."""
    cut_se: tuple[float, ...] = ()
    """Of an ordinal model's cut-points, whose columns in a root follow those of the terms."""
    saturated_deviance: float = 0.0
    log_orderings: float = 0.0
    """Where rows hold many trials: the part of each deviance that no model can remove, and the logarithm of
    the ways in which the successes could have been ordered."""

    @property
    def most_tested(self) -> float:
        """How many coefficients one test can have. Few clusters leave some directions with no variance."""
        return (
            self.units - self.strata
            if self.errors == "survey"
            else self.clusters - 1
            if self.clusters
            else inf
        )

    def check(self, model: "Model") -> None:
        """Raise a ValueError unless these could be the statistics of `model`."""
        outputs, equations, terms = model_sizes(model)
        unknowns = parameter_count(model)
        figures = [*self.deviance, *self.null_deviance, *(se for row in self.se for se in row)]
        figures += [*self.cut_se, self.saturated_deviance, abs(self.log_orderings)]
        is_sound = (
            model.spec.strength == 0
            and 0 < self.observations < inf
            and self.clusters
            in {"clustered": range(2, 2**63), "survey": (0, self.units)}.get(self.errors, (0,))
            and (0 < self.strata <= self.units < 2**63 if self.errors == "survey" else not self.units)
            and len(self.deviance) == len(self.null_deviance) == outputs
            and [len(row) for row in self.se] == [terms + 1] * (outputs * equations)
            and len(self.cut_se) == len(model.family.cuts)
            and all(0 <= figure < inf for figure in figures)
            and len(self.roots) in (0, 8 * outputs * unknowns**2)
            and np.isfinite(np.frombuffer(self.roots, "<f8")).all()
        )
        if not is_sound:
            raise ValueError("its statistics do not suit its coefficients")


def model_sizes(model: "Model") -> tuple[int, int, int]:
    """How many outputs, equations in each output, and terms."""
    scores, terms = model.coef.shape
    return scores // model.family.width, model.family.width - model.family.base_scores, terms


def estimated_terms(model: "Model") -> "np.typing.NDArray[np.bool_]":
    """A mask over the intercept and the terms that users see."""
    estimated = np.ones(model.coef.shape[1] + 1, bool)
    estimated[0] = model.spec.intercept
    estimated[1:][list(model.not_estimable)] = False
    return estimated


def parameter_count(model: "Model") -> int:
    """How many were estimated for each output."""
    return int(estimated_terms(model).sum()) * model_sizes(model)[1] + len(model.family.cuts)
