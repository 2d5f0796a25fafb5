"""Where chunks live."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from oddsmith.fitting.chunk import Chunk
from oddsmith.partitions import Batch, Dataset, MemoryDataset
from oddsmith.partitions.dataset import Sum
from oddsmith.terms.encode import for_many_passes


class Source(ABC):
    @abstractmethod
    def total(self, function: Callable[[Chunk], Sum]) -> Sum:
        """The sum of the function over the chunks, in a fixed order."""

    @abstractmethod
    def mapped(self, function: Callable[[Chunk], Chunk]) -> "Source":
        """The same source with each chunk changed by `function`."""

    @abstractmethod
    def dataset(self, encode: Callable[[Chunk], Batch], n_rows: int) -> Dataset:
        """The encoded chunks, which have `n_rows` in all."""


class MemorySource(Source):
    def __init__(self, chunk: Chunk) -> None:
        self.chunk = chunk

    def total(self, function: Callable[[Chunk], Sum]) -> Sum:
        return function(self.chunk)

    def mapped(self, function: Callable[[Chunk], Chunk]) -> "MemorySource":
        return MemorySource(function(self.chunk))

    def dataset(self, encode: Callable[[Chunk], Batch], n_rows: int) -> Dataset:
        batch = encode(self.chunk)
        return MemoryDataset([batch._replace(block=for_many_passes(batch.block))])
