"""LIBSVM text: a label, then index:value for each entry that is not zero."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.columns.column import NUMBER
from oddsmith.columns.names import quoted
from oddsmith.columns.schema import ColumnSummary, Schema
from oddsmith.errors import InputError
from oddsmith.readers.delimited.lines import open_lines
from oddsmith.readers.formats import LIBSVM
from oddsmith.readers.options import ReadOptions
from oddsmith.readers.sources import InputFile

MOST_COLUMNS = 100_000_000
_BLOCK_BYTES = 8 << 20


@dataclass(frozen=True)
class SparseTable:
    """Column j of the CSR matrix has index j + `first_index` in the file. Whole labels are integers."""

    matrix: Any
    labels: NDArray[Any]
    first_index: int
    notes: list[str]

    def schema(self, file: str) -> Schema:
        """The labels as a column "y", from which to decide the task."""
        summary = ColumnSummary(len(self.labels), len(np.unique(self.labels)), self.labels.dtype.kind == "i")
        return Schema(file, ["y"], "y", len(self.labels), {"y": NUMBER}, {"y": summary})


def is_libsvm(source: InputFile) -> bool:
    return source.format == LIBSVM


def read_libsvm(
    sources: list[InputFile], *, first_index: int | None = None, width: int | None = None
) -> SparseTable:
    """Read the rows. To predict, pass the training `first_index` and `width`, so that the columns line up."""
    from scipy.sparse import csr_array

    blocks = [block for source in sources for block in _blocks(source)]
    if not sum(len(block[0]) for block in blocks):
        raise InputError(f"{sources[0].name} is empty.")
    labels, lengths, indices, values = (np.concatenate(arrays) for arrays in zip(*blocks, strict=True))
    del blocks
    lowest = int(indices.min(initial=1))
    first_index = lowest if first_index is None else first_index
    if lowest < first_index:
        raise InputError(
            f"{sources[0].name} uses index 0, but the training file's indices began at 1. "
            "Write both files with the same first index."
        )
    indices -= first_index
    needed = int(indices.max(initial=0)) + 1
    starts = np.append(0, np.cumsum(lengths)).astype(np.int32 if len(values) < 2**31 else np.int64)
    matrix = csr_array((values, indices, starts), shape=(len(labels), max(needed, width or 0)))
    notes = [f"Read LIBSVM text, with indices from {first_index}."]
    if width is not None and needed > width:
        notes.append(f"Ignored {int((indices >= width).sum()):,} entries at indices not seen in training.")
        matrix = matrix[:, :width]
    matrix.sum_duplicates()
    is_whole = bool(((labels == np.floor(labels)) & (np.abs(labels) < 2**53)).all())
    return SparseTable(matrix, labels.astype(np.int64) if is_whole else labels, first_index, notes)


def _blocks(source: InputFile) -> Iterator[tuple[NDArray[Any], ...]]:
    line = 1
    with open_lines(source, ReadOptions()) as stream:
        while block := stream.read(_BLOCK_BYTES):
            lines = pl.Series(block.decode("utf-8-sig").removesuffix("\n").split("\n"))
            yield _parse(lines, source.name, line)
            line += len(lines)


def _parse(lines: pl.Series, file: str, first_line: int) -> tuple[NDArray[Any], ...]:
    """The labels, each row's number of entries, and their indices and values."""
    lines = lines.str.replace_all(r"#.*|\sqid:\S+", "").str.strip_chars().str.replace_all(r"\s\s+|\t", " ")
    numbers = np.flatnonzero((lines != "").to_numpy())
    rows = lines.gather(numbers).str.split(" ")
    counts = rows.list.len().to_numpy().astype(np.int64)
    tokens, starts = rows.explode(), np.cumsum(counts) - counts
    pairs = tokens.str.splitn(":", 2).struct.unnest()
    index = pairs.to_series(0).cast(pl.Float64, strict=False).to_numpy()
    value = pairs.to_series(1).cast(pl.Float64, strict=False).to_numpy()
    is_entry = np.ones(len(tokens), bool)
    is_entry[starts] = False
    valid = np.isfinite(value) & (index >= 0) & (index <= MOST_COLUMNS) & (index == np.floor(index))
    valid[starts] = np.isfinite(index[starts]) & pairs.to_series(1).is_null().to_numpy()[starts]
    if not valid.all():
        at = int(valid.argmin())
        line = first_line + numbers[np.searchsorted(starts, at, "right") - 1]
        wanted = f"index:value, with a finite value and an index up to {MOST_COLUMNS:,}"
        raise InputError(
            f"{file}, line {line}: {quoted(tokens[at])} is not {wanted if is_entry[at] else 'a number'}. "
            "Each line of LIBSVM text is a label and then its entries. Correct this one."
        )
    return index[starts], counts - 1, index[is_entry].astype(np.int32), value[is_entry]
