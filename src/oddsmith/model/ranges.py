"""Where the training values of some number columns lay, in rounded figures that give away no row."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from oddsmith.arrays import Array

BINS = 10
_DECILES = np.arange(1, BINS) / BINS
# A value that so many rows share says nothing of any one of them, and may stand as the end of a range.
_COMMON_ROWS = 5
# A mistake of units multiplies a value. Next year's number, 202401 after 202312, stays within this share.
_NEXT_PERIOD = 0.05
# Positive values this many times smaller than any in training are far outside, however wide the range.
_FAR_SMALLER = 5
# An end more than so many widths of the bulk beyond it is a wild cell, and does not make others near.
_WILD_WIDTHS = 5
_SLACK = 1e-9


@dataclass(frozen=True, eq=False)
class Ranges:
    """Each array has a row for each column."""

    ends: Array
    """Four limits. Training lay between the inner two, and past the outer two is far outside."""
    cuts: Array
    """The deciles, each of which closes a bin. A column's are rounded up."""
    shares: Array
    """Of each bin, and then of the missing cells."""
    means: Array

    @classmethod
    def unknown(cls, n_scores: int) -> "Ranges":
        """For a profile that knows neither its columns' ranges nor its scores'."""
        return cls.of(np.zeros((n_scores, 1)), n_scores)

    @classmethod
    def of(
        cls, ordered: Array, n_scores: int, extremes: Array | None = None, missing: Array | None = None
    ) -> "Ranges":
        """From a sorted sample of each column, with NaN last, and then of each score.

        `extremes`, as (2, columns), and the `missing` shares are those of all the rows, where known.
        """
        present = (ordered == ordered).sum(axis=1)
        filled = ordered if present.min() == ordered.shape[1] else np.nan_to_num(ordered)
        last = np.maximum(present - 1, 0)[:, None]
        ranks = np.hstack([last * [0, 1, 0.01, 0.99], last * _DECILES]).round().astype(np.intp)
        picked = np.take_along_axis(filled, ranks, axis=1)
        ends = picked[:, :2] if extremes is None else np.nan_to_num(extremes.T)
        bulk, whole = picked[:, 3:4] - picked[:, 2:3], ends[:, 1:] - ends[:, :1]
        width = np.where(bulk > 0, bulk, whole)
        inward = np.clip(last * [0, 1] + [_COMMON_ROWS - 1, 1 - _COMMON_ROWS], 0, last)
        is_common = (np.take_along_axis(filled, inward, axis=1) == ends) & (last >= _COMMON_ROWS - 1)
        cuts = _cuts(picked[:, 4:], width)
        cuts[-n_scores:] = _score_cuts(filled[-n_scores:])
        below = np.array([row.searchsorted(own, "right") for row, own in zip(ordered, cuts, strict=True)])
        counts = np.diff(np.hstack([0 * last, below, present[:, None]]), axis=1) / (last + 1)
        missing = 1 - present / ordered.shape[1] if missing is None else missing
        means = filled.sum(axis=1, keepdims=True) / (last + 1)
        return cls(
            _limits(ends, is_common, picked[:, 2:4], width),
            cuts,
            np.column_stack([counts * (1 - missing[:, None]), missing]).round(8),
            _rounded_up(means, _steps(means, width))[:, 0],
        )

    def check(self, sizes: tuple[int, ...]) -> None:
        """Raise a ValueError unless it is sound, and has one of these numbers of columns."""
        size, shapes = (
            self.means.size,
            [each.shape for each in (self.ends, self.cuts, self.shares, self.means)],
        )
        is_sound = size in sizes and shapes == [(size, 4), (size, BINS - 1), (size, BINS + 1), (size,)]
        if not (is_sound and ((self.shares >= 0) & (self.shares <= 1)).all()):
            raise ValueError("its profile of the columns is invalid")

    def bins_of(self, row: int, values: Array) -> Array:
        """How many of the values lie in each bin, and then how many are missing."""
        values = np.ascontiguousarray(values)
        below = [np.count_nonzero(values <= cut) for cut in (*self.cuts[row], np.inf)]
        return np.diff([0, *below, len(values)])


class DeferredRanges(Ranges):
    """Worked out when first read, as a small fit cannot spare the time. A pickle holds only the result."""

    def __init__(self, make: Callable[[], Ranges]) -> None:
        self.__dict__["_make"] = make

    def __getattr__(self, name: str) -> Any:
        if (make := self.__dict__.get("_make")) is not None:
            with np.errstate(all="ignore"):
                self.__dict__.update(vars(make()), _make=None)
        return object.__getattribute__(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Ranges, tuple(getattr(self, field.name) for field in fields(Ranges))


def _steps(values: Array, width: Array) -> Array:
    """The power of ten that keeps two digits of each value, or more to tell apart values far from zero."""
    sizes = np.fmin(np.where(values == 0, np.nan, np.abs(values)), np.where(width > 0, width, np.nan))
    return np.asarray(np.floor(np.log10(np.where(sizes > 0, sizes, 1.0))) - 1).clip(-300, 300)


def _rounded_up(values: Array, powers: Array, strictly: Array | bool = False) -> Array:
    # Dividing by a whole power of ten gives the nearest float to a decimal, and multiplying by 0.1 does not.
    up, down = 10.0 ** np.maximum(powers, 0), 10.0 ** np.maximum(-powers, 0)
    units = np.ceil(values * down / up + np.where(strictly, _SLACK, -_SLACK))
    return np.asarray(units * up / down + 0.0)


def _cuts(deciles: Array, width: Array) -> Array:
    powers = _steps(deciles, width)
    just_below = 0 - _rounded_up(-deciles, powers, True)
    return np.sort(np.where(_begin_heaps(deciles), just_below, _rounded_up(deciles, powers)), axis=1)


def _score_cuts(ordered: Array) -> Array:
    """Halfway between two rows, which gives away neither, and a hair off, so that rounding splits no tie."""
    above = np.round(ordered.shape[1] * _DECILES).astype(np.intp)
    deciles = (ordered.take(above - 1, axis=1, mode="clip") + ordered.take(above, axis=1, mode="clip")) / 2
    hair = _SLACK * np.abs(deciles).max(axis=1, keepdims=True)
    return np.sort(deciles + np.where(_begin_heaps(deciles, hair), -hair, hair), axis=1)


def _begin_heaps(deciles: Array, tolerance: Array | float = 0.0) -> Array:
    """A value that fills several deciles gets a bin to itself, so the first of them must cut below it."""
    repeats = np.diff(deciles, axis=1) <= tolerance
    return np.asarray(np.pad(repeats, ((0, 0), (0, 1))) & ~np.pad(repeats, ((0, 0), (1, 0))))


def _limits(ends: Array, is_common: Array, bulk: Array, width: Array) -> Array:
    outward = np.array([-1.0, 1.0])
    near = outward * _rounded_up(outward * ends, _steps(ends, width), ~is_common) + 0.0
    tame = np.clip(near, bulk[:, :1] - _WILD_WIDTHS * width, bulk[:, 1:] + _WILD_WIDTHS * width)
    counts = (bulk % 1 == 0).all(axis=1, keepdims=True)  # the next few whole numbers are never far
    far = tame + outward * np.maximum(np.maximum(width, _NEXT_PERIOD * np.abs(tame)), 2.0 * counts)
    is_measure = (tame[:, 0] > 0) & ~(counts[:, 0] & (tame[:, 0] <= 2))
    far[:, 0] = np.where(is_measure, np.maximum(far[:, 0], tame[:, 0] / _FAR_SMALLER), far[:, 0])
    far = outward * _rounded_up(outward * far, _steps(far, width))
    return np.asarray(np.nan_to_num(np.column_stack([far[:, 0], near, far[:, 1]])))
