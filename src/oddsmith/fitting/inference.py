"""Statistics that need a model's training rows again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from math import isclose
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.fitting.problem import encoded, why_not_finite
from oddsmith.fitting.rows import count_rows
from oddsmith.fitting.source import Source
from oddsmith.fitting.targets import Classes
from oddsmith.inference import Summary
from oddsmith.inference.column_tests import ColumnTests, compare_columns
from oddsmith.inference.covariance import Optimum, errors_for, statistics_of, stored_roots, theta_rows
from oddsmith.inference.effects import MarginalEffects, average_effects
from oddsmith.inference.measure import measure
from oddsmith.inference.profile import profile
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.model.statistics import Errors
from oddsmith.objective import Design, NotFinite, Objective, Penalty, evaluate_together
from oddsmith.partitions.threads import own_threads


def profile_intervals(model: Model, source: Source, level: float = 0.95) -> Summary:
    with _revisited(model, source) as optimum:
        return profile(optimum, level)


def column_tests(model: Model, source: Source) -> ColumnTests:
    with _revisited(model, source) as optimum:
        return compare_columns(optimum, stored_roots(model))


def marginal_effects(model: Model, source: Source, level: float = 0.95) -> MarginalEffects:
    with _revisited(model, source) as optimum:
        return average_effects(optimum, stored_roots(model), level)


def with_errors(model: Model, source: Source, errors: Errors) -> Model:
    """The same fit with another kind of standard errors."""
    Spec(errors=errors)  # refuses an unknown kind
    with _revisited(model, source) as optimum:
        return replace(model, statistics=measure(replace(optimum, errors=errors_for(model, errors))))


def covariance_roots(model: Model, source: Source) -> list[Array]:
    """For a model that is too large to have kept them."""
    with _revisited(model, source) as optimum:
        return list(optimum.roots())


@contextmanager
def _revisited(model: Model, source: Source) -> Iterator[Optimum]:
    """The model at its optimum on these rows, which are refused unless they give its deviance."""
    statistics = statistics_of(model)
    with own_threads(), np.errstate(all="ignore"):
        try:
            objectives = _objectives(model, source)
        except NotFinite:
            raise why_not_finite(source, model.encoding) from None
        thetas = np.hsplit(objectives[0].design.from_user_units(model.theta), len(objectives))
        found = np.array([2 * point.value for point in evaluate_together(objectives, thetas)])
        if not np.isfinite(found).all():
            raise why_not_finite(source, model.encoding)
        deviance = np.array(statistics.deviance)
        if (np.abs(found - deviance) > 1e-6 * deviance + 1e-12 * max(*statistics.null_deviance, 1e-9)).any():
            raise _other_rows(f"their deviance is {found.sum():.8g}, where its own is {deviance.sum():.8g}")
        yield Optimum(model, objectives, thetas, (deviance / 2).tolist(), statistics.errors)


def _objectives(model: Model, source: Source) -> list[Objective]:
    """Those of the fit, made from the model's own encoding and classes."""
    encoding, expected = model.encoding, statistics_of(model).observations
    options = Spec(missing=encoding.missing, drop_unlabelled=True, target=model.target)
    rows, tally, _ = count_rows(source, options)
    codes = _class_codes(model, tally.labels)
    if model.training.class_weights and (left_out := tally.labels.keys() - codes.keys()):
        rows, tally, _ = count_rows(source, replace(options, class_weight=dict.fromkeys(left_out, 0)))
    if not isclose(tally.weight, expected, rel_tol=1e-9):
        raise _other_rows(f"they count as {tally.weight:,.10g} rows, where it had {expected:,.10g}")
    classes, totals, n_scores = None, np.array([tally.weight]), len(model.intercept)
    if model.classes is not None:
        if tally.labels.keys() != codes.keys() or len(set(codes.values())) < len(model.classes):
            raise _other_rows("their labels differ")
        totals = np.bincount(list(codes.values()), [tally.labels[label] for label in codes])
        weights = np.array(model.training.class_weights) if model.training.class_weights else None
        classes = Classes(model.classes, codes, totals, weights)
        totals = totals if weights is None else totals * weights
    width = model.family.width
    if tally.offset_columns not in (0, width) or (classes is None and tally.outputs != n_scores):
        raise _other_rows("y or the offset has another number of columns")
    dataset = rows.dataset(partial(encoded, encoding=encoding, classes=classes), tally.rows)
    design = Design.of(dataset, totals, model.training.intercept)
    zeros = np.zeros((encoding.block_width + 1, 1))
    free = np.isin(np.arange(len(zeros)), theta_rows(model))
    outputs = model.family.outputs(len(totals), n_scores)
    return [Objective(design, model.family, Penalty(zeros, zeros), free, output) for output in outputs]


def _class_codes(model: Model, labels: dict[Any, float]) -> dict[Any, int]:
    """The class of each of the labels that the model knows."""
    known = [] if model.classes is None else model.classes.tolist()
    if model.against_rest:
        return {label: int(str(label) == known[1]) for label in labels}
    return {label: code for code, label in enumerate(known) if label in labels}


def _other_rows(reason: str) -> InputError:
    return InputError(
        f"These are not the rows that the model was fitted to: {reason}. "
        "Pass the same X, y, sample_weight and offset as to fit."
    )
