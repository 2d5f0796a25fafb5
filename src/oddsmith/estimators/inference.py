"""The estimators' statistical methods. docs/statistics.md shows them at work.

A model keeps none of its rows, so some methods take them again: as the frame or the file that a formula was
fitted to, or as the same X, y, weights and offset as `fit` had.
"""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Array, to_host
from oddsmith.errors import InputError
from oddsmith.estimators.elsewhere import is_dask, offset_for, source_elsewhere
from oddsmith.estimators.parameters import documented
from oddsmith.fitting import Chunk, MemorySource, Source, inference
from oddsmith.inference import Summary, summarise
from oddsmith.inference.averages import AveragePredictions
from oddsmith.inference.column_tests import ColumnTests
from oddsmith.inference.comparison import Comparison, compare
from oddsmith.inference.contrasts import Contrasts, contrast
from oddsmith.inference.covariance import covariance_of, stored_roots
from oddsmith.inference.effects import MarginalEffects
from oddsmith.inference.predictions import Interval, prediction_intervals
from oddsmith.model import Model
from oddsmith.model.spec import AskedErrors

_TRAINING = (
    "dict: The arguments of `fit`, by name, or {'X': data} for a formula. A model with over 400 coefficients "
    "keeps no covariance, and needs them."
)
_BY_COLUMN = "dict: A value, or a list of values, for each of"


class _NoCovariance(InputError, AttributeError):
    """As an AttributeError, it lets `hasattr` say no."""


class InferenceMixin:
    model_: Model
    errors: Any
    _model: Callable[[], Model]
    _apply: Callable[..., Array]

    @documented()
    def summary(self, level: float = 0.95) -> Summary:
        """The table of coefficients; without a penalty, with standard errors, p-values and intervals."""
        return summarise(self._model(), level)

    @property
    def covariance_(self) -> Array:
        """The covariance of the coefficients, in the order of the summary, one equation after another."""
        try:
            return self.covariance()
        except InputError as error:
            raise _NoCovariance(*error.args) from None

    @documented(training=_TRAINING)
    def covariance(self, *, training: Mapping[str, Any] | None = None) -> Array:
        """The same as `covariance_`, for a model of any size."""
        return covariance_of(self._model(), self._roots(training))

    @documented(
        setting=f"{_BY_COLUMN} the columns that change.",
        against="dict: The values of the same columns to compare with.",
        at=f"{_BY_COLUMN} the columns that they interact with. Any other category takes every level.",
        training=_TRAINING,
    )
    def contrast(
        self,
        setting: Mapping[str, Any],
        against: Mapping[str, Any],
        at: Mapping[str, Any] | None = None,
        *,
        level: float = 0.95,
        training: Mapping[str, Any] | None = None,
    ) -> Contrasts:
        """The odds ratio between two settings of some columns; for a linear model, the difference."""
        return contrast(self._model(), self._roots(training), setting, against, at or {}, level)

    @documented(other="estimator: A smaller or a larger model of the same rows.")
    def compare(self, other: "InferenceMixin") -> Comparison:
        """A likelihood-ratio test of two nested models, as R's `anova` makes."""
        if not isinstance(other, InferenceMixin):
            raise InputError(f"compare takes another fitted model, and this is a {type(other).__name__}.")
        return compare(self._model(), other._model())

    @documented()
    def profile_intervals(
        self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, *, level: float = 0.95
    ) -> Summary:
        """The summary with `low` and `high` from the profile likelihood, as R's `confint` gives them."""
        with self._rows(X, y, sample_weight, offset) as rows:
            return inference.profile_intervals(self._model(), rows, level)

    @documented()
    def column_tests(
        self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, cluster: Any = None
    ) -> ColumnTests:
        """A joint test of each column's levels and powers, or of each term of a formula."""
        with self._rows(X, y, sample_weight, offset, cluster) as rows:
            return inference.column_tests(self._model(), rows)

    @documented(data="data frame or path: The rows that the model was fitted to.")
    def proportional_odds_test(self, data: Any) -> ColumnTests:
        """Whether an ordinal model's odds ratios differ between cut-points: in all, then term by term."""
        with self._rows(data) as rows:
            return inference.proportional_odds_test(self._model(), rows)

    @documented()
    def marginal_effects(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        cluster: Any = None,
        *,
        level: float = 0.95,
    ) -> MarginalEffects:
        """How far each column moves the prediction, on average over the rows."""
        with self._rows(X, y, sample_weight, offset, cluster) as rows:
            return inference.marginal_effects(self._model(), rows, level)

    @documented(at=f"{_BY_COLUMN} the columns to set. Every combination gets a row.")
    def average_predictions(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        cluster: Any = None,
        *,
        at: Mapping[str, Any],
        level: float = 0.95,
    ) -> AveragePredictions:
        """The average prediction over the rows, had they all had these values."""
        with self._rows(X, y, sample_weight, offset, cluster) as rows:
            return inference.average_predictions(self._model(), rows, at, level)

    @documented()
    def with_errors(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        cluster: Any = None,
        *,
        errors: AskedErrors = "robust",
    ) -> Self:
        """A copy of the same fit with other standard errors: clustered ones, if `cluster` is given."""
        changed = copy(self)
        changed.errors = errors if cluster is None else "clustered"
        with self._rows(X, y, sample_weight, offset, cluster) as rows:
            changed.model_ = inference.with_errors(self._model(), rows, changed.errors)
        return changed

    @documented(training=_TRAINING)
    def predict_interval(
        self, X: Any, offset: Any = None, *, level: float = 0.95, training: Mapping[str, Any] | None = None
    ) -> Interval:
        """Estimates and confidence limits, shaped like `predict_proba`; for regression, like `predict`."""
        if is_dask(X):
            raise InputError("predict_interval needs X in memory. Pass X.compute(), or a part of it.")
        model = self._model()
        roots = self._roots(training)
        scores = to_host(self._apply(lambda _, scores: scores, X, offset))
        found = prediction_intervals(model, roots, model.encoding.block(model.read(X, [])), scores, level)
        if model.sorting is not None and found.estimate.shape[1] > 1:
            found = Interval(*(part[:, model.sorting] for part in found))
        return Interval(*map(np.ravel, found)) if found.estimate.shape[1] == 1 else found

    def _roots(self, training: Mapping[str, Any] | None) -> list[Array]:
        if (roots := stored_roots(self._model())) is not None:
            return roots
        if training is None:
            raise InputError(
                "This model has too many coefficients to keep their covariance. "
                'Pass the rows that it was fitted to, as training={"X": X, "y": y}.'
            )
        with self._rows(**training) as rows:
            return inference.covariance_roots(self._model(), rows)

    def _rows(
        self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, cluster: Any = None
    ) -> AbstractContextManager[Source]:
        """The training rows: a frame or files with all that the fit used, or the arguments of `fit`."""
        model = self._model()
        if y is None:
            from oddsmith.files.named import rows_of

            if not (sample_weight is None and offset is None and cluster is None):
                raise InputError("Weights, an offset or clusters are given as values, so y is needed too.")
            return rows_of(model, X)
        if not model.family.takes_class_codes:
            raise InputError("This model needs its trials or sets too. Pass only the frame or the file.")
        rest = (y, model.spec.task, sample_weight, offset_for(model, X, offset), cluster)
        elsewhere = source_elsewhere(X, *rest, model)
        return nullcontext(elsewhere or MemorySource(Chunk.of(model.read(X, []), *rest, known=model.columns)))
