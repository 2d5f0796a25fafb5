"""From a source of rows to objectives: the rows that count, their encoding, and the loss."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.errors import InputError
from oddsmith.families import Family, family_for
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.rows import count_rows
from oddsmith.fitting.source import Source
from oddsmith.fitting.targets import Classes, learn_classes
from oddsmith.model import Model, Record, Training
from oddsmith.model.spec import Spec
from oddsmith.notes import Note, listing
from oddsmith.objective import Design, NotFinite, Objective, Penalty
from oddsmith.partitions import Batch
from oddsmith.solvers import Solution, Status
from oddsmith.solvers.rank import ROUNDING
from oddsmith.terms.census import learn_encoding
from oddsmith.terms.encode import encode, refuse_bad_cells
from oddsmith.terms.encoding import Encoding


@dataclass(frozen=True)
class Problem:
    source: Source
    """The rows that count."""
    options: Spec
    encoding: Encoding
    classes: Classes | None
    design: Design
    family: Family
    outputs: Sequence[int]
    """One separate model is fitted for each."""
    notes: list[Note]
    _scales: dict[int | None, Array] = field(default_factory=dict)

    def free(self) -> Array:
        """The rows of theta that have a term: all but baseline levels, and an unwanted intercept."""
        free = np.zeros(self.encoding.block_width + 1, bool)
        free[0] = self.options.intercept
        free[1:][slice(None) if self.encoding.is_plain else self.encoding.order] = True
        return free

    def scales(self, fold: int | None = None) -> Array:
        """The unit in which each term is penalised, learnt from the fold's training rows."""
        if fold not in self._scales:
            scales = self._scales[fold] = np.ones(self.encoding.block_width)
            if self.options.standardize:
                _, mean, spread = self.design.moments(fold)
                varies = spread > ROUNDING * np.abs(mean + self.design.shift)
                scales[self.encoding.number_terms] = np.where(varies, spread, 1.0)[self.encoding.number_terms]
        return self._scales[fold]

    def objectives(self, strength: float, l1_ratio: float, fold: int | None = None) -> list[Objective]:
        scales = self.scales(fold) if strength else np.ones(self.encoding.block_width)
        factors = _penalty_factors(self.options.penalty_factors, self.encoding)
        penalty, loss, free = Penalty.of(strength, l1_ratio, scales, factors), self.family, self.free()
        return [Objective(self.design, loss, penalty, free, output, fold) for output in self.outputs]

    def model(self, solutions: Sequence[Solution], strength: float, l1_ratio: float) -> Model:
        """The model made of one solution for each output."""
        theta = self.design.in_user_units(np.hstack([solution.theta for solution in solutions]))
        if self.family.base_scores:
            theta[0] -= theta[0].mean()
        options, classes, weight = self.options, self.classes, float(self.design.totals.sum())
        class_weights = (
            None if classes is None or classes.weights is None else tuple(classes.weights.tolist())
        )
        record = Record(
            self.design.dataset.n_rows,
            weight,
            sum(solution.value for solution in solutions) / weight,
            tuple(tuple(value / weight for value in solution.history) for solution in solutions),
            self.design.dataset.count.passes,
            (*self.notes, *_convergence_notes(solutions)),
        )
        flags = bool(options.standardize), bool(options.intercept), bool(options.firth)
        return Model(
            self.family,
            self.encoding,
            np.ascontiguousarray((theta[1:] if self.encoding.is_plain else theta[1 + self.encoding.order]).T),
            theta[0].copy(),
            None if classes is None else classes.labels,
            Training(float(strength), float(l1_ratio), *flags, class_weights),
            record,
            options.target,
            classes is not None and classes.against_rest,
        )


def prepare(source: Source, options: Spec) -> Problem:
    """Learn the encoding and the classes, in one reading of the source."""
    source, tally, notes = count_rows(source, options)
    encoding, encoding_notes = learn_encoding(
        tally.census, int(options.degree), options.missing, options.strength == 0, options.intercept
    )
    notes += encoding_notes
    classes, totals = None, np.array([tally.weight])
    if options.task == "classification":
        classes = learn_classes(tally.labels, options, notes)
        totals = classes.totals if classes.weights is None else classes.totals * classes.weights
    family = family_for(0 if classes is None else len(totals), options.multiclass)
    outputs, n_scores = family.outputs(len(totals), tally.outputs), family.width
    if tally.offset_columns not in (0, n_scores):
        raise InputError(
            f"The offset needs {n_scores} column(s) for this model, but has {tally.offset_columns}."
        )
    dataset = source.dataset(partial(encoded, encoding=encoding, classes=classes), tally.rows)
    try:
        design = Design.of(dataset, totals, options.intercept, shifted=options.solver != "gd")
    except NotFinite:
        raise why_not_finite(source, encoding) from None
    if encoding.categories:
        design = replace(design, partitions=tuple(encoding.level_terms.values()))
    return Problem(source, options, encoding, classes, design, family, outputs, notes)


def encoded(chunk: Chunk, encoding: Encoding, classes: Classes | None) -> Batch:
    targets, weights = chunk.targets, chunk.weights
    if isinstance(targets, Coded):
        assert classes is not None
        targets = classes.encode(targets)
        if classes.weights is not None:
            weights = classes.weights[targets] * (1.0 if weights is None else weights)
    block = encode(encoding, chunk.inputs, notes=[])
    return Batch(block, targets, weights, chunk.offsets, chunk.roles, chunk.groups)


def why_not_finite(source: Source, encoding: Encoding) -> InputError:
    """Raises the error of the cell to blame, or returns a general one."""

    def check(chunk: Chunk) -> int:
        refuse_bad_cells(encoding, chunk.inputs)
        return 0

    source.total(check)
    return InputError("The cost is not finite. Check X, y and the weights for NaN, inf or huge values.")


def _penalty_factors(
    given: Mapping[str, float] | Sequence[float] | None, encoding: Encoding
) -> Array | float:
    if given is None:
        return 1.0
    terms = encoding.block_terms
    if isinstance(given, Mapping):
        known = {term.name for term in terms} | {
            encoding.name(column) for column in range(encoding.n_columns)
        }
        if unknown := [name for name in given if name not in known]:
            raise InputError(f"penalty_factor names {listing(unknown)}, which is no column or term.")
        by_column = [given.get(encoding.name(column), 1.0) for column in range(encoding.n_columns)]
        factors = [given.get(term.name, max(by_column[column] for column in term.columns)) for term in terms]
    elif len(given) == encoding.n_columns:
        by_column = list(given)
        factors = [max(by_column[column] for column in term.columns) for term in terms]
    elif len(given) == len(encoding.order):
        factors = encoding.in_block_order(np.asarray(given, float)).tolist()
    else:
        raise InputError(f"penalty_factor needs a number for each column or term, but has {len(given):,}.")
    return np.array(factors, float)


def _convergence_notes(solutions: Sequence[Solution]) -> list[Note]:
    short = [solution for solution in solutions if solution.status is not Status.CONVERGED]
    if not short:
        return []
    worst = max(short, key=lambda solution: solution.gap / (solution.value or 1.0))
    remedy = 'Allow more iterations, or use the "auto" solver.'
    if worst.status is not Status.OUT_OF_STEPS:
        remedy = "Rounding stopped it: use a stronger penalty, or drop columns that nearly repeat others."
    text = f"The solver did not converge in {len(worst.history):,} steps: the cost is about "
    return [
        Note(
            f"{text}{worst.gap / (worst.value or 1.0):.1e} of itself above its minimum. {remedy}",
            "convergence",
        )
    ]
