"""Residuals, influence, collinearity and calibration, from a model and a source of rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.ranking import Ranking
from oddsmith.errors import InputError
from oddsmith.families import Logistic
from oddsmith.fitting.inference import revisited
from oddsmith.fitting.preparing import why_not_finite
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.restored import restored
from oddsmith.inference import hosmer_lemeshow, influence
from oddsmith.inference.hosmer_lemeshow import CalibrationTest, why_no_calibration_test
from oddsmith.inference.inflation import Inflation, inflation_of
from oddsmith.inference.influence import KINDS, SCALED_KINDS, Influence, InfluentialRows, require_one_mean
from oddsmith.inference.optimum import Optimum
from oddsmith.inference.summary import equation_names
from oddsmith.model import Model
from oddsmith.model.spec import require_count
from oddsmith.objective import Objective, scores_of
from oddsmith.partitions import Batch
from oddsmith.partitions.threads import own_threads
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.counting import numbered_rows
from oddsmith.sources.source import Source
from oddsmith.sources.trials import by_outcome

_MOST_RISKS = 1_000_000
_ROWS_NAMED = 5


def residuals(model: Model, source: Source, kind: str) -> Array:
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}; got {kind!r}.")
    if model.spec.least_squares:
        raise InputError(
            "Classes that are fitted by least squares have no residuals. Use LogisticRegression."
        )
    if kind != "response" or model.family.couples_rows:
        require_one_mean(model, f"{kind} residuals")
    if kind in SCALED_KINDS:
        return _of_influence(model, source, lambda found: found.scaled_residuals(kind))
    with _on_any_rows(model, source.mapped(numbered_rows)) as (problem, objectives, thetas):
        return _aligned(model, source, problem.source, influence.residuals(model, objectives, thetas, kind))


def leverage(model: Model, source: Source) -> Array:
    require_one_mean(model, "leverages")
    return _of_influence(model, source, lambda found: found.leverage)


def cooks_distance(model: Model, source: Source) -> Array:
    require_one_mean(model, "Cook's distances")
    return _of_influence(model, source, lambda found: found.cooks_distance)


def _of_influence(model: Model, source: Source, figure: Callable[[Influence], Array]) -> Array:
    with revisited(model, source.mapped(numbered_rows)) as (optimum, rows):
        return _aligned(model, source, rows, figure(Influence(optimum)))


def influential_rows(optimum: Optimum, rows: Source) -> InfluentialRows:
    """Of a model with one output. `rows` are those that count."""
    found = Influence(optimum)
    distances = found.cooks_distance[:, 0]
    top = np.argsort(-distances, kind="stable")[:_ROWS_NAMED]
    firsts, _ = _first_rows(rows)
    places = dict(rows.total(partial(_places, wanted=top.tolist(), firsts=firsts)))
    figures = found.plain_residuals("deviance")[top, 0], found.leverage[top, 0], distances[top]
    return InfluentialRows(np.array([places[row] for row in top.tolist()], object), *figures)


def _places(chunk: Chunk, wanted: list[int], firsts: dict[int, int]) -> list[tuple[int, str]]:
    first = firsts[chunk.start]
    return [(row, chunk.inputs.place(row - first)) for row in wanted if 0 <= row - first < chunk.n_rows]


def vif(model: Model, source: Source) -> Inflation:
    with revisited(model, source) as (optimum, _):
        return inflation_at(optimum)


def inflation_at(optimum: Optimum) -> Inflation:
    """Collinearity is a property of the columns, so the plain covariance serves for any kind of errors."""
    return inflation_of(optimum.model, optimum.root_of(next(optimum.informations())))


def calibration_test(model: Model, source: Source, groups: int, new_rows: bool) -> CalibrationTest:
    require_count("groups", groups)
    if reason := why_no_calibration_test(model):
        raise InputError(reason)
    if new_rows:
        with _on_any_rows(model, source) as (_, objectives, thetas):
            return calibration_at(model, objectives[0], thetas[0], groups, were_fitted=False)
    if model.statistics is None:
        raise InputError(
            "On its own rows, the calibration test holds only for a fit with no penalty. "
            "Pass rows that the model has not seen, with new_rows=True."
        )
    with revisited(model, source) as (optimum, _):
        return calibration_at(model, optimum.objectives[0], optimum.thetas[0], groups)


def calibration_at(
    model: Model, objective: Objective, theta: Array, groups: int = 10, were_fitted: bool = True
) -> CalibrationTest:
    ranking = objective.dataset.total(partial(_ranking, theta=theta))
    return hosmer_lemeshow.calibration_test(equation_names(model)[0], ranking, groups, were_fitted)


def _ranking(batch: Batch, theta: Array) -> Ranking:
    batch = single_trials(batch)
    logs = Logistic().log_probabilities(scores_of(batch, theta))[:, 1]
    return Ranking.of(logs, batch.targets, batch.weights_in(None), _MOST_RISKS)


def single_trials(batch: Batch) -> Batch:
    """Rows of an event, with a class code as the target and some weight, even if they came as trials."""
    if batch.targets.ndim == 1:
        if batch.weights is None or batch.weights.all():
            return batch
        return batch.take(np.flatnonzero(batch.weights))
    rows, codes, weights = by_outcome(batch.targets, batch.weights_in(None))
    return single_trials(batch.take(rows)._replace(targets=codes, weights=weights))


@contextmanager
def _on_any_rows(model: Model, source: Source) -> Iterator[tuple[Problem, list[Objective], list[Array]]]:
    """The loss of each output on rows that need not be the model's own, and its coefficients there."""
    with own_threads(), np.errstate(all="ignore"):
        problem = restored(model, source, are_its_own=False)
        objectives = problem.objectives(0.0, 0.0)
        thetas = np.hsplit(problem.design.from_user_units(model.theta), len(objectives))
        if not np.isfinite(objectives[0].evaluate(thetas[0]).value):
            raise why_not_finite(source, model.encoding)
        yield problem, objectives, thetas


def _aligned(model: Model, given: Source, kept: Source, figures: Array) -> Array:
    """From the numbered rows that were kept to all that were given, in the shape of `predict`."""
    firsts, count = _first_rows(given)
    parts = kept.total(lambda chunk: [(chunk.start, np.asarray(chunk.times), chunk.row_weights > 0)])
    parts.sort(key=lambda part: part[0])
    has_weight = np.concatenate([own for *_, own in parts])
    positions = np.concatenate([firsts[start] + times for start, times, _ in parts])
    aligned = np.full((count, figures.shape[1]), np.nan)
    aligned[positions[has_weight]] = figures[has_weight]
    if figures.shape[1] == 1:
        return aligned[:, 0]
    return aligned if model.sorting is None else aligned[:, model.sorting]


def _first_rows(source: Source) -> tuple[dict[int, int], int]:
    """How many rows come before each chunk, by its `start`; and how many there are in all."""
    firsts, count = {}, 0
    for start, size in sorted(source.total(lambda chunk: [(chunk.start, chunk.n_rows)])):
        firsts[start], count = count, count + size
    return firsts, count
