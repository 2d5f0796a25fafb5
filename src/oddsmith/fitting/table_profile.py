"""A model's profile from one pass over a table. All is exact but the quantiles of very many rows."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial, reduce
from math import ceil
from operator import add

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.inputs import Inputs
from oddsmith.diagnostics.contributions import pieces
from oddsmith.errors import InputError
from oddsmith.fitting.twins import twin_levels
from oddsmith.model import Model
from oddsmith.model.profile import Part, Profile
from oddsmith.model.ranges import DeferredRanges, Ranges
from oddsmith.partitions.threads import in_parallel
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.source import Source

# Quantiles come from a sample of so many cells, but never of fewer rows than this.
_FILE_CELLS, _FRAME_CELLS, _FEWEST_ROWS = 1_000_000, 100_000, 1000
# A sorted sample this small is kept until its ranges are wanted, as they would take a fifth of the fit.
_DEFERRED_CELLS = 5000
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class _Sums:
    """Over some rows. `means` and `squares` have a row for each part, or else for each plain column."""

    parts: tuple[Part, ...] | None
    weight: float
    means: Array
    squares: Array
    """Weighted, and about the means."""
    least: Array
    greatest: Array
    missing: Array
    """These three are of each number column. The last is a weight."""
    sample: list[Array]
    """The number columns of some of the rows, above their scores."""

    def __add__(self, other: "_Sums") -> "_Sums":
        """By the update of Chan, Golub and LeVeque (1979), which loses no digits."""
        weight, gap = self.weight + other.weight, other.means - self.means
        share = other.weight / weight
        return _Sums(
            self.parts,
            weight,
            self.means + share * gap,
            self.squares + other.squares + self.weight * share * gap**2,
            np.fmin(self.least, other.least),
            np.fmax(self.greatest, other.greatest),
            self.missing + other.missing,
            self.sample + other.sample,
        )

    @property
    def deviations(self) -> Array:
        return np.asarray(np.sqrt(self.squares / self.weight))

    def ranges(self, n_scores: int) -> Ranges:
        sample = np.hstack(self.sample)
        sample.sort()
        extremes, missing = sample[:, [0, -1]].T, np.zeros(len(sample))
        extremes[:, :-n_scores] = self.least, self.greatest
        missing[:-n_scores] = np.minimum(self.missing / self.weight, 1)
        make = partial(Ranges.of, sample, n_scores, extremes, missing)
        return DeferredRanges(make) if sample.size <= _DEFERRED_CELLS else make()


def profile_of_table(model: Model, source: Source, weight: float) -> Profile:
    """`weight` is that of all the rows, before class weights."""
    encoding = model.encoding
    cells = _FRAME_CELLS if model.spec.files is None else _FILE_CELLS
    rate = sample_size(cells, encoding.n_columns, model.record.rows_used, weight) / weight
    moments = _of_lone_categories(model)
    sums = reduce(add, source.total(partial(_of_chunk, model, {column for (column,) in moments}, rate)))
    ranges = sums.ranges(len(model.coef))
    if sums.parts is None:
        return Profile(None, sums.means, _finite(sums.deviations), ranges)
    moments |= dict(zip(sums.parts, zip(sums.means, sums.deviations, strict=True), strict=True))
    parts = tuple(sorted(moments, key=lambda part: (len(part), part)))
    means, deviations = _stacked([moments[part] for part in parts], len(model.coef))
    return Profile(parts, means, _finite(deviations), ranges, twins=twin_levels(encoding, source))


def profile_of_rows(model: Model, inputs: Inputs) -> Profile:
    """The moments of each part over any rows that the model has read. It has no ranges."""
    if not inputs.n_rows:
        raise InputError("X has no rows to measure the columns on.")
    sums = reduce(add, (_sums(model, None, piece, None, slice(0)) for _, piece in pieces(model, inputs)))
    return Profile(
        sums.parts, sums.means, sums.deviations, Ranges.unknown(len(model.coef)), knows_scores=False
    )


def _of_lone_categories(model: Model) -> dict[Part, tuple[Array, Array]]:
    """Their means and standard deviations follow from the levels' shares, without any rows."""
    moments: dict[Part, tuple[Array, Array]] = {}
    for column, by_level, shares in model.encoding.tabled_contributions(model.coef):
        means, variances = _moments(by_level.T, shares)
        moments[column,] = means, np.sqrt(variances)
    return moments


def _of_chunk(model: Model, lone: set[int], rate: float, chunk: Chunk) -> list[_Sums]:
    """The `lone` categories are read only on the sampled rows, whose scores need them."""
    if chunk.weights is not None and not chunk.weights.all():
        chunk = chunk.take(np.flatnonzero(chunk.weights))
    if not chunk.n_rows:
        return []
    weights, drawn = chunk.weights, drawn_by_weight(chunk.weights, chunk.n_rows, rate, chunk.start)
    others = set(range(model.encoding.n_columns)) - lone if lone else None

    def of_piece(piece: tuple[slice, Inputs]) -> _Sums:
        rows, inputs = piece
        return _sums(model, others, inputs, None if weights is None else weights[rows], _within(drawn, rows))

    sums = reduce(add, in_parallel(of_piece, list(pieces(model, chunk.inputs))))
    if not lone:
        return [sums]
    sample = np.hstack(sums.sample)
    inputs = chunk.inputs if isinstance(drawn, slice) else chunk.inputs.take(drawn)
    for added in model.encoding.contributions(inputs, model.coef, lone).values():
        sample[-len(model.coef) :] += added.T
    return [replace(sums, sample=[sample])]


def _within(drawn: Array | slice, rows: slice) -> Array | slice:
    """Those of the drawn rows that lie in a run, counted from its start."""
    if isinstance(drawn, slice):
        return drawn
    first, last = drawn.searchsorted([rows.start, rows.stop])
    return np.asarray(drawn[first:last] - rows.start)


def _sums(
    model: Model, columns: Collection[int] | None, inputs: Inputs, weights: Array | None, drawn: Array | slice
) -> _Sums:
    """Of the parts that involve `columns`, or of all. The `drawn` rows go into the sample."""
    encoding = model.encoding
    if encoding.is_plain:
        numbers = np.ascontiguousarray(encoding.block(inputs).dense().T)
        parts, (means, squares) = None, _moments(numbers, weights)
        scores = model.coef @ numbers[:, drawn]
    else:
        cells = encoding.cells(inputs)
        numbers = np.array([cells.numbers(column) for column in encoding.numbers]).reshape(-1, inputs.n_rows)
        added = encoding.contributions(inputs, model.coef, columns)
        parts = tuple(added)
        means, squares = _stacked([_moments(each.T, weights) for each in added.values()], len(model.coef))
        scores = sum(each[drawn].T for each in added.values())
    sampled = numbers[:, drawn]
    sample = np.empty((len(numbers) + len(model.coef), sampled.shape[1]))
    sample[: len(numbers)], sample[len(numbers) :] = sampled, scores + model.intercept[:, None]
    weight = inputs.n_rows if weights is None else weights.sum()
    return _Sums(parts, weight, means, squares, *_extent(numbers, weights), [sample])


def _extent(numbers: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    """The least and the greatest value in each row of `numbers`, and the weight of its missing cells."""
    least, greatest, missing = numbers.min(axis=1), numbers.max(axis=1), np.zeros(len(numbers))
    for row in np.flatnonzero(np.isnan(least)):
        least[row], greatest[row] = np.fmin.reduce(numbers[row]), np.fmax.reduce(numbers[row])
        is_missing = np.isnan(numbers[row])
        missing[row] = is_missing.sum() if weights is None else weights @ is_missing
    return least, greatest, missing


def _moments(values: Array, weights: Array | None) -> tuple[Array, Array]:
    """Each row's weighted mean, and its weighted sum of squares about that."""
    means = values.sum(axis=1) / values.shape[1] if weights is None else values @ weights / weights.sum()
    centred = values - means[:, None]
    return means, np.einsum("ij,ij->i", centred, centred if weights is None else centred * weights)


def _stacked(pairs: list[tuple[Array, Array]], n_scores: int) -> Array:
    """From two figures for each part to (2, parts, scores)."""
    return np.array(pairs).reshape(-1, 2, n_scores).swapaxes(0, 1)


def _finite(deviations: Array) -> Array:
    """The squares of huge cells overflow, and a model file cannot hold the result."""
    return deviations if np.isfinite(deviations).all() else np.nan_to_num(deviations)


def sample_size(cells: int, n_columns: int, n_rows: int, weight: float) -> int:
    """Where they are few, a row for each unit of weight, so that counts act just as repeated rows do."""
    return min(max(cells // max(n_columns, 1), _FEWEST_ROWS), max(n_rows, round(weight)))


def drawn_by_weight(weights: Array | None, n_rows: int, rate: float, start: int) -> Array | slice:
    """One row from each 1 / rate of the running weight, at places that no cycle in the rows can match."""
    if weights is None and rate >= 1:
        return slice(None)
    ends = np.cumsum(weights) if weights is not None else None
    weight = n_rows if ends is None else ends[-1]
    strata = np.arange(ceil(weight * rate))
    turns = (strata + (start + 1)) * _GOLDEN_RATIO
    marks: Array = (strata + (turns - np.floor(turns))) / rate
    marks = marks[marks < weight]
    return marks.astype(np.intp) if ends is None else ends.searchsorted(marks, "right")
