"""What an unpenalised fit keeps, so that its summary needs no rows."""

from dataclasses import dataclass
from math import inf
from typing import Literal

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
    mean_weight: float = 0.0
    """Of a survey: the mean over all its rows that have any weight, incomplete ones too. 0 if not known."""
    cut_se: tuple[float, ...] = ()
    """Of an ordinal model's cut-points, whose columns in a root follow those of the terms."""
    saturated_deviance: float = 0.0
    log_orderings: float = 0.0
    """Where rows hold many trials: the part of each deviance that no model can remove, and the logarithm of
    the ways in which the successes could have been ordered."""

    @property
    def most_tested(self) -> float:
        """How many coefficients one test can have. Few clusters leave some directions with no variance."""
        if self.errors == "survey":
            return self.units - self.strata
        return self.clusters - 1 if self.clusters else inf
