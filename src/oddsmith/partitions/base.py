"""What every place for rows can do, whether it holds them as users gave them or encoded as batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from oddsmith.partitions.batch import Batch


class RowRun(Protocol):
    """A run of rows: a `Batch`, or a chunk that is not yet encoded."""

    @property
    def start(self) -> int: ...

    @property
    def n_rows(self) -> int: ...


Part = TypeVar("Part", bound=RowRun)
Sum = TypeVar("Sum")


def add(left: Any, right: Any) -> Any:
    """Add two results: numbers and arrays add, lists join, and tuples add entry by entry."""
    if type(left) is tuple:
        return tuple(map(add, left, right))
    return left + right


@dataclass
class PassCount:
    """Shared by partitions and their views, which read the same rows."""

    passes: int = 0


class Extent(NamedTuple):
    """The size of some encoded rows."""

    n_rows: int
    n_terms: int
    dense_terms: int
    entries_per_row: float

    @classmethod
    def of(cls, batch: Batch) -> "Extent":
        block = batch.block
        return cls(block.n_rows, block.n_terms, block.dense_terms, block.entries_per_row)

    @classmethod
    def stacked(cls, shapes: Iterable["Extent"]) -> "Extent":
        rows, terms, dense_terms, entries = zip(*shapes, strict=True)
        n_rows = sum(rows)
        n_entries = sum(count * each for count, each in zip(rows, entries, strict=True))
        return cls(n_rows, terms[0], min(dense_terms), n_entries / max(n_rows, 1))


class Partitions(ABC, Generic[Part]):
    """Rows in parts. A place says how to add up a function of its parts, and how to keep them encoded."""

    count: PassCount
    resident = False
    """Whether the rows are in this process's memory, so that a pass is cheap."""
    fetch_seconds = 0.0
    """Roughly what it costs, in each pass, to bring one entry into memory."""
    memory_bytes: int | None = None
    """What a fit may take for its samples of the rows, where that is limited."""

    # The `Extent`, which only a dataset has.
    n_rows: int
    n_terms: int
    dense_terms: int
    entries_per_row: float

    _changes: tuple[Callable[[Part], Part], ...] = ()

    def total(self, function: Callable[[Part], Sum], *, width: int = 1, result_size: int = 0) -> Sum:
        """One pass: `add` up the function's results over the parts, always in the same order.

        Large batches are cut into tiles. `width` is how many scores per row the function works on, and
        `result_size` how many numbers it returns. They only guide the size of the tiles.
        """
        self.count.passes += 1
        return self._total(self._after_changes(function), width, result_size)

    def mapped(self, function: Callable[[Part], Part]) -> "Partitions[Part]":
        """The same rows, changed by `function`. It runs anew in each pass, so no second copy is held."""
        view = copy(self)
        view._changes = (*self._changes, function)
        return view

    def dataset(self, encode: Callable[[Part], Batch], n_rows: int) -> "Dataset":
        """The parts encoded, in the same place and ready for many passes. They have `n_rows` in all."""
        return self._dataset(self._after_changes(encode), n_rows)

    @abstractmethod
    def _total(self, function: Callable[[Part], Sum], width: int, result_size: int) -> Sum: ...

    @abstractmethod
    def _dataset(self, encode: Callable[[Part], Batch], n_rows: int) -> "Dataset": ...

    def _after_changes(self, function: Callable[[Part], Sum]) -> Callable[[Part], Sum]:
        return partial(_changed_first, self._changes, function) if self._changes else function

    def _set_shape(self, shape: Extent) -> None:
        self.n_rows, self.n_terms, self.dense_terms, self.entries_per_row = shape


Dataset = Partitions[Batch]
"""Encoded rows. Each batch's `start` is its position among them."""


def _changed_first(
    changes: Iterable[Callable[[Part], Part]], function: Callable[[Part], Sum], part: Part
) -> Sum:
    for change in changes:
        part = change(part)
    return function(part)
