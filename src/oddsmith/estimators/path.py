"""Logistic regression at many λ at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.estimators.base import Estimator
from oddsmith.estimators.loading import estimator_of
from oddsmith.estimators.logistic import LogisticRegression
from oddsmith.estimators.parameters import documented
from oddsmith.estimators.warning import warn
from oddsmith.fitting.path import Fits, Grid, fit_path
from oddsmith.model.spec import require_number

MOST_LAMBDAS = 10_000


@dataclass(frozen=True, eq=False)
class Path:
    """The optimum at each λ. From three classes up, `coefs` and `intercepts` have an axis of classes too."""

    lambdas: Array
    coefs: Array
    """A row for each λ and a column for each of `terms`, in the user's units."""
    intercepts: Array
    costs: Array
    """The cost J at each λ, with its penalty."""
    _fits: Fits = field(repr=False)

    @cached_property
    def terms(self) -> list[str]:
        return self._fits.common.term_names

    @property
    def classes(self) -> Array | None:
        return self._fits.common.classes

    def estimator(self, position: int) -> Estimator:
        """The fitted `LogisticRegression` at `lambdas[position]`."""
        return estimator_of(self._fits.model(position))


@documented(
    lambdas="list of float: The values of λ = 1 / C, which come back in the order given. By default they "
    "fall from the least λ that makes every coefficient zero.",
    n_lambdas="int: How many λ there are by default.",
    lambda_min_ratio="float: The smallest of those, as a share of the largest.",
)
def logistic_path(
    X: Any,
    y: Any,
    *,
    lambdas: Sequence[float] | Array | None = None,
    l1_ratio: float = 1.0,
    standardize: bool = False,
    n_lambdas: int = 100,
    lambda_min_ratio: float | None = None,
    sample_weight: Any = None,
    offset: Any = None,
    fit_intercept: bool = True,
    class_weight: Mapping[Any, float] | str | None = None,
    multiclass: str = "multinomial",
    degree: int = 1,
    missing: str = "error",
    penalty_factor: Mapping[str, float] | Sequence[float] | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    n_jobs: int | None = None,
) -> Path:
    """Fit `LogisticRegression` at many λ, each from the last.

    Returns
    -------
    Path
        Its `lambdas`, `coefs`, `intercepts` and `costs`, and `estimator(position)` for any one of the fits.

    Examples
    --------
    >>> path = logistic_path([[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1], n_lambdas=3)
    >>> float(path.lambdas[0]), (path.coefs[:, 0] != 0).tolist()
    (2.0, [False, True, True])
    """
    if not (isinstance(n_lambdas, int | Integral) and 1 <= n_lambdas <= MOST_LAMBDAS):
        raise InputError(f"n_lambdas must be a whole number from 1 to {MOST_LAMBDAS:,}; got {n_lambdas!r}.")
    if lambdas is not None and (count := np.size(lambdas)) > MOST_LAMBDAS:
        raise InputError(f"lambdas has {count:,} values, and the limit is {MOST_LAMBDAS:,}. Use fewer.")
    if lambda_min_ratio is not None:
        require_number("lambda_min_ratio", lambda_min_ratio, 1e-300, 1, "above 0 and below 1")
    template = LogisticRegression(
        l1_ratio=l1_ratio,
        standardize=standardize,
        fit_intercept=fit_intercept,
        class_weight=class_weight,
        multiclass=multiclass,
        degree=degree,
        missing=missing,
        penalty_factor=penalty_factor,
        tol=tol,
        max_iter=max_iter,
        n_jobs=n_jobs,
    )
    spec = template._spec_for(y)
    source = template._source(X, y, spec.task, sample_weight, offset)
    fits = fit_path(source, spec, Grid(lambdas, int(n_lambdas), lambda_min_ratio))
    warn(fits.common.record.notes)
    scores = 0 if fits.common.family.has_event else slice(None)
    return Path(fits.strengths, fits.coefs[:, scores], fits.intercepts[:, scores], fits.costs, fits)
