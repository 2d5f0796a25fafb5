"""What the targets are: their classes, and the weight of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isinf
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

    @property
    def weighted_totals(self) -> Array:
        return self.totals if self.weights is None else self.totals * self.weights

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
    labels = _as_ordered(tally, spec, notes) if spec.order else _in_order(tally, spec)
    _refuse_measurements(labels, spec)
    notes += spelling_notes(labels, f"Labels of {spec.target!r}") + order_notes(tally, spec)
    _check_weighted_labels(labels, spec)
    if len(labels) < 2:
        raise InputError(
            f"The target {spec.target!r} has only one class, {listing(labels)}, among the rows "
            "that count. A classifier needs at least two."
        )
    classes, codes = _classes_and_codes(labels, spec.positive)
    if spec.in_sets:
        notes += _case_notes(classes, spec)
    totals = np.bincount(list(codes.values()), [tally.labels[label] for label in codes])
    against_rest = len(classes) < len(labels)
    weights = _class_weights(classes, totals, spec, against_rest)
    return Classes(label_array(classes), codes, totals, weights, against_rest)


def _refuse_measurements(labels: list[Any], spec: Spec) -> None:
    fractions = [label for label in labels if isinstance(label, float) and not label.is_integer()]
    if any(map(isinf, fractions)):
        raise InputError(f"The target {spec.target!r} has an infinite value (inf).")
    is_continuous = len(labels) > 2 and bool(fractions)
    if spec.positive is None and ((is_continuous and not spec.order) or len(labels) > MOST_CLASSES):
        cause = "looks continuous" if is_continuous else f"is past the limit of {MOST_CLASSES:,} classes"
        raise InputError(
            f"Unknown label type: {spec.target!r} {cause}, with {len(labels):,} different values. "
            "Use regression, or choose another target."
        )


def _classes_and_codes(labels: list[Any], positive: Any) -> tuple[list[Any], dict[Any, int]]:
    """The classes, and the class of each label. Beside a `positive` one, all the others make one class."""
    if positive is None:
        return labels, {label: code for code, label in enumerate(labels)}
    if positive not in labels:
        raise InputError(f"No row has the label {positive!r}. The labels are {listing(labels)}.")
    codes = {label: int(label == positive) for label in labels}
    others = [label for label in labels if not codes[label]]
    return [f"not {positive}", str(positive)] if len(others) > 1 else [*others, positive], codes


def _case_notes(classes: list[Any], spec: Spec) -> list[Note]:
    """Of matched sets, whose second class is taken for the cases."""
    if len(classes) > 2:
        raise InputError(
            f"Matched sets need cases and controls, but {spec.target!r} has {listing(classes)}. "
            "Name the cases' label with --positive."
        )
    base, event = classes
    if spec.positive is not None or not str(event).lower().startswith("control"):
        return []
    remedy = f"For the cases', pass --positive {base!r}, or positive={base!r}."
    return [Note(f"The odds are those of {event!r}, which sorts last. {remedy}")]


def _check_weighted_labels(labels: list[Any], spec: Spec) -> None:
    """A weight for a label that no row has is a slip, unless every real label has its own too."""
    if not isinstance(given := spec.class_weight, Mapping):
        return
    unknown = [label for label in given if label not in labels and given[label] != 0]
    if unknown and any(label not in given for label in labels):
        raise InputError(f"class_weight names {listing(unknown)}, but the labels are {listing(labels)}.")


def _class_weights(classes: list[Any], totals: Array, spec: Spec, against_rest: bool) -> Array | None:
    given = spec.class_weight
    if given is None:
        return None
    if not isinstance(given, Mapping):  # "balanced"
        return np.asarray(totals.sum() / (len(totals) * totals))
    if not against_rest:
        return np.array([given.get(label, 1.0) for label in classes], float)
    if given.keys() - {spec.positive}:
        raise InputError(f"Against the rest, only {spec.positive!r} can be given a class weight.")
    return np.array([1.0, given.get(spec.positive, 1.0)], float)
