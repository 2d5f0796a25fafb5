"""A model's figures on a source of rows, summed chunk by chunk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from oddsmith.arrays import Array, to_host
from oddsmith.columns.coded import Coded
from oddsmith.columns.levels import NO_LABEL, UNKNOWN_LABEL, sorted_levels
from oddsmith.diagnostics.budget import Budget
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.diagnostics.set_sums import SetSums
from oddsmith.diagnostics.summary import Scored, Wanted, evaluation_of
from oddsmith.diagnostics.sums import ClassSums, Costs, ErrorSums
from oddsmith.errors import InputError
from oddsmith.fitting.selection.baseline import Baseline, baseline_of, with_every_offset
from oddsmith.model import Model
from oddsmith.notes import Note, counted, listing
from oddsmith.partitions import add
from oddsmith.partitions.threads import in_parallel
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.matching import gathered_sets
from oddsmith.sources.segments import refuse_too_many_segments, rows_by_segment
from oddsmith.sources.source import Source
from oddsmith.sources.trials import by_outcome, counts_of, without_untried_rows
from oddsmith.terms.guesses import merged

_SLAB_SCORES = 250_000
_MOST_LABELS_NAMED = 100
# More rows than this of unknown labels, while a class has none, are no stray typing errors.
_MOST_UNKNOWN_SHARE = 0.25


@dataclass(frozen=True)
class ScoreSums:
    """What scoring some rows finds."""

    sums: dict[Any, tuple[Any, ...]]
    """For each segment that has rows: the model's sums, then any of a classifier's offsets alone."""
    notes: list[Note]
    has_offsets: bool = False
    unlabelled: int = 0
    unknown_rows: int = 0
    unknown_labels: tuple[Any, ...] = ()

    def __add__(self, other: "ScoreSums") -> "ScoreSums":
        shared = {key: add(sums, other.sums[key]) for key, sums in self.sums.items() if key in other.sums}
        refuse_too_many_segments(len({*self.sums, *other.sums} - {None}))
        return ScoreSums(
            self.sums | other.sums | shared,
            merged([*self.notes, *other.notes]),
            self.has_offsets or other.has_offsets,
            self.unlabelled + other.unlabelled,
            self.unknown_rows + other.unknown_rows,
            (*dict.fromkeys(self.unknown_labels + other.unknown_labels),)[:_MOST_LABELS_NAMED],
        )


def evaluate(
    model: Model,
    source: Source,
    *,
    curves: bool = False,
    error_costs: Costs = None,
    top: Budget | None = None,
) -> Evaluation:
    """The baseline is the best for these rows. Rows of no known label are left out, and noted."""
    if model.classes is not None and not model.family.has_odds:
        raise InputError("These figures need probabilities, which this classifier does not give.")
    for name, given in (("Costs of errors need", error_costs), ("--top needs", top)):
        if given is not None and not model.family.has_event:
            raise InputError(f"{name} a model with two classes.")
    found = _sums_of(model, gathered_sets(source, model.spec) if model.spec.in_sets else source)
    notes = _notes(found, model)
    if not found.sums:
        raise InputError(" ".join(["The data has no rows to score.", *(note.text for note in notes)]))
    wanted = Wanted(error_costs, curves, top)
    whole = evaluation_of(
        [_as_they_are(found.sums.get(None) or reduce(add, found.sums.values()))], model, wanted
    )
    _refuse_other_coding(found, whole, model)
    segments = {
        name: _of_segment(found.sums[name], model, wanted)
        for name in sorted_levels([name for name in found.sums if name is not None])
    }
    return replace(whole, notes=(*notes, *whole.notes), segments=segments)


def _refuse_other_coding(found: ScoreSums, scored: Evaluation, model: Model) -> None:
    """Labels of 1 and 2 for a model of 0 and 1 would leave half the rows out, and misread the rest."""
    if model.classes is None or scored.confusion is None or scored.confusion.any(axis=1).all():
        return
    if found.unknown_rows > _MOST_UNKNOWN_SHARE * (found.unknown_rows + scored.rows):
        absent = model.classes[~scored.confusion.any(axis=1)].tolist()
        raise InputError(
            f"The target {model.target!r} seems to be coded otherwise than in training: it never has "
            f"{listing(absent)}, and has {listing(found.unknown_labels)} in "
            f"{counted(found.unknown_rows, 'row')}. Translate the labels, as with --map COL:OLD=NEW."
        )


def _sums_of(model: Model, source: Source) -> ScoreSums:
    if model.predicted_classes is not None:  # whose baseline follows from the sums, unless there are offsets
        found = source.total(partial(_labelled_sums, model=model, baseline=Baseline()))
        if not found.has_offsets:
            return found
    baseline = baseline_of(source.mapped(partial(_usable_rows, model=model)), model)
    return source.total(partial(_labelled_sums, model=model, baseline=baseline))


def _as_they_are(sums: tuple[Any, ...]) -> Scored:
    own, *with_offset = sums
    return Scored(own, own.totals / own.weight if isinstance(own, ClassSums) else None, *with_offset)


def _of_segment(sums: tuple[Any, ...], model: Model, wanted: Wanted) -> Evaluation:
    return replace(evaluation_of([_as_they_are(sums)], model, wanted._replace(curves=False)), notes=())


def _notes(found: ScoreSums, model: Model) -> list[Note]:
    notes = [*found.notes]
    if found.unlabelled:
        text = f"Left out {counted(found.unlabelled, 'row')} with a missing target {model.target!r}."
        notes.append(Note(text, "decision"))
    if found.unknown_rows and model.classes is not None:
        text = f"Left out {counted(found.unknown_rows, 'row')} whose label training did not have: "
        notes.append(
            Note(f"{text}{listing(found.unknown_labels)}. The model knows {listing(model.classes.tolist())}.")
        )
    return notes


def _labelled_sums(chunk: Chunk, model: Model, baseline: Baseline) -> ScoreSums:
    usable, left_out = _sorted_rows(chunk, model)
    return left_out + score_sums(usable, model, baseline)


def _usable_rows(chunk: Chunk, model: Model) -> Chunk:
    return _sorted_rows(chunk, model)[0]


def _sorted_rows(chunk: Chunk, model: Model) -> tuple[Chunk, ScoreSums]:
    """The rows that can be scored, with class codes for labels, and a count of the rest."""
    chunk = without_untried_rows(chunk) if model.spec.grouped else chunk
    targets, labelled, unknown = _targets(chunk, model)
    has_weight = chunk.row_weights > 0
    usable = has_weight & labelled & (targets >= 0 if targets.ndim == 1 else True)
    counts = int((~labelled).sum()), int((labelled & has_weight & ~usable).sum())
    left_out = ScoreSums({}, [], False, *counts, tuple(unknown))
    if model.classes is not None and targets.ndim == 1:
        chunk = replace(chunk, targets=Coded(targets, [*range(len(model.classes))]))
    return (chunk if usable.all() else chunk.take(np.flatnonzero(usable))), left_out


def score_sums(chunk: Chunk, model: Model, baseline: Baseline) -> ScoreSums:
    """Of rows whose labels are class codes. Each of its segments is summed apart."""
    found = ScoreSums({}, [], has_offsets=chunk.offsets is not None or bool(model.encoding.offsets))
    weights = chunk.row_weights
    if not weights.all():
        chunk = chunk.take(np.flatnonzero(weights))
        weights = chunk.row_weights
    if not len(weights):
        return found
    targets = chunk.targets.codes if isinstance(chunk.targets, Coded) else chunk.targets
    targets = counts_of(chunk, model.spec) if model.spec.grouped else targets
    scores = to_host(model.apply(lambda scores: scores, chunk.inputs, found.notes, chunk.offsets))
    offsets = with_every_offset(chunk, model).offsets

    def sums_of(rows: Array, baseline: Baseline) -> tuple[Any, ...]:
        own, truth = scores[rows], (targets[rows], weights[rows])
        blank = baseline.scores(None if offsets is None else offsets[rows])
        if blank is None:
            return (_class_sums(model, own, *truth),)
        blank = np.broadcast_to(blank, own.shape)
        if model.classes is None:
            return (ErrorSums.of(own, blank, *truth),)
        if chunk.sets is not None:
            return (SetSums.of(own, blank, targets[rows], chunk.sets[rows], weights[rows]),)
        featureless = replace(model, family=baseline.family or model.family)
        return _class_sums(model, own, *truth), _class_sums(featureless, blank, *truth)

    step = max(_SLAB_SCORES // scores.shape[1], 4 * scores.shape[1]) if chunk.sets is None else len(scores)
    for name, rows, own_baseline in _parts(chunk, baseline):
        slabs = [rows[start : start + step] for start in range(0, len(rows), step)]
        sums = reduce(add, in_parallel(partial(sums_of, baseline=own_baseline), slabs))
        if sums[0].weight:
            found.sums[name] = sums
    return found


def _class_sums(model: Model, scores: Array, targets: Array, weights: Array) -> ClassSums:
    """Of class codes, or of successes and failures, each of which is scored."""
    if targets.ndim == 1:
        return ClassSums.of(model, scores, targets, weights)
    rows, codes, weights = by_outcome(targets, weights)
    return replace(ClassSums.of(model, scores[rows], codes, weights), rows=len(scores))


def _parts(chunk: Chunk, baseline: Baseline) -> Iterator[tuple[Any, Array, Baseline]]:
    """The name, rows and baseline of each part that is summed apart. None is the name of all the rows.

    Those are a part beside the segments only where these have other baselines, and so do not add up to them.
    """
    if chunk.segments is None or baseline.segments:
        yield None, np.arange(chunk.n_rows), baseline
    if chunk.segments is not None:
        for name, rows in rows_by_segment(chunk.segments).items():
            yield name, rows, baseline.segments.get(name, baseline)


def _targets(chunk: Chunk, model: Model) -> tuple[Array, Array, list[Any]]:
    """Numbers or class codes, which rows have any, and the labels that the model does not know."""
    targets = chunk.targets
    if isinstance(targets, Coded):
        codes = model.label_codes(targets.values)
        unknown = {value for value, code in zip(targets.values, codes, strict=True) if code == UNKNOWN_LABEL}
        named = [value for value in targets.totals(chunk.weights) if value in unknown] if unknown else []
        found = np.array(codes, np.int16).take(targets.codes)
        return found, found != NO_LABEL, named[:_MOST_LABELS_NAMED]
    if targets.shape[1] != len(model.intercept) and not model.spec.grouped:
        raise InputError(
            f"The model has {counted(len(model.intercept), 'target')}, but y has {targets.shape[1]}."
        )
    for row in np.flatnonzero(np.isinf(targets).any(axis=1))[:1]:
        raise InputError(f"The target {model.target!r} is infinite (inf) in {chunk.inputs.place(int(row))}.")
    return targets, np.asarray(~np.isnan(targets).any(axis=1)), []
