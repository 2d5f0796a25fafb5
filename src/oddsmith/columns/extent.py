"""What the values of a number column show: a count of the rows, codes for missing cells, or dates."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.numeric_dates import are_dates

# The numbers by which surveys and instruments say that there is no answer.
_NINES = [10**digits - last for digits in range(2, 10) for last in (1, 2, 3)]
_REPEATS = [int(digit * count) for digit in "78" for count in range(3, 8)]
_OF_EITHER_SIGN = [*_NINES, *_REPEATS, 99.9, 99.99, 999.9, 999.99, 9999.9]
_INTEGER_LIMITS = (-(2**15), 2**15 - 1, 2**16 - 1, -(2**31), 2**31 - 1)
_MISSING_CODES = frozenset([-9, *_INTEGER_LIMITS, *_OF_EITHER_SIGN, *(-code for code in _OF_EITHER_SIGN)])
# A code in one row alone must be so many widths of the range away, since it may be the end of a long tail.
_REMOTE = 3


@dataclass
class NumberExtent:
    """It adds up over a table's batches, in order."""

    low: float = inf
    high: float = -inf
    codes: Counter[float] = field(default_factory=Counter)
    """Numbers that may stand for a missing cell, which are left out of the range."""
    run: tuple[float, float] | None = None
    """The first and the last, while each is one more than the one before."""
    is_broken: bool = False
    are_dates: bool = True

    @classmethod
    def of(cls, low: float, high: float, rows: int, values: Callable[[], Array]) -> "NumberExtent":
        """The values themselves are seldom needed."""
        is_run = high - low == rows - 1 and bool((np.diff(values()) == 1).all())
        extent = cls(
            low, high, Counter(), (low, high) if is_run else None, not is_run, are_dates(low, high, values)
        )
        if low in _MISSING_CODES or high in _MISSING_CODES:
            numbers = values()
            is_code = np.isin(numbers, list(_MISSING_CODES))
            rest = numbers[~is_code & ~np.isnan(numbers)]
            extent.low, extent.high = float(rest.min(initial=inf)), float(rest.max(initial=-inf))
            extent.codes.update(numbers[is_code].tolist())
        return extent

    def merge(self, later: "NumberExtent") -> None:
        self.low, self.high = min(self.low, later.low), max(self.high, later.high)
        self.codes.update(later.codes)
        self.is_broken |= later.is_broken
        self.are_dates &= later.are_dates
        if self.run and later.run:
            # Each part of a table may count its own rows.
            self.is_broken |= later.run[0] not in (self.run[0], self.run[1] + 1)
            self.run = (self.run[0], later.run[1])
        self.run = self.run or later.run

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def start(self) -> float | None:
        """The first number, if each of the others is one more than the one before."""
        return None if self.is_broken or self.run is None else self.run[0]

    def missing_codes(self) -> dict[float, int]:
        """Those that lie further from the other numbers than those do from each other."""
        return {code: rows for code, rows in sorted(self.codes.items()) if self._is_far(code, rows)}

    def _is_far(self, code: float, rows: int) -> bool:
        distance = max(self.low - code, code - self.high)
        if rows == 1:
            return distance > _REMOTE * self.width > 0
        return self.width > 0 and (distance > self.width or code < 0 <= self.low)
