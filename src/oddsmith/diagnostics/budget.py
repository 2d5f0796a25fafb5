"""How many of the highest-scoring rows can be acted on."""

import re
from dataclasses import dataclass
from math import ceil

from oddsmith.errors import InputError


@dataclass(frozen=True)
class Budget:
    amount: float
    is_percent: bool

    @classmethod
    def of(cls, given: int | str) -> "Budget":
        """From a number of rows, such as 500, or a share of them, such as "10%"."""
        if found := re.fullmatch(r"(\d{1,15})|(\d*\.?\d+) ?%", str(given).strip()):
            budget = cls(float(found[1] or found[2]), found[2] is not None)
            if budget.amount > 0 and not (budget.is_percent and budget.amount > 100):
                return budget
        raise InputError(f"--top is a number of rows, such as 500, or a share, such as 10%; got {given!r}.")

    def rows_of(self, total: float) -> float:
        """A share of whole rows is rounded up to a whole row."""
        if not self.is_percent:
            return min(total, self.amount)
        share = total * self.amount / 100
        if total % 1:  # fractional weights
            return share
        return max(ceil(round(share, 6)), min(total, 1))
