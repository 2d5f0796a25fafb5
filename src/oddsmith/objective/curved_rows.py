"""The rows of a Hessian: each with its curvature, centred, and perhaps drawn as a sample."""

from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.objective.objective import Objective, Point, scores_of
from oddsmith.objective.sampling import draw
from oddsmith.partitions import Batch

Change = Callable[[Batch], Batch]

# A thin term gets about this many sampled rows of its own.
_ROWS_PER_THIN_TERM = 60
_CACHED_ENTRIES = 60_000


def curvature_of(batch: Batch) -> Array:
    assert batch.curvature is not None
    return batch.curvature


def curver(objective: Objective, point: Point) -> Change:
    family, fold, theta, kept = objective.family, objective.fold, point.theta, point.scores

    def curve(batch: Batch) -> Batch:
        if family.quadratic:
            scores = np.zeros((batch.block.n_rows, 1))
        else:
            scores = scores_of(batch, theta) if kept is None else kept[batch.span]
        weights = batch.weights if fold is None else batch.weights_in(fold)
        curvature = family.curvature(scores, batch.targets)
        return Batch(
            batch.block, batch.targets, weights, curvature=curvature, sets=batch.sets, start=batch.start
        )

    return curve


def centred_rows(batch: Batch, centre: Array, single: bool) -> Batch:
    block = batch.block.shifted(centre)
    if not single:
        return batch._replace(block=block)
    # Curvature this small adds nothing, and would be a slow subnormal number in single precision.
    curvature = np.where(curvature_of(batch) < 1e-15, 0, curvature_of(batch)).astype(np.float32)
    weights = batch.weights_in(None).astype(np.float32)
    return batch._replace(block=block.single(), weights=weights, curvature=curvature)


def chooser(
    objective: Objective, theta: Array, curve: Change, size: int, single: bool, pilot: bool
) -> Change:
    """Keeps about `size` rows in all, by their curvature, and more of those that hold a thin term."""
    family, centre = objective.family, objective.design.centre
    thin = np.empty(0, np.intp) if pilot else objective.design.thin_terms
    total, thin_rates = _sampling_rates(objective, theta, thin)
    # An indicator is its own square, so its part takes one product and no copy.
    is_plain = np.isin(thin, objective.design.indicators)
    plain_rates, others = np.zeros((len(centre), 1)), thin[~is_plain]
    plain_rates[thin[is_plain]] = thin_rates[thin[is_plain]]
    thin_rates -= plain_rates
    run = max(_CACHED_ENTRIES // (max(len(others), 1) if _are_few(others, len(centre)) else len(centre)), 200)

    def choose(batch: Batch) -> Batch:
        batch = curve(batch)
        block, weights = batch.block, batch.weights_in(None)
        rates = np.full((block.n_rows, 1), size / total)
        if is_plain.any():
            rates += np.abs(block.times(plain_rates))
        for start in range(0, block.n_rows if len(others) else 0, run):
            squares, terms = _squares(block.rows(start, min(start + run, block.n_rows)), others, centre)
            rates[start : start + run] += squares.times(thin_rates[terms])
        chances = weights * family.diagonal(curvature_of(batch)).sum(axis=1) * rates[:, 0]
        return centred_rows(draw(batch, weights, chances, seed=size), centre, single)

    return choose


def _sampling_rates(objective: Objective, theta: Array, thin: Array) -> tuple[float, Array]:
    """The survey's estimate of the total curvature, and a chance per unit of each thin term's."""
    design, family = objective.design, objective.family
    curve = curver(objective, Point(theta, 0.0, theta))

    def sums(batch: Batch) -> tuple[float, Array]:
        batch, totals = curve(batch), np.zeros((len(design.centre), 1))
        weights = batch.weights_in(None) * family.diagonal(curvature_of(batch)).sum(axis=1)
        if len(thin):
            squares, terms = _squares(batch.block, thin, design.centre)
            totals[terms] = squares.t_times(weights[:, None])
        return weights.sum(), totals

    total, squares = design.survey.total(sums, width=family.width)
    rates = np.zeros_like(squares)
    rates[thin] = _ROWS_PER_THIN_TERM / np.maximum(squares + objective.penalty.diagonal[1:], 1e-200)[thin]
    return max(float(total), 1e-300), rates


def _are_few(terms: Array, among: int) -> bool:
    return 8 * len(terms) < among


def _squares(block: Block, thin: Array, centre: Array) -> tuple[Block, Array | slice]:
    """The squares of the thin terms, or of all where picking would take longer; and which terms they are."""
    if _are_few(thin, block.n_terms):
        return block.columns(thin).shifted(centre[thin]).squared(), thin
    return (block.shifted(centre) if centre[thin].any() else block).squared(), slice(None)
