"""What a model with no features predicts. It keeps any offset, which is no merit of the features."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import as_inputs
from oddsmith.fitting.fit import fit
from oddsmith.fitting.profiling import without_profiles
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.source import Source
from oddsmith.sources.trials import as_single_trials


@dataclass(frozen=True)
class Baseline:
    shares: Array | None = None
    """Of the classes."""
    intercept: Array | None = None
    """Of the scores. None where the shares say it all."""

    def scores(self, offsets: Array | None) -> Array | None:
        return self.intercept if self.intercept is None or offsets is None else self.intercept + offsets


@without_profiles()
def baseline_of(source: Source, model: Model) -> Baseline:
    """Of rows that all count, whose labels are the positions of the model's classes."""
    if model.family.compares_within_sets:
        return Baseline(None, np.zeros(1))
    if model.spec.grouped:
        source = source.mapped(partial(as_single_trials, spec=model.spec))
    n_classes = 1 if model.classes is None else len(model.classes)
    source = source.mapped(partial(with_every_offset, model=model))
    totals, sums, has_offsets = source.total(partial(_sums, n_classes=n_classes))
    weight = totals.sum() or 1.0
    if model.classes is None:
        return Baseline(None, np.asarray(sums / weight))
    # Scores alone cannot stand for an ordinal model with other cut-points, so its baseline has no offsets.
    if not (has_offsets and totals.all()) or len(model.family.cuts):
        return Baseline(totals / weight)
    class_weights = model.class_weights
    spec = Spec(
        multiclass="ovr" if model.family.fits_classes_apart else "multinomial",
        class_weight=dict(enumerate(class_weights)) if class_weights else None,
    )
    return Baseline(totals / weight, fit(source.mapped(_without_features), spec).intercept)


def with_every_offset(chunk: Chunk, model: Model) -> Chunk:
    """A formula's offsets follow from the columns, which the baseline does not see."""
    if not model.encoding.offsets:
        return chunk
    return replace(chunk, offsets=model.encoding.with_offsets(model.read(chunk.inputs, []), chunk.offsets))


def _sums(chunk: Chunk, n_classes: int) -> tuple[Array, Array | float, int]:
    """Each class's weight, the sum of what offsets leave of numbers, and whether there are any."""
    targets, offsets, weights = chunk.targets, chunk.offsets, chunk.row_weights
    if isinstance(targets, Coded):
        return np.bincount(targets.codes, weights, n_classes), 0.0, int(offsets is not None)
    return weights.sum(keepdims=True), weights @ (targets if offsets is None else targets - offsets), 0


def _without_features(chunk: Chunk) -> Chunk:
    return replace(chunk, inputs=as_inputs(np.zeros((chunk.inputs.n_rows, 1))))
