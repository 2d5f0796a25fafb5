"""The course's cost J, as the product's objective divided by m."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.errors import InputError
from oddsmith.families import Gaussian, Logistic
from oddsmith.families.squared_sigmoid import SquaredSigmoid
from oddsmith.objective import Design, Objective, Penalty
from oddsmith.partitions import Batch, InMemory
from oddsmith.textbook.shapes import matrix, scalar, vector

_FAMILIES = {"logistic": Logistic(), "linear": Gaussian(), "squared_sigmoid": SquaredSigmoid()}


class Cost:
    """Its parameters are a column: b, then w. `spared` leading columns of X are not penalised."""

    def __init__(self, X: ArrayLike, y: ArrayLike, loss: str, lambda_: float, spared: int = 0) -> None:
        rows, targets = matrix(X), vector("y", y, X, "row")
        if loss not in _FAMILIES:
            raise InputError(f'loss must be "logistic", "linear" or "squared_sigmoid"; got {loss!r}.')
        if loss == "squared_sigmoid" and not np.isin(targets, (0, 1)).all():
            raise InputError("Squared error on a sigmoid needs each y to be 0 or 1.")
        if (strength := scalar("lambda_", lambda_)) < 0:
            raise InputError(f"lambda_ must be 0 or more; got {strength:g}.")
        self.X, (self.m, n) = X, rows.shape
        is_logistic = loss != "linear"
        batch = _labelled(rows, targets) if is_logistic else Batch(DenseBlock(rows), targets[:, None])
        totals = np.array([self.m - targets.sum(), targets.sum()] if is_logistic else [self.m], float)
        dataset = InMemory([batch])
        self.objective = Objective(
            Design(dataset, totals, True, np.zeros(n), np.zeros(n), dataset, None),  # the columns as given
            _FAMILIES[loss],
            Penalty.of(strength, 0.0, np.ones(n), np.arange(n) >= spared),
            free=np.ones(n + 1, bool),
            output=int(is_logistic),
        )

    def parameters(self, w: ArrayLike, b: ArrayLike, name: str = "w") -> Array:
        return np.append(scalar("b", b), vector(name, w, self.X, "column"))[:, None]

    def at(self, w: ArrayLike, b: ArrayLike, name: str = "w") -> tuple[float, float, Array]:
        """J, dJ/db and a flat dJ/dw."""
        theta = self.parameters(w, b, name)
        with np.errstate(over="ignore"):
            point = self.objective.evaluate(theta)
        gradient = point.gradient[:, 0] / self.m
        J = point.value / self.m if np.isfinite(point.value) else self._mean_of_shares(theta)
        return J, float(gradient[0]), gradient[1:]

    def _mean_of_shares(self, theta: Array) -> float:
        """J with each term divided by m first, for where their sum overflows."""
        objective, m = self.objective, self.m
        shares = objective.dataset.mapped(lambda batch: batch._replace(weights=batch.weights_in(None) / m))
        penalty = replace(objective.penalty, l2=objective.penalty.l2 / m)
        return (
            replace(objective, design=replace(objective.design, dataset=shares), penalty=penalty)
            .evaluate(theta)
            .value
        )


def _labelled(rows: Array, y: Array) -> Batch:
    if ((y == 0) | (y == 1)).all():
        return Batch(DenseBlock(rows), y.astype(np.uint8))
    if y.min() < 0 or y.max() > 1:
        raise InputError(
            f"The logistic cost needs y to be 0 or 1, but y runs from {y.min():g} to {y.max():g}. "
            "Use y == label for one class against the rest, or one_vs_all for several classes."
        )
    # The loss is linear in y, so a y between 0 and 1 is a row of each class, weighted.
    labels = np.repeat(np.array([0, 1], np.uint8), len(y))
    return Batch(DenseBlock(np.vstack([rows, rows])), labels, np.append(1 - y, y))
