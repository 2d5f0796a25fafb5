"""From the partitions of Dask collections to chunks. Rows are matched by position, however they are cut."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import accumulate, pairwise
from operator import add
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import on_host
from oddsmith.columns import tables
from oddsmith.columns.column import Columns
from oddsmith.columns.frames import as_array, library_of
from oddsmith.columns.inputs import as_inputs, numbered_row
from oddsmith.errors import InputError
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.per_row import check_length

ROLES = ("X", "y", "sample_weight", "offset", "groups")


class Fitted(NamedTuple):
    """The columns of the model that the rows are for."""

    names: tuple[str, ...] | None
    columns: Columns


class PartitionSurvey(NamedTuple):
    """What must be known of all the partitions before any of them is read as a chunk."""

    rows: int
    columns: tables.Survey | None = None
    """Of X, where its Columns have yet to be learnt."""


def survey(partition: Any, at: int, learns: bool) -> PartitionSurvey:
    if not learns:
        return PartitionSurvey(partition.shape[0])
    inputs = replace(as_inputs(partition), place=partial(place_in_partition, at))
    return PartitionSurvey(inputs.n_rows, tables.survey(inputs, is_whole=False))


def place_in_partition(partition: int, row: int) -> str:
    return f"row {row:,} of partition {partition:,} (counting from 0)"


def known_lengths(collection: Any) -> list[int] | None:
    """The rows in each partition, if Dask knows them without computing any."""
    lengths: Any = collection.chunks[0] if is_array(collection) else [np.nan]
    return None if np.isnan(lengths).any() else list(lengths)


def is_array(collection: Any) -> bool:
    return hasattr(type(collection), "chunks")


def in_whole_rows(collection: Any, role: str) -> Any:
    """The collection with each row in one partition."""
    if collection.ndim != 2 and (role == "X" or collection.ndim != 1):
        raise InputError(
            f"{role} has {collection.ndim} dimension(s), but "
            + ("needs rows and columns." if role == "X" else "needs a value or a row of values per row.")
        )
    is_cut_across = is_array(collection) and collection.numblocks[1:] > (1,)
    return collection.rechunk({1: -1}) if is_cut_across else collection


class Cut(NamedTuple):
    """Some rows of one partition of a collection."""

    role: str
    partition: int
    rows: slice


def cuts(role: str, bounds: Sequence[int], start: int, stop: int) -> list[Cut]:
    """Rows `start` to `stop` of a collection whose partitions begin at `bounds`. There is always one."""
    first = min(bisect_right(bounds, start), len(bounds) - 1) - 1
    found = [Cut(role, first, slice(start - bounds[first], stop - bounds[first]))]
    for partition in range(first + 1, len(bounds) - 1):
        if bounds[partition] >= stop:
            break
        found.append(Cut(role, partition, slice(stop - bounds[partition])))
    return found


def rows_of(data: Any, rows: slice) -> Any:
    return getattr(data, "iloc", data)[rows]


def joined(pieces: Sequence[Any]) -> Any:
    if len(pieces) == 1:
        return pieces[0]
    if library_of(pieces[0]) == "pandas":
        import pandas as pd

        return pd.concat(pieces)
    return np.concatenate(pieces)


def sliceable(data: Any) -> Any:
    """Something that is given in memory for each row, in a form that `rows_of` can cut."""
    data = on_host(data)
    return data if library_of(data) in ("pandas", "polars") else np.atleast_1d(as_array(data))


@dataclass(frozen=True)
class ChunkPlan:
    """How to make the chunk of one partition of X."""

    task: str
    start: int
    cuts: list[Cut]
    """The first is X's own."""
    given: dict[str, Any]
    """The chunk's share of whatever was given in memory."""
    names: tuple[str, ...] | None
    columns: Columns | None
    """As judged on all the rows."""

    def chunks(self, *partitions: Any) -> list[Chunk]:
        """From the partition of each cut."""
        pieces: dict[str, list[Any]] = {}
        for cut, partition in zip(self.cuts[1:], partitions[1:], strict=True):
            pieces.setdefault(cut.role, []).append(rows_of(on_host(partition), cut.rows))
        given = self.given | {role: joined(found) for role, found in pieces.items()}
        inputs = replace(as_inputs(partitions[0], self.names), place=partial(_place, self.start))
        check_length("its partition", inputs.n_rows, self.cuts[0].rows.stop)
        chunk = Chunk.of(inputs, given["y"], self.task, *map(given.get, ROLES[2:]), known=self.columns)
        return [replace(chunk, start=self.start)]


def plans(
    task: str, surveys: dict[str, list[PartitionSurvey]], in_memory: dict[str, Any], fitted: Fitted | None
) -> Iterator[ChunkPlan]:
    """A plan for each partition of X that has rows, or for one of them if none has."""
    bounds = {role: [0, *accumulate(part.rows for part in parts)] for role, parts in surveys.items()}
    own = bounds.pop("X")
    constants = {role: value for role, value in in_memory.items() if np.isscalar(value)}
    arrays = {role: sliceable(value) for role, value in in_memory.items() if role not in constants}
    for role, length in [*((r, b[-1]) for r, b in bounds.items()), *((r, len(a)) for r, a in arrays.items())]:
        check_length(role, length, own[-1])
    found = [part.columns for part in surveys["X"] if part.columns and part.rows]
    names, columns = fitted or (None, reduce(add, found).columns() if found else None)
    for partition, (start, stop) in enumerate(pairwise(own)):
        if stop > start or (partition == 0 and not own[-1]):
            others = [cut for role, limits in bounds.items() for cut in cuts(role, limits, start, stop)]
            given = constants | {role: rows_of(array, slice(start, stop)) for role, array in arrays.items()}
            whole = Cut("X", partition, slice(stop - start))
            yield ChunkPlan(task, start, [whole, *others], given, names, columns)


def _place(start: int, row: int) -> str:
    return numbered_row(start + row)
