"""A fitted model: an encoding, coefficients and classes. It holds no training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from oddsmith.arrays import Array, beside, look_up, namespace
from oddsmith.blocks import Block
from oddsmith.columns.coded import Coded
from oddsmith.columns.column import Columns
from oddsmith.columns.inputs import Inputs, as_inputs
from oddsmith.columns.levels import class_codes
from oddsmith.columns.tables import read_inputs
from oddsmith.errors import InputError
from oddsmith.families import Family
from oddsmith.model.profile import Profile
from oddsmith.model.spec import Spec
from oddsmith.model.statistics import Statistics
from oddsmith.notes import Note, counted, listing
from oddsmith.partitions import Batch, InMemory
from oddsmith.printable import prints_on_any_console
from oddsmith.terms.bad_cells import refuse_bad_cells
from oddsmith.terms.encoding import Encoding

# Fewer entries than this are scored at once, without tiles or threads.
_ONE_TILE = 100_000


@dataclass(frozen=True)
class Record:
    """How the fit went."""

    rows_used: int
    weight: float
    cost: float
    """The textbook J; for several outputs, the sum of theirs."""
    histories: tuple[tuple[float, ...], ...]
    """J after each step, for each output."""
    passes: int
    notes: tuple[Note, ...] = ()
    incomplete: int = 0
    """How many rows were left out for a missing target or feature."""

    @property
    def cost_history(self) -> Array:
        """J after each step; for several outputs, the sum of theirs."""
        longest = max(map(len, self.histories))
        padded = [np.pad(history, (0, longest - len(history)), "edge") for history in self.histories]
        return np.asarray(np.sum(padded, axis=0))


@prints_on_any_console
@dataclass(frozen=True, eq=False)
class Model:
    family: Family
    encoding: Encoding
    coef: Array
    """(scores, terms), in the user's units and the order of `encoding.coefficients`."""
    intercept: Array
    classes: Array | None
    """The first is the base class, and the second of two is the event. They need not be sorted."""
    spec: Spec
    record: Record
    class_weights: tuple[float, ...] | None = None
    """What the spec's `class_weight` came to, for each class."""
    against_rest: bool = False
    """Whether the first class stands for every label but the second."""
    threshold: float = 0.5
    not_estimable: tuple[int, ...] = ()
    """The terms that earlier ones determine, whose coefficients were left at zero."""
    statistics: Statistics | None = None
    columns: Columns = field(default_factory=Columns)
    """How the training cells were read, so that those of any later file or frame are read alike."""
    profile: Profile | None = None
    """None for a fit that is thrown away, and in a file of format 1."""

    @property
    def target(self) -> str:
        return self.spec.target

    @property
    def term_names(self) -> list[str]:
        return [each.name for each in self.encoding.coefficients]

    @property
    def predicted_classes(self) -> Array | None:
        """None where the scores themselves are the predictions."""
        return None if self.family.compares_within_sets else self.classes

    @property
    def cut_names(self) -> list[str]:
        """Such as "low|medium", for each of an ordinal model's cut-points."""
        labels = self.classes.tolist() if self.classes is not None and len(self.family.cuts) else []
        return [f"{lower}|{higher}" for lower, higher in pairwise(labels)]

    @property
    def output_names(self) -> list[str]:
        """The columns that `predict` writes, and that an exported query returns."""
        if self.family.compares_within_sets:
            return ["score"]
        if self.classes is not None:
            labels = self.classes.tolist() if self.family.has_odds else []
            return ["prediction", *(f"probability_{label}" for label in labels)]
        outputs = len(self.intercept)
        return ["prediction"] if outputs == 1 else [f"prediction_{at + 1}" for at in range(outputs)]

    @property
    def theta(self) -> Array:
        """The intercepts above the coefficients of a block's terms."""
        return np.vstack([self.intercept, self.encoding.in_block_order(self.coef.T)])

    @cached_property
    def sorting(self) -> Array | None:
        """The positions of the classes in sorted order; None if that is their own."""
        return None if self.classes is None or self.family.keeps_class_order else sorting_of(self.classes)

    def by_sorted_class(self, by_score: Array, axis: int = 0, undo: bool = False) -> Array:
        """As scikit-learn has it, whose scorers assume that the classes are sorted."""
        if (sorting := self.sorting) is None:
            return by_score
        if by_score.shape[axis] == 1:
            return 0 - by_score  # and no negative zero
        positions = beside(np.argsort(sorting) if undo else sorting, by_score)
        reordered: Array = namespace(by_score).take(by_score, positions, axis=axis)
        return reordered

    def with_coefficients(self, coef: Array, intercept: Array) -> "Model":
        """Without what held only for the old ones."""
        profile = self.profile and self.profile.for_any_coefficients()
        return replace(self, coef=coef, intercept=intercept, statistics=None, profile=profile)

    def read(self, data: Any, notes: list[Note]) -> Inputs:
        """The model's columns of X, read as they were in training. Guesses go to `notes`."""
        inputs, expected = as_inputs(data, self.encoding.names), self.encoding.n_columns
        if inputs.n_columns != expected:
            raise InputError(f"X has {inputs.n_columns} features, but the model is expecting {expected}.")
        return read_inputs(self.columns, inputs, notes)

    def apply(
        self, finish: Callable[[Array], Array], data: Any, notes: list[Note], offset: Array | None = None
    ) -> Array:
        """`finish` of the scores of X, which is worked through tile by tile. Guesses go to `notes`."""
        inputs = self.read(data, notes)
        if offset is not None and offset.shape[1] not in (1, len(self.intercept)):
            wanted = counted(len(self.intercept), "score")
            raise InputError(f"The offset has {offset.shape[1]} columns, but the model has {wanted}.")
        offset = None if offset is None else by_class(offset, self.sorting)
        offset = self.encoding.with_offsets(inputs, offset, notes)
        coefficients = self.encoding.in_block_order(self.coef.T)

        def finished(products: Array, rows: slice) -> Array:
            scores = products + self.intercept
            if offset is not None:
                scores += offset[rows]
            if not np.isfinite(scores).all():
                refuse_bad_cells(self.encoding, inputs)
                raise InputError(
                    "A score is not finite. Check X and the offsets for infinite or huge values."
                )
            return finish(scores)

        with np.errstate(all="ignore"):
            if self.encoding.shapes:
                return finished(self.encoding.looked_up(inputs, coefficients, notes), slice(None))
            return _in_tiles(self.encoding.block(inputs, notes), coefficients, finished)

    def probabilities(self, scores: Array) -> Array:
        """A column per class. One-vs-all models' probabilities are scaled to sum to 1."""
        return self.family.probabilities(scores)

    def log_probabilities(self, scores: Array) -> Array:
        return self.family.log_probabilities(scores)

    def class_codes(self, scores: Array, threshold: float | None = None) -> Array:
        """The position in `classes` of each row's class."""
        return self.family.class_codes(scores, self.threshold if threshold is None else threshold)

    def label_codes(self, labels: Sequence[Any]) -> list[int]:
        """The position in `classes` of each label, or else NO_LABEL or UNKNOWN_LABEL."""
        assert self.classes is not None
        return class_codes(labels, self.classes.tolist(), self.against_rest)

    def codes_of(self, labels: Coded) -> Array:
        """The same for each row. Labels that cannot be this model's at all are refused."""
        assert self.classes is not None
        classes, present = self.classes.tolist(), list(labels.totals())
        for label, code in zip(present, self.label_codes(present), strict=True):
            is_fraction = isinstance(label, float) and not label.is_integer()
            is_foreign = label is None or is_fraction or isinstance(label, str) != isinstance(classes[0], str)
            if code < 0 and is_foreign:
                raise InputError(
                    f"y has the labels {listing(present)}, but the model's are {listing(classes)}."
                )
        return labels.recoded(self.label_codes(labels.values), np.intp)

    def predictions(self, scores: Array, threshold: float | None = None) -> Array:
        """A label per row; for a linear or a matched model, the scores themselves."""
        if self.predicted_classes is None:
            return scores if self.classes is None else scores[:, 0]
        return look_up(self.predicted_classes, self.class_codes(scores, threshold))


def _in_tiles(block: Block, coefficients: Array, finished: Callable[[Array, slice], Array]) -> Array:
    """`finished` of the products of each run of rows, while they are still in the cache."""
    width = coefficients.shape[1]
    if block.n_rows * (block.entries_per_row + width) < _ONE_TILE:
        return finished(block.times_once(coefficients), slice(None))
    if block.dense_terms < block.n_terms:
        coefficients = np.ascontiguousarray(coefficients)
    first = finished(block.rows(0, 1).times_once(coefficients), slice(1))
    results = np.empty((block.n_rows, *first.shape[1:]), first.dtype)

    def fill(batch: Batch) -> int:
        results[batch.span] = finished(batch.block.times_once(coefficients), batch.span)
        return batch.n_rows

    InMemory([Batch(block, results)]).total(fill, width=width)
    return results


def sorting_of(classes: Array) -> Array | None:
    """The positions of the classes in sorted order; None if that is their own."""
    labels = classes.tolist()
    return None if labels == sorted(labels) else np.argsort(classes)


def by_class(offsets: Array, sorting: Array | None) -> Array:
    """Users give an offset for each class in sorted order, as they see the scores."""
    return offsets if sorting is None or offsets.shape[1] != len(sorting) else offsets[:, np.argsort(sorting)]
