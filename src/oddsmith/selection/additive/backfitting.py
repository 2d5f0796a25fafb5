"""Fitting the terms one at a time, while each learns its variances (Hastie and Tibshirani, 1990).

No matrix holds more than one number for two terms, so the work grows with the columns, levels and classes.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block, DenseBlock
from oddsmith.families import Family
from oddsmith.partitions.threads import in_parallel
from oddsmith.selection.additive.lines import JointLines
from oddsmith.selection.additive.priors import FIRST_VARIANCES, PlacedAxis, Prior
from oddsmith.selection.additive.smoothers import (
    LEAST_VARIANCE,
    POOLING,
    Curvature,
    GridSmoother,
    LevelSmoother,
    Smoother,
)
from oddsmith.terms.assembly import Entries, as_block, crossed
from oddsmith.terms.axes import Levels

_MOST_HALVINGS = 8
# Steps go on, up to this many times as many as were asked for, while the loss moves by more than this share.
_MOST_OVERTIME, _SETTLED = 5, 0.01
# A row that the model gets badly wrong has almost no curvature, and would pull its terms without limit.
_LONGEST_ROW_STEP = 20.0
_LEAST_CURVATURE = 1e-12
# As a share of the target's variance. An exact fit would leave the Hessians no digits.
_LEAST_DISPERSION = 1e-9
# On a Hessian's diagonal, as a share of it and outright: two moves may be alike, or nothing.
_NUDGE, _TINY = 1e-9, 1e-12


class SampleTargets(NamedTuple):
    """The targets from which a model is chosen. Numbers among them have about unit variance."""

    family: Family
    targets: Array
    weights: Array
    """They add up to the number of independent cases."""
    shares: Array
    """With the same sum, but as the rows stand for the whole table, where a rare class was favoured."""
    offsets: Array | None
    null_scores: Array


class _Move(NamedTuple):
    """A change of one term's coefficients, with its effect on the intercept and the scores."""

    coefficients: Array
    intercept: Array
    scores: Array
    product: Array
    """The Hessian times `scores`, by which the residuals fall."""


def _penalty_along(smoother: Smoother | JointLines, step: Array) -> tuple[float, float]:
    """The second derivative of a term's penalty along a step, and the rate at which it falls."""
    penalised = step / smoother.prior_variances[:, None]
    return float(np.vdot(penalised, step)), -float(np.vdot(penalised, smoother.coefficients))


class Backfit:
    def __init__(self, rows: SampleTargets, is_small: bool) -> None:
        """With `is_small`, terms are written out in full, which needs no compiler."""
        self.rows, self.family, self.is_small = rows, rows.family, is_small
        self.smoothers: list[Smoother] = []
        self.intercept = rows.null_scores.copy()
        self.scores = np.zeros((self.family.width, len(rows.weights))).T + self.intercept
        if rows.offsets is not None:
            self.scores += rows.offsets
        self.dispersion, self.freedom = 1.0, 0.0
        self.pooled, self._lines = FIRST_VARIANCES.copy(), JointLines([], len(rows.weights))
        self._expected = self.family.expected(rows.targets, np.array([int(self.family.has_event)]))

    def block(self, entries: Entries) -> Block:
        block = as_block(entries)
        return DenseBlock(block.dense()) if self.is_small else block

    def smoother(self, placed: PlacedAxis, bends: bool = True) -> Smoother:
        """Of one axis. It is not yet part of the fit."""
        if isinstance(placed.axis, Levels):
            return LevelSmoother(placed, self.block(placed.entries), self.family.width)
        return self.grid_smoother([placed], placed.prior(bends))

    def grid_smoother(self, placed: Sequence[PlacedAxis], prior: Prior) -> GridSmoother:
        block = self.block(reduce(crossed, [each.entries for each in placed]))
        return GridSmoother(placed, block, prior, self.family.width)

    def linearise(self) -> None:
        """Expand the loss to second order at the present scores."""
        family, weights = self.family, self.rows.weights[:, None]
        losses, gradients = family.value_and_gradient(self.scores, self._expected)
        if family.has_dispersion:
            residual_freedom = max(weights.sum() - 1 - self.freedom, 1.0)
            self.dispersion = max(2 * float(np.vdot(losses, weights)) / residual_freedom, _LEAST_DISPERSION)
        self._weights = weights / self.dispersion
        self.loss = float(np.vdot(losses, self._weights))
        self._state = family.curvature(self.scores, self.rows.targets)
        exact = family.diagonal(self._state)
        floor = np.maximum(np.abs(gradients) / _LONGEST_ROW_STEP, _LEAST_CURVATURE)
        self.residuals = -gradients * self._weights
        diagonal = np.maximum(exact, floor) * self._weights
        self._added_curvature, share = diagonal - exact * self._weights, self._rank_share(exact)
        self.curvature = Curvature(diagonal / share, share)
        self._totals = self.curvature.weights.sum(axis=0)
        with_lines = [each for each in self.smoothers if isinstance(each, GridSmoother) and each.has_line]
        if with_lines != self._lines.smoothers:
            self._lines = JointLines(with_lines, len(weights))
        run = map if self.is_small else in_parallel
        list(run(lambda each: each.weigh(self.curvature), self._in_turn()))

    def _in_turn(self) -> list[Smoother | JointLines]:
        """What a sweep refits."""
        others: list[Smoother | JointLines] = [each for each in self.smoothers if not each.is_line]
        return [self._lines, *others] if self._lines.smoothers else others

    @property
    def information(self) -> float:
        """The total curvature of an average score."""
        return float(self._totals.mean())

    def _rank_share(self, diagonal: Array) -> float:
        """A row's Hessian has the trace of its diagonal, in fewer directions: half, between two classes."""
        if self.family.width == 1:
            return 1.0
        squares = np.square(self.family.probabilities(self.scores))
        on_diagonal = np.square(diagonal).sum(axis=1) @ self.rows.weights
        off_diagonal = (np.square(squares.sum(axis=1)) - np.square(squares).sum(axis=1)) @ self.rows.weights
        return float(np.clip(on_diagonal / (on_diagonal + off_diagonal), 0.5, 1)) if on_diagonal else 1.0

    def _hessian_times(self, change: Array) -> Array:
        if self.family.width == 1:
            return np.asarray(self.curvature.weights * change)
        exact = self.family.hessian_times(self._state, change)
        return np.asarray(self._weights * exact + self._added_curvature * change)

    def _take(self, smoother: Smoother | JointLines, move: _Move) -> None:
        smoother.add(move.coefficients)
        self.intercept += move.intercept
        self.scores += move.scores
        self.residuals -= move.product

    def _move(self, smoother: Smoother | JointLines, step: Array) -> _Move:
        intercept = self.residuals.sum(axis=0) / self._totals - (smoother.means * step).sum(axis=0)
        scores = smoother.row_scores(step, intercept)
        return _Move(step, intercept, scores, self._hessian_times(scores))

    def update(self, smoother: Smoother | JointLines) -> _Move:
        """Refit one term."""
        move = self._move(smoother, smoother.step(self.residuals))
        if self.family.width > 1:  # each class's step ignores the others', and together they may overshoot
            curvature, descent = _penalty_along(smoother, move.coefficients)
            curvature += np.einsum("ij,ij", move.scores, move.product)
            descent += np.einsum("ij,ij", move.scores, self.residuals)
            move = _Move._make(descent / (curvature + _TINY) * part for part in move)
        self._take(smoother, move)
        return move

    def shrink(self, smoother: Smoother, kept: Array | bool) -> None:
        """Set a term's other coefficients to zero."""
        self._take(smoother, self._move(smoother, smoother.coefficients * (np.reshape(kept, (-1, 1)) - 1.0)))

    def keep(self, smoother: GridSmoother, kept: Array) -> None:
        """Drop a term's other coefficients, or with none left, the term. Then `linearise`."""
        self.shrink(smoother, kept)
        if kept.any():
            smoother.keep(kept)
        else:
            self.smoothers.remove(smoother)

    def _sweep(self) -> None:
        """Refit each term, and then add the multiples of their moves that together minimise the cost.

        Without that, correlated terms undo each other's steps, and crawl.
        """
        smoothers, shape = self._in_turn(), self.scores.T.shape
        scores, products = np.empty((2, len(smoothers), self.scores.size))
        steps, intercepts = [], np.empty((len(smoothers), self.family.width))
        for at, move in enumerate(map(self.update, smoothers)):
            scores[at], products[at] = move.scores.T.ravel(), move.product.T.ravel()
            intercepts[at] = move.intercept
            steps.append(move.coefficients)
        curvatures, descents = np.transpose([*map(_penalty_along, smoothers, steps)])
        hessian = scores @ products.T + np.diag(curvatures)
        hessian += np.diag(_NUDGE * hessian.diagonal() + _TINY)
        lengths = np.linalg.solve(hessian, scores @ self.residuals.T.ravel() + descents)
        for smoother, step, length in zip(smoothers, steps, lengths, strict=True):
            smoother.add(length * step)
        self.intercept += lengths @ intercepts
        self.scores += (lengths @ scores).reshape(shape).T
        self.residuals -= (lengths @ products).reshape(shape).T

    def _learn(self) -> None:
        """Each kind's variances are taken to follow an inverse gamma, whose scale is learnt with them."""
        if self._lines.smoothers:
            self._lines.share_freedom()
        sums = np.array([smoother.sums() for smoother in self.smoothers])
        variances = np.array([smoother.variances for smoother in self.smoothers])
        self.freedom, is_used = float(sums[:, 1].sum()), sums[:, 1].sum(axis=0) > 1e-9
        squares, freedom = (sums / (variances * (sums[:, 1] + POOLING))[:, None]).sum(axis=0)
        self.pooled[is_used] = np.maximum(squares[is_used] / freedom[is_used], LEAST_VARIANCE)
        for smoother, own in zip(self.smoothers, sums, strict=True):
            smoother.learn(own, self.pooled)

    def _penalty(self, coefficients: Sequence[Array]) -> float:
        pairs = zip(self.smoothers, coefficients, strict=True)
        return sum(float(np.vdot(own, own / each.prior_variances[:, None])) for each, own in pairs) / 2

    def _back_off(self, scores: Array, intercept: Array, coefficients: Sequence[Array]) -> None:
        """Go halfway back to these, for as long as the true cost is above theirs."""
        before = self.loss + self._penalty(coefficients)
        for _ in range(_MOST_HALVINGS):
            losses, _ = self.family.value_and_gradient(self.scores, self._expected)
            penalty = self._penalty([smoother.coefficients for smoother in self.smoothers])
            if np.vdot(losses, self._weights) + penalty <= before:
                return
            self.scores, self.intercept = (self.scores + scores) / 2, (self.intercept + intercept) / 2
            for smoother, earlier in zip(self.smoothers, coefficients, strict=True):
                smoother.coefficients = (smoother.coefficients + earlier) / 2

    def improve(self, steps: int) -> None:
        """Take Newton steps from the last expansion, each of one sweep, and expand again after each."""
        for step in range(1, _MOST_OVERTIME * steps + 1):
            loss = self.loss * self.dispersion
            coefficients = [smoother.coefficients.copy() for smoother in self.smoothers]
            earlier = self.scores.copy("K"), self.intercept.copy(), coefficients
            self._sweep()
            if not self.family.quadratic:
                self._back_off(*earlier)
            self._learn()
            self.linearise()
            if step >= steps and abs(self.loss * self.dispersion - loss) <= _SETTLED * loss:
                return
