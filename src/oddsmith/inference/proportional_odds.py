"""A score test of whether each term has the same coefficient at every cut-point (Peterson and Harrell 1990).

The wider model gives each cut-point an intercept and coefficients of its own. Its gradient and observed
information at our optimum take one pass, and no second fit that could fail on a rare class.
"""

from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.families import Family
from oddsmith.inference.column_tests import ColumnTests
from oddsmith.inference.covariance import statistics_of, theta_rows
from oddsmith.inference.distributions import joint_p
from oddsmith.inference.optimum import Optimum
from oddsmith.model import Model
from oddsmith.objective import scores_of
from oddsmith.partitions import Batch

EVERY_TERM = "(all)"
MOST_UNKNOWNS = 2000
# Of the information on unit-length directions, less than this is rounding.
_NO_INFORMATION = 1e-9


def why_untestable(model: Model) -> str | None:
    cuts, terms = len(model.family.cuts), len(theta_rows(model))
    if cuts < 2 or not terms:
        return "The test of proportional odds is for an ordinal model with a term and three classes or more."
    errors = statistics_of(model).errors
    if errors != "plain":
        return f"The test of proportional odds rests on the likelihood, which {errors} errors doubt."
    if cuts * terms > MOST_UNKNOWNS:
        return f"The test of proportional odds is limited to {MOST_UNKNOWNS:,} terms times cut-points."
    return None


def proportional_odds_test(optimum: Optimum) -> ColumnTests:
    """For all the terms together, and then for each column or term of a formula alone."""
    if reason := why_untestable(optimum.model):
        raise InputError(reason)
    model, (objective,), (theta,) = optimum.model, optimum.objectives, optimum.thetas
    rows, subjects = theta_rows(model), model.encoding.subjects()
    sums = partial(_sums, theta=theta, family=objective.family, rows=rows, centre=objective.design.centre)
    gradient, information = objective.dataset.total(sums, width=len(rows), result_size=len(rows) ** 2)
    members = [np.flatnonzero(np.isin(rows - 1, each.places)) for each in subjects]
    tests = _ScoreTests(gradient, information)
    statistic, df = map(np.array, zip(*map(tests.of, [np.arange(len(rows)), *members]), strict=True))
    return ColumnTests(
        (f"{model.target}: test of proportional odds",),
        np.array([EVERY_TERM, *(each.name for each in subjects)], object),
        df,
        statistic,
        joint_p(statistic, df, np.inf),
        "score χ²",
        (
            "A small p says that the odds ratios differ between cut-points, so that the multinomial model "
            "may suit better. With rare classes, or very many rows, it is small too readily.",
        ),
    )


def _sums(batch: Batch, theta: Array, family: Family, rows: Array, centre: Array) -> tuple[Array, Array]:
    """The wider model's gradient, as (cuts, 1 + terms), and its information, as that shape twice."""
    scores, weights = scores_of(batch, theta), batch.weights_in(None)
    derivatives = weights * family.value_and_gradient(scores, family.expected(batch.targets, rows))[1][:, 0]
    curvature, positions = family.curvature(scores, batch.targets), family.cut_positions(batch.targets)
    own = weights * family.diagonal(curvature)[:, 0]
    shared = weights * family.hessian_times(curvature, np.ones(scores.shape))[:, 0] - own
    terms = np.column_stack([np.ones(batch.n_rows), batch.block.shifted(centre).dense()[:, rows - 1]])
    gradient = np.zeros((len(family.cuts), terms.shape[1]))
    information = np.zeros(gradient.shape * 2)
    for cut in range(len(gradient)):
        at = np.flatnonzero(positions == cut)
        gradient[cut], information[cut, :, cut] = (
            derivatives[at] @ terms[at],
            terms[at].T * own[at] @ terms[at],
        )
        if cut:  # the second row of a set is coupled to the first, at the cut-point before
            at = at[at % 2 == 1]
            information[cut, :, cut - 1] = information[cut - 1, :, cut] = terms[at].T * shared[at] @ terms[at]
    return gradient, information


class _ScoreTests:
    """Of how each term's coefficient at each later cut-point differs from that at the first."""

    def __init__(self, gradient: Array, information: Array) -> None:
        cuts, size = gradient.shape
        information, axes = information.reshape(cuts * size, -1), np.eye(cuts * size).reshape(cuts, size, -1)
        fitted = np.vstack([axes[:, 0], axes[:, 1:].sum(axis=0)])
        added = axes[1:, 1:].reshape(-1, cuts * size)
        fitted, added = (
            each / np.sqrt(np.maximum(((each @ information) * each).sum(axis=1), 1e-300))[:, None]
            for each in (fitted, added)
        )
        # What the fitted parameters could absorb is taken out, so each statistic allows for them.
        added -= np.linalg.solve(fitted @ information @ fitted.T, fitted @ information @ added.T).T @ fitted
        self.gradient, self.information = added @ gradient.ravel(), added @ information @ added.T
        self.places = np.arange(len(added)).reshape(cuts - 1, size - 1)

    def of(self, terms: Array) -> tuple[float, int]:
        """The statistic and its degrees of freedom."""
        own = self.places[:, terms].ravel()
        variances, directions = np.linalg.eigh(self.information[np.ix_(own, own)])
        kept = variances > _NO_INFORMATION
        statistic = np.sum(np.square(self.gradient[own] @ directions[:, kept]) / variances[kept])
        return float(statistic) if kept.any() else np.nan, int(kept.sum())
