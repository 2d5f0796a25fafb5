"""The average prediction over the training rows, had some columns been set to the same values in all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import sigmoid
from oddsmith.inference.caveats import error_notes
from oddsmith.inference.covariance import degrees_of_freedom
from oddsmith.inference.delta_method import Slab, averaged, response_names
from oddsmith.inference.display import Result, Table, as_given, interval_header, tables_of
from oddsmith.inference.distributions import critical_value
from oddsmith.inference.optimum import Optimum
from oddsmith.inference.settings import described, settings_of
from oddsmith.partitions import Partitions


@dataclass(frozen=True, eq=False, repr=False)
class AveragePredictions(Result):
    """Each array runs over `settings`, with a row for each of `equations` where there are several."""

    equations: tuple[str, ...]
    settings: Array
    estimate: Array
    se: Array
    low: Array
    high: Array
    level: float
    notes: tuple[str, ...]

    def _fields(self) -> dict[str, Array]:
        return {"setting": self.settings} | {
            name: getattr(self, name) for name in ("estimate", "se", "low", "high")
        }

    def tables(self) -> list[Table]:
        settings, *figures = self._fields().values()
        labels = ["average", "std error", *interval_header(self.level)]
        return tables_of(self.equations, ("setting", settings), list(zip(labels, figures, strict=True)))


def average_predictions(
    optimum: Optimum,
    rows: Partitions[Any],
    roots: Sequence[Array] | None,
    at: Mapping[str, Any],
    level: float,
) -> AveragePredictions:
    """The intervals of probabilities are made on the log odds, so that they stay between 0 and 1."""
    model, settings = optimum.model, settings_of(optimum.model, at)
    found = averaged(optimum, rows, roots, partial(Slab.responses, settings=settings), len(settings))
    estimate, se = map(as_given, found)
    half_width = critical_value(level, degrees_of_freedom(model)) * se
    if model.family.has_dispersion:
        low, high = estimate - half_width, estimate + half_width
    else:
        log_odds = np.log(estimate) - np.log1p(-estimate)
        half_width /= estimate * (1 - estimate)
        low, high = sigmoid(log_odds - half_width), sigmoid(log_odds + half_width)
    titles = tuple(f"Average of {outcome}" for outcome in response_names(model))
    names = np.array([described(model, setting) for setting in settings], object)
    return AveragePredictions(titles, names, estimate, se, low, high, level, tuple(error_notes(model)))
