"""How scores order the rows of one class against the rest, in bounded memory."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.evaluation import ClassCurves

_CURVE_POINTS = 400
_CALIBRATION_BINS = 10
_ROWS_PER_BIN = 10
# Equal rows can score a few units apart in the last place, by where they fall in a product. They must tie.
_ROUNDING_BITS = 12


@dataclass(frozen=True)
class Ranking:
    """The weight of positive and negative rows at each distinct probability, the most probable first.

    It is exact up to `limit` distinct values. Beyond that their last bits are dropped, so that
    the closest neighbours tie.
    """

    keys: Array
    """The bits of -log p. Floats that are not negative sort as their bits do."""
    positive: Array
    negative: Array
    limit: int
    dropped_bits: int = _ROUNDING_BITS

    @classmethod
    def of(cls, log_probabilities: Array, is_positive: Array, weights: Array, limit: int) -> "Ranking":
        keys, positive = np.abs(log_probabilities).view(np.int64), weights * is_positive
        order = np.argsort(keys)
        return cls(keys[order], positive[order], (weights - positive)[order], limit)._bounded()

    def __add__(self, other: "Ranking") -> "Ranking":
        keys = np.concatenate([self.keys, other.keys])
        order = np.argsort(keys, kind="stable")  # merges the two sorted runs
        positive = np.concatenate([self.positive, other.positive])[order]
        negative = np.concatenate([self.negative, other.negative])[order]
        bits = max(self.dropped_bits, other.dropped_bits)
        return Ranking(keys[order], positive, negative, self.limit, bits)._bounded()

    def _bounded(self) -> "Ranking":
        if not len(self.keys):
            return self
        bits, changes = self.dropped_bits, self.keys[1:] ^ self.keys[:-1]
        if np.count_nonzero(changes >> bits) >= self.limit:
            bits = int(np.partition(changes, -self.limit)[-self.limit]).bit_length()
        firsts = np.append(0, 1 + np.flatnonzero(changes >> bits))
        return replace(
            self,
            keys=self.keys[firsts] >> bits << bits,
            positive=np.add.reduceat(self.positive, firsts),
            negative=np.add.reduceat(self.negative, firsts),
            dropped_bits=bits,
        )

    @property
    def has_both_sides(self) -> bool:
        return bool(self.positive.any() and self.negative.any())

    @property
    def prevalence(self) -> float:
        return float(self.positive.sum() / (self.positive.sum() + self.negative.sum()))

    @property
    def auc(self) -> float:
        """The chance that a positive row outranks a negative one. A tie counts as half."""
        above = np.cumsum(self.positive) - self.positive / 2
        return min(float(above @ self.negative / self.positive.sum() / self.negative.sum()), 1.0)

    @property
    def average_precision(self) -> float:
        return min(float(self._precision() @ self.positive / self.positive.sum()), 1.0)

    @property
    def ks(self) -> float:
        """Kolmogorov and Smirnov's statistic: the widest gap between the two sides' distributions."""
        true, false = (np.cumsum(side) / side.sum() for side in (self.positive, self.negative))
        return float(np.abs(true - false).max())

    def auc_variance(self, unit: float) -> float | None:
        """By DeLong, DeLong and Clarke-Pearson (1988). `unit` is the weight of one independent row."""
        variance, sides = 0.0, (self.positive, self.negative)
        if min(side.sum() for side in sides) <= unit:
            return None
        for own, other in (sides, sides[::-1]):
            outranked = (np.cumsum(other) - other / 2) / other.sum()
            deviations = outranked - np.average(outranked, weights=own)
            variance += np.average(np.square(deviations), weights=own) * unit / (own.sum() - unit)
        return float(variance)

    @property
    def probabilities(self) -> Array:
        return np.asarray(np.exp(-self._surprisals))

    @property
    def log_odds(self) -> Array:
        surprisals = np.maximum(self._surprisals, np.finfo(float).tiny)
        return np.asarray(-surprisals - np.log(-np.expm1(-surprisals)))

    @property
    def _surprisals(self) -> Array:
        """-log p, from the middle of the values that tie."""
        return np.asarray((self.keys | (1 << self.dropped_bits >> 1)).view(np.float64))

    def _precision(self) -> Array:
        found = np.cumsum(self.positive)
        return np.asarray(found / (found + np.cumsum(self.negative)))

    def curves(self, label: object, rows: int) -> ClassCurves:
        probabilities = self.probabilities
        false, true = (np.cumsum(side) / side.sum() for side in (self.negative, self.positive))
        # Cuts lie evenly along the ROC curve, so that a rare class's corner keeps its detail.
        along = np.searchsorted(false + true, np.linspace(0, 2, _CURVE_POINTS))
        cuts = np.unique(np.append(along.clip(max=len(true) - 1), len(true) - 1))
        precision = self._precision()[cuts]
        return ClassCurves(
            label,
            np.append(0.0, false[cuts].clip(max=1.0)),
            np.append(0.0, true[cuts].clip(max=1.0)),
            np.append(precision[0], precision),
            np.append(np.inf, probabilities[cuts]),
            self.auc,
            self.average_precision,
            self.prevalence,
            *self._calibration(probabilities, min(_CALIBRATION_BINS, max(2, rows // _ROWS_PER_BIN))),
        )

    def _calibration(self, probabilities: Array, count: int) -> tuple[Array, Array]:
        weights = self.positive + self.negative
        share_below = 1 - (np.cumsum(weights) - weights / 2) / weights.sum()
        bins = (count * share_below).astype(np.intp).clip(0, count - 1)
        totals, predicted, observed = (
            np.bincount(bins, part) for part in (weights, weights * probabilities, self.positive)
        )
        used = totals > 0
        return predicted[used] / totals[used], observed[used] / totals[used]
