"""Whether the larger of two nested models fits better than chance allows, as R's `anova` asks."""

from dataclasses import dataclass
from math import isclose

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.inference.caveats import error_notes
from oddsmith.inference.column_tests import (
    Restriction,
    joint_statistic_name,
    joint_test_titles,
    wald_statistic,
)
from oddsmith.inference.covariance import (
    degrees_of_freedom,
    equation_coefficients,
    statistics_of,
    stored_roots,
)
from oddsmith.inference.display import Result, Table, as_given, tables_of
from oddsmith.inference.distributions import joint_p
from oddsmith.inference.summary import INTERCEPT
from oddsmith.model import Model
from oddsmith.model.parameters import estimated_terms, model_sizes
from oddsmith.notes import listing

# Each deviance is within a billionth of its least value, so a larger model may seem worse by this share.
_ROUNDING = 1e-7


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """`statistic` and `p` are numbers, or arrays over `equations` where those were fitted apart."""

    equations: tuple[str, ...]
    added: str
    """The terms that only the larger model has."""
    df: int
    statistic: Array
    p: Array
    test: str
    notes: tuple[str, ...]

    def _fields(self) -> dict[str, Array]:
        statistic, p = (np.reshape(each, (-1, 1)) for each in (self.statistic, self.p))
        return {
            "added": np.array([self.added], object),
            "statistic": statistic,
            "df": np.array([self.df]),
            "p": p,
        }

    def tables(self) -> list[Table]:
        added, statistic, df, p = self._fields().values()
        return tables_of(self.equations, ("added", added), [(self.test, statistic), ("df", df), ("p", p)])


def compare(first: Model, second: Model) -> Comparison:
    """By the likelihood ratio, or F for linear models; by Wald's test where the errors are not plain."""
    small, large = sorted((first, second), key=lambda model: len(_coefficients(model)))
    _require_same_rows(small, large)
    count = (len(_coefficients(large)) - len(_coefficients(small))) * model_sizes(large)[1]
    _require_nested(small, large, count)
    df, is_plain = degrees_of_freedom(large), statistics_of(large).errors == "plain"
    statistic = _fall_in_deviance(small, large) if is_plain else _wald(small, large, count)
    if df != np.inf:
        statistic = statistic / count
    kept = {each.name for each in small.encoding.subjects()}
    added = [each.name for each in large.encoding.subjects() if each.name not in kept]
    notes = error_notes(large)
    if not set(_coefficients(small)) <= set(_coefficients(large)):
        notes.append(
            "The terms differ by name. The test holds only if the larger model can equal the smaller."
        )
    return Comparison(
        joint_test_titles(large),
        " + ".join(added or _extra(small, large)),
        count,
        as_given(statistic),
        as_given(joint_p(statistic, np.array(count), df)),
        joint_statistic_name(large),
        tuple(notes),
    )


def _coefficients(model: Model) -> list[str]:
    """The estimated ones, named alike however a formula is spaced, or its interactions ordered."""
    names = np.array([INTERCEPT, *model.term_names], object)[estimated_terms(model)]
    return [":".join(sorted("".join(name.split()).split(":"))) for name in names]


def _extra(small: Model, large: Model) -> list[str]:
    shared = set(_coefficients(small))
    return [name for name in _coefficients(large) if name not in shared]


def _require_same_rows(small: Model, large: Model) -> None:
    own, other = statistics_of(small), statistics_of(large)
    if small.spec.firth or large.spec.firth:
        raise InputError("Firth's penalty differs from model to model. Use column_tests of the larger one.")
    if small.record.rows_used != large.record.rows_used:
        raise InputError(
            f"The models were fitted to {small.record.rows_used:,} and {large.record.rows_used:,} rows, and "
            "a test needs the same ones. Leave out the incomplete rows first, and fit both again."
        )
    shares_null = all(
        (model.spec.intercept or model.spec.absorbs_intercept) and not model.encoding.offsets
        for model in (small, large)
    )
    if (
        (small.target, type(small.family), len(own.deviance))
        != (large.target, type(large.family), len(other.deviance))
        or not isclose(own.observations, other.observations)
        or (shares_null and not np.allclose(own.null_deviance, other.null_deviance, rtol=_ROUNDING, atol=0))
    ):
        raise InputError("The models were not fitted to the same target, weights and offset.")


def _require_nested(small: Model, large: Model, count: int) -> None:
    lost = sorted(_column_names(small) - _column_names(large))
    small_deviance, large_deviance = (np.array(statistics_of(model).deviance) for model in (small, large))
    if lost:
        reason = f"only the smaller has {listing(lost)}"
    elif not count:
        reason = "they have as many coefficients"
    elif (large_deviance > small_deviance * (1 + _ROUNDING)).any():
        reason = "the smaller fits better"
    else:
        return
    raise InputError(f"Neither model is nested in the other: {reason}. Compare their summaries' AIC instead.")


def _column_names(model: Model) -> set[str]:
    return set(map(model.encoding.name, range(model.encoding.n_columns)))


def _fall_in_deviance(small: Model, large: Model) -> Array:
    """In units of the larger model's residual variance, where it has one."""
    deviance = np.array(statistics_of(large).deviance)
    fall = np.maximum(statistics_of(small).deviance - deviance, 0)
    return np.asarray(fall * degrees_of_freedom(large) / deviance if large.family.has_dispersion else fall)


def _wald(small: Model, large: Model, count: int) -> Array:
    terms, roots = np.flatnonzero(np.isin(_coefficients(large), _extra(small, large))), stored_roots(large)
    if roots is None or len(terms) * model_sizes(large)[1] != count:
        raise InputError(
            f"With {statistics_of(large).errors} errors the test is Wald's, for which the larger model "
            "must have every term of the smaller, and up to 400 coefficients."
        )
    if count > statistics_of(large).most_tested:
        raise InputError(f"There are too few clusters to test {count:,} coefficients together.")
    by_output = np.split(equation_coefficients(large)[:, estimated_terms(large)], len(roots))
    without = Restriction(terms, np.eye(len(terms)))
    return np.array(
        [wald_statistic(root, coef, without) for root, coef in zip(roots, by_output, strict=True)]
    )
