"""What every place for rows can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from oddsmith.partitions.batch import Batch

Sum = TypeVar("Sum")
Rows = TypeVar("Rows")


def add(left: Any, right: Any) -> Any:
    """Add two results: numbers and arrays add, lists join, and tuples add entry by entry."""
    if type(left) is tuple:
        return tuple(map(add, left, right))
    return left + right


def after_changes(changes: Iterable[Callable[[Rows], Rows]], rows: Rows) -> Rows:
    """A batch or chunk as a `mapped` view sees it."""
    for change in changes:
        rows = change(rows)
    return rows


@dataclass
class PassCount:
    """Shared by a dataset and its views, which read the same rows."""

    passes: int = 0


class Dataset(ABC):
    n_rows: int
    n_terms: int
    dense_terms: int
    entries_per_row: float
    count: PassCount
    resident: bool
    """Whether the rows are in this process's memory, so that a pass is cheap."""
    fetch_seconds = 0.0
    """Roughly what it costs, in each pass, to bring one entry into memory."""

    @abstractmethod
    def total(self, function: Callable[[Batch], Sum], *, width: int = 1, result_size: int = 0) -> Sum:
        """One pass: `add` up the function's results over batches, always in the same order.

        `width` is how many scores per row it works on, and `result_size` how many numbers it
        returns. They only guide the size of the batches.
        """

    @abstractmethod
    def mapped(self, function: Callable[[Batch], Batch]) -> "Dataset":
        """The same rows, with each batch changed by `function`."""
