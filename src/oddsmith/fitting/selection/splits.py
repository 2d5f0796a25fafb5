"""A source cut into training and held-out rows, before anything is learnt from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from oddsmith.columns.coded import Coded
from oddsmith.diagnostics.summary import Scored
from oddsmith.fitting.selection.baseline import Baseline
from oddsmith.fitting.selection.scoring import ScoreSums, score_sums
from oddsmith.fitting.targets import Classes, learn_classes
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.partitions import TEST, TRAIN
from oddsmith.selection.folds import Folds, RowCounts, Rows, StratifiedSplitter, Total, sampling_keys
from oddsmith.selection.forward import forward_folds
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.counting import count_rows
from oddsmith.sources.matching import gathered_sets
from oddsmith.sources.sample import sample_of
from oddsmith.sources.source import MemorySource, Source
from oddsmith.tuning.choices import FOLDS, Tuning

# No more entries than this are copied: a larger matrix gives the other side's rows no weight instead.
_COPIED_ENTRIES = 2_000_000


@dataclass(frozen=True)
class Population:
    """Rows that count, with their labels as class codes so that every part of them means the same by one."""

    source: Source
    n_classes: int
    """1 for regression."""
    weights_are_counts: bool = False
    classes: Classes | None = None
    """What turned the labels into codes."""
    has_offsets: bool = False

    @classmethod
    def of(cls, source: Source, spec: Spec) -> tuple["Population", Spec]:
        """With the spec that fits it as `spec` fits the source."""
        source, tally, _ = count_rows(source, spec)
        if not isinstance(source, MemorySource) and tally.rows * tally.census.n_columns <= _COPIED_ENTRIES:
            source = MemorySource(sample_of(source, tally.rows))  # which saves a hundred passes
        spec = replace(spec, errors="plain")
        if spec.in_sets:
            source = gathered_sets(source, spec)
        if spec.task == "regression" or spec.grouped:
            return cls(source, 1, has_offsets=tally.offset_columns > 0), spec
        classes = learn_classes(tally, spec, [])
        weights = spec.class_weight
        if classes.weights is not None and weights != "balanced":
            weights = dict(enumerate(classes.weights.tolist()))
        order = spec.order and tuple(map(str, range(len(classes.labels))))
        coded = source.mapped(partial(_coded, classes=classes))
        population = cls(coded, len(classes.labels), classes=classes, has_offsets=tally.offset_columns > 0)
        # The codes already put the base class first and the event second.
        named = replace(spec, positive=None, reference=spec.feature_references or None)
        return population, replace(named, class_weight=weights, order=order)

    @property
    def total(self) -> Total:
        return lambda function: self.source.total(lambda chunk: function(rows_of(chunk)))

    @cached_property
    def count(self) -> RowCounts:
        return RowCounts.of(self.total, self.n_classes, self.weights_are_counts)

    def folds(self, tuning: Tuning) -> Folds:
        if tuning.in_time_order:
            return forward_folds(self.total, self.count, tuning.folds, tuning.seed)
        return StratifiedSplitter.of(self.count, tuning.folds or FOLDS, tuning.seed).folds(self.total)

    def splits(self, folds: Folds) -> Iterator[tuple["Population", "Population"]]:
        """The training rows and the held-out rows of each fold."""
        split = self.source.mapped(partial(_with_roles, folds=folds))
        for fold in range(folds.count):
            train, test = (split.mapped(partial(_in_role, fold=fold, role=role)) for role in (TRAIN, TEST))
            yield replace(self, source=train), replace(self, source=test)

    def scored(self, model: Model, baseline: Baseline, n_slices: int = 1) -> list[Scored]:
        """For each of some random slices of the rows."""
        found = self.source.total(partial(_sums_by_slice, model=model, baseline=baseline, n_slices=n_slices))
        return [Scored(own, baseline.shares, *rest) for _, (own, *rest) in sorted(found.sums.items())]


def with_forward_roles(source: Source, spec: Spec, tuning: Tuning) -> tuple[Source, Tuning]:
    """Where rows are held out in time order, each with its role in the folds that choose the model."""
    if not tuning.in_time_order:
        return source, tuning
    rows, _ = Population.of(source, spec)
    if not (folds := rows.folds(tuning)).count:
        return source, tuning
    given = replace(tuning, given_folds=(folds.name, folds.count))
    return source.mapped(partial(_with_roles_by_label, folds=folds, classes=rows.classes)), given


def rows_of(chunk: Chunk) -> Rows:
    targets = chunk.targets
    classes = targets.codes if isinstance(targets, Coded) else np.zeros(len(targets), np.uint8)
    return Rows(chunk.start, classes, chunk.weights, chunk.groups, chunk.times)


def _coded(chunk: Chunk, classes: Classes) -> Chunk:
    assert isinstance(chunk.targets, Coded)
    return replace(chunk, targets=Coded(classes.encode(chunk.targets), list(range(len(classes.labels)))))


def _with_roles(chunk: Chunk, folds: Folds) -> Chunk:
    found, roles = folds.roles(rows_of(chunk))
    return replace(
        chunk if found.rows is None else chunk.take(found.rows), weights=found.weights, roles=roles
    )


def _with_roles_by_label(chunk: Chunk, folds: Folds, classes: Classes | None) -> Chunk:
    _, roles = folds.roles(rows_of(chunk if classes is None else _coded(chunk, classes)))
    return replace(chunk, roles=roles)


def _in_role(chunk: Chunk, fold: int, role: int) -> Chunk:
    assert chunk.roles is not None
    chosen, matrix = chunk.roles[:, fold] == role, chunk.inputs.matrix
    chunk = replace(chunk, roles=None)
    if matrix is None or matrix.n_rows * matrix.entries_per_row <= _COPIED_ENTRIES or chosen.mean() < 0.5:
        return chunk.take(np.flatnonzero(chosen))
    return replace(chunk, weights=chosen * (1.0 if chunk.weights is None else chunk.weights))


def _sums_by_slice(chunk: Chunk, model: Model, baseline: Baseline, n_slices: int) -> ScoreSums:
    if n_slices > 1:
        slices = (sampling_keys(rows_of(chunk), seed=-2) * n_slices).astype(np.intp)
        chunk = replace(chunk, segments=Coded(slices, [*range(n_slices)]))
    return score_sums(chunk, model, baseline)


def fitted_losses(scored: Scored, model: Model) -> tuple[float, float]:
    """The mean loss of the model and of its baseline, with classes weighted as they were in the fit."""
    weights = model.class_weights
    return scored.fitted_losses(None if weights is None else np.array(weights))
