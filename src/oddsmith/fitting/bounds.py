"""The limits on coefficients that the user asked for."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.families import Family
from oddsmith.model.spec import Spec
from oddsmith.objective import Bounds, Objective
from oddsmith.terms.by_name import values_by_place
from oddsmith.terms.encoding import Encoding


def bounds_of(spec: Spec, encoding: Encoding, family: Family) -> Bounds | None:
    """A baseline level has no coefficient, and so no bound."""
    if not (spec.bounds or spec.nonnegative):
        return None
    if spec.bounds and (family.base_scores or family.fits_classes_apart):
        raise InputError(
            "bounds are on the log odds of the event, so they need two classes. "
            "Fit one class against the rest."
        )
    lower, upper = _asked(spec, encoding)
    if spec.nonnegative:
        lower = np.maximum(lower, 0.0)
    for place in np.flatnonzero(lower > upper):
        raise InputError(f"No coefficient of {encoding.at(int(place)).name!r} is within all of its bounds.")
    estimated = encoding.estimated()
    lower, upper = np.where(estimated, lower, -np.inf), np.where(estimated, upper, np.inf)
    return Bounds.of(
        np.append(lower, [-np.inf] * family.own_terms), np.append(upper, [np.inf] * family.own_terms)
    )


def _asked(spec: Spec, encoding: Encoding) -> Array:
    """A name stands for the coefficient that has it, or for all the levels of a category."""
    limits = np.full((2, encoding.width), [[-np.inf], [np.inf]])
    given, used = spec.bounds or {}, set()
    for place, found in enumerate(values_by_place(encoding, given, "bounds") if given else ()):
        coefficient = encoding.at(place)
        is_level = coefficient.level is not None and len(found) == 1
        if found[0] is not None and (coefficient.name in given or is_level):
            used |= {coefficient.name, *[encoding.name(coefficient.columns[0])] * is_level}
            limits[:, place] = [
                own if limit is None else limit for own, limit in zip(limits[:, place], found[0], strict=True)
            ]
    for name in given.keys() - used:
        raise InputError(
            f"bounds names {name!r}, which has no coefficient of its own. Name one of its terms."
        )
    return limits


def with_constant_terms_pinned(objectives: list[Objective]) -> list[Objective]:
    """With each bounded, unpenalised term that only repeats the intercept held as near zero as it may be.

    The search for dependent terms passes over bounded ones, and the solver would take their rounding for
    signal.
    """
    first = objectives[0]
    if (bounds := first.penalty.bounds) is None or not first.design.intercept:
        return objectives
    is_bounded = first.unpenalised & ~without_bounded_terms(first).free
    is_pinned = is_bounded & np.append(False, first.design.moments().deviation == 0)
    nearest = np.clip(0.0, *bounds)
    pinned = Bounds(*(np.where(is_pinned[:, None], nearest, limit) for limit in bounds))
    return [replace(each, penalty=replace(each.penalty, bounds=pinned)) for each in objectives]


def without_bounded_terms(objective: Objective) -> Objective:
    """Only the other terms can stand in for each other, or run off to infinity, in either direction."""
    bounds = objective.penalty.bounds
    if bounds is None:
        return objective
    is_unbounded = np.isinf(bounds.lower[:, 0]) & np.isinf(bounds.upper[:, 0])
    return replace(
        objective, free=objective.free & is_unbounded, penalty=replace(objective.penalty, bounds=None)
    )
