"""How many independent cases some rows are worth, given their weights and groups."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.row_keys import feature_keys, target_keys

_MOST_OUTCOMES = 30
# Copies agree in their target. Rows that agree less than this are alike by nature.
_CORRELATION_OF_COPIES = 0.9


def independent_weights(chunk: Chunk, weights_are_counts: bool | None) -> Array:
    """Weights that add up to the number of independent cases, for a method that holds no rows out.

    A weight that is no count only sets a row's share. A group's rows are discounted by Kish's design effect,
    1 + (rows - 1) · ρ, where ρ is the target's correlation within groups: four copies count as one row.
    """
    weights = chunk.row_weights
    if not weights_are_counts and weights.any():
        weights = weights * (weights.sum() / (weights @ weights))
    if chunk.groups is None:
        return weights
    counts = weights if weights_are_counts else np.ones(len(weights))
    group = np.unique(chunk.groups, return_inverse=True)[1]
    sizes = np.bincount(group, counts).clip(1)
    correlation = _correlation_within(chunk, group, counts)
    design_effects = 1 + (sizes[group] - 1) * correlation
    if correlation < _CORRELATION_OF_COPIES and (times := _times_stacked(chunk, counts)) > 1:
        design_effects = design_effects.clip(max=times)
    return np.asarray(weights / design_effects)


def _times_stacked(chunk: Chunk, counts: Array) -> int:
    """How many times over a class's rows occur, where the groups are only rows with the same features.

    Among columns of few values, what else such rows have in common is the very signal that is sought.
    """
    keys, targets = feature_keys(chunk.inputs), chunk.targets
    if chunk.groups is None or not np.array_equal(keys.view(np.int64), chunk.groups):
        return 1
    _, first, row = np.unique(keys ^ target_keys(targets), return_index=True, return_inverse=True)
    repeats = np.bincount(row, counts).astype(np.int64)
    classes = targets.codes[first] if isinstance(targets, Coded) else np.zeros(len(first))
    by_class = (repeats[(classes == code) & (repeats > 0)] for code in np.unique(classes))
    return max(int(np.gcd.reduce(own)) for own in by_class)


def _correlation_within(chunk: Chunk, group: Array, counts: Array) -> float:
    """The share of the target's variance that lies between groups. Each row stands for so many."""
    targets, rows, sizes = chunk.targets, counts.sum(), np.bincount(group, counts)
    if isinstance(targets, Coded):
        commonest = np.argsort(-np.bincount(targets.codes, counts), kind="stable")[:_MOST_OUTCOMES]
        targets = (targets.codes[:, None] == commonest).astype(float)
    means = np.column_stack([np.bincount(group, counts * column) / sizes.clip(1) for column in targets.T])
    within = (counts @ np.square(targets - means[group])).sum() / max(rows - np.count_nonzero(sizes), 1)
    overall = (counts @ np.square(targets - counts @ targets / max(rows, 1))).sum() / max(rows - 1, 1)
    return float(np.clip(1 - within / overall, 0, 1)) if overall > 0 else 0.0
