"""From a source of rows to objectives: the rows that count, their encoding, and the loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.errors import InputError
from oddsmith.families import Binomial, Family, Matched, Ordinal, Signs, family_for
from oddsmith.fitting.bounds import bounds_of
from oddsmith.fitting.convergence import convergence_notes
from oddsmith.fitting.profiling import profiled
from oddsmith.fitting.targets import Classes, learn_classes
from oddsmith.inference.rank import ROUNDING
from oddsmith.model import Model, Record
from oddsmith.model.model import by_class, sorting_of
from oddsmith.model.spec import Spec
from oddsmith.notes import Note, counted
from oddsmith.objective import Design, NotFinite, Objective, Penalty, PenaltyBlock
from oddsmith.partitions import Batch
from oddsmith.solvers import Solution
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.counting import Tally, count_rows, zero_weights_named
from oddsmith.sources.matching import gathered_sets
from oddsmith.sources.source import Source
from oddsmith.sources.trials import counts_of
from oddsmith.terms.bad_cells import refuse_bad_cells
from oddsmith.terms.encoding import Encoding
from oddsmith.terms.plain import plain_encoding


@dataclass(frozen=True)
class Problem:
    source: Source
    """The rows that count."""
    spec: Spec
    encoding: Encoding
    classes: Classes | None
    design: Design
    family: Family
    outputs: Sequence[int]
    """One separate model is fitted for each."""
    notes: list[Note]
    tally: Tally
    given: Source
    """The rows before any were left out."""
    _scales: dict[int | None, Array] = field(default_factory=dict)

    def free(self) -> Array:
        """The rows of theta that have a term: all but baseline levels, and an unwanted intercept."""
        return self._with_own_terms(
            np.concatenate([[self.design.intercept], self.encoding.estimated()]), True
        )

    def _with_own_terms(self, by_place: Array, value: float) -> Array:
        """With an entry for each term that the family adds."""
        count = self.family.own_terms
        return np.append(by_place, [value] * count) if count else by_place

    def scales(self, fold: int | None = None) -> Array:
        """The unit in which each term is penalised, learnt from the fold's training rows."""
        if fold not in self._scales:
            self._scales[fold] = np.ones(self.encoding.width)
            if self.spec.standardize:
                _, mean, deviation = self.design.moments(fold)
                varies = deviation > ROUNDING * np.abs(mean + self.design.shift)
                own = slice(self.encoding.width)
                self._scales[fold] = np.where(
                    varies[own] & self.encoding.standardizable(), deviation[own], 1.0
                )
        return self._scales[fold]

    def objectives(self, strength: float, l1_ratio: float, fold: int | None = None) -> list[Objective]:
        scales = self.scales(fold) if strength else np.ones(self.encoding.width)
        given = self.spec.penalty_factor
        factors = 1.0 if given is None else self.encoding.penalty_factors(given)
        if self.family.own_terms:
            scales, factors = (
                self._with_own_terms(scales, 1.0),
                self._with_own_terms(factors + 0 * scales, 0.0),
            )
        penalty, free = Penalty.of(strength, l1_ratio, scales, factors), self.free()
        blocks = tuple(
            PenaltyBlock(terms, strength * matrix)
            for terms, matrix in self.encoding.penalty_blocks
            if strength
        )
        if (bounds := bounds_of(self.spec, self.encoding, self.family)) or blocks:
            penalty = replace(penalty, blocks=blocks, bounds=bounds)
        by_output = self.spec.output_factors or (1.0,) * len(self.outputs)
        # Outputs that have the very same penalty can share a Hessian.
        penalties = {factor: penalty if factor == 1 else penalty.scaled(factor) for factor in by_output}
        return [
            Objective(self.design, self.family, penalties[factor], free, output, fold)
            for output, factor in zip(self.outputs, by_output, strict=True)
        ]

    def model(
        self,
        solutions: Sequence[Solution],
        strength: float,
        l1_ratio: float,
        expanded: Callable[[Array], Array] | None = None,
    ) -> Model:
        """The model made of one solution for each output. `expanded` leads back from other coordinates."""
        theta = self.design.in_user_units(np.concatenate([solution.theta for solution in solutions], axis=1))
        if expanded is not None:
            theta = expanded(theta)
        family, theta = self.family.fitted(theta)
        if self.family.base_scores:
            theta[0] -= theta[0].mean()
        spec, classes, weight = self.spec, self.classes, self.design.weight
        class_weights = (
            None if classes is None or classes.weights is None else tuple(classes.weights.tolist())
        )
        record = Record(
            self.tally.rows,
            weight,
            sum(solution.value for solution in solutions) / weight,
            tuple(tuple(value / weight for value in solution.history) for solution in solutions),
            self.design.dataset.count.passes,
            (*self.notes, *convergence_notes(solutions, spec, self.source, self.encoding)),
            self.tally.unlabelled + self.tally.incomplete,
        )
        if (strength, l1_ratio) != (spec.strength, spec.l1_ratio):
            spec = replace(spec, strength=float(strength), l1_ratio=float(l1_ratio))
        model = Model(
            family,
            self.encoding,
            np.ascontiguousarray(self.encoding.in_user_order(theta[1:]).T),
            theta[0].copy(),
            None if classes is None else classes.labels,
            spec,
            record,
            class_weights,
            classes is not None and classes.against_rest,
            columns=self.tally.columns.with_levels(
                {at: (*each.levels, *each.pools) for at, each in self.encoding.categories.items()}
            ),
        )
        return profiled(model, self.source, self.design)


def prepare(source: Source, spec: Spec) -> Problem:
    """Learn the encoding and the classes, in one reading of the source."""
    rows, tally, notes, encoding = _counted(source, spec)
    with zero_weights_named(tally.weightless):
        classes = learn_classes(tally, spec, notes) if spec.task == "classification" else None
    return problem_of(rows, spec, tally, encoding, classes, notes, given=source)


def _counted(source: Source, spec: Spec) -> tuple[Source, Tally, list[Note], Encoding]:
    if spec.formula is not None:
        from oddsmith.fitting.formula import learn_formula

        return learn_formula(source, spec)
    source, tally, notes = count_rows(source, spec)
    with zero_weights_named(tally.weightless):
        return source, tally, notes, learn_encoding(tally, spec, notes)


def learn_encoding(tally: Tally, spec: Spec, notes: list[Note]) -> Encoding:
    return plain_encoding(
        tally.census,
        notes,
        degree=int(spec.degree),
        missing=spec.missing,
        baselines=spec.strength == 0,
        intercept=spec.intercept or spec.absorbs_intercept,
        reference=spec.feature_references,
    )


def problem_of(
    source: Source,
    spec: Spec,
    tally: Tally,
    encoding: Encoding,
    classes: Classes | None,
    notes: list[Note],
    block_of: Callable[[Inputs], Block] | None = None,
    family: Family | None = None,
    given: Source | None = None,
) -> Problem:
    """For rows that `count_rows` has counted, whether the terms and classes are new or a fitted model's.

    `block_of` gives the rows in other coordinates than the encoding's own. `family` is a fitted model's.
    """
    totals = np.array([tally.weight])
    if classes is not None:
        totals = classes.totals if classes.weights is None else classes.totals * classes.weights
    family = family or _family_of(spec, None if classes is None else totals)
    outputs = family.outputs(len(totals), tally.outputs)
    check_offsets(tally, family)
    if family.compares_within_sets:
        source = gathered_sets(source, spec)
    encode = partial(encoded, encoding=encoding, classes=classes, block_of=block_of, spec=spec)
    dataset = source.dataset(partial(_arranged, encode, family), tally.rows * family.rows_per_case)
    if family.compares_within_sets:
        notes += _unmatched_notes(tally.rows, dataset.n_rows)
    totals = totals if family.takes_class_codes else np.array([tally.weight])
    intercept = bool(spec.intercept or len(family.cuts))
    try:
        design = Design.of(dataset, totals, intercept, shifted=spec.solver != "gd")
    except NotFinite:
        raise why_not_finite(source, encoding) from None
    if (runs := encoding.adding_to_one) and not family.couples_rows:
        design = replace(design, partitions=runs)
    if (count := len(spec.output_factors or outputs)) != len(outputs):
        raise InputError(
            f"Number of targets and number of penalties do not correspond: {count} != {len(outputs)}. "
            "Give one alpha, or one for each target."
        )
    return Problem(source, spec, encoding, classes, design, family, outputs, notes, tally, given or source)


def _family_of(spec: Spec, class_totals: Array | None) -> Family:
    if class_totals is None:
        return family_for(0)
    if spec.order:
        return Ordinal.of_totals(class_totals)
    if spec.grouped or spec.in_sets:
        return Binomial() if spec.grouped else Matched()
    return Signs() if spec.least_squares else family_for(len(class_totals), spec.multiclass)


def _arranged(encode: Callable[[Chunk], Batch], family: Family, chunk: Chunk) -> Batch:
    return family.arranged(encode(chunk))


def _unmatched_notes(rows: int, informative: int) -> list[Note]:
    if not informative:
        raise InputError("No matched set has both a case and a control, so there is nothing to compare.")
    text = f"Sets that lack a case or a control tell nothing, and hold {counted(rows - informative, 'row')}."
    return [Note(text, "decision")] * (rows > informative)


def check_offsets(tally: Tally, family: Family) -> None:
    if tally.offset_columns not in (0, family.width):
        raise InputError(
            f"The offset needs {family.width} column(s) for this model, but has {tally.offset_columns}."
        )


def encoded(
    chunk: Chunk,
    encoding: Encoding,
    classes: Classes | None,
    block_of: Callable[[Inputs], Block] | None = None,
    spec: Spec | None = None,
) -> Batch:
    targets, weights, offsets = chunk.targets, chunk.weights, chunk.offsets
    if isinstance(targets, Coded):
        assert classes is not None
        targets = classes.encode(targets)
        offsets = None if offsets is None else by_class(offsets, sorting_of(classes.labels))
        if classes.weights is not None:
            weights = classes.weights[targets] * (1.0 if weights is None else weights)
    elif spec and spec.grouped:
        targets = counts_of(chunk, spec)
    block = (block_of or encoding.block)(chunk.inputs)
    offsets = encoding.with_offsets(chunk.inputs, offsets)
    return Batch(
        block, targets, weights, offsets, chunk.roles, chunk.groups, sets=chunk.sets, strata=chunk.strata
    )


def why_not_finite(source: Source, encoding: Encoding) -> InputError:
    """Raises the error of the cell to blame, or returns a general one."""

    def check(chunk: Chunk) -> int:
        refuse_bad_cells(encoding, chunk.inputs)
        return 0

    source.total(check)
    return InputError("The cost is not finite. Check X, y and the weights for NaN, inf or huge values.")
