"""Columns that alone predict the target almost perfectly, found on a sample of the rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import log

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded, Values
from oddsmith.columns.inputs import Inputs
from oddsmith.diagnostics.assessment import Leak
from oddsmith.diagnostics.leaks import explained_by
from oddsmith.fitting.selection.splits import Population, rows_of
from oddsmith.selection.folds import sampling_keys
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.sample import sample_of

ALMOST_PERFECT = 0.93
_SAMPLE_ROWS = 4000
_SAMPLE_ENTRIES = 4_000_000
_MOST_COLUMNS = 200
_MOST_LEAKS = 10
_MOST_TARGETS = 30
# The log of the odds against some column fitting so few rows by chance.
_LUCK = 7.0


def find_leaks(rows: Population, seed: int) -> tuple[Leak, ...]:
    chunk = _sample(rows, seed)
    if chunk.inputs.n_rows < 2:
        return ()
    weights = chunk.row_weights
    centred, information = _centred_targets(chunk.targets, weights)
    if information < _LUCK + log(max(chunk.inputs.n_columns, 1)) or not centred.any():
        return ()
    leaks = []
    for position, column in _suspects(chunk.inputs, centred * weights[:, None]):
        values = column.codes if isinstance(column, Coded) else column.astype(float)
        is_ordered = not isinstance(column, Coded)
        leaks.append(Leak(chunk.inputs.name(position), explained_by(values, is_ordered, centred, weights)))
    likely = [leak for leak in leaks if leak.explained >= ALMOST_PERFECT]
    return tuple(sorted(likely, key=lambda leak: -leak.explained)[:_MOST_LEAKS])


def _sample(rows: Population, seed: int) -> Chunk:
    """Rare classes are kept in force. Of a group only one row is, as the others would give it away."""
    rates = np.minimum(1.0, _SAMPLE_ROWS / rows.n_classes / np.maximum(rows.count.rows, 1))
    chunk = sample_of(rows.source.mapped(partial(_thinned, rates=rates, seed=seed)), 2 * _SAMPLE_ROWS)
    if chunk.groups is None:
        return chunk
    order = np.random.default_rng(seed).permutation(len(chunk.groups))
    return chunk.take(order[np.unique(chunk.groups[order], return_index=True)[1]])


def _thinned(chunk: Chunk, rates: Array, seed: int) -> Chunk:
    rows, matrix = rows_of(chunk)._replace(groups=None), chunk.inputs.matrix
    entries = chunk.inputs.n_columns if matrix is None else matrix.entries_per_row
    chances = rates[rows.classes]
    if rates.min() < 1:
        chances = chances * min(1.0, _SAMPLE_ENTRIES / _SAMPLE_ROWS / max(entries, 1))
    kept = np.flatnonzero((sampling_keys(rows, seed) < chances) & rows.present)
    weights = (1.0 if chunk.weights is None else chunk.weights[kept]) / chances[kept]
    return replace(chunk if len(kept) == len(chances) else chunk.take(kept), weights=weights)


def _centred_targets(targets: Values, weights: Array) -> tuple[Array, float]:
    """The centred target, as indicators for classes; and the log of the number of ways to arrange it."""
    if isinstance(targets, Coded):
        counts = np.bincount(targets.codes)
        commonest = np.argsort(-counts, kind="stable")[: _MOST_TARGETS if len(counts) > 2 else 1]
        centred = (targets.codes[:, None] == commonest).astype(float)
        information = float(-counts[counts > 0] @ np.log(counts[counts > 0] / counts.sum()))
    else:
        centred, information = targets[:, :_MOST_TARGETS] - targets[0, :_MOST_TARGETS], float(len(targets))
    return centred - weights @ centred / weights.sum(), information


def _suspects(inputs: Inputs, weighted_targets: Array) -> Iterator[tuple[int, Values]]:
    """Every category, and the number columns that are most correlated with the target."""
    columns, matrix = inputs.as_columns(), inputs.matrix
    if matrix is not None and not columns:
        ones = np.ones((inputs.n_rows, 1))
        variation = matrix.squared().t_times(ones)[:, 0] - matrix.t_times(ones)[:, 0] ** 2 / len(ones)
        chosen = _strongest(matrix.t_times(weighted_targets), variation)
        yield from zip(chosen.tolist(), matrix.columns(chosen).dense().T, strict=True)
        return
    numbers = [at for at, column in enumerate(columns) if not isinstance(column, Coded)]
    yield from ((at, column) for at, column in enumerate(columns) if isinstance(column, Coded))
    if len(numbers) > _MOST_COLUMNS:
        values = np.nan_to_num(np.array([columns[at] for at in numbers], float))
        chosen = _strongest(values @ weighted_targets, values.var(axis=1))
        numbers = [numbers[at] for at in chosen]
    yield from ((at, columns[at]) for at in numbers)


def _strongest(products: Array, variation: Array) -> Array:
    fit = np.square(products).sum(axis=1) / np.where(variation > 0, variation, np.inf)
    return np.sort(np.argsort(-fit, kind="stable")[:_MOST_COLUMNS])
