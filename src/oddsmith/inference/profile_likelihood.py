"""Profile-likelihood intervals: the values of a coefficient that a likelihood-ratio test would not reject."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.inference.caveats import FIRTH_NOTE
from oddsmith.inference.covariance import cuts_first
from oddsmith.inference.display import as_given
from oddsmith.inference.distributions import critical_value, joint_p
from oddsmith.inference.information import Information
from oddsmith.inference.optimum import Optimum
from oddsmith.inference.summary import Summary, summarise
from oddsmith.inference.surface import NOT_FOUND, Surface

_PLAIN = "Intervals are from the profile likelihood."
_FIRTH = (
    "Firth's method. Intervals and p are from the penalised profile likelihood, and standard errors "
    "from the inverse Fisher information."
)


def profiled_summary(optimum: Optimum, level: float) -> Summary:
    """The summary with profile intervals, and under Firth's method with the p-values that agree with them."""
    model, summary = optimum.model, summarise(optimum.model, level)
    if optimum.errors != "plain":
        raise InputError(
            f"Profile intervals rest on the likelihood, which {optimum.errors} errors and class weights "
            "do not trust. Use the intervals of the summary."
        )
    if model.family.has_dispersion:
        return replace(
            summary, notes=("For a linear model, t intervals are the profile intervals.", *summary.notes)
        )
    firth, rise = model.spec.firth, critical_value(level, np.inf) ** 2 / 2
    distances, p = [], summary.p
    for information, theta in zip(optimum.informations(), optimum.thetas, strict=True):
        surface, directions = Surface(information, theta, firth), _directions(optimum, information)
        searches = (surface.distance_to(side * along, rise) for along in directions for side in (-1, 1))
        distances.append(surface.run(searches))
        if firth:  # which has one output
            pairs = zip(directions, summary.z[summary.estimable], strict=True)
            rises = surface.run(surface.rise_at(-z * along, along[:, None]) for along, z in pairs)
            p = joint_p(2 * _by_term(summary, rises).clip(0), np.ones(1), np.inf)
    found = np.concatenate(distances)
    notes = [_FIRTH if firth else _PLAIN, *(note for note in summary.notes if note != FIRTH_NOTE)]
    if np.isnan(found).any():
        notes.append(NOT_FOUND)
    below, above = (_by_term(summary, side) * summary.se for side in (found[0::2], found[1::2]))
    return replace(summary, low=summary.coef - below, high=summary.coef + above, p=p, notes=tuple(notes))


def _directions(optimum: Optimum, information: Information) -> Array:
    """In whitened coordinates. A unit along each moves its coefficient by one standard error."""
    directions = optimum.root_of(information).T.reshape(information.size, information.size)
    return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True))


def _by_term(summary: Summary, figures: Array) -> Array:
    """From a figure for each estimated coefficient to the summary's layout."""
    rows = np.full((len(summary.equations), len(summary.terms)), np.nan)
    rows[:, summary.estimable] = cuts_first(summary.model, figures.reshape(len(rows), -1))
    return as_given(rows)
