"""Logistic regression as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import ClassifierMixin

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.errors import InputError
from oddsmith.estimators.base import Estimator
from oddsmith.estimators.elsewhere import score_elsewhere
from oddsmith.estimators.parameters import documented
from oddsmith.estimators.penalties import FROM_L1_RATIO, asked_strength, check_mixes, l1_share
from oddsmith.fitting import Chunk, MemorySource, Source, Spec
from oddsmith.model import Model
from oddsmith.notes import Note, listing

# As a share of the total weight, this changes no digit that matters, yet keeps the optimum finite.
_VANISHING_WEIGHT = 1e-12


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    def _fitted_to(self, source: Source, spec: Spec) -> Model:
        """Weights that leave a single class, as a bootstrap's can, give the model that always predicts it."""
        chunk = source.chunk if isinstance(source, MemorySource) and source.resident else None
        if not spec.strength or chunk is None or (weights := _keeping_two_classes(chunk)) is None:
            return super()._fitted_to(source, spec)
        model = super()._fitted_to(
            MemorySource(replace(chunk, weights=weights)), replace(spec, class_weight=None)
        )
        assert isinstance(chunk.targets, Coded)
        only = listing(list(chunk.targets.totals(chunk.weights)))
        note = Note(f"Every row but those of one class, {only}, has zero weight, so it is always predicted.")
        return replace(model, record=replace(model.record, notes=(*model.record.notes, note)))

    def _adopt(self, model: Model, y: Any = None) -> Self:
        assert model.classes is not None
        dtype = getattr(y, "dtype", str if isinstance(y, list) and isinstance(y[0], str) else None)
        is_plain = isinstance(dtype, np.dtype) and dtype.kind in "biufSU"
        if dtype is str or (is_plain and dtype != model.classes.dtype):
            model = replace(model, classes=model.classes.astype(dtype))
        self.classes_ = _sorted_classes(model)
        return super()._adopt(model, y)

    def _model(self) -> Model:
        """With any classes that the user has assigned since, too."""
        model = super()._model()
        if self.classes_ is model.classes or np.array_equal(self.classes_, _sorted_classes(model)):
            return model
        classes, sorting = np.asarray(self.classes_), model.sorting
        renamed = replace(model, classes=classes if sorting is None else classes[np.argsort(sorting)])
        vars(renamed)["sorting"] = sorting  # the new names keep the old ones' places
        return renamed

    @documented()
    def decision_function(self, X: Any, offset: Any = None) -> Array:
        """The scores z: one per row for two classes, and otherwise one per row and class."""
        return self._apply(_sorted_scores, X, offset)

    @documented()
    def predict(self, X: Any, offset: Any = None) -> Array:
        """The most probable class of each row. A tie between two classes goes to the event."""
        return self._apply(Model.predictions, X, offset)

    @documented()
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted."""
        model = self._model()
        if model.spec.grouped:
            raise InputError("A row of many trials has no one class. Use oddsmith.evaluate(model, data).")
        if (elsewhere := score_elsewhere(model, X, y, sample_weight)) is not None:
            return elsewhere
        predicted = self._apply(Model.class_codes, X, None)
        rows = Chunk.of(Inputs(len(predicted)), y, "classification", sample_weight, known=model.columns)
        assert isinstance(rows.targets, Coded)
        if not (len(predicted) if rows.weights is None else rows.weights.sum()):
            raise InputError("There are no rows to score: X has 0 samples, or every weight is zero.")
        return float(np.average(predicted == model.codes_of(rows.targets), weights=rows.weights))


def _keeping_two_classes(chunk: Chunk) -> Array | None:
    """Where only one class has any weight, the weights with a vanishing one on a row of each other class."""
    labels, weights = chunk.targets, chunk.weights
    if weights is None or weights.all() or not isinstance(labels, Coded) or len(labels.totals(weights)) != 1:
        return None
    codes, firsts = np.unique(labels.codes, return_index=True)
    is_weightless = np.bincount(labels.codes, weights)[codes] == 0
    lacking = [row for row in firsts[is_weightless] if labels.values[labels.codes[row]] is not None]
    lent = weights.copy()
    lent[lacking] = _VANISHING_WEIGHT * weights.sum()
    return lent if lacking else None


class ProbabilisticClassifier(Classifier):
    @documented()
    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        """The probability of each of `classes_`, for each row."""
        return self._apply(_sorted_probabilities, X, offset)

    @documented()
    def predict_log_proba(self, X: Any, offset: Any = None) -> Array:
        """The logarithms of the probabilities, accurate where those would round to 0."""
        return self._apply(_sorted_log_probabilities, X, offset)

    def sparsify(self) -> Self:
        """Hold `coef_` as a sparse matrix, as scikit-learn does. No prediction changes."""
        self._model()  # which refuses an estimator that is not fitted
        self.coef_ = csr_array(self._dense_coef())
        return self

    def densify(self) -> Self:
        """Hold `coef_` as an array again."""
        self._model()
        self.coef_ = self._dense_coef()
        return self


def _sorted_classes(model: Model) -> Array:
    assert model.classes is not None
    return model.classes if model.sorting is None else model.classes[model.sorting]


def _sorted_scores(model: Model, scores: Array) -> Array:
    scores = model.by_sorted_class(scores, axis=1)
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _sorted_probabilities(model: Model, scores: Array) -> Array:
    return model.by_sorted_class(model.probabilities(scores), axis=1)


def _sorted_log_probabilities(model: Model, scores: Array) -> Array:
    return model.by_sorted_class(model.log_probabilities(scores), axis=1)


@documented(alpha="float: The penalty λ, as another spelling of `C`. 0 means none.")
class LogisticRegression(ProbabilisticClassifier):
    """Logistic regression, fitted to its exact optimum with λ = alpha = 1 / C.

    Attributes
    ----------
    coef_ : array of shape (1, terms), or (classes, terms) from three classes up
        In the units of X.
    intercept_ : array of shape (1,) or (classes,)
    terms_ : list of str
        A name for each coefficient.
    classes_ : array
        The labels, sorted.

    Examples
    --------
    >>> model = LogisticRegression().fit([[0.0], [1.0], [2.0], [3.0]], ["no", "no", "yes", "yes"])
    >>> model.predict([[0.5], [2.5]]).tolist()
    ['no', 'yes']
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        alpha: float | None = None,
        l1_ratio: float | None = 0.0,
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        solver: str = "auto",
        multiclass: str = "multinomial",
        degree: int = 1,
        standardize: bool = False,
        missing: str = "error",
        firth: bool = False,
        errors: str = "auto",
        penalty_factor: Mapping[str, float] | Sequence[float] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        reference: Mapping[str, Any] | None = None,
        min_level: int = 1,
        learning_rate: float | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        penalty: str | None = FROM_L1_RATIO,
        dual: bool = False,
        intercept_scaling: float = 1,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.multiclass = multiclass
        self.degree = degree
        self.standardize = standardize
        self.missing = missing
        self.firth = firth
        self.errors = errors
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.reference = reference
        self.min_level = min_level
        self.learning_rate = learning_rate
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.penalty = penalty
        self.dual = dual
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start

    def _spec(self) -> Spec:
        share = l1_share(self.penalty, self.l1_ratio)
        check_mixes(self.penalty, [share])
        return Spec(
            strength=asked_strength(self.C, self.alpha, self.penalty, self.firth),
            l1_ratio=share,
            multiclass=self.multiclass,  # type: ignore[arg-type]
            class_weight=self.class_weight,
            firth=self.firth,
            **self._shared_options(),
        )
