"""Wide data: solve on a copy of the few terms that matter, then check all the others in one pass.

The terms are picked by the strong rule (Tibshirani and others 2012).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.objective import Design, NotFinite, Objective, evaluate_together, scores_of
from oddsmith.partitions import Batch, Dataset, PassCount, collect
from oddsmith.solvers.l1.subproblem import ENTERING

_WIDE_TERMS = 400
_SPARE_TERMS = 100
_SMALL_COPY = 5_000_000


def is_wide(dataset: Dataset) -> bool:
    return dataset.resident and dataset.n_terms > _WIDE_TERMS


class Screen:
    def __init__(self, units: Sequence[Objective], thetas: Sequence[Array]) -> None:
        """`units` are objectives at λ = 1, and the path is now at `thetas`."""
        self.units, self.dataset = units, units[0].dataset
        l1 = np.array([unit.penalty.l1[1:, 0] for unit in units])
        free = np.array([unit.free[1:] for unit in units])
        self.per_penalty = np.divide(free, l1, np.zeros(l1.shape), where=l1 > 0)
        self.unpenalised = np.flatnonzero((free & (l1 == 0)).any(axis=0))
        gradients = np.array([point.gradient[1:].T for point in evaluate_together(units, thetas)])
        self.entering_at: Array = (np.abs(gradients).max(axis=1) * self.per_penalty).max(axis=0)
        """The λ below which each term's present gradient would move it."""
        if not np.isfinite(self.entering_at).all():
            raise NotFinite
        self.strength = float(self.entering_at.max())
        self.kept = self.unpenalised

    def likely_terms(self, thetas: Sequence[Array], ahead: float) -> Array:
        """The terms in use, and the nearest to entering of those that the strong rule keeps at `ahead`."""
        used = [np.flatnonzero(theta[1:] != 0) // theta.shape[1] for theta in thetas]
        held = np.unique(np.concatenate([self.kept, [self.entering_at.argmax()], *used]))
        is_likely = self.entering_at > max(2 * ahead - self.strength, 0.0)
        is_likely[held] = False
        likely, room = np.flatnonzero(is_likely), _SPARE_TERMS * len(thetas) + 2 * len(held)
        if len(likely) > room:
            likely = likely[np.argpartition(self.entering_at[likely], -room)[-room:]]
        return np.sort(np.append(held, likely))

    def is_worth_copying(self, terms: Array) -> bool:
        dataset = self.dataset
        dense = np.searchsorted(terms, dataset.dense_terms)
        is_small = dense * dataset.n_rows < _SMALL_COPY or dense < dataset.dense_terms / 5
        return bool(len(terms) < dataset.n_terms / 2 and is_small)

    def narrowed(self, terms: Array) -> list[Objective]:
        """The objectives on a copy of `terms` alone."""

        def narrow(batch: Batch) -> Batch:
            block = batch.block.columns(terms)
            return batch._replace(block=DenseBlock(block.dense()) if isinstance(block, DenseBlock) else block)

        whole, design, rows = self.dataset, self.units[0].design, np.append(0, terms + 1)
        # Polynomial terms are all computed before any is chosen, so many rows go tile by tile.
        is_small = whole.n_rows * whole.dense_terms < _SMALL_COPY
        copied = whole.mapped(narrow) if is_small else collect(whole, narrow)
        copied.count = PassCount()
        shift, centre = design.shift[terms], design.centre[terms]
        design = Design(copied, design.totals, design.intercept, shift, centre, copied, None)
        return [
            replace(unit, design=design, penalty=unit.penalty.of_rows(rows), free=unit.free[rows])
            for unit in self.units
        ]

    def check(self, terms: Array, narrow: Dataset, strengths: Sequence[float], thetas: Array) -> int:
        """At how many of the first λ no other term should move. `thetas` is (λ, objectives, rows, scores)."""
        entering_at = self._entering_at(0, narrow, thetas)
        for place in range(1, len(self.units)):
            np.maximum(entering_at, self._entering_at(place, narrow, thetas), out=entering_at)
        inside, entering_at[:, terms] = entering_at[:, terms], 0
        fails = np.append(entering_at.max(axis=1) > ENTERING * np.array(strengths), True)
        passed = int(fails.argmax())
        reached = min(passed, len(strengths) - 1)
        self.strength, self.entering_at = strengths[reached], entering_at[reached].copy()
        self.entering_at[terms] = inside[reached]
        self.kept = self.unpenalised if passed else terms  # so the set grows until a λ is solved
        return passed

    def _entering_at(self, place: int, narrow: Dataset, thetas: Array) -> Array:
        """(λ, terms). The scores come from the narrow copy, so all of X is multiplied only once."""
        unit, stacked = self.units[place], np.hstack(list(thetas[:, place]))
        residuals = np.empty((stacked.shape[1], narrow.n_rows)).T

        def fill(batch: Batch) -> int:
            expected = unit.family.expected(batch.targets, np.full(len(thetas), unit.output))
            gradients = unit.family.value_and_gradient(scores_of(batch, stacked), expected)[1]
            residuals[batch.span] = gradients * batch.weights_in(unit.fold)[:, None]
            return 0

        narrow.total(fill, width=stacked.shape[1])
        size = self.dataset.n_terms * stacked.shape[1]
        gradients = self.dataset.total(
            lambda batch: batch.block.t_times(residuals[batch.span]), result_size=size
        ).T
        entering_at: Array = np.abs(gradients, out=gradients)
        if unit.family.width > 1:
            entering_at = entering_at.reshape(len(thetas), unit.family.width, -1).max(axis=1)
        entering_at *= self.per_penalty[place]
        return entering_at
