"""The course's cost J, as the product's objective divided by m."""

from dataclasses import replace
from math import isfinite

import numpy as np
from numpy.typing import ArrayLike

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.errors import InputError
from oddsmith.families import Gaussian, Logistic
from oddsmith.families.squared_sigmoid import SquaredSigmoid
from oddsmith.objective import Design, Objective, Penalty, Point
from oddsmith.partitions import Batch, InMemory
from oddsmith.textbook.shapes import from_finite, matrix, scalar, vector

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
        if is_logistic:
            batch, events = _labelled(rows, targets), targets.sum()
            totals = np.array([self.m - events, events])
        else:
            batch, totals = Batch(DenseBlock(rows), targets[:, None]), np.array([self.m], float)
        dataset = InMemory([batch])
        self.objective = Objective(
            Design(dataset, totals, True, np.zeros(n), np.zeros(n), dataset, None),  # the columns as given
            _FAMILIES[loss],
            Penalty.of(strength, 0.0, np.ones(n), np.arange(n) >= spared),
            free=np.ones(n + 1, bool),
            output=int(is_logistic),
        )

    def point(self, w: ArrayLike, b: ArrayLike, name: str = "w") -> Point:
        """The objective there, which is m times the cost."""
        theta = np.concatenate([[scalar("b", b)], vector(name, w, self.X, "column")])
        with np.errstate(all="ignore"):
            point = self.objective.evaluate(theta[:, None])
        from_finite(self.X, point.gradient)
        return point

    def at(self, w: ArrayLike, b: ArrayLike, name: str = "w") -> tuple[float, float, Array]:
        """J, dJ/db and a flat dJ/dw."""
        point = self.point(w, b, name)
        gradient = point.gradient[:, 0] / self.m
        J = point.value / self.m if isfinite(point.value) else self._mean_of_shares(point.theta)
        return J, float(gradient[0]), gradient[1:]

    def _mean_of_shares(self, theta: Array) -> float:
        """J with each term divided by m first, for where their sum overflows."""
        objective, m = self.objective, self.m
        shares = objective.dataset.mapped(lambda batch: batch._replace(weights=batch.weights_in(None) / m))
        penalty = replace(objective.penalty, l2=objective.penalty.l2 / m)
        design = replace(objective.design, dataset=shares)
        return replace(objective, design=design, penalty=penalty).evaluate(theta).value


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
