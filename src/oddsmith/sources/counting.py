"""Which rows count, and the sums over them from which an encoding and classes are learnt."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.columns.coded import Coded
from oddsmith.columns.column import Columns
from oddsmith.columns.inputs import missing_cells
from oddsmith.columns.tables import columns_of, typed
from oddsmith.errors import InputError
from oddsmith.model.spec import Spec
from oddsmith.notes import Note, counted
from oddsmith.partitions import Batch, InMemory
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.source import Source
from oddsmith.sources.trials import outcome_totals, without_untried_rows
from oddsmith.terms.census import Census, merged_totals, take_census
from oddsmith.terms.pooling import pooled

# Rows of no weight whose squares are this many times those of all the others could overflow a sum.
_WILD = 1e6
# A count that was worked out, as a share times a total, may be this far from whole.
_ROUNDING = 1e-9
_SUMMED = (
    "census",
    "rows",
    "weight",
    "unlabelled",
    "incomplete",
    "weightless",
    "fractional",
    "shares",
    "beyond_shares",
)
# A matrix with fewer cells than this is simply copied without its rows of no weight.
_FEW_CELLS = 100_000


@dataclass
class Tally:
    census: Census
    columns: Columns
    rows: int
    weight: float
    unlabelled: int
    incomplete: int
    weightless: int
    """How many rows do not count, for want of a target, a feature or any weight."""
    offset_columns: int
    outputs: int = 1
    labels: dict[Any, float] = field(default_factory=dict)
    """The total weight of each."""
    label_order: list[Any] = field(default_factory=list)
    """As it was declared; empty if it was not, or not alike in every part."""
    fractional: int = 0
    """How many weights are not whole numbers."""
    shares: int = 0
    beyond_shares: int = 0
    """Of a regression on named columns: how many targets lie between 0 and 1, and how many outside."""

    def __add__(self, other: "Tally") -> "Tally":
        sums = {name: getattr(self, name) + getattr(other, name) for name in _SUMMED}
        order = self.label_order if self.label_order == other.label_order else []
        return replace(self, labels=merged_totals(self.labels, other.labels), label_order=order, **sums)


def count_rows(source: Source, spec: Spec) -> tuple[Source, Tally, list[Note]]:
    """The source without the rows that do not count, and a tally of those that do."""
    source = source.mapped(partial(usable_rows, spec=spec))
    tally = source.total(partial(_tally, spec=spec))
    if not tally.census.n_columns and spec.formula is None:
        raise InputError(f"X has 0 feature(s) (shape=({tally.rows}, 0)) while a minimum of 1 is required.")
    target = f"target {spec.target!r}" + " or count of trials" * bool(spec.grouped)
    notes = [
        Note(f"Left out {counted(count, 'row')} with a missing {what}.", "decision")
        for count, what in ((tally.unlabelled, target), (tally.incomplete, "feature"))
        if count
    ]
    if not tally.weight:
        reason = " ".join(note.text for note in notes) or "It has 0 samples, or every weight is zero."
        raise InputError(f"The data has no rows to fit. {reason}")
    if spec.min_level > 1 and spec.form == "linear":
        counts = rows_by_level(source, tally, not (spec.survey or tally.fractional))
        tally = replace(tally, census=pooled(tally.census, counts, spec.min_level, notes))
    if tally.shares and not tally.beyond_shares:
        text = (
            f"The target {spec.target!r} is always from 0 to 1, but a regression may predict outside that "
            "range. If it is a share of some trials, name their column (--trials COL, trials=)."
        )
        notes.append(Note(text))
    return source, tally, notes


def rows_by_level(source: Source, tally: Tally, weights_are_rows: bool) -> Census:
    """One person's row is still one row when it has a large weight."""
    return tally.census if weights_are_rows or not tally.census.levels else source.total(_unweighted_census)


def _unweighted_census(chunk: Chunk) -> Census:
    return take_census(chunk.inputs, None, 1, "error")


class zero_weights_named:
    """A class or level that seems to be absent, or to separate the others, may be so only by its weights."""

    def __init__(self, weightless: int) -> None:
        self.weightless = weightless

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self.weightless and isinstance(error, InputError):
            error.args = (f"{error} That is without {counted(self.weightless, 'row')} whose weight is zero.",)


def usable_rows(chunk: Chunk, spec: Spec) -> Chunk:
    """Without unlabelled and incomplete rows, where the spec drops them, and without weightless ones."""
    if isinstance(spec.class_weight, Mapping) and isinstance(chunk.targets, Coded):
        counts = np.array([spec.class_weight.get(value) != 0 for value in chunk.targets.values])
        if not counts.all():
            weights = counts[chunk.targets.codes] * (1.0 if chunk.weights is None else chunk.weights)
            chunk = replace(chunk, weights=weights)
    if spec.grouped:
        chunk = without_untried_rows(chunk)
    if chunk.weights is not None and (weightless := len(chunk.weights) - np.count_nonzero(chunk.weights)):
        kept = chunk if _can_keep_weightless(chunk) else chunk.take(np.flatnonzero(chunk.weights))
        chunk = replace(kept, weightless=int(weightless))
    if (inputs := typed(chunk.inputs, allows_gaps=spec.missing != "error")) is not chunk.inputs:
        chunk = replace(chunk, inputs=inputs)
    unlabelled = _unlabelled(chunk, spec)
    if unlabelled is not None:
        chunk = replace(chunk.take(np.flatnonzero(~unlabelled)), unlabelled=int(unlabelled.sum()))
    if spec.missing == "drop" or spec.complete:
        incomplete = np.zeros(chunk.inputs.n_rows, bool)
        for position, column in enumerate(chunk.inputs.as_columns()):
            if spec.missing == "drop" or chunk.inputs.name(position) in spec.complete:
                incomplete |= missing_cells(column)
        if incomplete.any():
            chunk = replace(chunk.take(np.flatnonzero(~incomplete)), incomplete=int(incomplete.sum()))
    return chunk


def numbered_rows(chunk: Chunk) -> Chunk:
    """With each row's position as its time, which tells afterwards which rows were left out."""
    return replace(chunk, times=np.arange(chunk.n_rows))


def _can_keep_weightless(chunk: Chunk) -> bool:
    """Ordinary rows of no weight add nothing to any sum, so a large matrix need not be copied."""
    matrix, targets = chunk.inputs.matrix, chunk.targets
    if matrix is None or matrix.n_rows * matrix.n_terms < _FEW_CELLS:
        return False
    if isinstance(targets, Coded) and None in targets.values:
        return False
    others = [DenseBlock(each) for each in (targets, chunk.offsets) if isinstance(each, np.ndarray)]
    counts = chunk.row_weights > 0
    with np.errstate(all="ignore"):
        for block in (matrix, *others):
            of_weightless, of_rest = InMemory([Batch(block, counts)]).total(_sums_of_squares, width=2).T
            if not (of_weightless <= _WILD * np.where(of_rest > 0, of_rest, 1.0)).all():
                return False
    return True


def _sums_of_squares(batch: Batch) -> Array:
    return batch.block.squared().t_times(np.array([~batch.targets, batch.targets], float).T)


def _unlabelled(chunk: Chunk, spec: Spec) -> Array | None:
    """Which rows have no target; None if all have one."""
    targets, place = chunk.targets, chunk.inputs.place
    if isinstance(targets, Coded):
        absent = targets.missing() if None in targets.values else None
    elif np.isfinite(targets).all():
        absent = None
    else:
        for row in np.flatnonzero(np.isinf(targets).any(axis=1))[:1]:
            raise InputError(f"The target {spec.target!r} is infinite (inf) in {place(int(row))}.")
        absent = np.asarray(np.isnan(targets).any(axis=1))
    if absent is None or not absent.any():
        return None
    if not spec.drop_unlabelled:
        row = place(int(absent.argmax()))
        raise InputError(
            f"The target {spec.target!r} is missing (NaN) in {row}. Leave such rows out of X and y."
        )
    return absent


def _tally(chunk: Chunk, spec: Spec) -> Tally:
    targets, weights, rows = chunk.targets, chunk.weights, chunk.inputs.n_rows
    tally = Tally(
        take_census(chunk.inputs, weights, spec.degree, spec.missing),
        columns_of(chunk.inputs),
        rows,
        weight=rows,
        unlabelled=chunk.unlabelled,
        incomplete=chunk.incomplete,
        weightless=chunk.weightless,
        offset_columns=0 if chunk.offsets is None else chunk.offsets.shape[1],
    )
    if weights is not None:
        tally.weight = float(weights.sum())
        tally.fractional = int(np.count_nonzero(np.abs(weights - np.rint(weights)) > _ROUNDING * weights))
    if isinstance(targets, Coded):
        tally.labels = targets.totals(weights)
        if targets.ordered:
            tally.label_order = [label for label in targets.values if label is not None]
        return tally
    tally.outputs = targets.shape[1]
    if spec.grouped:
        tally.labels = outcome_totals(chunk, spec)
    if spec.task == "regression" and (spec.files or spec.formula):
        tally.shares = int(((targets > 0) & (targets < 1)).sum())
        tally.beyond_shares = int(((targets < 0) | (targets > 1)).sum())
    return tally
