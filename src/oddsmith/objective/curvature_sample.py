"""A sample of rows for a Hessian, drawn in proportion to their curvature.

A *thin* term is rare or heavy-tailed, so that such a sample could miss the rows that give it curvature.
Those rows get a further chance, in proportion to the term's square.
"""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.families import Family
from oddsmith.objective.curved_rows import BatchMap, centred_batch, curvature_at, curvature_of
from oddsmith.objective.objective import Objective, Point
from oddsmith.objective.sampling import draw
from oddsmith.partitions import Batch

# A thin term gets about this many sampled rows of its own.
_ROWS_PER_THIN_TERM = 60
# Squares are made for a run of rows at a time, so that they stay in the cache.
_CACHED_ENTRIES, _SHORTEST_RUN = 60_000, 200
# Below this share of the terms, picking some out is quicker than squaring them all.
_FEW = 1 / 8


def sampler(objective: Objective, point: Point, size: int, single: bool, thin: Array) -> BatchMap:
    """Keeps about `size` rows in all, and more of those that hold a `thin` term."""
    family, centre, curve = objective.family, objective.design.centre, curvature_at(objective, point)
    total, thin_rates = _sampling_rates(objective, point.theta, thin)
    # An indicator is its own square, so its part takes one product and no copy.
    is_indicator = np.isin(thin, objective.design.indicators)
    indicators, others = thin[is_indicator], thin[~is_indicator]
    indicator_rates = np.zeros_like(thin_rates)
    indicator_rates[indicators], thin_rates[indicators] = thin_rates[indicators], 0.0

    def sample(batch: Batch) -> Batch:
        batch = curve(batch)
        rates: Array | float = size / total
        if len(indicators):
            rates += np.abs(batch.block.times(indicator_rates)[:, 0])
        if len(others):
            rates += _squares_times(batch.block, others, centre, thin_rates)
        drawn = draw(batch, batch.weights_in(None), _row_curvatures(family, batch) * rates, seed=size)
        return centred_batch(drawn, centre, single)

    return sample


def _row_curvatures(family: Family, batch: Batch) -> Array:
    curvatures: Array = family.diagonal(curvature_of(batch)).sum(axis=1)
    return curvatures if batch.weights is None else curvatures * batch.weights


def _sampling_rates(objective: Objective, theta: Array, thin: Array) -> tuple[float, Array]:
    """The survey's estimate of the total curvature, and a chance per unit of each thin term's."""
    design, family = objective.design, objective.family
    curve = curvature_at(objective, Point(theta, 0.0, theta))

    def sums(batch: Batch) -> tuple[float, Array]:
        weights, totals = _row_curvatures(family, curve(batch)), np.zeros((len(design.centre), 1))
        if len(thin):
            squares, terms = _squares(batch.block, thin, design.centre)
            totals[terms] = squares.t_times(weights[:, None])
        return weights.sum(), totals

    total, squares = design.survey.total(sums, width=family.width)
    rates = np.zeros_like(squares)
    rates[thin] = _ROWS_PER_THIN_TERM / np.maximum(squares + objective.penalty.diagonal[1:], 1e-200)[thin]
    return max(float(total), 1e-300), rates


def _squares_times(block: Block, thin: Array, centre: Array, rates: Array) -> Array:
    squared_terms = len(thin) if len(thin) < _FEW * block.n_terms else block.n_terms
    run, products = max(_CACHED_ENTRIES // squared_terms, _SHORTEST_RUN), np.empty(block.n_rows)
    for start in range(0, block.n_rows, run):
        squares, terms = _squares(block.rows(start, min(start + run, block.n_rows)), thin, centre)
        products[start : start + run] = squares.times(rates[terms])[:, 0]
    return products


def _squares(block: Block, thin: Array, centre: Array) -> tuple[Block, Array | slice]:
    """The squares of the thin terms, or of all where picking would take longer; and which terms they are."""
    if len(thin) < _FEW * block.n_terms:
        return block.columns(thin).shifted(centre[thin]).squared(), thin
    return (block.shifted(centre) if centre[thin].any() else block).squared(), slice(None)
