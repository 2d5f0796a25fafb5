"""A source cut into training and held-out rows, before anything is learnt from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.diagnostics.summary import Scored
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.rows import count_rows
from oddsmith.fitting.selection.scoring import Marks, mark, mean_target
from oddsmith.fitting.source import MemorySource, Source
from oddsmith.fitting.sources.sample import sample_of
from oddsmith.fitting.targets import Classes, learn_classes
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.partitions import TEST, TRAIN
from oddsmith.selection.folds import Dealer, Folds, Headcount, Rows, Total, lots

# No more entries than this are copied: a larger matrix gives the other side's rows no weight instead.
_COPIED_ENTRIES = 2_000_000


@dataclass(frozen=True)
class Population:
    """Rows that count, with their labels as class codes so that every part of them means the same by one."""

    source: Source
    n_classes: int
    """1 for regression."""
    weights_are_counts: bool = False

    @classmethod
    def of(cls, source: Source, options: Spec) -> tuple["Population", Spec]:
        """With the options that fit it as `options` fit the source."""
        source, tally, _ = count_rows(source, options)
        if not isinstance(source, MemorySource) and tally.rows * tally.census.n_columns <= _COPIED_ENTRIES:
            source = MemorySource(sample_of(source, tally.rows))  # which saves a hundred passes
        options = replace(options, progress=None, errors="plain")
        if options.task == "regression":
            return cls(source, 1), options
        classes = learn_classes(tally.labels, options, [])
        weights = options.class_weight
        if classes.weights is not None and weights != "balanced":
            weights = dict(enumerate(classes.weights.tolist()))
        population = cls(source.mapped(partial(_coded, classes=classes)), len(classes.labels))
        return population, replace(options, positive=None, class_weight=weights)

    @property
    def total(self) -> Total:
        return lambda function: self.source.total(lambda chunk: function(rows_of(chunk)))

    @cached_property
    def count(self) -> Headcount:
        return Headcount.of(self.total, self.n_classes, self.weights_are_counts)

    def folds(self, n_parts: int, seed: int) -> Folds:
        return Dealer.of(self.count, n_parts, seed).folds(self.total)

    def splits(self, folds: Folds) -> Iterator[tuple["Population", "Population"]]:
        """The training rows and the held-out rows of each fold."""
        dealt = self.source.mapped(partial(_with_roles, folds=folds))
        for fold in range(folds.count):
            train, test = (dealt.mapped(partial(_in_role, fold=fold, role=role)) for role in (TRAIN, TEST))
            yield replace(self, source=train), replace(self, source=test)

    def constant(self) -> Array:
        """What a model with no features would learn here."""
        if self.n_classes == 1:
            return mean_target(self.source)
        return np.asarray(self.count.weights / self.count.weights.sum())

    def scored(self, model: Model, constant: Array, n_slices: int = 1) -> list[Scored]:
        mean = constant if self.n_classes == 1 else None
        marks = self.source.total(partial(_mark_slices, model=model, mean=mean, n_slices=n_slices))
        return [Scored(sums, constant) for _, sums in sorted(marks.sums.items())]


def rows_of(chunk: Chunk) -> Rows:
    targets = chunk.targets
    classes = targets.codes if isinstance(targets, Coded) else np.zeros(len(targets), np.uint8)
    return Rows(chunk.start, classes, chunk.weights, chunk.groups)


def _coded(chunk: Chunk, classes: Classes) -> Chunk:
    assert isinstance(chunk.targets, Coded)
    return replace(chunk, targets=Coded(classes.encode(chunk.targets), list(range(len(classes.labels)))))


def _with_roles(chunk: Chunk, folds: Folds) -> Chunk:
    dealt, roles = folds.roles(rows_of(chunk))
    return replace(
        chunk if dealt.rows is None else chunk.take(dealt.rows), weights=dealt.weights, roles=roles
    )


def _in_role(chunk: Chunk, fold: int, role: int) -> Chunk:
    assert chunk.roles is not None
    chosen, matrix = chunk.roles[:, fold] == role, chunk.inputs.matrix
    chunk = replace(chunk, roles=None)
    if matrix is None or matrix.n_rows * matrix.entries_per_row <= _COPIED_ENTRIES or chosen.mean() < 0.5:
        return chunk.take(np.flatnonzero(chosen))
    return replace(chunk, weights=chosen * (1.0 if chunk.weights is None else chunk.weights))


def _mark_slices(chunk: Chunk, model: Model, mean: Array | None, n_slices: int) -> Marks:
    slices = (lots(rows_of(chunk), seed=-2) * n_slices).astype(np.intp) if n_slices > 1 else None
    return mark(chunk, model, mean, slices)
