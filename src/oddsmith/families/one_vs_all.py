"""A logistic model of each class against the rest, with their probabilities scaled to sum to 1."""

from collections.abc import Sequence
from typing import Any

from oddsmith.arrays import Array
from oddsmith.families.family import Family
from oddsmith.families.logistic import Logistic, log_sigmoid
from oddsmith.families.multinomial import log_softmax, softmax
from oddsmith.terms.calculus import log_of_sigmoid
from oddsmith.terms.expression import Expression


class OneVsAll(Logistic):
    kind = "ovr"
    title = "One-vs-all logistic regression"
    has_event = False
    fits_classes_apart = True

    class_codes = Family.class_codes
    row_losses = Family.row_losses

    def outputs(self, n_classes: int, n_targets: int) -> Sequence[int]:
        return range(n_classes)

    def probabilities(self, scores: Array) -> Array:
        return softmax(log_sigmoid(scores))

    def log_probabilities(self, scores: Array) -> Array:
        return log_softmax(log_sigmoid(scores))

    def class_scores(self, scores: Sequence[Expression]) -> list[Expression]:
        return list(map(log_of_sigmoid, scores))

    def comparisons(self, labels: Sequence[Any]) -> list[tuple[Any, Any]]:
        return [(label, "the rest") for label in labels]
