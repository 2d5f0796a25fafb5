"""Whether each column matters, with all of its terms left out together, as in R's `drop1`.

A formula's terms are tested as by `Anova` of R's car package, whose "type II" tests respect marginality.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import Gaussian
from oddsmith.inference.caveats import error_notes
from oddsmith.inference.covariance import degrees_of_freedom, equation_coefficients, statistics_of, theta_rows
from oddsmith.inference.display import Result, Table, as_given, tables_of
from oddsmith.inference.distributions import joint_p
from oddsmith.inference.optimum import Optimum
from oddsmith.inference.summary import equation_names
from oddsmith.inference.surface import NOT_FOUND, Surface
from oddsmith.model import Model
from oddsmith.model.parameters import estimated_terms
from oddsmith.objective import Hessian, Point

# On columns of unit length, a smaller share in an aliased term is rounding.
_NO_SHARE = 1e-7
# A restriction is untestable where this little of its length lies outside the others.
_SINGULAR = 1e-13


@dataclass(frozen=True, eq=False, repr=False)
class ColumnTests(Result):
    """`statistic` and `p` run over `columns`, with a row for each of `equations` where there are several."""

    equations: tuple[str, ...]
    columns: Array
    df: Array
    """How many coefficients go with the column. It is 0 where other columns can take its place."""
    statistic: Array
    p: Array
    test: str
    notes: tuple[str, ...]

    def _fields(self) -> dict[str, Array]:
        return {"column": self.columns, "statistic": self.statistic, "df": self.df, "p": self.p}

    def tables(self) -> list[Table]:
        figures = [(self.test, self.statistic), ("df", self.df), ("p", self.p)]
        return tables_of(self.equations, ("column", self.columns), figures)


class Restriction(NamedTuple):
    """Without a column, each of these combinations of the estimated `terms`' coefficients is zero."""

    terms: Array
    combinations: Array


def compare_columns(optimum: Optimum, roots: Sequence[Array] | None) -> ColumnTests:
    """`roots` are those of the model's covariance, where it kept them."""
    model = optimum.model
    df, subjects = degrees_of_freedom(model), model.encoding.subjects()
    by_likelihood = optimum.errors == "plain" and not model.family.has_dispersion
    # A term is judged in the model without the interactions that hold it.
    left_out = [frozenset(places) for each in subjects for places in (each.above, each.above + each.places)]
    distinct = {places: at for at, places in enumerate(dict.fromkeys(left_out))}
    chi_squares, sizes = _chi_squares(optimum, roots, _restrictions(optimum, [*distinct]), by_likelihood)
    before, after = np.array([distinct[places] for places in left_out], np.intp).reshape(-1, 2).T
    counts = sizes[after] - sizes[before]
    statistic = np.where(counts > 0, np.maximum(chi_squares[:, after] - chi_squares[:, before], 0), np.nan)
    has_failure = by_likelihood and bool(np.isnan(statistic[:, counts > 0]).any())
    statistic[:, sizes[after] > statistics_of(model).most_tested] = np.nan
    if df != np.inf:
        statistic /= np.where(df > 0, counts, np.nan)
    return ColumnTests(
        joint_test_titles(model),
        np.array([each.name for each in subjects], object),
        counts,
        as_given(statistic),
        as_given(joint_p(statistic, counts, df)),
        joint_statistic_name(model),
        _notes(optimum, counts, sizes, has_failure),
    )


def joint_test_titles(model: Model) -> tuple[str, ...]:
    """A joint test covers all the equations that were fitted together."""
    return (model.target,) if model.family.base_scores else equation_names(model)


def joint_statistic_name(model: Model) -> str:
    if degrees_of_freedom(model) != np.inf:
        return "F"
    return "LR χ²" if statistics_of(model).errors == "plain" else "Wald χ²"


def _chi_squares(
    optimum: Optimum, roots: Sequence[Array] | None, restrictions: list[Restriction], by_likelihood: bool
) -> tuple[Array, Array]:
    """Each restriction's χ² against the whole model, for each output, and how many coefficients it takes."""
    coef = equation_coefficients(optimum.model)[:, estimated_terms(optimum.model)]
    by_output = coef.reshape(len(optimum.thetas), len(coef) // len(optimum.thetas), coef.shape[1])
    sizes = np.array([len(each.combinations) * by_output.shape[1] for each in restrictions], np.intp)
    tested = [restriction for restriction in restrictions if len(restriction.combinations)]
    chi_squares = np.zeros((len(by_output), len(sizes)))
    if by_likelihood:
        chi_squares[:, sizes > 0] = _likelihood_ratios(optimum, by_output, tested)
    else:
        for row, root, own in zip(chi_squares, roots or optimum.roots(), by_output, strict=True):
            row[sizes > 0] = [wald_statistic(root, own, each) for each in tested]
    return chi_squares, sizes


def wald_statistic(root: Array, coef: Array, restriction: Restriction) -> float:
    return float(np.square(_nearest_without(root, coef, restriction)[0]).sum())


def _likelihood_ratios(optimum: Optimum, by_output: Array, tested: list[Restriction]) -> Array:
    rises = []
    for information, theta, coef in zip(optimum.informations(), optimum.thetas, by_output, strict=True):
        surface = Surface(information, theta, optimum.model.spec.firth)
        root = optimum.root_of(information)
        rises.append(surface.run(surface.rise_at(*_nearest_without(root, coef, each)) for each in tested))
    return np.asarray(2 * np.maximum(rises, 0))


def _nearest_without(root: Array, coef: Array, restriction: Restriction) -> tuple[Array, Array]:
    """The nearest whitened position that obeys the restriction, and the directions that it fixes.

    The position's squared length is Wald's statistic.
    """
    terms, combinations = restriction
    moves = (combinations @ root[:, terms]).reshape(len(root), -1)
    held, upper = np.linalg.qr(moves)
    if not (np.abs(upper.diagonal()) > _SINGULAR * np.linalg.norm(moves, axis=0)).all():
        return np.full(len(root), np.nan), held
    return -held @ np.linalg.solve(upper.T, (combinations @ coef.T[terms]).ravel()), held


def _restrictions(optimum: Optimum, left_out: Sequence[frozenset[int]]) -> list[Restriction]:
    """For leaving out each of these sets of places."""
    encoding, rows = optimum.model.encoding, theta_rows(optimum.model)
    positions = {row - 1: position for position, row in enumerate(rows.tolist())}
    members = [sorted(positions[place] for place in places if place in positions) for places in left_out]
    restrictions = [Restriction(np.array(terms, np.intp), np.eye(len(terms))) for terms in members]
    if not (optimum.model.not_estimable and len(rows)):
        return restrictions
    # An aliased term of another column steps in when this one goes, and keeps part of its effect.
    aliased = 1 + encoding.places[list(optimum.model.not_estimable)]
    shares, lengths = _shares_in_aliased(optimum, rows, aliased)
    for at, (terms, _) in enumerate(restrictions):
        others = [row - 1 not in left_out[at] for row in aliased]
        kept = shares[terms][:, others]
        if (np.abs(kept) > _NO_SHARE).any():
            directions, sizes, _ = np.linalg.svd(kept)
            lost = directions[:, np.count_nonzero(sizes > _NO_SHARE) :]
            restrictions[at] = Restriction(terms, lost.T * lengths[terms])
    return restrictions


def _shares_in_aliased(optimum: Optimum, rows: Array, aliased: Array) -> tuple[Array, Array]:
    """Each aliased term as a sum of the estimated ones, all at unit length; and the latter's lengths."""
    objective, zeros = optimum.objectives[0], np.zeros((len(optimum.thetas[0]), 1))
    plain = replace(objective, family=Gaussian(), free=np.ones(len(zeros), bool))
    columns = Hessian.exact(plain, Point(zeros, 0.0, zeros)).triangle()
    lengths = np.linalg.norm(columns, axis=0)
    columns = columns / np.where(lengths > 0, lengths, 1.0)
    free = np.concatenate([rows, np.setdiff1d(np.flatnonzero(objective.free), rows)])  # with any cut-points
    return np.linalg.lstsq(columns[:, free], columns[:, aliased], rcond=0)[0][: len(rows)], lengths[rows]


def _notes(optimum: Optimum, counts: Array, sizes: Array, has_failure: bool) -> tuple[str, ...]:
    notes = [
        "Each row tests leaving out one column, with all of its terms."
        if optimum.model.encoding.by_column
        else "Each row tests leaving out one term, from the model without the interactions that hold it."
    ]
    if optimum.errors != "plain":
        notes.append(f"Likelihood ratios do not hold with {optimum.errors} errors, so these are Wald tests.")
    elif optimum.model.spec.firth:
        notes.append("The ratios are of Firth's penalised likelihood.")
    if not counts.all():
        notes.append("A column with 0 df adds nothing that the others do not hold.")
    if statistics_of(optimum.model).most_tested < sizes.max(initial=0):
        notes.append("A column can be tested only if it has fewer coefficients than there are clusters.")
    notes += error_notes(optimum.model)
    if has_failure:
        notes.append(NOT_FOUND)
    return tuple(notes)
