"""Rows that are not yet encoded, wherever they live."""

from collections.abc import Callable

from oddsmith.blocks import DeviceBlock
from oddsmith.partitions import Batch, Dataset, InMemory, Partitions
from oddsmith.sources.chunk import Chunk
from oddsmith.terms.assembly import for_many_passes

Source = Partitions[Chunk]


class MemorySource(InMemory[Chunk]):
    """All the rows as one chunk. X may be on a device, and is then not `resident`.

    Parameters
    ----------
    chunk : Chunk
        The rows, as made by `Chunk.of`.
    """

    def __init__(self, chunk: Chunk) -> None:
        super().__init__([chunk])
        self.chunk, self.resident = chunk, not isinstance(chunk.inputs.matrix, DeviceBlock)

    def mapped(self, function: Callable[[Chunk], Chunk]) -> "MemorySource":
        return MemorySource(function(self.chunk))

    def _dataset(self, encode: Callable[[Chunk], Batch], n_rows: int) -> Dataset:
        def for_passes(chunk: Chunk) -> Batch:
            batch = encode(chunk)
            block = for_many_passes(batch.block)
            return batch if block is batch.block else batch._replace(block=block)

        return super()._dataset(for_passes, n_rows)
