"""What is expected of each term before its targets are seen.

A term's scores are `root @ coefficients`, and the coefficients are independent normals. They fall into parts
of a few kinds, each with a variance that the evidence sets. Each part is centred on the rows and scaled to
unit variance over them, so that the variances of different terms can be compared and pooled.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from oddsmith.arrays import Array
from oddsmith.terms.assembly import Entries
from oddsmith.terms.axes import PERIODS, Axis, NumberAxis

# Past a parabola, each degree is expected to be smaller than the last, by this power.
_SMOOTH_DEGREE, _SMOOTH_DECAY = 6, 1.5
# A little under 1, as a term that is wrongly kept is also shrunk to little harm.
_FOR_EACH_E_FOLD = 0.85


class Part(IntEnum):
    LINE = 0
    WALK = 1
    """A random walk along the slots, which can turn sharply."""
    SMOOTH = 2
    """A few low polynomials."""
    LEVELS = 3
    PAIR = 4


FIRST_VARIANCES = np.array([0.1, 0.03, 0.03, 0.1, 0.02])
"""Where each part's variance starts: in log odds, or as a share of the target's variance."""


class Prior(NamedTuple):
    root: Array
    """(cells, coefficients)."""
    parts: Array
    """The part of each coefficient."""

    @classmethod
    def of(cls, roots: dict[Part, Array]) -> "Prior":
        parts = np.repeat(list(roots), [root.shape[1] for root in roots.values()])
        return cls(np.hstack(list(roots.values())), parts)


@dataclass(frozen=True, eq=False)
class PlacedAxis:
    """An axis, with the rows on it."""

    axis: Axis
    positions: Array
    shares: Array
    """Of the rows' weight, in each slot."""

    @classmethod
    def of(cls, axis: Axis, positions: Array, weights: Array) -> "PlacedAxis":
        entries = axis.entries(positions)
        parts = weights if entries.values is None else (entries.values.T * weights).ravel()
        return cls(axis, positions, np.bincount(entries.places.T.ravel(), parts, axis.size) / weights.sum())

    @property
    def entries(self) -> Entries:
        """Made when needed, as they take four times the memory of the positions."""
        return self.axis.entries(self.positions)

    @property
    def is_ordered(self) -> bool:
        return isinstance(self.axis, NumberAxis) and self.axis.cycle is None

    @property
    def can_bend(self) -> bool:
        """Whether it is a curve or a cycle. Steps have no line to fall back on."""
        return self.axis.size > 3 and (self.axis.interpolates or not self.is_ordered)

    def unit(self, root: Array) -> Array:
        """Functions of the slots before the last, centred and scaled together. The last slot gets 0."""
        shares = self.shares[:-1] / (self.shares[:-1].sum() or 1.0)
        full = np.zeros((len(root) + 1, root.shape[1]))
        full[:-1] = root - shares @ root
        full /= np.abs(full).max(initial=0) or 1.0  # a column's units could overflow the squares
        return np.asarray(full / (np.sqrt((shares @ np.square(full[:-1])).sum()) or 1.0))

    def line(self) -> Array:
        assert isinstance(self.axis, NumberAxis)
        along = self.axis.points if self.axis.interpolates else range(self.axis.size - 1)
        return self.unit(np.array(along, float)[:, None])

    def walk(self) -> Array:
        """A step up after each slot; around a cycle, its Fourier series."""
        assert isinstance(self.axis, NumberAxis)
        slots = self.axis.size - 1
        if self.axis.cycle is None:
            return self.unit(np.tri(slots, slots - 1, -1))
        if not self.axis.interpolates:
            return self.unit(np.eye(slots))
        orders = np.arange(1, slots // 2)
        angles = 2 * np.pi / PERIODS[self.axis.cycle] * np.outer(self.axis.points, orders)
        return self.unit(np.hstack([np.cos(angles) / orders, np.sin(angles) / orders]))

    def smooth(self) -> Array:
        """Legendre's polynomials, on a scale halfway between the knots' ranks and their values."""
        assert isinstance(self.axis, NumberAxis)
        points, degrees = np.array(self.axis.points), np.arange(1, _SMOOTH_DEGREE + 1)
        along = np.linspace(0, 1, len(points)) + (points - points[0]) / np.ptp(points) - 1
        sizes = np.sqrt(2 * degrees + 1) / np.maximum(degrees - 1, 1) ** _SMOOTH_DECAY
        return self.unit(legvander(along, _SMOOTH_DEGREE)[:, 1:] * sizes)

    def levels(self) -> Array:
        """An effect for each level that has rows; for a number, that of a missing cell."""
        has_own = self.shares > 0
        if isinstance(self.axis, NumberAxis):
            has_own[:-1] = False
        return np.asarray((np.eye(self.axis.size)[:, has_own] - self.shares[has_own]) * self._is_known)

    @property
    def _is_known(self) -> Array:
        """A last slot without rows stays at 0, which is the average effect."""
        return np.append(np.ones(self.axis.size - 1), self.shares[-1] > 0)[:, None]

    def prior(self, bends: bool = True) -> Prior:
        """Of a number's own term. A cycle has no line, and so always bends."""
        roots = {Part.LINE: self.line()} if self.is_ordered else {}
        if self.axis.size > 3 and (bends or not self.is_ordered):
            roots[Part.WALK] = self.walk()
            if self.is_ordered and self.axis.interpolates:
                roots[Part.SMOOTH] = self.smooth()
        return Prior.of(roots | {Part.LEVELS: self.levels()})

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The functions that pairs multiply, uncorrelated over the rows, and their falling variances."""
        root = np.hstack([self.walk(), self.levels()]) if isinstance(self.axis, NumberAxis) else self.levels()
        variances, rotation = np.linalg.eigh((root.T * self.shares) @ root)
        kept = np.flatnonzero(variances > 1e-9)[::-1]
        whole = variances[kept].sum() or 1.0
        return root @ rotation[:, kept] / np.sqrt(whole), variances[kept] / whole


def pair_prior(
    first: PlacedAxis, second: PlacedAxis, least_variance: float, counts: tuple[int, int]
) -> Prior:
    """Products of the two axes' functions: those with enough variance, within the least and most `counts`."""
    (left, left_variances), (right, right_variances) = first.spectrum, second.spectrum
    variances = np.outer(left_variances, right_variances).ravel()
    count = np.clip(np.count_nonzero(variances > least_variance), *counts)
    rows, columns = np.divmod(np.argsort(-variances.round(12), kind="stable")[:count], len(right_variances))
    return Prior.of({Part.PAIR: (left[:, None, rows] * right[None, :, columns]).reshape(-1, len(rows))})


def evidence_needed(candidates: int, found: int, least: float) -> float:
    """In logs. It follows the prior odds against each candidate, which fall as others are found."""
    return max(least, _FOR_EACH_E_FOLD * log(max(candidates, 1) / (1 + found)))
