"""Where rows live. Everything that reads them is a sum over batches."""

from oddsmith.datasets.batch import TEST, TRAIN, Batch
from oddsmith.datasets.dataset import Dataset, add
from oddsmith.datasets.memory import MemoryDataset, collect

__all__ = ["TEST", "TRAIN", "Batch", "Dataset", "MemoryDataset", "add", "collect"]
