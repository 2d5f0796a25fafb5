"""Subtotals under any label or none: rows that are each the sum of those since the last."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from oddsmith.columns.cells import Flags
from oddsmith.columns.times import Floats
from oddsmith.readers.layout.totals import (
    DWARFING,
    FEW,
    NO_ROWS,
    NumberColumns,
    Totals,
    holds_amounts,
    largest_size,
)

_FIRST_STEP = 32  # rows that are tried at once
_FEWEST_ROWS = 3  # under the first subtotals, since a design may well run 10, 20, 30
_MOST_UNDER_ONE_TOTAL = 1_000


class SubtotalFinder:
    """Takes one file's batches in order."""

    def __init__(self) -> None:
        self._has_subtotals = False
        self._group = NO_ROWS  # the rows since the last subtotal
        self._latest: deque[Floats] = deque(maxlen=_MOST_UNDER_ONE_TOTAL)
        self._largest: Floats | None = None

    def find(self, numbers: NumberColumns, is_eligible: Flags) -> Flags:
        found = np.zeros(len(is_eligible), bool)
        if len(candidates := self._candidates(numbers, is_eligible)):
            found[self._chain(numbers.matrix, candidates)] = True
        if not self._has_subtotals:
            self._group += numbers.totals
        return found

    def _candidates(self, numbers: NumberColumns, is_eligible: Flags) -> NDArray[np.intp]:
        """A subtotal of few rows shows in the first batch, and one of more dwarfs all the rows before it."""
        before, largest = self._largest, numbers.largest
        self._largest = largest if before is None else np.maximum(before, largest)
        if before is None or self._has_subtotals:
            return np.flatnonzero(is_eligible)
        limits = np.where(before > 0, DWARFING * before, np.inf)
        if not (largest > limits).any():
            return np.empty(0, np.intp)
        return np.flatnonzero(is_eligible & (numbers.matrix > limits).any(axis=1))

    def _chain(self, values: Floats, candidates: NDArray[np.intp]) -> list[int]:
        """The rows, if they are too many or sum too many others to be an accident."""
        # Zeros are not counted, since they would make a long group of any two equal numbers.
        above = Totals.above(values, np.abs(values) > 0)
        are_amounts = holds_amounts(values)
        start, chain, step = above[0] - self._group, list[int](), _FIRST_STEP
        while len(candidates):
            rows = candidates[:step]
            groups = above[rows] - start
            hits = np.flatnonzero(self._are_subtotals(values[rows], groups, are_amounts))
            if not len(hits):
                candidates, step = candidates[step:], 2 * step
                continue
            row, step = int(rows[hits[0]]), _FIRST_STEP + int(hits[0])
            if not self._has_subtotals:
                self._has_subtotals = bool(chain) or _stands_alone(values, row, groups[int(hits[0])])
            chain += self._with_higher_totals(values, row)
            start = above[chain[-1] + 1]
            candidates = candidates[np.searchsorted(candidates, chain[-1] + 1) :]
        if not self._has_subtotals:
            return []
        self._group = above[len(values)] - start
        return chain

    def _are_subtotals(self, values: Floats, groups: Totals, are_amounts: Flags) -> Flags:
        """The first ones must show in amounts."""
        explained = groups.is_sum(values) & (groups.counts >= (1 if self._has_subtotals else _FEWEST_ROWS))
        telling = explained if self._has_subtotals else explained & are_amounts
        enough_alone = groups.counts >= (2 if self._has_subtotals else FEW)
        is_no_accident = (telling.sum(axis=1) > 1) | (telling & enough_alone).any(axis=1)
        return np.asarray(groups.proves(explained, values) & is_no_accident)

    def _with_higher_totals(self, values: Floats, subtotal: int) -> list[int]:
        """With any rows directly below it that sum the latest subtotals, as a grand total does."""
        self._latest.appendleft(values[subtotal].copy())
        rows = [subtotal]
        while rows[-1] + 1 < len(values) and self._is_higher_total(values[rows[-1] + 1]):
            rows.append(rows[-1] + 1)
        return rows

    def _is_higher_total(self, row: Floats) -> bool:
        if not (row >= self._latest[0]).any():  # the quick answer for nearly every row of data
            return False
        latest = np.array(self._latest)
        runs = Totals.above(latest, ~np.isnan(latest))
        return bool(runs.proves(runs.is_sum(row) & (runs.counts > 0), row).any())


def _stands_alone(values: Floats, row: int, group: Totals) -> bool:
    """Whether one subtotal is proof enough. In a series that doubles, each row is nearly the sum so far."""
    return bool(((group.counts >= FEW) & (values[row] > DWARFING * largest_size(values[:row]))).any())
