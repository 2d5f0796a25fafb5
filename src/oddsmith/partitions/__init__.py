"""Where rows live: in memory, on disk, on a cluster or on a device. Each reading is a sum over parts."""

from oddsmith.partitions.base import Dataset, Partitions, PassCount, add
from oddsmith.partitions.batch import TEST, TRAIN, Batch
from oddsmith.partitions.memory import InMemory, collect

__all__ = [
    "TEST",
    "TRAIN",
    "Batch",
    "Dataset",
    "InMemory",
    "Partitions",
    "PassCount",
    "add",
    "collect",
]
