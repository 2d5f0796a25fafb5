"""Rows that are read again on every pass, so that only a few batches are ever in memory."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import copy
from functools import partial, reduce
from typing import TypeVar

from oddsmith.partitions.batch import Batch
from oddsmith.partitions.dataset import Dataset, PassCount, Sum, add, after_changes
from oddsmith.partitions.memory import MemoryDataset

Item = TypeVar("Item")


def read_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """The items, with the next one being made on another thread while this one is used."""
    with ThreadPoolExecutor(1, thread_name_prefix="oddsmith-reader") as reader:
        coming = reader.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = reader.submit(next, items, None)
            yield item


class StreamedDataset(Dataset):
    resident = False
    fetch_seconds = 6e-9

    def __init__(
        self, read: Callable[[], Generator[Batch, None, None]], n_rows: int, count: PassCount | None = None
    ) -> None:
        """`read` gives the same batches, with `n_rows` in all, each time that it is called."""
        self._read, self.n_rows, self.count = read, n_rows, count or PassCount()
        self._changes: tuple[Callable[[Batch], Batch], ...] = ()
        with closing(read()) as batches:
            block = next(batch.block for batch in batches if batch.block.n_rows)
        self.n_terms, self.dense_terms = block.n_terms, block.dense_terms
        self.entries_per_row = block.entries_per_row

    def total(self, function: Callable[[Batch], Sum], *, width: int = 1, result_size: int = 0) -> Sum:
        self.count.passes += 1
        with closing(self._batches()) as batches:
            sums = (
                MemoryDataset([batch]).total(
                    partial(_in_place, function, batch.start), width=width, result_size=result_size
                )
                for batch in batches
            )
            total: Sum = reduce(add, sums)
        return total

    def _batches(self) -> Generator[Batch, None, None]:
        start = 0
        with closing(self._read()) as batches:
            for batch in batches:
                if rows := batch.block.n_rows:
                    yield after_changes(self._changes, batch._replace(start=start))
                    start += rows

    def mapped(self, function: Callable[[Batch], Batch]) -> "StreamedDataset":
        view = copy(self)
        view._changes = (*self._changes, function)
        return view


def _in_place(function: Callable[[Batch], Sum], start: int, tile: Batch) -> Sum:
    """A tile is numbered within its batch, but seeded draws need its place among all the rows."""
    return function(tile._replace(start=start + tile.start))
