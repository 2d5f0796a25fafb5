"""(z - y)² / 2, where y is 1 for a class's own rows and -1 for the others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oddsmith.arrays import Array, namespace
from oddsmith.errors import InputError
from oddsmith.families.gaussian import Gaussian


class Signs(Gaussian):
    """Output k is the model of class k against the rest. Two classes need only the second's."""

    kind = "signs"
    title = "Least-squares classifier"
    has_classes = True
    fits_classes_apart = True

    def outputs(self, n_classes: int, n_targets: int) -> Sequence[int]:
        return [1] if n_classes == 2 else range(n_classes)

    def expected(self, targets: Array, outputs: Array) -> Array:
        xp = namespace(targets)
        signs: Array = 2 * xp.astype((outputs[:, None] == targets).T, xp.float64) - 1
        return signs

    def row_losses(self, scores: Array, targets: Array) -> Array:
        outputs = np.array(self.outputs(max(scores.shape[1], 2), 1))
        return super().row_losses(scores, self.expected(targets, outputs))

    def log_probabilities(self, scores: Array) -> Array:
        raise InputError("A least-squares classifier gives no probabilities. Use logistic regression.")

    def class_codes(self, scores: Array, threshold: float) -> Array:
        xp = namespace(scores)
        if scores.shape[1] > 1:
            return super().class_codes(scores, threshold)
        codes: Array = xp.astype(scores[:, 0] > 0, xp.uint8)
        return codes

    def comparisons(self, labels: Sequence[Any]) -> list[tuple[Any, Any]]:
        return super().comparisons(labels) if len(labels) == 2 else [(label, "the rest") for label in labels]
