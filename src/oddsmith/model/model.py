"""A fitted model: an encoding, coefficients and classes. It holds no training rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from oddsmith.arrays import Array, look_up
from oddsmith.blocks import Block
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import as_inputs
from oddsmith.columns.text import level_name
from oddsmith.errors import InputError
from oddsmith.families import Family
from oddsmith.model.spec import Spec
from oddsmith.model.statistics import Statistics
from oddsmith.notes import Note, counted, listing
from oddsmith.partitions import Batch, InMemory
from oddsmith.terms.bad_cells import refuse_bad_cells
from oddsmith.terms.encoding import Encoding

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

    @property
    def cost_history(self) -> Array:
        """J after each step; for several outputs, the sum of theirs."""
        longest = max(map(len, self.histories))
        padded = [np.pad(history, (0, longest - len(history)), "edge") for history in self.histories]
        return np.asarray(np.sum(padded, axis=0))


@dataclass(frozen=True, eq=False)
class Model:
    family: Family
    encoding: Encoding
    coef: Array
    """(scores, terms), in the user's units and the order of `encoding.coefficients`."""
    intercept: Array
    classes: Array | None
    """The positive class of a binary model is the second."""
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
    reading: dict[str, Any] = field(default_factory=dict)
    """How the training file was read, so that later files are read alike."""

    @property
    def target(self) -> str:
        return self.spec.target

    @property
    def term_names(self) -> list[str]:
        return [each.name for each in self.encoding.coefficients]

    @property
    def theta(self) -> Array:
        """The intercepts above the coefficients of a block's terms."""
        return np.vstack([self.intercept, self.encoding.in_block_order(self.coef.T)])

    def apply(
        self, finish: Callable[[Array], Array], data: Any, notes: list[Note], offset: Array | None = None
    ) -> Array:
        """`finish` of the scores of X, which is worked through tile by tile. Guesses go to `notes`."""
        inputs = as_inputs(data, self.encoding.names)
        if offset is not None and offset.shape[1] not in (1, len(self.intercept)):
            wanted = counted(len(self.intercept), "score")
            raise InputError(f"The offset has {offset.shape[1]} columns, but the model has {wanted}.")
        block, offset = self.encoding.block(inputs, notes), self.encoding.with_offsets(inputs, offset, notes)
        coefficients = self.encoding.in_block_order(self.coef.T)

        def finished(tile: Block, rows: slice) -> Array:
            scores = tile.times_once(coefficients) + self.intercept
            if offset is not None:
                scores += offset[rows]
            if not np.isfinite(scores).all():
                refuse_bad_cells(self.encoding, inputs)
                raise InputError(
                    "A score is not finite. Check X and the offsets for infinite or huge values."
                )
            return finish(scores)

        with np.errstate(all="ignore"):
            if block.n_rows * (block.entries_per_row + len(self.intercept)) < _ONE_TILE:
                return finished(block, slice(None))
            if block.dense_terms < block.n_terms:
                coefficients = np.ascontiguousarray(coefficients)
            first = finished(block.rows(0, 1), slice(1))
            results = np.empty((block.n_rows, *first.shape[1:]), first.dtype)

            def fill(batch: Batch) -> int:
                results[batch.span] = finished(batch.block, batch.span)
                return batch.block.n_rows

            InMemory([Batch(block, results)]).total(fill, width=len(self.intercept))
            return results

    def probabilities(self, scores: Array) -> Array:
        """A column per class. One-vs-all models' probabilities are scaled to sum to 1."""
        return self.family.probabilities(scores)

    def log_probabilities(self, scores: Array) -> Array:
        return self.family.log_probabilities(scores)

    def class_codes(self, scores: Array, threshold: float | None = None) -> Array:
        """The position in `classes` of each row's class."""
        return self.family.class_codes(scores, self.threshold if threshold is None else threshold)

    def codes_of(self, labels: Coded) -> Array:
        """The position in `classes` of each row's label; -1 for one that training never saw."""
        assert self.classes is not None
        classes, present = self.classes.tolist(), list(labels.totals())
        if self.against_rest:
            codes = [int(classes[1] in (str(label), level_name(label))) for label in labels.values]
            return labels.recoded(codes, np.intp)
        known = {label: code for code, label in enumerate(classes)}
        for label in set(present) - known.keys():
            is_fraction = isinstance(label, float) and not label.is_integer()
            if label is None or is_fraction or isinstance(label, str) != isinstance(classes[0], str):
                raise InputError(
                    f"y has the labels {listing(present)}, but the model's are {listing(classes)}."
                )
        return labels.recoded([known.get(label, -1) for label in labels.values], np.intp)

    def predictions(self, scores: Array, threshold: float | None = None) -> Array:
        """A label per row; for a linear model, the scores themselves."""
        return scores if self.classes is None else look_up(self.classes, self.class_codes(scores, threshold))
