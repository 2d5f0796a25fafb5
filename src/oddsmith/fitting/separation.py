"""The error for an optimum that is proved infinite: which terms, which classes, and how many rows."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import SeparationError
from oddsmith.fitting.problem import Problem
from oddsmith.inference.separating_terms import separating_alone
from oddsmith.inference.separation import Certificate
from oddsmith.notes import counted, listing
from oddsmith.objective import Objective
from oddsmith.terms.term import Coefficient

_MOST_TERMS_TRIED_ALONE = 500
_TERMS_NAMED, _CLASSES_NAMED = 8, 4


class MissingCellsSeparate(SeparationError):
    """Terms that stand for missing cells are among those that separate the classes."""

    columns: tuple[str, ...] = ()


def separation_error(problem: Problem, objective: Objective, proof: Certificate) -> SeparationError:
    """`objective` is the proof's, which for some families has other rows than the problem."""
    terms = _terms_to_blame(problem, objective, proof)
    text = (
        f"Separation: {listing([term.name for term in terms], _TERMS_NAMED)} can tell "
        f"{_what_is_told(problem, objective, proof)}, so without a penalty the best coefficients are "
        f"infinite. {_advice(problem, terms)}"
    )
    columns = [problem.encoding.name(term.columns[0]) for term in terms if term.is_for_missing_cells]
    if not columns:
        return SeparationError(text)
    error = MissingCellsSeparate(text)
    error.columns = tuple(dict.fromkeys(columns))
    return error


def _what_is_told(problem: Problem, objective: Objective, proof: Certificate) -> str:
    family = problem.family
    total = (objective if family.couples_rows else problem.design).dataset.n_rows
    where = f"perfectly on {proof.rows:,} {family.separated_unit[proof.rows != 1]} of {total:,}"
    if family.couples_rows:
        sides = "cases from controls" if family.compares_within_sets else "higher classes from lower"
        return f"{sides} {where}"
    assert problem.classes is not None
    labels, rows = problem.classes.labels.tolist(), proof.rows_by_class
    if objective.family.width == 1:
        names = ["the rest" if family.fits_classes_apart else repr(labels[0]), repr(labels[objective.output])]
        return f"{names[1]} from {names[0]} {where} ({_by_class(rows, names)})"
    # The class with the most others told from it; among equals, the smallest.
    apart, sizes = proof.are_apart, problem.classes.totals
    own = int(np.lexsort([sizes, -apart.sum(axis=1)])[0])
    others = listing([labels[at] for at in np.flatnonzero(apart[own])], _CLASSES_NAMED)
    if apart.sum() > 2 * apart[own].sum():
        others += ", among other pairs,"
    elif proof.rows > sizes[own]:  # then the news is that the class is small
        small = f"the {counted(int(rows[own]), 'row')} of " if rows[own] else ""
        return f"{small}{labels[own]!r} from {proof.rows - rows[own]:,} of {others} perfectly"
    return f"{labels[own]!r} from {others} {where} ({_by_class(rows, [*map(repr, labels)])})"


def _by_class(rows: Array, names: list[str]) -> str:
    present = np.argsort(-rows, kind="stable")[: np.count_nonzero(rows)]
    if len(present) == 1:
        return f"all {names[present[0]]}"
    shown = ", ".join(f"{rows[at]:,} of {names[at]}" for at in present[:_CLASSES_NAMED])
    return shown + ", and more" * (len(present) > _CLASSES_NAMED)


def _advice(problem: Problem, terms: list[Coefficient]) -> str:
    family, categories = problem.family, problem.encoding.categories
    ways = ["Use a penalty (C=1, --lambda 1)"]
    ways += ["Firth's method (firth=True, --firth)"] * family.has_event
    has_levels = any(column in categories for term in terms for column in term.columns)
    pooling = ", pool rare levels (min_level=N, --min-level N)" * has_levels
    return f"{' or '.join(ways)}{pooling}, or leave out what is named."


def _terms_to_blame(problem: Problem, objective: Objective, proof: Certificate) -> list[Coefficient]:
    terms = [*map(problem.encoding.at, range(problem.encoding.width))]
    blamed: Array = np.flatnonzero(proof.direction[: len(terms)])
    is_complete = proof.rows == objective.dataset.n_rows
    if is_complete:
        # Every term then takes some part, so those that move the scores most are named first.
        effects = proof.direction * problem.design.moments().deviation
        blamed = blamed[np.argsort(-effects[blamed], kind="stable")]
    if (is_complete or len(blamed) > 1) and not problem.family.couples_rows:
        alone = separating_alone(objective, blamed[:_MOST_TERMS_TRIED_ALONE])
        if len(alone):
            return [terms[place] for place in alone]
    if not is_complete:
        # A baseline level has no term, so all the other levels of its column move in its place.
        pure = [place for place in np.flatnonzero(proof.pure[: len(terms)]) if terms[place].kind == "level"]
        explained = {terms[place].columns for place in pure}
        blamed = np.union1d(pure, [place for place in blamed if terms[place].columns not in explained])
    return [terms[int(place)] for place in blamed]
