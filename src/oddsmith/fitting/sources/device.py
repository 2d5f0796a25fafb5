"""A source whose X stays on a GPU or other device. What is known of each row besides is kept on the host."""

from collections.abc import Callable

from oddsmith.blocks import DenseBlock
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.source import MemorySource
from oddsmith.partitions import Batch, Dataset, MemoryDataset
from oddsmith.partitions.device import DeviceDataset


class DeviceSource(MemorySource):
    def mapped(self, function: Callable[[Chunk], Chunk]) -> "DeviceSource":
        return DeviceSource(function(self.chunk))

    def dataset(self, encode: Callable[[Chunk], Batch], n_rows: int) -> Dataset:
        batch = encode(self.chunk)
        # A small X comes to the host when some of its rows are left out.
        return MemoryDataset([batch]) if isinstance(batch.block, DenseBlock) else DeviceDataset(batch)
