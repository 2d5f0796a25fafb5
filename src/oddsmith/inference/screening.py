"""What `fit_each` found: one column's coefficient and test from each of many models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from oddsmith.arrays import Array
from oddsmith.inference.display import Result, Table, format_number, format_p
from oddsmith.inference.distributions import two_sided_p
from oddsmith.inference.wald import as_odds
from oddsmith.model import Model
from oddsmith.notes import counted

FITTED = "ok"
JOINT = "joint test"
CONSTANT = "constant"
DEPENDENT = "dependent"
SEPARATES = "separated"
UNSETTLED = "not fitted"
_MEANINGS = {
    JOINT: "categories of three or more levels, with a p-value but no one coefficient",
    CONSTANT: "no two different values",
    DEPENDENT: "the covariates determine the column",
    SEPARATES: "the classes separate, so a coefficient is infinite",
    UNSETTLED: "too few rows, or cells too large for a float",
}
_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Screening(Result):
    """Each array runs over the columns of X. Figures are NaN where `status` says why there are none."""

    shared: Model
    """The model of the covariates alone."""
    equations: tuple[str, ...]
    terms: Array
    status: Array
    rows: Array
    """How many rows each model had."""
    coef: Array
    se: Array
    df: Array
    """Of each t test; infinite for a z test."""
    joint_p: Array

    @classmethod
    def blank(cls, shared: Model, equations: tuple[str, ...], terms: Sequence[str]) -> Self:
        status, rows = np.full(len(terms), UNSETTLED, object), np.zeros(len(terms), np.intp)
        figures = np.full((4, len(terms)), np.nan)
        return cls(shared, equations, np.array(terms, object), status, rows, *figures)

    @property
    def z(self) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.coef / self.se)

    @cached_property
    def p(self) -> Array:
        p, z = self.joint_p.copy(), self.z
        for df in np.unique(self.df[self.status == FITTED]):
            p[self.df == df] = two_sided_p(z[self.df == df], df)
        return p

    @cached_property
    def q(self) -> Array:
        """The false discovery rate of Benjamini and Hochberg (1995), among the columns that have a test."""
        order = np.argsort(self.p)[: np.count_nonzero(~np.isnan(self.p))]
        rates, q = self.p[order] * len(order) / np.arange(1, len(order) + 1), self.p.copy()
        q[order] = np.minimum.accumulate(rates[::-1])[::-1]
        return q

    @property
    def odds_ratio(self) -> Array:
        return as_odds(self.shared, self.coef)

    @property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        counts = Counter(self.status.tolist())
        marked = [
            f"{counted(counts[status], 'column')} marked {status!r}: {meaning}."
            for status, meaning in _MEANINGS.items()
            if counts[status]
        ]
        cut = f"These are the {_SHOWN} smallest p-values of {len(self.terms):,}. to_frame() has them all."
        return (cut, *marked) if len(self.terms) > _SHOWN else tuple(marked)

    def facts(self) -> list[tuple[str, str]]:
        left_out = self.shared.record.incomplete
        return [("Rows without a target or a covariate", f"{left_out:,}")] if left_out else []

    def _fields(self) -> dict[str, Array]:
        odds = ["odds_ratio"] if self.shared.family.has_odds else []
        names = ["coef", "se", "z", "p", "q", *odds, "rows", "status"]
        return {"term": self.terms} | {name: getattr(self, name) for name in names}

    def tables(self) -> list[Table]:
        rows = [
            [
                self.terms[at],
                format_number(self.coef[at]) or self.status[at],
                format_number(self.se[at]),
                *(format_p(each[at]) for each in (self.p, self.q)),
                f"{self.rows[at]:,}",
            ]
            for at in np.argsort(self.p, kind="stable")[:_SHOWN]
        ]
        return [Table(self.equations[0], ["term", "coef", "std error", "p", "q", "rows"], rows)]
