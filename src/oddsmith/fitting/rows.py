"""Which rows count, and the sums over them from which an encoding and classes are learnt."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import missing_cells
from oddsmith.errors import InputError
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.source import Source
from oddsmith.model.spec import Spec
from oddsmith.notes import Note, counted
from oddsmith.partitions import Batch, MemoryDataset
from oddsmith.terms.census import Census, merged_totals, take_census, typed


@dataclass(frozen=True)
class Tally:
    census: Census
    labels: dict[Any, float]
    rows: int
    weight: float
    unlabelled: int
    incomplete: int
    outputs: int
    offset_columns: int

    def __add__(self, other: "Tally") -> "Tally":
        counts = ("census", "rows", "weight", "unlabelled", "incomplete")
        sums = {name: getattr(self, name) + getattr(other, name) for name in counts}
        return replace(self, labels=merged_totals(self.labels, other.labels), **sums)


def count_rows(source: Source, options: Spec) -> tuple[Source, Tally, list[Note]]:
    """The source without the rows that do not count, and a tally of those that do."""
    options = replace(options, progress=None) if options.progress else options  # it may not travel to workers
    source = source.mapped(partial(usable_rows, options=options))
    tally = source.total(partial(_tally, options=options))
    if not tally.census.n_columns:
        raise InputError(f"X has 0 feature(s) (shape=({tally.rows}, 0)) while a minimum of 1 is required.")
    notes = [
        Note(f"Left out {counted(count, 'row')} with a missing {what}.", "decision")
        for count, what in ((tally.unlabelled, f"target {options.target!r}"), (tally.incomplete, "feature"))
        if count
    ]
    if not tally.weight:
        reason = " ".join(note.text for note in notes) or "It has 0 samples, or every weight is zero."
        raise InputError(f"The data has no rows to fit. {reason}")
    return source, tally, notes


def usable_rows(chunk: Chunk, options: Spec) -> Chunk:
    """Without unlabelled and incomplete rows, where the options drop them, and without weightless ones."""
    if isinstance(options.class_weight, Mapping) and isinstance(chunk.targets, Coded):
        counts = np.array([options.class_weight.get(value) != 0 for value in chunk.targets.values])
        if not counts.all():
            weights = counts[chunk.targets.codes] * (1.0 if chunk.weights is None else chunk.weights)
            chunk = replace(chunk, weights=weights)
    if chunk.weights is not None and not chunk.weights.all() and not _can_keep_weightless(chunk):
        chunk = chunk.take(np.flatnonzero(chunk.weights))
    if (inputs := typed(chunk.inputs)) is not chunk.inputs:
        chunk = replace(chunk, inputs=inputs)
    unlabelled = _unlabelled(chunk, options)
    if unlabelled is not None:
        chunk = replace(chunk.take(np.flatnonzero(~unlabelled)), unlabelled=int(unlabelled.sum()))
    if options.missing == "drop":
        incomplete = np.zeros(chunk.inputs.n_rows, bool)
        for column in chunk.inputs.as_columns():
            incomplete |= missing_cells(column)
        if incomplete.any():
            chunk = replace(chunk.take(np.flatnonzero(~incomplete)), incomplete=int(incomplete.sum()))
    return chunk


def _can_keep_weightless(chunk: Chunk) -> bool:
    """Finite rows of no weight add nothing to any sum, so a large matrix keeps them rather than be copied."""
    matrix, targets = chunk.inputs.matrix, chunk.targets
    if matrix is None or matrix.n_rows * matrix.n_terms < 100_000:
        return False
    if None in targets.values if isinstance(targets, Coded) else not np.isfinite(targets).all():
        return False
    with np.errstate(all="ignore"):
        sums = MemoryDataset([Batch(matrix, np.zeros(matrix.n_rows, np.uint8))]).total(_column_sums)
    return bool(np.isfinite(sums).all())


def _column_sums(batch: Batch) -> Array:
    return batch.block.t_times(np.ones((batch.block.n_rows, 1)))


def _unlabelled(chunk: Chunk, options: Spec) -> Array | None:
    """Which rows have no target; None if all have one."""
    targets, place = chunk.targets, chunk.inputs.place
    if isinstance(targets, Coded):
        absent = targets.missing() if None in targets.values else None
    elif np.isfinite(targets).all():
        absent = None
    else:
        for row in np.flatnonzero(np.isinf(targets).any(axis=1))[:1]:
            raise InputError(f"The target {options.target!r} is infinite (inf) in {place(int(row))}.")
        absent = np.asarray(np.isnan(targets).any(axis=1))
    if absent is None or not absent.any():
        return None
    if not options.drop_unlabelled:
        row = place(int(absent.argmax()))
        raise InputError(
            f"The target {options.target!r} is missing (NaN) in {row}. Leave such rows out of X and y."
        )
    return absent


def _tally(chunk: Chunk, options: Spec) -> Tally:
    targets, weights, rows = chunk.targets, chunk.weights, chunk.inputs.n_rows
    return Tally(
        take_census(chunk.inputs, weights, options.degree, options.missing),
        targets.totals(weights) if isinstance(targets, Coded) else {},
        rows,
        rows if weights is None else float(weights.sum()),
        chunk.unlabelled,
        chunk.incomplete,
        1 if isinstance(targets, Coded) else targets.shape[1],
        0 if chunk.offsets is None else chunk.offsets.shape[1],
    )
