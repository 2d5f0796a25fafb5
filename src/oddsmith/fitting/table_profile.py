"""A model's profile from one pass over a table. All is exact but the quantiles of very many rows."""

from collections.abc import Collection
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.inputs import Inputs
from oddsmith.diagnostics.contributions import pieces
from oddsmith.fitting.twins import twin_levels
from oddsmith.model import Model
from oddsmith.model.profile import Part, Profile
from oddsmith.model.ranges import Ranges
from oddsmith.partitions.threads import in_parallel
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.source import Source

# Quantiles come from a sample of so many cells, but never of fewer rows than this.
_FILE_CELLS, _FRAME_CELLS, _FEWEST_ROWS = 1_000_000, 100_000, 1000


class _Sums(NamedTuple):
    parts: tuple[Part, ...]
    weight: float
    means: Array
    squares: Array
    """Of each part, weighted and about its mean."""
    least: Array
    greatest: Array
    missing: Array
    """These three are of each number column. The last is a weight."""

    def joined(self, other: "_Sums") -> "_Sums":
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
        )


def profile_of_table(model: Model, source: Source, weight: float) -> Profile:
    encoding, cells = model.encoding, _FRAME_CELLS if model.spec.files is None else _FILE_CELLS
    size = sample_size(cells, encoding.n_columns, model.record.rows_used, weight)
    tabled: dict[Part, tuple[Array, Array]] = {
        (column,): _moments(values.T, shares)
        for column, values, shares in encoding.tabled_contributions(model.coef)
    }
    others = {column for column in range(encoding.n_columns) if (column,) not in tabled}
    found, samples = source.total(partial(_of_chunk, model, others if tabled else None, size / weight))
    sums = reduce(_Sums.joined, found)
    ranges, variances = _ranges(sums, np.hstack(samples)), sums.squares / sums.weight
    if encoding.is_plain:
        return Profile(None, sums.means, np.nan_to_num(np.sqrt(variances)), ranges)
    moments = tabled | dict(zip(sums.parts, zip(sums.means, variances, strict=True), strict=True))
    parts = tuple(sorted(moments, key=lambda part: (len(part), part)))
    means, variances = np.reshape([moments[part] for part in parts], (-1, 2, len(model.coef))).swapaxes(0, 1)
    twins = twin_levels(encoding, source)
    return Profile(parts, means, np.nan_to_num(np.sqrt(variances)), ranges, twins=twins)


def _ranges(sums: _Sums, sample: Array) -> Ranges:
    sample.sort()
    extremes, missing, numbers = sample[:, [0, -1]].T, np.zeros(len(sample)), len(sums.missing)
    extremes[:, :numbers], missing[:numbers] = (sums.least, sums.greatest), sums.missing / sums.weight
    return Ranges.of(sample, extremes, np.minimum(missing, 1))


def _of_chunk(
    model: Model, columns: Collection[int] | None, rate: float, chunk: Chunk
) -> tuple[list[_Sums], list[Array]]:
    if chunk.weights is not None and not chunk.weights.all():
        chunk = chunk.take(np.flatnonzero(chunk.weights))
    if not chunk.n_rows:
        return [], []

    def of_piece(piece: tuple[slice, Inputs]) -> _Sums:
        rows, inputs = piece
        return _sums(
            model, columns, inputs, np.ones(inputs.n_rows) if chunk.weights is None else chunk.weights[rows]
        )

    sums = reduce(_Sums.joined, in_parallel(of_piece, list(pieces(model, chunk.inputs))))
    rows = drawn_by_weight(chunk.weights, chunk.n_rows, rate, chunk.start)
    return [sums], [_sample(model, chunk.inputs if isinstance(rows, slice) else chunk.inputs.take(rows))]


def _sample(model: Model, inputs: Inputs) -> Array:
    """The number columns, above the scores."""
    if not inputs.n_rows:
        return np.zeros((len(model.encoding.numbers) + len(model.coef), 0))
    scores = model.encoding.block(inputs).times_once(model.theta[1:]) + model.intercept
    offsets = model.encoding.with_offsets(inputs, None)
    return np.vstack([_numbers(model, inputs), (scores if offsets is None else scores + offsets).T])


def _numbers(model: Model, inputs: Inputs) -> Array:
    cells, columns = model.encoding.cells(inputs), model.encoding.numbers
    return np.array([cells.numbers(column) for column in columns]).reshape(len(columns), inputs.n_rows)


def _sums(model: Model, columns: Collection[int] | None, inputs: Inputs, weights: Array) -> _Sums:
    numbers, parts = _numbers(model, inputs), tuple[Part, ...]()
    if model.encoding.is_plain:
        means, squares = _moments(numbers, weights)
    else:
        found = model.encoding.contributions(inputs, model.coef, columns)
        moments = [_moments(added.T, weights) for added in found.values()]
        parts, (means, squares) = tuple(found), np.reshape(moments, (-1, 2, len(model.coef))).swapaxes(0, 1)
    least, greatest, missing = numbers.min(axis=1), numbers.max(axis=1), np.zeros(len(numbers))
    for row in np.flatnonzero(np.isnan(least)):
        least[row], greatest[row] = np.fmin.reduce(numbers[row]), np.fmax.reduce(numbers[row])
        missing[row] = weights @ np.isnan(numbers[row])
    return _Sums(parts, weights.sum(), means, squares, least, greatest, missing)


def _moments(values: Array, weights: Array) -> tuple[Array, Array]:
    """Each row's weighted mean, and its weighted sum of squares about that."""
    means = values @ weights / weights.sum()
    centred = values - means[:, None]
    return means, np.square(centred, out=centred) @ weights


def sample_size(cells: int, n_columns: int, n_rows: int, weight: float) -> int:
    """Where they are few, a row for each unit of weight, so that counts act just as repeated rows do."""
    return min(max(cells // max(n_columns, 1), _FEWEST_ROWS), max(n_rows, round(weight)))


def drawn_by_weight(weights: Array | None, n_rows: int, rate: float, seed: int) -> Array | slice:
    """One row from each 1 / rate of the running weight."""
    if weights is None and rate >= 1:
        return slice(None)
    ends = np.cumsum(weights) if weights is not None else None
    weight = n_rows if ends is None else ends[-1]
    count = int(np.ceil(weight * rate))
    marks = (np.arange(count) + np.random.default_rng(seed).random(count)) / rate
    marks = marks[marks < weight]
    return marks.astype(np.intp) if ends is None else ends.searchsorted(marks, "right")
