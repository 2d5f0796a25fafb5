"""Where rows live. Everything that reads them is a sum over batches."""

from oddsmith.partitions.batch import TEST, TRAIN, Batch
from oddsmith.partitions.dataset import Dataset, add
from oddsmith.partitions.memory import MemoryDataset, collect

__all__ = ["TEST", "TRAIN", "Batch", "Dataset", "MemoryDataset", "add", "collect"]
