"""Linear regression with an L1 or elastic-net penalty, as scikit-learn regressors."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, Self

from oddsmith.estimators.linear import Regressor
from oddsmith.estimators.parameters import arguments, documented
from oddsmith.fitting.fit import fit_problem, prepared
from oddsmith.model import Model
from oddsmith.model.spec import Spec, require_number
from oddsmith.sources.source import Source

_ALPHA = "float: The penalty for each row, so that λ is alpha times the rows' total weight."


class MeanSquaredRegressor(Regressor):
    """A regressor whose alpha is a penalty on the mean loss."""

    def _adopt(self, model: Model, y: Any = None) -> Self:
        super()._adopt(model, y)
        steps = [len(history) for history in model.record.histories]
        self.n_iter_ = steps[0] if len(steps) == 1 else steps  # type: ignore[assignment]
        return self


@documented(alpha=_ALPHA)
class ElasticNet(MeanSquaredRegressor):
    """Least squares with the penalty alpha · [r Σ|w| + (1 - r)/2 Σw²] on half the mean squared error.

    Its attributes are those of `Ridge`.

    Examples
    --------
    >>> ElasticNet(alpha=1, l1_ratio=0.5).fit([[-1.0], [1.0]], [-2.0, 2.0]).coef_.round(12).tolist()
    [1.0]
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        degree: int = 1,
        standardize: bool = False,
        missing: str = "error",
        penalty_factor: Mapping[str, float] | Sequence[float] | None = None,
        reference: Mapping[str, Any] | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        positive: bool = False,
        precompute: Any = False,
        copy_X: bool = True,
        warm_start: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.standardize = standardize
        self.missing = missing
        self.penalty_factor = penalty_factor
        self.reference = reference
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.positive = positive
        self.precompute = precompute
        self.copy_X = copy_X
        self.warm_start = warm_start
        self.random_state = random_state
        self.selection = selection

    def _spec(self) -> Spec:
        require_number("alpha", self.alpha, 0, inf, "a finite number, 0 or more")
        return Spec("regression", self.alpha, self.l1_ratio, **self._shared_options())

    def _fitted_to(self, source: Source, spec: Spec) -> Model:
        with prepared(source, spec) as problem:
            strength = spec.strength * float(problem.design.totals.sum())
            return fit_problem(problem, strength, spec.l1_ratio, warm=self._warm_start())

    @property
    def sparse_coef_(self) -> Any:
        """The coefficients as a sparse matrix, with a row for each target."""
        from scipy.sparse import csr_matrix

        return csr_matrix(self._dense_coef())


@documented(alpha=_ALPHA)
class Lasso(ElasticNet):
    """Least squares with the penalty alpha · Σ|w| on half the mean squared error.

    Its attributes are those of `Ridge`.

    Examples
    --------
    >>> Lasso(alpha=0.5).fit([[-1.0, 0.1], [1.0, 0.0]], [-2.0, 2.0]).coef_.round(12).tolist()
    [1.5, 0.0]
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        degree: int = 1,
        standardize: bool = False,
        missing: str = "error",
        penalty_factor: Mapping[str, float] | Sequence[float] | None = None,
        reference: Mapping[str, Any] | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        positive: bool = False,
        precompute: Any = False,
        copy_X: bool = True,
        warm_start: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(l1_ratio=1.0, **arguments(locals()))
