"""A source whose chunks are read again whenever they are needed."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import reduce

from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.source import Source
from oddsmith.partitions import Batch, Dataset, add
from oddsmith.partitions.dataset import PassCount, Sum, after_changes
from oddsmith.partitions.streamed import StreamedDataset, read_ahead

OnRows = Callable[[int, int], None]
"""Told the number of the pass, and how many rows it has read."""


@dataclass(frozen=True)
class StreamedSource(Source):
    read: Callable[[], Iterator[Chunk]]
    """Gives the same chunks, at least one, each time that it is called."""
    count: PassCount = field(default_factory=PassCount)
    """Of every reading of the rows: this source's, its views' and their datasets'."""
    on_rows: OnRows | None = None
    changes: tuple[Callable[[Chunk], Chunk], ...] = ()

    def total(self, function: Callable[[Chunk], Sum]) -> Sum:
        self.count.passes += 1
        with closing(self._each(function)) as sums:
            total: Sum = reduce(add, sums)
        return total

    def mapped(self, function: Callable[[Chunk], Chunk]) -> "StreamedSource":
        return replace(self, changes=(*self.changes, function))

    def dataset(self, encode: Callable[[Chunk], Batch], n_rows: int) -> Dataset:
        return StreamedDataset(lambda: self._each(encode), n_rows, self.count)

    def _each(self, function: Callable[[Chunk], Sum]) -> Generator[Sum, None, None]:
        with closing(read_ahead(self.read())) as chunks:
            for chunk in chunks:
                yield function(after_changes(self.changes, chunk))
                if self.on_rows:
                    self.on_rows(self.count.passes, chunk.start + chunk.inputs.n_rows)
