"""Generalised variance inflation factors (Fox and Monette 1992), as `vif` of R's car package gives them."""

from collections.abc import Sequence

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.inference.covariance import theta_rows
from oddsmith.inference.display import Result, Table, table_of
from oddsmith.inference.summary import equation_names
from oddsmith.model import Model


class Inflation(Result, dict[str, float]):
    """A dict of the GVIF of each column, or of each term of a formula. It is 1 without any collinearity."""

    def __init__(self, model: Model, names: Sequence[str], gvif: Array, df: Array) -> None:
        super().__init__(zip(names, gvif.tolist(), strict=True))
        self.equations, self.notes = equation_names(model)[:1], _notes(model)
        self.columns, self.gvif, self.df = np.array(names, object), gvif, df

    @property
    def se_factor(self) -> Array:
        """GVIF^(1 / 2df): how many times wider collinearity makes an interval, whatever the df."""
        return np.asarray(self.gvif ** (0.5 / np.maximum(self.df, 1)))

    def _fields(self) -> dict[str, Array]:
        return {"column": self.columns, "gvif": self.gvif, "df": self.df, "se_factor": self.se_factor}

    def tables(self) -> list[Table]:
        figures = [("GVIF", self.gvif), ("df", self.df), ("GVIF^(1/2df)", self.se_factor)]
        return [table_of("Variance inflation", ("column", self.columns), figures)]


def has_one_covariance(model: Model) -> bool:
    """Several targets of a regression share their correlations. Several classes do not."""
    return model.family.quadratic or len(model.intercept) == 1


def inflation_of(model: Model, root: Array) -> Inflation:
    """From the root of the plain covariance. GVIF is det(V_ss) det((V⁻¹)_ss), for a column's terms s."""
    if not has_one_covariance(model):
        raise InputError(
            "Variance inflation has no meaning for a model with an equation for each class. "
            "Fit one class against the rest (--positive LABEL)."
        )
    rows = theta_rows(model)
    terms = root[:, np.flatnonzero(rows), 0]
    of_covariance = _triangle(terms / np.linalg.norm(terms, axis=0))
    of_inverse = np.linalg.inv(of_covariance).T
    subjects, places = model.encoding.subjects(), rows[rows > 0] - 1
    members = [np.flatnonzero(np.isin(places, each.places)) for each in subjects]
    logs = [
        _log_determinant(of_covariance[:, own]) + _log_determinant(of_inverse[:, own]) if len(own) else np.inf
        for own in members
    ]
    counts = np.array(list(map(len, members)), np.intp)
    return Inflation(model, [each.name for each in subjects], np.exp(np.maximum(logs, 0)), counts)


def _log_determinant(columns: Array) -> float:
    """Of their Gram matrix."""
    return 2 * float(np.log(np.abs(_triangle(columns).diagonal())).sum())


def _triangle(columns: Array) -> Array:
    return np.asarray(np.linalg.qr(columns, mode="r"))


def _notes(model: Model) -> tuple[str, ...]:
    notes = []
    if model.not_estimable:
        notes.append("Terms that are not estimable are left out, and a column with no others has inf.")
    if not (model.spec.intercept or model.family.couples_rows):
        notes.append("Without an intercept, a column's distance from zero counts as collinearity.")
    return tuple(notes)
