"""From a source of rows to a problem: the rows that count, their encoding, their classes and the family."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.errors import InputError
from oddsmith.families import Binomial, Family, Matched, Ordinal, Signs, family_for
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.targets import Classes, learn_classes
from oddsmith.model.model import by_class, sorting_of
from oddsmith.model.spec import Spec
from oddsmith.notes import Note, counted
from oddsmith.objective import Design, NotFinite
from oddsmith.partitions import Batch
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.counting import Tally, count_rows, zero_weights_named
from oddsmith.sources.matching import gathered_sets
from oddsmith.sources.source import Source
from oddsmith.sources.trials import counts_of
from oddsmith.terms.bad_cells import refuse_bad_cells
from oddsmith.terms.encoding import Encoding
from oddsmith.terms.plain import plain_encoding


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
    class_totals = None if classes is None else classes.weighted_totals
    family = family or _family_of(spec, class_totals)
    outputs = family.outputs(1 if class_totals is None else len(class_totals), tally.outputs)
    check_offsets(tally, family)
    _check_output_factors(spec, len(outputs))
    if family.compares_within_sets:
        source = gathered_sets(source, spec)
    encode = partial(_encoded, spec, encoding, classes, family, block_of or encoding.block)
    dataset = source.dataset(encode, tally.rows * family.rows_per_case)
    if family.compares_within_sets:
        notes += _unmatched_notes(tally.rows, dataset.n_rows)
    totals = (
        class_totals if class_totals is not None and family.takes_class_codes else np.array([tally.weight])
    )
    intercept = bool(spec.intercept or len(family.cuts))
    try:
        design = Design.of(
            dataset, totals, intercept, shifted=spec.solver != "gd", quadratic=family.quadratic
        )
    except NotFinite:
        raise why_not_finite(source, encoding) from None
    if (runs := encoding.adding_to_one) and not family.couples_rows:
        design = replace(design, partitions=runs)
    return Problem(source, spec, encoding, classes, design, family, outputs, notes, tally, given or source)


def _check_output_factors(spec: Spec, n_outputs: int) -> None:
    if spec.output_factors and len(spec.output_factors) != n_outputs:
        raise InputError(
            "Number of targets and number of penalties do not correspond: "
            f"{len(spec.output_factors)} != {n_outputs}. Give one alpha, or one for each target."
        )


def _family_of(spec: Spec, class_totals: Array | None) -> Family:
    if class_totals is None:
        return family_for(0)
    if spec.order:
        return Ordinal.of_totals(class_totals)
    if spec.grouped or spec.in_sets:
        return Binomial() if spec.grouped else Matched()
    return Signs() if spec.least_squares else family_for(len(class_totals), spec.multiclass)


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


def _encoded(
    spec: Spec,
    encoding: Encoding,
    classes: Classes | None,
    family: Family,
    block_of: Callable[[Inputs], Block],
    chunk: Chunk,
) -> Batch:
    targets, weights, offsets = chunk.targets, chunk.weights, chunk.offsets
    if isinstance(targets, Coded):
        assert classes is not None
        targets = classes.encode(targets)
        offsets = None if offsets is None else by_class(offsets, sorting_of(classes.labels))
        if classes.weights is not None:
            weights = classes.weights[targets] * (1.0 if weights is None else weights)
    elif spec.grouped:
        targets = counts_of(chunk, spec)
    block, offsets = block_of(chunk.inputs), encoding.with_offsets(chunk.inputs, offsets)
    return family.arranged(
        Batch(
            block, targets, weights, offsets, chunk.roles, chunk.groups, sets=chunk.sets, strata=chunk.strata
        )
    )


def why_not_finite(source: Source, encoding: Encoding) -> InputError:
    """Raises the error of the cell to blame, or returns a general one."""

    def check(chunk: Chunk) -> int:
        refuse_bad_cells(encoding, chunk.inputs)
        return 0

    source.total(check)
    return InputError("The cost is not finite. Check X, y and the weights for NaN, inf or huge values.")
