"""λ [r Σ|w| + (1 - r)/2 Σ w²], with a strength of its own for each term."""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Array


@dataclass(frozen=True)
class Penalty:
    """Both arrays are (terms + 1, 1). Row 0 is the intercept's, and is zero."""

    l2: Array
    l1: Array

    @classmethod
    def of(cls, strength: float, l1_ratio: float, scales: Array, factors: Array | float = 1.0) -> "Penalty":
        """Penalise each coefficient as if its term had been divided by its scale."""
        l2, l1 = np.zeros((2, len(scales) + 1, 1))
        l2[1:, 0] = strength * (1 - l1_ratio) * factors * scales * scales
        if l1_ratio:
            l1[1:, 0] = strength * l1_ratio * factors * scales
        return cls(l2, l1)

    def l1_value(self, theta: Array) -> float:
        return float((self.l1 * np.abs(theta)).sum())
