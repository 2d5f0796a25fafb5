"""Statistics that need a model's training rows again."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.fitting.preparing import why_not_finite
from oddsmith.fitting.restored import other_rows, restored
from oddsmith.inference import Summary, averages, proportional_odds
from oddsmith.inference.column_tests import ColumnTests, compare_columns
from oddsmith.inference.covariance import statistics_of, stored_roots
from oddsmith.inference.effects import MarginalEffects, average_effects
from oddsmith.inference.measure import measure
from oddsmith.inference.optimum import Optimum, errors_for
from oddsmith.inference.profile_likelihood import profiled_summary
from oddsmith.model import Model
from oddsmith.model.spec import AskedErrors
from oddsmith.objective import Objective, evaluate_together
from oddsmith.partitions.threads import own_threads
from oddsmith.sources.counting import count_rows
from oddsmith.sources.source import Source


def profile_intervals(model: Model, source: Source, level: float = 0.95) -> Summary:
    with revisited(model, source) as (optimum, _):
        return profiled_summary(optimum, level)


def column_tests(model: Model, source: Source) -> ColumnTests:
    with revisited(model, source) as (optimum, _):
        return compare_columns(optimum, stored_roots(model))


def proportional_odds_test(model: Model, source: Source) -> ColumnTests:
    with revisited(model, source) as (optimum, _):
        return proportional_odds.proportional_odds_test(optimum)


def marginal_effects(model: Model, source: Source, level: float = 0.95) -> MarginalEffects:
    with revisited(model, source) as (optimum, rows):
        return average_effects(optimum, rows, stored_roots(model), level)


def average_predictions(
    model: Model, source: Source, at: Mapping[str, Any], level: float = 0.95
) -> averages.AveragePredictions:
    with revisited(model, source) as (optimum, rows):
        return averages.average_predictions(optimum, rows, stored_roots(model), at, level)


def with_errors(model: Model, source: Source, errors: AskedErrors) -> Model:
    """The same fit with another kind of standard errors."""
    model = replace(model, spec=replace(model.spec, errors=errors))
    with revisited(model, source) as (optimum, rows):
        kind = errors_for(model, errors, count_rows(rows, model.spec)[1].fractional > 0)
        return replace(
            model, statistics=measure(replace(optimum, errors=kind, by_cluster=errors == "clustered"))
        )


def covariance_roots(model: Model, source: Source) -> list[Array]:
    """For a model that is too large to have kept them."""
    with revisited(model, source) as (optimum, _):
        return list(optimum.roots())


@contextmanager
def revisited(model: Model, source: Source) -> Iterator[tuple[Optimum, Source]]:
    """The model at its optimum on these rows, which are refused unless they give its deviance."""
    statistics = statistics_of(model)
    with own_threads(), np.errstate(all="ignore"):
        problem = restored(model, source)
        objectives = [_without_dependent_terms(each, model) for each in problem.objectives(0.0, 0.0)]
        theta = np.pad(model.theta, ((0, model.family.own_terms), (0, 0)))  # its cut-points need no moving
        thetas = np.hsplit(objectives[0].design.from_user_units(theta), len(objectives))
        found = np.array([2 * point.value for point in evaluate_together(objectives, thetas)])
        if not np.isfinite(found).all():
            raise why_not_finite(source, model.encoding)
        deviance = np.array(statistics.deviance)
        if (np.abs(found - deviance) > 1e-6 * deviance + 1e-12 * max(*statistics.null_deviance, 1e-9)).any():
            raise other_rows(f"their deviance is {found.sum():.8g}, where its own is {deviance.sum():.8g}")
        losses, by_cluster = (deviance / 2).tolist(), statistics.clusters > 0
        yield (
            Optimum(model, objectives, thetas, losses, statistics.errors, by_cluster, source),
            problem.source,
        )


def _without_dependent_terms(objective: Objective, model: Model) -> Objective:
    free = objective.free.copy()
    free[1 + model.encoding.places[list(model.not_estimable)]] = False
    return replace(objective, free=free)
