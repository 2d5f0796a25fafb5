"""-s log g(z) - f log(1 - g(z)), for a row of s successes and f failures."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families.family import Family
from oddsmith.families.logistic import Logistic, log_sigmoid, sigmoid
from oddsmith.partitions import Batch


class Binomial(Logistic):
    """The targets are the successes and the failures.

    The loss is that of the trials taken one by one. The saturated model's is not taken from it, which would
    leave a minimum of 0 wherever there are as many terms as rows, and no scale to judge a gap by.
    """

    kind = "binomial"
    title = "Binomial logistic regression"
    dual_sweep = ""
    takes_class_codes = False
    rivals_apply = False

    first_step_length = Family.first_step_length
    null_deviances = Family.null_deviances  # type: ignore[assignment]

    def expected(self, targets: Array, outputs: Array) -> Array:
        return targets

    def value_and_gradient(self, scores: Array, expected: Array) -> tuple[Array, Array]:
        successes, failures = expected[:, :1], expected[:, 1:]
        values = -successes * log_sigmoid(scores) - failures * log_sigmoid(-scores)
        return values, failures * sigmoid(scores) - successes * sigmoid(-scores)

    def curvature(self, scores: Array, targets: Array) -> Array:
        return np.asarray(super().curvature(scores, targets) * (targets[:, :1] + targets[:, 1:]))

    def null_scores(self, totals: Array, output: int) -> Array:
        return np.zeros(1)

    def as_two_classes(self, batch: Batch, scores: Array) -> Batch:
        """Each row once for its successes, and once for its failures."""
        rows, columns = np.nonzero(batch.targets)
        return Batch(batch.block.take(rows), 1 - columns, batch.weights_in(None)[rows])

    def row_losses(self, scores: Array, targets: Array) -> Array:
        return self.value_and_gradient(scores, targets)[0][:, 0]

    def saturated(self, targets: Array) -> Array:
        from scipy.special import gammaln, xlogy

        trials = targets.sum(axis=1, keepdims=True)
        # As in R, a share that was rounded stands for the nearest whole count in the number of orderings.
        orderings = gammaln(trials[:, 0] + 1) - gammaln(np.rint(targets) + 1).sum(axis=1)
        return np.array([-xlogy(targets, targets / trials).sum(axis=1), orderings])
