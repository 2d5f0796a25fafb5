"""A fit whose λ, degree and threshold are chosen for it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.polynomial import monomial_count
from oddsmith.errors import InputError
from oddsmith.fitting.additive.fit import fit_additive
from oddsmith.fitting.fit import fit, fit_problem, prepared
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.selection.splits import with_forward_roles
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.notes import Note
from oddsmith.selection.results import Search
from oddsmith.sources.dependence.judging import judged
from oddsmith.sources.source import Source
from oddsmith.terms.encoding import Encoding
from oddsmith.tuning.choices import Tuning

if TYPE_CHECKING:
    from oddsmith.fitting.choosing import ValidationCurve

HIGHEST_DEGREE = 8
MOST_MONOMIALS_TRIED = 1000
# A higher degree has to cut the held-out loss to this share of the best so far, and gain this much
# log-likelihood, as luck alone would often gain less.
_WORTH_A_DEGREE, _LEAST_GAIN = 0.99, 3.0
_DEGREES_WITHOUT_GAIN = 2
_FALLBACK_STRENGTH = 1.0
SLIGHT_STRENGTH = 1e-4
"""On standardised terms, it stands in for no penalty where a fold might have no optimum."""

_DEFAULTS = Tuning()


def fit_tuned(
    source: Source, spec: Spec, tuning: Tuning = _DEFAULTS, *, thorough: bool = True
) -> tuple[Model, Search | None]:
    """The search is None where nothing was chosen, or the rows are too few to choose by.

    Without `thorough` fewer λ are tried, and no search is kept.
    """
    degrees: dict[int, float] = {}
    if tuning.choose_degree or tuning.choose_strength:
        source, tuning = judged(source, tuning)
        if spec.form == "linear":
            source, tuning = with_forward_roles(source, spec, tuning)
    if tuning.choose_degree:
        degree, degrees = _search_degrees(source, spec, tuning)
        spec = replace(spec, degree=degree)
    if spec.form == "additive":
        model, curve = fit_additive(source, spec, bool(tuning.weights_are_counts)), None
    elif tuning.choose_strength:
        with prepared(source, replace(spec, strength=_FALLBACK_STRENGTH)) as problem:
            curve = _searched(problem, tuning, thorough)
            model = fit_chosen(
                problem, curve.best.strength if curve else None, spec.l1_ratio, tuning.strengths
            )
    else:
        model = fit(source, spec)
        curve = curve_of(source, spec, tuning) if degrees and thorough else None
    search = replace(search_of(curve), degrees=degrees) if curve and thorough else None
    if tuning.grouping is not None:
        model = replace(model, record=replace(model.record, notes=(*model.record.notes, tuning.grouping)))
    return with_threshold(model, tuning.error_costs), search


def fit_chosen(
    problem: Problem,
    strength: float | None,
    l1_ratio: float,
    offered: Sequence[float] | None = None,
    starts: list[Array] | None = None,
) -> Model:
    """The very fit that the same λ gives when it is asked for.

    None stands for no way to choose, and takes the `offered` λ that is nearest to 1.
    """
    if strength is None:
        strength = max(offered or [_FALLBACK_STRENGTH], key=lambda each: min(each, 1 / (each or 1)))
        text = f"Too few rows or groups can be held out to choose λ by, so it was set to {strength:g}."
        problem.notes.append(Note(text))
    if strength == 0:  # categories then need a baseline, and so another encoding
        return fit(problem.source, replace(problem.spec, strength=0.0))
    return fit_problem(problem, strength, l1_ratio, starts)


def curve_of(source: Source, spec: Spec, tuning: Tuning, thorough: bool = True) -> "ValidationCurve | None":
    """Held-out losses over λ; at the spec's own λ alone, where it is not to be chosen."""
    if not tuning.choose_strength:
        tuning = replace(tuning, strengths=[spec.strength or SLIGHT_STRENGTH])
        spec = spec if spec.strength else replace(spec, standardize=True, l1_ratio=0.0)
    with prepared(source, replace(spec, strength=_FALLBACK_STRENGTH)) as problem:
        return _searched(problem, tuning, thorough)


def _searched(problem: Problem, tuning: Tuning, thorough: bool) -> "ValidationCurve | None":
    from oddsmith.fitting.choosing import LambdaSearch  # which the additive model does without

    return LambdaSearch(problem, tuning, thorough).curve()


def _can_raise_degree(encoding: Encoding, degree: int) -> bool:
    return (
        degree < HIGHEST_DEGREE
        and 0 < monomial_count(len(encoding.numbers), degree + 1) <= MOST_MONOMIALS_TRIED
    )


def _search_degrees(source: Source, spec: Spec, tuning: Tuning) -> tuple[int, dict[int, float]]:
    """The best degree, and the held-out loss of each that was tried before higher ones stopped helping."""
    best, losses = 1, dict[int, float]()
    for degree in range(1, HIGHEST_DEGREE + 1):
        try:
            curve = curve_of(source, replace(spec, degree=degree), tuning, thorough=False)
        except InputError:
            if degree == 1:
                raise
            break  # the matrix is sparse, or its powers overflow
        if curve is None:
            break
        loss = losses[degree] = curve.best.held_out
        gain = curve.problem.family.log_likelihood_gain(losses[best], loss, curve.cases)
        # Below 1e-12 of a straight line's loss, only rounding is left to fit.
        if gain > _LEAST_GAIN and loss < _WORTH_A_DEGREE * losses[best] - 1e-12 * losses[1]:
            best = degree
        if degree >= best + _DEGREES_WITHOUT_GAIN or not _can_raise_degree(curve.problem.encoding, degree):
            break
    return best, losses


def search_of(curve: "ValidationCurve") -> Search:
    problem, trials = curve.problem, curve.trials
    order = problem.encoding.places
    return Search(
        curve.method,
        problem.family.loss_name,
        np.array([trial.strength for trial in trials]),
        np.array([trial.held_out for trial in trials]),
        np.array([trial.standard_error for trial in trials]),
        np.array([trial.training for trial in trials]),
        [trial.strength for trial in trials].index(curve.best.strength),
        [term.name for term in problem.encoding.coefficients],
        np.array([trial.theta[1 + order].T for trial in trials if trial.theta is not None]),
        problem.scales()[order],
    )


def with_threshold(model: Model, costs: tuple[float, float] | None) -> Model:
    """A row is called positive where that has the lower expected cost."""
    if costs is None:
        return model
    if not model.family.has_event:
        raise InputError(
            "Costs of errors set a threshold, which needs two classes. Name one with --positive."
        )
    # Class weights multiply the model's odds, so the threshold's odds follow them.
    negative, positive = np.multiply(costs, (model.class_weights or (1.0, 1.0))[::-1])
    return replace(model, threshold=float(np.clip(negative / (negative + positive), 1e-15, 1 - 1e-15)))
