"""The additive model: its terms are chosen on a sample, and then fitted exactly to all the rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.columns.coded import Coded
from oddsmith.errors import InputError
from oddsmith.families import Family, family_for
from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.fit import solver_settings
from oddsmith.fitting.problem import check_offsets, problem_of, why_not_finite
from oddsmith.fitting.rows import Tally, count_rows, zero_weights_named
from oddsmith.fitting.selection.dependence import independent_weights
from oddsmith.fitting.source import Source
from oddsmith.fitting.sources.sample import sample_of
from oddsmith.fitting.targets import Classes, learn_classes
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.notes import Note, counted, listing
from oddsmith.objective import NotFinite, Objective
from oddsmith.partitions.threads import own_threads
from oddsmith.selection.additive.backfitting import Rows
from oddsmith.selection.additive.choice import Choice, Wishes, choose
from oddsmith.selection.additive.knots import LEAST_ROWS
from oddsmith.selection.additive.layout import Offer, Resolution, cycle_offers, level_offer, number_offer
from oddsmith.selection.additive.reduced import Reduced
from oddsmith.solvers import solve
from oddsmith.terms.axes import Knots, Levels
from oddsmith.terms.bad_cells import refuse_bad_cells
from oddsmith.terms.cells import Cells
from oddsmith.terms.census import Census, take_census
from oddsmith.terms.encoding import Encoding
from oddsmith.terms.plain import levels_of
from oddsmith.terms.shape import Shape

MOST_COLUMNS = 500
"""Past this width, a fit to files stays linear."""

# The sample has at most so many rows, and so many cells for all the scores together, but not too few rows.
_SAMPLE_ROWS, _SAMPLE_CELLS, _LEAST_SAMPLE_ROWS = 150_000, 4_000_000, 10_000


def fit_additive(source: Source, spec: Spec, weights_are_counts: bool | None) -> Model:
    with own_threads(spec.n_jobs), np.errstate(all="ignore"):
        source, tally, notes = count_rows(source, spec)
        with zero_weights_named(tally.weightless):
            classes = learn_classes(tally, spec, notes) if spec.task == "classification" else None
        family = family_for(0 if classes is None else len(classes.labels), spec.multiclass)
        check_offsets(tally, family)
        if tally.outputs > 1:
            raise InputError(f"An additive model takes one target, but y has {tally.outputs:,} columns.")
        size = _SAMPLE_CELLS // (tally.census.n_columns * family.width)
        sample = sample_of(source, min(max(size, _LEAST_SAMPLE_ROWS), _SAMPLE_ROWS))
        if not sample.inputs.as_columns():
            raise InputError("An additive model needs a table or a NumPy array, not a sparse or GPU matrix.")
        rows, centre, unit = _standard_rows(sample, family, classes, weights_are_counts)
        wishes = _wishes(spec, tally.census, family)
        categories = _categories(
            source, spec, tally, sample.weights is None or bool(weights_are_counts), notes
        )
        cells = Cells(sample.inputs, tally.census.names, spec.missing)
        offers = _offers(cells, sample, rows, tally, categories, wishes, notes)
        refuse_bad_cells(_encoding([Shape((offer.fine,)) for offer in offers], tally, spec), sample.inputs)
        choice = choose(cells, rows, offers, wishes, tally.weight / sample.row_weights.sum())
        # The prior is worth what it was beside the independent cases, whatever the weights add up to.
        strength = choice.dispersion * sample.row_weights.sum() / rows.weights.sum() * _inflation(classes)
        return _fitted(source, spec, tally, classes, notes, _in_units(choice, centre, unit), strength, unit)


def _standard_rows(
    sample: Chunk, family: Family, classes: Classes | None, weights_are_counts: bool | None
) -> tuple[Rows, float, float]:
    """With the centre and the unit that were taken out of a numeric target."""
    weights, targets, offsets = (
        independent_weights(sample, weights_are_counts),
        sample.targets,
        sample.offsets,
    )
    if isinstance(targets, Coded):
        assert classes is not None
        null_scores = family.null_scores(classes.totals, 1)
        if offsets is not None:
            null_scores = null_scores - np.average(offsets, axis=0, weights=weights)
        return Rows(family, classes.encode(targets), weights, offsets, null_scores), 0.0, 1.0
    left = targets if offsets is None else targets - offsets
    centre = float(np.average(left[:, 0], weights=weights))
    unit = float(np.sqrt(np.average(np.square(left[:, 0] - centre), weights=weights))) or 1.0
    if not np.isfinite(unit):
        raise InputError("The target has values too large to square. Rescale it.")
    return Rows(family, (left - centre) / unit, weights, None, np.zeros(1)), centre, unit


def _in_units(choice: Choice, centre: float, unit: float) -> Choice:
    def with_band(shape: Shape) -> Shape:
        rounded = (tuple(float(f"{unit * error:.3g}") for error in each) for each in shape.standard_errors)
        return replace(shape, standard_errors=tuple(rounded))

    return choice._replace(
        shapes=[*map(with_band, choice.shapes)], intercept=centre + unit * choice.intercept
    )


def _inflation(classes: Classes | None) -> float:
    """By how much class weights multiply the curvature, though they add no knowledge."""
    if classes is None or classes.weights is None:
        return 1.0
    plain, weighted = (
        each.sum() - each @ each / each.sum() for each in (classes.totals, classes.totals * classes.weights)
    )
    return float(weighted / plain)


def _wishes(spec: Spec, census: Census, family: Family) -> Wishes:
    named = Encoding(census.n_columns, census.names, ())
    positions = {named.name(column): column for column in range(census.n_columns)}

    def position(name: Any, what: str) -> int:
        if name in positions or name in positions.values():
            return positions.get(name, name)
        raise InputError(f"{what} names {name!r}, which is not among the features: {listing([*positions])}.")

    pairs: Any = (0 if spec.steps else "auto") if spec.pairs is None else spec.pairs
    if not isinstance(pairs, str | int):
        pairs = [*dict.fromkeys(tuple(sorted(position(name, "pairs") for name in pair)) for pair in pairs)]
    if spec.monotone and family.width > 1:
        raise InputError("monotone needs two classes or a numeric target. Name one class with --positive.")
    if not isinstance(spec.monotone, Mapping):
        return Wishes(pairs, spec.monotone or {}, spec.steps)
    signs = {position(name, "monotone"): 1 if way == "up" else -1 for name, way in spec.monotone.items()}
    if unordered := [named.name(column) for column in signs if column in census.levels]:
        raise InputError(
            f"monotone names {listing(unordered)}, but only a column of numbers has a direction."
        )
    return Wishes(pairs, signs, spec.steps)


def _categories(
    source: Source, spec: Spec, tally: Tally, weights_are_rows: bool, notes: list[Note]
) -> dict[int, Levels]:
    """Each category, without the levels that have too few rows in the whole source."""
    census, found = tally.census, {}
    counts = census if weights_are_rows or not census.levels else source.total(_row_census)
    named = Encoding(census.n_columns, census.names, ())
    for column, totals in census.levels.items():
        name, whole = named.name(column), sum(totals.values())
        common = {
            level: total for level, total in totals.items() if counts.levels[column][level] >= LEAST_ROWS
        }
        levels = levels_of(
            replace(census, levels={column: common}),
            column,
            name,
            (spec.reference or {}).get(name),
            spec.missing,
            notes,
        )
        pooled = sum(total for level, total in totals.items() if level not in common) / whole
        found[column] = Levels(
            column, tuple(levels), tuple(common[level] / whole for level in levels), pooled
        )
        if rare := len(totals) - len(common):
            text = f"Column {name!r} has {counted(rare, 'level')} with under {LEAST_ROWS} rows"
            notes.append(Note(f"{text}: pooled into one effect, which new levels also get.", "decision"))
    return found


def _row_census(chunk: Chunk) -> Census:
    return take_census(chunk.inputs, None, 1, "error")


def _offers(
    cells: Cells,
    sample: Chunk,
    rows: Rows,
    tally: Tally,
    categories: Mapping[int, Levels],
    wishes: Wishes,
    notes: list[Note],
) -> list[Offer]:
    knots, offers, cells = Resolution.of(float(rows.weights.sum())), [], replace(cells, notes=notes)
    # Weights that are no counts must not make a value look common enough to store.
    weights = None if sample.weights is None else rows.weights
    for column in range(tally.census.n_columns):
        if column in categories:
            offers.append(level_offer(categories[column]))
            continue
        missing = int(tally.census.sums[column][0]) if column in tally.census.sums else 0
        if missing:
            text = f"Column {cells.name(column)!r} has {counted(missing, 'missing cell')}"
            notes.append(Note(f"{text}: given an effect of their own.", "decision"))
        offers.append(own := number_offer(cells, column, weights, bool(missing), knots))
        is_free = (
            not wishes.steps and not isinstance(wishes.directions, str) and column not in wishes.directions
        )
        if is_free and _is_date(column):
            assert isinstance(own.fine, Knots)
            offers += cycle_offers(cells.numbers(column), own.fine)
    return offers


def _is_date(column: int) -> bool:
    return False


def _encoding(shapes: list[Shape], tally: Tally, spec: Spec) -> Encoding:
    return Encoding(tally.census.n_columns, tally.census.names, tuple(shapes), spec.missing, by_column=False)


def _fitted(
    source: Source,
    spec: Spec,
    tally: Tally,
    classes: Classes | None,
    notes: list[Note],
    choice: Choice,
    strength: float,
    unit: float,
) -> Model:
    encoding = _encoding(choice.shapes, tally, spec)
    reduced = Reduced(encoding, choice.bases, choice.is_small)
    problem = problem_of(source, spec, tally, encoding, classes, notes, reduced.block)
    design, penalty = problem.design, reduced.penalty(strength)
    (output,) = problem.outputs
    objective = Objective(design, problem.family, penalty, np.ones(len(penalty.l2), bool), output)
    intercept = choice.intercept
    if classes is not None:
        intercept = intercept + objective.null_theta()[0] - problem.family.null_scores(classes.totals, output)
    start = design.from_user_units(np.vstack([intercept, unit * reduced.start()]))
    try:
        solutions = solve([objective], solver_settings(problem), [start])
    except NotFinite:
        raise why_not_finite(source, encoding) from None
    return problem.model(solutions, spec.strength, spec.l1_ratio, reduced.expanded)
