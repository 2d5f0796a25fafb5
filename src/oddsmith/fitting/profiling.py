"""A new model's profile of its training rows.

A table gets one exact pass. A plain matrix of numbers is fitted in so few passes that another would
show, so its profile comes from the sums and the sample that the solver has already taken.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.columns.inputs import Inputs
from oddsmith.diagnostics.contributions import pieces
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.source import Source
from oddsmith.model import Model
from oddsmith.model.profile import Part, Profile
from oddsmith.model.ranges import DeferredRanges, Ranges
from oddsmith.objective import Design
from oddsmith.objective.moments import moments
from oddsmith.partitions import Batch, Dataset
from oddsmith.partitions.threads import in_parallel

MOST_RANGES = 1000
"""A plain matrix with more columns than this keeps only their means and standard deviations."""

_CHEAP_ENTRIES = 1_000_000
# Quantiles come from a sample of so many cells, for a file, a frame and a matrix, or of the fewest rows.
_FILE_CELLS, _FRAME_CELLS, _MATRIX_CELLS, _FEWEST_ROWS = 4_000_000, 200_000, 30_000, 1000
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
        object.__setattr__(model, "profile", _profile(model, source, design, weight))
    return model


def _profile(model: Model, source: Source, design: Design, weight: float) -> Profile:
    """`weight` is that of all the rows, before class weights."""
    encoding, dataset = model.encoding, design.dataset
    is_cheap = dataset.resident and dataset.n_rows * dataset.entries_per_row <= _CHEAP_ENTRIES
    is_table = encoding.names is not None and (is_cheap or model.spec.files is not None)
    with np.errstate(all="ignore"):
        if encoding.is_plain and not (is_table and encoding.n_columns <= MOST_RANGES):
            return _of_matrix(model, design, weight, is_exact=is_cheap or is_table)
        return _of_table(model, source, weight)


def _undoing(class_weights: tuple[float, ...]) -> Array:
    return np.array([1 / (weight or 1) for weight in class_weights])


def _sample_size(cells: int, n_columns: int, n_rows: int, weight: float) -> int:
    """Where they are few, a row for each unit of weight, so that counts act just as repeated rows do."""
    return min(max(cells // max(n_columns, 1), _FEWEST_ROWS), max(n_rows, round(weight)))


def _drawn(weights: Array | None, n_rows: int, rate: float, seed: int) -> Array | slice:
    """One row from each 1 / rate of the running weight."""
    if weights is None and rate >= 1:
        return slice(None)
    ends = np.cumsum(weights) if weights is not None else None
    weight = n_rows if ends is None else ends[-1]
    count = int(np.ceil(weight * rate))
    marks = (np.arange(count) + np.random.default_rng(seed).random(count)) / rate
    marks = marks[marks < weight]
    return marks.astype(np.intp) if ends is None else ends.searchsorted(marks, "right")


# ------------------------------------------------------------------------------------ a plain matrix


def _of_matrix(model: Model, design: Design, weight: float, is_exact: bool) -> Profile:
    survey = _without_class_weights(design.survey, model)
    assert design.surveyed is not None
    _, means, deviations = design.surveyed
    rows = _without_class_weights(design.dataset, model) if is_exact else survey
    if rows is not design.survey or (np.abs(means) > _FAR_OFF * deviations).any():
        around = means - design.shift
        around[rows.dense_terms :] = 0
        _, means, deviations = moments(rows, around=np.where(np.abs(around) > deviations, around, 0.0))
        means = means + design.shift
    has_ranges = survey.dense_terms == survey.n_terms <= MOST_RANGES
    size = _sample_size(_MATRIX_CELLS, survey.n_terms, survey.n_rows, weight)
    sample = survey.total(partial(_matrix_sample, model, design.shift, size / weight, has_ranges))
    ordered = sample[0] if len(sample) == 1 else np.hstack(sample)
    ordered.sort()
    picked = ordered.take(_ranks(ordered.shape[1]), axis=1)
    return Profile(None, means, deviations, DeferredRanges(picked[:, 2:], picked[:, :2].T))


def _without_class_weights(dataset: Dataset, model: Model) -> Dataset:
    if model.class_weights is None:
        return dataset
    factors = _undoing(model.class_weights)
    return dataset.mapped(
        lambda batch: batch._replace(weights=batch.weights_in(None) * factors[batch.targets])
    )


def _matrix_sample(model: Model, shift: Array, rate: float, has_ranges: bool, batch: Batch) -> list[Array]:
    """The columns of some rows, if they are wanted, above their scores."""
    rows = _drawn(batch.weights, batch.n_rows, rate, batch.start)
    block = batch.block if isinstance(rows, slice) else batch.block.take(rows)
    n_columns = block.n_terms * has_ranges
    sample = np.empty((n_columns + len(model.coef), block.n_rows))
    if not has_ranges:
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


# ------------------------------------------------------------------------------------------- a table


class _Moments(NamedTuple):
    weight: float
    means: Array
    squares: Array
    """The weighted sums of squares about the means."""

    def joined(self, other: "_Moments") -> "_Moments":
        """Chan, Golub and LeVeque's update (1979), which loses no digits."""
        weight, gap = self.weight + other.weight, other.means - self.means
        share = other.weight / weight
        return _Moments(
            weight, self.means + share * gap, self.squares + other.squares + self.weight * share * gap**2
        )


@dataclass(frozen=True)
class _Survey:
    parts: tuple[Part, ...] | None
    moments: _Moments
    extremes: Array
    missing: Array
    """The least and greatest value of each number column and score, and the weight of its missing cells."""
    samples: list[Array]

    def joined(self, other: "_Survey") -> "_Survey":
        extremes = np.array(
            [np.fmin(self.extremes[0], other.extremes[0]), np.fmax(self.extremes[1], other.extremes[1])]
        )
        moments = self.moments.joined(other.moments)
        return _Survey(
            self.parts, moments, extremes, self.missing + other.missing, self.samples + other.samples
        )


def _of_table(model: Model, source: Source, weight: float) -> Profile:
    cells = _FRAME_CELLS if model.spec.files is None else _FILE_CELLS
    size = _sample_size(cells, len(model.encoding.numbers), model.record.rows_used, weight)
    found = reduce(_Survey.joined, source.total(partial(_surveys, model, size / weight)))
    ordered = np.hstack(found.samples)
    ordered.sort()
    total, means, squares = found.moments
    ranges = Ranges.of(ordered, found.extremes, found.missing / total)
    return Profile(found.parts, means, np.nan_to_num(np.sqrt(squares / total)), ranges)


def _surveys(model: Model, rate: float, chunk: Chunk) -> list[_Survey]:
    """One for the whole chunk, or none if it has no rows that count."""
    if chunk.weights is not None and not chunk.weights.all():
        chunk = chunk.take(np.flatnonzero(chunk.weights))
    if not chunk.n_rows:
        return []

    def of_piece(piece: tuple[slice, Inputs]) -> _Survey:
        rows, inputs = piece
        weights = None if chunk.weights is None else chunk.weights[rows]
        return _survey(model, inputs, weights, _drawn(weights, inputs.n_rows, rate, chunk.start + rows.start))

    return [reduce(_Survey.joined, in_parallel(of_piece, list(pieces(model, chunk.inputs))))]


def _survey(model: Model, inputs: Inputs, weights: Array | None, drawn: Array | slice) -> _Survey:
    encoding, parts = model.encoding, None
    weights = np.ones(inputs.n_rows) if weights is None else weights
    if encoding.is_plain:
        numbers = encoding.block(inputs).dense().T
        scores, moments = model.coef @ numbers, _moments(numbers, weights)
    else:
        cells, found = encoding.cells(inputs), encoding.contributions(inputs, model.coef)
        numbers = np.reshape([cells.numbers(column) for column in encoding.numbers], (-1, inputs.n_rows))
        added = np.empty((len(found), len(model.coef), inputs.n_rows))
        for own, values in zip(added, found.values(), strict=True):
            own[:] = values.T
        parts, scores, moments = tuple(found), added.sum(axis=0), _moments(added, weights)
    values = np.vstack([numbers, scores + model.intercept[:, None]])
    extremes, missing = np.array([values.min(axis=1), values.max(axis=1)]), np.zeros(len(values))
    for row in np.flatnonzero(np.isnan(extremes[0])):
        extremes[:, row] = np.fmin.reduce(values[row]), np.fmax.reduce(values[row])
        missing[row] = weights @ np.isnan(values[row])
    return _Survey(parts, moments, extremes, missing, [values[:, drawn]])


def _moments(values: Array, weights: Array) -> _Moments:
    """Along the last axis."""
    weight = weights.sum()
    means = values @ weights / weight
    centred = values - means[..., None]
    return _Moments(weight, means, np.square(centred, out=centred) @ weights)
