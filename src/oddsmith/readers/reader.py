"""What the reader of each format provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator

from oddsmith.readers.batch import RawRows


class Reader(ABC):
    names: list[str]
    """Its user may rename them before any rows are read."""
    notes: list[str]
    """They grow until the last row is read."""
    has_header = True
    padding: frozenset[str] = frozenset()
    """Unnamed columns that are empty, or hold only a few remarks."""
    separator: str | None = None
    """Of the text file whose way with numbers its text follows. None where every column has a type."""

    @abstractmethod
    def batches(self, wanted: Collection[str]) -> Iterator[RawRows]:
        """The rows. Text files and sheets give every column, since each is evidence about the others."""
