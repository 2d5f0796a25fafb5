"""Where rows live: in memory, on disk, on a cluster or on a device. Each reading is a sum over parts."""

from oddsmith.partitions.base import Dataset, Partitions, PassCount, add
from oddsmith.partitions.batch import TEST, TRAIN, Batch
from oddsmith.partitions.memory import InMemory, MemoryDataset, collect

__all__ = [
    "TEST",
    "TRAIN",
    "Batch",
    "Dataset",
    "InMemory",
    "MemoryDataset",
    "Partitions",
    "PassCount",
    "add",
    "collect",
]
