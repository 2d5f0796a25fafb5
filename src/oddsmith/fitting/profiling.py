"""A new model's profile of its training rows.

A table gets one exact pass. A plain matrix of numbers is fitted in so few passes that another would
show, so its profile comes from the sums and the sample that the solver has already taken.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.fitting.table_profile import drawn_by_weight, profile_of_table, sample_size
from oddsmith.model import Model
from oddsmith.model.profile import Profile
from oddsmith.model.ranges import DeferredRanges, Ranges
from oddsmith.objective import Design
from oddsmith.objective.moments import moments
from oddsmith.partitions import Batch, Dataset
from oddsmith.sources.source import Source

MOST_RANGES = 1000
"""A plain matrix with more columns than this keeps only their means and standard deviations."""

# Up to this many entries, one more pass for exact means takes too little time to notice.
_CHEAP_ENTRIES = 1_000_000
_SAMPLE_CELLS = 30_000
_PERCENTILES = 100
# Sums of squares about zero lose twice the digits by which a mean exceeds its standard deviation.
_FAR_OFF = 1e3

_is_wanted: ContextVar[bool] = ContextVar("profile_is_wanted", default=True)


@contextmanager
def without_profiles() -> Iterator[None]:
    """For the fits of folds and searches, which are scored and then thrown away."""
    token = _is_wanted.set(False)
    try:
        yield
    finally:
        _is_wanted.reset(token)


def profiled(model: Model, source: Source, design: Design) -> Model:
    """The model, which nothing else has seen yet, with its profile."""
    if _is_wanted.get():
        weight = design.totals @ _undoing(model.class_weights) if model.class_weights else design.weight
        object.__setattr__(model, "profile", _profile(model, source, design, float(weight)))
    return model


@np.errstate(all="ignore")
def _profile(model: Model, source: Source, design: Design, weight: float) -> Profile:
    """`weight` is that of all the rows, before class weights."""
    encoding, dataset = model.encoding, design.dataset
    is_cheap = dataset.resident and dataset.n_rows * dataset.entries_per_row <= _CHEAP_ENTRIES
    is_table = encoding.names is not None and (is_cheap or model.spec.files is not None)
    is_its_own_block = encoding.is_plain and not model.family.couples_rows
    if not is_its_own_block or (is_table and encoding.n_columns <= MOST_RANGES):
        return profile_of_table(model, source, weight)
    survey = _without_class_weights(design.survey, model)
    rows = _without_class_weights(dataset, model) if is_cheap or is_table else survey
    return Profile(None, *_column_moments(rows, design), _sampled_ranges(model, survey, design.shift, weight))


def _undoing(class_weights: tuple[float, ...]) -> Array:
    return np.array([1 / (weight or 1) for weight in class_weights])


def _column_moments(rows: Dataset, design: Design) -> tuple[Array, Array]:
    """Means and standard deviations: those of the design, if they are of these rows and lost no digits."""
    assert design.surveyed is not None
    _, means, deviations = design.surveyed
    dense = slice(rows.dense_terms)
    if rows is design.survey and not np.count_nonzero(np.abs(means[dense]) > _FAR_OFF * deviations[dense]):
        return means, deviations
    around = means - design.shift
    around[rows.dense_terms :] = 0
    _, means, deviations = moments(rows, around=np.where(np.abs(around) > deviations, around, 0.0))
    return means + design.shift, deviations


def _sampled_ranges(model: Model, rows: Dataset, shift: Array, weight: float) -> Ranges:
    has_columns = rows.dense_terms == rows.n_terms <= MOST_RANGES
    size = sample_size(_SAMPLE_CELLS, rows.n_terms, rows.n_rows, weight)
    samples = rows.total(partial(_matrix_sample, model, shift, size / weight, has_columns))
    ordered = samples[0] if len(samples) == 1 else np.hstack(samples)
    ordered.sort()
    picked = ordered.take(_ranks(ordered.shape[1]), axis=1)
    extremes, percentiles = picked[:, :2].T, picked[:, 2:]
    return DeferredRanges(partial(Ranges.of, percentiles, len(model.coef), extremes))


def _without_class_weights(dataset: Dataset, model: Model) -> Dataset:
    if model.class_weights is None:
        return dataset
    factors = _undoing(model.class_weights)
    return dataset.mapped(
        lambda batch: batch._replace(weights=batch.weights_in(None) * factors[batch.targets])
    )


def _matrix_sample(model: Model, shift: Array, rate: float, has_columns: bool, batch: Batch) -> list[Array]:
    """The columns of some rows, if they are wanted, above their scores."""
    rows = drawn_by_weight(batch.weights, batch.n_rows, rate, batch.start)
    block = batch.block if isinstance(rows, slice) else batch.block.take(rows)
    n_columns = block.n_terms * has_columns
    sample = np.empty((n_columns + len(model.coef), block.n_rows))
    if not has_columns:
        sample[:] = (block.times_once(model.coef.T) + (model.intercept + model.coef @ shift)).T
        return [sample]
    sample[:n_columns] = (block.source if isinstance(block, DenseBlock) else block.dense() + shift).T
    np.add(model.coef @ sample[:n_columns], model.intercept[:, None], out=sample[n_columns:])
    return [sample]


@lru_cache(maxsize=64)
def _ranks(n_rows: int) -> Array:
    """The two ends, and then the middle of each hundredth of the rows."""
    count = min(n_rows, _PERCENTILES)
    return np.append([0, n_rows - 1], (np.arange(count) + 0.5) * n_rows // count).astype(np.intp)
