"""A column of labels or levels, as small integer codes and the values that they stand for."""

from datetime import date, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError

if TYPE_CHECKING:
    from oddsmith.columns.cells import Words


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ in ("NAType", "NaTType") or bool(value != value)


class Coded(NamedTuple):
    codes: Array
    values: list[Any]
    """None stands for a missing cell. A value may be one that no row has."""
    declared: bool = False
    """Whether the column was marked as a category, so that it is never read as numbers."""
    ordered: bool = False
    """Whether `values` are in an order that was declared. Every chunk of the column then has the same."""

    @classmethod
    def of(cls, cells: Array) -> "Coded":
        if cells.dtype.kind in "biuf" and len(cells):
            low, high = cells.item(cells.argmin()), cells.item(cells.argmax())
            if high - low < 256:  # false for NaN
                # Most labels are a few small integers, which need no sorting.
                codes: Array = np.empty(len(cells), np.uint8)
                np.subtract(cells, low + 0, out=codes, casting="unsafe")
                values = (np.arange(int(high - low) + 1).astype(cells.dtype) + cells.dtype.type(low)).tolist()
                if cells.dtype.kind != "f" or (
                    low % 1 == 0 and (codes + cells.dtype.type(low) == cells).all()
                ):
                    return cls(codes, values)
        if cells.dtype.kind == "O":
            positions: dict[Any, int] = {}
            try:
                codes = np.array(
                    [positions.setdefault(cell, len(positions)) for cell in cells.tolist()], np.intp
                )
            except TypeError as cause:
                raise InputError(f"Each cell must be a number or text, but one is of {cause}.") from None
            values = [value.item() if isinstance(value, np.generic) else value for value in positions]
        else:
            distinct = np.unique(cells)
            codes, values = np.searchsorted(distinct, cells), distinct.tolist()
        return cls(codes, [None if is_missing(value) else value for value in values])

    def totals(self, weights: Array | None = None) -> dict[Any, float]:
        """The total weight of each value that some row has."""
        if weights is None and len(self.values) == 2:
            ones = int(np.count_nonzero(self.codes))
            sums = [len(self.codes) - ones, ones]
        else:
            sums = np.bincount(self.codes, weights, len(self.values)).tolist()
        totals: dict[Any, float] = dict(zip(self.values, sums, strict=True))
        if len(totals) == len(sums) and all(sums):
            return totals
        totals = {}
        for value, total in zip(self.values, sums, strict=True):
            if total:
                totals[value] = totals.get(value, 0) + total
        return totals

    def recoded(self, new_codes: list[int], dtype: Any) -> Array:
        """Each row's entry in `new_codes`, which has one for each value."""
        if new_codes == list(range(len(new_codes))):
            return self.codes.astype(dtype, copy=False)
        return np.array(new_codes, dtype).take(self.codes)

    def missing(self) -> Array:
        return np.array([value is None for value in self.values], bool).take(self.codes)

    def take(self, rows: Array) -> "Coded":
        return self._replace(codes=self.codes[rows])


Values = Array | Coded
"""The cells of one column: numbers, or anything else."""


class Trials(NamedTuple):
    """A target of successes, or of their shares, beside the trials that they are out of."""

    target: Any
    trials: Any


class Spelled(NamedTuple):
    """Text, as codes into spellings that several columns may share, so that each is interpreted once."""

    codes: Array
    words: "Words"

    @classmethod
    def of(cls, cells: Coded) -> "Spelled":
        import polars as pl

        from oddsmith.columns.cells import Words
        from oddsmith.forking import require_working_threads

        require_working_threads()
        return cls(cells.codes, Words(pl.Series(list(map(_spelling, cells.values)), dtype=pl.String)))

    def own(self) -> "Spelled":
        """With only the spellings that its rows have."""
        used, _ = count_codes(self.codes, len(self.words.typed))
        renumbered = np.empty(len(self.words.typed), np.uint32)
        renumbered[used] = np.arange(len(used))
        return Spelled(renumbered[self.codes], type(self.words)(self.words.typed.gather(used)))

    def coded(self) -> Coded:
        codes, words = self.own()
        return Coded(codes, words.typed.to_list())


def label_array(labels: list[Any]) -> Array:
    """Of a NumPy type where that holds them exactly."""
    if isinstance(first := labels[0], date) and getattr(first, "tzinfo", None) is None:
        return np.array(labels, "M8[us]" if any(isinstance(each, datetime) for each in labels) else "M8[D]")
    array = np.array(labels, None if isinstance(first, int | float) else object)
    # NumPy would round integers on both sides of 2^63 to floats.
    return array if array.tolist() == labels else np.array(labels, np.uint64 if min(labels) >= 0 else object)


def _spelling(value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    text = repr(value)
    # Three decimals could be taken for a group of thousands.
    return text + "0" if len(text.partition(".")[2]) == 3 and "e" not in text else text


def count_codes(codes: Array, size: int) -> tuple[Array, Array]:
    """The codes that occur, and how often."""
    if size > 8 * len(codes):
        return np.unique(codes.astype(np.intp), return_counts=True)
    counts = np.bincount(codes, minlength=size)
    used = np.flatnonzero(counts)
    return used, counts[used]
