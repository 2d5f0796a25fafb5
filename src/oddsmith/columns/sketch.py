"""A count of distinct values in bounded memory: the k-minimum-values sketch of Bar-Yossef et al. (2002)."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

_SKETCH_SIZE = 1 << 16


@dataclass
class Sketch:
    """Counts distinct values from their lowest hashes: exactly up to 65,536, and to about 1% beyond."""

    lowest: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    repeats: bool = False

    def add(self, hashes: NDArray[np.uint64]) -> None:
        if len(self.lowest) == _SKETCH_SIZE:
            hashes = hashes[hashes <= self.lowest[-1]]
        ordered = np.sort(np.concatenate([self.lowest, hashes]))
        is_new = np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]
        self.repeats |= not is_new.all()
        self.lowest = ordered[is_new][:_SKETCH_SIZE]

    def merge(self, other: "Sketch") -> None:
        self.add(other.lowest)
        self.repeats |= other.repeats

    @property
    def distinct(self) -> int:
        if len(self.lowest) < _SKETCH_SIZE:
            return len(self.lowest)
        return round((_SKETCH_SIZE - 1) * 2.0**64 / float(self.lowest[-1]))
