"""scikit-learn's scorers, applied to each λ. A trial's loss is the negated score."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import _safe_indexing

from oddsmith.arrays import Array
from oddsmith.diagnostics.summary import standard_error
from oddsmith.errors import DataWarning, InputError
from oddsmith.estimators.warning import warn_caller
from oddsmith.selection.trials import CVScorer, Trial
from oddsmith.solvers import Solution


@dataclass(frozen=True)
class Scorer:
    """A scorer with the rows that it may be asked about."""

    score: Callable[..., float]
    X: Any
    y: Any
    metadata: Mapping[str, Any]
    """What else it is told, such as `sample_weight`."""

    def on(self, rows: Array) -> "Scorer":
        """On some of the rows."""
        metadata = {
            name: _rows_of(value, rows) if np.shape(value)[:1] == np.shape(self.y)[:1] else value
            for name, value in self.metadata.items()
        }
        return Scorer(self.score, _rows_of(self.X, rows), _rows_of(self.y, rows), metadata)

    def loss(self, estimator: Any) -> float:
        return -float(self.score(estimator, self.X, self.y, **self.metadata))


def _rows_of(data: Any, rows: Array) -> Any:
    if hasattr(data, "tocsr"):
        return data.tocsr()[rows]
    is_indexable = hasattr(data, "shape") or isinstance(data, list)
    return _safe_indexing(data if is_indexable else np.asarray(data), rows)


def with_usable_weights(score: Any, metadata: dict[str, Any]) -> dict[str, Any]:
    """As in `GridSearchCV`, a scorer that takes no weights is given none, with a warning."""
    if "sample_weight" not in metadata:
        return metadata
    accepted = inspect.signature(getattr(score, "_score_func", score)).parameters
    if "sample_weight" in accepted or any(each.kind is each.VAR_KEYWORD for each in accepted.values()):
        return metadata
    warn_caller("The scoring takes no sample_weight, so every held-out row counts the same.", UserWarning)
    return {name: value for name, value in metadata.items() if name != "sample_weight"}


def told_of_classes(score: Any, classes: Array) -> Any:
    """The scorer with its metric told the classes, which a fold's rows may not all show.

    No public call reads or sets a scorer's arguments. One without these private names is left as it is.
    """
    metric = getattr(score, "_score_func", None)
    accepted = inspect.signature(metric).parameters if metric else {}
    if "labels" not in accepted:
        return score
    classes = np.sort(classes)  # as scikit-learn has them, whatever order was declared
    known: dict[str, Any] = {"labels": classes}
    if len(classes) == 2 and "pos_label" in accepted and score._kwargs.get("average", "binary") == "binary":
        known["pos_label"] = classes[1]
    told = copy(score)
    told._kwargs = known | score._kwargs
    return told


@dataclass(frozen=True)
class ScoredFolds:
    """Asks a scorer about each fold's fit."""

    cv_scorer: CVScorer
    scorer: Scorer
    estimator_of: Callable[[Sequence[Solution], float], Any]
    is_scored: Array
    """For each row and fold."""

    def __call__(self, strengths: Sequence[float]) -> list[Trial]:
        trials = self.cv_scorer(strengths)
        losses = np.array([self._losses(fold, trials) for fold in range(self.is_scored.shape[1])])
        # A score that is undefined in a fold, as the AUC of one class is, says nothing about λ.
        defined = np.isfinite(losses).any(axis=1)
        if not defined.any():
            raise InputError("The scoring is undefined on every fold. Use fewer folds, or another scoring.")
        return [
            replace(
                trial,
                held_out=float(own[defined].mean()),
                standard_error=standard_error(own[defined]),
                by_fold=own,
            )
            for trial, own in zip(trials, losses.T, strict=True)
        ]

    def _losses(self, fold: int, trials: list[Trial]) -> list[float]:
        rows = np.flatnonzero(self.is_scored[:, fold])
        if not len(rows):
            return [np.nan] * len(trials)
        scorer = self.scorer.on(rows)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)
            return [scorer.loss(self.estimator_of(trial.fold_fits[fold], trial.strength)) for trial in trials]


@dataclass(frozen=True)
class ScoredRows:
    """Asks a scorer about a linear model's leave-one-out predictions."""

    cv_scorer: CVScorer
    scorer: Scorer
    """Its y is (rows, targets)."""
    each_target: bool
    """Whether to score the targets one by one, and keep their losses in `by_fold`."""

    def __call__(self, strengths: Sequence[float]) -> list[Trial]:
        return [self._scored(trial) for trial in self.cv_scorer(strengths)]

    def _scored(self, trial: Trial) -> Trial:
        predictions, y = np.asarray(trial.left_out_scores), self.scorer.y
        one_by_one = self.each_target or y.shape[1] == 1
        parts: Sequence[int | slice] = range(y.shape[1]) if one_by_one else [slice(None)]
        scorers = (replace(self.scorer, X=predictions[:, part], y=y[:, part]) for part in parts)
        losses = np.array([scorer.loss(_Echo()) for scorer in scorers])
        return replace(trial, held_out=float(losses.mean()), by_fold=losses)


@dataclass(frozen=True)
class ScoredLabels:
    """Asks a scorer about a ridge classifier's leave-one-out scores."""

    cv_scorer: CVScorer
    scorer: Scorer
    labels: Array
    """In the model's own order."""

    def __call__(self, strengths: Sequence[float]) -> list[Trial]:
        return [self._scored(trial) for trial in self.cv_scorer(strengths)]

    def _scored(self, trial: Trial) -> Trial:
        scores = by_sorted_label(np.asarray(trial.left_out_scores), self.labels)
        scorer = replace(self.scorer, X=scores[:, 0] if len(self.labels) == 2 else scores)
        return replace(trial, held_out=scorer.loss(_EchoClassifier(np.sort(self.labels))))


def by_sorted_label(scores: Array, labels: Array) -> Array:
    """Scores of (rows, outputs), as they are for `classes_`. Two classes have one, for the later label."""
    if len(labels) == 2:
        return scores if labels[0] < labels[1] else -scores
    return scores[:, np.argsort(labels)]


class _Echo(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer, which wants an estimator, score predictions that are already made."""

    def predict(self, predictions: Array) -> Array:
        return predictions


class _EchoClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The same, for scores of sorted classes."""

    def __init__(self, classes: Array) -> None:
        self.classes = self.classes_ = classes

    def decision_function(self, scores: Array) -> Array:
        return scores

    def predict(self, scores: Array) -> Array:
        codes = scores.argmax(axis=1) if scores.ndim > 1 else (scores >= 0).astype(int)
        return np.asarray(self.classes_[codes])
