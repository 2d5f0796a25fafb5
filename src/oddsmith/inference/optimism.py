"""How much better a model looks on its own rows than it would on new ones (Efron 1983; Harrell 2015)."""

from dataclasses import dataclass
from math import nan

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.calibration import calibration_line
from oddsmith.diagnostics.ranking import Ranking
from oddsmith.families import Family
from oddsmith.inference.display import Result, Table, table_of

_LABELS = {
    "auc": "AUC",
    "slope": "calibration slope",
    "intercept": "calibration intercept",
    "brier": "Brier score",
    "r2": "R²",
    "mse": "mean squared error",
}


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    """Each dict holds "auc", "slope", "intercept" and "brier". A regression's has "r2" and "mse"."""

    equations: tuple[str, ...]
    apparent: dict[str, float]
    """On the training rows."""
    optimism: dict[str, float]
    resamples: int
    separated: int
    """How many resamples separated the classes, and were fitted by Firth's method."""
    notes: tuple[str, ...]

    @property
    def corrected(self) -> dict[str, float]:
        """What to expect on new rows."""
        return {name: value - self.optimism[name] for name, value in self.apparent.items()}

    def facts(self) -> list[tuple[str, str]]:
        return [("Resamples", f"{self.resamples:,}")]

    def _figures(self) -> dict[str, Array]:
        kinds = ("apparent", "optimism", "corrected")
        return {kind: np.array(list(getattr(self, kind).values())) for kind in kinds}

    def _fields(self) -> dict[str, Array]:
        return {"figure": np.array(list(self.apparent), object), **self._figures()}

    def tables(self) -> list[Table]:
        # An exact fit's intercept is zero but for rounding.
        figures = [(kind, values.round(9) + 0.0) for kind, values in self._figures().items()]
        names = ("figure", [_LABELS[name] for name in self.apparent])
        return [table_of(f"Bootstrap validation of {self.equations[0]}", names, figures)]


def performance(family: Family, scores: Array, targets: Array, weights: Array) -> dict[str, float]:
    """Of one score for each row. NaN stands for a figure that the rows do not settle."""
    if not family.has_classes:
        return _of_regression(scores[:, 0], targets[:, 0], weights)
    logs, events = family.log_probabilities(scores)[:, 1], weights * targets
    intercept, slope = calibration_line(scores[:, 0], events, weights - events) or (nan, nan)
    return {
        "auc": Ranking.of(logs, targets, weights, len(logs)).auc,
        "slope": slope,
        "intercept": intercept,
        "brier": float(np.average(np.square(np.exp(logs) - targets), weights=weights)),
    }


def _of_regression(scores: Array, targets: Array, weights: Array) -> dict[str, float]:
    covariance = np.cov(scores, targets, aweights=weights, bias=True)
    slope = covariance[0, 1] / covariance[0, 0] if np.ptp(scores) else nan
    error = np.average(np.square(scores - targets), weights=weights)
    return {
        "r2": float(1 - error / covariance[1, 1]),
        "slope": float(slope),
        "intercept": float(np.average(targets - slope * scores, weights=weights)),
        "mse": float(error),
    }
