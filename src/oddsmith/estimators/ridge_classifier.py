"""Classification by least squares, as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from oddsmith.estimators.linear import ridge_penalty
from oddsmith.estimators.logistic import Classifier
from oddsmith.estimators.parameters import documented
from oddsmith.model import Model
from oddsmith.model.spec import Spec


class LeastSquaresClassifier(Classifier):
    def _adopt(self, model: Model, y: Any = None) -> Self:
        super()._adopt(model, y)
        if len(model.coef) == 1:  # as for a single target of Ridge
            self.coef_ = self.coef_[0]
        if not model.spec.intercept:
            self.intercept_ = 0.0
        return self


@documented(alpha="float or list of float: The penalty λ, or one for each class's model. 0 means none.")
class RidgeClassifier(LeastSquaresClassifier):
    """`Ridge` on targets of 1 for a class's own rows and -1 for the others. The highest score wins.

    It is quicker than logistic regression where there are many classes, but gives no probabilities.

    Examples
    --------
    >>> model = RidgeClassifier().fit([[0.0], [1.0], [2.0], [3.0]], ["no", "no", "yes", "yes"])
    >>> model.predict([[0.5], [2.5]]).tolist()
    ['no', 'yes']
    """

    def __init__(
        self,
        alpha: float | Sequence[float] = 1.0,
        *,
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        degree: int = 1,
        standardize: bool = False,
        missing: str = "error",
        penalty_factor: Mapping[str, float] | Sequence[float] | None = None,
        reference: Mapping[str, Any] | None = None,
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        positive: bool = False,
        copy_X: bool = True,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.degree = degree
        self.standardize = standardize
        self.missing = missing
        self.penalty_factor = penalty_factor
        self.reference = reference
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.positive = positive
        self.copy_X = copy_X
        self.random_state = random_state

    def _spec(self) -> Spec:
        chosen = ridge_penalty(self.alpha) | self._shared_options()
        return Spec(least_squares=True, class_weight=self.class_weight, **chosen)
