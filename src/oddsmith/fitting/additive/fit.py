"""One additive fit."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.families import family_for
from oddsmith.fitting.additive.axes import axes_of
from oddsmith.fitting.additive.options import term_options
from oddsmith.fitting.additive.sample import Sample, class_curvatures
from oddsmith.fitting.fit import solver_settings
from oddsmith.fitting.preparing import check_offsets, learn_encoding, problem_of, why_not_finite
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.targets import Classes, learn_classes
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.objective import NotFinite, Objective
from oddsmith.partitions.threads import own_threads
from oddsmith.selection.additive.choice import Choice, choose
from oddsmith.selection.additive.reduced import ReducedTerms
from oddsmith.solvers import Solution, solve
from oddsmith.sources.counting import Tally, count_rows, rows_by_level, zero_weights_named
from oddsmith.sources.source import Source
from oddsmith.terms.shape import Shape

MOST_COLUMNS = 500
"""Past this width, a fit to files stays linear."""
# The steps that move all terms together grow with the cube of their number.
_COLUMN_LIMIT = 2000

# Terms overlap, which slows conjugate gradients, so up to this size a factor is quicker.
_MOST_FACTORED = 2500


def fit_additive(source: Source, spec: Spec, weights_are_counts: bool) -> Model:
    with own_threads(spec.n_jobs), np.errstate(all="ignore"):
        source, tally, notes = count_rows(source, spec)
        with zero_weights_named(tally.weightless):
            plain = learn_encoding(tally, spec, [])
            classes = learn_classes(tally, spec, notes) if spec.task == "classification" else None
        family = family_for(0 if classes is None else len(classes.labels), spec.multiclass)
        check_offsets(tally, family)
        _check_size(tally)
        options = term_options(spec, plain, family)

        sample = Sample.of(source, tally, plain, family, classes, weights_are_counts)
        counts = rows_by_level(source, tally, weights_are_counts or sample.chunk.weights is None)
        cells = plain.cells(sample.chunk.inputs, notes)
        columns = axes_of(cells, sample.rows, tally, counts, spec, options)
        choice = choose(replace(cells, notes=[]), sample.rows, columns, options, sample.scale)

        shapes = tuple(_with_errors_in(sample.unit, shape) for shape in choice.shapes)
        reduced = ReducedTerms(replace(plain, terms=shapes, by_column=False), choice.bases, choice.is_small)
        problem = problem_of(source, spec, tally, reduced.encoding, classes, notes, reduced.block)
        solution = _solved(problem, reduced, choice, sample, weights_are_counts)
        return _without_idle_cuts(problem.model([solution], spec.strength, spec.l1_ratio, reduced.expanded))


def _check_size(tally: Tally) -> None:
    if tally.outputs > 1:
        raise InputError(f"An additive model takes one target, but y has {tally.outputs:,} columns.")
    if (count := tally.census.n_columns) > _COLUMN_LIMIT:
        raise InputError(
            f"X has {count:,} features, and an additive model takes at most {_COLUMN_LIMIT:,}. "
            "Choose fewer, or fit a linear model."
        )


def _with_errors_in(unit: float, shape: Shape) -> Shape:
    rounded = (tuple(float(f"{unit * error:.3g}") for error in each) for each in shape.standard_errors)
    return replace(shape, standard_errors=tuple(rounded))


def _solved(
    problem: Problem, reduced: ReducedTerms, choice: Choice, sample: Sample, are_counts: bool
) -> Solution:
    """The prior is worth what it was beside the independent cases, whatever the weights add up to."""
    penalty = reduced.penalty(
        choice.dispersion * sample.weight_of_a_case * _class_weight_factor(problem.classes)
    )
    (output,) = problem.outputs
    objective = Objective(problem.design, problem.family, penalty, np.ones(len(penalty.l2), bool), output)
    start = sample.unit * np.vstack([choice.intercept, reduced.start()])
    start[0] += sample.centre
    if problem.classes is not None:  # the choice knew nothing of class weights
        start[0] += objective.null_theta()[0] - problem.family.null_scores(problem.classes.totals, output)
    if problem.family.base_scores:  # the solver keeps the sum of the classes' coefficients, which must be 0
        start -= start.mean(axis=1, keepdims=True)
    is_factored = problem.family.width == 1 and len(start) <= _MOST_FACTORED
    settings = replace(solver_settings(problem), method="cholesky" if is_factored else "auto")

    def minimum(cost: Objective, theta: Array) -> Solution:
        try:
            return solve([cost], settings, [theta])[0]
        except NotFinite:
            raise why_not_finite(problem.source, problem.encoding) from None

    solution = minimum(objective, problem.design.from_user_units(start))
    if not choice.has_wide_margins:
        return solution
    from oddsmith.fitting.additive.margins import loosened

    return loosened(problem, objective, solution, minimum, are_counts)


def _class_weight_factor(classes: Classes | None) -> float:
    """By how much class weights multiply the curvature, though they add no knowledge."""
    if classes is None or classes.weights is None:
        return 1.0
    weighted, plain = class_curvatures(classes.totals * classes.weights), class_curvatures(classes.totals)
    return float(weighted.sum() / plain.sum())


def _without_idle_cuts(model: Model) -> Model:
    """A direction may have levelled two neighbouring bins, which are then one."""
    if not (model.spec.steps and model.spec.monotone):
        return model
    encoding, theta = model.encoding, model.theta[1:]
    shapes, coef = zip(*(each.merged(theta[encoding.span_of(each)]) for each in encoding.shapes), strict=True)
    return replace(model, encoding=replace(encoding, terms=shapes), coef=np.vstack(coef).T.copy())
