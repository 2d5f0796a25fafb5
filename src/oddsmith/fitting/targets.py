"""What the targets are: their classes, and the weight of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded, label_array
from oddsmith.columns.levels import Matcher, position_of, spelling_notes
from oddsmith.errors import InputError
from oddsmith.fitting.ranked_labels import order_notes
from oddsmith.model.spec import Spec
from oddsmith.notes import Note, listing
from oddsmith.sources.counting import Tally

MOST_CLASSES = 5000


@dataclass(frozen=True)
class Classes:
    labels: Array
    codes: dict[Any, int]
    """The class of each label in the data."""
    totals: Array
    """Each class's total row weight, before class weights."""
    weights: Array | None
    against_rest: bool = False

    def encode(self, coded: Coded) -> Array:
        # A label that is not listed belongs only to rows of no weight.
        codes = [self.codes.get(value, 0) for value in coded.values]
        return coded.recoded(codes, np.uint8 if len(self.labels) <= 256 else np.int16)


def _in_order(tally: Tally, spec: Spec) -> list[Any]:
    """As declared, or else sorted; but the base class that the user names comes first."""
    try:
        labels = [label for label in tally.label_order if label in tally.labels] or sorted(tally.labels)
        sorted(labels)  # as scikit-learn's names must be
    except TypeError:
        raise InputError(
            f"The labels in {spec.target!r} mix text and numbers: {listing([*tally.labels])}."
        ) from None
    if (base := (spec.reference or {}).get(spec.target)) is not None:
        labels.insert(0, labels.pop(position_of(base, labels, "The reference", f"label of {spec.target!r}")))
        if labels[0] == spec.positive:
            raise InputError(f"{base!r} cannot be both the positive class and the reference. Name another.")
    return labels


def _as_ordered(tally: Tally, spec: Spec, notes: list[Note]) -> list[Any]:
    """In the order that the user gave, without any level that no row has."""
    labels, order = list(tally.labels), spec.order or ()
    found = list(map(Matcher(labels).find, order))
    if unlisted := [label for at, label in enumerate(labels) if at not in found]:
        raise InputError(
            f"The target {spec.target!r} also has {listing(unlisted)}, which the order does not list. "
            f"It lists {listing(order)}."
        )
    if absent := [level for level, at in zip(order, found, strict=True) if at is None]:
        notes.append(Note(f"No row has {listing(absent)} as its {spec.target!r}, so it is no class."))
    if len(order) - len(absent) > len(labels):
        raise InputError(f"The order names a level twice: {listing(order)}.")
    return [labels[at] for at in found if at is not None]


def learn_classes(tally: Tally, spec: Spec, notes: list[Note]) -> Classes:
    """The first is the base class, and the second of two is the event."""
    totals, labels = (
        tally.labels,
        _as_ordered(tally, spec, notes) if spec.order else _in_order(tally, spec),
    )
    if any(isinstance(label, float) and np.isinf(label) for label in labels):
        raise InputError(f"The target {spec.target!r} has an infinite value (inf).")
    is_continuous = len(labels) > 2 and any(isinstance(label, float) and label % 1 for label in labels)
    if spec.positive is None and ((is_continuous and not spec.order) or len(labels) > MOST_CLASSES):
        cause = "looks continuous" if is_continuous else f"is past the limit of {MOST_CLASSES:,} classes"
        raise InputError(
            f"Unknown label type: {spec.target!r} {cause}, with {len(labels):,} different values. "
            "Use regression, or choose another target."
        )
    notes += spelling_notes(labels, f"Labels of {spec.target!r}") + order_notes(tally, spec)
    weights = _class_weights(labels, totals, spec)
    if len(labels) < 2:
        raise InputError(
            f"The target {spec.target!r} has only one class, {listing(labels)}, among the rows "
            "that count. A classifier needs at least two."
        )
    codes, against_rest = {label: code for code, label in enumerate(labels)}, False
    if spec.positive is not None:
        if spec.positive not in codes:
            raise InputError(f"No row has the label {spec.positive!r}. The labels are {listing(labels)}.")
        codes = {label: int(label == spec.positive) for label in labels}
        others, against_rest = [label for label in labels if not codes[label]], len(labels) > 2
        labels = [f"not {spec.positive}", str(spec.positive)] if against_rest else [*others, spec.positive]
    if spec.in_sets and len(labels) > 2:
        raise InputError(
            f"Matched sets need cases and controls, but {spec.target!r} has {listing(labels)}. "
            "Name the cases' label with --positive."
        )
    if spec.in_sets and spec.positive is None and str(labels[1]).lower().startswith("control"):
        text = f"The odds are those of {labels[1]!r}, which sorts last. For the cases', pass --positive "
        notes.append(Note(f"{text}{labels[0]!r}, or positive={labels[0]!r}."))
    sums = np.bincount(list(codes.values()), [totals[label] for label in codes])
    factors = None if weights is None else np.array([weights.get(label, 1.0) for label in labels])
    if weights is not None and against_rest:
        if weights.keys() - {spec.positive}:
            raise InputError(f"Against the rest, only {spec.positive!r} can be given a class weight.")
        factors = np.array([1.0, weights.get(spec.positive, 1.0)])
    if spec.class_weight == "balanced":
        factors = sums.sum() / (len(sums) * sums)
    return Classes(label_array(labels), codes, sums, factors, against_rest)


def _class_weights(labels: list[Any], totals: dict[Any, float], spec: Spec) -> Mapping[Any, float] | None:
    given = spec.class_weight
    if not isinstance(given, Mapping):
        return None
    unknown = [label for label in given if label not in totals and given[label] != 0]
    if unknown and any(label not in given for label in labels):
        raise InputError(f"class_weight names {listing(unknown)}, but the labels are {listing(labels)}.")
    return {label: float(weight) for label, weight in given.items()}
