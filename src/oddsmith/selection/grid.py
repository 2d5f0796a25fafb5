"""Which λ to try. The grid grows until its best λ is inside it, or until going on gains nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from math import ceil, log10

import numpy as np

from oddsmith.objective import Objective
from oddsmith.objective.moments import Moments
from oddsmith.selection.path import largest_strength
from oddsmith.selection.trials import CVScorer, Trial, best_of

# A change of less than this share of the loss is no reason to go on.
_FLAT = 1e-6
# A loss that is above the best by this share of it will not come down again. A scorer's may be negative.
_CLEAR_RISE = 0.02
_PLATEAU = 1e-3
_MOST_ADDED = 30
# How many powers of ten a search may go below a lasso's `top`, and a ridge's `low`. Least squares goes
# further, as it may have no noise at all.
_DEPTHS, _QUADRATIC_DEPTHS = (5, 4), (8, 12)


@dataclass(frozen=True)
class Span:
    """Landmarks of λ, as powers of ten."""

    ceiling: float
    top: float
    """Next to nothing is learnt here."""
    start: float
    """A likely place for the best."""
    low: float
    """Every common term is all but free here."""
    floor: float
    step: float
    """Of a brief search. A thorough one takes half steps."""

    @classmethod
    def of(cls, units: Sequence[Objective], moments: Moments) -> "Span":
        """From the objectives at λ = 1, and the moments of their terms."""
        unit, design = units[0], units[0].design
        lasso_depth, ridge_depth = _QUADRATIC_DEPTHS if unit.family.quadratic else _DEPTHS
        if unit.penalty.has_l1:
            top = log10(largest_strength(units))
            return cls(top, top, top - 1, top - 2, top - lasso_depth, 1 / 4)
        l2 = unit.penalty.l2[1:, 0]
        squares = moments.deviation**2 + (0 if unit.free[0] else moments.mean**2)
        varies = (l2 > 0) & (squares > 0)
        variances = squares[varies] / l2[varies] if varies.any() else np.ones(1)
        curvature = moments.weight * unit.family.largest_curvature
        # As a prior, this λ expects scores to vary by about 1, or by about as much as the noise.
        start = log10(variances.sum() * min(1.0, moments.weight / design.dataset.n_rows))
        top = max(start, log10(10 * curvature * variances.sum()))
        common = variances[: max(1, int(varies[: design.dataset.dense_terms].sum()))]
        low = min(start - 2, log10(curvature * common.min()) - 2)
        return cls(top + 2, top, start, low, low - ridge_depth, 1.0)


def rounded(power: float) -> float:
    """Ten to the power, short enough to be typed again exactly."""
    return float(f"{10.0 ** min(max(power, -300), 300):.3g}")


def search_thoroughly(cv_scorer: CVScorer, span: Span, step: float) -> list[Trial]:
    """The whole curve, from no fit at all to well past the best. Trials come back strongest first."""
    first = ceil(span.top / step)
    sure = range(first, ceil(span.start / step) - 1, -1)
    trials = cv_scorer([rounded(place * step) for place in sure])
    for place in count(sure.stop, -1):
        if place * step < span.floor or _is_far_enough(trials, span):
            break
        trials += cv_scorer([rounded(place * step)])
    return _refined(cv_scorer, _extended(cv_scorer, trials, span, step))


def search_briefly(cv_scorer: CVScorer, span: Span) -> list[Trial]:
    """The nearest dip to the likely place."""
    first = ceil(span.start / span.step)
    trials = cv_scorer([rounded(place * span.step) for place in (first, first - 1)])
    return _refined(cv_scorer, _extended(cv_scorer, trials, span, span.step))


def search_among(cv_scorer: CVScorer, strengths: Sequence[float], span: Span | None) -> list[Trial]:
    """The given λ. With a span, as many more at the same spacing as it takes to pass the best."""
    ordered = sorted(set(map(float, strengths)), reverse=True)
    trials = cv_scorer(ordered)
    if span is None or len(ordered) < 2 or not ordered[-1]:
        return trials
    for _ in range(_MOST_ADDED):
        if not (edge := _best_edge(trials) or _edge_short_of(span, trials)):
            break
        trials = _with(trials, cv_scorer([edge[0].strength ** 2 / edge[1].strength]))
    return trials


def _edge_short_of(span: Span, trials: list[Trial]) -> tuple[Trial, Trial] | None:
    """In other units a whole grid can lie on a plateau, with the dip beyond one end."""
    best = best_of(trials).held_out
    for side, (edge, neighbour), landmark in ((1, trials[:2], span.start), (-1, trials[:-3:-1], span.low)):
        if edge.held_out - best <= _PLATEAU * abs(best) and side * (landmark - log10(edge.strength)) > 0:
            return edge, neighbour
    return None


def _is_far_enough(trials: list[Trial], span: Span) -> bool:
    best, last = best_of(trials), trials[-1]
    passed = sum(trial.strength < best.strength for trial in trials)
    is_well_past = passed >= 2 or last.strength <= best.strength / 10
    if is_well_past and last.held_out - best.held_out > _CLEAR_RISE * abs(best.held_out):
        return True
    return log10(last.strength) <= span.low and (passed >= 2 or _is_flat(last, trials[-2]))


def _is_flat(first: Trial, second: Trial) -> bool:
    return abs(first.held_out - second.held_out) <= _FLAT * abs(first.held_out)


def _best_edge(trials: list[Trial]) -> tuple[Trial, Trial] | None:
    """The end of the grid and its neighbour, if the loss is still falling toward that end."""
    best = best_of(trials)
    for edge, neighbour in (trials[:2], trials[:-3:-1]):
        if edge is best and not _is_flat(edge, neighbour):
            return edge, neighbour
    return None


def _extended(cv_scorer: CVScorer, trials: list[Trial], span: Span, step: float) -> list[Trial]:
    while edge := _best_edge(trials):
        power = (round(log10(edge[0].strength) / step) + (1 if edge[0] is trials[0] else -1)) * step
        if not max(span.floor, -300) <= power < min(span.ceiling + step, 300):
            break
        trials = _with(trials, cv_scorer([rounded(power)]))
    return trials


def _refined(cv_scorer: CVScorer, trials: list[Trial]) -> list[Trial]:
    """With one more trial, at the foot of the parabola through the best and its neighbours."""
    best = best_of(trials)
    at = next(place for place, trial in enumerate(trials) if trial is best)
    if not 0 < at < len(trials) - 1:
        return trials
    above, below = (trials[at + side].held_out - best.held_out for side in (-1, 1))
    if not _FLAT * abs(best.held_out) < above + below < np.inf:
        return trials
    share = (below - above) / (above + below) / 2
    if abs(share) < 0.1:
        return trials
    strength = float(f"{best.strength * (trials[at - 1].strength / best.strength) ** share:.2g}")
    return trials if strength == best.strength else _with(trials, cv_scorer([strength]))


def _with(trials: list[Trial], more: list[Trial]) -> list[Trial]:
    return sorted([*trials, *more], key=lambda trial: -trial.strength)
