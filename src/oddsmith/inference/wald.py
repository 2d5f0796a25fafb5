"""Estimates beside their standard errors, with the tests and intervals that follow from those alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.inference.covariance import degrees_of_freedom
from oddsmith.inference.display import Result, interval_header
from oddsmith.inference.distributions import critical_value, two_sided_p
from oddsmith.model import Model


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WaldResult(Result):
    """Each array runs over what was estimated, with a row for each of `equations` where there are several."""

    model: Model
    equations: tuple[str, ...]
    se: Array
    z: Array
    """Each estimate in standard errors; for a linear model or a survey it follows Student's t."""
    p: Array
    low: Array
    high: Array
    level: float
    notes: tuple[str, ...]

    def _test_columns(self) -> list[tuple[str, Array]]:
        return [("std error", self.se), ("z" if _df(self.model) == np.inf else "t", self.z), ("p", self.p)]

    def _interval_columns(self, low: Array, high: Array) -> list[tuple[str, Array]]:
        return list(zip(interval_header(self.level), (low, high), strict=True))


def wald(model: Model, estimate: Array, se: Array, level: float) -> dict[str, Any]:
    """The fields of a `WaldResult`, but for its `equations` and `notes`."""
    df = _df(model)
    half_width = critical_value(level, df) * se
    with np.errstate(all="ignore"):
        z = estimate / se
        figures = {
            "z": z,
            "p": two_sided_p(z, df),
            "low": estimate - half_width,
            "high": estimate + half_width,
        }
    return {"model": model, "se": se, "level": level, **figures}


def _df(model: Model) -> float:
    return np.inf if model.statistics is None else degrees_of_freedom(model)


def as_odds(model: Model, logs: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.exp(logs) if model.family.has_odds else np.full(logs.shape, np.nan)
