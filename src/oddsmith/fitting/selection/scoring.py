"""A model's figures on a source of rows, summed chunk by chunk."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from oddsmith.arrays import Array, to_host
from oddsmith.columns.coded import Coded
from oddsmith.columns.text import level_name, plain_spelling
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.diagnostics.summary import Scored, summarise
from oddsmith.diagnostics.sums import ClassSums, Costs, ErrorSums
from oddsmith.errors import InputError
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.source import Source
from oddsmith.model import Model
from oddsmith.notes import Note, counted, listing
from oddsmith.partitions.threads import in_parallel
from oddsmith.terms.census import merged_totals
from oddsmith.terms.guesses import merged

_SLAB_SCORES = 250_000
_MOST_LABELS_NAMED = 100
_NO_LABEL, _UNKNOWN_LABEL = -1, -2


@dataclass(frozen=True)
class Marks:
    """What scoring some rows finds."""

    sums: dict[int, Any]
    """`ClassSums` or `ErrorSums`, for each slice that has rows."""
    notes: list[Note]
    unlabelled: int
    unknown_rows: int
    unknown_labels: list[Any]

    def __add__(self, other: "Marks") -> "Marks":
        return Marks(
            merged_totals(self.sums, other.sums),
            merged([*self.notes, *other.notes]),
            self.unlabelled + other.unlabelled,
            self.unknown_rows + other.unknown_rows,
            [*dict.fromkeys(self.unknown_labels + other.unknown_labels)][:_MOST_LABELS_NAMED],
        )


def evaluate(model: Model, source: Source, *, curves: bool = False, error_costs: Costs = None) -> Evaluation:
    """The baseline is the best constant for these rows. Rows of no known label are left out, and noted."""
    if error_costs is not None and not model.family.has_event:
        raise InputError("Costs of errors need a model with two classes.")
    scored, notes = score_as_they_are(model, source)
    return replace(summarise([scored], model.classes, error_costs, curves), notes=notes)


def score_as_they_are(model: Model, source: Source) -> tuple[Scored, tuple[Note, ...]]:
    mean = mean_target(source) if model.classes is None else None
    marks = source.total(partial(mark, model=model, mean=mean))
    notes = [*marks.notes]
    if marks.unlabelled:
        text = f"Left out {counted(marks.unlabelled, 'row')} with a missing target {model.target!r}."
        notes.append(Note(text, "decision"))
    if marks.unknown_rows and model.classes is not None:
        text = f"Left out {counted(marks.unknown_rows, 'row')} whose label training did not have: "
        notes.append(
            Note(f"{text}{listing(marks.unknown_labels)}. The model knows {listing(model.classes.tolist())}.")
        )
    if not marks.sums:
        raise InputError(" ".join(["The data has no rows to score.", *(note.text for note in notes)]))
    sums = marks.sums[0]
    return Scored(sums, sums.totals / sums.weight if mean is None else mean), tuple(notes)


def mean_target(source: Source) -> Array:
    weight, sums = source.total(_target_sums)
    return np.asarray(sums / (weight or 1.0))


def _target_sums(chunk: Chunk) -> tuple[float, Array]:
    assert not isinstance(chunk.targets, Coded)
    known = np.isfinite(chunk.targets).all(axis=1)
    weights = np.where(known, 1.0 if chunk.weights is None else chunk.weights, 0.0)
    return weights.sum(), weights[known] @ chunk.targets[known]


def mark(chunk: Chunk, model: Model, mean: Array | None, slices: Array | None = None) -> Marks:
    """`mean` is the baseline of a linear model. `slices` numbers sets of rows that are summed apart."""
    targets, labelled, unknown = _targets(chunk, model)
    weights = chunk.row_weights
    usable = (weights > 0) & labelled & (True if model.classes is None else targets >= 0)
    marks = Marks({}, [], int((~labelled).sum()), int((labelled & ~usable & (weights > 0)).sum()), unknown)
    if not usable.all():
        rows = np.flatnonzero(usable)
        chunk, targets, weights = chunk.take(rows), targets[rows], weights[rows]
        slices = None if slices is None else slices[rows]
    if not len(targets):
        return marks
    scores = to_host(model.apply(lambda found: found, chunk.inputs, marks.notes, chunk.offsets))

    def sums_of(rows: slice | Array) -> Any:
        if mean is None:
            return ClassSums.of(model, scores[rows], targets[rows], weights[rows])
        return ErrorSums.of(scores[rows], mean, targets[rows], weights[rows])

    step = max(_SLAB_SCORES // scores.shape[1], 4 * scores.shape[1])
    for number in [0] if slices is None else np.flatnonzero(np.bincount(slices)).tolist():
        own = np.arange(len(targets)) if slices is None else np.flatnonzero(slices == number)
        slabs = [own[start : start + step] for start in range(0, len(own), step)]
        marks.sums[number] = reduce(add, in_parallel(sums_of, slabs))
    return marks


def _targets(chunk: Chunk, model: Model) -> tuple[Array, Array, list[Any]]:
    """Numbers or class codes, which rows have any, and the labels that the model does not know."""
    targets = chunk.targets
    if isinstance(targets, Coded):
        codes = _class_codes(model, targets.values)
        unknown = {value for value, code in zip(targets.values, codes, strict=True) if code == _UNKNOWN_LABEL}
        named = [value for value in targets.totals(chunk.weights) if value in unknown] if unknown else []
        found = np.array(codes, np.int16).take(targets.codes)
        return found, found != _NO_LABEL, named[:_MOST_LABELS_NAMED]
    if targets.shape[1] != len(model.intercept):
        raise InputError(
            f"The model has {counted(len(model.intercept), 'target')}, but y has {targets.shape[1]}."
        )
    for row in np.flatnonzero(np.isinf(targets).any(axis=1))[:1]:
        raise InputError(f"The target {model.target!r} is infinite (inf) in {chunk.inputs.place(int(row))}.")
    return targets, np.asarray(~np.isnan(targets).any(axis=1)), []


def _class_codes(model: Model, values: list[Any]) -> list[int]:
    """A label matches exactly, or else as text: 1 as "1", and "Yes " as "yes"."""
    assert model.classes is not None
    labels = list(enumerate(model.classes.tolist()))[model.against_rest :]
    exact = {label: code for code, label in labels}
    spelt = {spelling: code for code, label in labels for spelling in _spellings(label)}

    def code_of(value: Any) -> int:
        if value is None:
            return _NO_LABEL
        if value in exact:
            return exact[value]
        if model.against_rest and isinstance(value, str):  # training kept other spellings among the rest
            return 0
        other = 0 if model.against_rest else _UNKNOWN_LABEL
        return next((spelt[spelling] for spelling in _spellings(value) if spelling in spelt), other)

    return [code_of(value) for value in values]


def _spellings(label: Any) -> tuple[str, str]:
    return plain_spelling(str(label)), plain_spelling(level_name(label) or "")
