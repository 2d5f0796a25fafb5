"""Which form the Hessian should take, and from how many rows. Only speed depends on it."""

from typing import NamedTuple

import numpy as np

from oddsmith.objective import Objective
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.l1.working_set import WorkingSet

LARGEST_GRAM = 4000
"""The most coordinates whose Hessian is written out."""
_LARGEST_STREAMED_MULTIPLIER = 4
"""Columns of rows that do not fit in memory come from a sample no larger than this."""
# Seconds for each piece of work.
_FLOP, _SPARSE_PAIR, _GRAM_ENTRY = 1e-11, 4e-10, 3e-9
_DENSE_ENTRY, _SPARSE_ENTRY, _COLUMN_ENTRY = 2e-10, 1.8e-9, 6e-10
_SWEEPS_PER_STEP, _SWEEPS_PER_MATRIX = 15, 40
_SAMPLE_ROWS_PER_TERM = 20
_COPIED_ENTRIES = 30_000_000


class Sizing(NamedTuple):
    as_gram: bool
    rows: int
    seconds: float
    """To form a Gram matrix."""


def sizing(
    objective: Objective, costs: Costs, working: WorkingSet, needs_gram: bool, multiplier: float, is_far: bool
) -> Sizing:
    """A sample is `multiplier` times the usual size. Far from the optimum, a matrix serves a single step."""
    dataset, rows, size = objective.dataset, costs.rows, len(working.places)
    entries, gram_row, sweep_row = _row_costs(objective, working)
    # Scaling, adding up and then sweeping the matrix.
    handling = size * size * (_GRAM_ENTRY + _SWEEPS_PER_MATRIX * _DENSE_ENTRY)
    least = _SAMPLE_ROWS_PER_TERM * len(working.terms) * objective.family.width**0.5
    sample = multiplier * max(least, 0.7 * costs.one_pass / (gram_row + 3 * costs.row_product))
    is_small = sample < rows / 2 and sample * dataset.entries_per_row < _COPIED_ENTRIES / 4
    used = int(sample) if is_small and costs.is_dense and objective.design.pilot_rows is not None else rows
    sweeps = _SWEEPS_PER_STEP if is_far and not costs.is_dense else 1.5 * _SWEEPS_PER_MATRIX
    is_quicker = used * gram_row + handling < sweeps * rows * sweep_row
    prefers_gram = size <= LARGEST_GRAM and (needs_gram or is_quicker or not dataset.resident)
    if prefers_gram or objective.penalty.blocks or objective.family.couples_rows:  # columns cannot hold these
        return Sizing(True, used, used * gram_row + costs.draw(used) + size * size * _GRAM_ENTRY)
    # Columns are a copy, so they come from a sample where all rows would take too much memory.
    if dataset.resident and not costs.is_dense:
        return Sizing(False, rows, 0.0)
    share = multiplier if dataset.resident else min(multiplier, _LARGEST_STREAMED_MULTIPLIER) / 8
    return Sizing(False, int(min(share * _COPIED_ENTRIES / (entries + objective.family.width), rows)), 0.0)


def _row_costs(objective: Objective, working: WorkingSet) -> tuple[float, float, float]:
    """A row's entries in the working terms, and its seconds in a Gram matrix and in a sweep."""
    dataset, terms, size = objective.dataset, len(working.terms) + 1, len(working.places)
    dense = int(np.searchsorted(working.terms, dataset.dense_terms)) + 1
    # The terms that matter are mostly common ones, which hold much of a sparse row.
    share = ((terms - dense) / max(dataset.n_terms - dataset.dense_terms, 1)) ** 0.2
    sparse = min(terms - dense, share * max(dataset.entries_per_row - dataset.dense_terms, 0))
    sweep = (dense + sparse) * (_SPARSE_ENTRY if sparse else _COLUMN_ENTRY) * size / terms
    if objective.family.width > 1:
        return dense + sparse, size * size * _FLOP + size * 2e-9, 2 * sweep
    gram = dense * dense * _FLOP + dense * (sparse + 3) * _DENSE_ENTRY + sparse * sparse * _SPARSE_PAIR
    return dense + sparse, gram + 1e-8 + dataset.entries_per_row * _DENSE_ENTRY, sweep
