"""scikit-learn's splitters and scorers, in the terms of our folds and judges."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, check_cv
from sklearn.utils import _safe_indexing

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.diagnostics.summary import standard_error
from oddsmith.errors import DataWarning, InputError
from oddsmith.fitting import Chunk
from oddsmith.model.tuning import FOLDS
from oddsmith.notes import listing
from oddsmith.partitions import TEST, TRAIN
from oddsmith.selection.folds import refuse_too_many_roles
from oddsmith.selection.trials import Judge, Trial
from oddsmith.solvers import Solution


def splitter_of(cv: Any, chunk: Chunk, seed: int) -> Any:
    """A number means the folds that it does in scikit-learn, as far as the rows allow them."""
    if cv is not None and not isinstance(cv, Integral):
        return check_cv(cv)
    count, order = (FOLDS, {"shuffle": True, "random_state": seed}) if cv is None else (int(cv), {})
    if chunk.groups is not None:
        return GroupKFold(_possible(count, len(np.unique(chunk.groups))))
    if isinstance(chunk.targets, Coded):
        return StratifiedKFold(_possible(count, int(np.bincount(chunk.targets.codes).max())), **order)
    return KFold(_possible(count, chunk.inputs.n_rows), **order)


def _possible(wanted: int, units: int) -> int:
    if units < 2:
        raise InputError(
            "Cross-validation needs two rows of a class, or two groups, but there is 1 sample of each."
        )
    return min(wanted, units)


def roles_of(splitter: Any, chunk: Chunk, X: Any, y: Any, groups: Any) -> Array:
    """Each row's role in each of the splitter's folds."""
    rows, columns = chunk.inputs.n_rows, list[Array]()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # such a class is looked after below
        for train, test in splitter.split(
            X if hasattr(X, "shape") else np.empty((rows, 0)), _plain(y, chunk), groups
        ):
            refuse_too_many_roles(rows, len(columns) + 1)
            columns.append(_column(rows, np.asarray(train), np.asarray(test)))
    if not columns:
        raise InputError("cv gave no folds. A generator is used up by one fit: pass a list or a splitter.")
    roles = np.array(columns).T
    present = np.ones(rows, bool) if chunk.weights is None else chunk.weights > 0
    if isinstance(chunk.targets, Coded):
        _keep_every_class(roles, chunk.targets, present)
    if not ((roles[present] == TRAIN).any(axis=0).all() and (roles[present] == TEST).any()):
        raise InputError(
            "Every fold needs rows to train on, and some fold rows to score, with weights above zero."
        )
    return roles


def _plain(y: Any, chunk: Chunk) -> Any:
    # Splitters that stratify cannot read every kind of label, and need only tell them apart.
    return chunk.targets.codes if isinstance(chunk.targets, Coded) else np.asarray(y)


def _column(rows: int, train: Array, test: Array) -> Array:
    roles, listed = np.zeros(rows, np.uint8), 0
    for role, chosen in ((TRAIN, train), (TEST, test)):
        roles[chosen if len(chosen) else slice(0)] = role
        listed += int(chosen.sum()) if chosen.dtype == bool else len(chosen)
    if np.count_nonzero(roles) != listed:
        raise InputError(
            "A fold of cv lists a row twice, or both trains and scores on it. Each row may have one role."
        )
    return roles


def _keep_every_class(roles: Array, labels: Coded, present: Array) -> None:
    """A fit that has no row of some class has no optimum, so such a class joins the fold's training rows."""
    in_data, kept = np.bincount(labels.codes, present) > 0, set()
    for column in roles.T:
        lacking = np.flatnonzero(in_data & (np.bincount(labels.codes, present & (column == TRAIN)) == 0))
        if len(lacking):
            column[np.isin(labels.codes, lacking)] = TRAIN
            kept |= set(lacking.tolist())
    if kept:
        named = listing([labels.values[code] for code in sorted(kept)])
        text = f"Some folds had no training row of {named}, so those rows were trained on there, not scored."
        warnings.warn(text, DataWarning, stacklevel=5)


@dataclass(frozen=True)
class Scoring:
    """A judge that asks a scikit-learn scorer about each fold's fit. Its losses are negated scores."""

    judge: Judge
    scorer: Callable[..., float]
    estimator_of: Callable[[Sequence[Solution], float], Any]
    roles: Array
    X: Any
    y: Any
    weights: Array | None

    def __call__(self, strengths: Sequence[float]) -> list[Trial]:
        trials = self.judge(strengths)
        losses = np.array([self._losses(fold, trials) for fold in range(self.roles.shape[1])])
        # A score that is undefined in a fold, as the AUC of one class is, says nothing about λ.
        defined = np.isfinite(losses).any(axis=1)
        if not defined.any():
            raise InputError("The scoring is undefined on every fold. Use fewer folds, or another scoring.")
        return [
            replace(
                trial, held_out=float(own[defined].mean()), spread=standard_error(own[defined]), by_fold=own
            )
            for trial, own in zip(trials, losses.T, strict=True)
        ]

    def _losses(self, fold: int, trials: list[Trial]) -> list[float]:
        rows = np.flatnonzero(
            (self.roles[:, fold] == TEST) & (True if self.weights is None else self.weights > 0)
        )
        if not len(rows):
            return [np.nan] * len(trials)
        X, y = _rows_of(self.X, rows), _rows_of(self.y, rows)
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        fitted = (self.estimator_of(trial.fold_fits[fold], trial.strength) for trial in trials)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)
            return [-float(self.scorer(estimator, X, y, **weights)) for estimator in fitted]


def _rows_of(data: Any, rows: Array) -> Any:
    if hasattr(data, "tocsr"):
        return data.tocsr()[rows]
    return _safe_indexing(
        data if hasattr(data, "shape") or isinstance(data, list) else np.asarray(data), rows
    )
