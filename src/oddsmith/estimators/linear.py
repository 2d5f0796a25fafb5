"""Regularised linear regression as a scikit-learn regressor."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from sklearn.base import MultiOutputMixin, RegressorMixin

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.estimators.base import Estimator
from oddsmith.estimators.elsewhere import score_elsewhere
from oddsmith.fitting import Spec
from oddsmith.model import Model


class Regressor(MultiOutputMixin, RegressorMixin, Estimator):  # type: ignore[misc]
    def _adopt(self, model: Model, y: Any = None) -> Self:
        super()._adopt(model, y)
        if len(model.intercept) == 1:
            self.coef_ = model.coef[0]
            if len(getattr(y, "shape", ())) < 2:
                self.intercept_ = model.intercept[0]
        if not model.spec.intercept:
            self.intercept_ = 0.0
        return self

    def _refuse_positive(self) -> None:
        if self.positive:
            raise InputError("positive=True is not supported: coefficients cannot be held above zero.")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over the targets."""
        elsewhere = score_elsewhere(self._model(), X, y, sample_weight)
        return float(super().score(X, y, sample_weight)) if elsewhere is None else elsewhere

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The fitted value of each row; a column for each, where there are several targets."""
        return self._apply(lambda _, scores: scores[:, 0] if scores.shape[1] == 1 else scores, X, offset)


class Ridge(Regressor):
    """Least squares with the penalty alpha · Σw², so that λ = alpha. With alpha=0 there is none.

    The parameters are described in docs/python.md.

    >>> Ridge(alpha=0).fit([[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0]).coef_.round(12).tolist()
    [2.0]
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        degree: int = 1,
        standardize: bool = False,
        missing: str = "error",
        errors: str = "plain",
        penalty_factor: Mapping[str, float] | Sequence[float] | None = None,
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
        self.reference = reference
        self.solver = solver
        self.learning_rate = learning_rate
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.positive = positive
        self.copy_X = copy_X
        self.random_state = random_state

    def _options(self) -> Spec:
        self._refuse_positive()
        return Spec("regression", self.alpha, **self._shared_options())
