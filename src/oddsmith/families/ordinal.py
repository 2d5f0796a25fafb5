"""Proportional odds (McCullagh 1980): logit P(y <= k) = cut_k - score.

A row between the cut-points l and u has the loss -log(g(score - l) - g(score - u)). For the solvers it
becomes a set of two rows, one for each cut-point. The intercept moves all the cut-points, and an indicator
after the model's own terms moves each but the first. So theta says how far they are from `cuts`.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.blocks.doubled import Doubled
from oddsmith.families.family import Family, deviance_of_counts
from oddsmith.families.logistic import Logistic, log_sigmoid, sigmoid
from oddsmith.partitions import Batch
from oddsmith.terms.calculus import ZERO, difference, log_of_sigmoid, shifted
from oddsmith.terms.expression import Constant, Expression, total

# Up to so many terms, products are quicker written out than looked up by code.
_MOST_WRITTEN_OUT = 64
_EACH_SIDE = Logistic()


class Ordinal(Family):
    """Both rows of a set have its class code as their target. The lower cut-point's comes first.

    The curvature state is each row's own curvature, beside that of the gap between the two.
    """

    kind = "ordinal"
    title = "Ordinal logistic regression"
    couples_rows = True
    keeps_class_order = True
    rivals_apply = False
    rows_per_case = 2
    separated_unit = "comparison of a row with a cut-point", "comparisons of a row with a cut-point"

    def __init__(self, cuts: Array) -> None:
        self.cuts = cuts
        self.own_terms = len(cuts) - 1
        edges = np.concatenate([[-np.inf], cuts, [np.inf]])
        self._bounds = np.column_stack([edges[:-1], edges[1:]])

    @classmethod
    def of(cls, n_classes: int) -> Self:
        return cls.of_totals(np.ones(max(n_classes, 2)))

    @classmethod
    def of_totals(cls, totals: Array) -> Self:
        """With the cut-points of the model that has no terms."""
        return cls(np.log(np.cumsum(totals)[:-1] / np.cumsum(totals[::-1])[-2::-1]))

    def with_cuts(self, cuts: Array) -> Self:
        return type(self)(cuts)

    # ------------------------------------------------------------------------------------- the layout

    def arranged(self, batch: Batch) -> Batch:
        sets = np.arange(batch.n_rows).repeat(2)
        block = batch.block
        doubled = batch._replace(block=DenseBlock(np.empty((batch.n_rows, 0)))).take(sets)
        inner = DenseBlock(block.dense()) if block.n_terms <= _MOST_WRITTEN_OUT else block
        # A row for each edge of a class. The infinite ones, and the first cut-point, have no term.
        indicators = np.eye(len(self.cuts) + 2, self.own_terms, -2)
        return doubled._replace(
            block=Doubled(inner, 1 + self.cut_positions(doubled.targets), indicators), sets=sets
        )

    def cut_positions(self, targets: Array) -> Array:
        positions = targets.astype(np.intp)
        positions[0::2] -= 1
        return positions

    def cut_changes(self, theta: Array) -> Array:
        changes = -theta[..., :1, :].repeat(len(self.cuts), axis=-2)
        changes[..., 1:, :] -= theta[..., theta.shape[-2] - self.own_terms :, :]
        return changes

    def fitted(self, theta: Array) -> tuple[Self, Array]:
        own = theta[: len(theta) - self.own_terms].copy()
        own[0] = 0.0
        return self.with_cuts(self.cuts + self.cut_changes(theta)[:, 0]), own

    def as_two_classes(self, batch: Batch, scores: Array) -> Batch:
        """Whether each row is above each of its finite cut-points."""
        rows = np.flatnonzero(np.isfinite(self.expected(batch.targets, batch.targets)))
        return Batch(batch.block.take(rows), 1 - rows % 2, batch.weights_in(None)[rows])

    # --------------------------------------------------------------------------------------- the loss

    def expected(self, targets: Array, outputs: Array) -> Array:
        """Each row's cut-point, which is infinite beyond the first class and the last."""
        return self._bounds.take(targets[0::2], axis=0).reshape(-1, 1)

    def value_and_gradient(self, scores: Array, expected: Array) -> tuple[Array, Array]:
        # The loss is that of being above l, plus that of being below u, less log(1 - exp(l - u)).
        margins, signs = scores - expected, np.ones(expected.shape)
        signs[0::2] = -1.0
        values, gradients = _EACH_SIDE.value_and_gradient(margins, signs)
        of_gap = _gap_derivative(margins)
        values[0::2] += np.log1p(of_gap)
        gradients[0::2] -= of_gap
        gradients[1::2] += of_gap
        return values, gradients

    def curvature(self, scores: Array, targets: Array) -> Array:
        margins = scores - self.expected(targets, targets)
        of_gap = _gap_derivative(margins)
        of_sides = _EACH_SIDE.curvature(margins, targets)[:, 0]
        return np.array([of_sides, (of_gap * (1 + of_gap)).repeat(2)]).T

    def null_scores(self, totals: Array, output: int) -> Array:
        return np.zeros(1)

    def diagonal(self, curvature: Array) -> Array:
        return np.asarray(curvature[:, :1] + curvature[:, 1:])

    def hessian_times(self, curvature: Array, change: Array) -> Array:
        product: Array = curvature[:, :1] * change
        widening = change[0::2] - change[1::2]
        widening *= curvature[0::2, 1:]
        product[0::2] += widening
        product[1::2] -= widening
        return product

    def curvature_drift(self, curvature: Array, change: Array) -> Array:
        # The log of the gap's curvature c falls at the rate sqrt(1 + 4c). Twice that covers a finite step.
        of_gap, widening = curvature[0::2, 1], np.abs(change[0::2, 0] - change[1::2, 0])
        drifts = 2 * widening * np.sqrt(1 + 4 * of_gap) * (of_gap > 0)
        return np.asarray(np.maximum(np.abs(change[:, 0]), drifts.repeat(2)))

    def null_deviances(self, totals: Array, intercept: bool) -> Array:
        return deviance_of_counts(totals[None], True)

    # ------------------------------------------------------------------------------------ predictions

    def log_probabilities(self, scores: Array) -> Array:
        return _log_probabilities(scores - self.cuts, self._log_widths())

    def _log_widths(self) -> Array:
        return np.asarray(np.log(-np.expm1(-np.diff(self._bounds)[:, 0])))

    def class_scores(self, scores: Sequence[Expression]) -> list[Expression]:
        margins = [shifted(scores[0], -cut) for cut in self.cuts]
        above = [ZERO, *map(log_of_sigmoid, margins)]
        below = [*(log_of_sigmoid(difference(ZERO, margin)) for margin in margins), ZERO]
        widths = map(Constant, self._log_widths().tolist())
        return list(map(total, zip(above, below, widths, strict=True)))

    def class_codes(self, scores: Array, threshold: float) -> Array:
        return np.asarray(self.log_probabilities(scores).argmax(axis=1))

    def response(self, scores: Array) -> tuple[Array, Array]:
        """Here there is a score for each cut-point: the model's own, less that one."""
        densities = sigmoid(scores) * sigmoid(-scores)
        return np.exp(_log_probabilities(scores, self._log_widths())), densities[:, None, :] * self._sides()

    def response_hessian_times(self, response: Array, derivative: Array, change: Array) -> Array:
        below = np.cumsum(response[:, :-1], axis=1)
        return np.asarray(derivative * ((2 * below - 1) * change)[:, None, :])

    def _sides(self) -> Array:
        """For each class, 1 at the cut-point below it and -1 at the one above."""
        count = len(self.cuts)
        return np.asarray(np.eye(count + 1, count, -1) - np.eye(count + 1, count))

    def comparisons(self, labels: Sequence[Any]) -> list[tuple[Any, Any]]:
        return [("higher", "lower")]


def _gap_derivative(margins: Array) -> Array:
    """1 / (exp(u - l) - 1), the rate at which each set's loss falls as its gap u - l widens.

    Cut-points that are out of order make it, and the loss, infinite.
    """
    ratios = np.exp(np.minimum(margins[1::2] - margins[0::2], 0.0))
    with np.errstate(divide="ignore"):
        return np.asarray(ratios / (1 - ratios))


def _log_probabilities(margins: Array, log_widths: Array) -> Array:
    """As sums of logarithms, where a difference of two probabilities would cancel in the tails."""
    logs = np.tile(log_widths, (len(margins), 1))
    logs[:, 1:] += log_sigmoid(margins)
    logs[:, :-1] += log_sigmoid(-margins)
    return logs
