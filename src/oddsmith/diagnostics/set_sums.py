"""Sums over matched sets, in which a model is judged by how well it picks out the cases."""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.sums import Costs
from oddsmith.families.matched import Sets


@dataclass(frozen=True)
class SetSums:
    rows: int
    weight: float
    """Of the sets that have both a case and a control. Only those count."""
    pairs: float
    sums: Array
    """The conditional log loss and the concordant pairs of the model, above the same of the baseline."""

    @classmethod
    def of(cls, scores: Array, baseline: Array, is_case: Array, keys: Array, weights: Array) -> "SetSums":
        """Of rows whose sets are runs."""
        every = Sets(is_case, keys)
        rows = np.flatnonzero(every.by_row(every.are_mixed))
        sets = Sets(is_case[rows], keys[rows])
        sets.refuse_too_large()
        own = weights[rows][sets.starts]
        sums = [
            [own @ sets.losses_and_chances(each)[0], own @ _concordant(sets, each)]
            for each in (scores[rows, 0], baseline[rows, 0])
        ]
        pairs = own @ (sets.cases * (sets.sizes - sets.cases))
        return cls(len(keys), float(own.sum()), pairs, np.array(sums))

    def __add__(self, other: "SetSums") -> "SetSums":
        return SetSums(
            self.rows + other.rows,
            self.weight + other.weight,
            self.pairs + other.pairs,
            self.sums + other.sums,
        )

    def figures(self, costs: Costs = None) -> dict[str, float]:
        return self._figures(*self.sums[0])

    def baseline(self, shares: Array | None = None, costs: Costs = None) -> dict[str, float]:
        return self._figures(*self.sums[1])

    def _figures(self, loss: float, concordant: float) -> dict[str, float]:
        return {"set_log_loss": float(loss / self.weight), "concordance": float(concordant / self.pairs)}

    def fitted_losses(self, shares: Array | None, class_weights: Array | None) -> tuple[float, float]:
        return float(self.sums[0, 0] / self.weight), float(self.sums[1, 0] / self.weight)


def _concordant(sets: Sets, scores: Array) -> Array:
    """In each set, the pairs whose case outscores its control, and half of those that tie."""
    numbers = sets.by_row(np.arange(len(sets.starts)))
    order = np.lexsort((scores, numbers))
    is_new = (np.diff(scores[order], prepend=np.nan) != 0) | (np.diff(numbers, prepend=-1) != 0)
    ties = Sets(sets.is_case[order], np.cumsum(is_new))
    ranks = ties.by_row(ties.starts + (ties.sizes - 1) / 2) - sets.by_row(sets.starts)
    return np.asarray(sets.sums(ranks * ties.is_case) - sets.cases * (sets.cases - 1) / 2)
