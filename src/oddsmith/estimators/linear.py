"""Regularised linear regression as a scikit-learn regressor."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from oddsmith.arrays import Array
from oddsmith.columns.inputs import Inputs
from oddsmith.estimators.base import Estimator, shape_of
from oddsmith.estimators.elsewhere import score_elsewhere
from oddsmith.estimators.parameters import documented
from oddsmith.fitting import Chunk, Source, Spec
from oddsmith.fitting.fit import prepared
from oddsmith.fitting.least_norm import fit_least_norm
from oddsmith.model import Model
from oddsmith.model.spec import require_number


class Regressor(MultiOutputMixin, RegressorMixin, Estimator):  # type: ignore[misc]
    def _adopt(self, model: Model, y: Any = None) -> Self:
        super()._adopt(model, y)
        if len(model.intercept) == 1:
            self.coef_ = model.coef[0]
            if len(shape_of(y)) < 2 or not self.__sklearn_tags__().target_tags.multi_output:
                self.intercept_ = model.intercept[0]
        if not model.spec.intercept:
            self.intercept_ = 0.0
        return self

    @documented()
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over the targets."""
        model = self._model()
        if (elsewhere := score_elsewhere(model, X, y, sample_weight)) is not None:
            return elsewhere
        if model.columns.target is not None:  # y is read as the training file's was
            y = Chunk.of(Inputs(len(y)), y, "regression", known=model.columns).targets
        return float(super().score(X, y, sample_weight))

    @documented()
    def predict(self, X: Any, offset: Any = None) -> Array:
        """The fitted value of each row; a column for each, where there are several targets."""
        return self._apply(lambda _, scores: scores[:, 0] if scores.shape[1] == 1 else scores, X, offset)


def ridge_penalty(alpha: Any) -> dict[str, Any]:
    """The fields of a `Spec` for one alpha, or for a list with one for each target."""
    if isinstance(alpha, float | int):
        return {"strength": alpha}
    alphas = np.ravel(alpha).tolist() or [None]
    for each in alphas:
        require_number("alpha", each, 0, inf, "a finite number, 0 or more, or one for each target")
    largest = max(alphas)
    factors = tuple(each / largest if largest else 1.0 for each in alphas)
    return {"strength": largest, "output_factors": factors if len(alphas) > 1 else None}


@documented(alpha="float or list of float: The penalty λ, or one for each target. 0 means none.")
class Ridge(Regressor):
    """Least squares with the penalty alpha · Σw², so that λ = alpha. With alpha=0 there is none.

    Attributes
    ----------
    coef_ : array of shape (terms,), or (targets, terms) where y has several columns
        In the units of X.
    intercept_ : float or array of shape (targets,)
    terms_ : list of str
        A name for each coefficient.

    Examples
    --------
    >>> Ridge(alpha=0).fit([[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0]).coef_.round(12).tolist()
    [2.0]
    """

    def __init__(
        self,
        alpha: float | Sequence[float] = 1.0,
        *,
        fit_intercept: bool = True,
        degree: int = 1,
        standardize: bool = False,
        missing: str = "error",
        errors: str = "auto",
        penalty_factor: Mapping[str, float] | Sequence[float] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        reference: Mapping[str, Any] | None = None,
        solver: str = "auto",
        learning_rate: float | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        positive: bool = False,
        copy_X: bool = True,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.standardize = standardize
        self.missing = missing
        self.errors = errors
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.reference = reference
        self.solver = solver
        self.learning_rate = learning_rate
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.positive = positive
        self.copy_X = copy_X
        self.random_state = random_state

    def _spec(self) -> Spec:
        return Spec("regression", **ridge_penalty(self.alpha), **self._shared_options())


@documented()
class LinearRegression(Regressor):
    """Ordinary least squares. Where terms depend on each other, it gives the shortest coefficients that fit.

    `Ridge(alpha=0)` makes the same predictions of the training rows, but leaves such terms at 0, as R does.

    Attributes
    ----------
    rank_ : int or None
        How many independent terms there are. It is None for a wide X that is large or sparse.

    Examples
    --------
    >>> LinearRegression().fit([[0.0, 0.0], [1.0, 1.0], [2.0, 2.0]], [1.0, 3.0, 5.0]).coef_.round(12).tolist()
    [1.0, 1.0]
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        degree: int = 1,
        missing: str = "error",
        errors: str = "auto",
        reference: Mapping[str, Any] | None = None,
        tol: float | None = None,
        n_jobs: int | None = None,
        positive: bool = False,
        copy_X: bool = True,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.missing = missing
        self.errors = errors
        self.reference = reference
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive
        self.copy_X = copy_X

    def _spec(self) -> Spec:
        return Spec("regression", 0.0, **self._shared_options())

    def _fitted_to(self, source: Source, spec: Spec) -> Model:
        with prepared(source, spec) as problem:
            model, self.rank_ = fit_least_norm(problem)
        return model

    def _adopt(self, model: Model, y: Any = None) -> Self:
        super()._adopt(model, y)
        # Unlike Ridge's, its namesake keeps the axis of a single column.
        if len(shape_of(y)) == 2:
            self.coef_ = model.coef
        return self

    @documented()
    def predict(self, X: Any, offset: Any = None) -> Array:
        """The fitted value of each row, shaped as y was."""
        if np.ndim(getattr(self, "coef_", 0)) == 2:
            return self._apply(lambda _, scores: scores, X, offset)
        return super().predict(X, offset)
