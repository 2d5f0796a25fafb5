"""What a model with no features predicts. It keeps any offset, which is no merit of the features."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import as_inputs
from oddsmith.families import Family
from oddsmith.fitting.fit import fit
from oddsmith.fitting.profiling import without_profiles
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.partitions import InMemory
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.segments import refuse_too_many_segments, rows_by_segment
from oddsmith.sources.source import Source
from oddsmith.sources.trials import as_single_trials


@dataclass(frozen=True)
class Baseline:
    shares: Array | None = None
    """Of the classes."""
    intercept: Array | None = None
    """Of the scores. None where the shares say it all."""
    family: Family | None = None
    """What turns its scores into probabilities. An ordinal baseline has cut-points of its own."""
    segments: Mapping[Any, "Baseline"] = field(default_factory=dict)
    """The baseline of each segment, where it was fitted to rows that have them."""

    def scores(self, offsets: Array | None) -> Array | None:
        return self.intercept if self.intercept is None or offsets is None else self.intercept + offsets


@without_profiles()
def baseline_of(source: Source, model: Model) -> Baseline:
    """Of rows that all count, whose labels are the positions of the model's classes."""
    if model.family.compares_within_sets:
        return Baseline(intercept=np.zeros(1))
    source = source.mapped(partial(_without_features, model=model))
    return _of_regression(source) if model.classes is None else _of_classes(source, model)


def with_every_offset(chunk: Chunk, model: Model) -> Chunk:
    """A formula's offsets follow from the columns, which the baseline does not see."""
    if not model.encoding.offsets:
        return chunk
    return replace(chunk, offsets=model.encoding.with_offsets(model.read(chunk.inputs, []), chunk.offsets))


def _without_features(chunk: Chunk, model: Model) -> Chunk:
    chunk = with_every_offset(chunk, model)
    return as_single_trials(replace(chunk, inputs=as_inputs(np.zeros((chunk.n_rows, 1)))), model.spec)


def _by_segment(pairs: list[tuple[Any, Any]]) -> dict[Any, list[Any]]:
    grouped = defaultdict(list)
    for name, value in pairs:
        grouped[name].append(value)
    refuse_too_many_segments(len(grouped))
    return grouped


def _split(chunk: Chunk) -> list[tuple[Any, Chunk]]:
    """The rows of each segment, with its name. Nothing where there are no segments."""
    if chunk.segments is None:
        return []
    return [(name, chunk.take(rows)) for name, rows in rows_by_segment(chunk.segments).items()]


def _of_regression(source: Source) -> Baseline:
    """The mean of what the offsets leave of the targets."""

    def mean(sums: Array) -> Array:
        return np.asarray(sums[1:] / (sums[0] or 1.0))

    whole, by_segment = source.total(_target_sums_by_segment)
    segments = {
        name: Baseline(intercept=mean(np.sum(sums, axis=0))) for name, sums in _by_segment(by_segment).items()
    }
    return Baseline(intercept=mean(whole), segments=segments)


def _target_sums_by_segment(chunk: Chunk) -> tuple[Array, list[tuple[Any, Array]]]:
    return _target_sums(chunk), [(name, _target_sums(own)) for name, own in _split(chunk)]


def _target_sums(chunk: Chunk) -> Array:
    """The total weight, and then the weighted sum of each target less its offset."""
    weights, targets = chunk.row_weights, np.asarray(chunk.targets)
    return np.append(weights.sum(), weights @ (targets if chunk.offsets is None else targets - chunk.offsets))


def _of_classes(source: Source, model: Model) -> Baseline:
    """Segments are fitted in memory, or each of hundreds would read all the rows several times."""
    assert model.classes is not None
    totals, has_offsets, has_segments = source.total(partial(_class_totals, n_classes=len(model.classes)))
    baseline = Baseline(totals / (totals.sum() or 1.0))
    if not has_offsets:
        return baseline
    if totals.all():
        fitted = fit(source, _spec_of_baseline(model))
        baseline = replace(baseline, intercept=fitted.intercept, family=fitted.family)
    if not has_segments:
        return baseline
    segments = {
        name: _of_classes(InMemory([replace(chunk, segments=None) for chunk in chunks]), model)
        for name, chunks in _by_segment(source.total(_split)).items()
    }
    return replace(baseline, segments=segments)


def _class_totals(chunk: Chunk, n_classes: int) -> tuple[Array, bool, bool]:
    """Each class's weight, and whether there are offsets and segments."""
    assert isinstance(chunk.targets, Coded)
    totals = np.bincount(chunk.targets.codes, chunk.row_weights, n_classes)
    return totals, chunk.offsets is not None, chunk.segments is not None


def _spec_of_baseline(model: Model) -> Spec:
    levels = range(len(model.family.cuts) + 1)
    return Spec(
        multiclass="ovr" if model.family.fits_classes_apart else "multinomial",
        order=tuple(map(str, levels)) if model.spec.order else None,
        class_weight=dict(enumerate(model.class_weights)) if model.class_weights else None,
    )
