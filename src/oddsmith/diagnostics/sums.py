"""Sums over scored rows, and the figures that follow from them.

Each kind also gives the figures of a model with no features.
"""

from dataclasses import dataclass, fields
from math import sqrt

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.ranking import Ranking
from oddsmith.model import Model
from oddsmith.partitions import add

Costs = tuple[float, float] | None
"""Of a false positive, and of a false negative."""

# How many probabilities the rankings tell apart, shared among the classes; and the least for any one class.
_DISTINCT_SCORES, _LEAST_DISTINCT_SCORES = 1 << 18, 1000


@dataclass(frozen=True)
class ClassSums:
    rows: int
    losses: Array
    """The log loss of each true class's rows."""
    squares: float
    squared_losses: float
    squared_weights: float
    fractional_weights: int
    """How many weights are not whole numbers."""
    confusion: Array
    rankings: tuple[Ranking, ...]
    """The positive class's of two, and otherwise every class's."""

    @classmethod
    def of(cls, model: Model, scores: Array, targets: Array, weights: Array) -> "ClassSums":
        logs = model.log_probabilities(scores)
        rows, count = logs.shape
        right = logs[np.arange(rows), targets]
        errors = np.exp(logs)
        errors[np.arange(rows), targets] -= 1
        cells = targets.astype(np.intp) * count + model.class_codes(scores)
        ranked = range(count) if count > 2 else [1]
        limit = max(_DISTINCT_SCORES // len(ranked), _LEAST_DISTINCT_SCORES)
        return cls(
            rows,
            np.bincount(targets, -right * weights, count),
            float(np.einsum("ij,ij->i", errors, errors) @ weights),
            float(np.square(right) @ weights),
            float(weights @ weights),
            int(np.count_nonzero(weights != np.floor(weights))),
            np.bincount(cells, weights, count * count).reshape(count, count),
            tuple(Ranking.of(logs[:, code], targets == code, weights, limit) for code in ranked),
        )

    def __add__(self, other: "ClassSums") -> "ClassSums":
        names = (field.name for field in fields(self))
        return ClassSums(*(add(getattr(self, name), getattr(other, name)) for name in names))

    @property
    def totals(self) -> Array:
        return np.asarray(self.confusion.sum(axis=1))

    @property
    def weight(self) -> float:
        return float(self.confusion.sum())

    def figures(self, costs: Costs) -> dict[str, float]:
        areas = [(each.auc, each.average_precision) for each in self.rankings if each.has_both_sides]
        figures = _class_figures(self.losses.sum(), self.squares, self.confusion, areas, costs)
        if len(self.rankings) > 1:
            return figures
        (ranking,) = self.rankings
        predicted = np.average(ranking.probabilities, weights=ranking.positive + ranking.negative)
        return figures | self._event_figures(float(predicted), ranking.ks if areas else None)

    def _event_figures(self, predicted: float, ks: float | None) -> dict[str, float]:
        rates = {"predicted": predicted, "observed": self.rankings[0].prevalence}
        return rates if ks is None else rates | {"ks": ks}

    def baseline(self, shares: Array | None, costs: Costs) -> dict[str, float]:
        assert shares is not None
        totals, confusion = self.totals, np.zeros(self.confusion.shape)
        # Always giving one answer, it gives the one whose errors cost least.
        confusion[:, np.argmax(shares if costs is None else shares * costs)] = totals
        squares = totals @ (1 - 2 * shares + shares @ shares)
        areas = [(0.5, each.prevalence) for each in self.rankings if each.has_both_sides]
        figures = _class_figures(_constant_loss(totals, shares), squares, confusion, areas, costs)
        if len(self.rankings) > 1:
            return figures
        return figures | self._event_figures(float(shares[1]), 0.0 if areas else None)

    def fitted_losses(self, shares: Array | None, class_weights: Array | None) -> tuple[float, float]:
        """The mean loss of the model and of the shares, with classes weighted as they were in the fit."""
        assert shares is not None
        factors = np.ones(len(shares)) if class_weights is None else class_weights
        totals, shares = self.totals * factors, shares * factors / (shares @ factors)
        weight = float(totals.sum())
        return float(self.losses @ factors) / weight, _constant_loss(totals, shares) / weight


def _constant_loss(totals: Array, shares: Array) -> float:
    return float(totals[totals > 0] @ np.abs(np.log(shares[totals > 0])))


def _class_figures(
    loss: float, squares: float, confusion: Array, areas: list[tuple[float, float]], costs: Costs
) -> dict[str, float]:
    weight = confusion.sum()
    figures = {"log_loss": loss / weight, "accuracy": np.trace(confusion) / weight}
    if areas:
        figures["auc"], figures["average_precision"] = np.mean(areas, axis=0)
        if len(confusion) == 2:
            figures["gini"] = 2 * figures["auc"] - 1
    # With two classes both probabilities are off by as much, and only one is counted.
    figures["brier"] = squares / weight / (2 if len(confusion) == 2 else 1)
    if costs is not None:
        figures["error_cost"] = (costs[0] * confusion[0, 1] + costs[1] * confusion[1, 0]) / weight
    return {name: float(value) for name, value in figures.items()}


@dataclass(frozen=True)
class ErrorSums:
    rows: int
    weight: float
    errors: Array
    """Σ squared and Σ absolute errors of the model, above the same of the baseline."""

    @classmethod
    def of(cls, scores: Array, baseline: Array, targets: Array, weights: Array) -> "ErrorSums":
        sums = [
            [weights @ np.square(errors).mean(axis=1), weights @ np.abs(errors).mean(axis=1)]
            for errors in (scores - targets, baseline - targets)
        ]
        return cls(len(scores), float(weights.sum()), np.array(sums))

    def __add__(self, other: "ErrorSums") -> "ErrorSums":
        return ErrorSums(self.rows + other.rows, self.weight + other.weight, self.errors + other.errors)

    def figures(self, costs: Costs = None) -> dict[str, float]:
        return self._figures(*self.errors[0])

    def baseline(self, shares: Array | None = None, costs: Costs = None) -> dict[str, float]:
        return self._figures(*self.errors[1])

    def _figures(self, squares: float, absolutes: float) -> dict[str, float]:
        figures = {"rmse": sqrt(squares / self.weight), "mae": float(absolutes / self.weight)}
        if self.errors[1, 0] > 0:
            figures["r2"] = float(1 - squares / self.errors[1, 0])
        return figures

    def fitted_losses(self, shares: Array | None, class_weights: Array | None) -> tuple[float, float]:
        return float(self.errors[0, 0] / self.weight), float(self.errors[1, 0] / self.weight)
