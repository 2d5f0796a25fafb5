"""What every estimator shares: a fitted model behind scikit-learn's attributes."""

import os
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
import sklearn.exceptions
from sklearn.base import BaseEstimator

from oddsmith.arrays import Array
from oddsmith.columns.inputs import as_inputs
from oddsmith.diagnostics.guard import frame_notes
from oddsmith.errors import InputError
from oddsmith.estimators.checks import ChecksMixin
from oddsmith.estimators.coefficients import CoefficientsMixin
from oddsmith.estimators.elsewhere import apply_elsewhere, offset_for, source_elsewhere
from oddsmith.estimators.exporting import ExportMixin
from oddsmith.estimators.inference import InferenceMixin
from oddsmith.estimators.parameters import documented
from oddsmith.estimators.penalties import warn_of_contradiction
from oddsmith.estimators.scoring import ScoringMixin
from oddsmith.estimators.warning import warn, warn_caller
from oddsmith.fitting import Chunk, MemorySource, Source, Spec, fit
from oddsmith.fitting.statistics import noting_unused_errors
from oddsmith.fitting.warm_start import WarmStart
from oddsmith.model import Model
from oddsmith.model.spec import SOLVERS, require_number
from oddsmith.notes import Note
from oddsmith.printable import encodable
from oddsmith.sources.per_row import index_notes, per_row_numbers

_SCIKIT_LEARN_SOLVERS = (
    "liblinear",
    "newton-cd",
    "newton-cd-gram",
    "newton-cg",
    "newton-cholesky",
    "sag",
    "saga",
    "svd",
    "cholesky",
    "lsqr",
    "sparse_cg",
)


# The rest are scikit-learn's names, which each estimator interprets.
_SAME_IN_A_SPEC = {field.name for field in fields(Spec)} - {
    "l1_ratio",
    "class_weight",
    "multiclass",
    "firth",
    "positive",
}


def shape_of(y: Any) -> tuple[int, ...]:
    """Without reading its rows, which may be many or on another machine."""
    if isinstance(y, list | tuple) and y:
        return (len(y), *np.shape(y[0]))
    return tuple(getattr(y, "shape", ()))


class Estimator(ExportMixin, CoefficientsMixin, InferenceMixin, ChecksMixin, ScoringMixin, BaseEstimator):  # type: ignore[misc]
    model_: Model
    intercept_: Any

    def _spec(self) -> Spec:
        raise NotImplementedError

    def _spec_for(self, y: Any) -> Spec:
        """A named series names the target, in messages, summaries and plots."""
        self._require_refittable()
        name = getattr(y, "name", None)
        is_named = name and isinstance(name, str) and not hasattr(y, "chunks")  # a Dask array's name is a key
        return replace(self._spec(), target=str(name)) if is_named else self._spec()

    def _shared_options(self) -> dict[str, Any]:
        """The options that every estimator takes under the same names."""
        solver, tolerance = getattr(self, "solver", "auto"), getattr(self, "tol", None)
        if solver not in SOLVERS + _SCIKIT_LEARN_SOLVERS:
            raise InputError(f"solver must be one of {', '.join(SOLVERS)}; got {solver!r}.")
        if solver != "gd" and getattr(self, "learning_rate", None) is not None:
            warn_of_contradiction('learning_rate is ignored, since only solver="gd" takes one.')
        if tolerance is not None:
            require_number("tol", tolerance, 0, np.inf, "a number, 0 or more")
            tolerance = max(tolerance, 1e-16)
        return {name: value for name, value in vars(self).items() if name in _SAME_IN_A_SPEC} | {
            "intercept": self.fit_intercept,
            "solver": solver if solver in SOLVERS else "auto",
            "tolerance": tolerance,
            "nonnegative": bool(getattr(self, "positive", False)),
            "max_iterations": getattr(self, "max_iter", None),
        }

    def _source(
        self, X: Any, y: Any, task: str, sample_weight: Any, offset: Any, groups: Any = None
    ) -> Source:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if shape_of(y)[1:] == (1,) and not self.__sklearn_tags__().target_tags.multi_output:
            text = (
                "A column-vector y was passed when a 1d array was expected. It is read as one value per row."
            )
            warn_caller(text, sklearn.exceptions.DataConversionWarning)
        if type(X) is not np.ndarray:
            warn(index_notes(X, y=y, sample_weight=sample_weight, offset=offset, cluster=groups))
        rows = (X, y, task, sample_weight, offset, groups)
        return source_elsewhere(*rows) or MemorySource(Chunk.of(*rows))

    @documented()
    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, cluster: Any = None) -> Self:
        """Fit to X and y.

        Returns
        -------
        self
        """
        spec = self._spec_for(y)
        if cluster is not None:
            spec = replace(spec, errors="clustered")
        source = self._source(X, y, spec.task, sample_weight, offset, cluster)
        return self._adopt(noting_unused_errors(self._fitted_to(source, spec), spec), y)

    def _fitted_to(self, source: Source, spec: Spec) -> Model:
        return fit(source, spec, self._warm_start())

    def _warm_start(self) -> WarmStart | None:
        if not (getattr(self, "warm_start", False) and hasattr(self, "coef_")):
            return None
        if "model_" in self.__dict__ and self.model_.sorting is not None:  # its own order is not coef_'s
            return WarmStart(self._model().coef, self._model().intercept)
        coef = np.atleast_2d(self._dense_coef())
        return WarmStart(coef, np.resize(np.asarray(getattr(self, "intercept_", 0), float), len(coef)))

    def _adopt(self, model: Model, y: Any = None) -> Self:
        """Take on a fitted model, and pass on its warnings. `y` is absent for a loaded one."""
        if y is not None:
            warn(model.record.notes)
        self.model_ = model
        self.coef_, self.intercept_ = (
            model.by_sorted_class(model.coef),
            model.by_sorted_class(model.intercept),
        )
        self.n_features_in_ = model.encoding.n_columns
        self.n_iter_ = np.array([len(history) for history in model.record.histories])
        self.n_passes_ = model.record.passes
        if model.encoding.names is None:
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(model.encoding.names, object)
        return self

    def _model(self) -> Model:
        """The fitted model, with any coefficients that the user has assigned since."""
        model = self.model_ if "model_" in self.__dict__ else self._model_by_hand()
        if self.coef_ is model.coef and self.intercept_ is model.intercept:
            return model
        coef = self._dense_coef().reshape(model.coef.shape)
        intercept = np.zeros(len(coef)) + self.intercept_
        coef, intercept = (model.by_sorted_class(part, undo=True) for part in (coef, intercept))
        if np.array_equal(coef, model.coef) and np.array_equal(intercept, model.intercept):
            return model
        return model.with_coefficients(coef, intercept)

    @property
    def terms_(self) -> list[str]:
        """A name for each coefficient."""
        return self._model().term_names

    @property
    def notes_(self) -> list[str]:
        """The fit's warnings, and the decisions that it took about the data."""
        return [note.text for note in self._model().record.notes]

    @property
    def cost_history_(self) -> Array:
        """The cost J after each step; for several outputs, the sum of theirs."""
        return self._model().record.cost_history

    def _apply(self, finish: Callable[[Model, Array], Array], X: Any, offset: Any) -> Array:
        model = self._model()
        offset = offset_for(model, X, offset)
        if type(X) is not np.ndarray and (lazy := apply_elsewhere(model, finish, X, offset)) is not None:
            return lazy  # type: ignore[no-any-return]
        inputs, expected = as_inputs(X, model.encoding.names), model.encoding.n_columns
        if inputs.n_columns != expected:
            raise InputError(
                f"X has {inputs.n_columns} features, but {type(self).__name__} is expecting "
                f"{expected} features as input."
            )
        notes: list[Note] = []
        offsets = None if offset is None else per_row_numbers(offset, "offset", inputs)
        if inputs.names is not None:
            inputs = model.read(inputs, notes)
            notes += frame_notes(model, inputs)
        results = model.apply(lambda scores: finish(model, scores), inputs, notes, offsets)
        warn(notes)
        return results

    @documented(path="str or path: Where to write it. An earlier file there is replaced whole or not at all.")
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `oddsmith.load` or `oddsmith predict`."""
        from oddsmith.model.file import save_model

        save_model(self._model(), path)

    def __str__(self) -> str:
        return encodable(repr(self))  # scikit-learn wraps only a repr that is its own

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in self.__dict__

    def __sklearn_clone__(self) -> Any:
        self._require_refittable()
        return super().__sklearn_clone__()

    def _require_refittable(self) -> None:
        """No parameter holds a formula or a design, so another fit would drop it in silence."""
        spec = self.model_.spec if "model_" in self.__dict__ else None
        if spec and (spec.formula or spec.order or spec.grouped or spec.in_sets):
            raise InputError(
                "A model with a formula, ordered classes, trials or matched sets cannot be cloned or fitted "
                "to X and y. Call oddsmith.fit on the other rows; write_report gives its held-out figures."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = getattr(self, "degree", None) == 1
        tags.input_tags.string = True
        tags.input_tags.allow_nan = getattr(self, "missing", None) != "error"
        return tags
