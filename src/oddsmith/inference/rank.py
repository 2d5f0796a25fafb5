"""Which terms the earlier ones determine."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import Gaussian
from oddsmith.objective import Hessian, Objective, Penalty
from oddsmith.partitions import Batch
from oddsmith.solvers.factor import Triangle

DEPENDENT = 1e-11
"""A unit-length column is dependent if less than this is left of it beside the earlier ones."""
_PLAINLY_INDEPENDENT = 1e-4
# QR's own rounding grows with the rows up to this. It can be most of what common terms leave of a rare one.
_MOST_QR_ROUNDING = 1e-13
ROUNDING = 2 * np.finfo(float).eps
"""Variation below this share of a column's distance from zero is the rounding of its cells."""


def dependent_terms(objective: Objective, order: Array) -> Array:
    """The rows of theta that are unpenalised, and determined by such rows earlier in `order`."""
    candidates, none = objective.unpenalised, Penalty.none(objective.dataset.n_terms)
    plain = replace(objective, family=Gaussian(), penalty=none, free=candidates)
    hessian = Hessian.at(plain, none.l2)
    origin = np.zeros(len(candidates))
    origin[1:] = np.abs(objective.design.centre + objective.design.shift)
    # Columns that are independent on some rows are independent on all.
    for rows in dict.fromkeys([objective.design.survey, objective.dataset]):
        own = hessian if rows is hessian.rows else replace(hessian, rows=rows)
        gram = own.matrix()
        # Only with an intercept is there an origin, and the first entry is then the rows' weight.
        squares = gram.diagonal()
        noise = ROUNDING * origin[candidates] * np.sqrt(squares[:1] / (squares + 1e-300))
        is_coarse = np.count_nonzero(noise[squares > 0] > 0.01 * _PLAINLY_INDEPENDENT)
        if not is_coarse and factor_of_independent(gram, own.rounding):
            return np.zeros(0, np.intp)
    order = order[candidates[order]]
    places = np.cumsum(candidates)[order] - 1
    independent = None if is_coarse else _plainly_independent(hessian, gram[np.ix_(places, places)], order)
    if independent is None:
        least_noise = min(ROUNDING * hessian.rows.n_rows**0.5 / 2, _MOST_QR_ROUNDING)
        independent = independent_columns(hessian.triangle()[:, places], noise[places].clip(least_noise))
    dependent: Array = order[~independent]
    return dependent


def factor_of_independent(gram: Array, rounding: float) -> Triangle | None:
    """None unless every term is far from dependent."""
    triangle = Triangle.by_cholesky(gram, _PLAINLY_INDEPENDENT)
    return triangle if triangle and triangle.doubtful_step(rounding) is None else None


def _plainly_independent(hessian: Hessian, gram: Array, order: Array) -> Array | None:
    """QR's answer at a fraction of its cost, if each term is either far from dependent or exactly so."""
    lengths = np.sqrt(gram.diagonal())
    gram.flat[:: len(gram) + 1] += np.where(lengths > 0, 0.0, 1.0)
    nudged = Triangle.by_cholesky(gram + np.diag(1e-13 * gram.diagonal()), 0.0)
    if nudged is None:
        return None
    independent: Array = (nudged.pivots > _PLAINLY_INDEPENDENT) & (lengths > 0)
    kept, suspects = np.flatnonzero(independent), np.flatnonzero(~independent & (lengths > 0))
    triangle = factor_of_independent(gram[np.ix_(kept, kept)], hessian.rounding)
    if triangle is None:
        return None
    if not len(suspects):
        return independent
    # A Gram matrix has only half the digits, so what is left of each suspect is measured on the rows.
    earlier = triangle.half_solve(gram[np.ix_(kept, suspects)]) * (kept[:, None] < suspects)
    combinations = np.zeros((len(hessian.theta), len(suspects)))
    combinations[order[kept]] = -triangle.back_solve(earlier)
    combinations[order[suspects], np.arange(len(suspects))] = 1.0
    curved = hessian.curved

    def squares(batch: Batch) -> Array:
        batch = curved(batch)
        return np.asarray(
            batch.weights_in(None) @ np.square(batch.block.times(combinations[1:]) + combinations[0])
        )

    left = np.sqrt(hessian.rows.total(squares, width=len(suspects)))
    return independent if (left <= DEPENDENT * lengths[suspects]).all() else None


def independent_columns(columns: Array, noise: Array | None = None) -> Array:
    """Gram-Schmidt in the given order, which passes over a dependent column as plain QR cannot.

    `noise` is the share of each column that is rounding. Extra entries carry it through the same steps.
    """
    size, count = columns.shape
    noise = np.zeros(count) if noise is None else noise
    noisy = np.flatnonzero(noise > 1e-3 * DEPENDENT)
    basis = np.zeros((min(size, count), size + len(noisy)))
    independent, rank = np.zeros(count, bool), 0
    for position, column in enumerate(np.ascontiguousarray(columns.T)):
        left = np.append(column / (np.linalg.norm(column) or 1.0), noise[position] * (noisy == position))
        for _ in range(2):  # the second round removes what rounding left of the first
            left -= (basis[:rank, :size] @ left[:size]) @ basis[:rank]
        length = np.linalg.norm(left[:size])
        if length > max(DEPENDENT, np.abs(left[size:]).max(initial=0.0)) and rank < len(basis):
            basis[rank], independent[position] = left / length, True
            rank += 1
    return independent
