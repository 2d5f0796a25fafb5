"""Rows that are read again on every pass, so that only a few parts are ever in memory."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial, reduce
from typing import TypeVar

from oddsmith.partitions.base import Dataset, Extent, Part, Partitions, PassCount, Sum, add
from oddsmith.partitions.batch import Batch, numbered
from oddsmith.partitions.pool import Pool
from oddsmith.partitions.tiles import part_total

Item = TypeVar("Item")

OnRows = Callable[[int, int], None]
"""Told the number of the pass, and how many rows it has read."""


def read_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """The items, with the next one being made on another thread while this one is used."""
    with closing(Pool(1, "oddsmith-reader")) as reader:
        coming = reader.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = reader.submit(next, items, None)
            yield item


class Streamed(Partitions[Part]):
    fetch_seconds = 6e-9

    def __init__(
        self,
        read: Callable[[], Iterator[Part]],
        count: PassCount | None = None,
        on_rows: OnRows | None = None,
    ) -> None:
        """`read` gives the same parts, at least one, each time that it is called."""
        self.count = count or PassCount()
        self._parts: Callable[[], Generator[Part, None, None]] = partial(
            _read_and_report, read, self.count, on_rows
        )

    def _total(self, function: Callable[[Part], Sum], width: int, result_size: int) -> Sum:
        with closing(self._parts()) as parts:
            total: Sum = reduce(add, (part_total(function, width, result_size, part) for part in parts))
        return total

    def _dataset(self, encode: Callable[[Part], Batch], n_rows: int) -> Dataset:
        def batches() -> Generator[Batch, None, None]:
            with closing(self._parts()) as parts:
                yield from numbered(map(encode, parts))

        dataset = Streamed(batches, self.count)
        dataset.memory_bytes = self.memory_bytes
        dataset._parts = batches  # the parts are read ahead already
        with closing(batches()) as first:
            dataset._set_shape(Extent.of(next(first))._replace(n_rows=n_rows))
        return dataset


def _read_and_report(
    read: Callable[[], Iterator[Part]], count: PassCount, on_rows: OnRows | None
) -> Generator[Part, None, None]:
    with closing(read_ahead(read())) as parts:
        for part in parts:
            yield part
            if on_rows:
                on_rows(count.passes, part.start + part.n_rows)
